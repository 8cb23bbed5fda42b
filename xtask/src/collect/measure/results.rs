//! What measuring finds, before it is made into a run.

use std::collections::BTreeSet;

use goldcov::tool::protocol::{Comparison, Verdict};

use crate::model::run::{Hits, Outcome, Test};
use crate::support::ui;

/// One test that has run.
pub struct MeasuredTest {
    pub test: Test,
    /// What it printed, unless it passed.
    pub output: String,
    pub comparisons: Vec<Comparison>,
    pub problems: BTreeSet<ProfileProblem>,
    /// Its counts, unless they have been added to a total.
    pub hits: Hits,
}

/// Why some of what a test ran is not counted.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum ProfileProblem {
    Missing,
    Damaged,
    Foreign,
}

/// All the tests that have run.
#[derive(Default)]
pub struct Results {
    /// By region.
    pub counts: Vec<u64>,
    pub tests: Vec<MeasuredTest>,
    pub notes: Vec<String>,
}

impl MeasuredTest {
    pub fn new(test: Test) -> Self {
        Self {
            test,
            output: String::new(),
            comparisons: Vec::new(),
            problems: BTreeSet::new(),
            hits: Hits::new(),
        }
    }

    pub fn has_failed_comparison(&self) -> bool {
        self.comparisons.iter().any(|comparison| matches!(comparison.verdict, Verdict::Failed(_)))
    }
}

impl ProfileProblem {
    /// What follows the names of some tests in a sentence.
    pub fn phrase(self) -> &'static str {
        match self {
            Self::Missing => "ended without writing a profile, so what it ran is not counted",
            Self::Damaged => {
                "left a truncated or damaged profile, which is not counted (is the disk full?)"
            }
            Self::Foreign => {
                "ran an instrumented program that this build did not make, so that program's coverage is not counted"
            }
        }
    }
}

/// The output of more failed tests than this is left out.
const SHOWN_FAILURES: usize = 10;

/// Prints the output of the tests that did not pass.
pub fn show_failures(tests: &[MeasuredTest]) {
    let failed: Vec<_> =
        tests.iter().filter(|measured| measured.test.outcome != Outcome::Passed).collect();
    for MeasuredTest { test, output, .. } in failed.iter().take(SHOWN_FAILURES) {
        let (label, outcome) = (ui::printable(&test.label), test.outcome.phrase());
        ui::error(format_args!("{label} in {} {outcome}\n{}\n", test.id.binary, output.trim()));
    }
    if failed.len() > SHOWN_FAILURES {
        ui::error(format_args!(
            "{} more tests failed; `cargo test` shows them all",
            failed.len() - SHOWN_FAILURES
        ));
    }
}
