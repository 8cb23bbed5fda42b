//! What a change did to coverage, as reports show it. All lines are numbered as in the head.

use std::collections::BTreeMap;

use camino::Utf8PathBuf;
use serde::{Deserialize, Serialize};

use super::{Change, EditGroup, Gap, Tally};

#[derive(Serialize, Deserialize, Clone, Debug, Default)]
pub struct Delta {
    /// The commit compared with.
    pub base: String,
    /// The lines with code that the change added or edited.
    pub patch: Tally,
    pub patch_regions: Option<Tally>,
    /// Those of the lines that never ran.
    pub misses: Vec<Lines>,
    /// The gaps in them, those with the most such lines first.
    pub gaps: Vec<Gap>,
    /// Why the two sides cannot be compared, in which case the next five fields are empty.
    pub withheld: Option<String>,
    /// Unchanged lines that no test runs any more, each with tests that did.
    pub lost: Vec<LineWithTests>,
    /// Unchanged lines that run for the first time, each with tests that do.
    pub gained: Vec<LineWithTests>,
    /// Unchanged lines that are still covered, each with golden tests that no longer run it.
    pub no_longer_golden: Vec<LineWithTests>,
    /// The base's lines.
    pub before: Option<Tally>,
    /// The change in the share of lines covered, in percentage points.
    pub points: Option<f64>,
    /// The files whose code or coverage changed.
    pub files: Vec<FileDelta>,
    /// The files with changed product code that has no coverage data.
    pub not_measured: Vec<Utf8PathBuf>,
    /// That code, with the reasons.
    #[serde(default, alias = "never_compiled")]
    pub unmeasured: Vec<Unmeasured>,
    /// How many new lines only declare a type, an import or a module, and so have nothing to run.
    #[serde(default)]
    pub declaration_lines: u64,
    /// How many changed lines are left out by an `LCOV_EXCL` comment.
    #[serde(default)]
    pub excluded_lines: u64,
    /// How many lines of product code were removed, with nothing in their place.
    #[serde(default)]
    pub removed_lines: u64,
    /// Unchanged lines that a test runs in some runs and not in others, each with that test.
    #[serde(default)]
    pub unsteady: Vec<LineWithTests>,
    pub goldens: Vec<EditGroup>,
    /// New and changed goldens that are over budget, with their sizes.
    pub oversized: BTreeMap<Utf8PathBuf, u64>,
    /// Goldens that no test uses, and that one used in the base or that the change adds.
    #[serde(default)]
    pub orphans: Vec<Utf8PathBuf>,
    /// The changed files that tests read or embed, other than the `goldens`. Any of them may hold expected output.
    #[serde(default)]
    pub read_by_tests: Vec<ChangedFile>,
    /// Why goldcov could not see all that the tests read, if that leaves a doubt about a changed file.
    #[serde(default)]
    pub unwatched: Option<String>,
    /// The changed files that are in that doubt.
    #[serde(default)]
    pub maybe_read_by_tests: Vec<ChangedFile>,
    /// New files that no test read, in folders where tests read others of their kind.
    #[serde(default)]
    pub unread: Vec<Utf8PathBuf>,
    /// With `--verify`: the changed lines that tests run, and for which no mutant was tried to its end.
    #[serde(default)]
    pub unchecked: Vec<Lines>,
    /// How many lines those are.
    #[serde(default)]
    pub unchecked_lines: u64,
    /// Sentences on code that ran in the base and is not counted there, so that a lost line may not show.
    #[serde(default)]
    pub uncounted_in_base: Vec<String>,
    /// The source files that `exclude` in `goldcov.toml` leaves out, and did not in the base.
    #[serde(default)]
    pub newly_excluded: Vec<Utf8PathBuf>,
    /// Whether more tests are ignored than in the base. A test that is gone may then only be ignored.
    #[serde(default)]
    pub ignores_more_tests: bool,
    /// Whether the workspace has examples, which `cargo test` builds, and it is not known that they still compile.
    #[serde(default)]
    pub without_examples: bool,
    /// Whether a flag or a filter left out tests other than doctests.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub of_some_tests: bool,
    /// Source files that differ from the commit that is checked out.
    pub uncommitted: Vec<Utf8PathBuf>,
}

