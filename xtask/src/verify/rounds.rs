//! Trying many mutants, and checking that the tests that caught them pass with none.
//!
//! A test that does not is flaky, or was disturbed by another run. Its catches are void, and those
//! mutants are tried again, one at a time. So are those that a test passed only by rewriting its golden.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::sync::Mutex;
use std::time::{Duration, Instant};

use anyhow::Result;
use goldcov::tool::ProcessGroup;

use super::plan::{PlannedMutant, SiteId};
use super::progress::Progress;
use super::runner::Extent;
use super::trial::{TestIndex, Trials, Verdict};
use crate::support::parallel;

const MAX_ROUNDS: usize = 4;

/// How often a test must pass with no mutant: at least the first number of times, and up to the second
/// while the time lasts.
struct Controls(usize, usize, Duration);

const USUAL: Controls = Controls(2, 10, Duration::from_millis(100));
/// A test that has often passed with a mutant on, and never wavered, is steady.
const AFTER_MANY_PASSES: Controls = Controls(1, 1, Duration::ZERO);
const MANY_PASSES: usize = 10;
const AFTER_WAVERING: Controls = Controls(10, 100, Duration::from_secs(5));
const AFTER_CTRL_C: Controls = Controls(1, 1, Duration::ZERO);

/// The verdicts are in the order of `mutants`.
pub fn try_all(trials: &Trials, mutants: &[&PlannedMutant], jobs: usize) -> Result<Vec<Verdict>> {
    let mut verdicts: Vec<_> = mutants.iter().map(|_| Verdict::Untried).collect();
    let mut open = one_for_each_line_first(trials, mutants);
    for round in 0..MAX_ROUNDS {
        let variables_before = trials.runner.update_variables.lock().unwrap().len();
        let progress = Mutex::new(Progress::new(open.len()));
        let tried = parallel::map(&open, if round == 0 { jobs } else { 1 }, |group, &index| {
            let verdict = trials.try_mutant(mutants[index], group)?;
            progress.lock().unwrap().add(&verdict);
            Ok(verdict)
        })?;
        drop(progress);
        let catcher = |verdict: &Verdict| {
            if let Verdict::Caught(test) = verdict { Some(*test) } else { None }
        };
        let failing =
            failing_without_mutant(trials, tried.iter().filter_map(catcher).collect(), jobs)?;
        let may_have_hidden = mutants_that_updates_may_have_hidden(trials, variables_before);
        let mut void = Vec::new();
        for (index, verdict) in open.into_iter().zip(tried) {
            if catcher(&verdict).is_some_and(|test| failing.contains(&test))
                || may_have_hidden.contains(&mutants[index].site)
            {
                void.push(index);
            } else {
                verdicts[index] = verdict;
            }
        }
        if void.is_empty() {
            break;
        }
        let flaky = if round > 0 { failing } else { failing_without_mutant(trials, failing, 1)? };
        trials.experience.lock().unwrap().flaky.extend(flaky);
        open = void;
    }
    // A flaky test might have caught what the others missed.
    let flaky = &trials.experience.lock().unwrap().flaky;
    for (verdict, mutant) in verdicts.iter_mut().zip(mutants) {
        let is_missed = matches!(verdict, Verdict::Missed { .. });
        if is_missed && trials.reaching(mutant).iter().any(|test| flaky.contains(test)) {
            *verdict = Verdict::Untried;
        }
    }
    Ok(verdicts)
}

/// Those that rewrote files in a round that started with `variables_before` update variables known, and found more.
fn mutants_that_updates_may_have_hidden(
    trials: &Trials,
    variables_before: usize,
) -> HashSet<SiteId> {
    let rewriting = std::mem::take(&mut trials.experience.lock().unwrap().rewriting);
    let has_found_more = trials.runner.update_variables.lock().unwrap().len() > variables_before;
    if has_found_more { rewriting } else { HashSet::new() }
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
        let conditions = trials.runner.no_mutant(None);
        let ran = trials.runner.run(&[&baseline.test], Extent::Named, &conditions, group)?;
        if ran.is_none_or(|ran| ran.passed != baseline.ran.passed) {
            return Ok(false);
        }
    }
    Ok(true)
}
