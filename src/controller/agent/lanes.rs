//! Runs blocking calls so that no domain can delay another.
//!
//! Each domain has a lane that holds one call at a time. Two calls run at once, which keeps the threads and the
//! connections few; a call that is slow gives up its turn and runs on beside them.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use tokio::sync::{Semaphore, oneshot};
use tokio::time::{Instant, timeout, timeout_at};

const AT_ONCE: usize = 2;
const TURN: Duration = Duration::from_millis(100);
/// How long an answer is waited for, from when its call began.
const DEADLINE: Duration = Duration::from_secs(2);

#[derive(Clone)]
pub struct Lanes {
    turns: Arc<Semaphore>,
    lanes: Arc<Mutex<HashMap<String, Lane>>>,
}

#[derive(Clone, Default)]
struct Lane {
    free: Arc<tokio::sync::Mutex<()>>,
    /// When the call in it began.
    since: Arc<Mutex<Option<Instant>>>,
}

#[derive(Debug, thiserror::Error)]
#[error("a libvirt call has not returned")]
pub struct Stuck;

impl Default for Lanes {
    fn default() -> Self {
        Self { turns: Arc::new(Semaphore::new(AT_ONCE)), lanes: Arc::default() }
    }
}

impl Lanes {
    /// Queues a call at once. The future gives its result, or gives up on it; the call runs on either way.
    pub fn run<T: Send + 'static, C: FnOnce() -> T + Send + 'static>(
        &self,
        key: &str,
        call: C,
    ) -> impl Future<Output = Result<T, Stuck>> + use<T, C> {
        let (lane, turns) = (self.lanes.lock().unwrap().entry(key.into()).or_default().clone(), self.turns.clone());
        let (answer, answered) = oneshot::channel();
        let free = lane.free.clone().try_lock_owned();
        tokio::spawn(async move {
            let _free = match free {
                Ok(free) => free,
                Err(_) => {
                    let since = lane.since.lock().unwrap().unwrap_or_else(Instant::now);
                    let Ok(free) = timeout_at(since + DEADLINE, lane.free.clone().lock_owned()).await else { return };
                    free
                }
            };
            let turn = turns.acquire().await;
            *lane.since.lock().unwrap() = Some(Instant::now());
            let mut running = tokio::task::spawn_blocking(call);
            let mut result = timeout(TURN, &mut running).await;
            drop(turn);
            if result.is_err() {
                result = timeout(DEADLINE - TURN, &mut running).await;
            }
            match result {
                Ok(result) => drop(result.map(|value| answer.send(value))),
                Err(_) => {
                    drop(answer);
                    let _ = running.await;
                }
            }
            *lane.since.lock().unwrap() = None;
        });
        async { answered.await.map_err(|_| Stuck) }
    }

    /// Whether the lane's call is queued or running.
    pub fn is_busy(&self, key: &str) -> bool {
        self.lanes.lock().unwrap().get(key).is_some_and(|lane| lane.free.try_lock().is_err())
    }

    /// Forgets the lanes that are empty.
    pub fn tidy(&self) {
        self.lanes.lock().unwrap().retain(|_, lane| Arc::strong_count(&lane.free) > 1);
    }

    /// Waits for the calls under way, short of those that are stuck.
    pub async fn settle(&self) {
        let keys: Vec<_> = self.lanes.lock().unwrap().keys().cloned().collect();
        futures::future::join_all(keys.iter().filter(|key| self.is_busy(key)).map(|key| self.run(key, || ()))).await;
    }
}
