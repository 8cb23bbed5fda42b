//! Measuring the tests of one binary: each profile is read as soon as its test has ended.

use std::collections::HashSet;
use std::ffi::OsString;
use std::sync::Mutex;
use std::time::Duration;

use anyhow::Result;
use goldcov::tool::ProcessGroup;
use indicatif::ProgressBar;

use super::goldens::describe_test;
use super::product_exits::product_exit;
use super::profile_reader::ProfileReader;
use super::results::MeasuredTest;
use super::stray_profiles::Strays;
use crate::collect::loops::LOG_FILE;
use crate::exec::binary::TestBinary;
use crate::exec::executor::{Executor, Purpose, Start, TestResult};
use crate::exec::forks::{Forks, Leaves};
use crate::exec::schedule;
use crate::model::run::{Outcome, TestId, add_hits};

/// For fewer, starting the servers costs more than it saves.
const LEAST_FORKED_TESTS: usize = 4;

pub struct BinaryRunner<'a> {
    pub executor: &'a Executor<'a>,
    pub binary: &'a TestBinary,
    reader: &'a ProfileReader<'a>,
    strays: Strays,
    /// `None` where each test is started anew.
    forks: Option<Forks>,
    /// The goldcov suites of the tests so far.
    suites: Mutex<HashSet<String>>,
}

/// Some tests of one binary. Only those that did not pass still have their hits.
pub struct Batch {
    pub tests: Vec<MeasuredTest>,
    /// By region, the counts of those that passed.
    pub passed: Vec<u64>,
}

impl<'a> BinaryRunner<'a> {
    /// `tests` is how many it is likely to run.
    pub fn new(
        executor: &'a Executor,
        reader: &'a ProfileReader,
        binary: &'a TestBinary,
        tests: usize,
    ) -> Result<Self> {
        let can_fork = reader.decoded.instrumented.has_hooks && tests >= LEAST_FORKED_TESTS;
        Ok(Self {
            executor,
            reader,
            binary,
            strays: Strays::watch(&reader.decoded.instrumented, binary)?,
            forks: if can_fork { Some(Forks::default()) } else { None },
            suites: Mutex::default(),
        })
    }

    pub fn run_each(&self, tests: &[TestId], progress: &ProgressBar) -> Result<Batch> {
        let passed = Mutex::new(self.reader.decoded.table.zeros());
        // Keeping the hits of every test would take memory in step with tests × regions.
        let add_up = |mut measured: MeasuredTest| {
            if measured.test.outcome == Outcome::Passed {
                add_hits(&mut passed.lock().unwrap(), &std::mem::take(&mut measured.hits));
            }
            measured
        };
        let timeout = self.executor.options.timeout;
        let tests = schedule::run_each(
            self.executor,
            self.binary,
            tests,
            progress,
            |test, group| Ok(self.run_beside_others(test, group)?.map(add_up)),
            |test, group| self.run_alone(test, Purpose::Result, timeout, group).map(add_up),
        )?;
        Ok(Batch { tests, passed: passed.into_inner().unwrap() })
    }

    /// Runs a test while no other runs.
    pub fn run_alone(
        &self,
        test: &TestId,
        purpose: Purpose,
        timeout: Duration,
        group: &mut ProcessGroup,
    ) -> Result<MeasuredTest> {
        self.strays.discard()?;
        self.measure(purpose, |purpose| {
            let result = self.run(test, &Start::plain(purpose, timeout), group)?;
            self.strays.move_into(result.scratch.path())?;
            Ok(result)
        })
    }

    /// `None` once there is a stray profile, since only a test that runs alone can be given it.
    fn run_beside_others(
        &self,
        test: &TestId,
        group: &mut ProcessGroup,
    ) -> Result<Option<MeasuredTest>> {
        if self.strays.any() {
            return Ok(None);
        }
        let timeout = self.executor.options.timeout;
        let measured = self.measure(Purpose::Result, |purpose| {
            self.run(test, &Start::plain(purpose, timeout), group)
        })?;
        if measured.test.outcome == Outcome::Passed && self.strays.any() {
            Ok(None)
        } else {
            Ok(Some(measured))
        }
    }

    fn run(&self, test: &TestId, how: &Start, group: &mut ProcessGroup) -> Result<TestResult> {
        // Logging a file takes a pass over all counters, and a suite's test names its fixture itself.
        let no_log = [(LOG_FILE.0, OsString::new())];
        let how = if self.is_of_a_suite(test) { &Start { env: &no_log, ..*how } } else { how };
        if let Some(forks) = &self.forks {
            let leaves = if self.reader.takes_counters_of(self.binary) {
                Leaves::Counters
            } else {
                Leaves::Profile
            };
            if let Some(result) = forks.run(self.executor, self.binary, test, how, leaves) {
                return Ok(result);
            }
        }
        self.executor.run_with(self.binary, test, how, group)
    }

    fn is_of_a_suite(&self, test: &TestId) -> bool {
        let prefix = test.name.as_deref().and_then(|name| name.split_once("::"));
        prefix.is_some_and(|(suite, _)| self.suites.lock().unwrap().contains(suite))
    }

    /// A golden does not check the code that only a validator ran. A second run without validators
    /// shows which code that is.
    fn measure(
        &self,
        purpose: Purpose,
        mut run: impl FnMut(Purpose) -> Result<TestResult>,
    ) -> Result<MeasuredTest> {
        let result = run(purpose)?;
        let was_validated = result.was_validated();
        let mut measured = self.read(result)?;
        if was_validated && measured.test.golden {
            let bare = self.read(run(Purpose::WithoutValidators)?)?;
            measured.test.validator_regions = &measured.test.regions - &bare.test.regions;
            if bare.has_failed_comparison() {
                (measured.test.outcome, measured.test.golden) = (Outcome::Flaky, false);
                measured.output = bare.output;
            }
        }
        Ok(measured)
    }

    /// The test's source has an exit of its own, but only its coverage shows whether the product's came first.
    fn check_exit(&self, result: &mut TestResult) -> Result<()> {
        let project = self.executor.project;
        let ran = self.reader.own_regions(self.binary, result.scratch.path())?;
        let own = self.binary.own_exits(&project.root);
        if let Some((file, at)) = product_exit(project, &self.reader.decoded.table.run, &ran, &own)
        {
            result.outcome = Outcome::Failed;
            result.output = format!("{file}:{} exited with 0 before the test had ended.", at.line);
        }
        Ok(())
    }

    fn read(&self, mut result: TestResult) -> Result<MeasuredTest> {
        if result.has_exited_itself {
            self.check_exit(&mut result)?;
        }
        let test = describe_test(self.executor.project, self.binary, &result);
        if let Some(suite) = test.suite() {
            self.suites.lock().unwrap().insert(suite.to_owned());
        }
        let mut measured = MeasuredTest {
            output: result.output,
            comparisons: result.comparisons,
            ..MeasuredTest::new(test)
        };
        self.reader.read(
            self.executor.project,
            self.binary,
            result.scratch.path(),
            &mut measured,
        )?;
        Ok(measured)
    }
}

impl Batch {
    pub fn has_outcome(&self, outcome: Outcome) -> bool {
        self.tests.iter().any(|measured| measured.test.outcome == outcome)
    }
}

impl Drop for BinaryRunner<'_> {
    fn drop(&mut self) {
        // They may be in the user's tree. A failure here has nobody left to be told to.
        let _ = self.strays.discard();
    }
}
