//! What one given input would add.

use std::time::Duration;

use anyhow::Result;
use goldcov::tool::protocol::PinnedOutput;

use super::code::Code;
use super::findings;
use super::run::{Subjects, WorkerPool};
use super::subject::Input;
use super::trial::TrialOutcome;
use crate::analysis::revision::insta_body;
use crate::analysis::{gaps, why};
use crate::model::report::{Content, Tried, TryVerdict};
use crate::model::run::regions_hit;

pub fn try_input(subjects: &Subjects, input: &Input, timeout: Duration) -> Result<Tried> {
    let (Code { run, sources }, mut pool) = (subjects.code, WorkerPool::new(subjects, &[]));
    let turn = subjects.all[input.seed.subject].turn();
    let mut trial = pool.check(input, timeout)?;
    if trial.outcome.is_sound() {
        // The first run's counts stay, since this one's include what the validators run.
        trial.outcome = pool.fresh().pin(input, None, timeout)?.outcome;
    }
    let message = findings::message(subjects.code, &trial).unwrap_or_default();
    let mut ran = regions_hit(&trial.hits);
    let verdict = match trial.outcome {
        TrialOutcome::Ran(mut outputs) if turn.is_some_and(|turn| !turn.goldens.are_written) => {
            outputs.pop().map(|complaint| TryVerdict::Complaint(Content(complaint.bytes)))
        }
        TrialOutcome::Ran(outputs) => Some(verdict_on(outputs)),
        TrialOutcome::Refused(reason) => Some(TryVerdict::Refused(reason)),
        TrialOutcome::Broke(kind, _) => {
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
        in_place_of: turn.map(|turn| turn.host().input.clone()),
        partial: !subjects.launcher.executor.options.selection.is_whole(),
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
        let Some(name) = name else { return TryVerdict::Output(Content(bytes)) };
        named.insert(name, Content(insta_body(&bytes).to_vec()));
    }
    TryVerdict::Outputs(named)
}
