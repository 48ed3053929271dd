//! A domain's knobs: their original sizes, and which of them ballonet owes back.

use serde::{Deserialize, Serialize};

use super::contract::Contract;
use super::input::{Note, Sample};
use super::knob::Knob;
use super::reason::Reason;
use crate::units::{Amount, Resource, Seconds, UNLIMITED, limit_from_raw, limit_to_raw};

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Ledger {
    pub knobs: Vec<Knob>,
    /// The SLA that last governed the domain.
    pub sla: String,
    /// That SLA leaves the sizes as they are when it is deleted.
    pub keep: bool,
    /// That SLA lets vCPUs be hot-removed.
    #[serde(default)]
    unplug: bool,
    /// Which run of the domain all this is about.
    id: Option<u32>,
}

impl Ledger {
    pub fn knob(&self, resource: &Resource) -> Option<&Knob> {
        self.knobs.iter().find(|knob| knob.resource == *resource)
    }

    pub fn owes_anything(&self) -> bool {
        self.knobs.iter().any(|knob| knob.is_taken)
    }

    /// A power cycle undoes every change. Says whether there was one.
    pub fn notice_power_cycle(&mut self, sample: &Sample) -> bool {
        let id = sample.facts().id.or(self.id);
        let is_new = sample.stats.is_off() || (self.id.is_some() && id != self.id);
        self.id = id;
        if is_new {
            self.knobs.clear();
        }
        is_new
    }

    /// Refuses a contract that names a disk which the domain has never had.
    pub fn check(&self, contract: &Contract, sample: &Sample) -> Result<(), Reason> {
        let named = || sample.stats.disks.iter().map(|disk| &disk.name).filter(|name| !name.is_empty());
        let present = || named().chain(sample.iotune.iter().map(|(name, _)| name));
        let is_listed = sample.facts.is_some() || present().next().is_some();
        for bounds in &contract.bounds {
            if let Resource::Disk(device, _) = &bounds.resource
                && is_listed
                && self.knob(&bounds.resource).is_none()
                && !present().chain(sample.facts().fixed_disks.keys()).any(|name| name == device)
            {
                let mut present: Vec<_> = present().cloned().collect();
                present.sort();
                present.dedup();
                return Err(Reason::NoSuchDisk { device: device.clone(), present });
            }
        }
        Ok(())
    }

    /// Reads back every size, and opens a knob for each resource that the contract or the domain's note names.
    pub fn update(
        &mut self,
        sample: &Sample,
        contract: Option<&Contract>,
        is_explained: bool,
        now: Seconds,
        time_scale: f64,
    ) {
        for knob in &mut self.knobs {
            let Some(size) = sample.size(&knob.resource).or((knob.size == UNLIMITED).then_some(UNLIMITED)) else {
                continue;
            };
            let error =
                sample.failed.iter().find_map(|(resource, error)| (*resource == knob.resource).then_some(error));
            let deflated = knob.resource == Resource::Memory && sample.facts().autodeflate && knob.is_taken;
            knob.observe(
                size,
                error,
                is_explained || deflated || !(knob.is_taken || contract.is_some()),
                now,
                time_scale,
            );
        }
        if let Some(note) = &sample.note {
            self.adopt(note, sample, now);
        }
        self.knobs.retain(|knob| knob.is_taken || contract.is_some_and(|c| c.bounds(&knob.resource).is_some()));
        if let Some(contract) = contract {
            self.sla.clone_from(&contract.sla);
            (self.keep, self.unplug) = (contract.keep, contract.unplug);
            for bounds in &contract.bounds {
                self.open(&bounds.resource, sample);
            }
        }
    }

    /// The note outlives the agent's own state and follows a migration, so its originals win.
    fn adopt(&mut self, note: &Note, sample: &Sample, now: Seconds) {
        if !self.owes_anything() {
            self.sla.clone_from(&note.sla);
            (self.keep, self.unplug) = (note.keep, note.unplug);
        }
        for (resource, &original) in &note.original {
            let is_new = self.knob(resource).is_none();
            let is_possible = original > 0 || matches!(resource, Resource::Disk(..));
            if let Some(knob) = self.open(resource, sample).filter(|_| is_possible) {
                (knob.original, knob.is_taken) = (limit_from_raw(original), true);
                if is_new {
                    knob.doubt(now);
                }
            }
        }
    }

    fn open(&mut self, resource: &Resource, sample: &Sample) -> Option<&mut Knob> {
        if self.knob(resource).is_none() {
            let size = sample.size(resource).or_else(|| unset_limit(resource, sample))?;
            self.knobs.push(Knob::new(resource.clone(), size));
        }
        self.knobs.iter_mut().find(|knob| knob.resource == *resource)
    }

    /// What the domain's metadata should say, short of the peaks.
    pub fn note(&self) -> Option<Note> {
        let taken = self.knobs.iter().filter(|knob| knob.is_taken);
        let original = taken.map(|knob| (knob.resource.clone(), limit_to_raw(knob.original))).collect();
        let (keep, unplug) = (self.keep, self.unplug);
        self.owes_anything().then(|| Note { sla: self.sla.clone(), keep, unplug, original, ..Note::default() })
    }
}

/// A disk that the sample lists without limits has none.
fn unset_limit(resource: &Resource, sample: &Sample) -> Option<Amount> {
    let Resource::Disk(device, _) = resource else { return None };
    (sample.stats.disk(device).is_some() || sample.facts().fixed_disks.contains_key(device)).then_some(UNLIMITED)
}
