//! What the agent writes to its state directory. A write that fails or hangs never stops the sizing.

use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, anyhow};
use tokio::task::{JoinHandle, spawn_blocking};

use super::Options;
use super::report::Report;
use crate::controller::Troubles;
use crate::engine::{Decision, Engine, Tick};
use crate::intent::Resolver;
use crate::record::{Entry, Recorder, Ring, Start, write_atomically};

const SAVE_EVERY: Duration = Duration::from_secs(300);
const STATUS_EVERY: Duration = Duration::from_secs(14);
/// Beginning a recording is costly, so a failed one is not begun again on every tick.
const RECORDING_RETRY: Duration = Duration::from_secs(30);
/// A tick waits no longer for the disk. What is not written by then goes on in the background.
const BRIEF: Duration = Duration::from_millis(250);
/// A write that takes this long is reported.
const STALL: Duration = Duration::from_secs(10);
/// The lines that may wait for a stalled disk, before the recording is abandoned.
const MOST_WAITING_BYTES: usize = 32 << 20;

/// What came of writing the lines, and the status, if there was any.
type Written = [Option<Result<()>>; 2];

pub struct Keeper {
    options: Options,
    recorder: Recorder,
    ring: Arc<Mutex<Ring>>,
    waiting: Vec<Entry>,
    writing: Option<JoinHandle<Written>>,
    written_at: Option<Instant>,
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
        Self {
            options: options.clone(),
            recorder: Recorder::new(options.recording_bytes),
            ring: Arc::new(Mutex::new(Ring::new(options.state.recordings(), options.recording_bytes))),
            waiting: Vec::new(),
            writing: None,
            written_at: None,
            started_at: None,
            saving: None,
            saved_at: None,
            shown_at: None,
            troubles: Troubles::default(),
        }
    }

    pub fn trouble(&self) -> Option<&str> {
        ["disk", "state", "recording"].into_iter().find_map(|subject| self.troubles.get(subject))
    }

    /// Decides, and notes all that it takes to decide the same again.
    pub fn decide(&mut self, engine: &mut Engine, tick: &mut Tick, resolver: &Resolver) -> Vec<Decision> {
        let contracts = &resolver.assignment().contracts;
        let Options { site, settings, recording_bytes, .. } = &self.options;
        let may_retry = self.writing.is_none() && is_due(self.started_at, RECORDING_RETRY.div_f64(settings.time_scale));
        let begins = *recording_bytes > 0
            && !tick.watch
            && self.recorder.needs_start()
            && (self.recorder.is_open() || may_retry);
        let start = begins.then(|| Start::new(&site.name, resolver.labels(), settings, engine)).transpose();
        let decisions = engine.decide(tick, contracts, settings);

        if (begins || self.recorder.is_open()) && !(tick.watch && decisions.is_empty()) {
            for decision in decisions.iter().filter(|decision| !decision.changes.is_empty()) {
                tick.domains[decision.domain].sent = Some(decision.calls());
            }
            self.started_at = begins.then(Instant::now).or(self.started_at);
            let is_behind = self.waiting.iter().map(|entry| entry.line.len()).sum::<usize>() > MOST_WAITING_BYTES;
            match start.and_then(|start| self.recorder.encode(tick, contracts, start)) {
                Ok(_) if is_behind => self.note_recorded(Err(anyhow!("the disk does not answer"))),
                Ok(entry) => self.waiting.push(entry),
                Err(error) => self.note_recorded(Err(error)),
            }
        }
        decisions
    }

    fn note_recorded(&mut self, result: Result<()>) {
        if self.troubles.note("recording", result.context("cannot record")).is_none() {
            self.recorder.abandon();
        }
    }

    /// The first save comes at once, to replace a state that says that the agent stopped cleanly.
    pub async fn keep(&mut self, engine: &Engine, report: &Mutex<Report>, has_news: bool) {
        if self.saving.as_ref().is_some_and(JoinHandle::is_finished) {
            self.finish_saving().await;
        }
        let time_scale = self.options.settings.time_scale;
        let every = if self.troubles.get("state").is_some() { Duration::ZERO } else { SAVE_EVERY.div_f64(time_scale) };
        if self.saving.is_none() && is_due(self.saved_at, every) {
            let saver = self.options.state.saver(engine, false);
            (self.saving, self.saved_at) = (Some(spawn_blocking(|| saver?())), Some(Instant::now()));
        }

        self.shown_at.take_if(|_| has_news);
        let is_shown = is_due(self.shown_at, STATUS_EVERY.div_f64(time_scale));
        self.write(Some(report).filter(|_| is_shown)).await;

        let pending = [(self.saving.is_some(), self.saved_at), (self.writing.is_some(), self.written_at)];
        let is_stalled = pending.into_iter().any(|(is_pending, since)| is_pending && is_due(since, STALL));
        self.troubles.note("disk", if is_stalled { Err("a write to the state directory hangs") } else { Ok(()) });
    }

    /// Writes the lines that wait, and a report if one is given, unless the last write is still under way.
    pub async fn write(&mut self, report: Option<&Mutex<Report>>) {
        if self.writing.as_ref().is_some_and(JoinHandle::is_finished) {
            self.finish_writing().await;
        }
        if self.writing.is_none() && (report.is_some() || !self.waiting.is_empty()) {
            self.shown_at = report.map(|_| Instant::now()).or(self.shown_at);
            self.begin_writing(report.map(|report| report.lock().unwrap().to_list(&self.options.site.name)));
            let _ = tokio::time::timeout(BRIEF, self.finish_writing()).await;
        }
    }

    fn begin_writing(&mut self, status: Option<serde_json::Result<Vec<u8>>>) {
        let (ring, entries, path) = (self.ring.clone(), std::mem::take(&mut self.waiting), self.options.state.status());
        let record = move || Ok(entries.iter().try_for_each(|entry| ring.lock().unwrap().write(entry))?);
        let show = move |status: serde_json::Result<Vec<u8>>| Ok(write_atomically(&path, &status?, false)?);
        // An abandoned recording is not working again just because its last lines were written.
        let is_open = self.recorder.is_open();
        self.written_at = Some(Instant::now());
        self.writing = Some(spawn_blocking(move || [Some(record()).filter(|_| is_open), status.map(show)]));
    }

    /// It can be given up, and awaited again.
    async fn finish_writing(&mut self) {
        let Some(writing) = &mut self.writing else { return };
        let [recorded, shown] = writing.await.unwrap_or_else(|panic| [Some(Err(panic.into())), None]);
        self.writing = None;
        recorded.into_iter().for_each(|recorded| self.note_recorded(recorded));
        shown.into_iter().for_each(|shown| _ = self.troubles.note("status", shown));
    }

    async fn finish_saving(&mut self) {
        if let Some(saving) = self.saving.take() {
            self.troubles.note("state", saving.await.map_err(Into::into).flatten());
        }
    }

    pub async fn close(mut self, engine: &Engine) {
        self.finish_saving().await;
        self.troubles.note("state", self.options.state.save(engine, true));
        self.finish_writing().await;
        self.begin_writing(None);
        self.finish_writing().await;
    }
}
