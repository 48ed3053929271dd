//! What the tests ask of a guest, and wait for.

use std::process::Command;
use std::time::Duration;

use anyhow::Result;
use rig::{Guest, Load, wait_until};
use serde_json::{Value, json};

pub const OBJECTIVE: Duration = Duration::from_millis(500);

pub fn ballonet() -> Command {
    Command::new(env!("CARGO_BIN_EXE_ballonet"))
}

/// The objectives of an SLA that reads its latency from the source `app`.
pub fn latency() -> Value {
    let histogram = json!({"metric": "http_request_duration_seconds", "quantile": 0.95});
    json!([{"name": "latency", "atMost": format!("{OBJECTIVE:?}"), "window": "3s", "source": "app", "histogram": histogram}])
}

/// Waits until the clients see the objective hold, or see it missed.
pub fn await_objective(load: &Load, is_met: bool) -> Result<()> {
    wait_until(if is_met { "the objective holds" } else { "the objective is missed" }, || {
        Ok(load.p95(Duration::from_secs(2)).is_some_and(|p95| (p95 <= OBJECTIVE) == is_met))
    })
}

/// The size that every guest of the rig boots with, and no note of ballonet's.
pub fn await_original_size(guest: &Guest) -> Result<()> {
    wait_until("the guest has its original size", || {
        Ok(!guest.has_note()? && guest.memory_mib()? == 512 && guest.online_vcpus()? == 2)
    })?;
    assert!(guest.inside_memory_mib()? > 440);
    Ok(())
}

pub fn await_memory_under(guest: &Guest, mib: u64) -> Result<()> {
    wait_until(&format!("the guest has under {mib} MiB"), || Ok(guest.memory_mib()? < mib))
}
