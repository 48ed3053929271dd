//! What the agent writes to its state directory. A disk that is full or read-only never stops the sizing.

use std::sync::Mutex;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use tokio::task::JoinHandle;

use super::Options;
use super::report::Report;
use crate::controller::Troubles;
use crate::engine::{Decision, Engine, Tick};
use crate::intent::Resolver;
use crate::record::{Ring, Start, write_atomically};

const SAVE_EVERY: Duration = Duration::from_secs(300);
const STATUS_EVERY: Duration = Duration::from_secs(14);
/// Beginning a recording is costly, so a failed one is not begun again on every tick.
const RECORDING_RETRY: Duration = Duration::from_secs(30);

pub struct Keeper {
    options: Options,
    ring: Option<Ring>,
    started_at: Option<Instant>,
    saving: Option<JoinHandle<Result<()>>>,
    saved_at: Option<Instant>,
    shown_at: Option<Instant>,
    troubles: Troubles,
}

fn is_due(last: Option<Instant>, every: Duration) -> bool {
    last.is_none_or(|at| at.elapsed() >= every)
}

impl Keeper {
    pub fn new(options: &Options) -> Self {
        let ring =
            (options.recording_bytes > 0).then(|| Ring::new(options.state.recordings(), options.recording_bytes));
        Self {
            options: options.clone(),
            ring,
            started_at: None,
            saving: None,
            saved_at: None,
            shown_at: None,
            troubles: Troubles::default(),
        }
    }

    pub fn trouble(&self) -> Option<&str> {
        self.troubles.get("state").or(self.troubles.get("recording"))
    }

    /// Decides, and records all that it takes to decide the same again.
    pub fn decide(&mut self, engine: &mut Engine, tick: &mut Tick, resolver: &Resolver) -> Vec<Decision> {
        let contracts = &resolver.assignment().contracts;
        let Options { site, settings, .. } = &self.options;
        let retry = RECORDING_RETRY.div_f64(settings.time_scale);
        let begins = !tick.watch
            && self
                .ring
                .as_ref()
                .is_some_and(|ring| ring.needs_start() && (ring.is_open() || is_due(self.started_at, retry)));
        let start = begins.then(|| Start::new(&site.name, resolver.labels(), settings, engine)).transpose();
        let decisions = engine.decide(tick, contracts, settings);

        if let Some(ring) =
            self.ring.as_mut().filter(|ring| (begins || ring.is_open()) && !(tick.watch && decisions.is_empty()))
        {
            for decision in decisions.iter().filter(|decision| !decision.changes.is_empty()) {
                tick.domains[decision.domain].sent = Some(decision.calls());
            }
            self.started_at = begins.then(Instant::now).or(self.started_at);
            self.troubles.note(
                "recording",
                start.and_then(|start| ring.record(tick, contracts, start)).context("cannot record"),
            );
        }
        decisions
    }

    /// The first save comes at once, to replace a state that says that the agent stopped cleanly.
    pub async fn keep(&mut self, engine: &Engine, report: &Mutex<Report>, has_news: bool) {
        if self.saving.as_ref().is_some_and(JoinHandle::is_finished) {
            self.finish_saving().await;
        }
        let every = if self.troubles.get("state").is_some() {
            Duration::ZERO
        } else {
            SAVE_EVERY.div_f64(self.options.settings.time_scale)
        };
        if self.saving.is_none() && is_due(self.saved_at, every) {
            let saver = self.options.state.saver(engine, false);
            (self.saving, self.saved_at) = (Some(tokio::task::spawn_blocking(|| saver?())), Some(Instant::now()));
        }
        if has_news || is_due(self.shown_at, STATUS_EVERY.div_f64(self.options.settings.time_scale)) {
            let status = report.lock().unwrap().to_list(&self.options.site.name).map_err(Into::into);
            let write = |status: Vec<u8>| write_atomically(&self.options.state.status(), &status, false);
            self.troubles.note("status", status.and_then(write));
            self.shown_at = Some(Instant::now());
        }
    }

    async fn finish_saving(&mut self) {
        if let Some(saving) = self.saving.take() {
            self.troubles.note("state", saving.await.map_err(Into::into).flatten());
        }
    }

    pub async fn close(mut self, engine: &Engine) {
        self.finish_saving().await;
        self.troubles.note("state", self.options.state.save(engine, true));
    }
}
