//! Confirming and shrinking the inputs that break the code, or a promise that its tests make of it.

mod breakers;
mod cause;
mod preconditions;

use std::time::{Duration, Instant};

use anyhow::Result;

use super::code::Code;
use super::edits::{cost, shrink_fully};
use super::run::WorkerPool;
use super::subject::Input;
use super::survey::Survey;
use super::trial::{Trial, on_one_line};
use crate::model::report::{Content, Finding, FindingKind, Precondition};
use crate::support::digest::digest;
use crate::support::parallel::map_with;
use crate::support::units::name_some;
use breakers::Breaker;
pub use breakers::Breakers;
use cause::Cause;
use preconditions::is_precondition;

const MAX_FINDINGS: usize = 20;
const SHRINK_TIME: Duration = Duration::from_secs(10);
/// Each attempt that still hangs costs the whole timeout.
const SLOW_ATTEMPTS: usize = 16;
/// The search is quick to call a hang. To be reported as one, an input gets this many times as long.
const HANG_FACTOR: u32 = 10;
const MESSAGE_LINES: usize = 4;

/// A finding's `file` is only a name, for a folder yet to be chosen. `pools` have no warm-up.
pub fn confirm(
    survey: &Survey,
    pools: &mut [WorkerPool],
    breakers: Breakers,
) -> Result<(Vec<Finding>, Vec<Precondition>)> {
    let verdicts = map_with(pools, &breakers.all, |pool, breaker| {
        is_precondition(survey, pool, &breakers, breaker)
    })?;
    let (mut bugs, mut conditions) = (Vec::new(), Vec::new());
    for (breaker, is_precondition) in breakers.all.iter().zip(verdicts) {
        if is_precondition { conditions.push(breaker) } else { bugs.push(breaker) }
    }
    bugs.sort_by_key(|bug| &bug.cause);
    bugs.truncate(MAX_FINDINGS);

    let mut attempts = Vec::new();
    for bug in bugs {
        let is_slow = matches!(
            bug.cause.kind,
            FindingKind::Hang | FindingKind::OutOfMemory | FindingKind::StackOverflow
        );
        attempts.extend(
            bug.inputs
                .iter()
                .take(if is_slow { 1 } else { usize::MAX })
                .map(|(_, input)| (bug, input)),
        );
    }
    let mut confirmed: Vec<_> =
        map_with(pools, &attempts, |pool, (bug, input)| reproduce(survey, pool, bug, input))?
            .into_iter()
            .flatten()
            .collect();
    // With more time, what seemed to hang may end in another way.
    confirmed.retain(|(cause, ..)| conditions.iter().all(|condition| condition.cause != *cause));
    confirmed.sort_by_cached_key(|(cause, input, _)| (cause.kind, cost(&input.bytes)));

    let mut findings = Vec::<(Cause, Finding)>::new();
    for (cause, input, trial) in confirmed {
        if !findings.iter().any(|(known, _)| known.is_same_as(&cause)) {
            let finding = describe(survey, &cause, &input, &trial);
            findings.push((cause, finding));
        }
    }
    let precondition = |breaker: &Breaker| {
        let (suite, (failed, runs)) = (
            survey.subjects.all[breaker.input().seed.subject].name.clone(),
            breakers.share(breaker),
        );
        Precondition { suite, message: on_one_line(&breaker.message, MESSAGE_LINES), failed, runs }
    };
    Ok((
        findings.into_iter().map(|(_, finding)| finding).collect(),
        conditions.into_iter().map(precondition).collect(),
    ))
}

/// What to say of a trial that broke. `None` if it did not.
pub fn message(code: Code, trial: &Trial) -> Option<String> {
    let (cause, message) = (Cause::of(code, trial)?, trial.outcome.complaint()?);
    Some(match cause.kind {
        FindingKind::Validator => {
            on_one_line(message.split_once('\n').unwrap_or_default().1, MESSAGE_LINES)
        }
        FindingKind::Panic | FindingKind::Assertion | FindingKind::Abort => {
            on_one_line(message, MESSAGE_LINES)
        }
        _ if cause.places.is_empty() => message.to_owned(),
        FindingKind::StackOverflow => {
            format!("{message}, in the recursion of {}", name_some(&cause.places))
        }
        FindingKind::Hang | FindingKind::OutOfMemory => {
            format!("{message}, in {}", name_some(&cause.places))
        }
    })
}

fn describe(survey: &Survey, cause: &Cause, input: &Input, trial: &Trial) -> Finding {
    let (subject, bytes) =
        (&survey.subjects.all[input.seed.subject], input.fixture(trial.outcome.status()));
    let extension =
        input.seed.path.extension().map(|extension| format!(".{extension}")).unwrap_or_default();
    Finding {
        suite: subject.name.clone(),
        in_place_of: subject.turn().map(|turn| turn.host().input.clone()),
        kind: cause.kind,
        message: message(survey.subjects.code, trial).unwrap_or_default(),
        file: format!("{}-{:.8}{extension}", cause.kind.name().replace(' ', "-"), digest(&bytes))
            .into(),
        input: Content(bytes),
        flags: survey.subjects.code.run.info.flags.clone(),
    }
}

/// The smallest form of its input that breaks a fresh process in the same way, with how it does.
fn reproduce(
    survey: &Survey,
    pool: &mut WorkerPool,
    bug: &Breaker,
    input: &Input,
) -> Result<Option<(Cause, Input, Trial)>> {
    let (code, patience) = (survey.subjects.code, survey.timeout * HANG_FACTOR);
    // One that was only slow, or that needs what an earlier input left behind, is no finding.
    let original = pool.fresh().check(input, patience)?;
    let Some(expected) = Cause::of(code, &original) else { return Ok(None) };
    let (started, mut slow) = (Instant::now(), 0);
    let smaller = input.with(shrink_fully(input.bytes.clone(), |bytes| {
        if started.elapsed() > SHRINK_TIME || slow == SLOW_ATTEMPTS {
            return Ok(None);
        }
        let Some(seen) = Cause::of(code, &pool.check(&input.with(bytes.to_vec()), survey.timeout)?)
        else {
            return Ok(Some(false));
        };
        slow += usize::from(matches!(seen.kind, FindingKind::Hang | FindingKind::OutOfMemory));
        Ok(Some(seen.is_same_as(&expected) || seen.is_same_as(&bug.cause)))
    })?);
    if smaller.bytes != input.bytes {
        let trial = pool.fresh().check(&smaller, patience)?;
        if let Some(cause) = Cause::of(code, &trial)
            && cause.is_same_as(&expected)
        {
            return Ok(Some((cause, smaller, trial)));
        }
    }
    Ok(Some((expected, input.clone(), original)))
}
