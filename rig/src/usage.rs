//! What a process has taken of the machine, for the benchmarks.

use std::fs;
use std::time::Duration;

use anyhow::{Context, Result};

/// Of all its threads, those that have ended too.
pub fn cpu_time(pid: u32) -> Result<Duration> {
    times(pid, 11)
}

/// Of the children that it has waited for.
pub fn childrens_cpu_time(pid: u32) -> Result<Duration> {
    times(pid, 13)
}

/// User plus system time, from a field after the name in `stat`. The kernel counts them in hundredths of a second.
fn times(pid: u32, first: usize) -> Result<Duration> {
    let stat = fs::read_to_string(format!("/proc/{pid}/stat"))?;
    let fields = stat.rsplit_once(") ").context("no name in stat")?.1.split(' ');
    Ok(Duration::from_millis(10 * fields.skip(first).take(2).map(str::parse::<u64>).sum::<Result<u64, _>>()?))
}

/// The most that has been resident at once.
pub fn peak_mib(pid: u32) -> Result<f64> {
    Ok(crate::guest::figure(&fs::read_to_string(format!("/proc/{pid}/status"))?, "VmHWM:")? as f64 / 1024.0)
}
