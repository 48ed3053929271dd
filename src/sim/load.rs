//! The pieces that the built-in loads are made of.

use std::f64::consts::TAU;
use std::sync::Arc;

use rand::{RngExt, SeedableRng};
use rand_distr::StandardNormal;
use rand_xoshiro::Xoshiro256PlusPlus;

use super::spec::{MOMENT, Moment};
use crate::units::Seconds;

pub struct Weather(Xoshiro256PlusPlus);

impl Weather {
    pub fn new(seed: u64, name: &str) -> Self {
        Self(Xoshiro256PlusPlus::seed_from_u64(seed ^ crate::stable_hash(name.as_bytes())))
    }

    pub fn between(&mut self, low: f64, high: f64) -> f64 {
        low + (high - low) * self.0.random::<f64>()
    }

    /// Follows a shape, by the hour since the start, with a drift over minutes and one over hours on top.
    pub fn load(&mut self, hours: f64, shape: impl Fn(f64) -> Moment) -> Arc<[Moment]> {
        let mut drifts = [(0.0, 0.05, Seconds::minutes(2.0)), (0.0, 0.1, Seconds::hours(1.0))];
        let moment = |step: usize| {
            for (level, deviation, half_life) in &mut drifts {
                let keep = MOMENT.fade(*half_life);
                *level =
                    keep * *level + *deviation * (1.0 - keep * keep).sqrt() * self.0.sample::<f64, _>(StandardNormal);
            }
            let moment = shape(MOMENT.in_hours() * step as f64);
            Moment { rate: moment.rate * (drifts[0].0 + drifts[1].0).exp(), ..moment }
        };
        (0..(Seconds::hours(hours) / MOMENT) as usize).map(moment).collect()
    }
}

/// From 0 at `lowest` to 1 half a period later, in hours.
pub fn wave(hour: f64, period: f64, lowest: f64) -> f64 {
    0.5 - 0.5 * (TAU * (hour - lowest) / period).cos()
}

/// 0 before `start`, 1 after `rise` more, and from `start + length` back to 0 over `fall`.
pub fn pulse(hour: f64, start: f64, rise: f64, length: f64, fall: f64) -> f64 {
    ((hour - start) / rise).min((start + length + fall - hour) / fall).clamp(0.0, 1.0)
}
