//! What `suggest` found, as it is shown and as suggestions are kept.

use std::collections::BTreeMap;

use base64::prelude::{BASE64_STANDARD, Engine};
use camino::Utf8PathBuf;
use serde::{Deserialize, Serialize};

use super::{Gap, Stretch};

#[derive(Serialize, Default)]
pub struct Search {
    pub seed: u64,
    pub runs: u64,
    pub seconds: f64,
    pub interrupted: bool,
    /// Inputs that break the code.
    pub findings: Vec<Finding>,
    /// The most valuable first.
    pub suggestions: Vec<Suggestion>,
    pub dropped: Vec<Dropped>,
    /// The regions that were entered, but by no input within `--max`.
    pub regions_left_out: u64,
    pub open: Vec<OpenGap>,
}

#[derive(Serialize, Deserialize, Clone)]
pub struct Suggestion {
    pub suite: String,
    /// Where the input goes if it is accepted.
    pub fixture: Utf8PathBuf,
    pub input: Content,
    /// Where its output goes.
    pub golden: Utf8PathBuf,
    /// What the code does today.
    pub output: Content,
    /// Any further outputs, by their goldens.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub other_goldens: BTreeMap<Utf8PathBuf, Content>,
    /// The regions that it adds to those of the suggestions before it.
    pub regions: u64,
    /// The gaps that those are in, the largest part first.
    pub gaps: Vec<Gap>,
    /// How many of them are in each of those.
    pub regions_by_gap: Vec<u64>,
}

#[derive(Serialize)]
pub struct Finding {
    pub suite: String,
    pub kind: FindingKind,
    pub message: String,
    pub input: Content,
    /// Where the input is saved.
    pub file: Utf8PathBuf,
}

#[derive(Serialize, Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[serde(rename_all = "kebab-case")]
pub enum FindingKind {
    Panic,
    StackOverflow,
    OutOfMemory,
    Abort,
    Hang,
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
    /// It cannot be a fixture, for this reason.
    Refused(String),
    Finding {
        kind: FindingKind,
        message: String,
    },
}

/// In JSON, a string or, if it is not UTF-8, `{ "base64": … }`.
#[derive(Serialize, Deserialize, Clone)]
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
}

impl FindingKind {
    pub fn name(self) -> &'static str {
        match self {
            Self::Panic => "panic",
            Self::StackOverflow => "stack overflow",
            Self::OutOfMemory => "runaway allocation",
            Self::Abort => "abort",
            Self::Hang => "hang",
        }
    }
}
