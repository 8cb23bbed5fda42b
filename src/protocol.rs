//! All that passes between a test binary and `cargo-goldcov`: variables, events, a worker's frames,
//! and the files that describe a pending output.
//!
//! Users install the two separately, so each piece of JSON is a [`Message`] with its version.

use std::collections::BTreeMap;
use std::io::{self, BufRead, Write};
use std::path::{Path, PathBuf};

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::layout::GoldenRule;

/// Raised whenever a message changes in a way that the other side could misread.
pub const VERSION: u32 = 2;

/// Names a file to which the harness appends one JSON [`Message`] per line.
pub const EVENTS_VAR: &str = "GOLDCOV_EVENTS";

/// Has the same value in all test processes of one run.
pub const RUN_VAR: &str = "GOLDCOV_RUN";

/// The user's own target folder, where the tool has set `CARGO_TARGET_DIR` to that of its build.
pub const TARGET_DIR_VAR: &str = "GOLDCOV_TARGET_DIR";

/// Is `1` when a test must neither write nor delete pending files and failed outputs.
pub const NO_PENDING_VAR: &str = "GOLDCOV_NO_PENDING";

/// Is `1` when a test runs without its validators, to show which code made its output.
pub const NO_VALIDATORS_VAR: &str = "GOLDCOV_NO_VALIDATORS";

/// Says which mutant is on, in a build that `verify` made.
pub const MUTANT_VAR: &str = "GOLDCOV_MUTANT";

/// Names the file to which such a build logs the mutants that it reaches.
pub const PROBE_LOG_VAR: &str = "GOLDCOV_PROBE_LOG";

/// Names the file through which `suggest` turns the mutants of such a build on and off.
pub const SWITCHES_VAR: &str = "GOLDCOV_SWITCHES";

/// A body, and the version that it is written in.
#[derive(Serialize, Deserialize)]
pub struct Message<T> {
    /// The sender's [`VERSION`].
    pub protocol: u32,
    /// What it has to say.
    pub body: T,
}

/// `body` as the JSON of a [`Message`].
pub(crate) fn encode(body: impl Serialize) -> serde_json::Result<Vec<u8>> {
    serde_json::to_vec(&Message { protocol: VERSION, body })
}

/// The body of the [`Message`] in a file. `None` if that is missing, damaged or of another version.
pub(crate) fn read_message<T: DeserializeOwned>(path: &Path) -> Option<T> {
    let message: Message<T> = serde_json::from_slice(&std::fs::read(path).ok()?).ok()?;
    if message.protocol == VERSION { Some(message.body) } else { None }
}

/// The hidden file beside a pending output, which says what the output was made from. Its paths are
/// relative to the workspace's root where they lie below it.
#[derive(Serialize, Deserialize)]
pub(crate) struct Companion {
    pub golden_path: PathBuf,
    /// The digest of the golden that the output differed from.
    pub golden: Option<u64>,
    pub holds_secret: bool,
    /// The digest of the output.
    pub output: u64,
    pub inputs: Vec<(PathBuf, Option<u64>)>,
    /// The file with the test binary's [`Provenance`], which all of its pending outputs share.
    pub sources: PathBuf,
}

/// The sources of a test binary, of the project's crates that it links, and of the programs that it may run.
#[derive(Serialize, Deserialize)]
pub struct Provenance {
    /// The root of the workspace.
    pub(crate) root: PathBuf,
    /// By path, which is relative to the root where it lies below that.
    pub(crate) files: BTreeMap<PathBuf, FileContent>,
}

/// What a source file held when a test binary was built.
#[derive(Serialize, Deserialize, Clone, Copy, PartialEq)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum FileContent {
    Digest(u64),
    Missing,
    /// What the compiler read is no longer there to be looked at.
    EditedAfterBuild,
    /// The root of a crate whose other files are not known, since cargo's record of it was not found.
    Untraced,
}

/// Why an output cannot be accepted.
#[cfg(feature = "tool")]
#[derive(Clone)]
pub enum Outdated {
    /// This file has changed since the output was made.
    Changed(PathBuf),
    /// No record was found of what this crate or test binary was built from.
    Untraced(PathBuf),
}

/// Something that a test binary did.
#[derive(Serialize, Deserialize, Clone, Debug)]
#[serde(rename_all = "kebab-case")]
pub enum Event {
    /// A test used a golden.
    Compared(Comparison),
    /// A binary has this suite.
    Suite(SuiteInfo),
    /// This value must not be shown.
    Secret(String),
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
    /// Where its goldens are.
    pub goldens: GoldenRule,
    /// What its inputs are.
    pub kind: SuiteKind,
    /// Whether its function is told an input's path, so that the output may depend on it.
    pub takes_path: bool,
    /// Whether it may be run on inputs that nobody has looked at.
    pub searchable: bool,
    /// The slowest sort of check that it has.
    pub checks: Checks,
}

