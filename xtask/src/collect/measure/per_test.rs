//! Measuring every test in a process of its own.

use std::collections::BTreeMap;

use anyhow::Result;

use super::advice::add_advice;
use super::binary_runner::{Batch, BinaryRunner};
use super::neighbours::WholeBinary;
use super::profile_reader::ProfileReader;
use super::results::{MeasuredTest, ProfileProblem, Results};
use super::test_places::add_places;
use crate::exec::binary::TestBinary;
use crate::exec::executor::Executor;
use crate::exec::listing::{Listed, list_tests};
use crate::exec::shared_state::SharedState;
use crate::model::run::{
    Hits, Outcome, Shard, Test, TestId, add_hits, ambiguous_labels, regions_hit,
};
use crate::support::units::{count, name_some};
use crate::support::{parallel, ui};
use crate::workspace::config::Config;

/// The tests of one binary.
struct Listing<'a> {
    binary: &'a TestBinary,
    /// Those of this shard, and those of the others.
    own: Vec<TestId>,
    others: Vec<TestId>,
    ignored: u64,
}

/// Runs the binaries one after another, as cargo does, and the tests of each side by side.
pub fn run(
    executor: &Executor,
    reader: &ProfileReader,
    shard: Option<Shard>,
    shared_state: &SharedState,
) -> Result<Results> {
    let binaries = &reader.decoded.instrumented.build.binaries;
    let listings =
        if executor.options.selection.doc { Vec::new() } else { list(executor, binaries, shard)? };
    let total = listings.iter().map(|listing| listing.own.len() as u64).sum();
    ui::status("Running", format_args!("{}, each in a process of its own", count(total, "test")));
    let progress = ui::progress("Testing", total);

    let is_first_shard = shard.is_none_or(|shard| shard.takes(0));
    // Before the tests, since one that runs cargo may replace those profiles.
    let compile_time = if is_first_shard { reader.compile_time()? } else { Hits::new() };
    let mut results = Results { counts: reader.decoded.table.zeros(), ..Results::default() };
    for Listing { binary, own, others, .. } in &listings {
        let runner = BinaryRunner::new(executor, reader, binary, own.len())?;
        let mut batch = runner.run_each(own, &progress)?;
        let whole = WholeBinary::new(&runner, &batch, others, shard);
        if batch.tests.iter().any(|measured| measured.test.outcome != Outcome::Passed) {
            results.notes.extend(whole.explain_failures(&mut batch)?);
        } else if is_first_shard && own.len() + others.len() > 1 && shared_state.may_affect(binary)
        {
            whole.check_passes(&mut batch)?;
        }
        add_places(executor.project, binary, &mut batch.tests);
        add_batch(&mut results, batch);
    }
    progress.finish_and_clear();
    let sizes: Vec<_> = listings.iter().map(|each| (each.binary, each.all().count())).collect();
    add_advice(executor, &sizes, &mut results.tests);
    add_compile_time(&mut results, compile_time);

    // Over all shards, so that a test has the same label in each.
    let ambiguous = ambiguous_labels(listings.iter().flat_map(Listing::all));
    for MeasuredTest { test, .. } in &mut results.tests {
        if ambiguous.contains(test.process().short_label()) {
            test.label = test.id.long_label();
        }
    }
    add_notes_on_profiles(&mut results);
    results.ignored = listings.iter().map(|listing| listing.ignored).sum();
    if executor.options.selection.is_whole() {
        results.notes.extend(notes_on_globs(&executor.project.config, &listings));
    }
    Ok(results)
}

impl Listing<'_> {
    fn all(&self) -> impl Iterator<Item = &TestId> {
        self.own.iter().chain(&self.others)
    }
}

/// Every shard sees the same tests in the same order, and takes every nth.
fn list<'a>(
    executor: &Executor,
    binaries: &'a [TestBinary],
    shard: Option<Shard>,
) -> Result<Vec<Listing<'a>>> {
    let jobs = executor.options.jobs.map_or_else(parallel::cores, usize::from);
    let tests = parallel::map(binaries, jobs, |group, binary| list_tests(executor, binary, group))?;
    let (mut listings, mut position) = (Vec::new(), 0);
    for (binary, Listed { tests, ignored }) in binaries.iter().zip(tests) {
        let mut listing = Listing { binary, own: Vec::new(), others: Vec::new(), ignored };
        for test in tests {
            if shard.is_none_or(|shard| shard.takes(position)) {
                listing.own.push(test);
            } else {
                listing.others.push(test);
            }
            position += 1;
        }
        listings.push(listing);
    }
    Ok(listings)
}

fn add_batch(results: &mut Results, batch: Batch) {
    for (total, passed) in results.counts.iter_mut().zip(batch.passed) {
        *total = total.saturating_add(passed);
    }
    for mut measured in batch.tests {
        add_hits(&mut results.counts, &std::mem::take(&mut measured.hits));
        results.tests.extend(measured.split());
    }
}

/// What the workspace's proc macros ran during the build counts as a test of its own.
fn add_compile_time(results: &mut Results, hits: Hits) {
    if hits.is_empty() {
        return;
    }
    add_hits(&mut results.counts, &hits);
    results.tests.push(MeasuredTest::new(Test {
        regions: regions_hit(&hits),
        ..Test::new(TestId::compile_time(), Outcome::Passed)
    }));
}

fn add_notes_on_profiles(results: &mut Results) {
    let mut labels = BTreeMap::<_, Vec<_>>::new();
    for measured in &results.tests {
        for problem in &measured.problems {
            labels.entry(problem).or_default().push(measured.test.label.clone());
        }
    }
    for (problem, labels) in labels {
        let note = format!("{} {}.", name_some(&labels), problem.phrase());
        match problem {
            ProfileProblem::Uncut(_) => results.notes.push(note),
            _ => results.uncounted.push(note),
        }
    }
}

/// A note for each glob of tests in `goldcov.toml` that names none.
fn notes_on_globs(config: &Config, listings: &[Listing]) -> Vec<String> {
    if config.golden_tests.is_empty() && config.serial_tests.is_empty() {
        return Vec::new();
    }
    let mut names = Vec::new();
    for listing in listings {
        names.extend(listing.all().flat_map(|test| listing.binary.names_for_globs(test)));
    }
    [
        config.golden_tests.unmatched("golden-tests", &names),
        config.serial_tests.unmatched("serial-tests", &names),
    ]
    .concat()
}
