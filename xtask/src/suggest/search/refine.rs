//! Shrinking a new find, by running it.

use std::collections::HashSet;

use anyhow::Result;
use goldcov::tool::protocol::Checks;

use super::budget::Clock;
use crate::model::run::{Hits, RegionId, Regions};
use crate::suggest::edits::shrink;
use crate::suggest::run::WorkerPool;
use crate::suggest::subject::Input;
use crate::suggest::survey::Survey;
use crate::suggest::trial::{Trial, TrialOutcome};

const SHRINK_RUNS: usize = 400;
const MAX_LEADS: usize = 4;

/// A sound input that has run.
#[derive(Clone)]
pub struct Tested {
    pub input: Input,
    pub trial: Trial,
    pub erred: bool,
}

/// An input after shrinking, and what was seen on the way.
pub struct Shrunk {
    pub tested: Tested,
    /// Why it cannot be a fixture.
    pub refusal: Option<String>,
    /// Attempts that did something new themselves.
    pub leads: Vec<Input>,
}

pub struct Refiner<'a> {
    pub survey: &'a Survey<'a>,
    pub clock: Clock<'a>,
    /// For an input that runs one of these, the suite's rules count too.
    pub wanted: &'a Regions,
    /// The inputs that shrinking must not end at, since a review has turned them down.
    pub rejected: &'a [Input],
    /// Names a region in some hits that nothing else has run.
    pub unseen: &'a (dyn Fn(&Hits) -> Option<RegionId> + Sync),
}

impl Refiner<'_> {
    /// Shrinks it while it still runs `own`.
    pub fn refine(&self, pool: &mut WorkerPool, found: &Tested, own: &Regions) -> Result<Shrunk> {
        let (mut leads, mut led_to, mut best, mut runs) =
            (Vec::new(), HashSet::new(), found.clone(), 0..SHRINK_RUNS);
        let has_rules = !own.is_disjoint(self.wanted)
            && self.survey.subjects.all[found.input.seed.subject].checks() != Checks::None;
        // What passes the suite's rules must go on passing them, and what gave no error must give none.
        let must_pass = has_rules && self.refusal(pool, found)?.is_none();
        shrink(found.input.bytes.clone(), |bytes| {
            if runs.next().is_none() || self.clock.is_past_grace() {
                return Ok(None);
            }
            if self.rejected.iter().any(|old| old.bytes.trim_ascii_end() == bytes) {
                return Ok(Some(false));
            }
            let input = found.input.with(bytes.to_vec());
            let trial = pool.probe(&input, self.survey.timeout)?;
            let is_lead = match &trial.outcome {
                TrialOutcome::Broke(_, message) => {
                    led_to.insert(Err(message.lines().next().map(str::to_owned)))
                }
                _ => (self.unseen)(&trial.hits).is_some_and(|id| led_to.insert(Ok(id))),
            };
            if is_lead && leads.len() < MAX_LEADS {
                leads.push(input.clone());
            }
            let runs_own =
                own.iter().all(|id| trial.hits.binary_search_by_key(&id, |hit| hit.0).is_ok());
            if !runs_own || !trial.outcome.is_sound() {
                return Ok(Some(false));
            }
            let tested =
                Tested { erred: self.survey.is_error(&input, &trial.outcome), input, trial };
            let keeps = tested.erred <= best.erred
                && (!must_pass || self.refusal(pool, &tested)?.is_none());
            if keeps {
                best = tested;
            }
            Ok(Some(keeps))
        })?;
        let refusal = if has_rules && !must_pass { self.refusal(pool, &best)? } else { None };
        Ok(Shrunk { tested: best, refusal, leads })
    }

    /// Why the suite's rules reject the input, if they do.
    fn refusal(&self, pool: &mut WorkerPool, tested: &Tested) -> Result<Option<String>> {
        let trial = pool.pin(&tested.input, tested.trial.outcome.status(), self.survey.timeout)?;
        Ok(trial.outcome.complaint().map(str::to_owned))
    }
}
