//! The search: rounds of edits under coverage feedback.
//!
//! A round's inputs are all made before any runs, and their results are taken in order. So the
//! seed fixes the outcome, however many workers there are and whichever is faster.

use std::collections::{BTreeMap, VecDeque};
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use anyhow::Result;
use fastrand::Rng;

use super::corpus::Corpus;
use super::frontier::Frontier;
use super::mutate::{Material, mutate, with_values};
use super::refine::{Shrunk, probe, refine, status};
use super::seeds::Input;
use super::workers::{Trial, TrialOutcome, WorkerPool};
use crate::model::report::FindingKind;
use crate::model::run::{Hits, Regions, Run};
use crate::support::parallel::map_with;

const ROUND: usize = 128;
/// An input that takes this many times longer than the slowest fixture is taken to hang.
const PATIENCE: u32 = 50;
const LEAST_PATIENCE: Duration = Duration::from_millis(300);
/// How many inputs for one region may break the suite's rules before the region is given up.
const REFUSALS: u8 = 3;

/// When to stop.
pub struct Budget<'a> {
    pub time: Option<Duration>,
    pub runs: Option<u64>,
    pub interrupted: &'a AtomicBool,
}

/// A shrunk input that runs wanted regions.
pub struct Find {
    pub input: Input,
    /// All the wanted regions that it runs.
    pub gain: Regions,
    pub status: Option<i64>,
    /// Whether its output is an error.
    pub erred: bool,
}

/// What tells one way of breaking from another: a panic's place, or the function that ran most.
pub type Signature = (FindingKind, String);

#[derive(Default)]
pub struct Harvest {
    pub finds: Vec<Find>,
    /// The smallest input for each way of breaking, not yet shrunk.
    pub breakers: BTreeMap<Signature, Input>,
    /// Inputs that enter wanted code and break the suite's rules, with the reason.
    pub refused: Vec<(Input, String)>,
    /// By region: in how many runs it ran.
    pub visits: Vec<u64>,
    pub timeout: Duration,
    pub runs: u64,
    pub elapsed: Duration,
}

pub struct Progress<'a> {
    pub elapsed: Duration,
    pub runs: u64,
    pub entered: &'a Regions,
}

pub struct Searcher<'a, 'suites> {
    run: &'a Run,
    pools: &'a mut [WorkerPool<'suites>],
    budget: &'a Budget<'a>,
    started: Instant,
    rng: Rng,
    corpus: Corpus,
    frontier: Frontier<'a>,
    /// Less what the fixtures themselves run.
    wanted: Regions,
    entered: Regions,
    /// The wanted regions that an input has run without ending in an error.
    entered_cleanly: Regions,
    refusals: BTreeMap<u32, u8>,
    /// Inputs to run before any random ones.
    queue: VecDeque<Input>,
    harvest: Harvest,
}

pub fn signature(run: &Run, trial: &Trial) -> Option<Signature> {
    let TrialOutcome::Broke(kind, message) = &trial.outcome else { return None };
    let hottest = || {
        let id = trial.hits.iter().max_by_key(|(_, count)| *count)?.0;
        let file = run.file_of(id);
        file.function_at(run.regions[id as usize].span.start).map(|function| {
            format!("{} ({}:{})", function.name, file.path, function.span.start.line)
        })
    };
    Some((
        *kind,
        match kind {
            FindingKind::Panic => message.lines().next().unwrap_or_default().to_owned(),
            FindingKind::Abort => message.clone(),
            _ => hottest().unwrap_or_default(),
        },
    ))
}

