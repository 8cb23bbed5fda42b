//! A test, and the fixture that it ran.

use std::borrow::Cow;
use std::collections::HashSet;
use std::time::Duration;

use camino::Utf8PathBuf;

use super::regions::Regions;
use crate::model::span::Place;

/// What tells a test from every other, in this run and in later ones.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct TestId {
    /// The test binary, as `package/target`.
    pub binary: String,
    /// What the binary calls it. `None` for a binary that is run whole.
    pub name: Option<String>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Test {
    pub id: TestId,
    /// For one turn of a loop over files, the test that has the loop. That test then has only the regions
    /// that no turn ran.
    pub part_of: Option<TestId>,
    /// What reports call it. No two tests of a run have the same.
    pub label: String,
    pub outcome: Outcome,
    /// How long it took. A saved run does not have this.
    pub duration: Option<Duration>,
    /// Whether it passed while comparing its output with a golden.
    pub golden: bool,
    pub fixture: Option<Fixture>,
    /// Of its function, for a golden test with no fixture.
    pub place: Option<Place>,
    /// The goldens and snapshots that it used and that belong to no fixture.
    pub other_goldens: Vec<SizedFile>,
    /// For one that failed by a golden, how its output differs from that.
    pub golden_diff: Option<String>,
    /// The project's files that it read, in order. A saved run does not have these.
    pub opened: Vec<Utf8PathBuf>,
    /// How many values its masks replaced.
    pub masked: u64,
    pub regions: Regions,
    /// Those of the regions that only its validators ran, and that its golden therefore does not check.
    pub validator_regions: Regions,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Outcome {
    #[default]
    Passed,
    Failed,
    Crashed,
    TimedOut,
    /// It failed in one run, and passed in another.
    Flaky,
    /// It passed, but its profile was missing or damaged.
    Unmeasured,
}

/// An input file with its goldens.
#[derive(Clone, Debug, PartialEq)]
pub struct Fixture {
    /// `None` for one that was found among the files that a test read.
    pub suite: Option<String>,
    pub input: SizedFile,
    pub goldens: Vec<SizedFile>,
    /// Whether the input is a command case.
    pub command: bool,
    pub holds_secret: bool,
}

/// A file and its size.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct SizedFile {
    pub path: Utf8PathBuf,
    pub bytes: u64,
}

impl TestId {
    pub fn whole_binary(binary: String) -> Self {
        Self { binary, name: None }
    }

    /// What the workspace's proc macros run during the build counts as one test, with this id.
    pub fn compile_time() -> Self {
        Self { binary: "rustc".to_owned(), name: Some("(proc macros at compile time)".to_owned()) }
    }

    /// The id of a test of `binary` that has one of these two labels.
    pub fn from_label(binary: String, label: &str) -> Self {
        if label == binary {
            return Self::whole_binary(binary);
        }
        let name = label.strip_suffix(&format!(" ({binary})")).unwrap_or(label);
        Self { name: Some(name.to_owned()), binary }
    }

    /// Its label where no other binary has a test of its name.
    pub fn short_label(&self) -> &str {
        self.name.as_ref().unwrap_or(&self.binary)
    }

    /// Its label where one has.
    pub fn long_label(&self) -> String {
        format!("{} ({})", self.short_label(), self.binary)
    }
}

/// The short labels that more than one of these tests would have.
pub fn ambiguous_labels<'a>(ids: impl IntoIterator<Item = &'a TestId>) -> HashSet<&'a str> {
    let mut seen = HashSet::new();
    ids.into_iter().map(TestId::short_label).filter(|label| !seen.insert(*label)).collect()
}

impl Test {
    pub fn new(id: TestId, outcome: Outcome) -> Self {
        Self { label: id.short_label().to_owned(), id, outcome, ..Self::default() }
    }

    /// What its binary must be asked for to run it.
    pub fn process(&self) -> &TestId {
        self.part_of.as_ref().unwrap_or(&self.id)
    }

    pub fn suite(&self) -> Option<&str> {
        self.fixture.as_ref()?.suite.as_deref()
    }

    /// Every golden and snapshot that it used.
    pub fn goldens(&self) -> impl Iterator<Item = &SizedFile> {
        self.fixture.iter().flat_map(|fixture| &fixture.goldens).chain(&self.other_goldens)
    }

    /// Its input, if it has one, and its goldens.
    pub fn files(&self) -> impl Iterator<Item = &SizedFile> {
        self.fixture.iter().map(|fixture| &fixture.input).chain(self.goldens())
    }

    /// Its regions, less those that only its validators ran.
    pub fn output_regions(&self) -> Cow<'_, Regions> {
        if self.validator_regions.is_empty() {
            Cow::Borrowed(&self.regions)
        } else {
            Cow::Owned(&self.regions - &self.validator_regions)
        }
    }

    /// Carries its regions over to another numbering.
    pub fn renumber(&mut self, convert: impl Fn(&Regions) -> Regions) {
        if !self.validator_regions.is_empty() {
            self.validator_regions = convert(&self.regions) - convert(&self.output_regions());
        }
        self.regions = convert(&self.regions);
    }

    /// The size of its input or, where it has none, of its goldens.
    pub fn size(&self) -> Option<u64> {
        match &self.fixture {
            Some(fixture) => Some(fixture.input.bytes),
            None => self.goldens().map(|golden| golden.bytes).reduce(u64::saturating_add),
        }
    }
}

impl Outcome {
    /// What follows a test's name in a sentence.
    pub fn phrase(self) -> &'static str {
        match self {
            Self::Passed => "passed",
            Self::Failed => "failed",
            Self::Crashed => "crashed",
            Self::TimedOut => "timed out",
            Self::Flaky => "is flaky: it both failed and passed",
            Self::Unmeasured => "left no readable coverage data",
        }
    }

    /// Whether the test ended by itself, and not well.
    pub fn is_failure(self) -> bool {
        matches!(self, Self::Failed | Self::Crashed)
    }
}
