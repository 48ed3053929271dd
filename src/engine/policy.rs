//! What a policy is told and what it answers, and the choice among policies.

use serde::{Deserialize, Serialize};

use super::auto::{self, Auto};
use super::carve::{Carve, CarveSettings};
use super::contract::Contract;
use super::guard::Range;
use super::iballoon::{IBalloon, IBalloonSettings};
use super::observe::Observation;
use super::reason::Reason;
use super::verdict::Verdict;
use crate::units::{Amount, PerHour, Resource, Seconds};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub enum PolicyChoice {
    #[default]
    Auto,
    IBalloon(IBalloonSettings),
    Carve(CarveSettings),
}

pub struct Situation<'a> {
    pub now: Seconds,
    /// The engine's time since the last observation. Never 0.
    pub step: Seconds,
    /// The time since 1970 at the engine's pace, for daily cycles.
    pub calendar: Seconds,
    pub time_scale: f64,
    pub contract: &'a Contract,
    pub seen: &'a Observation,
    /// One for each of the contract's objectives.
    pub verdicts: &'a [Verdict],
    pub dials: &'a [Dial],
    pub penalty: PerHour,
    /// The list price of the VM at its original size.
    pub vm_price: PerHour,
    /// The highest strain among the application's other tiers, if it has any.
    pub strain_elsewhere: Option<f64>,
    /// The guest pages so hard that its CPU and disk load are symptoms.
    pub is_thrashing: bool,
    /// The wishes are carried out, and not only recommended.
    pub is_applied: bool,
    /// The resources of which the host could not meet every wish in the last tick.
    pub conflicts: &'a [Resource],
}

impl Situation<'_> {
    pub fn is_missed(&self) -> bool {
        self.verdicts.iter().any(|verdict| verdict.is_missed())
    }

    pub fn dial(&self, resource: &Resource) -> Option<&Dial> {
        self.dials.iter().find(|dial| dial.resource == *resource)
    }

    pub fn disk_dials(&self) -> impl Iterator<Item = &Dial> {
        self.dials.iter().filter(|dial| matches!(dial.resource, Resource::Disk(..)))
    }

    /// The longest of the objectives' windows, in the engine's time.
    pub fn window(&self) -> Seconds {
        self.contract.objectives.iter().map(|objective| objective.window).fold(Seconds(0.0), Seconds::max)
            * self.time_scale
    }
}

/// A resource that the policy may size.
pub struct Dial {
    pub resource: Resource,
    /// Of one base unit.
    pub price: PerHour,
    pub range: Range,
}

/// The size that a policy wants for a dial. The guard and the arbiter may yet refuse it.
pub struct Wish {
    pub amount: Amount,
    pub reason: Reason,
}

/// What a guest's policy has learned.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Policy {
    Auto(Box<Auto>),
    IBalloon(Box<IBalloon>),
    Carve(Carve),
}

/// What the guests of a host learn together.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Shared {
    auto: auto::Shared,
}

impl Policy {
    pub fn new(choice: &PolicyChoice, seed: u64) -> Self {
        match choice {
            PolicyChoice::Auto => Self::Auto(Box::default()),
            PolicyChoice::IBalloon(settings) => Self::IBalloon(Box::new(IBalloon::new(settings, seed))),
            PolicyChoice::Carve(_) => Self::Carve(Carve::default()),
        }
    }

    /// Whether what it has learned still applies.
    pub fn serves(&self, choice: &PolicyChoice) -> bool {
        match (self, choice) {
            (Self::IBalloon(learner), PolicyChoice::IBalloon(settings)) => learner.serves(settings),
            pair => matches!(pair, (Self::Auto(_), PolicyChoice::Auto) | (Self::Carve(_), PolicyChoice::Carve(_))),
        }
    }

    /// An answer for each dial in turn. `None`, or no answer, keeps its size.
    pub fn wish(&mut self, situation: &Situation, shared: &mut Shared) -> Vec<Option<Wish>> {
        match (self, &situation.contract.policy) {
            (Self::Auto(auto), _) => auto.wish(situation, &mut shared.auto),
            (Self::IBalloon(learner), PolicyChoice::IBalloon(settings)) => learner.wish(settings, situation),
            (Self::Carve(carve), PolicyChoice::Carve(settings)) => carve.wish(settings, situation),
            _ => Vec::new(),
        }
    }

    /// What the guest can expect to lose at this size, if the policy can tell.
    pub fn loss(&self, resource: &Resource, amount: Amount, penalty: PerHour, shared: &Shared) -> Option<PerHour> {
        let Self::Auto(auto) = self else { return None };
        auto.loss(resource, amount, penalty, &shared.auto)
    }

    /// The change in a size within which `loss` is best known, if that is more than a grain.
    pub fn nuance(&self, resource: &Resource) -> Option<Amount> {
        let Self::Auto(auto) = self else { return None };
        auto.nuance(resource)
    }

    /// The highest recent demand for each resource, to take along to another host.
    pub fn peaks(&self) -> Vec<(Resource, Amount)> {
        if let Self::Auto(auto) = self { auto.peaks().collect() } else { Vec::new() }
    }

    pub fn inherit_peak(&mut self, resource: &Resource, peak: Amount) {
        if let Self::Auto(auto) = self {
            auto.inherit_peak(resource, peak);
        }
    }
}
