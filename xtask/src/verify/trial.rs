//! Trying one mutant against the tests that reach it, the likeliest first, until one fails.

use std::collections::{BTreeSet, HashMap, HashSet, VecDeque};
use std::ffi::OsString;
use std::path::PathBuf;
use std::sync::Mutex;
use std::time::Duration;

use anyhow::Result;
use goldcov::tool::ProcessGroup;

use super::in_order::{Ending, WholeRuns};
use super::plan::{Plan, PlannedMutant, SiteId};
use super::runner::{Baseline, Extent, Ran, Runner, Stop};
use super::{leftovers, update_variables};
use crate::exec::binary::{Harness, TestBinary};
use crate::model::report::HidingMask;
use crate::syntax::mutations::Form;

/// A batch may take this many times as long as all that were run before it.
const BATCH_GROWTH: u32 = 8;
/// So many names fit on a command line on every system.
const MAX_NAMES: usize = 200;
/// A binary that takes only one name is run whole for this many tests or more, if they are a tenth of it.
const WORTH_A_WHOLE_RUN: usize = 8;

/// An index into the baselines.
pub type TestIndex = usize;

pub enum Verdict {
    Caught(TestIndex),
    /// The test of this label fails with it, but only after others have run.
    CaughtInOrder(String),
    /// goldcov ended the test of this label, which might have passed in the end.
    Timeout(String),
    Missed {
        /// Whether its switch saw two different values.
        differed: bool,
        mask: Option<HidingMask>,
    },
    Unreached,
    Untried,
}

/// What the trials so far have shown of the tests.
#[derive(Default)]
pub struct Experience {
    /// How many mutants each has caught in each function.
    catches: HashMap<(TestIndex, SiteId), u32>,
    /// How often each has passed with a mutant on.
    pub passes: HashMap<TestIndex, usize>,
    /// Those that have both failed and passed with one mutant.
    pub wavering: HashSet<TestIndex>,
    /// Those that have failed with no mutant.
    pub flaky: HashSet<TestIndex>,
    /// The mutants with which a test passed and rewrote a file of the project.
    pub rewriting: HashSet<SiteId>,
    /// The tests that were examined for update variables, each with the folders and extensions of what it rewrote.
    examined: HashSet<(TestIndex, BTreeSet<PathBuf>)>,
    /// Whether a mutant is untried since the tests do not end steadily when they run in order.
    pub fails_in_order: bool,
}

pub struct Trials<'a> {
    pub plan: &'a Plan,
    pub runner: &'a Runner<'a>,
    pub baselines: &'a [Baseline<'a>],
    pub whole_runs: &'a WholeRuns<'a>,
    pub stop: Stop<'a>,
    pub experience: Mutex<Experience>,
}

/// One mutant's trial, while it goes on.
struct Trial<'a> {
    trials: &'a Trials<'a>,
    site: SiteId,
    group: &'a mut ProcessGroup,
    differed: bool,
    /// A test in which a mask hid other values than in its baseline, and that mask's key.
    masked: Option<(TestIndex, (PathBuf, String))>,
    /// Whether a test has both failed and passed with it.
    has_wavered: bool,
    /// Whether one test may see what it did to another: in a file that was left, or in a process that they share.
    may_pass_on: bool,
}

/// How running some tests ended.
enum Step {
    Passed,
    /// They passed, and one has rewritten these files of the project as it does not with no mutant.
    Rewrote(Vec<PathBuf>),
    Failed(Box<Ran>),
    Stopped,
}

