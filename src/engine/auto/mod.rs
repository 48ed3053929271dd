//! The Auto policy. For each resource it picks the size with the least
//!
//! ```text
//! price(size) + penalty × P(an objective is missed before the next decision) + the cost of changing
//! ```
//!
//! [`breaking`] says at what load a size breaks the objectives, [`risk`] how likely that load is, and [`sizer`] weighs
//! the two against the price. [`cache`] sizes memory, and [`trial`] answers a miss that none of them explains.

mod breaking;
mod cache;
mod cycle;
mod misses;
mod response;
mod risk;
mod sizer;
mod steadiness;
mod trial;
mod upheaval;

use serde::{Deserialize, Serialize};

use self::breaking::Responses;
use self::cache::{Cache, SLIVERS_LOAD};
use self::misses::Traffic;
use self::response::Sensitivity;
use self::risk::Table;
use self::sizer::Sizer;
use self::trial::Trials;
use self::upheaval::Upheaval;
use super::observe::{Disk, Usage};
use super::policy::{Dial, Situation, Wish};
use crate::units::{Amount, PerHour, Resource};

/// The risk tables of a host: one for vCPUs, and one for disks.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Shared([Table; 2]);

fn table(resource: &Resource) -> usize {
    usize::from(*resource != Resource::Vcpus)
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Auto {
    responses: Responses,
    sizers: Vec<(Resource, Sizer)>,
    cache: Cache,
    trials: Trials,
    #[serde(default)]
    upheaval: Upheaval,
}

impl Auto {
    pub fn wish(&mut self, situation: &Situation, shared: &mut Shared) -> Vec<Option<Wish>> {
        let (dials, cpu) = (situation.dials, self.upheaval.discount(situation));
        let mut traffic = Traffic::of(situation, cpu);
        let memory = dials.iter().position(|dial| dial.resource == Resource::Memory).zip(situation.seen.memory.ok());
        if let Some((index, memory)) = memory.filter(|_| !situation.is_thrashing) {
            traffic.excess =
                self.cache.misses.observe(traffic, &memory, memory.size < dials[index].range.max.amount, situation);
        }
        let sensitivity = self.responses.observe(traffic, situation);

        self.sizers.retain(|(resource, _)| dials.iter().any(|dial| dial.resource == *resource));
        let size = |dial: &Dial| {
            let usage = match dial.resource {
                Resource::Vcpus => cpu,
                Resource::Memory => None,
                Resource::Disk(..) => situation.seen.usage(&dial.resource),
            };
            self.size(dial, usage.filter(|_| !situation.is_thrashing)?, traffic, &sensitivity, situation, shared)
        };
        let mut wishes: Vec<_> = dials.iter().map(size).collect();
        if let Some((index, memory)) = memory {
            let cost =
                if traffic.excess > 0.0 { self.miss_cost(traffic, &sensitivity, situation, shared) } else { 0.0 };
            self.cache.brink = self.brink(situation, shared);
            let least = self.trials.least(&Resource::Memory, situation.now);
            wishes[index] = self.cache.wish(&dials[index], &memory, traffic, cost, least, situation);
        }
        if let Some((index, wish)) = self.trials.next(situation) {
            wishes[index] = Some(wish);
        }
        wishes
    }

    fn size(
        &mut self,
        dial: &Dial,
        usage: Usage,
        traffic: Traffic,
        sensitivity: &Sensitivity,
        situation: &Situation,
        shared: &mut Shared,
    ) -> Option<Wish> {
        let (resource, shared) = (&dial.resource, &mut shared.0[table(&dial.resource)]);
        let sizer = entry(&mut self.sizers, resource, || Sizer::new(resource));
        sizer.observe(usage, self.responses.breaking(resource, sensitivity, traffic, situation)?, situation, shared);
        sizer.wish(dial, usage, self.trials.least(resource, situation.now), situation, shared)
    }

    fn brink(&self, situation: &Situation, shared: &Shared) -> Option<f64> {
        let disks = situation.disk_dials().filter(|_| !situation.is_missed());
        let risks =
            disks.filter_map(|dial| self.loss(&dial.resource, dial.range.max.amount / SLIVERS_LOAD, 1.0, shared));
        risks.reduce(f64::max)
    }

    /// What cache misses cost: their part of the disk limits, and the slack that they take from the vCPUs.
    fn miss_cost(
        &self,
        traffic: Traffic,
        sensitivity: &Sensitivity,
        situation: &Situation,
        shared: &Shared,
    ) -> PerHour {
        let penalty = situation.penalty;
        // Near its maximum a limit is worth more than its price.
        let worth = |dial: &Dial| {
            let at_most = self.loss(&dial.resource, dial.range.max.amount, penalty, shared).unwrap_or(0.0);
            (dial.price * dial.range.size.min(dial.range.bound)).max(2.0 * at_most)
        };
        let limits: PerHour = situation.disk_dials().map(worth).sum();
        // A limit that no SLA manages can only be relieved by cache.
        let is_managed = |disk: &Disk| {
            situation
                .dials
                .iter()
                .any(|dial| matches!(&dial.resource, Resource::Disk(device, _) if *device == disk.device))
        };
        let fullest = situation.seen.disks.iter().filter(|disk| !is_managed(disk)).map(Disk::fill).fold(0.0, f64::max);
        let disks = limits.max(penalty * fullest.powi(16)) * traffic.excess / (traffic.reads + traffic.writes).max(1.0);

        let lost = sensitivity.lost_to_misses.min(0.95);
        disks + 0.7 * situation.contract.prices.now(&Resource::Vcpus) * lost / (1.0 - lost) + penalty * lost.powi(12)
    }

    pub fn loss(&self, resource: &Resource, size: Amount, penalty: PerHour, shared: &Shared) -> Option<PerHour> {
        if *resource == Resource::Memory {
            return self.cache.loss(size, penalty);
        }
        let (_, sizer) = self.sizers.iter().find(|(own, _)| own == resource)?;
        Some(penalty * sizer.risk_at(size, &shared.0[table(resource)]))
    }

    /// The change in a size within which its loss is best known.
    pub fn nuance(&self, resource: &Resource) -> Option<Amount> {
        self.cache.sliver().filter(|_| *resource == Resource::Memory).map(|sliver| 0.9 * sliver)
    }

    pub fn peaks(&self) -> impl Iterator<Item = (Resource, Amount)> {
        self.sizers.iter().map(|(resource, sizer)| (resource.clone(), sizer.forecast.long_peak()))
    }

    pub fn inherit_peak(&mut self, resource: &Resource, peak: Amount) {
        entry(&mut self.sizers, resource, || Sizer::new(resource)).forecast.inherit_peak(peak);
    }
}

/// The value under a key in a short list, made on first use.
fn entry<'a, K: PartialEq + Clone, V>(list: &'a mut Vec<(K, V)>, key: &K, make: impl FnOnce() -> V) -> &'a mut V {
    let index = list.iter().position(|(other, _)| other == key).unwrap_or_else(|| {
        list.push((key.clone(), make()));
        list.len() - 1
    });
    &mut list[index].1
}
