//! What ballonet costs its host. The guests are simulated, so libvirt's own share is not in these figures.
//!
//! Arguments choose among the parts `learner`, `agent`, `commands` and `day`. The files stay in `target/tmp/cost`.

mod agent;
mod commands;
mod day;
mod guests;

use std::hint::black_box;
use std::path::PathBuf;
use std::time::{Duration, Instant};

use anyhow::Result;
use ballonet::engine::IBalloonSettings;
use ballonet::learner::sarsa::QTable;
use rand::{RngExt, SeedableRng};
use rand_xoshiro::Xoshiro256PlusPlus;

const INTERVAL: Duration = Duration::from_secs(15);
/// The domains of a usual host, and ten times that.
const HOSTS: [usize; 2] = [50, 500];

fn main() -> Result<()> {
    let parts: Vec<_> = std::env::args().skip(1).filter(|argument| !argument.starts_with('-')).collect();
    if let [role, domains] = &parts[..]
        && role == guests::ROLE
    {
        return guests::serve(domains.parse()?);
    }
    let is_chosen = |part: &str| parts.is_empty() || parts.iter().any(|chosen| chosen == part);
    if is_chosen("learner") {
        iballoon();
    }
    if is_chosen("agent") {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
        HOSTS.into_iter().try_for_each(|domains| runtime.block_on(agent::measure(domains)))?;
    }
    if is_chosen("commands") {
        commands::measure()?;
    }
    if is_chosen("day") {
        [1].into_iter().chain(HOSTS).try_for_each(day::measure)?;
    }
    Ok(())
}

fn folder(name: &str) -> PathBuf {
    [env!("CARGO_TARGET_TMPDIR"), "cost", name].iter().collect()
}

fn empty_folder(name: &str) -> Result<PathBuf> {
    let folder = folder(name);
    if folder.exists() {
        std::fs::remove_dir_all(&folder)?;
    }
    std::fs::create_dir_all(&folder)?;
    Ok(folder)
}

fn iballoon() {
    const STEPS: u32 = 1_000_000;
    let (settings, mut random) = (IBalloonSettings::default(), Xoshiro256PlusPlus::seed_from_u64(1));
    let (mut table, rates) = (QTable::new(settings.tilings, settings.intervals), settings.rates());
    let mut last = table.step([0.0; 4], None, &rates, &mut random);
    let start = Instant::now();
    for _ in 0..STEPS {
        let (state, reward) = (random.random(), random.random_range(-1.0..1.0));
        last = black_box(table.step(state, Some((&last, reward)), &rates, &mut random));
    }
    let (each, kib) = (start.elapsed() / STEPS, table.bytes() >> 10);
    println!("IBalloon, a decision and an update in uniformly random states: {each:?}; its full table: {kib} KiB");
}
