//! Running one test in a process of its own, and judging how it ended.

use std::ffi::{OsStr, OsString};
use std::io;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use goldcov::tool::protocol::{
    Comparison, EVENTS_VAR, Event, NO_PENDING_VAR, NO_VALIDATORS_VAR, RUN_VAR,
};
use goldcov::tool::{Captured, Finished, Limits, ProcessGroup, exit_code};
use tempfile::TempDir;

use super::binary::TestBinary;
use super::events;
use super::libtest::{Ending, TestOutput};
use super::options::RunOptions;
use crate::model::run::{Outcome, TestId};
use crate::support::exit::tool_failure;
use crate::support::memory::MemoryLimit;
use crate::support::{parallel, redact};
use crate::workspace::guard::set_temporary_folder;
use crate::workspace::project::Project;
use crate::workspace::work_folder::WorkFolder;

/// Of each of a failed test's output streams, this much of the end is shown.
pub const KEPT_OUTPUT: usize = 16 << 10;
const MAX_LISTING: usize = 256 << 20;
const INSTA_ROOT_VAR: &str = "INSTA_WORKSPACE_ROOT";

/// The files in a test's scratch folder to which the harness and insta report.
const EVENTS_FILE: &str = "events";
const SNAPSHOTS_FILE: &str = "snapshots";

#[derive(Clone, Copy)]
pub struct Executor<'a> {
    pub project: &'a Project,
    pub work: &'a WorkFolder,
    pub options: &'a RunOptions,
    /// Further variables for each test, each with the name of a file in the test's scratch folder.
    pub scratch_variables: &'a [(&'a str, &'a str)],
}

/// One run of one test.
pub struct TestResult {
    pub id: TestId,
    pub outcome: Outcome,
    /// Whether it passed by an exit before its end, as its own code has one.
    pub has_exited_itself: bool,
    pub duration: Duration,
    /// What it printed, unless it passed.
    pub output: String,
    /// Those with goldcov's goldens.
    pub comparisons: Vec<Comparison>,
    /// The snapshot files that insta compared with.
    pub snapshots: Vec<PathBuf>,
    /// Its scratch folder, which is deleted when this is dropped.
    pub scratch: TempDir,
}

/// Why a test is run.
#[derive(Clone, Copy, PartialEq)]
pub enum Purpose {
    /// For its result.
    Result,
    /// To see if it does the same again. What the first run left for review stays.
    Repeat,
    /// To see what it runs without its validators.
    WithoutValidators,
}

/// How a test's process is started.
pub struct Start<'a> {
    pub purpose: Purpose,
    pub timeout: Duration,
    /// More tests of the same binary, for a harness that takes several names.
    pub also: &'a [TestId],
    /// A process that passes it ends as if it had timed out.
    pub memory: Option<&'a MemoryLimit>,
    /// Where it makes its temporary files, if not in the usual place.
    pub temporary_folder: Option<&'a Path>,
    pub env: &'a [(&'a str, OsString)],
    /// Variables of its binary's that it does not get.
    pub unset: &'a [OsString],
    /// Is asked now and then. Once it holds, the process ends as if it had timed out.
    pub is_cancelled: &'a dyn Fn() -> bool,
}

impl Start<'_> {
    pub fn plain(purpose: Purpose, timeout: Duration) -> Self {
        Start {
            purpose,
            timeout,
            also: &[],
            memory: None,
            temporary_folder: None,
            env: &[],
            unset: &[],
            is_cancelled: &|| false,
        }
    }
}

impl TestResult {
    /// Whether a validator may have run some of the code that the test ran.
    pub fn was_validated(&self) -> bool {
        self.comparisons.iter().any(|comparison| comparison.validated)
    }
}

