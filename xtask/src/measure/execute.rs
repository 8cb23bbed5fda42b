//! Running one test in a process of its own, and collecting what it leaves.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use camino::Utf8Path;
use goldcov::internal::protocol::{EVENTS_VAR, Event, RUN_VAR, SuiteInfo};
use goldcov::internal::{Limits, ProcessGroup};
use tempfile::TempDir;

use super::Options;
use super::launch::TestBinary;
use crate::events;
use crate::exit::tool_failure;
use crate::project::Project;
use crate::run::{Fixture, Outcome, SizedFile, Test};
use crate::ui;
use crate::work_folder::WorkFolder;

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
    /// Holds the profiles, and deletes them when dropped.
    pub folder: TempDir,
}

impl Executor<'_> {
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
        timeout: Duration,
        group: &mut ProcessGroup,
    ) -> Result<Execution> {
        let folder = self.work.temporary()?;
        let mut command = self.command(binary, &[], folder.path());
        let passed_on = ["--ignored", "--include-ignored"];
        match name {
            Some(name) => command
                .args(
                    self.options
                        .test_args
                        .iter()
                        .filter(|argument| passed_on.contains(&argument.as_str())),
                )
                .args(["--exact", "--", name]),
            None => command.args(&self.options.test_args),
        };
        let started = Instant::now();
        let limits = Limits { time: timeout, output_bytes: KEPT_OUTPUT, stop_on_overflow: false };
        let finished = group
            .run(&mut command, &[], limits)
            .with_context(|| tool_failure!("cannot run {}", binary.path))?;
        let outcome = match finished.status.map(|status| status.code()) {
            Some(Some(0)) => Outcome::Passed,
            Some(Some(_)) => Outcome::Failed,
            Some(None) => Outcome::Crashed,
            None => Outcome::TimedOut,
        };
        let mut test = Test {
            name: name.map_or_else(|| binary.label(), str::to_owned),
            binary: binary.label(),
            outcome,
            ..Test::default()
        };
        let pinned = self.read_goldens(&mut test, folder.path(), name.is_some())?;
        let target = &binary.artifact.target.name;
        let declared =
            [test.name.clone(), format!("{target}::{}", name.unwrap_or_default()), target.clone()];
        let declared = declared[..if name.is_some() { 2 } else { 3 }]
            .iter()
            .any(|name| self.project.config.golden_tests.is_match(name));
        test.golden = outcome == Outcome::Passed && pinned.unwrap_or(declared);
        let output = match outcome {
            Outcome::Passed => String::new(),
            _ => String::from_utf8_lossy(&[finished.stdout.bytes, finished.stderr.bytes].concat())
                .into_owned(),
        };
        Ok(Execution { test, output, duration: started.elapsed(), folder })
    }

    /// Fills in the goldens that the test used, and says whether one held it, if it used any.
    fn read_goldens(&self, test: &mut Test, folder: &Path, single: bool) -> Result<Option<bool>> {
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
        for event in events::read(&folder.join("events"))? {
            let Event::Compared(comparison) = event else { continue };
            if comparison.updated {
                ui::status("Updated", self.project.shown(&comparison.golden));
            }
            *pinned.get_or_insert(false) |= comparison.pinned;
            test.masked += comparison.masked as u64;
            test.goldens.extend(sized(&comparison.golden));
            if let Some(fixture) = comparison.fixture.filter(|_| single) {
                test.fixture = sized(&fixture.input).map(|input| Fixture {
                    suite: fixture.suite,
                    input,
                    command: fixture.command,
                    holds_secret: fixture.holds_secret,
                });
            }
        }
        test.goldens.sort();
        test.goldens.dedup();
        Ok(pinned)
    }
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
