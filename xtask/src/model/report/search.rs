//! What `suggest` found, as it is shown and as suggestions are kept.

use std::collections::BTreeMap;

use base64::prelude::{BASE64_STANDARD, Engine};
use camino::Utf8PathBuf;
use serde::{Deserialize, Serialize};

use super::{Gap, Mutant, Stretch};

#[derive(Serialize, Default)]
pub struct Search {
    pub seed: u64,
    pub runs: u64,
    pub seconds: f64,
    pub interrupted: bool,
    /// Inputs that break the code, or a promise that its tests make of it.
    pub findings: Vec<Finding>,
    pub preconditions: Vec<Precondition>,
    /// The most valuable first.
    pub suggestions: Vec<Suggestion>,
    pub dropped: Vec<Dropped>,
    /// The regions that were entered, but by no input within `--max`.
    pub regions_left_out: u64,
    /// Those that were not looked for, since a rejected suggestion runs them.
    pub regions_rejected: u64,
    pub open: Vec<OpenGap>,
    /// With `--mutants`, each one that was aimed at.
    pub mutants: Vec<HuntedMutant>,
    /// The loops that could not be searched, and what else a reader should know.
    pub notes: Vec<String>,
}

#[derive(Serialize, Deserialize, Clone, Default)]
#[serde(default)]
pub struct Suggestion {
    /// The suite, or the test that has the loop.
    pub suite: String,
    /// Where the input goes if it is accepted.
    pub fixture: Utf8PathBuf,
    /// The part of that path that can be changed.
    pub name: String,
    /// The fixture whose layout it follows.
    pub beside: Utf8PathBuf,
    pub input: Content,
    /// The files of options that it was run with, and that it gets a copy of.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub options: BTreeMap<Utf8PathBuf, Content>,
    /// Where its output goes.
    pub golden: Utf8PathBuf,
    /// What the code does today.
    pub output: Content,
    /// Any further outputs, by their goldens.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub other_goldens: BTreeMap<Utf8PathBuf, Content>,
    /// For [`LeftToDo::Goldens`], its further goldens, for which there is no output yet.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub unwritten_goldens: Vec<Utf8PathBuf>,
    /// Whether an output is too large to be read with care.
    pub oversized: bool,
    pub left_to_do: Option<LeftToDo>,
    /// For [`LeftToDo::Failure`], how the test fails.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub failure: Option<String>,
    /// The regions that it adds to those of the suggestions before it.
    pub regions: u64,
    /// The gaps that those are in, the largest part first.
    pub gaps: Vec<Gap>,
    /// How many of them are in each of those.
    pub regions_by_gap: Vec<u64>,
    /// The missed mutants that it catches.
    pub mutants: Vec<Mutant>,
    /// The arguments that chose the code and the tests.
    pub flags: Vec<String>,
}

/// What writing a suggestion's files does not do.
#[derive(Serialize, Deserialize, Clone, Copy, PartialEq, Eq)]
#[serde(rename_all = "kebab-case")]
pub enum LeftToDo {
    /// goldcov cannot make the test write them. The suggestion's `output` is the test's complaint.
    Goldens,
    /// No test would read the new input, since each file is named in the source or by a macro.
    Test,
    /// A test fails with any new fixture, as one does that counts them.
    Failure,
}

#[derive(Serialize, Deserialize, Clone)]
pub struct Finding {
    pub suite: String,
    /// For a loop, the fixture whose place it took.
    pub in_place_of: Option<Utf8PathBuf>,
    pub kind: FindingKind,
    pub message: String,
    pub input: Content,
    /// Where the input is saved.
    pub file: Utf8PathBuf,
    /// The arguments that chose the code and the tests.
    pub flags: Vec<String>,
}

#[derive(Serialize, Deserialize, Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[serde(rename_all = "kebab-case")]
pub enum FindingKind {
    Panic,
    StackOverflow,
    OutOfMemory,
    Abort,
    Hang,
    /// One in the test's own code.
    Assertion,
    Validator,
}

/// An assertion that is taken to say which inputs a loop is for, such as that they parse.
#[derive(Serialize)]
pub struct Precondition {
    pub suite: String,
    pub message: String,
    /// How many inputs failed it, of how many.
    pub failed: u64,
    pub runs: u64,
}