/// What must hold of a suite's outputs, from the cheapest to check to the dearest.
#[derive(Serialize, Deserialize, Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[serde(rename_all = "kebab-case")]
pub enum Checks {
    /// Nothing.
    None,
    /// A text or a JSON value.
    Requirements,
    /// A validator that is a function.
    Functions,
    /// A validator that is a program.
    Programs,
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
    /// What came of it.
    pub verdict: Verdict,
    /// How many values the masks replaced.
    pub masked: usize,
    /// Whether each JSON mask found its path.
    pub masks: Vec<MaskUse>,
    /// While mutants are tried, a digest of the values that each mask replaced, by its name.
    pub hidden: BTreeMap<String, u64>,
    /// Whether a validator ran that may have run the project's code.
    pub validated: bool,
    /// Whether its rules have a secret, which the golden may hold from before it was declared.
    pub has_secrets: bool,
}

/// What came of a comparison.
#[derive(Serialize, Deserialize, Clone, Debug, PartialEq)]
#[serde(rename_all = "kebab-case")]
pub enum Verdict {
    /// The output equals the golden.
    Matched,
    /// The golden was written.
    Updated,
    /// The output differs, as that of a known bug should. So it is not held to the golden.
    ExpectedFailure,
    /// The test must fail, with this message.
    Failed(String),
}

/// What one JSON mask found in one output.
#[derive(Serialize, Deserialize, Clone, Debug)]
pub struct MaskUse {
    /// A place in the source, or a case's file.
    pub declared_at: String,
    /// The mask's JSON path.
    pub path: String,
    /// Whether the output has that path.
    pub matched: bool,
    /// If it has not, its path that is most like it.
    pub nearest: Option<String>,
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

/// Names a suite, which the binary then serves in place of running tests. It first sends a frame
/// with a [`Message`] of `()`, and then answers each frame on its stdin with one on its stdout.
pub const WORKER_VAR: &str = "GOLDCOV_WORKER";

/// The file that a worker's inputs stand for, if there is one. A case finds its `.in` folder by it.
pub const WORKER_INPUT_VAR: &str = "GOLDCOV_WORKER_INPUT";

/// Starts each frame, so that it can be found among whatever the code under test prints.
/// A [`Tag`] follows, then a length in four little-endian bytes, then that many bytes.
pub const FRAME: &[u8] = b"\xff\x00goldcov\x00\xfe";

/// What one golden of an input would hold.
#[derive(Serialize, Deserialize, Clone, Debug, PartialEq)]
pub struct PinnedOutput {
    /// `None` for the one output of a function that has no others.
    pub name: Option<String>,
    /// Masked, and free of secrets.
    pub bytes: Vec<u8>,
}

/// What a frame holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Tag {
    /// The first frame.
    Hello,
    /// An input to run, as fast as can be.
    Probe,
    /// An input to run through the masks and checks too.
    Pin,
    /// Give the outputs of the last `Probe` to the validators.
    Validate,
    /// It ran. After `Probe`, with its outputs in one piece and unmasked. After `Pin`, with a [`Message`]
    /// that lists each [`PinnedOutput`].
    Ran,
    /// After `Probe`: it gave an `Err` or a failing status, with the message or the code.
    Erred,
    /// With the message.
    Panicked,
    /// A command was ended by a signal. With that and its stderr.
    Crashed,
    /// It cannot be a fixture, for this reason.
    Refused,
    /// After `Validate`: a validator's number on one line, and then its complaint.
    Rejected,
}

impl Tag {
    /// The tag that is written as `byte`.
    pub fn of(byte: u8) -> Option<Self> {
        [
            Self::Hello,
            Self::Probe,
            Self::Pin,
            Self::Validate,
            Self::Ran,
            Self::Erred,
            Self::Panicked,
            Self::Crashed,
            Self::Refused,
            Self::Rejected,
        ]
        .get(usize::from(byte))
        .copied()
    }
}

/// Sends one frame.
pub fn write_frame(out: &mut impl Write, tag: Tag, content: &[u8]) -> io::Result<()> {
    let length = u32::try_from(content.len()).map_err(io::Error::other)?;
    out.write_all(&[FRAME, &[tag as u8], &length.to_le_bytes(), content].concat())?;
    out.flush()
}

/// Skips to the next frame, and reads it.
pub fn read_frame(input: &mut impl BufRead) -> io::Result<(Tag, Vec<u8>)> {
    loop {
        input.skip_until(FRAME[0])?;
        let mut matched = 1;
        while matched < FRAME.len()
            && *input.fill_buf()?.first().ok_or(io::ErrorKind::UnexpectedEof)? == FRAME[matched]
        {
            input.consume(1);
            matched += 1;
        }
        if matched == FRAME.len() {
            break;
        }
    }
    let mut header = [0; 5];
    input.read_exact(&mut header)?;
    let [tag, length @ ..] = header;
    let mut content = vec![0; u32::from_le_bytes(length) as usize];
    input.read_exact(&mut content)?;
    Ok((Tag::of(tag).ok_or(io::ErrorKind::InvalidData)?, content))
}

pub(crate) fn tool_is_listening() -> bool {
    std::env::var_os(EVENTS_VAR).is_some()
}

/// Tells the tool of an event, if it is listening.
pub(crate) fn emit(event: impl FnOnce() -> Event) -> Result<(), String> {
    let Some(path) = std::env::var_os(EVENTS_VAR).map(PathBuf::from) else { return Ok(()) };
    let append = || {
        let mut line = encode(event())?;
        line.push(b'\n');
        // One write to a file in append mode does not interleave with those of other tests.
        crate::platform::private_file().append(true).create(true).open(&path)?.write_all(&line)
    };
    append().map_err(crate::files::failed("write to", &path))
}
