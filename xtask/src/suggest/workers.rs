//! Long-lived processes that run a suite's function, and what each input did in one.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::io::BufReader;
use std::process::{Child, ChildStdin, Stdio};
use std::sync::mpsc::{Receiver, RecvTimeoutError, channel};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use anyhow::{Context, Result, bail};
use camino::Utf8PathBuf;
use goldcov::tool::protocol::{
    PinnedOutput, SuiteInfo, SuiteKind, Tag, WORKER_INPUT_VAR, WORKER_VAR, read_frame, write_frame,
};
use goldcov::tool::{Captured, ProcessGroup, Provenance, capture, describe_status};

use crate::collect::llvm::decoder::Decoder;
use crate::collect::llvm::live_counters::LiveCounters;
use crate::exec::binary::TestBinary;
use crate::exec::events;
use crate::exec::executor::{Executor, memory_limiter};
use crate::model::report::FindingKind;
use crate::model::run::Hits;
use crate::support::exit::tool_failure;

const KEPT_STDERR: usize = 4096;

/// The suites, and all that it takes to run them.
pub struct SearchSuites<'a> {
    pub executor: Executor<'a>,
    pub decoder: &'a Decoder,
    pub all: Vec<(SuiteInfo, &'a TestBinary)>,
    pub memory_bytes: u64,
    /// How many workers run at once.
    pub jobs: usize,
    /// The file that the inputs are read from, if they are.
    pub input_file: Option<Utf8PathBuf>,
}

/// What one input did.
#[derive(Clone)]
pub struct Trial {
    pub outcome: TrialOutcome,
    pub hits: Hits,
}

#[derive(Clone, PartialEq, Debug)]
pub enum TrialOutcome {
    /// With what its goldens would hold, if that was asked for.
    Ran(Vec<PinnedOutput>),
    /// An `Err` or, with its code, a failing status.
    Erred(Option<i64>),
    Refused(String),
    Broke(FindingKind, String),
}

/// One thread's workers, by suite.
pub struct WorkerPool<'a> {
    suites: &'a SearchSuites<'a>,
    workers: HashMap<usize, Worker<'a>>,
    /// For each suite, an input to give a new worker first, so that what it sets up on first use
    /// is not taken for the doing of a later input.
    warm_up: &'a [Vec<u8>],
    /// Where workers have panicked on an input of their own accord, and not after an earlier panic.
    own_panics: HashSet<String>,
    pub runs: u64,
}

struct Worker<'a> {
    group: ProcessGroup,
    child: Child,
    requests: ChildStdin,
    answers: Receiver<(Tag, Vec<u8>)>,
    stderr: Arc<Mutex<Captured>>,
    stderr_closed: Receiver<()>,
    counters: LiveCounters<'a>,
    /// Until it has run an input, and always for commands, new programs may appear.
    settled: bool,
    is_command: bool,
    is_alive: bool,
    has_panicked: bool,
    _folder: tempfile::TempDir,
}

impl TrialOutcome {
    /// Whether the input could be a fixture, as far as is known.
    pub fn is_sound(&self) -> bool {
        matches!(self, Self::Ran(_) | Self::Erred(_))
    }
}

impl<'a> SearchSuites<'a> {
    /// What each suite's binary was built from, by the suite's name.
    pub fn provenance(&self) -> BTreeMap<String, Provenance> {
        let of = |binary: &TestBinary| {
            let package =
                binary.artifact.manifest_path.parent().expect("a manifest is in a folder");
            Provenance::of(binary.path.as_ref(), package.as_ref())
        };
        self.all.iter().map(|(suite, binary)| (suite.name.clone(), of(binary))).collect()
    }

    /// Runs an input in a process that runs nothing else.
    pub fn run_fresh(
        &self,
        suite: usize,
        request: Tag,
        input: &[u8],
        timeout: Duration,
    ) -> Result<Trial> {
        WorkerPool::new(self, &[]).run(suite, request, input, timeout)
    }

    /// The same suites, for inputs that stand for `file`.
    pub fn at(&self, file: Utf8PathBuf) -> Self {
        Self { all: self.all.clone(), input_file: Some(file), ..*self }
    }

    fn start(&self, suite: usize) -> Result<Worker<'a>> {
        let ((info, binary), folder) = (&self.all[suite], self.executor.work.temporary()?);
        let mut command =
            self.executor.command(binary, &memory_limiter(self.memory_bytes), folder.path());
        command
            .env(WORKER_VAR, &info.name)
            .env("LLVM_PROFILE_FILE", LiveCounters::pattern(folder.path()))
            .env("RUST_BACKTRACE", "0");
        // So that what a killed worker leaves in a temporary folder goes with the worker's.
        command.env("TMPDIR", folder.path());
        command.envs(self.input_file.iter().map(|file| (WORKER_INPUT_VAR, file)));
        let mut group = ProcessGroup::default();
        let mut child = group
            .spawn(command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()))
            .with_context(|| tool_failure!("cannot run {}", binary.path))?;
        let ((answer, answers), (open, stderr_closed)) = (channel(), channel());
        let mut stdout = BufReader::new(child.stdout.take().expect("piped"));
        std::thread::spawn(move || {
            while read_frame(&mut stdout).is_ok_and(|frame| answer.send(frame).is_ok()) {}
        });
        let stderr = capture(child.stderr.take().expect("piped"), KEPT_STDERR, open);
        let (requests, counters) =
            (child.stdin.take().expect("piped"), LiveCounters::new(self.decoder, folder.path()));
        let mut worker = Worker {
            group,
            child,
            requests,
            answers,
            stderr,
            stderr_closed,
            counters,
            settled: false,
            is_command: info.kind == SuiteKind::Commands,
            is_alive: true,
            has_panicked: false,
            _folder: folder,
        };
        match worker.answers.recv_timeout(self.executor.options.timeout) {
            Ok((Tag::Hello, hello)) => events::decode::<()>(&hello)?,
            _ => bail!(tool_failure!(
                "{} did not start as a worker (is --memory too low?): {}",
                binary.path,
                worker.last_words()
            )),
        }
        worker.counters.discover()?;
        worker.counters.take()?;
        // Its `main` has run by now.
        if !worker.counters.has_counts_of(&binary.path) {
            bail!(tool_failure!(
                "a search reads the counters of a running process, and {} does not share them on this system. {}",
                binary.path,
                String::from_utf8_lossy(&worker.stderr.lock().unwrap().bytes).trim()
            ));
        }
        Ok(worker)
    }
}