impl Executor<'_> {
    /// How many tests of `binary` may run at once.
    pub fn jobs_for(&self, binary: &TestBinary) -> usize {
        self.options.jobs.or(binary.test_threads()).map_or_else(parallel::cores, usize::from)
    }

    /// The binary behind the words of `wrapper`, set to report into the folder `scratch`.
    pub fn command(&self, binary: &TestBinary, wrapper: &[String], scratch: &Path) -> Command {
        let mut command = binary.command(wrapper);
        command.env(RUN_VAR, &self.options.run_id);
        let own = [(EVENTS_VAR, EVENTS_FILE), ("INSTA_SNAPSHOT_REFERENCES_FILE", SNAPSHOTS_FILE)];
        for (variable, file) in own.iter().chain(self.scratch_variables) {
            command.env(variable, scratch.join(file));
        }
        // Otherwise insta runs `cargo metadata` for it, in every test.
        if !binary.launch.env.contains_key(OsStr::new(INSTA_ROOT_VAR)) {
            command.env(INSTA_ROOT_VAR, &self.project.root);
        }
        self.options.writes.apply_to(&mut command);
        command
    }

    /// What the binary prints for `arguments` if it succeeds, and the events that it reports.
    pub fn query(
        &self,
        binary: &TestBinary,
        arguments: &[&str],
        group: &mut ProcessGroup,
    ) -> Result<(Option<String>, Vec<Event>)> {
        let scratch = self.work.temporary()?;
        let limits = Limits {
            time: self.options.timeout,
            output_bytes: MAX_LISTING,
            stop_on_overflow: true,
        };
        group.spawner = self.project.spawner();
        let finished = group
            .run(self.command(binary, &[], scratch.path()).args(arguments), &[], limits)
            .with_context(|| tool_failure!("cannot run {}", binary.path))?;
        let events = events::read(&scratch.path().join(EVENTS_FILE))?;
        if finished.status.is_some_and(|status| status.success()) {
            Ok((Some(String::from_utf8_lossy(&finished.stdout.bytes).into_owned()), events))
        } else {
            Ok((None, events))
        }
    }

    /// Runs one test of `binary`, or all of it.
    pub fn run(
        &self,
        binary: &TestBinary,
        id: &TestId,
        purpose: Purpose,
        timeout: Duration,
        group: &mut ProcessGroup,
    ) -> Result<TestResult> {
        self.run_with(binary, id, &Start::plain(purpose, timeout), group)
    }

    pub fn run_with(
        &self,
        binary: &TestBinary,
        id: &TestId,
        how: &Start,
        group: &mut ProcessGroup,
    ) -> Result<TestResult> {
        let was_exceeded = Arc::new(AtomicBool::new(false));
        group.spawner = self.project.spawner();
        if let Some(memory) = how.memory {
            memory.apply_to(group, Arc::clone(&was_exceeded));
        }
        self.run_by(binary, id, how, |command, _, limits| {
            let mut finished = group.run_until(command, &[], limits, how.is_cancelled)?;
            finished.status.take_if(|_| was_exceeded.load(Ordering::Relaxed));
            Ok(finished)
        })
    }

    /// The command of a test that `binary` does not have.
    pub fn idle_command(&self, binary: &TestBinary, scratch: &Path) -> Result<Command> {
        let mut command = self.command(binary, &[], scratch);
        // Otherwise libtest reads the system's limits on cores for each test. It still gives the test a thread.
        if binary.uses_libtest {
            command.arg("--test-threads=1");
        }
        command.args(self.options.selection.args_for_test(""));
        Ok(command)
    }

    /// `launch` runs the test's command, and is also given its scratch folder.
    pub fn run_by(
        &self,
        binary: &TestBinary,
        id: &TestId,
        how: &Start,
        mut launch: impl FnMut(&mut Command, &Path, Limits) -> io::Result<Finished>,
    ) -> Result<TestResult> {
        let (scratch, started) = (self.work.temporary()?, Instant::now());
        let mut start = |name: Option<&str>| {
            let limits =
                Limits { time: how.timeout, output_bytes: KEPT_OUTPUT, stop_on_overflow: false };
            let finished = launch(
                &mut self.test_command(binary, name, how, scratch.path()),
                scratch.path(),
                limits,
            )
            .with_context(|| tool_failure!("cannot run {}", binary.path))?;
            anyhow::Ok((TestOutput::of(&String::from_utf8_lossy(&finished.stdout.bytes)), finished))
        };
        let name = id.name.as_deref();
        let (mut printed, mut finished) = start(name)?;
        // libtest-mimic before 0.8 lists a test as `[kind] name`, and finds it only by `name`.
        if printed.ending == Ending::NoTestRan
            && let Some((_, bare)) = name.and_then(|name| name.strip_prefix('[')?.split_once("] "))
        {
            (printed, finished) = start(Some(bare))?;
        }

        self.project.check_guard()?;
        let events = events::read(&scratch.path().join(EVENTS_FILE))?;
        let comparisons: Vec<_> = events::comparisons(&events).cloned().collect();
        let mut outcome = outcome_of(&finished);
        let has_exited_itself = outcome == Outcome::Passed
            && printed.is_cut_short_without_failure()
            && self.may_exit_itself(binary, id, how);
        if has_exited_itself {
            printed.ending = Ending::Passed;
        }
        let mut explanation = String::new();
        if outcome == Outcome::Passed
            && let Some(failure) = hidden_failure(id, &printed, &comparisons)
        {
            (outcome, explanation) = (Outcome::Failed, failure);
        }
        let output = match outcome {
            Outcome::Passed => String::new(),
            _ => shown_output(&finished.stdout) + &shown_output(&finished.stderr) + &explanation,
        };
        let snapshots =
            std::fs::read_to_string(scratch.path().join(SNAPSHOTS_FILE)).unwrap_or_default();
        let snapshots = snapshots.lines().map(PathBuf::from).collect();
        Ok(TestResult {
            id: id.clone(),
            outcome,
            has_exited_itself,
            duration: started.elapsed(),
            output,
            comparisons,
            snapshots,
            scratch,
        })
    }

    fn may_exit_itself(&self, binary: &TestBinary, id: &TestId, how: &Start) -> bool {
        // The tests that were named with it would have no result.
        if !binary.uses_libtest || !how.also.is_empty() {
            return false;
        }
        let exits = binary.own_exits(&self.project.root);
        id.name.as_ref().map_or_else(|| exits.has_any(), |name| exits.has(name))
    }

    fn test_command(
        &self,
        binary: &TestBinary,
        name: Option<&str>,
        how: &Start,
        scratch: &Path,
    ) -> Command {
        let (mut command, selection) =
            (self.command(binary, &[], scratch), &self.options.selection);
        match name {
            Some(name) => command.args(selection.args_for_test(name)),
            None => command.args(&selection.test_args),
        };
        for name in how.unset {
            // One that goldcov has set itself stays.
            let is_inherited = |(own, value): (&OsStr, Option<&OsStr>)| {
                own == name && value == binary.launch.env.get(name).map(AsRef::as_ref)
            };
            if command.get_envs().any(is_inherited) {
                command.env_remove(name);
            }
        }
        command.args(how.also.iter().map(TestId::short_label)).envs(how.env.iter().cloned());
        if let Some(folder) = how.temporary_folder {
            set_temporary_folder(&mut command, folder);
        }
        if how.purpose != Purpose::Result {
            command.env(NO_PENDING_VAR, "1");
        }
        if how.purpose == Purpose::WithoutValidators {
            command.env(NO_VALIDATORS_VAR, "1");
        }
        command
    }
}

pub fn outcome_of(finished: &Finished) -> Outcome {
    let Some(status) = finished.status else { return Outcome::TimedOut };
    match exit_code(status) {
        Some(0) => Outcome::Passed,
        Some(_) => Outcome::Failed,
        None => Outcome::Crashed,
    }
}

/// Why a test did not pass, though its process exited with 0.
fn hidden_failure(id: &TestId, printed: &TestOutput, comparisons: &[Comparison]) -> Option<String> {
    if id.name.is_some() && printed.ending == Ending::NoTestRan {
        return Some(
            "Its binary lists this test, but runs none when asked for it by name.".to_owned(),
        );
    }
    printed.ignored_failure(comparisons).or_else(|| printed.ending.hidden_failure())
}

/// The end of a stream, for people.
pub fn shown_output(stream: &Captured) -> String {
    // Where the start was dropped, the first line may have the second half of a secret.
    let kept = if redact::any_declared() { stream.whole_lines() } else { &stream.bytes };
    String::from_utf8_lossy(kept).into_owned()
}
