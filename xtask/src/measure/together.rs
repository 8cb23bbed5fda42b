//! A test may fail only because it is alone. If its binary passes as `cargo test` runs it, the failed
//! tests give way to the binary, which takes what they leave unexplained.

use std::time::Duration;

use anyhow::Result;
use goldcov::internal::ProcessGroup;
use indicatif::ProgressBar;

use super::decoder::add;
use super::name_some;
use super::per_test::{Batch, Runner};
use crate::run::{Outcome, Regions, Test};

/// Returns a note if the failed tests of `batch` gave way. `others` are the binary's tests that are
/// in other shares.
pub fn retry(
    runner: &Runner,
    batch: &mut Batch,
    others: &[Option<&str>],
) -> Result<Option<String>> {
    let has = |batch: &Batch, outcome| batch.tests.iter().any(|each| each.test.outcome == outcome);
    if !has(batch, Outcome::Failed) && !has(batch, Outcome::Crashed)
        || has(batch, Outcome::TimedOut)
    {
        return Ok(None);
    }
    let Runner { executor, reader, binary } = runner;
    let took: Duration = batch.tests.iter().map(|each| each.duration).sum();
    let shares = executor.options.partition.map_or(1, |share| share.count);
    let timeout = executor.options.timeout.saturating_add(took.saturating_mul(shares) * 2);
    let (mut whole, hits) =
        reader.read(binary, executor.run(binary, None, timeout, &mut ProcessGroup::default())?)?;
    if whole.test.outcome != Outcome::Passed {
        return Ok(None);
    }
    // What is left for the binary depends on all of its tests. So that the shares add up to one
    // whole run, the others' tests run here too, and are not reported.
    let rest = runner.each_alone(others, &ProgressBar::hidden())?;
    if has(&rest, Outcome::TimedOut) {
        return Ok(None);
    }
    let (passed, mut failed): (Vec<&Test>, Vec<_>) = (batch.tests.iter().chain(&rest.tests))
        .map(|each| &each.test)
        .partition(|test| test.outcome == Outcome::Passed);
    failed.sort_by_key(|test| &test.name);
    let names: Vec<_> = failed.iter().map(|test| test.name.clone()).collect();
    let note = format!(
        "{} failed in a process of its own but passed under `cargo test`, so attribution falls back to the binary {}.",
        name_some(&names),
        whole.test.name
    );
    let attributed: Regions = roaring::MultiOps::union(passed.iter().map(|test| &test.regions));
    whole.test.regions -= attributed;
    whole.test.golden = failed.iter().all(|test| !test.goldens.is_empty());
    whole.test.goldens = failed.iter().flat_map(|test| test.goldens.clone()).collect();
    whole.test.masked = 0;

    // The share with the first of the failed tests reports the binary.
    let reports_it = batch.tests.iter().any(|each| each.test.name == names[0]);
    batch.tests.retain(|each| each.test.outcome == Outcome::Passed);
    batch.failed.fill(0);
    if reports_it {
        add(&mut batch.failed, &hits);
        for ((count, own), others) in batch.failed.iter_mut().zip(&batch.passed).zip(&rest.passed) {
            *count = count.saturating_sub(own.saturating_add(*others));
        }
        batch.tests.push(whole);
    }
    Ok(Some(note))
}
