//! One pass over the tests of all binaries.

use std::collections::{BTreeMap, HashMap};

use anyhow::Result;

use super::build::Build;
use super::decoder::add;
use super::execute::Executor;
use super::listing::list;
use super::reader::{Measured, Reader};
use super::runner::Runner;
use super::shared_state::SharedState;
use super::{Results, failures, name_some};
use crate::run::{Outcome, Test};
use crate::units::count;
use crate::{parallel, ui};

/// Runs the binaries one after another, as cargo does, and the tests of each side by side.
pub fn run(
    executor: &Executor,
    reader: &Reader,
    build: &Build,
    shared_state: &SharedState,
) -> Result<Results> {
    let (binaries, options) = (&build.binaries, executor.options);
    let listings = parallel::map(
        binaries,
        options.jobs.map_or_else(parallel::cores, usize::from),
        |group, binary| list(binary, executor, group),
    )?;
    // Over all shares, so that a test has the same name in each.
    let mut uses = HashMap::<&str, usize>::new();
    listings.iter().flatten().flatten().for_each(|name| *uses.entry(name).or_default() += 1);

    // Every share sees the same tests in the same order, and takes every nth.
    let mut positions = 0..;
    let mut is_own = || {
        let position = positions.next().expect("endless");
        options.partition.is_none_or(|share| share.takes(position))
    };
    let shares: Vec<(Vec<Option<&str>>, _)> = listings
        .iter()
        .map(|names| match names {
            Some(names) => names.iter().map(|name| Some(name.as_str())).partition(|_| is_own()),
            None => [None].into_iter().partition(|_| is_own()),
        })
        .collect();
    let total = shares.iter().map(|(own, _)| own.len() as u64).sum();
    ui::status("Running", format_args!("{}, each in a process of its own", count(total, "test")));
    let progress = ui::progress("Testing", total);

    let mut results = Results { counts: reader.zeros(), ..Results::default() };
    let is_first_share = options.partition.is_none_or(|share| share.takes(0));
    let mut remarked = BTreeMap::<_, Vec<_>>::new();
    for (binary, (own, others)) in binaries.iter().zip(shares) {
        let runner = Runner::new(executor, reader, build, binary)?;
        let mut batch = runner.run_each(&own, &progress)?;
        if batch.tests.iter().any(|measured| measured.test.outcome != Outcome::Passed) {
            results.notes.extend(failures::explain(&runner, &mut batch, &others)?);
        } else if is_first_share && own.len() + others.len() > 1 && shared_state.may_affect(binary)
        {
            failures::check_together(&runner, &mut batch)?;
        }
        for (total, passed) in results.counts.iter_mut().zip(batch.passed) {
            *total = total.saturating_add(passed);
        }
        for Measured { mut test, output, remarks, hits, comparisons, .. } in batch.tests {
            add(&mut results.counts, &hits);
            results.comparisons.extend(comparisons);
            if uses.get(test.name.as_str()).is_some_and(|uses| *uses > 1) {
                test.name = format!("{} ({})", test.name, test.binary);
            }
            for remark in remarks {
                remarked.entry(remark).or_default().push(test.name.clone());
            }
            results.tests.push((test, output));
        }
    }
    progress.finish_and_clear();
    if is_first_share {
        add_compile_time(reader, build, &mut results)?;
    }
    results
        .notes
        .extend(remarked.iter().map(|(remark, tests)| format!("{} {remark}.", name_some(tests))));
    if options.is_whole {
        results.notes.extend(unmatched_globs(executor, build, &listings));
    }
    Ok(results)
}

/// A note for each glob of tests in `goldcov.toml` that names none.
fn unmatched_globs(
    executor: &Executor,
    build: &Build,
    listings: &[Option<Vec<String>>],
) -> Vec<String> {
    let config = &executor.project.config;
    if config.golden_tests.is_empty() && config.serial_tests.is_empty() {
        return Vec::new();
    }
    let mut names = Vec::new();
    for (binary, listing) in build.binaries.iter().zip(listings) {
        match listing {
            Some(tests) => {
                names.extend(tests.iter().flat_map(|test| binary.names_for_globs(Some(test))))
            }
            None => names.extend(binary.names_for_globs(None)),
        }
    }
    [
        config.golden_tests.unmatched("golden-tests", &names),
        config.serial_tests.unmatched("serial-tests", &names),
    ]
    .concat()
}

/// What the workspace's proc macros ran during the build counts as a test of its own.
fn add_compile_time(reader: &Reader, build: &Build, results: &mut Results) -> Result<()> {
    let hits = reader.compile_time(build)?;
    add(&mut results.counts, &hits);
    let test = Test {
        name: "(proc macros at compile time)".to_owned(),
        binary: "rustc".to_owned(),
        regions: hits.iter().map(|(id, _)| *id).collect(),
        ..Test::default()
    };
    results.tests.extend((!hits.is_empty()).then_some((test, String::new())));
    Ok(())
}
