//! The clairvoyant bound: what sizing would cost one who knew each period's demand and resized at once, for free.
//!
//! It allows nothing for queueing or headroom, and knows no short host, so no policy that holds the objective can reach it.

use super::spec::{AppSpec, KERNEL, MOMENT, Moment, ObjectiveKind, PERIOD, Scenario, Setup, Size, Tier, price};
use crate::units::PerHour;

/// Shares of the working set that are tried as cache.
const CACHE_STEPS: usize = 32;

pub fn bound(scenario: &Scenario, setup: &Setup) -> f64 {
    let prices = setup.prices(&scenario.prices);
    let period = |app: &AppSpec, moments: &[Moment]| -> PerHour {
        let mut moment =
            Moment { rate: moments.iter().map(|moment| moment.rate).sum::<f64>() / moments.len() as f64, ..moments[0] };
        if setup.objective == ObjectiveKind::Throughput {
            moment.rate = 0.95 * moment.rate.min(app.throughput);
        }
        let cheapest =
            |place| options(app, place, &moment, [1.0; 2]).map(|size| price(&prices, &size)).reduce(f64::min);
        (0..app.tiers.len()).map(|place| cheapest(place).unwrap_or_else(|| price(&prices, &app.tiers[place].max))).sum()
    };
    let periods = |app| std::iter::repeat(app).zip(AppSpec::periods(app));
    scenario.apps.iter().flat_map(periods).map(|(app, moments)| period(app, moments)).sum::<f64>() * PERIOD.in_hours()
}

impl AppSpec {
    fn periods(&self) -> impl Iterator<Item = &[Moment]> {
        self.load.chunks((PERIOD / MOMENT) as usize)
    }
}

/// The sizes at which a tier serves a moment with its vCPUs and its disk so full, from the least memory to the most.
pub fn options(app: &AppSpec, place: usize, moment: &Moment, fills: [f64; 2]) -> impl Iterator<Item = Size> {
    let tier: &Tier = &app.tiers[place];
    let used = KERNEL + tier.process_memory + if place + 1 == app.tiers.len() { moment.extra_memory } else { 0.0 };
    let size = move |step: usize| -> Size {
        let cached = step as f64 / CACHE_STEPS as f64;
        let operations = tier.reads + tier.writes + tier.touches * tier.miss_ratio(cached, 1.0);
        let size = [
            (moment.rate * tier.work(moment, operations).0 / fills[0]).ceil(),
            used + cached * tier.working_set * moment.working_set,
            moment.rate * operations / fills[1],
        ];
        std::array::from_fn(|i| size[i].max(tier.min[i]))
    };
    (0..=CACHE_STEPS).map(size).filter(|size| size.iter().zip(tier.max).all(|(amount, most)| *amount <= most))
}
