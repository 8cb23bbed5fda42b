//! What passes between a test binary and `cargo-goldcov`. Users install the two separately.

use std::io::Write;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

/// Raised whenever a message changes in a way that the other side could misread.
pub const VERSION: u32 = 1;

/// Names a file to which the harness appends one JSON [`Message`] per line.
pub const EVENTS_VAR: &str = "GOLDCOV_EVENTS";

/// Has the same value in all test processes of one run.
pub const RUN_VAR: &str = "GOLDCOV_RUN";

/// A body, and the version that it is written in.
#[derive(Serialize, Deserialize)]
pub struct Message<T> {
    /// The sender's [`VERSION`].
    pub protocol: u32,
    /// What it has to say.
    pub body: T,
}

/// Something that a test binary did.
#[derive(Serialize, Deserialize, Clone, Debug)]
#[serde(rename_all = "kebab-case")]
pub enum Event {
    /// A test used a golden.
    Compared(Comparison),
    /// A binary has this suite.
    Suite(SuiteInfo),
}

/// A suite, and where its inputs are.
#[derive(Serialize, Deserialize, Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct SuiteInfo {
    /// Its name.
    pub name: String,
    /// The absolute path of the glob's fixed prefix.
    pub folder: PathBuf,
    /// The rest of the glob.
    pub pattern: String,
    /// What its inputs are.
    pub kind: SuiteKind,
}

/// What a suite's inputs are.
#[derive(Serialize, Deserialize, Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[serde(rename_all = "kebab-case")]
pub enum SuiteKind {
    /// UTF-8.
    Text,
    /// Anything.
    Bytes,
    /// Command cases.
    Commands,
}

/// One use of a golden.
#[derive(Serialize, Deserialize, Clone, Debug)]
pub struct Comparison {
    /// The test's name.
    pub test: String,
    /// The process that it ran in, since two binaries may use one name.
    pub process: u32,
    /// The golden's absolute path.
    pub golden: PathBuf,
    /// The fixture, for a test of a suite.
    pub fixture: Option<Fixture>,
    /// Whether the output was held to the golden, which an expected failure's is not.
    pub pinned: bool,
    /// Whether the golden was written.
    pub updated: bool,
    /// How many values the masks replaced.
    pub masked: usize,
}

/// An input of a suite.
#[derive(Serialize, Deserialize, Clone, Debug)]
pub struct Fixture {
    /// The suite's name.
    pub suite: String,
    /// The input's absolute path.
    pub input: PathBuf,
    /// Whether it is a command case.
    pub command: bool,
    /// Whether the input contains a declared secret, and so must not be shown.
    pub holds_secret: bool,
}

/// Tells the tool of an event, if it is listening.
pub(crate) fn emit(event: impl FnOnce() -> Event) -> Result<(), String> {
    let Some(path) = std::env::var_os(EVENTS_VAR).map(PathBuf::from) else { return Ok(()) };
    let append = || {
        let mut line = serde_json::to_vec(&Message { protocol: VERSION, body: event() })?;
        line.push(b'\n');
        // One write to a file in append mode does not interleave with those of other tests.
        std::fs::File::options().append(true).create(true).open(&path)?.write_all(&line)
    };
    append().map_err(crate::files::failed("write to", &path))
}
