//! From a build with mutants in it to the fate of each: first by the tests, and then by the doctests.

use std::collections::{BTreeMap, HashMap};
use std::sync::Mutex;

use anyhow::Result;
use goldcov::tool::ProcessGroup;

use super::build::MutatedBuild;
use super::describe::Fate;
use super::doctests;
use super::in_order::WholeRuns;
use super::judgement::Judgement;
use super::leftovers::UsualLeftovers;
use super::plan::{Plan, PlannedMutant};
use super::rounds::try_all;
use super::runner::{Baseline, CopiedTest, Extent, Runner, Stop};
use super::trial::{Trials, Verdict};
use super::turns::Sharing;
use crate::collect::measure::doctests::doctests_id;
use crate::exec::binary::{Harness, TargetKind, TestBinary};
use crate::exec::build::Builder;
use crate::exec::listing::list_tests;
use crate::exec::serial::SerialTests;
use crate::model::run::{Regions, Run, TestId};
use crate::support::{parallel, ui};
use crate::syntax::may_share;

const SHOWN_FAILURES: usize = 3;

pub struct Judge<'a> {
    pub plan: &'a Plan,
    pub run: &'a Run,
    pub builder: &'a Builder<'a>,
    pub built: &'a MutatedBuild,
    pub runner: &'a Runner<'a>,
    pub whole_runs: &'a WholeRuns<'a>,
    pub stop: Stop<'a>,
    pub jobs: usize,
}

/// What coverage knows of one test, with all the turns of its loop.
#[derive(Default)]
struct Measured {
    label: String,
    golden: bool,
    regions: Regions,
}

impl<'a> Judge<'a> {
    pub fn judge(&self, mutants: &[&PlannedMutant]) -> Result<Judgement> {
        let (mut measured, mut judgement) = (by_process(self.run), Judgement::default());
        let documented = measured.remove(&doctests_id()).unwrap_or_default();
        self.by_tests(&measured, mutants, &mut judgement)?;
        self.by_tests_of_programs(&measured, mutants, &mut judgement)?;

        let is_open = |mutant: &&PlannedMutant| {
            documented.regions.contains(mutant.entry_region)
                && !judgement.fates[&mutant.site].is_settled()
        };
        let open: Vec<_> = mutants.iter().copied().filter(is_open).collect();
        if !open.is_empty() {
            self.by_doctests(&documented, &open, &mut judgement)?;
        }

        for mutant in mutants.iter().filter(|mutant| self.may_run_in_build(mutant)) {
            if !judgement.fates[&mutant.site].is_settled() {
                judgement.fates.insert(mutant.site, Fate::Untried);
                judgement.run_by_build.insert(mutant.function.clone());
            }
        }
        if !judgement.fates.values().any(|fate| matches!(fate, Fate::Untried)) {
            judgement.wavering.clear();
        }
        let variables = self.runner.update_variables.lock().unwrap();
        judgement
            .update_variables
            .extend(variables.iter().map(|name| name.to_string_lossy().into()));
        Ok(judgement)
    }

    /// A proc macro may also be expanded by a doctest or an example, which this build does not compile.
    fn may_run_in_build(&self, mutant: &PlannedMutant) -> bool {
        let builds_more = !self.builder.selection.names_a_target();
        self.built.run_by_build.contains(&mutant.site)
            || builds_more && self.plan.of_proc_macros.contains(mutant.entry_region)
    }

    fn by_tests(
        &self,
        measured: &BTreeMap<TestId, Measured>,
        mutants: &[&PlannedMutant],
        judgement: &mut Judgement,
    ) -> Result<()> {
        let entries: Regions = mutants.iter().map(|mutant| mutant.entry_region).collect();
        let mut tests = Vec::new();
        for binary in &self.built.build.binaries {
            let unmeasured = self.unmeasured_tests(binary, measured)?;
            let reaching =
                tests_of(binary, measured).filter(|(_, test)| !test.regions.is_disjoint(&entries));
            tests.extend(self.copied_tests(
                binary,
                measured,
                reaching.chain(&unmeasured).collect(),
            )?);
        }
        let mut baselines = self.baselines(tests)?;
        let broken: Vec<_> = baselines.extract_if(.., |baseline| !baseline.ran.passed).collect();
        for baseline in &broken {
            if judgement.broken.len() < SHOWN_FAILURES {
                ui::warn(format_args!(
                    "{} fails in {} with no mutant:\n{}",
                    baseline.test.label,
                    self.builder.project.root,
                    baseline.ran.output.trim()
                ));
            }
            judgement.broken.insert(baseline.test.label.clone());
        }
        self.try_mutants(&baselines, mutants, judgement)?;

        // A test that is known to run a function, and was not seen to, might have caught any mutant of it.
        let logs: HashMap<_, _> =
            baselines.iter().map(|baseline| (&baseline.test.id, &baseline.ran.log)).collect();
        for mutant in mutants {
            for (id, test) in
                measured.iter().filter(|(_, test)| test.regions.contains(mutant.entry_region))
            {
                if !logs.get(id).is_some_and(|log| log.reached(mutant.entry)) {
                    self.doubt(mutant, &test.label, judgement);
                }
            }
            for baseline in broken.iter().filter(|baseline| baseline.ran.log.reached(mutant.site)) {
                self.doubt(mutant, &baseline.test.label, judgement);
            }
        }
        Ok(())
    }

