//! Confirming and shrinking the inputs that break the code.

use std::collections::BTreeMap;
use std::time::Duration;

use anyhow::Result;

use super::refine::{probe, status};
use super::search::{Signature, signature};
use super::seeds::Input;
use super::shrink::shrink;
use super::workers::{SearchSuites, Trial, TrialOutcome, WorkerPool};
use crate::model::report::{Content, Finding, FindingKind};
use crate::model::run::Run;
use crate::support::digest::digest;
use crate::support::parallel;

const MAX_FINDINGS: usize = 20;
const SHRINK_RUNS: usize = 300;
/// Each attempt that still hangs costs the whole timeout.
const SLOW_ATTEMPTS: usize = 10;
/// The search is quick to call a hang. To be reported as one, an input gets this many times as long.
const HANG_FACTOR: u32 = 10;

/// Their `file` is only a name, for a folder yet to be chosen.
pub fn confirm(
    suites: &SearchSuites,
    run: &Run,
    breakers: BTreeMap<Signature, Input>,
    timeout: Duration,
) -> Result<Vec<Finding>> {
    let breakers: Vec<_> = breakers.into_iter().take(MAX_FINDINGS).collect();
    let confirmed = parallel::map(&breakers, suites.jobs, |_, (first_seen, input)| {
        reproduce(suites, run, first_seen, input, timeout)
    })?;
    let mut findings = BTreeMap::new();
    for ((kind, place), input, trial) in confirmed.into_iter().flatten() {
        let TrialOutcome::Broke(_, message) = &trial.outcome else { continue };
        let message = if message.contains(&place) {
            message
                .lines()
                .take(4)
                .filter(|line| !line.starts_with("note:"))
                .collect::<Vec<_>>()
                .join(" ")
        } else {
            format!("{message}, mostly in {place}")
        };
        let extension = input
            .seed
            .name
            .extension()
            .map(|extension| format!(".{extension}"))
            .unwrap_or_default();
        let (suite, bytes) =
            (suites.all[input.seed.suite].0.name.clone(), input.fixture(status(&trial.outcome)));
        let file =
            format!("{}-{:.8}{extension}", kind.name().replace(' ', "-"), digest(&bytes)).into();
        findings.entry((kind, place)).or_insert(Finding {
            suite,
            kind,
            message,
            input: Content(bytes),
            file,
        });
    }
    Ok(findings.into_values().collect())
}

/// The smallest form of `input` that breaks a fresh process in the same way, with how it does.
fn reproduce(
    suites: &SearchSuites,
    run: &Run,
    first_seen: &Signature,
    input: &Input,
    timeout: Duration,
) -> Result<Option<(Signature, Input, Trial)>> {
    let alone =
        |input: &Input| probe(&mut WorkerPool::new(suites, &[]), input, timeout * HANG_FACTOR);
    // One that was only slow, or that needs what an earlier input left behind, is no finding.
    let original = alone(input)?;
    let Some(expected) = signature(run, &original) else { return Ok(None) };
    let (mut pool, mut runs, mut slow) = (WorkerPool::new(suites, &[]), 0, 0);
    let smaller = input.with(shrink(input.bytes.clone(), |bytes| {
        if runs == SHRINK_RUNS || slow == SLOW_ATTEMPTS {
            return Ok(None);
        }
        runs += 1;
        let seen = signature(run, &probe(&mut pool, &input.with(bytes.to_vec()), timeout)?);
        if let Some((FindingKind::Hang | FindingKind::OutOfMemory, _)) = seen {
            slow += 1;
        }
        Ok(Some(seen.is_some_and(|seen| seen == expected || seen == *first_seen)))
    })?);
    if smaller.bytes != input.bytes {
        let trial = alone(&smaller)?;
        if signature(run, &trial).as_ref() == Some(&expected) {
            return Ok(Some((expected, smaller, trial)));
        }
    }
    Ok(Some((expected, input.clone(), original)))
}
