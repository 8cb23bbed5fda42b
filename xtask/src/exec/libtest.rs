//! What libtest and libtest-mimic print. An exit code of 0 does not show that a test ran to its end.

use std::collections::HashSet;

use anstream::adapter::strip_str;
use goldcov::tool::protocol::{Comparison, Verdict};

/// What the output of one test binary says.
#[derive(Default)]
pub struct TestOutput {
    pub ending: Ending,
    /// The tests that passed by panicking.
    should_panic: HashSet<String>,
    /// The tests of the last binary that have passed, or were ignored.
    pub ended: HashSet<String>,
    has_failure: bool,
}

#[derive(Default, Clone, Copy, PartialEq, Debug)]
pub enum Ending {
    /// It is not libtest's output.
    #[default]
    Unknown,
    /// Tests were started, and no summary followed.
    CutShort,
    NoTestRan,
    Passed,
    Failed,
}

impl TestOutput {
    pub fn of(output: &str) -> Self {
        let mut summary = Self::default();
        for line in output.lines() {
            summary.read_line(line);
        }
        summary
    }

    /// A test may start its own binary again, so the last summary is the one that counts.
    pub fn read_line(&mut self, line: &str) {
        let line = strip_str(line).to_string();
        let words: Vec<_> = line.split_whitespace().take(12).collect();
        if let Some((name, result)) =
            line.strip_prefix("test ").and_then(|rest| rest.split_once(" ... "))
        {
            self.has_failure |= result.starts_with("FAILED");
            if result.starts_with("ok") || result.starts_with("ignored") {
                self.ended.insert(name.trim_end_matches(" - should panic").to_owned());
            }
        }
        match words[..] {
            ["running", number, "test" | "tests"] if number.parse::<u64>().is_ok() => {
                self.ending = Ending::CutShort;
                self.ended.clear();
                self.has_failure = false;
            }
            [
                "test",
                "result:",
                "ok.",
                "0",
                "passed;",
                "0",
                "failed;",
                "0",
                "ignored;",
                "0",
                ..,
            ] => self.ending = Ending::NoTestRan,
            ["test", "result:", "ok.", ..] => self.ending = Ending::Passed,
            ["test", "result:", "FAILED.", ..] => self.ending = Ending::Failed,
            ["test", name, "-", "should", "panic", ..] => {
                self.should_panic.insert(name.to_owned());
            }
            _ => {}
        }
    }

    /// Whether the process exited before its summary, and before any test had failed.
    pub fn is_cut_short_without_failure(&self) -> bool {
        self.ending == Ending::CutShort && !self.has_failure
    }

    /// A comparison that failed in a test that passed, as on a thread whose result was ignored.
    pub fn ignored_failure<'a>(
        &self,
        comparisons: impl IntoIterator<Item = &'a Comparison>,
    ) -> Option<String> {
        comparisons.into_iter().find_map(|Comparison { test, verdict, .. }| match verdict {
            Verdict::Failed(message) if !self.should_panic.contains(test) => Some(format!(
                "A comparison with a golden failed, and its panic was ignored: {message}"
            )),
            _ => None,
        })
    }
}

impl Ending {
    /// Why the tests did not pass, though their binary exited with 0.
    pub fn hidden_failure(self) -> Option<String> {
        match self {
            Self::CutShort => {
                Some("The test binary exited with 0 before its tests had ended.".to_owned())
            }
            Self::Failed => Some("A test failed, though its binary exited with 0.".to_owned()),
            Self::Unknown | Self::NoTestRan | Self::Passed => None,
        }
    }
}
