//! Running the tests of one binary, each in a process of its own, and reading each profile as it comes.

use std::sync::Mutex;
use std::time::Duration;

use anyhow::Result;
use goldcov::internal::ProcessGroup;
use indicatif::ProgressBar;

use super::build::Build;
use super::decoder::add;
use super::execute::{Execution, Executor, Purpose};
use super::launch::TestBinary;
use super::reader::{Measured, Reader};
use super::serial::SerialTests;
use super::strays::Strays;
use crate::run::Outcome;
use crate::{parallel, ui};

pub struct Runner<'a> {
    pub executor: &'a Executor<'a>,
    reader: &'a Reader<'a>,
    pub binary: &'a TestBinary,
    strays: Strays,
}

/// Some tests that have run. Only those that did not pass still have their hits.
pub struct Batch {
    pub tests: Vec<Measured>,
    /// By region, the counts of those that passed.
    pub passed: Vec<u64>,
}

impl<'a> Runner<'a> {
    pub fn new(
        executor: &'a Executor,
        reader: &'a Reader,
        build: &Build,
        binary: &'a TestBinary,
    ) -> Result<Self> {
        Ok(Self { executor, reader, binary, strays: Strays::watch(build, binary)? })
    }

    /// Runs tests side by side, and then one at a time those that need it. A name is `None` for the
    /// whole of a binary that cannot list its tests.
    pub fn run_each(&self, names: &[Option<&str>], progress: &ProgressBar) -> Result<Batch> {
        let Executor { project, options, .. } = self.executor;
        let passed = Mutex::new(self.reader.zeros());
        let fold = |mut measured: Measured| {
            if measured.test.outcome == Outcome::Passed {
                add(&mut passed.lock().unwrap(), &std::mem::take(&mut measured.hits));
            }
            progress.inc(1);
            measured
        };

        let jobs = self.executor.jobs_for(self.binary);
        let mut results: Vec<Option<Measured>> = names.iter().map(|_| None).collect();
        if jobs > 1 && names.len() > 1 {
            let serial = SerialTests::of(project, self.binary, jobs)?;
            results = parallel::map(names, jobs, |group, name| {
                if name.is_some_and(|name| serial.has(name)) {
                    return Ok(None);
                }
                progress.set_message(ui::printable(name.unwrap_or_default()));
                Ok(self.run_beside_others(*name, group)?.map(fold))
            })?;
        }
        let (mut tests, mut group) = (Vec::new(), ProcessGroup::default());
        for (name, result) in names.iter().zip(results) {
            tests.push(match result {
                Some(measured) => measured,
                None => {
                    progress.set_message(ui::printable(name.unwrap_or_default()));
                    fold(self.run_alone(*name, Purpose::Result, options.timeout, &mut group)?)
                }
            });
        }
        Ok(Batch { tests, passed: passed.into_inner().unwrap() })
    }

    /// `None` once there is a stray profile, since only a test that runs alone can be given it.
    fn run_beside_others(
        &self,
        name: Option<&str>,
        group: &mut ProcessGroup,
    ) -> Result<Option<Measured>> {
        if self.strays.any() {
            return Ok(None);
        }
        let timeout = self.executor.options.timeout;
        let mut run = |purpose| self.executor.run(self.binary, name, purpose, timeout, group);
        let first = run(Purpose::Result)?;
        let measured = self.read(first, || run(Purpose::WithoutValidators))?;
        Ok((measured.test.outcome != Outcome::Passed || !self.strays.any()).then_some(measured))
    }

    /// Runs a test while no other runs.
    pub fn run_alone(
        &self,
        name: Option<&str>,
        purpose: Purpose,
        timeout: Duration,
        group: &mut ProcessGroup,
    ) -> Result<Measured> {
        self.strays.discard()?;
        let mut run = |purpose| {
            let execution = self.executor.run(self.binary, name, purpose, timeout, group)?;
            self.strays.move_into(execution.folder.path())?;
            Ok(execution)
        };
        let first = run(purpose)?;
        self.read(first, || run(Purpose::WithoutValidators))
    }

    /// Code that only a validator ran is not pinned by the golden. A second run without them shows
    /// which code that is.
    fn read(
        &self,
        execution: Execution,
        without_validators: impl FnOnce() -> Result<Execution>,
    ) -> Result<Measured> {
        let was_validated = execution.was_validated();
        let mut measured = self.reader.read(self.binary, execution)?;
        if was_validated && measured.test.golden {
            let bare = self.reader.read(self.binary, without_validators()?)?;
            measured.test.validator_regions = &measured.test.regions - &bare.test.regions;
            if bare.has_failed_comparison() {
                (measured.test.outcome, measured.test.golden) = (Outcome::Flaky, false);
                measured.output = bare.output;
            }
        }
        Ok(measured)
    }
}

impl Drop for Runner<'_> {
    fn drop(&mut self) {
        // They may be in the user's tree. A failure here has nobody left to be told to.
        let _ = self.strays.discard();
    }
}
