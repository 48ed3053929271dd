//! The Carve policy (Wildstrom, Stone and Witchel, 2008): two model trees predict what one unit more would gain and one
//! unit less would lose, and the price decides.

mod features;

use std::sync::LazyLock;

use serde::{Deserialize, Serialize};

pub use self::features::{FEATURES, Features, Window};
use super::model::{Content, Model};
use super::policy::{Dial, Situation, Wish};
use super::reason::Reason;
use super::regret::Regret;
use crate::learner::model_tree::ModelTree;
use crate::units::{Amount, MIB, Resource, Seconds};

/// From a request that is served in time, +1, to one that is very late, −10.
pub const VALUE_RANGE: f64 = 11.0;

static DEFAULT_MODEL: LazyLock<Option<Model>> =
    LazyLock::new(|| Model::parse(include_str!("../../../models/carve.json")).ok());

/// The paper's value of a request: 1 within the target, then −1 to −10 in four stages up to 1.5 times the target.
pub fn request_value(latency_over_target: f64) -> f64 {
    STAGES.iter().find(|(up_to, _)| latency_over_target <= *up_to).map_or(-10.0, |(_, value)| *value)
}

/// Latencies in units of the target, each with the value of a request that takes no longer.
pub const STAGES: [(f64, f64); 5] =
    [(1.0, 1.0), (7.0 / 6.0, -1.0), (8.0 / 6.0, -4.0), (1.5, -7.0), (f64::INFINITY, -10.0)];

/// The defaults are the paper's.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct CarveSettings {
    pub window: Seconds,
    /// The memory that is rented or released at a time. The trees' figures are scaled to it.
    pub unit: Amount,
    /// Money for each change.
    pub switching_cost: f64,
    pub most_units: u32,
    pub model: Option<Model>,
}

impl Default for CarveSettings {
    fn default() -> Self {
        Self { window: Seconds(30.0), unit: Forest::MEMORY_UNIT, switching_cost: 0.0, most_units: 1, model: None }
    }
}

/// The trees for vCPUs, memory and disk limits, where there was data for them. They predict the change in the mean
/// value of a request.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Forest(pub [Option<Trees>; 3]);

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Trees {
    pub gain: ModelTree,
    pub loss: ModelTree,
}

impl Forest {
    pub const MEMORY_UNIT: Amount = 512.0 * MIB;
    /// A disk limit moves by this factor, since the trees see it only as how full it is.
    pub const DISK_FACTOR: f64 = 1.5;

    pub fn index(resource: &Resource) -> usize {
        match resource {
            Resource::Vcpus => 0,
            Resource::Memory => 1,
            Resource::Disk(..) => 2,
        }
    }

    pub(super) fn is_sound(&self) -> bool {
        self.0.iter().flatten().all(|trees| trees.gain.is_sound(FEATURES.len()) && trees.loss.is_sound(FEATURES.len()))
    }
}

impl CarveSettings {
    /// The size after so many units more, or fewer.
    fn moved(&self, resource: &Resource, size: Amount, units: i32) -> Amount {
        match resource {
            Resource::Vcpus => size + f64::from(units),
            Resource::Memory => size + f64::from(units) * self.unit,
            Resource::Disk(..) => resource.round_up(size * Forest::DISK_FACTOR.powi(units)),
        }
    }
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Carve {
    window: Window,
    /// The sizes under which the window was filled.
    sizes: Vec<Amount>,
    regrets: Vec<[Regret; 2]>,
}

impl Carve {
    pub fn wish(&mut self, settings: &CarveSettings, situation: &Situation) -> Vec<Option<Wish>> {
        let sizes = || situation.dials.iter().map(|dial| dial.range.size);
        if !sizes().eq(self.sizes.iter().copied()) {
            (self.sizes, self.window) = (sizes().collect(), Window::default());
            self.regrets.resize(self.sizes.len(), Default::default());
        }
        let model = settings.model.as_ref().or(DEFAULT_MODEL.as_ref()).map(Model::content);
        let features = self.window.average(features::of(situation), situation.step, settings.window);
        let (Some(Content::Carve(forest)), Some(features)) = (model, features) else { return Vec::new() };
        let decide = |(dial, regrets): (&Dial, _)| {
            decide(dial, forest.0[Forest::index(&dial.resource)].as_ref()?, &features, regrets, settings, situation)
        };
        situation.dials.iter().zip(&mut self.regrets).map(decide).collect()
    }
}

/// Rents if the gain exceeds the price, and otherwise releases if the loss is below it.
fn decide(
    dial: &Dial,
    trees: &Trees,
    features: &Features,
    regrets: &mut [Regret; 2],
    settings: &CarveSettings,
    situation: &Situation,
) -> Option<Wish> {
    let (resource, range) = (&dial.resource, &dial.range);
    let size = range.size.min(range.bound);
    // The penalty is the price of an hour in which every request is very late.
    let worth = situation.penalty / VALUE_RANGE
        * if *resource == Resource::Memory { settings.unit / Forest::MEMORY_UNIT } else { 1.0 };
    let [gain, loss] = [&trees.gain, &trees.loss].map(|tree| worth * tree.predict(features).clamp(0.0, VALUE_RANGE));
    let price = |units| dial.price * (settings.moved(resource, size, units) - size).abs();
    // Each further unit is taken to gain half as much, or to lose twice as much.
    let units = |margin: f64| (margin.log2().ceil() as i32).clamp(1, settings.most_units as i32);

    let mut pays = |side: usize, profit| regrets[side].pays(size, profit, situation.step, settings.switching_cost);
    let (rents, releases) = (pays(0, gain - price(1)), pays(1, price(-1) - loss));
    let resource = resource.clone();
    if rents && size < range.max.amount {
        let amount = settings.moved(&resource, size, units(gain / price(1))).min(range.max.amount);
        Some(Wish { amount, reason: Reason::Rent { gain, price: price(1), resource } })
    } else if releases && size > range.floor {
        let amount = settings.moved(&resource, size, -units(price(-1) / loss)).max(range.floor);
        Some(Wish { amount, reason: Reason::Release { loss, price: price(-1), resource } })
    } else {
        None
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_request_is_worth_one_and_then_less_in_four_stages() {
        assert_eq!(
            [0.2, 1.0, 1.01, 1.2, 1.4, 1.51, 9.0].map(request_value),
            [1.0, 1.0, -1.0, -4.0, -7.0, -10.0, -10.0]
        );
    }

    #[test]
    fn the_default_model_has_all_its_trees() {
        assert!(
            matches!(DEFAULT_MODEL.as_ref().map(Model::content), Some(Content::Carve(forest)) if forest.0.iter().all(Option::is_some))
        );
    }
}
