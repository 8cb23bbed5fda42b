//! When a search stops.

use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

/// What was found is still shrunk for this long after the time is up.
const GRACE: Duration = Duration::from_secs(1);

#[derive(Clone, Copy)]
pub struct Budget<'a> {
    pub time: Option<Duration>,
    pub runs: Option<u64>,
    pub interrupted: &'a AtomicBool,
}

/// A budget that has started to run.
#[derive(Clone, Copy)]
pub struct Clock<'a> {
    budget: Budget<'a>,
    started: Instant,
}

impl<'a> Clock<'a> {
    pub fn start(budget: Budget<'a>) -> Self {
        Self { budget, started: Instant::now() }
    }

    pub fn elapsed(&self) -> Duration {
        self.started.elapsed()
    }

    pub fn is_interrupted(&self) -> bool {
        self.budget.interrupted.load(Ordering::Relaxed)
    }

    pub fn is_out_of_time(&self) -> bool {
        self.is_interrupted() || self.budget.time.is_some_and(|time| self.elapsed() >= time)
    }

    pub fn is_past_grace(&self) -> bool {
        self.budget.time.is_some_and(|time| self.elapsed() >= time.saturating_add(GRACE))
    }

    /// Whether a search that has made `runs` must start no further round.
    pub fn is_spent(&self, runs: u64) -> bool {
        self.is_out_of_time() || self.budget.runs.is_some_and(|limit| runs >= limit)
    }
}
