//! Running one test in a process of its own, and collecting what it leaves.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use camino::Utf8Path;
use goldcov::internal::protocol::{
    Comparison, EVENTS_VAR, Event, NO_VALIDATORS_VAR, RERUN_VAR, RUN_VAR, SuiteInfo, Verdict,
};
use goldcov::internal::{Captured, Finished, Limits, ProcessGroup};
use tempfile::TempDir;

use super::Options;
use super::launch::TestBinary;
use crate::events;
use crate::exit::tool_failure;
use crate::libtest::{Ending, TestOutput};
use crate::project::Project;
use crate::run::{Fixture, Outcome, SizedFile, Test};
use crate::work_folder::WorkFolder;
use crate::{parallel, redact, ui};

/// Of each of a failed test's output streams, this much of the end is shown.
const KEPT_OUTPUT: usize = 16 << 10;
const MAX_LISTING: usize = 256 << 20;

pub struct Executor<'a> {
    pub project: &'a Project,
    pub work: &'a WorkFolder,
    pub options: &'a Options,
}

/// A finished test, whose regions are still in its profiles.
pub struct Execution {
    pub test: Test,
    pub output: String,
    pub duration: Duration,
    pub comparisons: Vec<Comparison>,
    /// Holds the profiles, and deletes them when dropped.
    pub folder: TempDir,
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

impl Execution {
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

    /// The binary, set to write its profiles and events into `folder`.
    pub fn command(&self, binary: &TestBinary, wrapper: &[String], folder: &Path) -> Command {
        // With `%m`, all processes of one program add to one file, however many a test starts.
        // Not `%c`: a program that was built without it would then complain and write nothing.
        let mut command = binary.command(wrapper);
        command
            .env("LLVM_PROFILE_FILE", folder.join("%m.profraw"))
            .env(EVENTS_VAR, folder.join("events"));
        command
            .env("INSTA_SNAPSHOT_REFERENCES_FILE", folder.join("snapshots"))
            .env(RUN_VAR, &self.options.run_id);
        if self.options.read_only {
            command.env("UPDATE_GOLDEN", "0").env("INSTA_UPDATE", "no").env_remove("UPDATE_EXPECT");
        }
        command
    }

    /// What the binary prints for `arguments`, if it succeeds.
    pub fn ask<'a>(
        &self,
        binary: &TestBinary,
        group: &mut ProcessGroup,
        arguments: impl Iterator<Item = &'a str>,
    ) -> Result<Option<String>> {
        let folder = self.work.temporary()?;
        let limits = Limits {
            time: self.options.timeout,
            output_bytes: MAX_LISTING,
            stop_on_overflow: true,
        };
        let finished = group
            .run(self.command(binary, &[], folder.path()).args(arguments), &[], limits)
            .with_context(|| tool_failure!("cannot run {}", binary.path))?;
        // For the secrets that it declares.
        events::read(&folder.path().join("events"))?;
        Ok(finished
            .status
            .is_some_and(|status| status.success())
            .then(|| String::from_utf8_lossy(&finished.stdout.bytes).into_owned()))
    }

    /// The goldcov suites that a binary has.
    pub fn suites(&self, binary: &TestBinary) -> Result<Vec<SuiteInfo>> {
        if super::listing::has_harness(binary)? || !super::listing::mimics_libtest(binary)? {
            return Ok(Vec::new());
        }
        let folder = self.work.temporary()?;
        let limits =
            Limits { time: self.options.timeout, output_bytes: 0, stop_on_overflow: false };
        ProcessGroup::default()
            .run(self.command(binary, &[], folder.path()).arg("--list"), &[], limits)
            .with_context(|| tool_failure!("cannot run {}", binary.path))?;
        let suite = |event| if let Event::Suite(suite) = event { Some(suite) } else { None };
        Ok(events::read(&folder.path().join("events"))?.into_iter().filter_map(suite).collect())
    }