    /// A program that a test kills, as it does a server, leaves no coverage. So where the workspace has programs, the other
    /// integration tests may reach a mutant too.
    fn by_tests_of_programs(
        &self,
        measured: &BTreeMap<TestId, Measured>,
        mutants: &[&PlannedMutant],
        judgement: &mut Judgement,
    ) -> Result<()> {
        let is_open = |mutant: &&PlannedMutant| !judgement.fates[&mutant.site].is_settled();
        let open: Vec<_> = mutants.iter().copied().filter(is_open).collect();
        if open.is_empty() || self.built.build.others.is_empty() {
            return Ok(());
        }
        let entries: Regions = mutants.iter().map(|mutant| mutant.entry_region).collect();
        let mut tests = Vec::new();
        for binary in
            self.built.build.binaries.iter().filter(|binary| binary.kind() == TargetKind::Test)
        {
            let others =
                tests_of(binary, measured).filter(|(_, test)| test.regions.is_disjoint(&entries));
            tests.extend(self.copied_tests(binary, measured, others.collect())?);
        }
        let wanted = tests.len();
        let mut baselines = self.baselines(tests)?;
        let is_cut_short = baselines.len() < wanted;
        let broken: Vec<_> = baselines.extract_if(.., |baseline| !baseline.ran.passed).collect();
        self.try_mutants(&baselines, &open, judgement)?;
        for mutant in open {
            for Baseline { test, .. } in
                broken.iter().filter(|each| each.ran.log.reached(mutant.site))
            {
                judgement.broken.insert(test.label.clone());
                self.doubt(mutant, &test.label, judgement);
            }
            if is_cut_short && !judgement.fates[&mutant.site].is_settled() {
                judgement.fates.insert(mutant.site, Fate::Untried);
            }
        }
        Ok(())
    }

    fn by_doctests(
        &self,
        documented: &Measured,
        mutants: &[&PlannedMutant],
        judgement: &mut Judgement,
    ) -> Result<()> {
        let folder = self.builder.work.temporary()?;
        let mut binaries = Vec::new();
        if !self.stop.is_due() {
            ui::status("Building", "the doctests, for the mutants that no other test caught");
            binaries = doctests::build(
                self.builder,
                &self.built.env,
                &self.built.build.binaries,
                folder.path(),
                self.stop,
            )?;
        }
        let tests = binaries.iter().map(|binary| CopiedTest {
            binary,
            harness: Harness::Unknown,
            neighbours: 1,
            id: TestId::whole_binary(binary.path.to_string()),
            label: documented.label.clone(),
            golden: false,
            sharing: Sharing::WithItself,
        });
        let baselines = self.baselines(tests.collect())?;
        let is_cut_short = self.stop.is_due();
        self.try_mutants(&baselines, mutants, judgement)?;
        for mutant in mutants {
            if is_cut_short
                || !baselines.iter().any(|baseline| baseline.ran.log.reached(mutant.entry))
            {
                self.doubt(mutant, &documented.label, judgement);
            }
        }
        Ok(())
    }

    /// Leaves a mutant untried that the test of this label could not be run with, unless another caught it.
    fn doubt(&self, mutant: &PlannedMutant, label: &str, judgement: &mut Judgement) {
        if !judgement.fates[&mutant.site].is_settled() {
            judgement.fates.insert(mutant.site, Fate::Untried);
            if !self.stop.is_due() && !judgement.broken.contains(label) {
                judgement.blind.insert(label.to_owned());
            }
        }
    }

