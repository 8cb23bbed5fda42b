//! How a turn of a loop ended, and what that means.

use std::time::Duration;

use anstream::adapter::strip_str;
use goldcov::tool::protocol::PinnedOutput;

use crate::model::report::FindingKind;
use crate::suggest::code::Code;
use crate::suggest::trial::{TrialOutcome, on_one_line};
use crate::support::redact;
use crate::workspace::project::Project;

/// The signal by which the driver ends a turn that is out of time.
const ALARM: &str = "signal 14";
const PANIC: &str = "panicked at ";
/// What stands for a panic's place where a test fails by its result.
const RETURNED: &str = "the test returned an error";

/// What a loop does with the goldens of a new input.
#[derive(Clone, Debug, PartialEq)]
pub struct GoldenUse {
    pub at_first: AtFirst,
    /// Whether it writes them. If not, the nearest thing to an output is its complaint.
    pub are_written: bool,
    /// The first line of how it fails for want of them, if it does.
    pub complaint: Option<String>,
}

/// How the goldens of a trial input look before they are written.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum AtFirst {
    Missing,
    Empty,
}

pub struct Answer {
    pub ending: Ending,
    stderr: String,
    /// Sorted by their paths, which are their names.
    pub goldens: Vec<PinnedOutput>,
}

#[derive(PartialEq)]
pub enum Ending {
    /// It came to the next fixture, or to the end of the test.
    Done,
    Program,
    TimedOut,
    Exited(String),
    Killed(String),
}

impl Answer {
    pub fn new(fields: Vec<Vec<u8>>, project: &Project) -> Self {
        let mut fields = fields.into_iter();
        let text = |field: Option<Vec<u8>>| {
            String::from_utf8_lossy(&field.unwrap_or_default()).into_owned()
        };
        let (ending, stderr, mut goldens) = (text(fields.next()), text(fields.next()), Vec::new());
        while let (path, Some(bytes)) = (text(fields.next()), fields.next()) {
            goldens.push(PinnedOutput {
                name: Some(project.relative(path.as_str().into()).into()),
                bytes,
            });
        }
        // A message is easier to read with paths from the root on.
        let stderr = stderr.replace(project.root.join("").as_str(), "");
        goldens.sort_by(|a, b| a.name.cmp(&b.name));
        let ending = match ending.as_str() {
            "next" | "exit 0" => Ending::Done,
            "program" => Ending::Program,
            ALARM => Ending::TimedOut,
            other => match other.strip_prefix("exit ") {
                Some(code) => Ending::Exited(code.to_owned()),
                None => Ending::Killed(ending),
            },
        };
        Self { ending, stderr, goldens }
    }

    pub fn timed_out() -> Self {
        Self { ending: Ending::TimedOut, stderr: String::new(), goldens: Vec::new() }
    }

    /// How the test failed, with the place alone on the first line.
    pub fn failure(&self) -> Option<String> {
        failure_in(&self.stderr)
    }

    pub fn outcome(self, usual: &GoldenUse, timeout: Duration, code: Code) -> TrialOutcome {
        let failure = self.failure();
        match (&self.ending, &failure) {
            (Ending::Program, _) => return TrialOutcome::Refused(STARTS_A_PROGRAM.to_owned()),
            (Ending::TimedOut, _) => return TrialOutcome::hang(timeout),
            (Ending::Killed(status), _) | (Ending::Exited(status), None) => {
                return TrialOutcome::crash(&format!("{status}\n{}", self.stderr));
            }
            _ => {}
        }
        let failure = failure.unwrap_or_default();
        let (first_line, message) = failure.split_once('\n').unwrap_or((&failure, ""));
        if !failure.is_empty() && usual.complaint.as_deref() != Some(first_line) {
            let place = first_line.strip_prefix(PANIC).map(|place| place.trim_end_matches(':'));
            let is_assertion = place.is_none_or(|place| code.is_in_tests(place));
            let kind = if is_assertion { FindingKind::Assertion } else { FindingKind::Panic };
            return TrialOutcome::Broke(kind, failure);
        }
        let outputs = match usual.are_written {
            true => self.goldens,
            false => vec![PinnedOutput { name: None, bytes: message.into() }],
        };
        if outputs.is_empty() {
            TrialOutcome::Refused("the test writes no golden for it".to_owned())
        } else if outputs.iter().any(|output| redact::holds_secret(&output.bytes)) {
            TrialOutcome::Refused("its output holds a declared secret".to_owned())
        } else {
            TrialOutcome::Ran(outputs)
        }
    }
}

pub const STARTS_A_PROGRAM: &str =
    "it starts another program, which could do anything with a trial input";

/// The first panic that a test has printed, or the error that it returned.
pub fn failure_in(stderr: &str) -> Option<String> {
    let failure = match stderr.find(PANIC) {
        Some(start) => stderr[start..].to_owned(),
        None => {
            let error = stderr
                .split_once("\nError: ")
                .map(|(_, error)| error)
                .or(stderr.strip_prefix("Error: "))?;
            // Its first word is the nearest thing to a place.
            let word = error.split(|c: char| !c.is_alphabetic()).find(|word| !word.is_empty());
            format!("{RETURNED} (\"{}…\"):\n{error}", word.unwrap_or_default())
        }
    };
    let message = failure.split("\nnote: run with `RUST_BACKTRACE").next().unwrap_or_default();
    Some(strip_str(message.trim_end()).to_string())
}

/// A failure's place, and the first line of its message.
pub fn in_brief(failure: &str) -> String {
    on_one_line(failure, 2)
}