impl Trials<'_> {
    pub fn try_mutant(&self, mutant: &PlannedMutant, group: &mut ProcessGroup) -> Result<Verdict> {
        let reaching = self.reaching(mutant);
        if reaching.is_empty() {
            return Ok(Verdict::Unreached);
        }
        let differed = reaching
            .iter()
            .any(|&test| self.baselines[test].ran.log.differed.contains(&mutant.site));
        let mut trial = Trial {
            trials: self,
            site: mutant.site,
            group,
            differed,
            masked: None,
            has_wavered: false,
            may_pass_on: false,
        };
        let verdict = trial.run(self.worth_running(mutant, reaching))?;
        if let Verdict::Caught(test) = verdict {
            *self.experience.lock().unwrap().catches.entry((test, mutant.entry)).or_default() += 1;
        }
        Ok(verdict)
    }

    pub fn reaching(&self, mutant: &PlannedMutant) -> Vec<TestIndex> {
        let reaches = |test: &TestIndex| self.baselines[*test].ran.log.reached(mutant.site);
        (0..self.baselines.len()).filter(reaches).collect()
    }

    /// In order. Golden tests come first, so that one of them is named if any catches the mutant.
    fn worth_running(
        &self,
        mutant: &PlannedMutant,
        mut tests: Vec<TestIndex>,
    ) -> VecDeque<TestIndex> {
        let experience = self.experience.lock().unwrap();
        let differed =
            |test: TestIndex| self.baselines[test].ran.log.differed.contains(&mutant.site);
        // With these, the same value means the same run.
        let form = &self.plan.mutation(mutant).form;
        let only_its_value =
            matches!(form, Form::Comparison { .. } | Form::Forced { only_reads: true, .. });
        tests.retain(|test| {
            !experience.flaky.contains(test) && (differed(*test) || !only_its_value)
        });
        tests.sort_by_cached_key(|&test| {
            let Baseline { test: copied, ran, .. } = &self.baselines[test];
            let catches = experience.catches.get(&(test, mutant.entry)).copied().unwrap_or(0);
            (!copied.golden, !differed(test), ran.duration / (1 + 4 * catches))
        });
        tests.into()
    }
}

