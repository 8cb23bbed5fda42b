//! Confirming and shrinking the inputs that break the code.

use std::collections::BTreeMap;
use std::time::Duration;

use anyhow::Result;

use super::refine::{probe, status};
use super::search::{Signature, signature};
use super::seeds::Input;
use super::shrink::shrink;
use super::worker::{Lab, Outcome, Runner};
use crate::parallel;
use crate::report::{Content, Finding, FindingKind};
use crate::run::{Run, digest};

const MAX_FINDINGS: usize = 20;
const SHRINK_RUNS: usize = 300;
/// Each attempt that still hangs costs the whole timeout.
const SLOW_ATTEMPTS: usize = 10;
/// The search is quick to call a hang. To be reported as one, an input gets this many times as long.
const HANG_FACTOR: u32 = 10;

/// Their `file` is only a name, for a folder yet to be chosen.
pub fn confirm(
    lab: &Lab,
    run: &Run,
    breakers: BTreeMap<Signature, Input>,
    timeout: Duration,
) -> Result<Vec<Finding>> {
    let breakers: Vec<_> = breakers.into_iter().take(MAX_FINDINGS).collect();
    let confirmed = parallel::map(&breakers, lab.jobs, |_, (first_seen, input)| {
        let alone = |input: &Input| probe(&mut Runner::new(lab, &[]), input, timeout * HANG_FACTOR);
        // One that was only slow, or that needs what an earlier input left behind, is no finding.
        let original = alone(input)?;
        let Some(expected) = signature(run, &original) else { return Ok(None) };
        let (mut runner, mut runs, mut slow) = (Runner::new(lab, &[]), 0..SHRINK_RUNS, 0);
        let smaller = input.with(shrink(input.bytes.clone(), |bytes| {
            if runs.next().is_none() || slow == SLOW_ATTEMPTS {
                return Ok(None);
            }
            let seen = signature(run, &probe(&mut runner, &input.with(bytes.to_vec()), timeout)?);
            slow += usize::from(seen.as_ref().is_some_and(|(kind, _)| {
                matches!(kind, FindingKind::Hang | FindingKind::OutOfMemory)
            }));
            Ok(Some(seen.is_some_and(|seen| seen == expected || seen == *first_seen)))
        })?);
        let again = (smaller.bytes != input.bytes)
            .then(|| alone(&smaller))
            .transpose()?
            .filter(|trial| signature(run, trial).as_ref() == Some(&expected));
        Ok(Some(again.map_or((expected.clone(), input.clone(), original), |trial| {
            (expected, smaller, trial)
        })))
    })?;

    let mut findings = BTreeMap::new();
    for ((kind, place), input, trial) in confirmed.into_iter().flatten() {
        let Outcome::Broke(_, message) = &trial.outcome else { continue };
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
            .origin
            .name
            .extension()
            .map(|extension| format!(".{extension}"))
            .unwrap_or_default();
        let (suite, bytes) =
            (lab.suites[input.origin.suite].0.name.clone(), input.fixture(status(&trial.outcome)));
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
