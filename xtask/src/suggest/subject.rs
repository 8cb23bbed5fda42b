//! What inputs can be given to: a suite's function, or the place of a fixture in a test's own loop.

use std::sync::Arc;

use camino::{Utf8Path, Utf8PathBuf};
use goldcov::tool::protocol::{Checks, SuiteInfo, SuiteKind};

use super::loops::{GoldenUse, Host, Loop};

#[derive(Clone)]
pub struct Subject {
    /// That of the suite, or of the test. All the hosts of a loop have the same.
    pub name: String,
    /// The label of its test binary.
    pub binary: String,
    pub kind: SubjectKind,
}

#[derive(Clone)]
pub enum SubjectKind {
    Suite(SuiteInfo),
    Loop(Turn),
}

/// One turn of a loop, in which trial inputs take the place of a host fixture.
#[derive(Clone)]
pub struct Turn {
    pub of: Arc<Loop>,
    /// An index into [`Loop::hosts`].
    pub number: usize,
    pub goldens: GoldenUse,
}

/// Something to run.
#[derive(Clone)]
pub struct Input {
    pub seed: Arc<Seed>,
    /// The part that is varied.
    pub bytes: Vec<u8>,
}

/// The fixture that an input descends from.
pub struct Seed {
    /// An index into the subjects.
    pub subject: usize,
    /// Relative to the root.
    pub path: Utf8PathBuf,
    pub is_text: bool,
    /// Whether it is the empty input of a suite that has no fixtures. Its path is then the glob.
    pub is_stand_in: bool,
    /// For a command: the rest of the case, and the input file that is varied or, with none, stdin.
    pub case: Option<(toml::Table, Option<String>)>,
}

impl Subject {
    pub fn suite(&self) -> Option<&SuiteInfo> {
        match &self.kind {
            SubjectKind::Suite(info) => Some(info),
            SubjectKind::Loop(_) => None,
        }
    }

    pub fn turn(&self) -> Option<&Turn> {
        match &self.kind {
            SubjectKind::Suite(_) => None,
            SubjectKind::Loop(turn) => Some(turn),
        }
    }

    pub fn is_searchable(&self) -> bool {
        self.suite().is_none_or(|info| info.searchable)
    }

    pub fn runs_commands(&self) -> bool {
        self.suite().is_some_and(|info| info.kind == SuiteKind::Commands)
    }

    /// A loop's own assertions are part of each run, and so are not among these.
    pub fn checks(&self) -> Checks {
        self.suite().map_or(Checks::None, |info| info.checks)
    }
}

impl Turn {
    pub fn host(&self) -> &Host {
        &self.of.hosts[self.number]
    }
}

impl Input {
    /// The whole content of a file that would lie beside `neighbour`.
    pub fn of_file(subject: usize, neighbour: &Utf8Path, bytes: Vec<u8>) -> Self {
        let (path, is_text) = (neighbour.to_owned(), str::from_utf8(&bytes).is_ok());
        Self {
            seed: Arc::new(Seed { subject, path, is_text, is_stand_in: false, case: None }),
            bytes,
        }
    }

    pub fn with(&self, bytes: Vec<u8>) -> Self {
        Self { seed: Arc::clone(&self.seed), bytes }
    }

    /// The content of its fixture's file. A case states the `status` that it was seen to end with.
    pub fn fixture(&self, status: Option<i64>) -> Vec<u8> {
        let Some((mut case, file)) = self.seed.case.clone() else { return self.bytes.clone() };
        let content = String::from_utf8_lossy(&self.bytes).into_owned().into();
        match file {
            Some(file) => case["files"]
                .as_table_mut()
                .expect("the file came from there")
                .insert(file, content),
            None => case.insert("stdin".to_owned(), content),
        };
        case.extend(status.map(|status| ("status".to_owned(), status.into())));
        case.to_string().into()
    }
}