impl Trial<'_> {
    fn run(&mut self, mut waiting: VecDeque<TestIndex>) -> Result<Verdict> {
        let tests = Vec::from(waiting.clone());
        let mut spent = Duration::ZERO;
        let mut run_whole = HashSet::new();
        while !waiting.is_empty() {
            let (mut batch, extent) = self.next_batch(&mut waiting, spent, &mut run_whole);
            self.fill_last_batch(&mut batch, &tests, &waiting);
            spent += batch.iter().map(|&test| self.baseline(test).ran.duration).sum::<Duration>();
            let verdict = match batch[..] {
                [test] => self.try_alone(test, false)?,
                _ => self.try_together(batch, extent)?,
            };
            if let Some(verdict) = verdict {
                return Ok(verdict);
            }
        }
        if let Some(verdict) = self.try_in_order(&tests)? {
            return Ok(verdict);
        }
        if self.has_wavered {
            return Ok(Verdict::Untried);
        }
        Ok(Verdict::Missed { mask: self.hiding_mask()?, differed: self.differed })
    }

    /// This, `try_alone` and `try_in_order` return `None` where the tests show nothing, and the trial goes on.
    fn try_together(
        &mut self,
        mut batch: Vec<TestIndex>,
        extent: Extent,
    ) -> Result<Option<Verdict>> {
        let mut accused = HashSet::<TestIndex>::new();
        match self.step(&batch, extent)? {
            Step::Passed => return Ok(None),
            Step::Stopped => return Ok(Some(Verdict::Untried)),
            Step::Rewrote(_) => {}
            Step::Failed(ran) if ran.was_ended => {}
            Step::Failed(ran) => {
                let failed = ran.failed_tests();
                let is_named = |test: &&TestIndex| {
                    failed.contains(self.baseline(**test).test.id.short_label())
                };
                accused.extend(batch.iter().filter(is_named));
                self.may_pass_on = true;
            }
        }
        batch.sort_by_key(|test| !accused.contains(test));
        for test in batch {
            if let Some(verdict) = self.try_alone(test, accused.contains(&test))? {
                return Ok(Some(verdict));
            }
        }
        Ok(None)
    }

    /// A failure counts once it has been repeated. `has_failed` says whether the test has just failed among others.
    fn try_alone(&mut self, test: TestIndex, mut has_failed: bool) -> Result<Option<Verdict>> {
        // On a busy machine, a sound run may be late once.
        let mut was_late = false;
        loop {
            match self.step(&[test], Extent::Named)? {
                Step::Stopped => return Ok(Some(Verdict::Untried)),
                Step::Failed(ran) if ran.log.hung || ran.was_ended && was_late => {
                    return Ok(Some(Verdict::Timeout(self.baseline(test).test.label.clone())));
                }
                Step::Failed(ran) if ran.was_ended => was_late = true,
                Step::Failed(_) if has_failed => return Ok(Some(Verdict::Caught(test))),
                Step::Failed(_) => has_failed = true,
                Step::Rewrote(files) => {
                    self.look_for_update_variables(test, &files)?;
                    break;
                }
                Step::Passed => break,
            }
        }
        if has_failed {
            self.has_wavered = true;
            self.trials.experience.lock().unwrap().wavering.insert(test);
        }
        Ok(None)
    }

    /// The files that the test rewrote may be its goldens, as they are where a variable such as `BLESS` is set.
    fn look_for_update_variables(&mut self, test: TestIndex, rewritten: &[PathBuf]) -> Result<()> {
        let Trials { runner, baselines, stop, experience, .. } = self.trials;
        let kinds =
            rewritten.iter().map(|path| path.with_file_name(path.extension().unwrap_or_default()));
        {
            let mut experience = experience.lock().unwrap();
            experience.rewriting.insert(self.site);
            if !experience.examined.insert((test, kinds.collect())) {
                return Ok(());
            }
        }
        let baseline = &baselines[test];
        let without = |unset: &[OsString]| runner.no_mutant(Some(*stop)).without(unset);
        let mut passes_when_clean = |unset: &[OsString]| {
            let ran = runner.run(&[&baseline.test], Extent::Named, &without(unset), self.group)?;
            Ok(ran.is_some_and(|ran| ran.passed))
        };
        let making_stale = runner.mutant_on(self.site, &[baseline], *stop);
        let mut fails_when_stale = |unset: &[OsString]| {
            let runs = [&making_stale, &without(unset)];
            let ran = runner.run_twice(&baseline.test, runs, &mut ProcessGroup::default())?;
            Ok(ran.is_some_and(|ran| !ran.passed && !ran.was_ended))
        };
        let variables: Vec<_> = baseline.test.binary.launch.env.keys().cloned().collect();
        let found =
            update_variables::find(&variables, &mut passes_when_clean, &mut fails_when_stale)?;
        runner.update_variables.lock().unwrap().extend(found);
        Ok(())
    }

    /// Runs whole binaries: all of them if a test may have left something for another, and otherwise those of `tests`
    /// in which tests share state.
    fn try_in_order(&mut self, tests: &[TestIndex]) -> Result<Option<Verdict>> {
        let Trials { whole_runs, stop, experience, .. } = self.trials;
        let own: HashSet<_> =
            tests.iter().map(|&test| &self.baseline(test).test.id.binary).collect();
        let is_needed = |binary: &&TestBinary| {
            self.may_pass_on
                || own.contains(&binary.label()) && whole_runs.stateful.contains(&binary.label())
        };
        let binaries: Vec<_> = whole_runs.binaries.iter().filter(is_needed).collect();
        if binaries.is_empty() {
            return Ok(None);
        }
        Ok(match whole_runs.run(&binaries, self.site, *stop, self.group)? {
            Ending::Passed => None,
            Ending::Failed(by) => Some(Verdict::CaughtInOrder(by)),
            Ending::TimedOut(by) => Some(Verdict::Timeout(by)),
            Ending::Unknown => {
                experience.lock().unwrap().fails_in_order |= !stop.is_due();
                Some(Verdict::Untried)
            }
        })
    }

    fn baseline(&self, test: TestIndex) -> &Baseline<'_> {
        &self.trials.baselines[test]
    }

    /// Takes the first test, and others that can share its process. Starting a process takes longer than
    /// most tests do, but a batch does not stop at its first failure. So batches grow with the time `spent`.
    fn next_batch(
        &self,
        waiting: &mut VecDeque<TestIndex>,
        spent: Duration,
        run_whole: &mut HashSet<String>,
    ) -> (Vec<TestIndex>, Extent) {
        let first = &self.baseline(waiting[0]).test;
        let alike = waiting.iter().copied().filter(|&test| {
            let other = &self.baseline(test).test;
            other.id.binary == first.id.binary && other.golden == first.golden
        });
        let alike: Vec<_> = alike.collect();
        let (mut count, mut time) = (0, Duration::ZERO);
        for &test in alike.iter().take(MAX_NAMES) {
            time += self.baseline(test).ran.duration;
            count += usize::from(time <= spent * BATCH_GROWTH);
        }
        let is_worth_whole =
            count > 1 && alike.len() >= WORTH_A_WHOLE_RUN.max(first.neighbours / 10);
        let (count, extent) = match first.harness {
            Harness::Libtest if first.id.name.is_some() => (count.max(1), Extent::Named),
            Harness::Mimic if is_worth_whole && run_whole.insert(first.id.binary.clone()) => {
                (alike.len(), Extent::WholeBinary)
            }
            _ => (1, Extent::Named),
        };
        let batch: HashSet<_> = alike[..count].iter().collect();
        waiting.retain(|test| !batch.contains(test));
        (alike[..count].to_vec(), extent)
    }

    /// A binary's last batch also gets its other `tests`, which have passed. So they all share a process once, as under
    /// `cargo test`, where they may clash through a library's static.
    fn fill_last_batch(
        &self,
        batch: &mut Vec<TestIndex>,
        tests: &[TestIndex],
        waiting: &VecDeque<TestIndex>,
    ) {
        let first = &self.baseline(batch[0]).test;
        let is_alike = |test: &TestIndex| self.baseline(*test).test.id.binary == first.id.binary;
        let has_name = |test: &TestIndex| self.baseline(*test).test.id.name.is_some();
        if first.harness != Harness::Libtest
            || first.id.name.is_none()
            || waiting.iter().any(is_alike)
        {
            return;
        }
        let own: HashSet<_> = batch.iter().copied().collect();
        let passed = tests
            .iter()
            .copied()
            .filter(|test| is_alike(test) && has_name(test) && !own.contains(test));
        batch.extend(passed.take(MAX_NAMES.saturating_sub(own.len())));
    }

    fn step(&mut self, tests: &[TestIndex], extent: Extent) -> Result<Step> {
        let Trials { runner, baselines, stop, .. } = self.trials;
        let batch: Vec<_> = tests.iter().map(|&test| &baselines[test]).collect();
        let copied: Vec<_> = batch.iter().map(|baseline| &baseline.test).collect();
        let conditions = runner.mutant_on(self.site, &batch, *stop);
        let Some(ran) = runner.run(&copied, extent, &conditions, self.group)? else {
            return Ok(Step::Stopped);
        };
        // A doctest that should panic passes by failing.
        if ran.was_ended || ran.passed != batch[0].ran.passed {
            return Ok(Step::Failed(Box::new(ran)));
        }
        self.differed |= ran.log.differed.contains(&self.site);
        let usual: Vec<_> = batch.iter().map(|baseline| &baseline.leftovers).collect();
        let unusual = leftovers::unusual(&ran.left, &usual, |path| runner.copy.has_file(path));
        self.may_pass_on |= !unusual.is_empty();
        let mut experience = self.trials.experience.lock().unwrap();
        for (&test, baseline) in tests.iter().zip(batch) {
            *experience.passes.entry(test).or_default() += 1;
            let changed = baseline
                .ran
                .hidden
                .iter()
                .find(|(key, digest)| ran.hidden.get(key).is_some_and(|now| now != *digest));
            if let (None, Some((key, _))) = (&self.masked, changed) {
                self.masked = Some((test, key.clone()));
            }
        }
        let rewritten = unusual.into_iter().filter(|path| runner.copy.has_file(path));
        let rewritten: Vec<_> = rewritten.cloned().collect();
        Ok(if rewritten.is_empty() { Step::Passed } else { Step::Rewrote(rewritten) })
    }

    /// A mask is there to hide what varies, so one more run shows whether it does.
    fn hiding_mask(&mut self) -> Result<Option<HidingMask>> {
        let Some((test, key)) = self.masked.take() else { return Ok(None) };
        let baseline = &self.trials.baselines[test];
        let Trials { runner, stop, .. } = self.trials;
        let conditions = runner.no_mutant(Some(*stop));
        let again = runner.run(&[&baseline.test], Extent::Named, &conditions, self.group)?;
        let varies =
            again.is_none_or(|again| again.hidden.get(&key) != baseline.ran.hidden.get(&key));
        Ok(Some(HidingMask { name: key.1, varies }))
    }
}
