//! What one given input would add.

use std::time::Duration;

use anyhow::Result;
use goldcov::internal::protocol::Tag;

use super::{Lab, Outcome};
use crate::report::{Content, Tried, Verdict};
use crate::run::{Regions, Run};
use crate::sources::Sources;
use crate::{gaps, why};

/// `suite` is an index into the lab's.
pub fn try_input(
    lab: &Lab,
    suite: usize,
    input: &[u8],
    timeout: Duration,
    run: &Run,
    sources: &Sources,
) -> Result<Tried> {
    let mut trial = lab.run_fresh(suite, Tag::Probe, input, timeout)?;
    if trial.outcome.is_sound() {
        // The first run's counts stay, since this one's include what the validators run.
        trial.outcome = lab.run_fresh(suite, Tag::Pin, input, timeout)?.outcome;
    }
    let mut ran: Regions = trial.hits.iter().map(|(id, _)| *id).collect();
    let verdict = match trial.outcome {
        Outcome::Ran(output) => Some(Verdict::Output(Content(output))),
        Outcome::Refused(reason) => Some(Verdict::Refused(reason)),
        Outcome::Broke(kind, message) => {
            // After a panic, counts that are differences can be wrong.
            ran.clear();
            Some(Verdict::Finding { kind, message })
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
