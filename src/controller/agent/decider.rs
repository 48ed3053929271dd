//! The engine and the record of what it was told, which the ticks and the memory watch share.

use anyhow::{Error, anyhow};

use super::journal::Journal;
use crate::engine::{Contracts, Decision, Engine, Settings};
use crate::record::{Entry, Recorder, Start};
use crate::sample::{Event, Tick};

/// The lines that may wait for a stalled disk, before the recording is abandoned.
const MOST_WAITING_BYTES: usize = 32 << 20;

/// Nothing does I/O, or waits, while it holds this.
pub struct Decider {
    pub engine: Engine,
    pub contracts: Contracts,
    pub settings: Settings,
    pub recorder: Recorder,
    pub journal: Journal,
    /// The lines that have yet to be written.
    pub waiting: Vec<Entry>,
    /// Why the recording was abandoned, until that has been reported.
    pub failure: Option<Error>,
}

impl Decider {
    pub fn new(engine: Engine, settings: Settings, recording_bytes: u64) -> Self {
        let (contracts, recorder) = (Contracts::new(), Recorder::new(recording_bytes));
        Self { engine, contracts, settings, recorder, journal: Journal::default(), waiting: Vec::new(), failure: None }
    }

    /// Decides, and notes all that it takes to decide the same again. `start` begins a new file of the recording.
    /// It also gives the events that are to be logged.
    pub fn decide(&mut self, tick: &mut Tick, start: Option<Start>) -> (Vec<Decision>, Vec<Event>) {
        let decisions = tick.decide(&mut self.engine, &self.contracts, &self.settings);
        let news = self.journal.note(tick, &decisions, &self.engine);
        if tick.watch && decisions.is_empty() {
            return (decisions, news);
        }
        tick.events = std::mem::take(&mut self.journal.unrecorded);
        if start.is_some() || self.recorder.is_open() {
            for decision in decisions.iter().filter(|decision| !decision.changes.is_empty()) {
                tick.domains[decision.domain].sent = Some(decision.calls());
            }
            let is_behind = self.waiting.iter().map(|entry| entry.line.len()).sum::<usize>() > MOST_WAITING_BYTES;
            match self.recorder.encode(tick, &self.contracts, start) {
                Ok(_) if is_behind => self.abandon_recording(anyhow!("the disk does not answer")),
                Ok(entry) => self.waiting.push(entry),
                Err(error) => self.abandon_recording(error),
            }
        }
        (decisions, news)
    }

    pub fn abandon_recording(&mut self, cause: Error) {
        self.recorder.abandon();
        self.failure = Some(cause);
    }
}
