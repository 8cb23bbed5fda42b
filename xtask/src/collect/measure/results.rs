//! What measuring finds, before it is made into a run.

use std::collections::BTreeSet;

use goldcov::tool::protocol::{Comparison, Verdict};

use crate::collect::loops::Uncut;
use crate::model::run::{Hits, Outcome, Regions, Test};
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
    /// The turns of its loop over files, if it has one.
    pub turns: Vec<Test>,
}

/// Why some of what a test ran is not counted, or not credited to its fixtures.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum ProfileProblem {
    Missing,
    Damaged,
    Foreign,
    Uncut(Uncut),
}

/// All the tests that have run.
#[derive(Default)]
pub struct Results {
    /// By region.
    pub counts: Vec<u64>,
    pub tests: Vec<MeasuredTest>,
    pub notes: Vec<String>,
    /// The notes that say that code ran and is not counted.
    pub uncounted: Vec<String>,
    /// How many tests are marked as ignored, and did not run.
    pub ignored: u64,
}

impl MeasuredTest {
    pub fn new(test: Test) -> Self {
        Self {
            test,
            output: String::new(),
            comparisons: Vec::new(),
            problems: BTreeSet::new(),
            hits: Hits::new(),
            turns: Vec::new(),
        }
    }

    /// The test with only what no turn of its loop ran, and then each turn.
    pub fn split(mut self) -> Vec<Self> {
        let mut turns = std::mem::take(&mut self.turns);
        if self.test.outcome != Outcome::Passed {
            return vec![self];
        }
        let in_turns: Regions = roaring::MultiOps::union(turns.iter().map(|turn| &turn.regions));
        for turn in &mut turns {
            turn.validator_regions = &turn.regions & &self.test.validator_regions;
        }
        self.test.regions -= &in_turns;
        self.test.validator_regions -= in_turns;
        [self].into_iter().chain(turns.into_iter().map(Self::new)).collect()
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
            Self::Uncut(Uncut::Threads) => {
                "has fixtures that cannot be told apart, since other threads run while it reads them"
            }
            Self::Uncut(Uncut::Programs) => {
                "has fixtures that cannot be told apart, since it runs them in other processes"
            }
            Self::Uncut(Uncut::Order) => {
                "has fixtures that cannot be told apart, since it does not finish with one before the next"
            }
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
