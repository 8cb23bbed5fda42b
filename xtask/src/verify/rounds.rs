//! Trying many mutants, and checking that the tests that caught them pass with none.
//!
//! A test that does not is flaky, or a mutant has damaged the copy. Its catches are void, and those
//! mutants are tried again, one at a time, with the copy restored before each.

use std::collections::{BTreeSet, HashMap};
use std::sync::Mutex;
use std::time::{Duration, Instant};

use anyhow::Result;
use goldcov::tool::ProcessGroup;

use super::copy::ProjectCopy;
use super::plan::PlannedMutant;
use super::progress::Progress;
use super::trial::{TestIndex, Trials, Verdict};
use crate::support::parallel;

const MAX_ROUNDS: usize = 4;

/// How often a test must pass with no mutant: at least the first number of times, and up to the second
/// while the time lasts.
struct Controls(usize, usize, Duration);

const USUAL: Controls = Controls(2, 10, Duration::from_millis(100));
/// A test that has often passed with a mutant on, and never wavered, is steady. Only the copy is in doubt.
const AFTER_MANY_PASSES: Controls = Controls(1, 1, Duration::ZERO);
const MANY_PASSES: usize = 10;
const AFTER_WAVERING: Controls = Controls(10, 100, Duration::from_secs(5));
const AFTER_CTRL_C: Controls = Controls(1, 1, Duration::ZERO);

/// The verdicts are in the order of `mutants`.
pub fn try_all(
    trials: &Trials,
    mutants: &[&PlannedMutant],
    copy: &ProjectCopy,
    jobs: usize,
) -> Result<Vec<Verdict>> {
    let mut verdicts: Vec<_> = mutants.iter().map(|_| Verdict::Untried).collect();
    let mut open = one_for_each_line_first(trials, mutants);
    for round in 0..MAX_ROUNDS {
        let progress = Mutex::new(Progress::new(open.len()));
        let tried = parallel::map(&open, if round == 0 { jobs } else { 1 }, |group, &index| {
            if round > 0 && !trials.stop.is_due() {
                copy.update()?;
            }
            let verdict = trials.try_mutant(mutants[index], group)?;
            progress.lock().unwrap().add(&verdict);
            Ok(verdict)
        })?;
        drop(progress);
        if round > 0 {
            copy.update()?;
        }
        let catcher = |verdict: &Verdict| {
            if let Verdict::Caught(test) = verdict { Some(*test) } else { None }
        };
        let failing =
            failing_without_mutant(trials, tried.iter().filter_map(catcher).collect(), jobs)?;
        let mut void = Vec::new();
        for (index, verdict) in open.into_iter().zip(tried) {
            if catcher(&verdict).is_some_and(|test| failing.contains(&test)) {
                void.push(index);
            } else {
                verdicts[index] = verdict;
            }
        }
        if void.is_empty() {
            break;
        }
        copy.update()?;
        let flaky = if round > 0 { failing } else { failing_without_mutant(trials, failing, 1)? };
        trials.experience.lock().unwrap().flaky.extend(flaky);
        open = void;
    }
    Ok(verdicts)
}

/// So that a run that is cut short has looked at as many lines as it could.
fn one_for_each_line_first(trials: &Trials, mutants: &[&PlannedMutant]) -> Vec<usize> {
    let (mut seen, mut ranks) = (HashMap::new(), Vec::new());
    for (index, mutant) in mutants.iter().enumerate() {
        let line =
            (trials.plan.sites[mutant.site].file, trials.plan.mutation(mutant).span.start.line);
        let rank = seen.entry(line).or_insert(0);
        ranks.push((*rank, index));
        *rank += 1;
    }
    ranks.sort_unstable();
    ranks.into_iter().map(|(_, index)| index).collect()
}

fn failing_without_mutant(
    trials: &Trials,
    tests: BTreeSet<TestIndex>,
    jobs: usize,
) -> Result<BTreeSet<TestIndex>> {
    let tests = Vec::from_iter(tests);
    let steady = parallel::map(&tests, jobs, |group, &test| is_steady(trials, test, group))?;
    Ok(tests.into_iter().zip(steady).filter(|(_, steady)| !steady).map(|(test, _)| test).collect())
}

fn controls_for(trials: &Trials, test: TestIndex) -> Controls {
    let experience = trials.experience.lock().unwrap();
    if trials.stop.is_interrupted() {
        AFTER_CTRL_C
    } else if experience.wavering.contains(&test) {
        AFTER_WAVERING
    } else if experience.passes.get(&test).is_some_and(|passes| *passes >= MANY_PASSES) {
        AFTER_MANY_PASSES
    } else {
        USUAL
    }
}

fn is_steady(trials: &Trials, test: TestIndex, group: &mut ProcessGroup) -> Result<bool> {
    let Controls(least, most, time) = controls_for(trials, test);
    let (baseline, started) = (&trials.baselines[test], Instant::now());
    for run in 0..most {
        if run >= least && started.elapsed() >= time {
            break;
        }
        let ran = trials.runner.without_mutant(&baseline.test, None, group)?;
        if ran.is_none_or(|ran| ran.passed != baseline.ran.passed) {
            return Ok(false);
        }
    }
    Ok(true)
}
