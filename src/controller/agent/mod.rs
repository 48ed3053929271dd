//! The agent: each tick it reads intent, libvirt and the objectives, runs the engine, and acts on its decisions.

mod departure;
mod folder;
mod keeper;
mod lanes;
mod link;
mod machine;
mod membership;
pub mod metrics;
mod publisher;
mod release;
mod report;
mod status;

use std::collections::{HashMap, HashSet};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use futures::future::join_all;
use smol_str::SmolStr;
use tokio::time::{Instant, sleep_until};

pub use self::folder::Folder;
use self::keeper::Keeper;
pub use self::link::Link;
pub use self::machine::Machine;
pub use self::membership::Membership;
pub use self::release::{Returned, give_back};
pub use self::report::Report;
use self::status::Outcome;
use super::Troubles;
use super::health::Pulse;
use crate::crd::DomainId;
use crate::driver::{Driver, Interest};
use crate::engine::{Decision, Engine, Inside, LetGo, Reading, Settings, Tick, Uuid};
use crate::intent::{Catalog, Resolver, Site};
use crate::objective::{Exporter, Reader};
use crate::record::StateDir;

/// How often a guest that has given up memory is looked at between ticks.
const WATCH_EVERY: Duration = Duration::from_secs(2);
/// The least that a metric source is waited for.
const BRIEF: Duration = Duration::from_millis(800);
const FAREWELL: Duration = Duration::from_secs(20);

#[derive(Clone, Debug)]
pub struct Options {
    pub site: Site,
    pub settings: Settings,
    pub interval: Duration,
    pub state: StateDir,
    /// 0 records nothing.
    pub recording_bytes: u64,
}

pub enum Source {
    Folder(Folder),
    Cluster(Box<Link>),
}

pub struct Agent {
    options: Options,
    source: Source,
    resolver: Resolver,
    machine: Machine,
    reader: Reader,
    engine: Engine,
    keeper: Keeper,
    troubles: Troubles,
    ballooned: HashSet<Uuid>,
    pub report: Arc<Mutex<Report>>,
    pub pulse: Pulse,
}

/// Why objectives are unreadable, by domain and name.
type Complaints = HashMap<(Uuid, SmolStr), String>;

impl Agent {
    pub fn new(options: Options, driver: Arc<dyn Driver>, source: Source) -> Self {
        Self {
            source,
            resolver: Resolver::new(options.site.clone(), Catalog::default()),
            machine: Machine::new(driver),
            reader: Reader::default(),
            engine: options.state.load_or_set_aside(|warning| tracing::warn!("{warning}")),
            keeper: Keeper::new(&options),
            troubles: Troubles::default(),
            ballooned: HashSet::new(),
            report: Arc::default(),
            pulse: Pulse::new(options.interval),
            options,
        }
    }

    /// Ticks until `stop`, and finishes the tick that is under way.
    pub async fn run(mut self, stop: impl Future<Output = ()>) {
        let mut stop = std::pin::pin!(stop);
        if let Source::Cluster(link) = &mut self.source {
            link.start_publishing(self.report.clone(), self.pulse.clone());
            link.await_first_intent().await;
        }
        let (mut next_tick, mut next_watch) = (Instant::now(), Instant::now());
        loop {
            let watches = !self.ballooned.is_empty() && next_watch + WATCH_EVERY / 4 < next_tick;
            tokio::select! {
                biased;
                () = &mut stop => break,
                () = sleep_until(if watches { next_watch } else { next_tick }) => {}
            }
            next_watch = Instant::now() + WATCH_EVERY;
            if watches {
                self.watch().await;
            } else {
                self.tick().await;
                // After an overrun the next interval is still long enough to give rates.
                next_tick = (next_tick + self.options.interval).max(Instant::now() + self.options.interval / 2);
            }
        }
        self.close().await;
    }

    /// Waits for the calls under way, and saves the state.
    pub async fn close(mut self) {
        self.machine.settle().await;
        if let Source::Cluster(link) = &self.source
            && link.is_leaving().await
        {
            tracing::info!("no agent will follow this one, so the domains get their original sizes back");
            let settings = &self.options.settings;
            let returned =
                give_back(&mut self.machine, &mut self.engine, settings, |_| Some(LetGo::SlaGone), FAREWELL).await;
            let returned = self.troubles.note("libvirt", returned).unwrap_or_default();
            for domain in &returned {
                tracing::info!(domain = domain.name, obstacle = domain.obstacle, "{}", domain.changes.join("; "));
            }
            link.report_returned(&returned).await;
        }
        self.keeper.close(&self.engine).await;
    }

