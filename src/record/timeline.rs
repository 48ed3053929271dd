//! What the recordings say has happened to one VM.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use anyhow::{Result, bail, ensure};
use jiff::Timestamp;
use rayon::prelude::*;

use super::line::{Line, Lines};
use crate::crd::{DomainId, is_sla};
use crate::engine::Uuid;
use crate::sample::{Event, EventKind, Sample, Tick};

pub struct Timeline {
    pub domain: DomainId,
    /// The first and the last tick that has it.
    pub covered: (Timestamp, Timestamp),
    /// In the order of time.
    pub events: Vec<Event>,
}

/// Of every domain that goes by the name.
#[derive(Default)]
struct Found(BTreeMap<Uuid, Timeline>);

impl Timeline {
    /// `name` is a domain's name or UUID, or else its name in OpenStack or its SLA's.
    pub fn read(files: &[PathBuf], name: &str) -> Result<Self> {
        let found: Vec<_> = files.par_iter().map(|file| Found::in_file(file, name)).collect::<Result<_>>()?;
        let mut parts: Vec<_> = found.into_iter().flat_map(|found| found.0.into_values()).collect();
        // A tenant cannot hide a domain by giving an instance its name.
        if parts.iter().any(|part| part.domain.name == name) {
            parts.retain(|part| part.domain.name == name);
        }
        let names: BTreeSet<_> = parts.iter().map(|part| part.domain.name.as_str()).collect();
        let is_one = names.len() < 2 || parts.iter().all(|part| part.domain.uuid == parts[0].domain.uuid);
        ensure!(is_one, "{name} could be {}; give one of those", Vec::from_iter(names).join(" or "));
        let Some(mut whole) = parts.into_iter().reduce(Self::join) else {
            bail!("the recordings have no VM called {name}; run this on its host, which `ballonet status` shows")
        };
        whole.events.sort_by_key(|event| event.time);
        Ok(whole)
    }

    fn join(mut self, mut later: Self) -> Self {
        self.events.append(&mut later.events);
        let covered = (self.covered.0.min(later.covered.0), self.covered.1.max(later.covered.1));
        let domain = if later.domain.instance.is_some() { later.domain } else { self.domain };
        Self { domain, covered, events: self.events }
    }
}

impl Found {
    fn in_file(file: &Path, name: &str) -> Result<Self> {
        let (mut found, mut governed) = (Self::default(), BTreeSet::new());
        let mut lines = Lines::open(file, |file| Box::new(file))?;
        while let Some(Line { tick, contracts, .. }) = lines.next_line()? {
            let named =
                contracts.into_iter().filter(|(_, contract)| contract.as_ref().is_some_and(|c| is_sla(&c.sla, name)));
            governed.extend(named.map(|(uuid, _)| uuid));
            for sample in &tick.domains {
                if governed.contains(&sample.uuid) || found.0.contains_key(&sample.uuid) || goes_by(sample, name) {
                    found.add(&tick, sample);
                }
            }
            for event in tick.events {
                if let Some(timeline) = found.0.get_mut(&event.uuid) {
                    timeline.events.push(event);
                }
            }
        }
        Ok(found)
    }

    fn add(&mut self, tick: &Tick, sample: &Sample) {
        let new = || Timeline { domain: sample.identity(), covered: (tick.time, tick.time), events: Vec::new() };
        let timeline = self.0.entry(sample.uuid.clone()).or_insert_with(new);
        timeline.covered.1 = tick.time;
        let event = |kind, message: &str| Event::new(tick.time, &sample.name, &sample.uuid, kind, message);
        for (resource, error) in &sample.failed {
            timeline.events.push(event(EventKind::Failure, error).with_change(resource, None, None));
        }
        // 0.1.0 recorded its calls, and no events.
        for (resource, to) in sample.sent.iter().filter(|_| tick.events.is_empty()).flat_map(|sent| sent.sizes()) {
            let made = event(if tick.watch { EventKind::Rescue } else { EventKind::Resize }, "no reason was recorded");
            timeline.events.push(made.with_change(&resource, sample.size(&resource), Some(to)));
        }
    }
}

fn goes_by(sample: &Sample, name: &str) -> bool {
    let may_be_instance = sample.facts().instance.as_ref().is_some_and(|instance| name.ends_with(instance));
    sample.name == name
        || sample.uuid.eq_ignore_ascii_case(name)
        || (may_be_instance && sample.identity().is_instance(name))
}
