//! What running the fixtures shows: how long an input may take, what an error looks like, and where each
//! sort of input is kept.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::Result;
use camino::Utf8Path;
use goldcov::tool::protocol::PinnedOutput;

use super::errors::{ErrorMarks, Example, is_named_failing};
use super::run::{Subjects, WorkerPool};
use super::subject::{Input, Seed};
use super::trial::{Trial, TrialOutcome};
use crate::support::parallel::map_with;

/// An input that takes this many times longer than the slowest fixture is taken to hang.
const PATIENCE: u32 = 50;
const LEAST_PATIENCE: Duration = Duration::from_millis(300);

pub struct Survey<'a> {
    pub subjects: &'a Subjects<'a>,
    /// Those that are sound.
    pub fixtures: Vec<Surveyed>,
    pub timeout: Duration,
    /// By the name of a subject.
    errors: BTreeMap<&'a str, ErrorMarks>,
}

pub struct Surveyed {
    pub input: Input,
    pub trial: Trial,
    pub erred: bool,
    is_with_errors: bool,
}

impl<'a> Survey<'a> {
    /// For running an input or two, each of which may take as long as a test.
    pub fn of_no_fixtures(subjects: &'a Subjects) -> Self {
        let timeout = subjects.launcher.executor.options.timeout.min(Duration::from_secs(10));
        Self { subjects, fixtures: Vec::new(), timeout, errors: BTreeMap::new() }
    }

    pub fn take(subjects: &'a Subjects, pools: &mut [WorkerPool]) -> Result<Self> {
        let (limit, seeds) = (subjects.launcher.executor.options.timeout, &subjects.seeds);
        let trials = map_with(pools, seeds, |pool, seed| {
            let started = Instant::now();
            let trial = pool.probe(seed, limit)?;
            if started.elapsed() * PATIENCE < LEAST_PATIENCE {
                return Ok((trial, Duration::ZERO));
            }
            // The second time, with its worker started, shows how long it really takes.
            let started = Instant::now();
            Ok((pool.probe(seed, limit)?, started.elapsed()))
        })?;
        let mut survey = Self { timeout: LEAST_PATIENCE, ..Self::of_no_fixtures(subjects) };
        for (input, (trial, time)) in
            seeds.iter().zip(trials).filter(|(_, (trial, _))| trial.outcome.is_sound())
        {
            survey.timeout = survey.timeout.max(time * PATIENCE).min(limit);
            let is_with_errors = survey.is_with_errors(&input.seed);
            survey.fixtures.push(Surveyed {
                input: input.clone(),
                trial,
                erred: false,
                is_with_errors,
            });
        }
        survey.errors = survey.learn_errors();
        for index in 0..survey.fixtures.len() {
            let Surveyed { input, trial, .. } = &survey.fixtures[index];
            survey.fixtures[index].erred = survey.is_error(input, &trial.outcome);
        }
        Ok(survey)
    }

    /// Whether a sound outcome reports an error.
    pub fn is_error(&self, input: &Input, outcome: &TrialOutcome) -> bool {
        self.count_errors(input, outcome) > 0
    }

    pub fn count_errors(&self, input: &Input, outcome: &TrialOutcome) -> usize {
        let TrialOutcome::Ran(outputs) = outcome else { return 1 };
        self.errors.get(self.name_of(&input.seed)).map_or(0, |marks| marks.count(outputs))
    }

    /// What its errors seem to ask for.
    pub fn hints(&self, input: &Input, outcome: &TrialOutcome) -> Vec<Vec<u8>> {
        let Some(marks) = self.errors.get(self.name_of(&input.seed)) else { return Vec::new() };
        match outcome {
            TrialOutcome::Ran(outputs) => marks.hints(outputs),
            TrialOutcome::Erred(message) => {
                marks.hints(&[PinnedOutput { name: None, bytes: message.clone().into() }])
            }
            _ => Vec::new(),
        }
    }

