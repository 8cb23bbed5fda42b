//! One thread's processes, started as they are needed.

use std::collections::hash_map::Entry;
use std::collections::{HashMap, HashSet};
use std::time::Duration;

use anyhow::Result;
use goldcov::tool::protocol::{Checks, Tag};

use super::subjects::Subjects;
use super::suite_worker::SuiteWorker;
use crate::suggest::launcher::Launcher;
use crate::suggest::loops::LoopProcess;
use crate::suggest::subject::{Input, SubjectKind, Turn};
use crate::suggest::trial::{Trial, TrialOutcome};
use crate::support::open_files;

/// A validator may be an outside program, which is far slower than the function.
const VALIDATOR_TIME: Duration = Duration::from_secs(10);

pub struct WorkerPool<'a> {
    pub subjects: &'a Subjects<'a>,
    launcher: Launcher<'a>,
    /// By subject.
    suites: HashMap<usize, SuiteWorker<'a>>,
    /// By the number of their loop.
    loops: HashMap<usize, LoopProcess<'a>>,
    /// A new worker first gets the one of these that is for its suite, so that what it sets up on first use
    /// is not taken for the doing of a later input.
    warm_up: &'a [Input],
    /// Where workers have panicked on an input of their own accord, and not after an earlier panic.
    own_panics: HashSet<String>,
    pub runs: u64,
}

impl<'a> WorkerPool<'a> {
    pub fn new(subjects: &'a Subjects<'a>, warm_up: &'a [Input]) -> Self {
        Self::of_build(subjects, subjects.launcher.clone(), warm_up)
    }

    pub fn of_build(
        subjects: &'a Subjects<'a>,
        launcher: Launcher<'a>,
        warm_up: &'a [Input],
    ) -> Self {
        // Each thread has a pool, with pipes to each suite and to each folder of each loop.
        open_files::raise_limit();
        let (suites, loops, own_panics) = Default::default();
        Self { subjects, launcher, suites, loops, warm_up, own_panics, runs: 0 }
    }

    /// The next input then has a process that has run no other.
    pub fn fresh(&mut self) -> &mut Self {
        self.suites.clear();
        for process in self.loops.values_mut() {
            process.start_afresh();
        }
        self
    }

    pub fn is_prepared(&self, subject: usize) -> bool {
        match self.subjects.all[subject].turn() {
            Some(turn) => self.loops.contains_key(&turn.of.number),
            None => self.suites.contains_key(&subject),
        }
    }

    /// Starts what a subject's next input would otherwise have to.
    pub fn prepare(&mut self, subject: usize) -> Result<()> {
        if let Some(turn) = self.subjects.all[subject].turn() {
            self.process_of(turn)?;
        } else {
            self.suites.insert(subject, self.start_warm(subject)?);
        }
        Ok(())
    }

    /// Runs it as fast as can be. A suite's output is not masked or checked.
    pub fn probe(&mut self, input: &Input, timeout: Duration) -> Result<Trial> {
        self.run(input.seed.subject, Tag::Probe, &input.fixture(None), timeout)
    }

    /// As [`probe`](Self::probe), and then through the validators.
    pub fn check(&mut self, input: &Input, timeout: Duration) -> Result<Trial> {
        let trial = self.probe(input, timeout)?;
        self.validate(input, trial)
    }

    /// Gives the outputs of the last probe, which was `trial`, to the validators. What they run is not counted.
    pub fn validate(&mut self, input: &Input, mut trial: Trial) -> Result<Trial> {
        let subject = input.seed.subject;
        if self.subjects.all[subject].checks() >= Checks::Functions
            && matches!(trial.outcome, TrialOutcome::Ran(_))
            && let Some(worker) = self.suites.get_mut(&subject)
        {
            let verdict = worker.ask(Tag::Validate, &[], VALIDATOR_TIME)?.outcome;
            if !verdict.is_sound() {
                trial.outcome = verdict;
            }
            self.suites.retain(|_, worker| worker.is_alive);
        }
        Ok(trial)
    }

    /// Runs it as its test would, for what its goldens would hold. A case must state its `status`.
    pub fn pin(&mut self, input: &Input, status: Option<i64>, timeout: Duration) -> Result<Trial> {
        let has_programs = self.subjects.all[input.seed.subject].checks() == Checks::Programs;
        let timeout = if has_programs { timeout.max(VALIDATOR_TIME) } else { timeout };
        self.run(input.seed.subject, Tag::Pin, &input.fixture(status), timeout)
    }

    fn run(
        &mut self,
        subject: usize,
        request: Tag,
        input: &[u8],
        timeout: Duration,
    ) -> Result<Trial> {
        self.runs += 1;
        let trial = match &self.subjects.all[subject].kind {
            SubjectKind::Suite(_) => self.run_in_suite(subject, request, input, timeout),
            SubjectKind::Loop(turn) => self.run_in_loop(turn, request, input, timeout),
        };
        self.subjects.project().check_guard()?;
        trial
    }

    fn process_of(&mut self, turn: &Turn) -> Result<&mut LoopProcess<'a>> {
        Ok(match self.loops.entry(turn.of.number) {
            Entry::Occupied(known) => known.into_mut(),
            Entry::Vacant(new) => new.insert(LoopProcess::start(&self.launcher, &turn.of)?),
        })
    }

    fn run_in_loop(
        &mut self,
        turn: &Turn,
        request: Tag,
        input: &[u8],
        timeout: Duration,
    ) -> Result<Trial> {
        let process = self.process_of(turn)?;
        // insta numbers the snapshots that one process makes under one name.
        if request == Tag::Pin {
            process.start_afresh();
        }
        let (answer, hits) = process.ask(turn.number, input, turn.goldens.at_first, timeout)?;
        Ok(Trial { outcome: answer.outcome(&turn.goldens, timeout, self.subjects.code), hits })
    }

    /// A worker that dies or hangs is replaced on the next call.
    fn run_in_suite(
        &mut self,
        suite: usize,
        request: Tag,
        input: &[u8],
        timeout: Duration,
    ) -> Result<Trial> {
        let mut worker = match self.suites.remove(&suite) {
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
            self.suites.insert(suite, worker);
        }
        Ok(trial)
    }

    fn start_warm(&self, suite: usize) -> Result<SuiteWorker<'a>> {
        let start = || SuiteWorker::start(&self.launcher, &self.subjects.all[suite]);
        let mut worker = start()?;
        if let Some(input) = self.warm_up.iter().find(|input| input.seed.subject == suite) {
            worker.ask(Tag::Probe, &input.fixture(None), self.launcher.executor.options.timeout)?;
        }
        if worker.is_alive && !worker.has_panicked { Ok(worker) } else { start() }
    }
}
