//! Showing how far the trials are: as a bar in a terminal, and elsewhere as a line now and then.

use std::time::{Duration, Instant};

use indicatif::ProgressBar;

use super::trial::Verdict;
use crate::support::ui;

const BETWEEN_LINES: Duration = Duration::from_secs(5);

pub struct Progress {
    bar: ProgressBar,
    total: usize,
    done: usize,
    missed: usize,
    last_line: Instant,
}

impl Progress {
    pub fn new(total: usize) -> Self {
        Self {
            bar: ui::progress("Trying", total as u64),
            total,
            done: 0,
            missed: 0,
            last_line: Instant::now(),
        }
    }

    pub fn add(&mut self, verdict: &Verdict) {
        self.done += 1;
        self.missed += usize::from(matches!(verdict, Verdict::Missed { .. }));
        self.bar.inc(1);
        self.bar.set_message(format!("{} missed", self.missed));
        if self.bar.is_hidden() && self.last_line.elapsed() >= BETWEEN_LINES {
            self.last_line = Instant::now();
            ui::status(
                "Tried",
                format_args!("{} of {} mutants, {} missed", self.done, self.total, self.missed),
            );
        }
    }
}

impl Drop for Progress {
    fn drop(&mut self) {
        self.bar.finish_and_clear();
    }
}