    pub async fn tick(&mut self) {
        self.report.lock().unwrap().ticks += 1;
        self.read_intent();
        let listed = self.machine.list().await.map_err(|error| format!("cannot use libvirt: {error}"));
        let domains = self.troubles.note("libvirt", listed);
        let is_reachable = domains.is_some();
        let (mut tick, mut decisions, mut complaints) = (self.machine.blank_tick(), Vec::new(), Complaints::new());
        self.resolver.update(domains.filter(|domains| domains != self.resolver.domains()), tick.time, |uuid| {
            self.engine.debtor(uuid)
        });
        if is_reachable {
            (tick, complaints) = self.observe().await;
            self.let_go(&mut tick).await;
            decisions = self.decide(&mut tick);
            let ballooned = decisions.iter().filter(|decision| decision.is_ballooned);
            self.ballooned = ballooned.map(|decision| tick.domains[decision.domain].uuid.clone()).collect();
        }
        self.publish(&tick, &decisions, &complaints).await;
    }

    /// Looks at the memory of the guests that have given some up, and rescues any that runs short.
    pub async fn watch(&mut self) {
        let exporters = self.resolver.assignment().exporters.iter().filter(|(uuid, _)| self.ballooned.contains(*uuid));
        let (mut tick, insides) = futures::join!(
            self.machine.glance(|uuid| self.ballooned.contains(uuid)),
            read_insides(&self.reader, exporters, BRIEF)
        );
        place_insides(&mut tick, insides);
        let is_released = self.options.state.released();
        tick.domains
            .iter_mut()
            .filter(|sample| is_released(Some(&sample.uuid)))
            .for_each(|sample| sample.let_go = Some(LetGo::Released));
        for decision in self.decide(&mut tick) {
            if let Some(contract) = self.resolver.assignment().contracts.get(&tick.domains[decision.domain].uuid) {
                self.report.lock().unwrap().note_changes(&contract.sla, &decision, tick.time);
            }
        }
        self.keeper.write(None).await;
    }

    pub async fn settle(&self) {
        self.machine.settle().await;
    }

    fn read_intent(&mut self) {
        let catalog = match &mut self.source {
            Source::Cluster(link) => link.poll(),
            Source::Folder(folder) => {
                let catalog = folder.poll();
                let errors: Vec<_> = folder.errors().map(ToString::to_string).collect();
                self.troubles.note("manifests", if errors.is_empty() { Ok(()) } else { Err(errors.join("; ")) });
                catalog
            }
        };
        if let Some(catalog) = catalog {
            let faults =
                catalog.faults(false).into_iter().filter(|fault| !fault.subject.starts_with("VirtualMachineSLA "));
            let faults: Vec<_> = faults.take(10).map(|fault| format!("{}: {}", fault.subject, fault.problem)).collect();
            self.troubles.note("objects", if faults.is_empty() { Ok(()) } else { Err(faults.join("; ")) });
            self.resolver.set_catalog(catalog);
        }
    }

    async fn observe(&mut self) -> (Tick, Complaints) {
        let assignment = self.resolver.assignment();
        let interest = |uuid: &str| {
            let bounds = assignment.contracts.get(uuid).into_iter().flat_map(|contract| &contract.bounds);
            Interest::default().and(bounds.map(|bounds| &bounds.resource).chain(self.engine.owed(uuid)))
        };
        let wanted = || {
            assignment
                .probes
                .iter()
                .flat_map(|(uuid, probes)| probes.iter().map(move |(name, probe)| (uuid, name, probe)))
        };
        let probes: Vec<_> = wanted().map(|(uuid, name, probe)| (format!("{uuid} {name}"), probe)).collect();
        let deadline = (self.options.interval / 2).clamp(BRIEF, Duration::from_secs(3));
        let insides = read_insides(&self.reader, assignment.exporters.iter(), deadline);
        let (mut tick, insides, outcomes) =
            futures::join!(self.machine.sample(interest), insides, self.reader.read(&probes, deadline));
        let mut complaints = place_insides(&mut tick, insides);

        let mut samples: HashMap<_, _> =
            self.resolver.domains().iter().map(|domain| &domain.uuid).zip(&mut tick.domains).collect();
        for ((uuid, name, _), outcome) in wanted().zip(outcomes) {
            let reading = outcome
                .reading
                .map_err(|why| complaints.insert((uuid.clone(), name.clone()), why))
                .unwrap_or(Reading::Unreadable);
            if let Some(sample) = samples.get_mut(uuid) {
                sample.objectives.push((name.clone(), reading));
                sample.requests.extend(outcome.requests.map(|requests| (name.clone(), requests)));
            }
        }
        if let Source::Cluster(link) = &self.source {
            for (uuid, contract) in &assignment.contracts {
                let strain = contract.application.as_ref().and_then(|application| link.strain_elsewhere(application));
                samples.entry(uuid).and_modify(|sample| sample.strain_elsewhere = strain);
            }
        }
        (tick, complaints)
    }

