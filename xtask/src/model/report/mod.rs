//! Everything that the outputs show, already computed, and in the shape of `--format json`.
//!
//! These types are saved in `coverage.json`: a field may be added with a default, but changing one
//! needs a new [`VERSION`] and a migration.

mod delta;
mod edit;
mod gap;
mod mutant;
mod search;
mod status;
mod why;

use camino::Utf8PathBuf;
use serde::{Deserialize, Serialize};

pub use super::span::Place;
pub use delta::{ChangedFile, Delta, FileDelta, LineWithTests, Lines, Reason, Unmeasured};
pub use edit::{Change, Edit, EditGroup};
pub use gap::{ChangedPart, Gap, GapClass, GapKind, GapSearch, Needs, Reach};
pub use mutant::{HidingMask, Mutant, MutantKind, MutantOutcome, Verification};
pub use search::{
    Content, Dropped, Finding, FindingKind, HuntOutcome, HuntedMutant, LeftToDo, OpenGap,
    Precondition, Search, Suggestion, Tried, TryVerdict,
};
pub use status::GoldenStatus;
pub use why::{LineAnswer, Stretch, TestAnswer};

/// Of `coverage.json` and of `--format json`.
pub const VERSION: u32 = 1;

#[derive(Serialize, Deserialize, Clone, Debug, Default)]
pub struct Report {
    pub version: u32,
    pub commit: Option<String>,
    /// Whether tracked files differed from that commit.
    pub dirty: bool,
    /// The path from the top of the repository to the root.
    pub prefix: Utf8PathBuf,
    /// Whether a test failed or only a shard of the tests ran, so that figures may be too low.
    pub partial: bool,
    /// Whether the project may have doctests that were not run.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub without_doctests: bool,
    pub tests: Tests,
    pub notes: Vec<String>,
    /// Those of the notes that say that code ran and is not counted.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub uncounted: Vec<String>,
    pub totals: Coverage,
    /// By path.
    pub files: Vec<FileRow>,
    /// By file and line.
    pub functions: Vec<FunctionRow>,
    /// The functions that are in no figure, since rustc gave no data for them.
    #[serde(default)]
    pub functions_without_data: Vec<FunctionPlace>,
    /// All the product code that is in no figure, with its size and the reason: those functions, calls of
    /// macros, and files outside the root.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub unmeasured: Vec<Unmeasured>,
    /// The files that no test read, though tests read most others of their kind in their folder.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub unread: Vec<Utf8PathBuf>,
    /// How many lines with code are in no figure, since `LCOV_EXCL` comments mark them.
    #[serde(default)]
    pub excluded_lines: u64,
    /// The golden tests, by name.
    pub fixtures: Vec<FixtureRow>,
    /// The most rewarding first.
    pub gaps: Vec<Gap>,
    /// Code that tests cover but no golden test runs.
    pub unpinned: Vec<Gap>,
    /// Only with a base.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub delta: Option<Delta>,
    /// Why a request's job has none.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub no_delta: Option<String>,
    /// Only with `--verify`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub verify: Option<Verification>,
}

#[derive(Serialize, Deserialize, Clone, Debug, Default)]
pub struct Tests {
    pub total: u64,
    pub golden: u64,
    /// How many more did not run, since they are marked as ignored.
    #[serde(default)]
    pub ignored: u64,
    pub failed: Vec<FailedTest>,
    /// Over all fixtures: their size, the regions that just one runs, and the values masked.
    pub fixture_bytes: u64,
    pub regions_alone: u64,
    pub masked: u64,
}

#[derive(Serialize, Deserialize, Clone, Debug)]
pub struct FailedTest {
    pub name: String,
    /// A phrase that follows the name, such as "timed out".
    pub outcome: String,
    /// How its output differs from its golden, if that is why it failed.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub diff: Option<String>,
}

#[derive(Serialize, Deserialize, Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Coverage {
    pub lines: Tally,
    /// `None` for LCOV input.
    pub regions: Option<Tally>,
}

