//! The inputs that broke something during a search, by cause.

use std::collections::HashMap;

use super::cause::Cause;

use crate::suggest::edits::cost;
use crate::suggest::subject::Input;
use crate::suggest::survey::Survey;
use crate::suggest::trial::Trial;

/// How many inputs are kept for a cause. Shrinking may lead each to another end.
const KEPT: usize = 4;

#[derive(Default)]
pub struct Breakers {
    pub all: Vec<Breaker>,
    /// By subject.
    runs: HashMap<usize, u64>,
}

pub struct Breaker {
    pub cause: Cause,
    /// The plainest first, each with its cost.
    pub inputs: Vec<(usize, Input)>,
    /// What the first of those broke with.
    pub message: String,
    /// By subject.
    times: HashMap<usize, u64>,
}

impl Breakers {
    pub fn note(&mut self, survey: &Survey, input: &Input, trial: &Trial) {
        let subject = input.seed.subject;
        *self.runs.entry(subject).or_default() += 1;
        let Some(cause) = Cause::of(survey.subjects.code, trial) else { return };
        let known = match self.all.iter().position(|known| known.cause.is_same_as(&cause)) {
            Some(index) => &mut self.all[index],
            None => self.all.push_mut(Breaker {
                cause,
                inputs: Vec::new(),
                message: String::new(),
                times: HashMap::new(),
            }),
        };
        *known.times.entry(subject).or_default() += 1;
        let own = cost(&input.bytes);
        if let Err(place) = known.inputs.binary_search_by_key(&own, |(cost, _)| *cost) {
            known.inputs.insert(place, (own, input.clone()));
            known.inputs.truncate(KEPT);
            if place == 0 {
                known.message = trial.outcome.complaint().unwrap_or_default().to_owned();
            }
        }
    }

    /// How many inputs broke in this way, and how many were run where they did.
    pub fn share(&self, breaker: &Breaker) -> (u64, u64) {
        (breaker.times.values().sum(), breaker.times.keys().map(|subject| self.runs[subject]).sum())
    }
}

impl Breaker {
    pub fn input(&self) -> &Input {
        &self.inputs[0].1
    }
}
