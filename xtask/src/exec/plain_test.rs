//! One `cargo test`, with no instrumentation, whose output and events are watched.

use std::io::{BufRead, BufReader, Read};
use std::path::PathBuf;
use std::process::Command;
use std::sync::mpsc::{RecvTimeoutError, sync_channel};
use std::time::Duration;

use anstream::adapter::strip_str;
use anyhow::{Context, Result, bail};
use cargo_metadata::Metadata;
use goldcov::tool::ProcessGroup;
use goldcov::tool::protocol::{EVENTS_VAR, Event};

use super::binary::source_files;
use super::events::{Follower, comparisons};
use super::libtest::TestOutput;
use super::listing::names_in;
use super::nextest;
use super::options::Writes;
use super::own_exits::OwnExits;
use super::selection::{Doctests, Selection};
use crate::support::exit::tool_failure;
use crate::support::subprocess::stdout;
use crate::support::terminal::spawn_cargo;
use crate::support::{redact, ui};
use crate::workspace::project::Project;
use crate::workspace::target_folder::clean_other_checkouts;

/// Output is passed on once this much of it waits, even within a line.
const MAX_HELD_BYTES: usize = 8 << 20;
/// How long the output may be quiet before it is asked whether cargo has ended. A process that a
/// test left behind can keep the output open.
const QUIET: Duration = Duration::from_millis(200);

pub struct PlainRun {
    pub passed: bool,
    pub events: Vec<Event>,
    /// The snapshot files that insta compared with.
    pub snapshots: Vec<PathBuf>,
}

pub fn run(
    project: &Project,
    metadata: &Metadata,
    selection: &Selection,
    writes: Writes,
) -> Result<PlainRun> {
    let cargo_args = &selection.cargo_args(Doctests::Run);
    let cargo = |arguments: &[&str]| {
        let mut cargo = project.cargo();
        cargo.args(arguments);
        cargo
    };
    let record = metadata.target_directory.join("goldcov/checkouts.json");
    clean_other_checkouts(metadata, &record, &selection.layout_args(), cargo(&["clean"]))?;

    // Cargo gives a failed build and a failed test the same exit code.
    let mut group = ProcessGroup::default();
    let build = spawn_cargo(
        &mut group,
        cargo(&["test", "--no-run"])
            .args(selection.to_build().cargo_args(Doctests::Run))
            .stdout(std::io::stderr()),
    );
    if !build
        .and_then(|mut child| child.wait())
        .context(tool_failure!("cannot run cargo"))?
        .success()
    {
        bail!(tool_failure!("the build failed. Fix the errors above and run this again"));
    }

    let temporary =
        || tempfile::NamedTempFile::new().context(tool_failure!("cannot make a temporary file"));
    let log = temporary()?;
    let references = temporary()?;
    let mut tests = cargo(&[
        "test",
        "--no-fail-fast",
        "--color",
        if ui::has_colours() { "always" } else { "never" },
    ]);
    tests.args(cargo_args).arg("--").args(&selection.test_args).env(EVENTS_VAR, log.path());
    tests.env("INSTA_SNAPSHOT_REFERENCES_FILE", references.path());
    writes.apply_to(&mut tests);
    let mut watcher = Watcher::new(project, &selection.test_args, Follower::new(log.reopen()?));
    let succeeded = watch(tests, &mut group, &mut watcher)?;
    watcher.end_binary()?;
    watcher
        .hidden_failures
        .extend(watcher.output.ignored_failure(comparisons(&watcher.follower.events)));
    if succeeded {
        watcher.hidden_failures.iter().for_each(ui::error);
    } else {
        nextest::setup_scripts(&project.root).iter().for_each(|script| ui::warn(script.advice()));
    }
    Ok(PlainRun {
        passed: succeeded && watcher.hidden_failures.is_empty(),
        events: watcher.follower.events,
        snapshots: std::fs::read_to_string(references.path())?.lines().map(PathBuf::from).collect(),
    })
}

