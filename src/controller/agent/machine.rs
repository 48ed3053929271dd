//! The host as the agent sees it: its domains, their samples, and the calls made to them.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use futures::future::join_all;

use super::lanes::Lanes;
use crate::crd::DomainId;
use crate::driver::{Driver, Error, Interest, Listed, Listing, Work};
use crate::engine::{Decision, Engine, Note, Sample, Tick, Uuid};
use crate::units::{Resource, Seconds};

/// How often the peaks in a domain's note are brought up to date.
const NOTE_REFRESH: Seconds = Seconds::minutes(10.0);
const HOST_LANE: &str = "";

/// A call that failed, with the driver's message.
type Failure = (Resource, String);

pub struct Machine {
    driver: Arc<dyn Driver>,
    lanes: Lanes,
    pub listing: Option<Listing>,
    known: HashMap<Uuid, Known>,
    /// The calls that failed, until the next sample takes them.
    failures: Arc<Mutex<HashMap<Uuid, Vec<Failure>>>>,
}

struct Known {
    run: Listed,
    identity: DomainId,
    noted_at: Option<Seconds>,
    /// The engine has had a whole sample of this run. Until then, what it knows may be of an earlier one.
    is_sampled: bool,
}

impl Machine {
    pub fn new(driver: Arc<dyn Driver>) -> Self {
        Self { driver, lanes: Lanes::default(), listing: None, known: HashMap::new(), failures: Arc::default() }
    }

    fn call<T: Send + 'static, C>(&self, lane: &str, call: C) -> impl Future<Output = Result<T, Error>> + use<T, C>
    where
        C: FnOnce(&dyn Driver) -> Result<T, Error> + Send + 'static,
    {
        let driver = self.driver.clone();
        let answer = self.lanes.run(lane, move || call(&*driver));
        async { answer.await.map_err(|stuck| Error::Failed(stuck.to_string()))? }
    }

    fn domains(&self) -> &[Listed] {
        self.listing.as_ref().map_or(&[], |listing| &listing.domains)
    }

    /// Finds the active domains. The samples of a tick come in the same order.
    pub async fn list(&mut self) -> Result<Vec<DomainId>, Error> {
        let mut listing = self.call(HOST_LANE, |driver| driver.list()).await?;
        listing.domains.sort_by(|a, b| a.name.cmp(&b.name));
        let mut before = std::mem::take(&mut self.known);
        let kept = listing
            .domains
            .iter()
            .filter_map(|run| before.remove_entry(&run.uuid).filter(|(_, known)| known.run == *run));
        self.known = kept.collect();
        self.failures.lock().unwrap().retain(|uuid, _| self.known.contains_key(uuid));
        self.lanes.tidy();

        let new = listing.domains.iter().filter(|run| !self.known.contains_key(&run.uuid)).cloned();
        let identify = |run: Listed| {
            self.call(&run.uuid.clone(), move |driver| {
                Ok(Known { identity: driver.identify(&run)?, run, noted_at: None, is_sampled: false })
            })
        };
        for known in join_all(new.map(identify)).await.into_iter().flatten() {
            self.known.insert(known.run.uuid.clone(), known);
        }
        let identity = |run: &Listed| match self.known.get(&run.uuid) {
            Some(known) => known.identity.clone(),
            None => DomainId { name: run.name.clone(), uuid: run.uuid.clone(), ..DomainId::default() },
        };
        let identities = listing.domains.iter().map(identity).collect();
        self.listing = Some(listing);
        Ok(identities)
    }

    pub fn blank_tick(&self) -> Tick {
        let (time, steady) = self.driver.clocks();
        Tick {
            time,
            steady: Some(steady),
            host: self.listing.as_ref().map(|listing| listing.host).unwrap_or_default(),
            ..Tick::default()
        }
    }

