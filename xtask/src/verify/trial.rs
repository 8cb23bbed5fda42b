//! Trying one mutant against the tests that reach it, the likeliest first, until one fails.

use std::collections::{HashMap, HashSet, VecDeque};
use std::sync::Mutex;
use std::time::Duration;

use anyhow::Result;
use goldcov::tool::ProcessGroup;

use super::plan::{Plan, PlannedMutant, SiteId};
use super::runner::{Baseline, Extent, Ran, Runner, Stop};
use crate::exec::binary::Harness;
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
}

pub struct Trials<'a> {
    pub plan: &'a Plan,
    pub runner: &'a Runner<'a>,
    pub baselines: &'a [Baseline<'a>],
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
    masked: Option<(TestIndex, (std::path::PathBuf, String))>,
}

/// How running some tests ended.
enum Step {
    Passed,
    Failed(Box<Ran>),
    Stopped,
}

impl Trials<'_> {
    pub fn try_mutant(&self, mutant: &PlannedMutant, group: &mut ProcessGroup) -> Result<Verdict> {
        let reaching: Vec<_> = (0..self.baselines.len())
            .filter(|&test| self.baselines[test].ran.log.reached(mutant.site))
            .collect();
        if reaching.is_empty() {
            return Ok(Verdict::Unreached);
        }
        let differed = reaching
            .iter()
            .any(|&test| self.baselines[test].ran.log.differed.contains(&mutant.site));
        let mut trial = Trial { trials: self, site: mutant.site, group, differed, masked: None };
        let verdict = trial.run(self.worth_running(mutant, reaching))?;
        if let Verdict::Caught(test) = verdict {
            *self.experience.lock().unwrap().catches.entry((test, mutant.entry)).or_default() += 1;
        }
        Ok(verdict)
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
            let Baseline { test: copied, ran } = &self.baselines[test];
            let catches = experience.catches.get(&(test, mutant.entry)).copied().unwrap_or(0);
            (!copied.golden, !differed(test), ran.duration / (1 + 4 * catches))
        });
        tests.into()
    }
}

impl Trial<'_> {
    fn run(&mut self, mut waiting: VecDeque<TestIndex>) -> Result<Verdict> {
        let (mut spent, mut run_whole) = (Duration::ZERO, HashSet::new());
        while !waiting.is_empty() {
            let (mut batch, extent) = self.next_batch(&mut waiting, spent, &mut run_whole);
            spent += batch.iter().map(|&test| self.baseline(test).ran.duration).sum::<Duration>();
            let failure = match self.step(&batch, extent)? {
                Step::Passed => continue,
                Step::Stopped => return Ok(Verdict::Untried),
                Step::Failed(ran) => ran,
            };
            if batch.len() == 1 && failure.log.hung {
                return Ok(Verdict::Caught(batch[0]));
            }
            // A failure counts once it has been repeated, by one test alone.
            let named = |test: TestIndex| {
                batch.len() == 1 || names_as_failed(&failure.output, self.baseline(test))
            };
            let accused: HashSet<_> = batch.iter().copied().filter(|test| named(*test)).collect();
            batch.sort_by_key(|test| !accused.contains(test));
            for test in batch {
                let mut step = self.step(&[test], Extent::Named)?;
                let has_failed = accused.contains(&test) || matches!(step, Step::Failed(_));
                if matches!(&step, Step::Failed(ran) if !ran.log.hung && !accused.contains(&test)) {
                    step = self.step(&[test], Extent::Named)?;
                }
                match step {
                    Step::Failed(_) => return Ok(Verdict::Caught(test)),
                    Step::Stopped => return Ok(Verdict::Untried),
                    Step::Passed if has_failed => {
                        self.trials.experience.lock().unwrap().wavering.insert(test);
                    }
                    Step::Passed => {}
                }
            }
        }
        Ok(Verdict::Missed { mask: self.hiding_mask()?, differed: self.differed })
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

    fn step(&mut self, tests: &[TestIndex], extent: Extent) -> Result<Step> {
        let Trials { runner, baselines, stop, .. } = self.trials;
        let batch: Vec<_> = tests.iter().map(|&test| &baselines[test]).collect();
        let Some(ran) = runner.with_mutant(self.site, &batch, extent, *stop, self.group)? else {
            return Ok(Step::Stopped);
        };
        // A doctest that should panic passes by failing.
        if ran.log.hung || ran.passed != batch[0].ran.passed {
            return Ok(Step::Failed(Box::new(ran)));
        }
        self.differed |= ran.log.differed.contains(&self.site);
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
        Ok(Step::Passed)
    }

    /// A mask is there to hide what varies, so one more run shows whether it does.
    fn hiding_mask(&mut self) -> Result<Option<HidingMask>> {
        let Some((test, key)) = self.masked.take() else { return Ok(None) };
        let baseline = &self.trials.baselines[test];
        let again = self.trials.runner.without_mutant(
            &baseline.test,
            Some(self.trials.stop),
            self.group,
        )?;
        let varies =
            again.is_none_or(|again| again.hidden.get(&key) != baseline.ran.hidden.get(&key));
        Ok(Some(HidingMask { name: key.1, varies }))
    }
}

/// Whether libtest's output lists the test as failed, or ends while it runs.
fn names_as_failed(output: &str, baseline: &Baseline) -> bool {
    let name = baseline.test.id.short_label();
    output.lines().any(|line| {
        line.strip_prefix("    ") == Some(name) || line.trim_end() == format!("test {name} ...")
    })
}
