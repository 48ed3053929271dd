//! Watches every SLA, and sorts the writes of its status into changes of condition and the rest.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use ballonet::controller::cluster::{Kinded, status_of};
use ballonet::crd::{READY, SlaStatus, VirtualMachineSLA, condition, same_conditions};
use futures::StreamExt;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::Condition;
use kube::runtime::{WatchStreamExt, watcher};
use kube::{Client, ResourceExt};

const PATIENCE: Duration = Duration::from_secs(30 * 60);

#[derive(Clone, Default)]
pub struct Witness(Arc<Mutex<HashMap<String, Seen>>>);

#[derive(Default)]
struct Seen {
    version: Option<String>,
    conditions: Vec<Condition>,
    writes: Writes,
}

#[derive(Clone, Copy, Default)]
pub struct Writes {
    pub of_conditions: u32,
    pub of_figures: u32,
}

impl Witness {
    pub fn start(client: &Client) -> Self {
        let (witness, slas) = (Self::default(), Kinded::of::<VirtualMachineSLA>(client).api(None));
        let all = witness.0.clone();
        let events = watcher(slas, watcher::Config::default()).default_backoff().applied_objects();
        tokio::spawn(events.filter_map(async |object| object.ok()).for_each(move |object| {
            let (mut all, status) = (all.lock().unwrap(), status_of::<SlaStatus>(&object));
            let seen = all.entry(object.name_any()).or_default();
            if seen.version != object.resource_version() {
                match same_conditions(&seen.conditions, &status.conditions) {
                    true => seen.writes.of_figures += u32::from(seen.version.is_some()),
                    false => seen.writes.of_conditions += 1,
                }
                (seen.version, seen.conditions) = (object.resource_version(), status.conditions);
            }
            async {}
        }));
        witness
    }

    /// Each SLA's writes since the last call.
    pub fn take_writes(&self) -> Vec<Writes> {
        self.0.lock().unwrap().values_mut().map(|seen| std::mem::take(&mut seen.writes)).collect()
    }

    /// Waits until each of these SLAs has been seen with this reason for its condition Ready.
    pub async fn await_reason(&self, names: impl IntoIterator<Item = String>, reason: &str) -> Result<()> {
        let start = Instant::now();
        let has_it = |seen: &Seen| condition(&seen.conditions, READY).is_some_and(|ready| ready.reason == reason);
        for name in names {
            while !self.0.lock().unwrap().get(&name).is_some_and(has_it) {
                ensure!(start.elapsed() < PATIENCE, "gave up waiting until {name} is {reason}");
                tokio::time::sleep(Duration::from_millis(100)).await;
            }
        }
        Ok(())
    }
}
