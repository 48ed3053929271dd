//! The agent: each tick it reads intent, libvirt and the objectives, runs the engine, and acts on its decisions.

mod breaker;
mod cordon;
mod decider;
mod departure;
mod domain;
mod folder;
mod journal;
mod lanes;
mod link;
mod machine;
mod membership;
pub mod metrics;
mod offload;
mod options;
mod publisher;
mod release;
mod relief;
mod report;
mod status;
mod watch;
mod writer;

use std::collections::HashMap;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use anyhow::Context;
use futures::future::join_all;
use smol_str::SmolStr;
use tokio::time::{Instant, sleep_until};

use self::breaker::Breaker;
use self::decider::Decider;
pub use self::folder::Folder;
pub use self::link::Link;
pub use self::machine::Machine;
pub use self::membership::Membership;
use self::offload::Offload;
pub use self::options::Options;
pub use self::release::{Returned, give_back};
use self::relief::Trimmable;
pub use self::report::Report;
pub use self::status::Outcome;
pub use self::watch::Watch;
use self::watch::Watched;
use self::writer::StateWriter;
use super::Troubles;
use super::health::Pulse;
use crate::crd::DomainId;
use crate::driver::{Driver, Interest, Listed};
use crate::engine::{Decision, LetGo, Reading, Uuid};
use crate::intent::{Catalog, Resolver};
use crate::objective::{Exporter, Reader};
use crate::record::Releases;
use crate::sample::{Event, Inside, Sample, Tick};
use crate::terms::Mode;
use crate::units::Resource;

/// The least that a metric source is waited for.
const BRIEF: Duration = Duration::from_millis(800);
const FAREWELL: Duration = Duration::from_secs(20);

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
    decider: Arc<Mutex<Decider>>,
    writer: StateWriter,
    troubles: Troubles,
    releases: Releases,
    /// The releases, and whether a halt is saved.
    reading_marks: Offload<(Releases, std::io::Result<bool>)>,
    breaker: Breaker,
    pub watch: Arc<Watch>,
    pub report: Arc<Mutex<Report>>,
    pub pulse: Pulse,
}

/// Why objectives are unreadable, by domain and name.
type Complaints = HashMap<(Uuid, SmolStr), String>;

impl Agent {
    pub fn new(options: Options, driver: Arc<dyn Driver>, source: Source) -> Self {
        let engine = options.state.load_or_set_aside(|warning| tracing::warn!("{warning}"));
        let decider = Arc::new(Mutex::new(Decider::new(engine, options.settings.clone(), options.recording_bytes)));
        let report = Arc::<Mutex<Report>>::default();
        Self {
            source,
            resolver: Resolver::new(options.site.clone(), Catalog::default()),
            machine: Machine::new(driver.clone()),
            reader: Reader::default(),
            writer: StateWriter::new(&options, decider.clone()),
            troubles: Troubles::default(),
            releases: options.state.released(),
            reading_marks: Offload::default(),
            breaker: Breaker::new(options.state.halt()),
            watch: Watch::new(decider.clone(), driver, report.clone()),
            pulse: Pulse::new(options.interval),
            decider,
            report,
            options,
        }
    }

    /// Ticks until `stop`, and finishes the tick that is under way.
    pub async fn run(mut self, stop: impl Future<Output = ()>) -> anyhow::Result<()> {
        let mut stop = std::pin::pin!(stop);
        let watching = self.watch.clone().start().context("cannot start the memory watch")?;
        if let Source::Cluster(link) = &mut self.source {
            link.start_publishing(self.report.clone(), self.pulse.clone());
            link.await_first_intent().await;
        }
        let mut next_tick = Instant::now();
        loop {
            tokio::select! {
                biased;
                () = &mut stop => break,
                () = sleep_until(next_tick) => self.tick().await,
            }
            // After an overrun the next interval is still long enough to give rates.
            next_tick = (next_tick + self.options.interval).max(Instant::now() + self.options.interval / 2);
        }
        self.close().await;
        drop(watching);
        Ok(())
    }

    /// Waits for the calls under way, and saves the state.
    pub async fn close(mut self) {
        self.watch.relief.stop().await;
        self.watch.set_guests(HashMap::new());
        self.machine.settle().await;
        let mut is_retired = false;
        if let Source::Cluster(link) = &self.source
            && link.is_leaving().await
        {
            tracing::info!("no agent will follow this one, so the domains get their original sizes back");
            let (settings, mut engine) =
                (&self.options.settings, std::mem::take(&mut self.decider.lock().unwrap().engine));
            let returned =
                give_back(&mut self.machine, &mut engine, settings, |_| Some(LetGo::SlaGone), FAREWELL).await;
            self.decider.lock().unwrap().engine = engine;
            is_retired = returned.as_ref().is_ok_and(|all| all.iter().all(|domain| domain.obstacle.is_none()));
            let returned = self.troubles.note("libvirt", returned).unwrap_or_default();
            for domain in &returned {
                tracing::info!(domain = domain.name, obstacle = domain.obstacle, "{}", domain.changes.join("; "));
            }
            link.report_returned(&returned).await;
        }
        self.writer.close().await;
        if is_retired {
            metrics::announce_retirement(&self.report).await;
        }
    }