    /// Marks the domains that are released, or whose SLA is known for certain to be gone.
    async fn let_go(&self, tick: &mut Tick) {
        let is_released = self.options.state.released();
        let standing = async |sla: &str, domain: &DomainId| match &self.source {
            Source::Folder(folder) => self.resolver.standing_in_catalog(sla, domain).filter(|_| folder.is_settled()),
            Source::Cluster(link) => self.resolver.standing(link.read_sla(sla).await.ok()?.as_ref(), domain),
        };
        let mark = async |(sample, domain): (&mut crate::engine::Sample, &DomainId)| {
            let debtor = self.engine.debtor(&sample.uuid).or(sample.note.as_ref().map(|note| note.sla.as_str()));
            sample.let_go = match debtor {
                _ if is_released(Some(&sample.uuid)) => Some(LetGo::Released),
                Some(sla) if !self.resolver.assignment().contracts.contains_key(&sample.uuid) => {
                    standing(sla, domain).await
                }
                _ => None,
            };
        };
        join_all(tick.domains.iter_mut().zip(self.resolver.domains()).map(mark)).await;
    }

    fn decide(&mut self, tick: &mut Tick) -> Vec<Decision> {
        let decisions = self.keeper.decide(&mut self.engine, tick, &self.resolver);
        for (decision, change) in
            decisions.iter().flat_map(|decision| decision.changes.iter().map(move |change| (decision, change)))
        {
            let (domain, resource) = (&tick.domains[decision.domain].name, &change.resource);
            tracing::info!(domain, %resource, from = %resource.show(change.from), to = %resource.show(change.to), reason = change.reason.code(), "{}", change.reason);
        }
        self.machine.carry_out(tick, &decisions, &self.engine, self.options.settings.time_scale);
        decisions
    }

    async fn publish(&mut self, tick: &Tick, decisions: &[Decision], complaints: &Complaints) {
        let troubles = [
            ("BrokenManifest", self.troubles.get("manifests")),
            ("InvalidObject", self.troubles.get("objects")),
            ("StateNotSaved", self.keeper.trouble()),
        ];
        let outcome = Outcome {
            hypervisor: &self.options.site.name,
            settings: &self.options.settings,
            listing: self.machine.listing.as_ref(),
            domains: self.resolver.domains(),
            assignment: self.resolver.assignment(),
            engine: &self.engine,
            tick,
            decisions,
            complaints,
            obstacle: self.troubles.get("libvirt"),
            troubles: troubles.into_iter().filter_map(|(reason, message)| Some((reason, message?.into()))).collect(),
        };
        let has_news = self.report.lock().unwrap().update(&outcome);
        self.pulse.beat(outcome.obstacle.map(String::from));
        if let Source::Cluster(link) = &self.source {
            link.publish();
        }
        self.keeper.keep(&self.engine, &self.report, has_news).await;
    }
}

type Insides<'a> = HashMap<&'a Uuid, Result<Inside, String>>;

fn read_insides<'a, I>(
    reader: &Reader,
    exporters: I,
    deadline: Duration,
) -> impl Future<Output = Insides<'a>> + use<'a, I>
where
    I: Iterator<Item = (&'a Uuid, &'a Exporter)>,
{
    let (uuids, reads): (Vec<_>, Vec<_>) =
        exporters.map(|(uuid, exporter)| (uuid, reader.read_inside(exporter, deadline))).unzip();
    async { uuids.into_iter().zip(join_all(reads).await).collect() }
}

/// A failure is filed under the empty name, which no objective has.
fn place_insides(tick: &mut Tick, mut insides: Insides) -> Complaints {
    let mut complaints = Complaints::new();
    for sample in &mut tick.domains {
        match insides.remove(&sample.uuid) {
            Some(Ok(inside)) => sample.inside = Some(Box::new(inside)),
            Some(Err(why)) => drop(complaints.insert((sample.uuid.clone(), SmolStr::default()), why)),
            None => {}
        }
    }
    complaints
}