impl<'a> WorkerPool<'a> {
    pub fn new(suites: &'a SearchSuites<'a>, warm_up: &'a [Vec<u8>]) -> Self {
        Self { suites, workers: HashMap::new(), warm_up, own_panics: HashSet::new(), runs: 0 }
    }

    /// A worker that dies or hangs is replaced on the next call.
    pub fn run(
        &mut self,
        suite: usize,
        request: Tag,
        input: &[u8],
        timeout: Duration,
    ) -> Result<Trial> {
        self.runs += 1;
        let mut worker = match self.workers.remove(&suite) {
            Some(worker) => worker,
            None => self.start_warm(suite)?,
        };
        let had_panicked = worker.has_panicked;
        let mut trial = worker.ask(request, input, timeout)?;
        // An earlier panic may have poisoned a lock, and then every later input would seem to panic.
        if had_panicked && trial.panic_place().is_some_and(|place| !self.own_panics.contains(place))
        {
            worker = self.start_warm(suite)?;
            trial = worker.ask(request, input, timeout)?;
        }
        self.own_panics.extend(trial.panic_place().map(str::to_owned));
        if worker.is_alive {
            self.workers.insert(suite, worker);
        }
        Ok(trial)
    }

    fn start_warm(&self, suite: usize) -> Result<Worker<'a>> {
        let mut worker = self.suites.start(suite)?;
        if let Some(input) = self.warm_up.get(suite) {
            worker.ask(Tag::Probe, input, self.suites.executor.options.timeout)?;
        }
        if worker.is_alive && !worker.has_panicked { Ok(worker) } else { self.suites.start(suite) }
    }
}

impl Trial {
    /// The first line of its panic's message, which says where that was.
    pub fn panic_place(&self) -> Option<&str> {
        match &self.outcome {
            TrialOutcome::Broke(FindingKind::Panic, message) => {
                Some(message.lines().next().unwrap_or_default())
            }
            _ => None,
        }
    }
}

impl Worker<'_> {
    fn ask(&mut self, request: Tag, input: &[u8], timeout: Duration) -> Result<Trial> {
        // If it has died, the missing answer says so.
        let _ = write_frame(&mut self.requests, request, input);
        let answer = self.answers.recv_timeout(timeout);
        let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).trim().to_owned();
        self.is_alive = answer.is_ok();
        self.has_panicked |= matches!(answer, Ok((Tag::Panicked, _)));
        let outcome = match answer {
            Ok((Tag::Ran, outputs)) if request == Tag::Pin => {
                TrialOutcome::Ran(events::decode(&outputs)?)
            }
            Ok((Tag::Ran, _)) => TrialOutcome::Ran(Vec::new()),
            Ok((Tag::Erred, code)) => TrialOutcome::Erred(text(&code).parse().ok()),
            Ok((Tag::Panicked, message)) => TrialOutcome::Broke(FindingKind::Panic, text(&message)),
            Ok((Tag::Crashed, message)) => crash(text(&message)),
            Ok((_, reason)) => TrialOutcome::Refused(text(&reason)),
            Err(RecvTimeoutError::Timeout) => {
                self.group.end(&mut self.child);
                TrialOutcome::Broke(
                    FindingKind::Hang,
                    format!(
                        "no answer in {}",
                        humantime::format_duration(Duration::from_millis(
                            timeout.as_millis() as u64
                        ))
                    ),
                )
            }
            Err(RecvTimeoutError::Disconnected) => crash(self.last_words()),
        };
        if self.is_command || !std::mem::replace(&mut self.settled, true) {
            self.counters.discover()?;
        }
        Ok(Trial { outcome, hits: self.counters.take()? })
    }

    /// How it ended, and what the runtime said of that.
    fn last_words(&mut self) -> String {
        let _ = self.stderr_closed.recv_timeout(Duration::from_secs(1));
        self.group.end(&mut self.child);
        let status = self.child.wait().map(describe_status).unwrap_or_default();
        format!("{status}\n{}", String::from_utf8_lossy(&self.stderr.lock().unwrap().bytes).trim())
    }
}

impl Drop for Worker<'_> {
    fn drop(&mut self) {
        self.group.end(&mut self.child);
    }
}

/// `report` is a status on one line, then stderr. Only the runtime's own words are kept from that,
/// since the rest may hold a secret.
fn crash(report: String) -> TrialOutcome {
    let status = report.lines().next().unwrap_or_default();
    match report.lines().rfind(|line| line.starts_with("memory allocation of")) {
        Some(line) => TrialOutcome::Broke(FindingKind::OutOfMemory, line.to_owned()),
        None if report.contains("has overflowed its stack") => {
            TrialOutcome::Broke(FindingKind::StackOverflow, "the stack overflowed".to_owned())
        }
        None => TrialOutcome::Broke(
            FindingKind::Abort,
            format!(
                "the process ended with {}{status}",
                if status.starts_with("signal") { "" } else { "status " }
            ),
        ),
    }
}
