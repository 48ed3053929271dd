//! Fits the load, the objective and the peak size to the machine.

use anyhow::{Result, ensure};
use ballonet::engine::Contract;
use ballonet::units::{PerHour, Seconds};
use serde::{Deserialize, Serialize};

use crate::database::{Database, Size};
use crate::traffic::{LAYERS, Load, RAMP, Traffic, WINDOW, throughput};

/// The peak rate, over what one vCPU can serve to as many clients. Arrivals are random, so one vCPU is then too slow.
const PEAK: f64 = 0.9;
/// The objective, in the times of a transaction that runs alone.
const PATIENCE: f64 = 25.0;
/// A size is tried at the peak rate for so many windows, after three in which the clients connect.
const TRIAL_WINDOWS: u32 = 6;

#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Calibration {
    pub peak_rate: f64,
    pub objective: Seconds,
    /// The least that holds the objective at the peak rate.
    pub peak_size: Size,
}

impl Calibration {
    pub fn measure(database: &Database) -> Result<Self> {
        let [_, mib, iops] = Size::LARGEST.0;
        database.reset(Size([1, mib, iops]))?;
        let (alone, together) = (throughput(database, 1)?, throughput(database, LAYERS)?);
        println!("From one vCPU, one client gets {alone:.0} transactions a second, and {LAYERS} get {together:.0}");
        let objective = Seconds((100.0 * PATIENCE / alone).ceil() / 100.0);
        let mut found = Self { peak_rate: (PEAK * together).round(), objective, peak_size: Size::LARGEST };
        ensure!(
            found.holds_the_peak(database, Size::LARGEST)?,
            "even the largest size misses the objective; is something else using this machine?"
        );
        // The dearest first: memory and IOPS can stand in for each other.
        for part in [0, 2, 1] {
            while let Some(smaller) = found.peak_size.step(part, -1)
                && found.holds_the_peak(database, smaller)?
            {
                found.peak_size = smaller;
            }
        }
        // A trial follows a checkpoint, and is over before the guest writes back as much as it will.
        Ok(Self { peak_size: found.peak_size.step(2, 1).unwrap_or(found.peak_size), ..found })
    }

    /// A size gets a second trial, since one stall of the host would leave the peak size larger than it need be.
    fn holds_the_peak(&self, database: &Database, size: Size) -> Result<bool> {
        let ends = (4..4 + TRIAL_WINDOWS).map(|window| WINDOW * f64::from(window));
        let length = WINDOW * f64::from(3 + TRIAL_WINDOWS);
        for seed in 1..=2 {
            database.reset(size)?;
            let curve = |time: Seconds| (time / RAMP).min(1.0);
            let traffic = Traffic::start(database, &Load { length, peak: self.peak_rate, curve, seed })?;
            let (began, served) = (traffic.began, traffic.finish()?);
            let p95s = ends.clone().map(|end| served.window(began + end).1.map_or(f64::INFINITY, |p95| p95.0));
            let p95s: Vec<_> = p95s.collect();
            println!("{size} at the peak rate: p95 {p95s:.3?} s");
            if p95s.iter().all(|&p95| p95 <= self.objective.0) {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// The default for a VM of the peak size.
    pub fn penalty(&self) -> PerHour {
        Contract::default().penalty(self.peak_size.price())
    }
}
