//! A long-lived process that runs a suite's function.

use std::io::BufReader;
use std::process::{Child, ChildStdin, Stdio};
use std::sync::mpsc::{Receiver, RecvTimeoutError, channel};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use anyhow::{Context, Result, bail};
use goldcov::tool::protocol::{PinnedOutput, Tag, WORKER_VAR, read_frame, write_frame};
use goldcov::tool::{Captured, ProcessGroup, capture, describe_status};

use crate::collect::llvm::live_counters::LiveCounters;
use crate::exec::events;
use crate::model::report::FindingKind;
use crate::model::run::Hits;
use crate::suggest::launcher::Launcher;
use crate::suggest::subject::Subject;
use crate::suggest::trial::{Trial, TrialOutcome};
use crate::support::exit::tool_failure;

const KEPT_STDERR: usize = 4096;
/// The smallest buffer that a system gives a pipe is 4 KiB, and a frame has a header.
const FITS_IN_A_PIPE: usize = 4000;

pub struct SuiteWorker<'a> {
    suite: String,
    group: ProcessGroup,
    child: Child,
    requests: ChildStdin,
    answers: Receiver<(Tag, Vec<u8>)>,
    stderr: Arc<Mutex<Captured>>,
    stderr_closed: Receiver<()>,
    counters: Option<LiveCounters<'a>>,
    /// Until it has run an input, and always for commands, new programs may appear.
    settled: bool,
    is_command: bool,
    pub is_alive: bool,
    pub has_panicked: bool,
    _folder: tempfile::TempDir,
}

impl<'a> SuiteWorker<'a> {
    pub fn start(launcher: &Launcher<'a>, suite: &Subject) -> Result<Self> {
        let (binary, folder) =
            (launcher.binary(&suite.binary)?, launcher.executor.work.temporary()?);
        let (mut command, mut group) =
            (launcher.command(binary, folder.path()), launcher.process_group());
        command.env(WORKER_VAR, &suite.name);
        let mut child = group
            .spawn(command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()))
            .with_context(|| tool_failure!("cannot run {}", binary.path))?;
        let ((answer, answers), (open, stderr_closed)) = (channel(), channel());
        let mut stdout = BufReader::new(child.stdout.take().expect("piped"));
        std::thread::spawn(move || {
            while read_frame(&mut stdout).is_ok_and(|frame| answer.send(frame).is_ok()) {}
        });
        let mut worker = Self {
            stderr: capture(child.stderr.take().expect("piped"), KEPT_STDERR, open),
            requests: child.stdin.take().expect("piped"),
            counters: launcher.counters(folder.path()),
            suite: suite.name.clone(),
            group,
            child,
            answers,
            stderr_closed,
            settled: false,
            is_command: suite.runs_commands(),
            is_alive: true,
            has_panicked: false,
            _folder: folder,
        };
        match worker.answers.recv_timeout(launcher.executor.options.timeout) {
            Ok((Tag::Hello, hello)) => events::decode::<()>(&hello)?,
            _ => bail!(tool_failure!(
                "{} did not start as a worker (is --memory too low?): {}",
                binary.path,
                worker.last_words()
            )),
        }
        if let Some(counters) = &mut worker.counters {
            counters.discover()?;
            counters.take()?;
            // Its `main` has run by now.
            if !counters.has_counts_of(&binary.path) {
                bail!(tool_failure!(
                    "a search reads the counters of a running process, and {} does not share them on this system. {}",
                    binary.path,
                    String::from_utf8_lossy(&worker.stderr.lock().unwrap().bytes).trim()
                ));
            }
        }
        Ok(worker)
    }

    pub fn ask(&mut self, request: Tag, input: &[u8], timeout: Duration) -> Result<Trial> {
        let answer = self.exchange(request, input, timeout);
        let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).trim().to_owned();
        self.is_alive = answer.is_ok();
        self.has_panicked |= matches!(answer, Ok((Tag::Panicked, _)));
        let outcome = match answer {
            Ok((Tag::Ran, outputs)) if request == Tag::Pin => {
                TrialOutcome::Ran(events::decode(&outputs)?)
            }
            Ok((Tag::Ran, bytes)) => TrialOutcome::Ran(vec![PinnedOutput { name: None, bytes }]),
            Ok((Tag::Erred, error)) => TrialOutcome::Erred(text(&error)),
            Ok((Tag::Panicked, message)) => TrialOutcome::Broke(FindingKind::Panic, text(&message)),
            // It starts with the validator's number, which counts within the suite.
            Ok((Tag::Rejected, message)) => TrialOutcome::Broke(
                FindingKind::Validator,
                format!("{}: validator {}", self.suite, text(&message)),
            ),
            Ok((Tag::Crashed, report)) => TrialOutcome::crash(&text(&report)),
            Ok((_, reason)) => TrialOutcome::Refused(text(&reason)),
            Err(RecvTimeoutError::Timeout) => {
                self.group.end(&mut self.child);
                TrialOutcome::hang(timeout)
            }
            Err(RecvTimeoutError::Disconnected) => TrialOutcome::crash(&self.last_words()),
        };
        Ok(Trial { outcome, hits: self.hits()? })
    }

    fn exchange(
        &mut self,
        request: Tag,
        input: &[u8],
        timeout: Duration,
    ) -> Result<(Tag, Vec<u8>), RecvTimeoutError> {
        // If it has died, the missing answer says so.
        let mut send = || write_frame(&mut self.requests, request, input).ok();
        if input.len() <= FITS_IN_A_PIPE {
            send();
            return self.answers.recv_timeout(timeout);
        }
        // This write waits for the worker to read, or for its end.
        std::thread::scope(|scope| {
            scope.spawn(send);
            self.answers.recv_timeout(timeout).inspect_err(|_| self.group.end(&mut self.child))
        })
    }

    fn hits(&mut self) -> Result<Hits> {
        let Some(counters) = &mut self.counters else { return Ok(Hits::new()) };
        if self.is_command || !std::mem::replace(&mut self.settled, true) {
            counters.discover()?;
        }
        counters.take()
    }

    /// How it ended, and what the runtime said of that.
    fn last_words(&mut self) -> String {
        let _ = self.stderr_closed.recv_timeout(Duration::from_secs(1));
        self.group.end(&mut self.child);
        let status = self.child.wait().map(describe_status).unwrap_or_default();
        format!("{status}\n{}", String::from_utf8_lossy(&self.stderr.lock().unwrap().bytes).trim())
    }
}

impl Drop for SuiteWorker<'_> {
    fn drop(&mut self) {
        self.group.end(&mut self.child);
    }
}