    pub async fn tick(&mut self) {
        self.report.lock().unwrap().ticks += 1;
        self.sync_marks().await;
        self.read_intent().await;
        self.breaker.notice_token(self.resolver.resume_token());
        let was_halted = self.breaker.halt.is_some();
        self.resolver.set_halted(was_halted);
        let listed = self.machine.list().await.map_err(|error| format!("cannot use libvirt: {error}"));
        let domains = self.troubles.note("libvirt", listed);
        let is_reachable = domains.is_some();
        let (mut tick, mut decisions, mut complaints) = (self.machine.blank_tick(), Vec::new(), Complaints::new());
        let changed = domains.filter(|domains| domains != self.resolver.domains());
        let debtors = self.debtors();
        self.resolver.update(changed, tick.time, |uuid| debtors.get(uuid).map(String::as_str));
        if is_reachable {
            let began = Instant::now();
            (tick, complaints) = self.observe().await;
            self.let_go(&mut tick, &debtors).await;
            let events;
            (decisions, events) = self.decide(&mut tick, began);
            events.iter().for_each(journal::log);
            if let Some(halt) = self.breaker.halt.as_ref().filter(|_| !was_halted) {
                tracing::error!(event = "Halted", "{}", halt.message);
                self.sync_marks().await;
            }
        }
        self.publish(&tick, &decisions, &complaints).await;
    }

    pub async fn settle(&mut self) {
        self.machine.settle().await;
    }

    /// The SLA under which each domain was resized.
    fn debtors(&self) -> HashMap<Uuid, String> {
        let decider = self.decider.lock().unwrap();
        let debtor = |run: &Listed| Some((run.uuid.clone(), decider.engine.debtor(&run.uuid)?.to_owned()));
        self.machine.listing.iter().flat_map(|listing| &listing.domains).filter_map(debtor).collect()
    }

    /// Saves a halt or its end, and reads what `ballonet release` and `ballonet resume` have left.
    async fn sync_marks(&mut self) {
        let (state, unsaved) = (self.options.state.clone(), self.breaker.unsaved());
        let sync = move || {
            // The halt holds even if it cannot be saved, and the state's own failure tells of the disk.
            let _ = unsaved.map(|halt| state.save_halt(halt.as_ref()));
            (state.released(), state.has_halt())
        };
        if let Some((releases, is_halt_saved)) = self.reading_marks.run(sync).await {
            self.releases = releases;
            is_halt_saved.into_iter().for_each(|is_saved| self.breaker.notice_saved(is_saved));
        }
    }

    async fn read_intent(&mut self) {
        let catalog = match &mut self.source {
            Source::Cluster(link) => link.poll(),
            Source::Folder(folder) => {
                let (catalog, errors) = folder.poll().await;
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
            Interest::default()
                .and(bounds.map(|bounds| &bounds.resource).chain(self.decider.lock().unwrap().engine.owed(uuid)))
        };
        let wanted = || {
            assignment
                .probes
                .iter()
                .flat_map(|(uuid, probes)| probes.iter().map(move |(name, probe)| (uuid, name, probe)))
        };
        let probes: Vec<_> = wanted().map(|(uuid, name, probe)| (format!("{uuid} {name}"), probe)).collect();
        let deadline = (self.options.interval / 2).clamp(BRIEF, Duration::from_secs(3));
        // Each tick they stand in another order, so that a slow source leaves out no guest for good.
        let (mut exporters, round) = (Vec::from_iter(&assignment.exporters), self.report.lock().unwrap().ticks);
        exporters.sort_by_cached_key(|(uuid, _)| crate::stable_hash(format!("{round} {uuid}").as_bytes()));
        let insides = read_insides(&self.reader, exporters.into_iter(), deadline);
        let (mut tick, insides, outcomes) =
            futures::join!(self.machine.sample(interest), insides, self.reader.read(&probes, deadline));
        let mut complaints = place_insides(&mut tick, insides);
        for sample in tick.domains.iter_mut().filter(|sample| assignment.contracts.contains_key(&sample.uuid)) {
            let peaks = self.options.earlier_peaks.of(&sample.uuid, &sample.name);
            let is_news = |_: &_| !self.decider.lock().unwrap().engine.has_policy(&sample.uuid);
            sample.earlier_peaks = peaks.filter(is_news).cloned().unwrap_or_default();
        }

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
            let mut strains = HashMap::new();
            for (uuid, contract) in &assignment.contracts {
                let Some(application) = &contract.application else { continue };
                let strain = *strains.entry(application).or_insert_with(|| link.strain_elsewhere(application));
                samples.entry(uuid).and_modify(|sample| sample.strain_elsewhere = strain);
            }
        }
        (tick, complaints)
    }