    /// Runs the test `name` or, with none, the whole binary.
    pub fn run(
        &self,
        binary: &TestBinary,
        name: Option<&str>,
        purpose: Purpose,
        timeout: Duration,
        group: &mut ProcessGroup,
    ) -> Result<Execution> {
        let (folder, started) = (self.work.temporary()?, Instant::now());
        let mut start = |name: Option<&str>| {
            let limits =
                Limits { time: timeout, output_bytes: KEPT_OUTPUT, stop_on_overflow: false };
            let mut command = self.test_command(binary, name, purpose, folder.path());
            let finished = group
                .run(&mut command, &[], limits)
                .with_context(|| tool_failure!("cannot run {}", binary.path))?;
            anyhow::Ok((TestOutput::of(&String::from_utf8_lossy(&finished.stdout.bytes)), finished))
        };
        let (mut printed, mut finished) = start(name)?;
        // libtest-mimic before 0.8 lists a test as `[kind] name`, and finds it only by `name`.
        if printed.ending == Ending::NoTestRan
            && let Some((_, bare)) = name.and_then(|name| name.strip_prefix('[')?.split_once("] "))
        {
            (printed, finished) = start(Some(bare))?;
        }

        let comparisons: Vec<_> =
            events::comparisons(&events::read(&folder.path().join("events"))?).cloned().collect();
        let (outcome, remark) = judge(&finished, &printed, &comparisons, name.is_some());
        let mut test = Test {
            name: name.map_or_else(|| binary.label(), str::to_owned),
            binary: binary.label(),
            outcome,
            ..Test::default()
        };
        let pinned = self.read_goldens(&mut test, folder.path(), &comparisons, name.is_some());
        let globs = &self.project.config.golden_tests;
        let is_declared = || binary.names_for_globs(name).iter().any(|name| globs.is_match(name));
        test.golden = outcome == Outcome::Passed && pinned.unwrap_or_else(is_declared);
        let output = match outcome {
            Outcome::Passed => String::new(),
            _ => shown_output(&finished.stdout) + &shown_output(&finished.stderr) + &remark,
        };
        Ok(Execution { test, output, duration: started.elapsed(), comparisons, folder })
    }

    fn test_command(
        &self,
        binary: &TestBinary,
        name: Option<&str>,
        purpose: Purpose,
        folder: &Path,
    ) -> Command {
        let mut command = self.command(binary, &[], folder);
        let arguments = &self.options.test_args;
        match name {
            Some(name) => {
                let is_passed_on = |argument: &&String| {
                    ["--ignored", "--include-ignored"].contains(&argument.as_str())
                };
                command.args(arguments.iter().filter(is_passed_on)).args(["--exact", "--", name])
            }
            None => command.args(arguments),
        };
        if purpose != Purpose::Result {
            command.env(RERUN_VAR, "1");
        }
        if purpose == Purpose::WithoutValidators {
            command.env(NO_VALIDATORS_VAR, "1");
        }
        command
    }

    /// Fills in the goldens that the test used, and says whether one held it, if it used any.
    fn read_goldens(
        &self,
        test: &mut Test,
        folder: &Path,
        comparisons: &[Comparison],
        single: bool,
    ) -> Option<bool> {
        let sized = |path: &Path| {
            let path = Utf8Path::from_path(path)?;
            Some(SizedFile {
                path: self.project.relative(path),
                bytes: path.metadata().ok()?.len(),
            })
        };
        let snapshots = std::fs::read_to_string(folder.join("snapshots")).unwrap_or_default();
        test.goldens = snapshots.lines().filter_map(|line| sized(Path::new(line))).collect();
        let mut pinned = (!test.goldens.is_empty()).then_some(true);
        for comparison in comparisons {
            if comparison.verdict == Verdict::Updated {
                ui::status("Updated", self.project.shown(&comparison.golden));
            }
            *pinned.get_or_insert(false) |=
                matches!(comparison.verdict, Verdict::Matched | Verdict::Updated);
            test.masked += comparison.masked as u64;
            test.goldens.extend(sized(&comparison.golden));
            if single && let Some(fixture) = &comparison.fixture {
                test.fixture = sized(&fixture.input).map(|input| Fixture {
                    suite: fixture.suite.clone(),
                    input,
                    command: fixture.command,
                    holds_secret: fixture.holds_secret,
                });
            }
        }
        test.goldens.sort();
        test.goldens.dedup();
        pinned
    }
}

/// How a test ended, and what to add to its output if that alone would look like a pass.
fn judge(
    finished: &Finished,
    printed: &TestOutput,
    comparisons: &[Comparison],
    is_listed: bool,
) -> (Outcome, String) {
    let outcome = match finished.status.map(|status| status.code()) {
        Some(Some(0)) => {
            match printed.ignored_failure(comparisons).or_else(|| printed.ending.hidden_failure()) {
                Some(failure) => return (Outcome::Failed, failure),
                None => Outcome::Passed,
            }
        }
        Some(Some(_)) => Outcome::Failed,
        Some(None) => Outcome::Crashed,
        None => Outcome::TimedOut,
    };
    if outcome == Outcome::Passed && is_listed && printed.ending == Ending::NoTestRan {
        return (
            Outcome::Failed,
            "Its binary lists this test, but runs none when asked for it by name.".to_owned(),
        );
    }
    (outcome, String::new())
}

fn shown_output(stream: &Captured) -> String {
    // Where the start was dropped, the first line may have the second half of a secret.
    let kept = if redact::any_declared() { stream.whole_lines() } else { &stream.bytes };
    String::from_utf8_lossy(kept).into_owned()
}

/// The raw profiles in a folder.
pub fn profiles(folder: &Path) -> Result<Vec<PathBuf>> {
    let mut paths = Vec::new();
    for entry in std::fs::read_dir(folder)? {
        let entry = entry?;
        if entry.path().extension().is_some_and(|extension| extension == "profraw") {
            paths.push(entry.path());
        }
    }
    Ok(paths)
}
