//! What one given input would add.

use std::time::Duration;

use anyhow::Result;
use goldcov::tool::protocol::{PinnedOutput, Tag};

use super::SearchSuites;
use super::workers::TrialOutcome;
use crate::analysis::{gaps, why};
use crate::model::report::{Content, Tried, TryVerdict};
use crate::model::run::{Regions, Run};
use crate::workspace::sources::Sources;

/// `suite` is an index into `suites`.
pub fn try_input(
    suites: &SearchSuites,
    suite: usize,
    input: &[u8],
    timeout: Duration,
    run: &Run,
    sources: &Sources,
) -> Result<Tried> {
    let mut trial = suites.run_fresh(suite, Tag::Probe, input, timeout)?;
    if trial.outcome.is_sound() {
        // The first run's counts stay, since this one's include what the validators run.
        trial.outcome = suites.run_fresh(suite, Tag::Pin, input, timeout)?.outcome;
    }
    let mut ran: Regions = trial.hits.iter().map(|(id, _)| *id).collect();
    let verdict = match trial.outcome {
        TrialOutcome::Ran(outputs) => Some(verdict_on(outputs)),
        TrialOutcome::Refused(reason) => Some(TryVerdict::Refused(reason)),
        TrialOutcome::Broke(kind, message) => {
            // After a panic, counts that are differences can be wrong.
            ran.clear();
            Some(TryVerdict::Finding { kind, message })
        }
        _ => None,
    };
    let (new, newly_golden) = (&ran - run.covered(), &ran - run.golden());
    let entered =
        gaps::uncovered(run, sources).into_iter().filter(|found| !found.regions.is_disjoint(&new));
    Ok(Tried {
        ran: ran.len(),
        regions: new.len(),
        golden_regions: newly_golden.len(),
        gaps: entered.map(|found| found.gap).collect(),
        adds: why::stretches(run, &newly_golden),
        verdict,
    })
}

fn verdict_on(outputs: Vec<PinnedOutput>) -> TryVerdict {
    let mut named = std::collections::BTreeMap::new();
    for PinnedOutput { name, bytes } in outputs {
        match name {
            Some(name) => drop(named.insert(name, Content(bytes))),
            None => return TryVerdict::Output(Content(bytes)),
        }
    }
    TryVerdict::Outputs(named)
}