    /// The `chosen` tests of `binary`, as they are run in the copy.
    fn copied_tests(
        &self,
        binary: &'a TestBinary,
        measured: &BTreeMap<TestId, Measured>,
        chosen: Vec<(&TestId, &Measured)>,
    ) -> Result<Vec<CopiedTest<'a>>> {
        if chosen.is_empty() {
            return Ok(Vec::new());
        }
        let project = self.builder.project;
        let harness = binary.harness()?;
        let serial = SerialTests::of(project, binary, self.jobs)?;
        let shares = self.plan.files.iter().any(|file| may_share(file.text.as_str()))
            || binary.sources(&project.root).iter().any(|source| may_share(source));
        let neighbours = tests_of(binary, measured).count();
        let copied = |(id, test): (&TestId, &Measured)| {
            let sharing = if serial.has(id) || self.runner.executor.jobs_for(binary) == 1 {
                Sharing::WithAll
            } else if shares {
                Sharing::WithItself
            } else {
                Sharing::Nothing
            };
            let Measured { label, golden, .. } = test;
            CopiedTest {
                binary,
                harness,
                neighbours,
                id: id.clone(),
                label: label.clone(),
                golden: *golden,
                sharing,
            }
        };
        Ok(chosen.into_iter().map(copied).collect())
    }

    /// The tests that only a build without coverage runs, such as one under `cfg_attr(coverage, ignore)`.
    fn unmeasured_tests(
        &self,
        binary: &TestBinary,
        measured: &BTreeMap<TestId, Measured>,
    ) -> Result<BTreeMap<TestId, Measured>> {
        let executor = &self.runner.executor;
        if executor.options.selection.doc || measured.contains_key(&binary.id()) {
            return Ok(BTreeMap::new());
        }
        let mut listed = list_tests(executor, binary, &mut ProcessGroup::default())?.tests;
        listed.retain(|id| !measured.contains_key(id));
        let unknown =
            |id: &TestId| Measured { label: id.short_label().to_owned(), ..Measured::default() };
        Ok(listed.iter().map(|id| (id.clone(), unknown(id))).collect())
    }

    /// Runs each with no mutant. Those for which there is no time are left out.
    fn baselines<'t>(&self, tests: Vec<CopiedTest<'t>>) -> Result<Vec<Baseline<'t>>> {
        let conditions = self.runner.no_mutant(Some(self.stop));
        let results = parallel::map(&tests, self.jobs, |group, test| {
            let mut run = || self.runner.run(&[test], Extent::Named, &conditions, group);
            let Some(ran) = run()? else { return Ok(None) };
            if ran.left.is_empty() {
                return Ok(Some((ran, UsualLeftovers::default())));
            }
            let leftovers = run()?.map(|again| UsualLeftovers::of(&ran.left, &again.left));
            Ok(leftovers.map(|leftovers| (ran, leftovers)))
        })?;
        let mut baselines = Vec::new();
        for (mut test, result) in tests.into_iter().zip(results) {
            let Some((ran, leftovers)) = result else { continue };
            if ran.wrote {
                test.sharing = Sharing::WithAll;
            }
            baselines.push(Baseline { test, ran, leftovers });
        }
        Ok(baselines)
    }

    /// Adds what these tests show to what earlier ones have.
    fn try_mutants(
        &self,
        baselines: &[Baseline],
        mutants: &[&PlannedMutant],
        judgement: &mut Judgement,
    ) -> Result<()> {
        let trials = Trials {
            plan: self.plan,
            runner: self.runner,
            baselines,
            whole_runs: self.whole_runs,
            stop: self.stop,
            experience: Mutex::default(),
        };
        for (mutant, verdict) in mutants.iter().zip(try_all(&trials, mutants, self.jobs)?) {
            let earlier = judgement.fates.remove(&mutant.site).unwrap_or(Fate::Unreached);
            let fate = match (verdict, earlier) {
                (Verdict::Caught(test), _) => {
                    let CopiedTest { label, golden, .. } = &baselines[test].test;
                    Fate::Caught { by: label.clone(), golden: *golden }
                }
                (Verdict::CaughtInOrder(by), _) => {
                    let golden = self.run.test(&by).is_some_and(|test| test.golden);
                    Fate::Caught { by, golden }
                }
                (Verdict::Timeout(by), _) => Fate::Timeout { by },
                (Verdict::Untried, _) | (_, Fate::Untried) => Fate::Untried,
                (
                    Verdict::Missed { differed, mask },
                    Fate::Missed { differed: before, mask: earlier },
                ) => Fate::Missed { differed: differed || before, mask: earlier.or(mask) },
                (Verdict::Missed { differed, mask }, _) => Fate::Missed { differed, mask },
                (Verdict::Unreached, earlier) => earlier,
            };
            judgement.fates.insert(mutant.site, fate);
        }
        let experience = trials.experience.into_inner().unwrap();
        let label = |test: &usize| baselines[*test].test.label.clone();
        judgement.flaky.extend(experience.flaky.iter().map(label));
        judgement.wavering.extend(experience.wavering.difference(&experience.flaky).map(label));
        judgement.fails_in_order |= experience.fails_in_order;
        Ok(())
    }
}

fn tests_of<'a>(
    binary: &TestBinary,
    measured: &'a BTreeMap<TestId, Measured>,
) -> impl Iterator<Item = (&'a TestId, &'a Measured)> + use<'a> {
    let label = binary.label();
    measured.range(binary.id()..).take_while(move |(id, _)| id.binary == label)
}

fn by_process(run: &Run) -> BTreeMap<TestId, Measured> {
    let mut processes = BTreeMap::<TestId, Measured>::new();
    for test in &run.tests {
        let process = processes.entry(test.process().clone()).or_default();
        if test.part_of.is_none() || process.label.is_empty() {
            process.label =
                if test.part_of.is_none() { &test.label } else { test.process().short_label() }
                    .to_owned();
        }
        process.golden |= test.golden;
        process.regions |= &test.regions;
    }
    processes
}
