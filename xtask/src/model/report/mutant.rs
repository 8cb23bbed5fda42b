//! What `verify` found.

use camino::Utf8PathBuf;
use serde::{Deserialize, Serialize};

#[derive(Serialize, Deserialize, Clone, Debug, Default)]
pub struct Verification {
    /// By file and place.
    pub mutants: Vec<Mutant>,
    /// How many more a comment in the source says change nothing.
    pub dismissed: u64,
    /// How many more the project skips, by the attributes and settings of cargo-mutants.
    #[serde(default)]
    pub skipped: u64,
    /// Why some were not tried, and what else a reader should know.
    pub notes: Vec<String>,
}

/// One small deliberate bug. Putting `replacement` in place of `original`, at its line and column, makes it.
#[derive(Serialize, Deserialize, Clone, Debug)]
pub struct Mutant {
    pub file: Utf8PathBuf,
    pub line: u32,
    /// In bytes, from 1.
    pub column: u32,
    pub function: String,
    pub kind: MutantKind,
    pub original: String,
    pub replacement: String,
    /// Its line without the edit and with it, both shortened.
    pub diff: [String; 2],
    pub outcome: MutantOutcome,
    /// A test that caught it, and a golden one if any does. For a timeout, the test that was ended.
    pub by: Option<String>,
    /// Whether that test is golden.
    pub golden: bool,
    /// For a missed one, whether its value ever differed from the original's. `None` where that cannot be seen.
    pub differed: Option<bool>,
    /// For a missed one, Rust literals on both sides of the boundaries in its code.
    pub values: Vec<String>,
    /// For a missed one, tests that ran its code, best first.
    pub tests: Vec<String>,
    /// Their input files.
    pub inputs: Vec<Utf8PathBuf>,
    /// For a missed one, a mask that hid other values with it than without it.
    pub mask: Option<HidingMask>,
}

#[derive(Serialize, Deserialize, Clone, Debug)]
pub struct HidingMask {
    pub name: String,
    /// Whether what it hides varies anyway, so that the mutant may not be the cause.
    pub varies: bool,
}

#[derive(Serialize, Deserialize, Clone, Copy, Debug, PartialEq, Eq)]
#[serde(rename_all = "kebab-case")]
pub enum MutantOutcome {
    /// A test fails or crashes with it.
    Caught,
    /// goldcov ended a test that took too much time or memory with it, and that might have passed in the end.
    Timeout,
    /// All tests that reach it pass.
    Missed,
    Unreached,
    /// It does not compile.
    Unbuilt,
    /// Time ran out, or not every test that reaches it could be run with it.
    Untried,
}

/// The most telling come first.
#[derive(Serialize, Deserialize, Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[serde(rename_all = "kebab-case")]
pub enum MutantKind {
    Body,
    Statement,
    Condition,
    Arm,
    Text,
    Negation,
    Arithmetic,
    Boundary,
    Logic,
    Alternative,
    Number,
}

impl Verification {
    pub fn with(&self, outcome: MutantOutcome) -> impl Iterator<Item = &Mutant> {
        self.mutants.iter().filter(move |mutant| mutant.outcome == outcome)
    }

    pub fn count(&self, outcome: MutantOutcome) -> u64 {
        self.with(outcome).count() as u64
    }
}
