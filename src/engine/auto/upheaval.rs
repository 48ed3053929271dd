//! The work that a resize itself makes for the guest. Over a short interval it would look like a rise in demand.

use serde::{Deserialize, Serialize};

use crate::engine::POOLED;
use crate::engine::observe::Usage;
use crate::engine::policy::Situation;
use crate::units::{Amount, Resource, Seconds};

/// The CPU time that it may take to move a vCPU or the balloon.
const WORK: Seconds = Seconds(0.1);

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Upheaval {
    /// The vCPUs and the memory in the last step, and the CPU's use.
    sizes: [Option<Amount>; 2],
    used: Amount,
}

impl Upheaval {
    /// The use of the vCPUs, less as much of a rise as the last resizes explain.
    pub fn discount(&mut self, situation: &Situation) -> Option<Usage> {
        let sizes = POOLED.map(|resource| situation.dial(&resource).map(|dial| dial.range.size));
        let before = std::mem::replace(&mut self.sizes, sizes);
        let moves = sizes
            .iter()
            .zip(before)
            .filter(|(now, before)| situation.is_applied && before.is_some() && **now != *before)
            .count();
        let usage = situation.seen.usage(&Resource::Vcpus)?;
        let work = if usage.is_saturated() { 0.0 } else { WORK * moves as f64 / situation.seen.elapsed };
        self.used = (usage.used - work).max(self.used).min(usage.used);
        Some(Usage { used: self.used, ..usage })
    }
}
