//! Running tests in the copy, with one mutant on or with none. Each run starts from a clean copy.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use anyhow::Result;
use goldcov::tool::ProcessGroup;
use goldcov::tool::protocol::MUTANT_VAR;

use super::leftovers::UsualLeftovers;
use super::plan::SiteId;
use super::probe_log::{self, ProbeLog};
use super::turns::{Sharing, Turns};
use crate::exec::binary::{Harness, TestBinary};
use crate::exec::executor::{Executor, Purpose, Start};
use crate::model::run::{Outcome, TestId};
use crate::support::memory::MemoryLimit;
use crate::workspace::copy::{Differences, ProjectCopy, files_left_in};

/// Nobody reads a failure here, and for each one insta would start rustfmt.
const QUIET: [(&str, &str); 2] = [("RUST_BACKTRACE", "0"), ("INSTA_OUTPUT", "none")];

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
    pub leftovers: UsualLeftovers,
}

/// How one process went.
pub struct Ran {
    pub passed: bool,
    /// Whether goldcov ended it, for its time, its memory or a loop's turns. That says nothing of how it would have ended.
    pub was_ended: bool,
    pub duration: Duration,
    /// What it printed, unless it passed.
    pub output: String,
    pub log: ProbeLog,
    /// A digest of what each mask hid, by golden and by the mask's name.
    pub hidden: BTreeMap<(PathBuf, String), u64>,
    /// Whether it wrote anything in the copy.
    pub wrote: bool,
    /// The files that it left changed: those of the copy by absolute paths, and temporary ones by relative paths.
    pub left: Differences,
}

impl Ran {
    /// The names of the tests that libtest's output lists as failed, or while which it ends.
    pub fn failed_tests(&self) -> BTreeSet<&str> {
        let last_list = self.output.rsplit_once("\nfailures:\n").map_or("", |(_, list)| list);
        let listed = last_list.lines().map_while(|line| line.strip_prefix("    "));
        let lines = self.output.lines().map(str::trim_end);
        let unfinished = lines.filter_map(|line| line.strip_prefix("test ")?.strip_suffix(" ..."));
        listed.chain(unfinished).collect()
    }
}

/// Which of a binary's tests a process runs.
#[derive(Clone, Copy, PartialEq)]
pub enum Extent {
    Named,
    WholeBinary,
}

/// All that decides a run, besides its tests.
pub struct Conditions<'a> {
    /// What the probe is told.
    setting: String,
    timeout: Duration,
    stop: Option<Stop<'a>>,
    /// Variables that the tests do not get this time.
    unset: Vec<OsString>,
}

impl Conditions<'_> {
    pub fn without(self, variables: &[OsString]) -> Self {
        Self { unset: variables.to_vec(), ..self }
    }
}

/// How all the test binaries ran, one after another.
pub enum InOrder<'a> {
    Passed(Duration),
    Failed(&'a TestBinary, Box<Ran>),
    Stopped,
}

pub struct Runner<'a> {
    pub executor: Executor<'a>,
    pub copy: &'a ProjectCopy,
    /// How many switches there are.
    pub sites: usize,
    pub memory: MemoryLimit,
    pub turns: Turns,
    /// The variables that were found to make tests rewrite their goldens. No test gets them.
    pub update_variables: Mutex<Vec<OsString>>,
}

/// The time for a run with a mutant on, for a hang that no count shows, as when a test waits for ever.
fn patience(usual: Duration) -> Duration {
    usual * 20 + Duration::from_secs(5)
}

