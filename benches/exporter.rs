//! The agent's cost beside that of Debian's prometheus-libvirt-exporter, on like sets of real domains.
//!
//! Each has a libvirtd of its own, and both run at once, so that a change in the machine's speed falls on both alike.

use std::process::Command;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use rig::usage::{cpu_time, peak_mib};
use rig::{Agent, GuestSpec, Intent, Libvirtd, Process, Sandbox, built, fetched, free_port, get, run, wait_until};

const DOMAINS: usize = 20;
const INTERVAL: Duration = Duration::from_secs(2);
/// The agent warms up, and then descends from the original sizes.
const ROUNDS: u32 = 150;

/// Shares of a core in percent, and MiB.
struct Cost {
    own: f64,
    libvirtd: f64,
    memory: f64,
}

fn main() -> Result<()> {
    let sandbox = Sandbox::new()?;
    let (one, other) = (Libvirtd::start(&sandbox, "scraped")?, Libvirtd::start(&sandbox, "sized")?);
    both(|| boot_guests(&one), || boot_guests(&other))?;
    let costs = both(|| exporter(&sandbox, &one), || agent(&sandbox, &other))?;
    for (name, Cost { own, libvirtd, memory }) in ["exporter", "agent"].into_iter().zip(&costs) {
        println!("{name}: {own:.2}% of a core, and {libvirtd:.2}% in libvirtd; {memory:.1} MiB");
    }
    let [theirs, ours] = costs;
    let (cpu, memory) = ((ours.own + ours.libvirtd) / (theirs.own + theirs.libvirtd), ours.memory / theirs.memory);
    println!("The agent takes {cpu:.2} times the exporter's CPU, and {memory:.2} times its memory.");
    Ok(())
}

fn both<T: Send>(one: impl FnOnce() -> Result<T> + Send, other: impl FnOnce() -> Result<T>) -> Result<[T; 2]> {
    std::thread::scope(|scope| {
        let (one, other) = (scope.spawn(one), other());
        Ok([one.join().unwrap()?, other?])
    })
}

fn boot_guests(libvirtd: &Libvirtd) -> Result<()> {
    let spec = |index| GuestSpec::named(&format!("vm-{index}")).self_deflating().with_iops(1000);
    (0..DOMAINS).try_for_each(|index| libvirtd.boot(&spec(index)).map(drop))
}

fn exporter(sandbox: &Sandbox, libvirtd: &Libvirtd) -> Result<Cost> {
    let address = format!("127.0.0.1:{}", free_port());
    let mut command = Command::new(fetched("libvirt-exporter/usr/bin/prometheus-libvirt-exporter")?);
    command.args(["--libvirt.uri", &libvirtd.uri(), "--web.listen-address", &address]).env("LIBVIRT_AUTOSTART", "0");
    let process = sandbox.spawn("exporter", &mut command)?;
    let scrape = || {
        let page = get(&format!("http://{address}/metrics"))?;
        let disks = page.matches("\nlibvirt_domain_block_stats_read_requests_total").count();
        ensure!(disks == DOMAINS, "the exporter read {disks} disks: {}", process.log());
        Ok(())
    };
    wait_until("the exporter answers", || scrape().map(|()| true))?;
    measure(&process, libvirtd, scrape)
}

/// Under the SLAs of `ballonet init`, in Apply mode.
fn agent(sandbox: &Sandbox, libvirtd: &Libvirtd) -> Result<Cost> {
    let slas = run(Command::new(built("ballonet")?).args(["init", "--connect", &libvirtd.uri()]))?;
    let folder = sandbox.folder("manifests")?;
    std::fs::write(folder.join("slas.yaml"), slas.replace("Recommend", "Apply"))?;
    let interval = format!("--interval={INTERVAL:?}");
    let options = [&interval, "--time-scale=1", "--vcpu-overcommit=100", "--memory-overcommit=100"];
    let agent = Agent::start(sandbox, "one", &libvirtd.uri(), &Intent::Folder(folder), &options)?;
    let cost = measure(&agent.process, libvirtd, || Ok(()))?;
    let log = agent.process.log();
    for resource in ["vcpus", "memory", "vda/iops"] {
        let resizes = log.matches(&format!("\"resource\":\"{resource}\",\"from\"")).count();
        ensure!(resizes >= DOMAINS, "the agent resized {resource} only {resizes} times: {log}");
        println!("The agent resized {resource} {resizes} times.");
    }
    Ok(cost)
}

fn measure(process: &Process, libvirtd: &Libvirtd, each_round: impl Fn() -> Result<()>) -> Result<Cost> {
    let pids = [process.pid(), libvirtd.process.pid()];
    let (start, before) = (Instant::now(), [cpu_time(pids[0])?, cpu_time(pids[1])?]);
    for round in 1..=ROUNDS {
        each_round()?;
        std::thread::sleep((INTERVAL * round).saturating_sub(start.elapsed()));
    }
    let share = |i: usize| anyhow::Ok(100.0 * (cpu_time(pids[i])? - before[i]).div_duration_f64(start.elapsed()));
    Ok(Cost { own: share(0)?, libvirtd: share(1)?, memory: peak_mib(pids[0])? })
}
