//! What a failure in a process of its own means.
//!
//! It is a failure, with one exception. A test that needs its neighbours fails alone every time and
//! passes in its whole binary every time, as it does under `cargo test`.

use std::time::Duration;

use anyhow::Result;
use goldcov::tool::ProcessGroup;

use super::binary::TestBinary;
use super::executor::{Executor, Purpose};
use crate::model::run::{Outcome, TestId};

/// How many more times a test must fail alone, and how many times its binary must pass. A test that
/// fails by chance gets through both less than once in a thousand failures, whatever that chance is.
const REPEATS_ALONE: usize = 10;
const REPEATS_WHOLE: usize = 3;

/// Where the binary fails too, only this many tests are repeated, once, to name the flaky ones.
const NAMED_AS_FLAKY: usize = 10;

/// Runs the failed tests of one binary again.
pub struct Retry<'a> {
    pub executor: &'a Executor<'a>,
    pub binary: &'a TestBinary,
    /// The time limit of the whole binary. `None` if there is no point in running it.
    pub whole_timeout: Option<Duration>,
}

pub struct Diagnosis {
    /// Those of the failed tests that passed on another try.
    pub flaky: Vec<TestId>,
    /// Whether the others only need their neighbours, provided that the binary passes one last time.
    /// That run is the caller's, who may want more of it than its outcome.
    pub need_neighbours: bool,
}

impl Retry<'_> {
    pub fn diagnose(&self, failed: &[TestId]) -> Result<Diagnosis> {
        let binary_passes = self.binary_passes()?;
        let (repeats, limit) =
            if binary_passes { (REPEATS_ALONE, usize::MAX) } else { (1, NAMED_AS_FLAKY) };
        let mut flaky = Vec::new();
        for test in failed.iter().take(limit) {
            if self.ever_passes(test, repeats)? {
                flaky.push(test.clone());
            }
        }
        let mut need_neighbours = binary_passes && flaky.len() < failed.len();
        for _ in 2..REPEATS_WHOLE {
            need_neighbours = need_neighbours && self.binary_passes()?;
        }
        Ok(Diagnosis { flaky, need_neighbours })
    }

    fn binary_passes(&self) -> Result<bool> {
        match self.whole_timeout {
            Some(timeout) => self.passes(&self.binary.id(), timeout),
            None => Ok(false),
        }
    }

    fn ever_passes(&self, test: &TestId, repeats: usize) -> Result<bool> {
        for _ in 0..repeats {
            if self.passes(test, self.executor.options.timeout)? {
                return Ok(true);
            }
        }
        Ok(false)
    }

    fn passes(&self, test: &TestId, timeout: Duration) -> Result<bool> {
        let result = self.executor.run(
            self.binary,
            test,
            Purpose::Repeat,
            timeout,
            &mut ProcessGroup::default(),
        )?;
        // An exit may have come before the test that failed, or from the product's code.
        Ok(result.outcome == Outcome::Passed && !result.has_exited_itself)
    }
}