impl<'a> Runner<'a> {
    pub fn no_mutant<'s>(&self, stop: Option<Stop<'s>>) -> Conditions<'s> {
        let setting = probe_log::with_no_mutant(self.sites);
        Conditions { setting, timeout: self.executor.options.timeout, stop, unset: Vec::new() }
    }

    pub fn mutant_on<'s>(
        &self,
        site: SiteId,
        tests: &[&Baseline],
        stop: Stop<'s>,
    ) -> Conditions<'s> {
        let logs = tests.iter().map(|baseline| &baseline.ran.log);
        Conditions {
            setting: probe_log::with_mutant(self.sites, site, logs),
            timeout: patience(tests.iter().map(|baseline| baseline.ran.duration).sum()),
            ..self.no_mutant(Some(stop))
        }
    }

    /// For all the tests, which take `usual` with no mutant. How long their loops are is not known.
    pub fn mutant_on_for_all<'s>(
        &self,
        site: SiteId,
        usual: Duration,
        stop: Stop<'s>,
    ) -> Conditions<'s> {
        let setting = probe_log::with_mutant_and_no_limits(self.sites, site);
        Conditions { setting, timeout: patience(usual), ..self.no_mutant(Some(stop)) }
    }

    /// Runs tests of one binary in one process. `None` if it was stopped.
    ///
    /// Runs share the copy for as long as none writes to it. Once one has, they cannot tell which, so each is made
    /// again with the copy to itself.
    pub fn run(
        &self,
        tests: &[&CopiedTest],
        extent: Extent,
        conditions: &Conditions,
        group: &mut ProcessGroup,
    ) -> Result<Option<Ran>> {
        let binary = tests[0].binary;
        let ids = match extent {
            Extent::Named => tests.iter().map(|test| test.id.clone()).collect(),
            Extent::WholeBinary => vec![binary.id()],
        };
        let sharing = tests.iter().map(|test| test.sharing).max().unwrap_or(Sharing::Nothing);
        if sharing < Sharing::WithAll {
            let _turn = self.turns.wait_for(&ids, sharing);
            if !self.copy.is_disturbed() {
                let temporary = self.executor.work.temporary()?;
                let ran = self.start(binary, &ids, conditions, temporary.path(), group)?;
                if ran.is_none() || !self.copy.is_disturbed() {
                    return Ok(ran);
                }
                group.kill();
            }
        }

        self.alone(group, |temporary, group| {
            let mut ran = self.start(binary, &ids, conditions, temporary, group)?;
            if let Some(ran) = &mut ran {
                ran.wrote = self.copy.is_disturbed();
                ran.left.extend(self.copy.differences());
            }
            Ok(ran)
        })
    }

    /// Runs a test twice, and the second time on the files as the first run left them. Returns the second.
    pub fn run_twice(
        &self,
        test: &CopiedTest,
        [first, second]: [&Conditions; 2],
        group: &mut ProcessGroup,
    ) -> Result<Option<Ran>> {
        let ids = std::slice::from_ref(&test.id);
        self.alone(group, |temporary, group| {
            self.start(test.binary, ids, first, temporary, group)?;
            self.start(test.binary, ids, second, temporary, group)
        })
    }

    /// Runs each binary whole, as `cargo test` would, so that a test finds what an earlier one has left.
    pub fn run_in_order(
        &self,
        binaries: &[&'a TestBinary],
        conditions: &Conditions,
        group: &mut ProcessGroup,
    ) -> Result<InOrder<'a>> {
        self.alone(group, |temporary, group| {
            let started = Instant::now();
            for binary in binaries {
                match self.start(binary, &[binary.id()], conditions, temporary, group)? {
                    Some(ran) if ran.passed => {}
                    Some(ran) => return Ok(InOrder::Failed(binary, Box::new(ran))),
                    None => return Ok(InOrder::Stopped),
                }
            }
            Ok(InOrder::Passed(started.elapsed()))
        })
    }

    /// Gives `work` the clean copy to itself, and a temporary folder.
    fn alone<T>(
        &self,
        group: &mut ProcessGroup,
        work: impl FnOnce(&Path, &mut ProcessGroup) -> Result<T>,
    ) -> Result<T> {
        let _turn = self.turns.wait_for(&[], Sharing::WithAll);
        self.copy.restore()?;
        let result = work(self.executor.work.temporary()?.path(), group)?;
        if self.copy.is_disturbed() {
            // A process that a test left behind might go on writing.
            group.kill();
            self.copy.restore()?;
        }
        Ok(result)
    }

    fn start(
        &self,
        binary: &TestBinary,
        ids: &[TestId],
        conditions: &Conditions,
        temporary: &Path,
        group: &mut ProcessGroup,
    ) -> Result<Option<Ran>> {
        let is_cancelled = || conditions.stop.is_some_and(|stop| stop.is_due());
        if is_cancelled() {
            return Ok(None);
        }
        let mut env = Vec::from(QUIET.map(|(name, value)| (name, value.into())));
        env.push(("RUST_TEST_THREADS", "1".into()));
        env.push((MUTANT_VAR, conditions.setting.clone().into()));
        let mut unset = self.update_variables.lock().unwrap().clone();
        unset.extend(conditions.unset.iter().cloned());
        let start = Start {
            purpose: Purpose::Repeat,
            timeout: conditions.timeout,
            also: &ids[1..],
            memory: Some(&self.memory),
            temporary_folder: Some(temporary),
            env: &env,
            unset: &unset,
            is_cancelled: &is_cancelled,
        };
        let result = self.executor.run_with(binary, &ids[0], &start, group)?;
        if result.outcome == Outcome::TimedOut && is_cancelled() {
            return Ok(None);
        }
        let mut hidden = BTreeMap::new();
        for comparison in result.comparisons {
            for (mask, digest) in comparison.hidden {
                hidden.insert((comparison.golden.clone(), mask), digest);
            }
        }
        let log = ProbeLog::read(result.scratch.path());
        Ok(Some(Ran {
            passed: result.outcome == Outcome::Passed,
            was_ended: result.outcome == Outcome::TimedOut || log.hung,
            duration: result.duration,
            output: result.output,
            log,
            hidden,
            wrote: false,
            left: files_left_in(temporary),
        }))
    }
}
