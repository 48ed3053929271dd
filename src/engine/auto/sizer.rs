//! Sizes the vCPUs or one disk limit: the least of price plus expected penalty, once a change has paid for itself.

use serde::{Deserialize, Serialize};

use super::breaking::Breaking;
use super::risk::{Forecast, Table};
use super::steadiness::Steadiness;
use crate::engine::contract::Goal;
use crate::engine::observe::Usage;
use crate::engine::policy::{Dial, Situation, Wish};
use crate::engine::reason::Reason;
use crate::engine::regret::Regret;
use crate::units::{Amount, MIB, PerHour, Resource, Seconds, Throttle, UNLIMITED};

/// What a write is deemed to cost, as the VM's price for so long.
const WRITE: Seconds = Seconds(0.05);
const VCPU_WRITE: Seconds = Seconds(3.0);
/// Moving a vCPU also stalls the guest, as if the objective were missed for so long.
const VCPU_STALL: Seconds = Seconds(0.3);
/// The regret that pays for a shrink and for growth, in changes. Growth is soon undone, at the cost of another.
const CHANGES_TO_PAY: [f64; 2] = [0.6, 1.3];
/// At this risk, the maximum is worth reporting as too low.
const PRESSING_RISK: f64 = 0.25;

const DOWN: usize = 0;
const UP: usize = 1;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Sizer {
    pub forecast: Forecast,
    breaking: Breaking,
    /// The use, averaged over the objectives' window.
    average_use: Amount,
    /// A size from which every objective is met however high demand goes. Only throughput objectives have one.
    enough: Amount,
    steadiness: Steadiness,
    /// For each smaller size and each larger one, by its place on the ladder.
    regrets: [Vec<Regret>; 2],
}

pub fn change_cost(resource: &Resource, situation: &Situation) -> f64 {
    match resource {
        Resource::Vcpus => situation.vm_price * VCPU_WRITE.in_hours() + situation.penalty * VCPU_STALL.in_hours(),
        _ => situation.vm_price * WRITE.in_hours(),
    }
}

impl Sizer {
    pub fn new(resource: &Resource) -> Self {
        let hum = match resource {
            Resource::Disk(_, Throttle::Bytes) => 2.0 * MIB,
            Resource::Disk(_, Throttle::Iops) => 60.0,
            _ => 0.15,
        };
        Self {
            forecast: Forecast::new(hum),
            breaking: Breaking::Cpu([0.0; 2]),
            average_use: 0.0,
            enough: UNLIMITED,
            steadiness: Steadiness::default(),
            regrets: Default::default(),
        }
    }

    pub fn observe(&mut self, usage: Usage, breaking: Breaking, situation: &Situation, shared: &mut Table) {
        self.forecast.observe(usage.used, usage.is_saturated(), situation.step, situation.calendar, shared);
        self.breaking = breaking;

        // Throughput follows use. Its reading lags, so after a rise the use counts as it is, and after a fall as it was.
        situation.step.blend(&mut self.average_use, usage.used, situation.window());
        let objectives = situation.contract.objectives.iter().zip(situation.verdicts);
        let needs = objectives.map(|(objective, verdict)| match (objective.goal, verdict.value()) {
            (Goal::AtLeast(least), Some(rate)) if rate > 0.0 => 1.1 * self.average_use.max(usage.used) * least / rate,
            _ => UNLIMITED,
        });
        self.enough = needs.reduce(f64::max).unwrap_or(UNLIMITED);
    }

    /// The chance of a miss before the next decision.
    pub fn risk_at(&self, size: Amount, shared: &Table) -> f64 {
        if size >= self.enough { 0.0 } else { self.forecast.risk(self.breaking.load(size), shared) }
    }

