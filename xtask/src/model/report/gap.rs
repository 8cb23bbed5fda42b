//! A gap, as reports show it.

use camino::Utf8PathBuf;
use serde::{Deserialize, Serialize};

use crate::model::span::Place;

/// Neighbouring regions that one cause keeps from running.
#[derive(Serialize, Deserialize, Clone, Debug)]
pub struct Gap {
    pub file: Utf8PathBuf,
    pub line: u32,
    pub end_line: u32,
    /// In bytes, from 1.
    pub column: u32,
    pub function: Option<String>,
    pub kind: GapKind,
    /// Its code on one line, shortened.
    pub source: String,
    /// The condition or pattern that decides entry.
    pub guard: Option<String>,
    /// What the pattern is matched against.
    pub subject: Option<String>,
    pub guard_line: Option<u32>,
    /// The guard's outcome that was never seen.
    pub needs: Option<Needs>,
    /// Rust literals on both sides of the guard's boundaries.
    pub values: Vec<String>,
    pub reach: Reach,
    /// Whether its file says that a program wrote it. Its reach is then of low value.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub generated: bool,
    /// Its own regions (or lines, for LCOV).
    pub regions: u64,
    /// Those, and the regions of the gaps that are behind it.
    pub gain: u64,
    /// The gap that would call this function, or make the variant that this arm matches.
    pub behind: Option<Place>,
    /// Golden tests that reach the guard, best first.
    pub candidates: Vec<String>,
    /// Their input files.
    #[serde(default)]
    pub inputs: Vec<Utf8PathBuf>,
    /// Other tests that reach it or, for unpinned code, that run it.
    pub tests: Vec<String>,
    /// In a delta, those of its lines that were added or edited and that never ran, with the code of the first.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub changed: Option<ChangedPart>,
    /// What `suggest` has shown of it since its function last changed.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub search: Option<GapSearch>,
}

#[derive(Serialize, Deserialize, Clone, Debug)]
pub struct ChangedPart {
    /// The first and last line of each stretch.
    pub stretches: Vec<(u32, u32)>,
    /// How many lines with code those have.
    pub lines: u64,
    /// The first stretch on one line, shortened.
    pub source: String,
}

#[derive(Serialize, Deserialize, Clone, Copy, Debug, Default)]
pub struct GapSearch {
    /// How many runs came as far as its guard, or as that of the gap that it is behind.
    pub runs: u64,
    pub entered: bool,
}

/// The headings that gaps are listed under, in order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum GapClass {
    Input,
    Call,
    Unknown,
    /// It seemed to need only a new input, but a long search found none.
    Resisted,
    LowValue,
}

/// After this many runs at its guard, a gap that none entered counts as searched hard.
const HARD_SEARCH: u64 = 1000;

#[derive(Serialize, Deserialize, Clone, Copy, Debug, PartialEq, Eq)]
#[serde(rename_all = "kebab-case")]
pub enum GapKind {
    Function,
    Closure,
    /// Of an `if` or a `let … else`.
    Branch,
    #[serde(rename = "match-arm")]
    Arm,
    /// One alternative of an or-pattern.
    Pattern,
    #[serde(rename = "loop-body")]
    Loop,
    /// The error path of a `?`.
    #[serde(rename = "?")]
    QuestionMark,
    /// The right side of `&&` or `||`.
    Condition,
    /// What follows something that always left early.
    Rest,
    /// Code with no cause that the syntax shows.
    Statement,
}

/// In JSON, `true` and `false` are booleans and the rest are strings.
#[derive(Serialize, Deserialize, Clone, Copy, Debug, PartialEq, Eq)]
#[serde(into = "SavedNeeds", try_from = "SavedNeeds")]
pub enum Needs {
    True,
    False,
    Match,
    /// An `Err` or a `None`.
    Failure,
    Success,
    /// An element, or a value to pass on.
    Item,
    /// Running to its end, without leaving early.
    End,
}

/// What it would probably take to enter a gap. The most promising comes first.
#[derive(Serialize, Deserialize, Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[serde(rename_all = "kebab-case")]
pub enum Reach {
    /// A new input.
    Input,
    /// Another call, option or environment.
    Call,
    /// There is no Rust source to judge by.
    Unknown,
    /// Nothing worth a test: `Debug`, `unreachable!`, a failed write, code that only the compiler runs.
    #[serde(rename = "dull")]
    LowValue,
}

#[derive(Serialize, Deserialize, PartialEq)]
#[serde(untagged)]
enum SavedNeeds {
    Boolean(bool),
    Word(String),
}

impl From<Needs> for SavedNeeds {
    fn from(needs: Needs) -> Self {
        match needs {
            Needs::True => Self::Boolean(true),
            Needs::False => Self::Boolean(false),
            Needs::Match => Self::Word("match".into()),
            Needs::Failure => Self::Word("failure".into()),
            Needs::Success => Self::Word("success".into()),
            Needs::Item => Self::Word("item".into()),
            Needs::End => Self::Word("end".into()),
        }
    }
}

impl TryFrom<SavedNeeds> for Needs {
    type Error = &'static str;

    fn try_from(saved: SavedNeeds) -> Result<Self, Self::Error> {
        let all = [
            Self::True,
            Self::False,
            Self::Match,
            Self::Failure,
            Self::Success,
            Self::Item,
            Self::End,
        ];
        all.into_iter()
            .find(|needs| SavedNeeds::from(*needs) == saved)
            .ok_or("an unknown value of `needs`")
    }
}

impl Gap {
    pub fn class(&self) -> GapClass {
        match (self.reach, self.search) {
            (Reach::Input, Some(GapSearch { runs: HARD_SEARCH.., entered: false })) => {
                GapClass::Resisted
            }
            (Reach::Input, _) => GapClass::Input,
            (Reach::Call, _) => GapClass::Call,
            (Reach::Unknown, _) => GapClass::Unknown,
            (Reach::LowValue, _) => GapClass::LowValue,
        }
    }
    pub fn lines(&self) -> std::ops::RangeInclusive<u32> {
        self.line..=self.end_line
    }
}