#[derive(Serialize)]
pub struct HuntedMutant {
    pub mutant: Mutant,
    pub outcome: HuntOutcome,
    /// The input that catches it, if that has a path.
    pub by: Option<Utf8PathBuf>,
    /// How many inputs reached it while it was on.
    pub runs: u64,
    /// In how many runs its value was seen to differ from the original's.
    pub runs_differing: u64,
}

#[derive(Serialize, Clone, Copy, PartialEq, Eq)]
#[serde(rename_all = "kebab-case")]
pub enum HuntOutcome {
    /// By a suggestion.
    Caught,
    /// By an input past `--max`.
    LeftOut,
    /// By a fixture that has been added since.
    AlreadyCaught,
    /// By a suggestion that was rejected.
    Rejected,
    Open,
}

#[derive(Serialize)]
pub struct Dropped {
    pub suite: String,
    pub input: Content,
    pub reason: String,
}

#[derive(Serialize)]
pub struct OpenGap {
    pub gap: Gap,
    /// How many runs reached its guard or, for a function, that of the gap before it.
    pub runs_at_guard: u64,
}

/// What `try` found out about one input.
#[derive(Serialize)]
pub struct Tried {
    /// For a loop, the fixture whose place it took.
    pub in_place_of: Option<Utf8PathBuf>,
    /// Whether flags or a filter chose the tests that it was compared with.
    pub partial: bool,
    /// The regions that it runs.
    pub ran: u64,
    /// Those of them that no test runs.
    pub regions: u64,
    /// Those that no golden test runs, and where they are.
    pub golden_regions: u64,
    pub adds: Vec<Stretch>,
    pub gaps: Vec<Gap>,
    #[serde(flatten)]
    pub verdict: Option<TryVerdict>,
}

#[derive(Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum TryVerdict {
    Output(Content),
    /// By name.
    Outputs(BTreeMap<String, Content>),
    /// How a test that writes no goldens fails for want of one.
    Complaint(Content),
    /// It cannot be a fixture, for this reason.
    Refused(String),
    Finding {
        kind: FindingKind,
        message: String,
    },
}

/// In JSON, a string or, if it is not UTF-8, `{ "base64": … }`.
#[derive(Serialize, Deserialize, Clone, Default)]
#[serde(into = "SavedContent", try_from = "SavedContent")]
pub struct Content(pub Vec<u8>);

#[derive(Serialize, Deserialize)]
#[serde(untagged)]
enum SavedContent {
    Text(String),
    Binary { base64: String },
}

impl From<Content> for SavedContent {
    fn from(content: Content) -> Self {
        String::from_utf8(content.0).map_or_else(
            |error| Self::Binary { base64: BASE64_STANDARD.encode(error.as_bytes()) },
            Self::Text,
        )
    }
}

impl TryFrom<SavedContent> for Content {
    type Error = base64::DecodeError;

    fn try_from(saved: SavedContent) -> Result<Self, Self::Error> {
        match saved {
            SavedContent::Text(text) => Ok(Self(text.into())),
            SavedContent::Binary { base64 } => BASE64_STANDARD.decode(base64).map(Self),
        }
    }
}

impl Suggestion {
    /// Each golden with its content.
    pub fn goldens(&self) -> impl Iterator<Item = (&Utf8PathBuf, &Content)> {
        std::iter::once((&self.golden, &self.output)).chain(&self.other_goldens)
    }

    /// The goldens that only the project's own command can write.
    pub fn missing_goldens(&self) -> impl Iterator<Item = &Utf8PathBuf> {
        let all = self.goldens().map(|(path, _)| path).chain(&self.unwritten_goldens);
        all.filter(|_| self.left_to_do == Some(LeftToDo::Goldens))
    }
}

impl FindingKind {
    pub fn name(self) -> &'static str {
        match self {
            Self::Panic => "panic",
            Self::StackOverflow => "stack overflow",
            Self::OutOfMemory => "runaway allocation",
            Self::Abort => "abort",
            Self::Hang => "hang",
            Self::Assertion => "failed assertion",
            Self::Validator => "failed validator",
        }
    }
}
