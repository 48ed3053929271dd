//! pgbench at an arrival rate that follows a curve, and the latencies that it logs.
//!
//! One pgbench has one rate, so the curve is cut into layers. Each layer is a pgbench with one connection, which runs
//! while the curve is above it.

use std::fmt::Write;
use std::path::PathBuf;
use std::process::Command;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use ballonet::units::Seconds;
use jiff::Timestamp;
use rig::{Process, run};

use crate::database::Database;

pub const LAYERS: u32 = 24;
/// Apart from the log, whose lines a message would break into.
const ERRORS: &str = "errors";
/// The objective's window.
pub const WINDOW: Seconds = Seconds(2.0);
/// The time in which a spike rises, and falls.
pub const RAMP: Seconds = Seconds(4.0);

pub struct Load {
    pub length: Seconds,
    /// Transactions a second.
    pub peak: f64,
    /// The share of the peak at a time.
    pub curve: fn(Seconds) -> f64,
    pub seed: u32,
}

pub struct Transaction {
    /// When it was scheduled to start, in seconds since 1970.
    due: Seconds,
    /// From then to its end.
    pub latency: Seconds,
}

impl Transaction {
    /// A line holds the client, a count, the latency, the script, the end in two parts, and the lag.
    pub fn parse(line: &str) -> Option<Self> {
        let fields: Vec<f64> = line.split_whitespace().map(|field| field.parse().ok()).collect::<Option<_>>()?;
        let [_, _, latency, _, end, end_micros, _] = fields[..] else { return None };
        Some(Self { due: Seconds(end + (end_micros - latency) / 1e6), latency: Seconds(latency / 1e6) })
    }
}

pub struct Traffic {
    /// In seconds since 1970.
    pub began: Seconds,
    process: Process,
    folder: PathBuf,
}

impl Traffic {
    pub fn start(database: &Database, load: &Load) -> Result<Self> {
        let mut script = String::new();
        for (index, (start, seconds)) in layers(load).into_iter().enumerate() {
            let (rate, seed) = (load.peak / f64::from(LAYERS), load.seed as usize * 1000 + index);
            let pgbench = database.pgbench(&format!("--rate={rate} --time={seconds} --random-seed={seed} --log"))?;
            // pgbench holds its log back unless that is a terminal, which `script` provides.
            let layer = format!("ln -sf /dev/tty pgbench_log.$BASHPID; sleep {}; exec {pgbench}", start.0);
            writeln!(script, "({layer} >/dev/null 2>>{ERRORS}) &")?;
        }
        let mut command = Command::new("script");
        command.args(["--quiet", "--command", &(script + "wait"), "/dev/null"]).env("SHELL", "/bin/bash");
        let _ = std::fs::remove_file(log(database));
        let folder = database.sandbox.folder("pgbench")?;
        let process = database.sandbox.spawn("pgbench", command.current_dir(&folder))?;
        Ok(Self { began: Seconds(Timestamp::now().as_duration().as_secs_f64()), process, folder })
    }

    pub fn finish(mut self) -> Result<Served> {
        while self.process.is_running() {
            std::thread::sleep(Duration::from_millis(100));
        }
        let errors = std::fs::read_to_string(self.folder.join(ERRORS))?;
        ensure!(!errors.contains("error"), "pgbench says: {errors}");
        let log = self.process.log();
        let lines = log.lines().filter(|line| !line.trim().is_empty());
        let parse = |line| Transaction::parse(line).with_context(|| format!("pgbench says: {line}"));
        let transactions: Vec<_> = lines.map(parse).collect::<Result<_>>()?;
        ensure!(!transactions.is_empty(), "pgbench logged nothing");
        Ok(Served(transactions))
    }
}

pub fn log(database: &Database) -> PathBuf {
    database.sandbox.path().join("pgbench.log")
}

/// When each pgbench starts, and for how many whole seconds it runs.
fn layers(load: &Load) -> Vec<(Seconds, u32)> {
    const STEP: Seconds = Seconds(0.1);
    let times: Vec<_> = (0..(load.length / STEP) as u32).map(|step| STEP * f64::from(step)).collect();
    let mut layers = Vec::new();
    for layer in 0..LAYERS {
        let is_on = |time: Seconds| (load.curve)(time) * f64::from(LAYERS) > f64::from(layer) + 0.5;
        let stretches = times.chunk_by(|&a, &b| is_on(a) == is_on(b)).filter(|stretch| is_on(stretch[0]));
        layers.extend(stretches.map(|stretch| (stretch[0], (STEP.0 * stretch.len() as f64).round().max(1.0) as u32)));
    }
    layers
}

pub struct Served(Vec<Transaction>);

impl Served {
    /// The rate and the 95th percentile of the transactions that were due in the window before a time.
    pub fn window(&self, end: Seconds) -> (f64, Option<Seconds>) {
        let within = self.0.iter().filter(|transaction| (end - WINDOW..end).contains(&transaction.due));
        let mut latencies: Vec<_> = within.map(|transaction| transaction.latency.0).collect();
        latencies.sort_by(f64::total_cmp);
        let rank = (latencies.len() * 95).div_ceil(100).saturating_sub(1);
        (latencies.len() as f64 / WINDOW.0, latencies.get(rank).copied().map(Seconds))
    }
}

/// Transactions a second when so many clients send as fast as they can.
pub fn throughput(database: &Database, clients: u32) -> Result<f64> {
    let report = run(Command::new("sh").arg("-c").arg(database.pgbench(&format!("--time=20 --client={clients}"))?))?;
    let rate = report.lines().find_map(|line| line.strip_prefix("tps = ")?.split(' ').next()?.parse().ok());
    rate.with_context(|| format!("pgbench gives no rate: {report}"))
}
