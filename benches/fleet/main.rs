//! What a fleet costs its agents and its cluster. Each argument is a number of hosts to measure with.
//!
//! The guests are simulated. The agents' loop, the manager and the API server are real, and run in real time.

mod guests;
mod host;
mod relay;
mod stage;
mod witness;

use std::path::Path;
use std::time::{Duration, Instant};

use anyhow::Result;
use futures::future::try_join_all;
use futures::{StreamExt, TryStreamExt, stream};
use rig::usage::{cpu_time, peak_mib};
use tokio::time::sleep;

use self::host::SLAS;
use self::stage::{Stage, guest_name};
use self::witness::Witness;

const MINUTE: Duration = Duration::from_secs(60);
/// No guest shrinks during its warm-up, so a fleet that is quiet then proves nothing.
const WARM_UP: Duration = Duration::from_secs(180);
const IDLE_MINUTES: u32 = 2;
const BUSY_MINUTES: u32 = 3;
const LATE_SLAS: usize = 20;

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<()> {
    let arguments: Vec<_> = std::env::args().skip(1).filter(|argument| argument != "--bench").collect();
    if let [role, name, kubeconfig, state] = &arguments[..]
        && role == "host"
    {
        return host::run(name, Path::new(kubeconfig), Path::new(state)).await;
    }
    for hosts in arguments {
        measure(hosts.parse()?).await?;
    }
    Ok(())
}

async fn measure(hosts: usize) -> Result<()> {
    println!("{} SLAs on {hosts} hosts", hosts * SLAS);
    let mut stage = Stage::start(hosts).await?;
    let (witness, start) = (Witness::start(&stage.client), Instant::now());
    let guests = || (0..SLAS).flat_map(|guest| (0..hosts).map(move |host| (host, guest)));
    let creations = stream::iter(guests()).map(|(host, guest)| stage.create_sla(host, guest));
    creations.buffer_unordered(8).try_collect::<()>().await?;
    let created = start.elapsed();
    witness.await_reason(guests().map(|(host, guest)| guest_name(host, guest)), "Applying").await?;
    println!("  all created after {created:.0?}, and Ready after {:.0?}", start.elapsed());

    sleep(WARM_UP).await;
    observe("idle", IDLE_MINUTES, &stage, &witness).await?;
    for (round, title) in ["a tenth busy", "all busy"].into_iter().enumerate() {
        stage.agents.iter().try_for_each(|(agent, _)| agent.signal("USR1"))?;
        sleep(MINUTE).await;
        let (observed, late) = (observe(title, BUSY_MINUTES, &stage, &witness), late_slas(&stage, &witness, round));
        let ((), mut waits) = tokio::try_join!(observed, late)?;
        waits.sort();
        let (median, most) = (waits[waits.len() / 2], waits[waits.len() - 1]);
        println!("    a new SLA is Ready after {median:.1?} (median), {most:.1?} at most");
    }

    let agents = stage.agents.iter().map(|(agent, _)| peak_mib(agent.pid())).collect::<Result<Vec<_>>>()?;
    let (manager, server) = (peak_mib(stage.manager.pid())?, peak_mib(stage.cluster.api_server.pid())?);
    let agent = agents.into_iter().fold(0.0, f64::max);
    println!(
        "  peak MiB: the largest agent {agent:.0} with its simulator, the manager {manager:.0}, the API server {server:.0}"
    );

    stage.agents[0].0.kill();
    let killed = Instant::now();
    witness.await_reason((0..SLAS).map(|guest| guest_name(0, guest)), "HostDown").await?;
    println!("  a dead host's SLAs all say so after {:.0?}", killed.elapsed());
    Ok(())
}

/// Prints what the fleet does in the next minutes.
async fn observe(title: &str, minutes: u32, stage: &Stage, witness: &Witness) -> Result<()> {
    let (hosts, start) = (stage.agents.len() as f64, Instant::now());
    let received = || stage.agents.iter().map(|(_, relay)| relay.received_bytes()).sum::<u64>();
    let spent = || -> Result<_> {
        let agents = stage.agents.iter().map(|(agent, _)| cpu_time(agent.pid())).sum::<Result<Duration>>()?;
        Ok([agents.div_f64(hosts), cpu_time(stage.manager.pid())?, cpu_time(stage.cluster.api_server.pid())?])
    };
    let (requests_before, received_before, spent_before) = (stage.write_requests().await?, received(), spent()?);
    witness.take_writes();
    sleep(minutes * MINUTE).await;
    let (writes, received, spent) = (witness.take_writes(), received() - received_before, spent()?);
    let [agent, manager, server] =
        [0, 1, 2].map(|i| 100.0 * (spent[i] - spent_before[i]).div_duration_f64(start.elapsed()));
    let a_minute = |count: u64| count as f64 / f64::from(minutes);

    println!("  {title}, over {minutes} minutes");
    for (resource, count) in stage.write_requests().await? {
        let count = count - requests_before.get(&resource).unwrap_or(&0);
        if count > 0 {
            println!("    requests to write {resource}: {:.1} a minute", a_minute(count));
        }
    }
    let conditions = a_minute(writes.iter().map(|writes| u64::from(writes.of_conditions)).sum());
    let figures = a_minute(writes.iter().map(|writes| u64::from(writes.of_figures)).sum());
    let most = writes.iter().map(|writes| writes.of_figures).max().unwrap_or(0);
    println!("    statuses a minute: {conditions:.1} for a condition, {figures:.1} for figures alone");
    println!("    the most that one SLA had for figures alone: {most}");
    println!("    an agent receives {:.1} KiB a minute", a_minute(received) / hosts / 1024.0);
    println!(
        "    % of a core: an agent {agent:.2} with its simulator, the manager {manager:.1}, the API server {server:.1}"
    );
    Ok(())
}

/// Creates SLAs one by one, out of step with the ticks, and gives the time until each is Ready.
async fn late_slas(stage: &Stage, witness: &Witness, round: usize) -> Result<Vec<Duration>> {
    let hosts = stage.agents.len();
    let late = async |number: usize| {
        let (host, guest) = (number % hosts, SLAS + 2 * (number / hosts) + round);
        sleep(Duration::from_secs(8) * number as u32).await;
        let start = Instant::now();
        stage.create_sla(host, guest).await?;
        witness.await_reason([guest_name(host, guest)], "Applying").await?;
        Ok(start.elapsed())
    };
    try_join_all((0..LATE_SLAS.min(hosts * host::SPARES / 2)).map(late)).await
}
