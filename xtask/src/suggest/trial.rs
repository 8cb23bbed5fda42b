//! What one input did.

use std::time::Duration;

use goldcov::tool::protocol::PinnedOutput;

use crate::model::report::FindingKind;
use crate::model::run::Hits;

const MAX_MESSAGE_LENGTH: usize = 300;
/// How goldcov, or the system, ends a process that holds too much memory.
const KILLED: &str = "signal 9";

#[derive(Clone)]
pub struct Trial {
    pub outcome: TrialOutcome,
    pub hits: Hits,
}

#[derive(Clone, PartialEq, Debug)]
pub enum TrialOutcome {
    /// With its outputs. Those of a loop are named by their goldens' paths.
    Ran(Vec<PinnedOutput>),
    /// A suite gave an `Err` or a failing status, with the message or the code.
    Erred(String),
    /// It cannot be a fixture, for this reason.
    Refused(String),
    /// The first line of a panic's, an assertion's or a validator's message says which one it was.
    Broke(FindingKind, String),
}

impl TrialOutcome {
    /// Whether the input could be a fixture, as far as is known.
    pub fn is_sound(&self) -> bool {
        matches!(self, Self::Ran(_) | Self::Erred(_))
    }

    /// Whether getting it took a whole timeout, or all the memory.
    pub fn is_slow(&self) -> bool {
        matches!(self, Self::Broke(FindingKind::Hang | FindingKind::OutOfMemory, _))
    }

    pub fn status(&self) -> Option<i64> {
        if let Self::Erred(code) = self { code.parse().ok() } else { None }
    }

    /// Why it is not sound.
    pub fn complaint(&self) -> Option<&str> {
        match self {
            Self::Refused(reason) | Self::Broke(_, reason) => Some(reason),
            Self::Ran(_) | Self::Erred(_) => None,
        }
    }

    pub fn hang(timeout: Duration) -> Self {
        let rounded = Duration::from_millis(timeout.as_millis() as u64);
        Self::Broke(
            FindingKind::Hang,
            format!("no answer in {}", humantime::format_duration(rounded)),
        )
    }

    /// `report` is a status on one line, then stderr. Only the runtime's own words are kept from that,
    /// since the rest may hold a secret.
    pub fn crash(report: &str) -> Self {
        let status = report.lines().next().unwrap_or_default();
        if let Some(line) = report.lines().rfind(|line| line.starts_with("memory allocation of")) {
            Self::Broke(FindingKind::OutOfMemory, line.to_owned())
        } else if status == KILLED {
            Self::Broke(FindingKind::OutOfMemory, "it passed the limit on memory".to_owned())
        } else if report.contains("has overflowed its stack") {
            Self::Broke(FindingKind::StackOverflow, "the stack overflowed".to_owned())
        } else {
            let noun = if status.starts_with("signal") { "" } else { "status " };
            Self::Broke(FindingKind::Abort, format!("the process ended with {noun}{status}"))
        }
    }
}

impl Trial {
    /// The first line of its panic's message, which says where that was.
    pub fn panic_place(&self) -> Option<&str> {
        match &self.outcome {
            TrialOutcome::Broke(FindingKind::Panic, message) => message.lines().next(),
            _ => None,
        }
    }
}

/// The start of a failure's message: so many of its lines that say something.
pub fn on_one_line(message: &str, lines: usize) -> String {
    let telling = message
        .lines()
        .map(str::trim)
        .filter(|line| !line.is_empty() && !line.starts_with("note:"));
    let line = telling.take(lines).collect::<Vec<_>>().join(" ");
    match line.char_indices().nth(MAX_MESSAGE_LENGTH) {
        Some((end, _)) => format!("{}…", &line[..end]),
        None => line,
    }
}
