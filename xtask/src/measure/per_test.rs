//! One pass over the tests, each in a process of its own, folding each profile as it comes.

use std::cell::RefCell;
use std::collections::{BTreeMap, HashMap};
use std::path::PathBuf;
use std::sync::Mutex;
use std::time::Duration;

use anyhow::Result;
use goldcov::internal::ProcessGroup;

use super::build::{Build, TestBinary};
use super::execute::{Execution, Executor, profiles};
use super::listing::list;
use super::llvm;
use super::mapping::{Decoder, Hits};
use super::profile::Unreadable;
use super::table::Table;
use super::{Results, name_some};
use crate::parallel;
use crate::run::{Outcome, Regions, Test};
use crate::ui;

// Each of these follows the names of some tests.
const FOREIGN: &str = "ran an instrumented program that this build did not make, so that program's coverage is not counted";
const DAMAGED: &str =
    "left a truncated or damaged profile, which is not counted (is the disk full?)";
const MISSING: &str = "ended without writing a profile, so what it ran is not counted";

thread_local! {
    /// Kept between tests, since a large binary's counters are many pages.
    static COUNTERS: RefCell<Vec<u8>> = const { RefCell::new(Vec::new()) };
}

/// The fast reader cannot be trusted with this toolchain, for this reason.
#[derive(Debug)]
pub struct Distrust(pub String);

impl std::fmt::Display for Distrust {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.write_str(&self.0)
    }
}

impl std::error::Error for Distrust {}

pub struct Pass<'a> {
    pub executor: &'a Executor<'a>,
    pub decoder: &'a Decoder,
    pub table: &'a Table,
    pub llvm: &'a llvm::Llvm,
}

/// A test whose profiles have been read.
struct Measured {
    test: Test,
    output: String,
    duration: Duration,
    remarks: Vec<&'static str>,
}