/// A changed file that is neither code nor known to be a golden.
#[derive(Serialize, Deserialize, Clone, Debug)]
pub struct ChangedFile {
    pub file: Utf8PathBuf,
    pub change: Change,
    /// Whether it is the input of a fixture.
    pub input: bool,
}

/// Lines of which nothing says whether they ran.
#[derive(Serialize, Deserialize, Clone, Debug)]
pub struct Unmeasured {
    pub file: Utf8PathBuf,
    /// 0 where it is the whole file or submodule, whose lines were not compared.
    pub line: u32,
    #[serde(default)]
    pub end_line: u32,
    /// How many lines between those two have code or, in a delta, changed.
    #[serde(default)]
    pub lines: u64,
    pub function: Option<String>,
    #[serde(default)]
    pub reason: Reason,
}

#[derive(Serialize, Deserialize, Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
#[serde(rename_all = "kebab-case")]
pub enum Reason {
    /// A `cfg` or a feature left it out of the build.
    #[default]
    NotCompiled,
    /// It was compiled, and the coverage has no count for it.
    NoData,
    /// Its package is not among those whose tests ran, or is not a member of the workspace.
    OtherPackage,
    /// Its file is outside the workspace's folder, or is a link to a file there.
    Outside,
    /// It is in a macro or in a call of one, and has no count.
    Macro,
    Constant,
    /// It edits a type, an import or an attribute.
    Declaration,
    /// The file is not Rust that goldcov can parse.
    Unparsed,
    /// The product takes the file in with `include_str!`, `include_bytes!` or `include!`.
    Embedded,
    /// It is part of a build script, which may change the code that is compiled.
    BuildScript,
    /// It is a submodule, and is at another commit or has changes of its own.
    Submodule,
    /// The file differs from the base's, but git does not have it.
    Untracked,
    /// The file was saved after the tests were built, so their counts are of another text.
    EditedSince,
}

impl Delta {
    /// A new golden and an edited declaration are what a change is expected to have.
    pub fn needs_attention(&self) -> bool {
        self.patch.missed() + self.patch_regions.map_or(0, Tally::missed) + self.excluded_lines > 0
            || self.withheld.is_some()
            || !self.lost.is_empty()
            || !self.no_longer_golden.is_empty()
            || !self.oversized.is_empty()
            || !self.orphans.is_empty()
            || !self.unread.is_empty()
            || !self.newly_excluded.is_empty()
            || self.read_by_tests.iter().any(|file| file.change == Change::Changed)
            || self.unmeasured.iter().any(|code| code.reason != Reason::Declaration)
            || self.goldens.iter().any(|group| group.change != Change::Added)
    }
}

impl ChangedFile {
    /// Whether it only came or went with a fixture, whose goldens then stand for it.
    pub fn is_whole_input(&self) -> bool {
        self.input && self.change != Change::Changed
    }
}

impl Unmeasured {
    /// For a file or a submodule as a whole.
    pub fn whole(file: Utf8PathBuf, reason: Reason) -> Self {
        Self { file, line: 0, end_line: 0, lines: 0, function: None, reason }
    }
}

/// Consecutive lines with code.
#[derive(Serialize, Deserialize, Clone, Debug)]
pub struct Lines {
    pub file: Utf8PathBuf,
    pub line: u32,
    pub end_line: u32,
}

/// A line whose text stayed and whose coverage did not.
#[derive(Serialize, Deserialize, Clone, Debug)]
pub struct LineWithTests {
    pub file: Utf8PathBuf,
    pub line: u32,
    /// The best few.
    pub tests: Vec<String>,
    /// How many others there are.
    #[serde(default)]
    pub more_tests: u64,
    /// How many of all those the change has deleted.
    #[serde(default)]
    pub deleted_tests: u64,
}

#[derive(Serialize, Deserialize, Clone, Debug, Default)]
pub struct FileDelta {
    pub file: Utf8PathBuf,
    pub renamed_from: Option<Utf8PathBuf>,
    /// Its lines on each side, where that side has it.
    pub before: Option<Tally>,
    pub after: Option<Tally>,
    pub points: Option<f64>,
    pub patch: Tally,
    /// The lines of the patch, as first and last of each stretch.
    pub changed: Vec<(u32, u32)>,
}