impl<'a, 'suites> Searcher<'a, 'suites> {
    pub fn new(
        run: &'a Run,
        frontier: Frontier<'a>,
        pools: &'a mut [WorkerPool<'suites>],
        wanted: Regions,
        budget: &'a Budget,
        seed: u64,
    ) -> Self {
        let (corpus, rng, started) =
            (Corpus::new(run.regions.len()), Rng::with_seed(seed), Instant::now());
        Self {
            run,
            pools,
            budget,
            started,
            rng,
            corpus,
            frontier,
            wanted,
            entered: Regions::new(),
            entered_cleanly: Regions::new(),
            refusals: BTreeMap::new(),
            queue: VecDeque::new(),
            harvest: Harvest::default(),
        }
    }

    /// It ends early once all of `enough` is entered.
    pub fn run(
        mut self,
        seeds: Vec<Input>,
        fixture_timeout: Duration,
        enough: &Regions,
        report: impl Fn(Progress),
    ) -> Result<Harvest> {
        self.start(seeds, fixture_timeout)?;
        // Finding the gaps anew takes time in step with the project's size.
        let rounds_per_advance = 1 + self.run.regions.len() / 1000;
        let (mut round, mut advanced_at) = (0, None);
        let enough = enough & &self.wanted;
        while !self.corpus.inputs.is_empty()
            && !self.is_over()
            && self.budget.runs.is_none_or(|limit| self.runs() < limit)
            && !enough.is_subset(&self.entered)
        {
            if round % rounds_per_advance == 0
                && advanced_at.replace(self.corpus.reached.len()) != Some(self.corpus.reached.len())
            {
                self.advance();
            }
            let inputs = self.next_inputs();
            self.evaluate(inputs)?;
            report(Progress {
                elapsed: self.started.elapsed(),
                runs: self.runs(),
                entered: &self.entered,
            });
            round += 1;
        }
        Ok(Harvest {
            runs: self.runs(),
            elapsed: self.started.elapsed(),
            visits: self.corpus.visits,
            ..self.harvest
        })
    }

    fn runs(&self) -> u64 {
        self.pools.iter().map(|pool| pool.runs).sum()
    }

    fn is_over(&self) -> bool {
        is_over(self.budget, self.started, Duration::ZERO)
    }

    fn start(&mut self, seeds: Vec<Input>, timeout: Duration) -> Result<()> {
        let trials = map_with(self.pools, &seeds, |pool, seed| {
            probe(pool, seed, timeout)?;
            // The second time, with its worker started, shows how long it really takes.
            let started = Instant::now();
            Ok((probe(pool, seed, timeout)?, started.elapsed()))
        })?;
        self.harvest.timeout = LEAST_PATIENCE;
        for (seed, (trial, time)) in
            seeds.into_iter().zip(trials).filter(|(_, (trial, _))| trial.outcome.is_sound())
        {
            self.harvest.timeout = self.harvest.timeout.max(time * PATIENCE).min(timeout);
            // With no fixtures, the empty input is a candidate like any other.
            if seed.seed.is_stand_in {
                self.corpus.add(seed.clone(), &Vec::new());
                self.queue.push_back(seed);
            } else {
                self.corpus.add(seed, &trial.hits);
            }
        }
        self.wanted -= &self.corpus.reached;
        self.started = Instant::now();
        Ok(())
    }

    /// Queues each new guard's values, tried in the smallest inputs that reach it.
    fn advance(&mut self) {
        for index in self.frontier.advance(&self.corpus, &(&self.wanted - &self.entered)) {
            let target = &self.frontier.targets[index];
            let mut parents: Vec<_> = target
                .approach
                .iter()
                .rev()
                .take(8)
                .flat_map(|&id| self.corpus.holders(id).take(2))
                .collect();
            parents.sort_by_key(|parent| (parent.bytes.len(), &parent.bytes));
            parents.dedup_by_key(|parent| &parent.bytes);
            for parent in parents.into_iter().take(2) {
                let valid = with_values(&parent.bytes, &target.values, 16)
                    .into_iter()
                    .filter(|bytes| !parent.seed.is_text || str::from_utf8(bytes).is_ok());
                self.queue.extend(valid.map(|bytes| parent.with(bytes)));
            }
        }
    }

    fn next_inputs(&mut self) -> Vec<Input> {
        // The first round is all the guards' own values, so that a boundary is found as it is written.
        let queued =
            self.queue.len().min(if self.corpus.visits.iter().all(|visits| *visits == 0) {
                4 * ROUND
            } else {
                ROUND * 3 / 4
            });
        let mut inputs: Vec<_> = self.queue.drain(..queued).collect();
        while inputs.len() < ROUND {
            let rng = &mut self.rng;
            let chosen = if rng.bool() { self.frontier.choose(rng) } else { None };
            let target = chosen.map(|index| &self.frontier.targets[index]);
            let aimed = target.and_then(|target| {
                self.corpus.holder(target.approach[rng.usize(..target.approach.len())], rng)
            });
            let parent = aimed.unwrap_or_else(|| self.corpus.any(rng));
            let (values, nearby) =
                target.map_or((&[][..], &[][..]), |target| (&target.values, &target.nearby));
            let material = Material {
                values,
                nearby,
                dictionary: &self.frontier.dictionary,
                donor: &self.corpus.any(rng).bytes,
                is_text: parent.seed.is_text,
            };
            inputs.push(parent.with(mutate(&parent.bytes, &material, rng)));
        }
        inputs
    }

    fn evaluate(&mut self, inputs: Vec<Input>) -> Result<()> {
        let (budget, started, timeout) = (self.budget, self.started, self.harvest.timeout);
        let trials = map_with(self.pools, &inputs, |pool, input| {
            if is_over(budget, started, Duration::ZERO) {
                Ok(None)
            } else {
                probe(pool, input, timeout).map(Some)
            }
        })?;
        // The inputs that ran something new, each with the regions that no earlier one of this round did.
        let (mut novel, mut claimed) = (Vec::new(), Regions::new());
        for (input, trial) in inputs.into_iter().zip(trials) {
            let Some(trial) = trial else { continue };
            self.corpus.note(&trial.hits);
            if let Some(signature) = signature(self.run, &trial) {
                self.note_breaker(signature, input);
            } else if trial.outcome.is_sound() {
                let new = self.worth_finding(&trial);
                if !new.is_subset(&claimed) {
                    let own = new - &claimed;
                    claimed |= &own;
                    novel.push((input, trial, own));
                } else if new.is_empty() {
                    self.corpus.add_if_stepping_stone(input, &trial.hits);
                }
            }
        }
        self.shrink_and_keep(novel, &claimed)
    }

    fn note_breaker(&mut self, signature: Signature, input: Input) {
        let known = self.harvest.breakers.entry(signature).or_insert_with(|| input.clone());
        if input.bytes.len() < known.bytes.len() {
            *known = input;
        }
    }

    /// The regions of `trial` that no input has run, that only refused ones have, or that it is the
    /// first to run without an error.
    fn worth_finding(&self, trial: &Trial) -> Regions {
        let is_clean = matches!(trial.outcome, TrialOutcome::Ran(_));
        let mut regions = self.corpus.new_regions(&trial.hits);
        for &(id, _) in &trial.hits {
            let is_worth_another = if self.entered.contains(id) {
                is_clean && !self.entered_cleanly.contains(id)
            } else {
                self.refusals.get(&id).is_some_and(|count| *count < REFUSALS)
            };
            if is_worth_another {
                regions.insert(id);
            }
        }
        regions
    }

    fn shrink_and_keep(
        &mut self,
        novel: Vec<(Input, Trial, Regions)>,
        claimed: &Regions,
    ) -> Result<()> {
        let (budget, started, timeout) = (self.budget, self.started, self.harvest.timeout);
        let (corpus, wanted) = (&self.corpus, &self.wanted);
        let shrunk = map_with(self.pools, &novel, |pool, (input, trial, own)| {
            let is_over = || is_over(budget, started, Duration::from_secs(1));
            let is_unseen = |hits: &Hits| (corpus.new_regions(hits) - claimed).min();
            refine(pool, (input, trial), own, !own.is_disjoint(wanted), timeout, is_unseen, is_over)
        })?;
        for (shrunk, (original, trial, _)) in shrunk.into_iter().zip(novel) {
            self.keep(shrunk);
            // It has more context than its shrunk form, and may run what another input claimed and lost.
            if !self.corpus.new_regions(&trial.hits).is_empty() {
                self.queue.push_front(original);
            } else {
                self.corpus.add_if_stepping_stone(original, &trial.hits);
            }
        }
        Ok(())
    }

    fn keep(&mut self, Shrunk { input, trial, refusal, leads }: Shrunk) {
        for lead in leads {
            self.queue.push_front(lead);
        }
        let gain: Regions =
            trial.hits.iter().map(|(id, _)| *id).filter(|&id| self.wanted.contains(id)).collect();
        self.corpus.add(input.clone(), &trial.hits);
        let erred = matches!(trial.outcome, TrialOutcome::Erred(_));
        if !erred {
            self.entered_cleanly |= &gain;
        }
        match refusal {
            Some(reason) => {
                let open = gain - &self.entered;
                if open.iter().any(|id| !self.refusals.contains_key(&id)) {
                    self.harvest.refused.push((input, reason));
                }
                for id in &open {
                    let count = self.refusals.entry(id).or_default();
                    *count = count.saturating_add(1);
                }
            }
            None if gain.is_empty() => {}
            None => {
                self.entered |= &gain;
                self.harvest.finds.push(Find {
                    input,
                    gain,
                    status: status(&trial.outcome),
                    erred,
                });
            }
        }
    }
}

/// What was found is still shrunk for a `grace` after the time is up.
fn is_over(budget: &Budget, started: Instant, grace: Duration) -> bool {
    budget.interrupted.load(Ordering::Relaxed) && grace.is_zero()
        || budget.time.is_some_and(|time| started.elapsed() >= time.saturating_add(grace))
}