/// Gives `watcher` each line of both of cargo's streams, and says whether cargo succeeded.
fn watch(mut cargo: Command, group: &mut ProcessGroup, watcher: &mut Watcher) -> Result<bool> {
    let (output, input) = std::io::pipe()?;
    let mut child = spawn_cargo(group, cargo.stdout(input.try_clone()?).stderr(input))
        .context(tool_failure!("cannot run cargo"))?;
    drop(cargo);
    let (sender, lines) = sync_channel(16);
    std::thread::spawn(move || {
        let mut output = BufReader::new(output);
        loop {
            let mut line = Vec::new();
            let read = output.by_ref().take(MAX_HELD_BYTES as u64).read_until(b'\n', &mut line);
            if !matches!(read, Ok(1..)) || sender.send(line).is_err() {
                return;
            }
        }
    });
    loop {
        match lines.recv_timeout(QUIET) {
            Ok(line) => watcher.line(&line)?,
            Err(RecvTimeoutError::Timeout) if child.try_wait()?.is_none() => {}
            Err(_) => return Ok(child.wait()?.success()),
        }
    }
}

/// Passes cargo's output on without its secrets, and notices failures that an exit code of 0 hides.
struct Watcher<'a> {
    project: &'a Project,
    test_args: &'a [String],
    /// What cargo said of the binary that is running: `[unittests ]SOURCE (PATH)`.
    running: String,
    follower: Follower,
    /// Lines that are not yet passed on, since a secret may go on in the next.
    held: Vec<u8>,
    output: TestOutput,
    hidden_failures: Vec<String>,
}

impl<'a> Watcher<'a> {
    fn new(project: &'a Project, test_args: &'a [String], follower: Follower) -> Self {
        Self {
            project,
            test_args,
            running: String::new(),
            follower,
            held: Vec::new(),
            output: TestOutput::default(),
            hidden_failures: Vec::new(),
        }
    }

    fn line(&mut self, line: &[u8]) -> Result<()> {
        let text = strip_str(&String::from_utf8_lossy(line)).to_string();
        // A binary that exits early may leave its last line unfinished, and cargo then goes on in that line.
        match text.find("     Running ").or_else(|| text.find("   Doc-tests ")) {
            Some(start) => {
                self.output.read_line(&text[..start]);
                self.end_binary()?;
                self.running = text[start..].trim().trim_start_matches("Running ").to_owned();
            }
            None => self.output.read_line(&text),
        }
        self.held.extend_from_slice(line);
        self.follower.catch_up()?;
        if !redact::any_declared() || text.starts_with("test ") || self.held.len() >= MAX_HELD_BYTES
        {
            ui::relay(&std::mem::take(&mut self.held));
        }
        Ok(())
    }

    fn end_binary(&mut self) -> Result<()> {
        self.follower.catch_up()?;
        ui::relay(&std::mem::take(&mut self.held));
        if !self.last_test_has_exited_itself() {
            self.hidden_failures.extend(self.output.ending.hidden_failure());
        }
        self.output.ending = Default::default();
        Ok(())
    }

    /// An exit before the last test has ended leaves others with no result, whoever called it.
    fn last_test_has_exited_itself(&self) -> bool {
        let path = self.running.split_once(".rs (").and_then(|(_, path)| path.strip_suffix(')'));
        let Some(path) = path.filter(|_| self.output.is_cut_short_without_failure()) else {
            return false;
        };
        let binary = self.project.folder().join(path);
        let files = source_files(&binary, &self.project.root);
        let exits = OwnExits::of(&files, self.running.starts_with("unittests "));
        if !exits.has_any() {
            return false;
        }
        // libtest may name a test only once it has ended.
        let mut list = Command::new(binary);
        let listing = stdout(list.arg("--list").args(self.test_args)).unwrap_or_default();
        let mut unfinished = names_in(listing);
        unfinished.retain(|test| !self.output.ended.contains(test));
        unfinished.len() == 1 && unfinished.iter().all(|test| exits.has(test))
    }
}
