//! One pass over the tests, each in a process of its own, folding each profile as it comes.

use std::collections::{BTreeMap, HashMap};
use std::sync::Mutex;

use anyhow::Result;
use indicatif::ProgressBar;

use super::build::Build;
use super::decoder::add;
use super::execute::Executor;
use super::launch::TestBinary;
use super::listing::list;
use super::reader::{Measured, Reader};
use super::{Results, name_some, together};
use crate::run::{Outcome, Test};
use crate::units::count;
use crate::{parallel, ui};

/// What it takes to run and read the tests of one binary.
pub struct Runner<'a> {
    pub executor: &'a Executor<'a>,
    pub reader: &'a Reader<'a>,
    pub binary: &'a TestBinary,
}

/// Some tests that have run, with the counts of those that passed apart from those of the others.
pub struct Batch {
    pub tests: Vec<Measured>,
    pub passed: Vec<u64>,
    pub failed: Vec<u64>,
}

/// Runs the binaries one after another, as cargo does, and the tests of each side by side.
pub fn run(executor: &Executor, reader: &Reader, build: &Build) -> Result<Results> {
    let (binaries, options) = (&build.binaries, executor.options);
    let listings =
        parallel::map(binaries, options.jobs, |group, binary| list(binary, executor, group))?;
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
    let mut remarked = BTreeMap::<_, Vec<_>>::new();
    for (binary, (own, others)) in binaries.iter().zip(shares) {
        let runner = Runner { executor, reader, binary };
        let mut batch = runner.each_alone(&own, &progress)?;
        if own.len() + others.len() > 1 {
            results.notes.extend(together::retry(&runner, &mut batch, &others)?);
        }
        for ((total, passed), failed) in
            results.counts.iter_mut().zip(batch.passed).zip(batch.failed)
        {
            *total = total.saturating_add(passed).saturating_add(failed);
        }
        for Measured { mut test, output, remarks, .. } in batch.tests {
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
    if options.partition.is_none_or(|share| share.takes(0)) {
        add_compile_time(reader, build, &mut results)?;
    }
    results
        .notes
        .extend(remarked.iter().map(|(remark, tests)| format!("{} {remark}.", name_some(tests))));
    Ok(results)
}

impl Runner<'_> {
    /// A name is `None` for the whole of a binary that cannot list its tests.
    pub fn each_alone(&self, names: &[Option<&str>], progress: &ProgressBar) -> Result<Batch> {
        let options = self.executor.options;
        let [passed, failed] = [(); 2].map(|()| Mutex::new(self.reader.zeros()));
        let tests = parallel::map(names, options.jobs, |group, name| {
            progress.set_message(ui::printable(name.unwrap_or_default()));
            let execution = self.executor.run(self.binary, *name, options.timeout, group)?;
            let (measured, hits) = self.reader.read(self.binary, execution)?;
            let counts = if measured.test.outcome == Outcome::Passed { &passed } else { &failed };
            add(&mut counts.lock().unwrap(), &hits);
            progress.inc(1);
            Ok(measured)
        })?;
        let [passed, failed] = [passed, failed].map(|counts| counts.into_inner().unwrap());
        Ok(Batch { tests, passed, failed })
    }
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
