//! Shrinking a new find, by running it.

use std::collections::HashSet;
use std::time::Duration;

use anyhow::Result;
use goldcov::tool::protocol::Tag;

use super::seeds::Input;
use super::shrink::shrink;
use super::workers::{Trial, TrialOutcome, WorkerPool};
use crate::model::run::{Hits, RegionId, Regions};

const SHRINK_RUNS: usize = 400;
const MAX_LEADS: usize = 4;

/// An input after shrinking, and what was seen on the way.
pub struct Shrunk {
    pub input: Input,
    pub trial: Trial,
    /// Why it cannot be a fixture.
    pub refusal: Option<String>,
    /// Attempts that did something new themselves.
    pub leads: Vec<Input>,
}

/// Shrinks `input` while it still runs `own`. If it is `wanted` as a fixture, the suite's rules
/// count too. `unseen` names a region in some hits that nothing else has run.
pub fn refine(
    pool: &mut WorkerPool,
    (input, trial): (&Input, &Trial),
    own: &Regions,
    wanted: bool,
    timeout: Duration,
    unseen: impl Fn(&Hits) -> Option<RegionId>,
    is_over: impl Fn() -> bool,
) -> Result<Shrunk> {
    let (mut leads, mut led_to, mut best, mut runs) =
        (Vec::new(), HashSet::new(), None, 0..SHRINK_RUNS);
    // What passes the suite's rules must go on passing them, and what gave no error must give none.
    let check_rules = wanted && refusal(pool, input, &trial.outcome, timeout)?.is_none();
    let bytes = shrink(input.bytes.clone(), |bytes| {
        if runs.next().is_none() || is_over() {
            return Ok(None);
        }
        let candidate = input.with(bytes.to_vec());
        let tried = probe(pool, &candidate, timeout)?;
        let is_lead = if let TrialOutcome::Broke(..) = tried.outcome {
            led_to.insert(None)
        } else {
            unseen(&tried.hits).is_some_and(|id| led_to.insert(Some(id)))
        };
        if is_lead && leads.len() < MAX_LEADS {
            leads.push(candidate.clone());
        }
        let keeps =
            matches!(
                (&trial.outcome, &tried.outcome),
                (_, TrialOutcome::Ran(_)) | (TrialOutcome::Erred(_), TrialOutcome::Erred(_))
            ) && own.iter().all(|id| tried.hits.binary_search_by_key(&id, |hit| hit.0).is_ok())
                && (!check_rules || refusal(pool, &candidate, &tried.outcome, timeout)?.is_none());
        if keeps {
            best = Some(tried);
        }
        Ok(Some(keeps))
    })?;
    let (input, trial) = (input.with(bytes), best.unwrap_or_else(|| trial.clone()));
    let refusal =
        if wanted && !check_rules { refusal(pool, &input, &trial.outcome, timeout)? } else { None };
    Ok(Shrunk { input, trial, refusal, leads })
}

pub fn probe(pool: &mut WorkerPool, input: &Input, timeout: Duration) -> Result<Trial> {
    pool.run(input.seed.suite, Tag::Probe, &input.fixture(None), timeout)
}

pub fn status(outcome: &TrialOutcome) -> Option<i64> {
    if let TrialOutcome::Erred(code) = outcome { *code } else { None }
}

/// Why the suite's requirements or validators reject the input, if they do.
fn refusal(
    pool: &mut WorkerPool,
    input: &Input,
    outcome: &TrialOutcome,
    timeout: Duration,
) -> Result<Option<String>> {
    // A validator may be an outside program, which is far slower than the function.
    let trial = pool.run(
        input.seed.suite,
        Tag::Pin,
        &input.fixture(status(outcome)),
        timeout.max(Duration::from_secs(10)),
    )?;
    Ok(match trial.outcome {
        TrialOutcome::Refused(reason) | TrialOutcome::Broke(_, reason) => Some(reason),
        _ => None,
    })
}
