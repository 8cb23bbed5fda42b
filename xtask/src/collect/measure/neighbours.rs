//! Tests that end another way alone than among their neighbours, as `cargo test` runs them.

use std::time::Duration;

use anyhow::Result;
use goldcov::tool::ProcessGroup;
use indicatif::ProgressBar;

use super::binary_runner::{Batch, BinaryRunner};
use super::results::MeasuredTest;
use crate::exec::executor::Purpose;
use crate::exec::nextest;
use crate::exec::retry::Retry;
use crate::model::run::{Outcome, Regions, Shard, Test, TestId, add_hits};
use crate::support::units::name_some;

/// One binary, of which some tests have run in processes of their own.
pub struct WholeBinary<'a> {
    runner: &'a BinaryRunner<'a>,
    /// Its tests that are in other shards.
    others: &'a [TestId],
    timeout: Duration,
}

impl<'a> WholeBinary<'a> {
    pub fn new(
        runner: &'a BinaryRunner,
        batch: &Batch,
        others: &'a [TestId],
        shard: Option<Shard>,
    ) -> Self {
        let took: Duration = batch.tests.iter().filter_map(|measured| measured.test.duration).sum();
        let for_all_shards = took.saturating_mul(shard.map_or(1, |shard| shard.count));
        Self {
            runner,
            others,
            timeout: runner.executor.options.timeout.saturating_add(for_all_shards * 2),
        }
    }

    /// Runs it, and adds it to a batch that passed if it fails.
    pub fn check_passes(&self, batch: &mut Batch) -> Result<()> {
        let BinaryRunner { executor, binary, .. } = self.runner;
        let result = executor.run(
            binary,
            &binary.id(),
            Purpose::Repeat,
            self.timeout,
            &mut ProcessGroup::default(),
        )?;
        if result.outcome != Outcome::Passed {
            let output = format!(
                "{}\nIts tests pass in processes of their own, but not in one, as `cargo test` runs them. If they are meant only for nextest, add {}.",
                result.output,
                nextest::CONFIG_PATH
            );
            batch.tests.push(MeasuredTest {
                output,
                ..MeasuredTest::new(Test::new(result.id, result.outcome))
            });
        }
        Ok(())
    }

    /// Marks the flaky tests of `batch`. Those that only need their neighbours are replaced by the
    /// binary, with a note that says so.
    pub fn explain_failures(&self, batch: &mut Batch) -> Result<Option<String>> {
        let failed: Vec<_> = batch
            .tests
            .iter()
            .filter(|each| has_failed(each))
            .map(|each| each.test.id.clone())
            .collect();
        if failed.is_empty() {
            return Ok(None);
        }
        let BinaryRunner { executor, binary, .. } = self.runner;
        let has_neighbours = batch.tests.len() + self.others.len() > 1;
        let could_pass = has_neighbours && !batch.has_outcome(Outcome::TimedOut);
        let whole_timeout = if could_pass { Some(self.timeout) } else { None };
        let diagnosis = Retry { executor, binary, whole_timeout }.diagnose(&failed)?;
        for measured in
            batch.tests.iter_mut().filter(|each| diagnosis.flaky.contains(&each.test.id))
        {
            measured.test.outcome = Outcome::Flaky;
        }
        if !diagnosis.need_neighbours {
            return Ok(None);
        }
        // The last run clears what the failures left for review, unless a flaky test's is among that.
        let purpose = if diagnosis.flaky.is_empty() { Purpose::Result } else { Purpose::Repeat };
        let whole = self.runner.run_alone(
            &binary.id(),
            purpose,
            self.timeout,
            &mut ProcessGroup::default(),
        )?;
        if whole.test.outcome == Outcome::Passed {
            self.replace_failed(batch, whole)
        } else {
            Ok(None)
        }
    }

    /// Puts `whole` in the place of the failed tests, with the regions that no other test ran.
    fn replace_failed(&self, batch: &mut Batch, mut whole: MeasuredTest) -> Result<Option<String>> {
        // What is left for the binary depends on all of its tests. So that the shards add up to one
        // whole run, the other shards' tests run here too, and are not reported.
        let rest = self.runner.run_each(self.others, &ProgressBar::hidden())?;
        if rest.has_outcome(Outcome::TimedOut) {
            return Ok(None);
        }
        let (failed, remaining): (Vec<_>, Vec<_>) =
            batch.tests.iter().chain(&rest.tests).partition(|each| has_failed(each));
        let attributed: Regions =
            roaring::MultiOps::union(remaining.iter().map(|each| &each.test.regions));
        whole.test.regions -= &attributed;
        whole.test.validator_regions -= attributed;
        whole.test.golden = failed.iter().all(|each| each.test.goldens().next().is_some());
        whole.test.other_goldens =
            failed.iter().flat_map(|each| each.test.goldens().cloned()).collect();
        whole.test.other_goldens.sort();
        whole.test.masked = 0;
        let mut labels: Vec<_> = failed.iter().map(|each| each.test.label.clone()).collect();
        labels.sort();
        let note = format!(
            "{} failed in a process of its own but passed under `cargo test`, so its coverage is credited to the whole binary {}.",
            name_some(&labels),
            whole.test.label
        );

        // The shard with the first of the failed tests reports the binary.
        let reports_it = batch.tests.iter().any(|each| each.test.label == labels[0]);
        batch.tests.retain(|each| !has_failed(each));
        if reports_it {
            let mut counts = vec![0; batch.passed.len()];
            add_hits(&mut counts, &std::mem::take(&mut whole.hits));
            for ((passed, in_all), in_others) in
                batch.passed.iter_mut().zip(counts).zip(rest.passed)
            {
                *passed = in_all.saturating_sub(in_others).max(*passed);
            }
            batch.tests.push(whole);
        }
        Ok(Some(note))
    }
}

fn has_failed(measured: &MeasuredTest) -> bool {
    measured.test.outcome.is_failure()
}
