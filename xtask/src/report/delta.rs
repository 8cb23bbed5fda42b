//! What a change did to coverage, as reports show it. All lines are numbered as in the head.

use std::collections::BTreeMap;

use camino::Utf8PathBuf;
use serde::{Deserialize, Serialize};

use super::{EditGroup, Gap, Tally};

#[derive(Serialize, Deserialize, Clone, Debug, Default)]
pub struct Delta {
    /// The commit compared with.
    pub base: String,
    /// The lines with code that the change added or edited.
    pub patch: Tally,
    pub patch_regions: Option<Tally>,
    /// Those of the lines that never ran.
    pub misses: Vec<Lines>,
    /// The gaps in them, the most rewarding first.
    pub gaps: Vec<Gap>,
    /// Why the two sides cannot be compared, in which case the next five fields are empty.
    pub withheld: Option<String>,
    /// Unchanged lines that no test runs any more, each with tests that did.
    pub lost: Vec<Moved>,
    /// Unchanged lines that run for the first time, each with tests that do.
    pub gained: Vec<Moved>,
    /// Unchanged lines that are still covered, each with golden tests that no longer run it.
    pub no_longer_golden: Vec<Moved>,
    /// The base's lines.
    pub before: Option<Tally>,
    /// The change in the share of lines covered, in percentage points.
    pub points: Option<f64>,
    /// The files whose code or coverage changed.
    pub files: Vec<FileDelta>,
    /// Files with changes in functions that were never compiled.
    pub not_measured: Vec<Utf8PathBuf>,
    /// Those functions.
    #[serde(default)]
    pub never_compiled: Vec<NeverCompiled>,
    pub goldens: Vec<EditGroup>,
    /// New and changed goldens that are over budget, with their sizes.
    pub oversized: BTreeMap<Utf8PathBuf, u64>,
    /// Source files that differ from the commit that is checked out.
    pub uncommitted: Vec<Utf8PathBuf>,
}

#[derive(Serialize, Deserialize, Clone, Debug)]
pub struct NeverCompiled {
    pub file: Utf8PathBuf,
    pub line: u32,
    /// `None` for a whole file that could not be parsed.
    pub function: Option<String>,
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
pub struct Moved {
    pub file: Utf8PathBuf,
    pub line: u32,
    pub tests: Vec<String>,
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
