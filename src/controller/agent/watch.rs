//! Looks at the memory of the guests that have given some up, and rescues any that runs short or reboots.
//! It also keeps room on the host.
//!
//! It has a thread of its own, and each guest a task, so a rescue waits for no tick, source, file or other domain.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use futures::future::{OptionFuture, join_all};
use tokio::sync::{mpsc, oneshot};
use tokio::time::{Instant, MissedTickBehavior, sleep_until};

use super::decider::Decider;
use super::domain::Domain;
use super::journal;
use super::relief::Relief;
use super::report::Report;
use crate::crd::DomainId;
use crate::driver::Driver;
use crate::engine::{Host, LetGo, Uuid};
use crate::objective::{Exporter, Reader};
use crate::sample::{Sample, Tick};

const LOOK_EVERY: Duration = Duration::from_secs(2);
/// A tick that is due at the same time as a look gets this long to take its place.
const TICK_GRACE: Duration = Duration::from_millis(250);
const RELIEVE_EVERY: Duration = Duration::from_millis(500);
const EXPORTER_DEADLINE: Duration = Duration::from_millis(800);

/// A guest under watch, as of the last tick.
#[derive(Clone)]
pub struct Watched {
    pub domain: Domain,
    pub host: Host,
    pub let_go: Option<LetGo>,
    pub exporter: Option<Exporter>,
    /// When that tick began, if it could read the guest's memory.
    pub read_at: Option<Instant>,
}

pub struct Watch {
    decider: Arc<Mutex<Decider>>,
    driver: Arc<dyn Driver>,
    report: Arc<Mutex<Report>>,
    reader: Reader,
    guests: Mutex<HashMap<Uuid, Watched>>,
    pub relief: Relief,
}

impl Watch {
    pub fn new(decider: Arc<Mutex<Decider>>, driver: Arc<dyn Driver>, report: Arc<Mutex<Report>>) -> Arc<Self> {
        let relief = Relief::new(decider.clone(), driver.clone());
        Arc::new(Self { relief, decider, driver, report, reader: Reader::default(), guests: Mutex::default() })
    }

    pub fn set_guests(&self, guests: HashMap<Uuid, Watched>) {
        *self.guests.lock().unwrap() = guests;
    }

    fn guests(&self) -> Vec<Watched> {
        self.guests.lock().unwrap().values().cloned().collect()
    }

    /// A tick rescues as a look does, so no look is needed just after one that has read every guest.
    fn covered_until(&self) -> Option<Instant> {
        let oldest = self.guests.lock().unwrap().values().map(|guest| guest.read_at).min().flatten()?;
        Some(oldest + LOOK_EVERY + TICK_GRACE).filter(|&until| Instant::now() < until)
    }

    /// Watches until the result is dropped.
    pub fn start(self: Arc<Self>) -> std::io::Result<oneshot::Sender<()>> {
        let (running, mut stopped) = oneshot::channel();
        let (announce, mut reboots) = mpsc::unbounded_channel();
        self.driver.on_reboot(Box::new(move |uuid| drop(announce.send(uuid))));
        let watch = async move {
            let mut next_look = Instant::now();
            let mut reliefs = tokio::time::interval(RELIEVE_EVERY);
            reliefs.set_missed_tick_behavior(MissedTickBehavior::Delay);
            loop {
                let watch = self.clone();
                tokio::select! {
                    _ = &mut stopped => return,
                    Some(uuid) = reboots.recv() => tokio::spawn(async move { watch.notice_reboot(&uuid).await }),
                    () = sleep_until(next_look) => {
                        if let Some(until) = self.covered_until() {
                            next_look = until;
                            continue;
                        }
                        next_look = Instant::now() + LOOK_EVERY;
                        tokio::spawn(async move { watch.look().await })
                    }
                    _ = reliefs.tick() => tokio::spawn(async move { watch.relief.relieve().await }),
                };
            }
        };
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
        std::thread::Builder::new().name("memory-watch".into()).spawn(move || {
            runtime.block_on(watch);
            runtime.shutdown_background();
        })?;
        Ok(running)
    }

    /// One look at each guest.
    pub async fn look(&self) {
        let look_at = async |guest: Watched| {
            self.retry_rescue(&guest.domain).await;
            let Some(sample) = guest.domain.balloon_stats().await else { return };
            let Some(exporter) = &guest.exporter else { return self.rescue(&guest, sample).await };
            // What the balloon shows does not wait for the exporter.
            let (inside, ()) = futures::join!(
                self.reader.read_inside(exporter, EXPORTER_DEADLINE),
                self.rescue(&guest, sample.clone())
            );
            if let Ok(inside) = inside {
                self.rescue(&guest, Sample { inside: Some(Box::new(inside)), ..sample }).await;
            }
        };
        join_all(self.guests().into_iter().map(look_at)).await;
    }

    async fn retry_rescue(&self, domain: &Domain) {
        let call = {
            // No tick is to decide on a newer target in between.
            let _decider = self.decider.lock().unwrap();
            domain.failed_rescue().map(|memory| domain.rescue(memory))
        };
        OptionFuture::from(call).await;
    }

    pub async fn notice_reboot(&self, uuid: &str) {
        let watched = self.guests.lock().unwrap().get(uuid).cloned();
        if let Some(guest) = watched {
            return self.rescue(&guest, Sample { has_rebooted: true, ..guest.domain.blank_sample() }).await;
        }
        let domain = self.report.lock().unwrap().host.domains.iter().find(|domain| domain.uuid == uuid).cloned();
        let Some(DomainId { name, uuid, .. }) = domain else { return };
        let tick = self.tick_of(Sample { name, uuid, has_rebooted: true, ..Sample::default() }, Host::default());
        let events = {
            let Decider { journal, engine, .. } = &mut *self.decider.lock().unwrap();
            journal.note(&tick, &[], engine)
        };
        events.iter().for_each(journal::log);
    }

    fn tick_of(&self, sample: Sample, host: Host) -> Tick {
        let (time, steady) = self.driver.clocks();
        Tick { time, steady: Some(steady), watch: true, host, domains: vec![sample], events: Vec::new() }
    }

    async fn rescue(&self, guest: &Watched, sample: Sample) {
        let mut tick = self.tick_of(Sample { let_go: guest.let_go, ..sample }, guest.host);
        let (decisions, events, call, sla) = {
            let (mut decider, uuid) = (self.decider.lock().unwrap(), &guest.domain.run().uuid);
            // A tick may have come between, and have found another run of the domain.
            if self.guests.lock().unwrap().get(uuid).is_none_or(|now| now.domain.run() != guest.domain.run()) {
                return;
            }
            let (decisions, events) = decider.decide(&mut tick, None);
            let change = decisions.first().and_then(|decision| decision.changes.first());
            let call = change.map(|change| guest.domain.rescue(change.to));
            (decisions, events, call, decider.contracts.get(uuid).map(|contract| contract.sla.clone()))
        };
        OptionFuture::from(call).await;
        events.iter().for_each(journal::log);
        if let Some((sla, decision)) = sla.zip(decisions.first()) {
            self.report.lock().unwrap().note_changes(&sla, decision, tick.time);
        }
    }
}