impl Pass<'_> {
    /// Runs the binaries one after another, as cargo does, and the tests of each side by side.
    pub fn run(&self, build: &Build) -> Result<Results> {
        let (binaries, options) = (&build.binaries, self.executor.options);
        let listings = parallel::map(binaries, options.jobs, |group, binary| {
            list(binary, self.executor, group)
        })?;
        let total: usize = listings.iter().map(|names| names.as_ref().map_or(1, Vec::len)).sum();
        ui::status(
            "Running",
            format_args!(
                "{}, each in a process of its own",
                crate::render::count(total as u64, "test")
            ),
        );
        let progress = ui::progress("Testing", total as u64);

        let mut results =
            Results { counts: vec![0; self.table.run.regions.len()], ..Results::default() };
        let mut remarked = BTreeMap::<_, Vec<_>>::new();
        let unchecked = Mutex::new(true);
        let mut position = 0;
        // Over all shares, so that a test has the same name in each.
        let mut uses = HashMap::<String, usize>::new();
        listings
            .iter()
            .flatten()
            .flatten()
            .for_each(|name| *uses.entry(name.clone()).or_default() += 1);
        for (binary, names) in binaries.iter().zip(listings) {
            // Every share sees the same tests in the same order, and takes every nth.
            let mut names: Vec<Option<String>> =
                names.map_or(vec![None], |names| names.into_iter().map(Some).collect());
            let all = names.len();
            names.retain(|_| {
                position += 1;
                options
                    .partition
                    .is_none_or(|share| (position - 1) % share.count == share.index - 1)
            });
            progress.inc((all - names.len()) as u64);
            let counts = Mutex::new(vec![0u64; results.counts.len()]);
            let mut measured = parallel::map(&names, options.jobs, |group, name| {
                progress.set_message(ui::printable(name.as_deref().unwrap_or_default()));
                let (measured, hits) = self.measure(
                    binary,
                    self.executor.run(binary, name.as_deref(), options.timeout, group)?,
                    &unchecked,
                )?;
                add(&mut counts.lock().unwrap(), &hits);
                progress.inc(1);
                Ok(measured)
            })?;
            let mut counts = counts.into_inner().unwrap();
            if names.first().is_some_and(Option::is_some) && all > 1 {
                self.retry_together(
                    binary,
                    &mut measured,
                    &mut counts,
                    &mut results.notes,
                    &unchecked,
                )?;
            }
            results
                .counts
                .iter_mut()
                .zip(counts)
                .for_each(|(total, count)| *total = total.saturating_add(count));
            for mut measured in measured {
                if uses.get(&measured.test.name).is_some_and(|uses| *uses > 1) {
                    measured.test.name =
                        format!("{} ({})", measured.test.name, measured.test.binary);
                }
                for remark in measured.remarks {
                    remarked.entry(remark).or_default().push(measured.test.name.clone());
                }
                results.tests.push((measured.test, measured.output));
            }
        }
        progress.finish_and_clear();
        if options.partition.is_none_or(|share| share.index == 1) {
            self.add_compile_time(build, &mut results)?;
        }
        results.notes.extend(
            remarked.iter().map(|(remark, tests)| format!("{} {remark}.", name_some(tests))),
        );
        Ok(results)
    }

    /// What the workspace's proc macros ran during the build counts as a test of its own.
    fn add_compile_time(&self, build: &Build, results: &mut Results) -> Result<()> {
        let (mut hits, mut counters) = (Hits::new(), Vec::new());
        for path in profiles(build.profiles.as_ref())? {
            if let Ok(Some((mut file, layout))) = self.decoder.open(&path)?
                && build.proc_macros.contains(&layout.binary)
            {
                layout.read(&mut file, &mut counters)?;
                self.decoder.hits(&layout, None, &counters, &mut hits);
            }
        }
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

    /// A test may fail only because it is alone. If the binary passes as `cargo test` runs it, the
    /// failed tests give way to the binary, which takes the regions that no other test ran.
    fn retry_together(
        &self,
        binary: &TestBinary,
        measured: &mut Vec<Measured>,
        counts: &mut [u64],
        notes: &mut Vec<String>,
        unchecked: &Mutex<bool>,
    ) -> Result<()> {
        let outcomes = || measured.iter().map(|measured| measured.test.outcome);
        if !outcomes().any(|outcome| matches!(outcome, Outcome::Failed | Outcome::Crashed))
            || outcomes().any(|outcome| outcome == Outcome::TimedOut)
        {
            return Ok(());
        }
        let timeout = self.executor.options.timeout.saturating_add(
            2 * measured.iter().map(|measured| measured.duration).sum::<Duration>(),
        );
        let (mut whole, hits) = self.measure(
            binary,
            self.executor.run(binary, None, timeout, &mut ProcessGroup::default())?,
            unchecked,
        )?;
        if whole.test.outcome != Outcome::Passed {
            return Ok(());
        }
        let failed: Vec<_> = measured
            .extract_if(.., |measured| measured.test.outcome != Outcome::Passed)
            .map(|measured| measured.test)
            .collect();
        let attributed: Regions =
            roaring::MultiOps::union(measured.iter().map(|measured| &measured.test.regions));
        for (id, count) in (0..).zip(counts.iter_mut()) {
            *count = u64::from(attributed.contains(id));
        }
        sum(hits).into_iter().for_each(|(id, count)| counts[id as usize] = count);
        whole.test.regions -= attributed;
        whole.test.golden = failed.iter().all(|test| !test.goldens.is_empty());
        whole.test.goldens = failed.iter().flat_map(|test| test.goldens.clone()).collect();
        whole.test.masked = 0;
        let names: Vec<_> = failed.into_iter().map(|test| test.name).collect();
        notes.push(format!("{} failed in a process of its own but passed under `cargo test`, so attribution falls back to the binary {}.", name_some(&names), whole.test.name));
        measured.push(whole);
        Ok(())
    }

    fn measure(
        &self,
        binary: &TestBinary,
        execution: Execution,
        unchecked: &Mutex<bool>,
    ) -> Result<(Measured, Hits)> {
        let Execution { mut test, output, duration, folder } = execution;
        let (mut hits, mut own, mut foreign, mut damaged) = (Hits::new(), false, false, false);
        for path in profiles(folder.path())? {
            let (mut file, layout) = match self.decoder.open(&path)? {
                Ok(Some(known)) => known,
                // Once the reader has been checked, an unknown format is that of a foreign program.
                Err(Unreadable::UnknownFormat) if *unchecked.lock().unwrap() => {
                    return Err(Distrust(
                        "this rustc writes profiles in a format that goldcov does not know".into(),
                    )
                    .into());
                }
                other => {
                    *if let Err(Unreadable::Damaged) = other {
                        &mut damaged
                    } else {
                        &mut foreign
                    } = true;
                    continue;
                }
            };
            let start = hits.len();
            COUNTERS.with_borrow_mut(|counters| {
                layout
                    .read(&mut file, counters)
                    .map(|()| self.decoder.hits(&layout, None, counters, &mut hits))
            })?;
            own |= layout.binary == binary.path;
            if hits.len() > start && std::mem::take(&mut *unchecked.lock().unwrap()) {
                self.cross_check(&layout.binary, path, &hits[start..])?;
            }
        }
        if !own && foreign && *unchecked.lock().unwrap() {
            return Err(Distrust(format!(
                "goldcov cannot match the profile of {} to its binary",
                binary.label()
            ))
            .into());
        }
        let missing =
            !own && test.outcome == Outcome::Passed && self.decoder.is_instrumented(&binary.path);
        if missing && damaged {
            (test.outcome, test.golden) = (Outcome::Unmeasured, false);
        }
        let remarks = [(foreign, FOREIGN), (damaged, DAMAGED), (missing && !damaged, MISSING)];
        let remarks =
            remarks.into_iter().filter(|(applies, _)| *applies).map(|(_, remark)| remark).collect();
        test.regions = crate::run::for_keeping(hits.iter().map(|(id, _)| *id).collect());
        Ok((Measured { test, output, duration, remarks }, hits))
    }

    /// Holds one profile's counts to those that `llvm-cov` gives.
    fn cross_check(
        &self,
        binary: &camino::Utf8Path,
        profile: PathBuf,
        hits: &[(u32, u64)],
    ) -> Result<()> {
        let folder = self.executor.work.temporary()?;
        let theirs =
            llvm::export(self.llvm, &[binary], &[profile], folder.path())?.hits(self.table);
        if sum(theirs) != sum(hits.to_vec()) {
            return Err(Distrust(
                "goldcov's profile reader and llvm-cov disagree on this toolchain".into(),
            )
            .into());
        }
        Ok(())
    }
}

pub fn add(counts: &mut [u64], hits: &Hits) {
    hits.iter()
        .for_each(|&(id, count)| counts[id as usize] = counts[id as usize].saturating_add(count));
}

fn sum(hits: Hits) -> BTreeMap<u32, u64> {
    let mut sums = BTreeMap::<u32, u64>::new();
    for (id, count) in hits {
        let sum = sums.entry(id).or_default();
        *sum = sum.saturating_add(count);
    }
    sums
}
