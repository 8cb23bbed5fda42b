//! What a failure in a process of its own means.
//!
//! It is a failure, with one exception: a test that needs its neighbours fails alone every time and
//! passes in its whole binary every time, as it does under `cargo test`. Then the binary is reported
//! in its place, with the regions that no passing test ran.

use std::time::Duration;

use anyhow::Result;
use goldcov::internal::ProcessGroup;
use indicatif::ProgressBar;

use super::execute::Purpose;
use super::reader::Measured;
use super::runner::{Batch, Runner};
use super::{name_some, nextest};
use crate::config;
use crate::run::{Outcome, Regions, Test};

/// How many more times a test must fail alone, and how many times its binary must pass. A test that
/// fails by chance gets through both less than once in a thousand failures, whatever that chance is.
const REPEATS_ALONE: usize = 10;
const REPEATS_WHOLE: usize = 3;
/// Where the binary fails too, only this many tests are repeated, once, to name the flaky ones.
const NAMED_AS_FLAKY: usize = 10;

/// Marks the flaky tests of `batch`, and replaces those that only need their neighbours. Returns a
/// note on the latter. `others` are the binary's tests that are in other shares.
pub fn explain(
    runner: &Runner,
    batch: &mut Batch,
    others: &[Option<&str>],
) -> Result<Option<String>> {
    if !batch.tests.iter().any(has_failed) {
        return Ok(None);
    }
    let has_neighbours = batch.tests.len() + others.len() > 1;
    let whole = Whole::new(runner, batch);
    let binary_passes =
        has_neighbours && !has_timed_out(batch) && whole.run(Purpose::Repeat)?.is_some();

    let (repeats, limit) =
        if binary_passes { (REPEATS_ALONE, usize::MAX) } else { (1, NAMED_AS_FLAKY) };
    for measured in batch.tests.iter_mut().filter(|measured| has_failed(measured)).take(limit) {
        if passes_again(runner, measured, repeats)? {
            measured.test.outcome = Outcome::Flaky;
            if has_neighbours && runner.executor.jobs_for(runner.binary) > 1 {
                measured.output += &advice_on_overlap(&measured.test);
            }
        }
    }
    if !binary_passes || !batch.tests.iter().any(has_failed) {
        return Ok(None);
    }
    for _ in 2..REPEATS_WHOLE {
        if whole.run(Purpose::Repeat)?.is_none() {
            return Ok(None);
        }
    }
    // The last run clears what the failures left for review, unless a flaky test's is among that.
    let any_flaky = batch.tests.iter().any(|measured| measured.test.outcome == Outcome::Flaky);
    match whole.run(if any_flaky { Purpose::Repeat } else { Purpose::Result })? {
        Some(binary) => report_binary_instead(runner, batch, others, binary),
        None => Ok(None),
    }
}

/// Runs the whole binary of a batch that passed, and adds the binary to it if that fails.
pub fn check_together(runner: &Runner, batch: &mut Batch) -> Result<()> {
    let (timeout, mut group) = (Whole::new(runner, batch).timeout, ProcessGroup::default());
    let mut binary = runner.run_alone(None, Purpose::Repeat, timeout, &mut group)?;
    if binary.test.outcome != Outcome::Passed {
        // Its tests have been counted already.
        binary.hits.clear();
        binary.test = Test {
            name: binary.test.name,
            binary: binary.test.binary,
            outcome: binary.test.outcome,
            ..Test::default()
        };
        binary.output += &format!(
            "\nIts tests pass in processes of their own, but not in one, as `cargo test` runs them. If they are meant only for nextest, add {}.",
            nextest::CONFIG_PATH
        );
        batch.tests.push(binary);
    }
    Ok(())
}

fn has_failed(measured: &Measured) -> bool {
    matches!(measured.test.outcome, Outcome::Failed | Outcome::Crashed)
}

fn has_timed_out(batch: &Batch) -> bool {
    batch.tests.iter().any(|measured| measured.test.outcome == Outcome::TimedOut)
}

fn passes_again(runner: &Runner, measured: &Measured, repeats: usize) -> Result<bool> {
    let (executor, mut group) = (runner.executor, ProcessGroup::default());
    for _ in 0..repeats {
        let again = executor.run(
            runner.binary,
            measured.test.name_in_binary(),
            Purpose::Repeat,
            executor.options.timeout,
            &mut group,
        )?;
        if again.test.outcome == Outcome::Passed {
            return Ok(true);
        }
    }
    Ok(false)
}

fn advice_on_overlap(test: &Test) -> String {
    let glob = toml::Value::from(globset::escape(&test.name));
    format!(
        "\nIf it must not run beside other tests, add this line to {}:\nserial-tests = [{glob}]",
        config::FILE_NAME
    )
}

/// The binary, run as `cargo test` runs it.
struct Whole<'a> {
    runner: &'a Runner<'a>,
    timeout: Duration,
}

impl<'a> Whole<'a> {
    fn new(runner: &'a Runner, batch: &Batch) -> Self {
        let options = runner.executor.options;
        let took: Duration = batch.tests.iter().map(|measured| measured.duration).sum();
        let shares = options.partition.map_or(1, |share| share.count);
        Self { runner, timeout: options.timeout.saturating_add(took.saturating_mul(shares) * 2) }
    }

    /// `None` unless it passes.
    fn run(&self, purpose: Purpose) -> Result<Option<Measured>> {
        let measured =
            self.runner.run_alone(None, purpose, self.timeout, &mut ProcessGroup::default())?;
        Ok((measured.test.outcome == Outcome::Passed).then_some(measured))
    }
}

fn report_binary_instead(
    runner: &Runner,
    batch: &mut Batch,
    others: &[Option<&str>],
    mut binary: Measured,
) -> Result<Option<String>> {
    // What is left for the binary depends on all of its tests. So that the shares add up to one
    // whole run, the others' tests run here too, and are not reported.
    let rest = runner.run_each(others, &ProgressBar::hidden())?;
    if has_timed_out(&rest) {
        return Ok(None);
    }
    let (failed, remaining): (Vec<_>, Vec<_>) =
        batch.tests.iter().chain(&rest.tests).partition(|measured| has_failed(measured));
    let mut names: Vec<_> = failed.iter().map(|measured| measured.test.name.clone()).collect();
    names.sort();
    let attributed: Regions =
        roaring::MultiOps::union(remaining.iter().map(|measured| &measured.test.regions));
    binary.test.regions -= &attributed;
    binary.test.validator_regions -= attributed;
    binary.test.golden = failed.iter().all(|measured| !measured.test.goldens.is_empty());
    binary.test.goldens =
        failed.iter().flat_map(|measured| measured.test.goldens.clone()).collect();
    binary.test.goldens.sort();
    binary.test.masked = 0;
    let note = format!(
        "{} failed in a process of its own but passed under `cargo test`, so attribution falls back to the binary {}.",
        name_some(&names),
        binary.test.name
    );

    // The share with the first of the failed tests reports the binary.
    let reports_it = batch.tests.iter().any(|measured| measured.test.name == names[0]);
    batch.tests.retain(|measured| !has_failed(measured));
    if reports_it {
        let mut counts = vec![0; batch.passed.len()];
        super::decoder::add(&mut counts, &std::mem::take(&mut binary.hits));
        for ((passed, whole), others) in batch.passed.iter_mut().zip(counts).zip(rest.passed) {
            *passed = whole.saturating_sub(others).max(*passed);
        }
        batch.tests.push(binary);
    }
    Ok(Some(note))
}
