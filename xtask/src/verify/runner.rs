//! Running tests in the copy, with one mutant on or with none.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use anyhow::Result;
use goldcov::tool::ProcessGroup;
use goldcov::tool::protocol::MUTANT_VAR;

use super::plan::SiteId;
use super::probe_log::{self, ProbeLog};
use super::turns::{Sharing, Turns};
use crate::exec::binary::{Harness, TestBinary};
use crate::exec::executor::{Executor, Purpose, Start};
use crate::model::run::{Outcome, TestId};
use crate::support::memory::MemoryLimit;

/// What ends the trials early.
#[derive(Clone, Copy)]
pub struct Stop<'a> {
    pub deadline: Option<Instant>,
    pub interrupted: &'a AtomicBool,
}

impl Stop<'_> {
    pub fn is_interrupted(&self) -> bool {
        self.interrupted.load(Ordering::Relaxed)
    }

    pub fn is_due(&self) -> bool {
        self.is_interrupted() || self.deadline.is_some_and(|deadline| Instant::now() >= deadline)
    }
}

/// A test as its binary knows it: with all the turns of its loop, if it has one.
pub struct CopiedTest<'a> {
    pub binary: &'a TestBinary,
    pub harness: Harness,
    /// How many tests its binary has.
    pub neighbours: usize,
    pub id: TestId,
    pub label: String,
    pub golden: bool,
    pub sharing: Sharing,
}

/// A test, and how it ran with no mutant.
pub struct Baseline<'a> {
    pub test: CopiedTest<'a>,
    pub ran: Ran,
}

/// How one process went.
pub struct Ran {
    pub passed: bool,
    pub duration: Duration,
    /// What it printed, unless it passed.
    pub output: String,
    pub log: ProbeLog,
    /// A digest of what each mask hid, by golden and by the mask's name.
    pub hidden: BTreeMap<(PathBuf, String), u64>,
}

/// Which of a binary's tests a process runs.
#[derive(Clone, Copy, PartialEq)]
pub enum Extent {
    Named,
    WholeBinary,
}

pub struct Runner<'a> {
    pub executor: Executor<'a>,
    /// How many switches there are.
    pub sites: usize,
    pub memory: MemoryLimit,
    pub env: Vec<(&'static str, OsString)>,
    pub turns: Turns,
}

impl Runner<'_> {
    /// `None` if it was stopped.
    pub fn without_mutant(
        &self,
        test: &CopiedTest,
        stop: Option<Stop>,
        group: &mut ProcessGroup,
    ) -> Result<Option<Ran>> {
        let setting = probe_log::with_no_mutant(self.sites);
        self.run(&[test], Extent::Named, (setting, self.executor.options.timeout), stop, group)
    }

    /// Runs tests of one binary in one process. `None` if it was stopped.
    pub fn with_mutant(
        &self,
        mutant: SiteId,
        tests: &[&Baseline],
        extent: Extent,
        stop: Stop,
        group: &mut ProcessGroup,
    ) -> Result<Option<Ran>> {
        let setting =
            probe_log::with_mutant(self.sites, mutant, tests.iter().map(|each| &each.ran.log));
        // For a hang that no count shows, as when a test waits for ever.
        let timeout = tests.iter().map(|each| each.ran.duration).sum::<Duration>() * 20
            + Duration::from_secs(5);
        let tests: Vec<_> = tests.iter().map(|each| &each.test).collect();
        self.run(&tests, extent, (setting, timeout), Some(stop), group)
    }

    fn run(
        &self,
        tests: &[&CopiedTest],
        extent: Extent,
        (setting, timeout): (String, Duration),
        stop: Option<Stop>,
        group: &mut ProcessGroup,
    ) -> Result<Option<Ran>> {
        let (binary, is_cancelled) = (tests[0].binary, || stop.is_some_and(|stop| stop.is_due()));
        let ids = match extent {
            Extent::Named => tests.iter().map(|test| test.id.clone()).collect(),
            Extent::WholeBinary => vec![binary.id()],
        };
        let _turn = self.turns.wait_for(
            &ids,
            tests.iter().map(|test| test.sharing).max().unwrap_or(Sharing::Nothing),
        );
        if is_cancelled() {
            return Ok(None);
        }
        let mut env = self.env.clone();
        env.push((MUTANT_VAR, setting.into()));
        let start = Start {
            purpose: Purpose::Repeat,
            timeout,
            also: &ids[1..],
            memory: Some(&self.memory),
            temporary_folder: None,
            env: &env,
            is_cancelled: &is_cancelled,
        };
        let result = self.executor.run_with(binary, &ids[0], &start, group)?;
        if result.outcome == Outcome::TimedOut && is_cancelled() {
            return Ok(None);
        }
        let mut hidden = BTreeMap::new();
        for comparison in result.comparisons {
            hidden.extend(
                comparison
                    .hidden
                    .into_iter()
                    .map(|(mask, digest)| ((comparison.golden.clone(), mask), digest)),
            );
        }
        let log = ProbeLog::read(result.scratch.path());
        Ok(Some(Ran {
            passed: result.outcome == Outcome::Passed,
            duration: result.duration,
            output: result.output,
            log,
            hidden,
        }))
    }
}