#[derive(Serialize, Deserialize, Clone, Debug)]
pub struct FunctionPlace {
    pub file: Utf8PathBuf,
    pub line: u32,
    pub name: String,
}

/// Golden items are covered too.
#[derive(Serialize, Deserialize, Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Tally {
    pub total: u64,
    pub covered: u64,
    pub golden: u64,
}

#[derive(Serialize, Deserialize, Clone, Debug)]
pub struct FileRow {
    pub file: Utf8PathBuf,
    /// Of the source as it was measured.
    pub digest: Option<String>,
    pub lines: Tally,
    pub regions: Option<Tally>,
}

#[derive(Serialize, Deserialize, Clone, Debug)]
pub struct FunctionRow {
    pub file: Utf8PathBuf,
    pub line: u32,
    pub name: String,
    pub calls: u64,
    pub lines: Tally,
    pub regions: Option<Tally>,
}

#[derive(Serialize, Deserialize, Clone, Debug)]
pub struct FixtureRow {
    pub name: String,
    pub input: Option<Utf8PathBuf>,
    #[serde(default)]
    pub goldens: Vec<Utf8PathBuf>,
    /// Of the test's function, where it has no input.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub place: Option<Place>,
    /// Of its input or, where it has none, of its goldens.
    pub bytes: Option<u64>,
    pub regions: u64,
    /// The regions that no other test runs.
    pub alone: u64,
    pub masked: u64,
}

impl Report {
    /// Whether a reviewer of the change has anything to look at.
    pub fn needs_attention(&self) -> bool {
        let has_open_mutants = self.verify.as_ref().is_some_and(|verification| {
            verification.count(MutantOutcome::Missed) + verification.count(MutantOutcome::Untried)
                > 0
        });
        self.partial || has_open_mutants || self.delta.as_ref().is_none_or(Delta::needs_attention)
    }

    /// The gaps that are worth a test, the most rewarding first.
    pub fn worthwhile_gaps(&self) -> impl Iterator<Item = &Gap> {
        self.gaps.iter().filter(|gap| gap.reach != Reach::LowValue)
    }

    /// The input file of the golden test with this name, if it has one.
    pub fn input_of(&self, name: &str) -> Option<&Utf8PathBuf> {
        self.fixture(name)?.input.as_ref()
    }

    /// Where the golden test with this name is written, if it has no input file.
    pub fn place_of(&self, name: &str) -> Option<&Place> {
        self.fixture(name)?.place.as_ref()
    }

    fn fixture(&self, name: &str) -> Option<&FixtureRow> {
        self.fixtures
            .binary_search_by(|row| row.name.as_str().cmp(name))
            .ok()
            .map(|index| &self.fixtures[index])
    }
}

impl Coverage {
    /// Its regions or, where it has none, its lines.
    pub fn finest(self) -> Tally {
        self.regions.unwrap_or(self.lines)
    }

    /// How many of those never ran.
    pub fn missed(self) -> u64 {
        self.finest().missed()
    }
}

impl FileRow {
    pub fn coverage(&self) -> Coverage {
        Coverage { lines: self.lines, regions: self.regions }
    }
}

impl FunctionRow {
    pub fn coverage(&self) -> Coverage {
        Coverage { lines: self.lines, regions: self.regions }
    }
}

impl Tally {
    /// Of one line or region.
    pub fn of(covered: bool, golden: bool) -> Self {
        Self { total: 1, covered: covered.into(), golden: golden.into() }
    }

    pub fn missed(self) -> u64 {
        self.total.saturating_sub(self.covered)
    }
}

impl std::ops::AddAssign for Tally {
    fn add_assign(&mut self, other: Self) {
        self.total += other.total;
        self.covered += other.covered;
        self.golden += other.golden;
    }
}

impl std::iter::Sum for Tally {
    fn sum<I: Iterator<Item = Self>>(tallies: I) -> Self {
        let mut sum = Self::default();
        for tally in tallies {
            sum += tally;
        }
        sum
    }
}