    pub async fn sample(&self, interest: impl Fn(&str) -> Interest) -> Tick {
        let tick = self.blank_tick();
        let start = tick.steady_clock();
        let sample = async |run: &Listed| {
            let (listed, interest) = (run.clone(), interest(&run.uuid));
            let read = move |driver: &dyn Driver| {
                let sample = driver.sample(&listed, interest)?;
                Ok(Sample { late: Seconds(((driver.clocks().1 - start).0 * 1e3).round() / 1e3), ..sample })
            };
            let sample = match self.known.contains_key(&run.uuid) {
                true => self.call(&run.uuid, read).await,
                false => Err(Error::Failed("its definition could not be read".into())),
            };
            match sample {
                Ok(sample) => {
                    Sample { failed: self.failures.lock().unwrap().remove(&run.uuid).unwrap_or_default(), ..sample }
                }
                Err(error) => Sample { unavailable: Some(error.to_string()), ..blank(run) },
            }
        };
        Tick { domains: join_all(self.domains().iter().map(sample)).await, ..tick }
    }

    /// Reads the memory of the chosen domains. The others are listed, so that they count on the host.
    pub async fn glance(&self, is_chosen: impl Fn(&str) -> bool) -> Tick {
        let tick = self.blank_tick();
        let glance = async |run: &Listed| {
            let is_sampled = self.known.get(&run.uuid).is_some_and(|known| known.is_sampled);
            if !is_chosen(&run.uuid) || !is_sampled || self.lanes.is_busy(&run.uuid) {
                return blank(run);
            }
            let listed = run.clone();
            Sample {
                stats: self.call(&run.uuid, move |driver| driver.glance(&listed)).await.unwrap_or_default(),
                ..blank(run)
            }
        };
        Tick { watch: true, domains: join_all(self.domains().iter().map(glance)).await, ..tick }
    }

    /// Starts the calls, and does not wait for them: the next sample shows what came of them.
    pub fn carry_out(&mut self, tick: &Tick, decisions: &[Decision], engine: &Engine, time_scale: f64) {
        for decision in decisions {
            let sample = &tick.domains[decision.domain];
            let Some(known) =
                self.known.get_mut(&sample.uuid).filter(|_| sample.unavailable.is_none() && sample.stats.is_running())
            else {
                continue;
            };
            known.is_sampled = true;
            let mut work = Work {
                note: None,
                sizes: decision.changes.iter().map(|change| (change.resource.clone(), change.to)).collect(),
            };
            let (note, now) = (engine.note(&sample.uuid), tick.steady_clock());
            // A domain that has moved in ahead of its SLA must keep the peaks that it brought.
            let is_governed = !decision.sizes.is_empty();
            let is_old = is_governed && known.noted_at.is_none_or(|at| (now - at) * time_scale >= NOTE_REFRESH);
            let found = sample.note.as_deref();
            if !tick.watch && (essence(note.as_ref()) != essence(found) || (is_old && note.as_ref() != found)) {
                (work.note, known.noted_at) = (Some(note), Some(now));
            }
            if work.note.is_none() && work.sizes.is_empty() && !self.driver.wants_upkeep(&known.run) {
                continue;
            }
            let (run, failures) = (known.run.clone(), self.failures.clone());
            drop(self.call(&sample.uuid, move |driver| {
                let fail_all = |error: Error| {
                    work.sizes.iter().map(|(resource, _)| (resource.clone(), error.to_string())).collect()
                };
                let failed: Vec<_> = driver.apply(&run, &work).unwrap_or_else(fail_all);
                for (resource, error) in &failed {
                    tracing::warn!(domain = run.name, %resource, "the change failed: {error}");
                }
                failures.lock().unwrap().entry(run.uuid).or_default().extend(failed);
                Ok(())
            }));
        }
    }

    pub async fn settle(&self) {
        self.lanes.settle().await;
    }
}

fn blank(run: &Listed) -> Sample {
    Sample { name: run.name.clone(), uuid: run.uuid.clone(), ..Sample::default() }
}

/// The part of a note that must be right before any change.
fn essence(note: Option<&Note>) -> Option<impl PartialEq> {
    note.map(|note| (&note.sla, note.keep, note.unplug, &note.original))
}
