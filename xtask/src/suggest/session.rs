//! What a search for gaps and one for mutants have in common.

use std::time::Duration;

use anyhow::Result;

use super::findings::{self, Breakers};
use super::run::{Subjects, WorkerPool};
use super::search::{Budget, Clock};
use super::subject::Input;
use super::survey::Survey;
use crate::model::report::Search;

pub struct Session<'a> {
    pub subjects: &'a Subjects<'a>,
    pub budget: Budget<'a>,
    pub seed: u64,
    /// The most suggestions to make.
    pub max: usize,
    pub rejected: &'a [Input],
    pub report: &'a dyn Fn(Progress),
}

pub struct Progress {
    pub elapsed: Duration,
    pub runs: u64,
    /// How many gaps have been entered, or mutants caught.
    pub done: usize,
}

impl<'a> Session<'a> {
    pub(super) fn pools(&self) -> Vec<WorkerPool<'a>> {
        (0..self.subjects.jobs)
            .map(|_| WorkerPool::new(self.subjects, &self.subjects.seeds))
            .collect()
    }

    pub(super) fn summary(&self, clock: &Clock, runs: u64) -> Search {
        let (seconds, interrupted) = (clock.elapsed().as_secs_f64(), clock.is_interrupted());
        Search { seed: self.seed, runs, seconds, interrupted, ..Search::default() }
    }

    pub(super) fn add_findings(
        &self,
        survey: &Survey,
        breakers: Breakers,
        search: &mut Search,
    ) -> Result<()> {
        let mut pools: Vec<_> =
            (0..self.subjects.jobs).map(|_| WorkerPool::new(self.subjects, &[])).collect();
        (search.findings, search.preconditions) = findings::confirm(survey, &mut pools, breakers)?;
        Ok(())
    }
}