    /// Whether it lies in a folder for inputs that fail.
    pub fn is_with_errors(&self, seed: &Seed) -> bool {
        let folder = match self.subjects.all[seed.subject].turn() {
            Some(turn) => turn.host().folder(),
            None => seed.path.parent().unwrap_or(&seed.path),
        };
        is_named_failing(self.in_package(seed, folder))
    }

    /// The fixture of the same suite or loop that an input belongs beside, so that errors stay with errors.
    pub fn neighbour(&self, seed: &Arc<Seed>, erred: bool) -> Arc<Seed> {
        let is_kin = |other: &&Surveyed| {
            self.name_of(&other.input.seed) == self.name_of(seed)
                && other.input.seed.path.extension() == seed.path.extension()
        };
        let fitness = |other: &&Surveyed| {
            let is_own_folder = other.input.seed.path.parent() == seed.path.parent();
            // Only a loop's folders can differ in more than their names.
            let may_move = self.subjects.all[seed.subject].suite().is_some();
            let is_alike = (may_move || is_own_folder) && other.erred == erred;
            (other.is_with_errors == erred, is_alike, Reverse(distance(&other.input.seed, seed)))
        };
        match self.fixtures.iter().filter(is_kin).rev().max_by_key(fitness) {
            Some(best) if !seed.is_stand_in => {
                let Seed { subject, path, .. } = &*best.input.seed;
                Arc::new(Seed {
                    subject: *subject,
                    path: path.clone(),
                    case: seed.case.clone(),
                    ..**seed
                })
            }
            _ => Arc::clone(seed),
        }
    }

    /// For a fixture of a loop over sound inputs, those of loops over failing ones, and the reverse. The nearest
    /// come first.
    pub fn opposites(&self, seed: &Seed) -> Vec<&Input> {
        let is_with_errors = self.is_with_errors(seed);
        let opposites = self.fixtures.iter().filter(|other| {
            other.is_with_errors != is_with_errors
                && other.input.seed.subject != seed.subject
                && other.input.seed.path.extension() == seed.path.extension()
        });
        let mut opposites: Vec<_> = opposites.map(|other| &other.input).collect();
        opposites.sort_by_cached_key(|other| distance(&other.seed, seed));
        opposites
    }

    fn learn_errors(&self) -> BTreeMap<&'a str, ErrorMarks> {
        let mut examples = BTreeMap::<_, Vec<_>>::new();
        for Surveyed { input, trial, .. } in &self.fixtures {
            let of_subject = examples.entry(self.name_of(&input.seed)).or_default();
            if let TrialOutcome::Ran(outputs) = &trial.outcome {
                let is_named_failing =
                    is_named_failing(self.in_package(&input.seed, &input.seed.path));
                of_subject.push(Example { is_named_failing, input: &input.bytes, outputs });
            }
        }
        examples.into_iter().map(|(name, examples)| (name, ErrorMarks::learn(&examples))).collect()
    }

    fn name_of(&self, seed: &Seed) -> &'a str {
        &self.subjects.all[seed.subject].name
    }

    /// `path` from the seed's package on, since a package's own name says nothing of its fixtures.
    fn in_package<'p>(&self, seed: &Seed, path: &'p Utf8Path) -> &'p Utf8Path {
        let binary = self.subjects.launcher.binary(&self.subjects.all[seed.subject].binary).ok();
        let manifest =
            binary.map(|binary| self.subjects.project().relative(&binary.artifact.manifest_path));
        manifest.and_then(|manifest| path.strip_prefix(manifest.parent()?).ok()).unwrap_or(path)
    }
}

/// How many parts of the second's path the first's does not share.
fn distance(other: &Seed, seed: &Seed) -> usize {
    let shared = other.path.iter().zip(&seed.path).take_while(|(a, b)| a == b).count();
    seed.path.iter().count() - shared
}