    /// Marks the domains that are released, or whose SLA is known for certain to be gone. Where the host is to give all
    /// sizes back, an SLA that is broken or out of sight does not keep them either.
    async fn let_go(&self, tick: &mut Tick, debtors: &HashMap<Uuid, String>) {
        let standing = async |sla: &str, domain: &DomainId| match &self.source {
            Source::Folder(folder) => self.resolver.standing_in_catalog(sla, domain).filter(|_| folder.is_settled()),
            Source::Cluster(link) => self.resolver.standing(link.read_sla(sla).await.ok()?.as_ref(), domain),
        };
        let gives_all_back = self.breaker.halt.is_some() || self.resolver.mode_limit().mode == Mode::Recommend;
        let mark = async |(sample, domain): (&mut Sample, &DomainId)| {
            let debtor = debtors.get(&sample.uuid).or(sample.note.as_ref().map(|note| &note.sla));
            sample.let_go = match debtor {
                _ if self.releases.covers(Some(&sample.uuid)) => Some(LetGo::Released),
                Some(sla) if !self.resolver.assignment().contracts.contains_key(&sample.uuid) => {
                    standing(sla, domain).await.or(gives_all_back.then_some(LetGo::Revoked))
                }
                _ => None,
            };
        };
        join_all(tick.domains.iter_mut().zip(self.resolver.domains()).map(mark)).await;
    }

    /// Also starts the calls, and tells the watch which guests have given up memory.
    fn decide(&mut self, tick: &mut Tick, began: Instant) -> (Vec<Decision>, Vec<Event>) {
        let (decider, assignment) = (&mut *self.decider.lock().unwrap(), self.resolver.assignment());
        if decider.contracts != assignment.contracts {
            decider.contracts.clone_from(&assignment.contracts);
        }
        let start = self.writer.start_recording(decider, &self.resolver);
        let (decisions, events) = decider.decide(tick, start);
        self.machine.carry_out(tick, &decisions, &decider.engine, self.options.settings.time_scale);
        self.breaker.observe(tick, &decisions, decider, self.resolver.resume_token());

        let watched = |sample: &Sample| {
            let (domain, exporter) =
                (self.machine.sampled_domain(&sample.uuid)?, assignment.exporters.get(&sample.uuid));
            let read_at = sample.unavailable.is_none().then_some(began);
            Some((
                sample.uuid.clone(),
                Watched { domain, host: tick.host, let_go: sample.let_go, exporter: exporter.cloned(), read_at },
            ))
        };
        let trimmable = |decision: &Decision| {
            let sample = &tick.domains[decision.domain];
            let is_resized = decision.changes.iter().any(|change| change.resource == Resource::Memory);
            let terms = decision.trim.filter(|_| !is_resized)?;
            Some(Trimmable { domain: self.machine.sampled_domain(&sample.uuid)?, terms, holding: sample.holding()? })
        };
        self.watch.relief.set_guests(tick.host, decisions.iter().filter_map(trimmable).collect());
        // The call that ends a trim may fail, and has to be sent again.
        let ballooned =
            decisions.iter().filter(|decision| decision.is_ballooned || tick.domains[decision.domain].trim.is_some());
        self.watch.set_guests(ballooned.filter_map(|decision| watched(&tick.domains[decision.domain])).collect());
        (decisions, events)
    }

    async fn publish(&mut self, tick: &Tick, decisions: &[Decision], complaints: &Complaints) {
        let troubles = [
            ("BrokenManifest", self.troubles.get("manifests")),
            ("InvalidObject", self.troubles.get("objects")),
            ("StateNotSaved", self.writer.trouble()),
        ];
        let obstacle = self.troubles.get("libvirt");
        let troubles = troubles.into_iter().filter_map(|(reason, message)| Some((reason, message?.into()))).collect();
        let news = {
            let decider = self.decider.lock().unwrap();
            self.report.lock().unwrap().update(&Outcome {
                hypervisor: &self.options.site.name,
                settings: &self.options.settings,
                listing: self.machine.listing.as_ref(),
                domains: self.resolver.domains(),
                unidentified: self.machine.unidentified(),
                assignment: self.resolver.assignment(),
                engine: &decider.engine,
                tick,
                decisions,
                complaints,
                trims: &|uuid| self.machine.sampled_domain(uuid).map(|domain| domain.trims()).unwrap_or_default(),
                obstacle,
                max_mode: self.resolver.mode_limit().mode,
                is_cordoned: self.resolver.host().is_some_and(|host| host.is_cordoned),
                halt: self.breaker.halt.as_ref().map(|halt| halt.message.as_str()),
                troubles,
            })
        };
        for (sla, new) in &news.conditions {
            tracing::info!(sla, condition = new.type_, status = new.status, reason = new.reason, "{}", new.message);
        }
        self.pulse.beat(obstacle.map(String::from));
        if let Source::Cluster(link) = &self.source {
            link.publish();
        }
        self.writer.write_due(&self.report, news.is_more_than_figures).await;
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