    /// `least` is what a trial has shown the guest to need.
    pub fn wish(
        &mut self,
        dial: &Dial,
        usage: Usage,
        least: Amount,
        situation: &Situation,
        shared: &Table,
    ) -> Option<Wish> {
        let (resource, range, used) = (dial.resource.clone(), &dial.range, usage.used);
        if usage.is_saturated() && usage.capacity < self.enough && situation.penalty > dial.price * resource.grain() {
            return Some(Wish {
                amount: self.rescue(dial, usage, situation.penalty).max(range.size),
                reason: Reason::Saturated { resource },
            });
        }
        let most = range.max.amount.min(range.bound);
        let size = range.size.min(most);
        let risk = self.risk_at(size, shared);
        let floor = range.floor.max(least);
        let is_settled = self.steadiness.is_settled(self.forecast.mean_level(), floor, dial, situation);
        let ends = [(DOWN, if is_settled { size } else { floor.min(size) }), (UP, most)];
        let [shrink, grow] = ends.map(|(side, end)| self.best_move(side, (size, risk), end, dial, situation, shared));
        let beyond_the_maximum = (risk > PRESSING_RISK && range.size == most).then_some(most + resource.grain());
        match (grow.or(beyond_the_maximum), resource) {
            (Some(amount), Resource::Vcpus) => Some(Wish { amount, reason: Reason::CpuRisk { used, risk } }),
            (Some(amount), resource) => Some(Wish { amount, reason: Reason::DiskRisk { resource, used, risk } }),
            (None, resource) => shrink.map(|amount| Wish { amount, reason: Reason::Spare { resource, used } }),
        }
    }

    /// Adds this step to the regret of each size from here to `end`, and gives the one that has paid best for a move.
    fn best_move(
        &mut self,
        side: usize,
        (size, risk): (Amount, f64),
        end: Amount,
        dial: &Dial,
        situation: &Situation,
        shared: &Table,
    ) -> Option<Amount> {
        let (resource, penalty) = (&dial.resource, situation.penalty);
        // A gain below the trifle never adds up to a move.
        let trifle = dial.price * if *resource == Resource::Vcpus { 0.05 } else { 0.015 * size };
        let change_cost = CHANGES_TO_PAY[side] * change_cost(resource, situation);
        let (mut regrets, mut best, mut tried) = (std::mem::take(&mut self.regrets[side]), None::<(Amount, f64)>, 0);
        for other in ladder(resource, size, end) {
            let (saved, averted) =
                (dial.price * (size - other) - trifle, penalty * (risk - self.risk_at(other, shared)));
            regrets.resize(regrets.len().max(tried + 1), Regret::default());
            let regret = &mut regrets[tried];
            if regret.pays(size, saved + averted, situation.step, change_cost)
                && best.is_none_or(|(_, most)| regret.sum() > most)
            {
                best = Some((other, regret.sum()));
            }
            tried += 1;
            // Further down the risk only rises, and further up the price.
            let at_best =
                if side == DOWN { averted + dial.price * (size - end).min(size / 2.0) } else { saved + penalty * risk };
            if regret.sum() == 0.0 && at_best <= 0.0 {
                break;
            }
        }
        regrets.truncate(tried);
        self.regrets[side] = regrets;
        best.map(|(other, _)| other)
    }

    /// Saturation hides demand. If the chance that it is x times the size falls with x², this size has the least price
    /// plus expected penalty. It is at least twice the vCPUs, or three times the limit.
    fn rescue(&self, dial: &Dial, usage: Usage, penalty: PerHour) -> Amount {
        let least = if dial.resource == Resource::Vcpus { 2.0 } else { 3.0 };
        let factor = (2.0 * penalty / (dial.price * usage.capacity)).cbrt().clamp(least, 16.0);
        dial.resource.round_up((usage.capacity * factor).max(self.forecast.recent_peak()).min(self.enough))
    }
}

/// Sizes from next to `size` up or down to `end`, ever further apart.
fn ladder(resource: &Resource, size: Amount, end: Amount) -> impl Iterator<Item = Amount> {
    let (grain, mut stride) = (resource.grain(), 0.06_f64);
    let next = move |&at: &Amount| {
        let step = (at * stride / grain).floor().max(1.0) * grain;
        stride = (stride * 1.35).min(0.4);
        (at != end).then(|| if end > size { (at + step).min(end) } else { (at - step).max(end) })
    };
    std::iter::successors(Some(size), next).skip(1)
}
