//! Reading the profiles that a test left, with a check of the first against LLVM's own tools.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use anyhow::Result;
use goldcov::internal::protocol::{Comparison, Verdict};

use super::build::Build;
use super::decoder::{Decoder, Hits};
use super::execute::{Execution, profiles};
use super::launch::TestBinary;
use super::llvm;
use super::profile::Unreadable;
use super::table::Table;
use crate::run::{Outcome, Test};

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

pub struct Reader<'a> {
    decoder: &'a Decoder,
    table: &'a Table,
    llvm: &'a llvm::Llvm,
    unchecked: AtomicBool,
}

/// A test whose profiles have been read.
pub struct Measured {
    pub test: Test,
    pub output: String,
    pub duration: Duration,
    pub remarks: Vec<&'static str>,
    pub comparisons: Vec<Comparison>,
    pub hits: Hits,
}

impl Measured {
    pub fn has_failed_comparison(&self) -> bool {
        self.comparisons.iter().any(|comparison| matches!(comparison.verdict, Verdict::Failed(_)))
    }
}

impl<'a> Reader<'a> {
    pub fn new(decoder: &'a Decoder, table: &'a Table, llvm: &'a llvm::Llvm) -> Self {
        Self { decoder, table, llvm, unchecked: AtomicBool::new(true) }
    }

    /// A count of zero for each region.
    pub fn zeros(&self) -> Vec<u64> {
        vec![0; self.table.run.regions.len()]
    }

    /// What the workspace's proc macros ran during the build.
    pub fn compile_time(&self, build: &Build) -> Result<Hits> {
        let (mut hits, mut counters) = (Hits::new(), Vec::new());
        for path in profiles(build.profiles.as_ref())? {
            if let Ok(Some((mut file, layout))) = self.decoder.open(&path)?
                && build.proc_macros.contains(&layout.binary)
            {
                layout.read(&mut file, &mut counters)?;
                self.decoder.hits(&layout, None, &counters, &mut hits);
            }
        }
        Ok(hits)
    }

    pub fn read(&self, binary: &TestBinary, execution: Execution) -> Result<Measured> {
        let Execution { mut test, output, duration, comparisons, folder } = execution;
        let (mut hits, mut own, mut foreign, mut damaged) = (Hits::new(), false, false, false);
        for path in profiles(folder.path())? {
            let (mut file, layout) = match self.decoder.open(&path)? {
                Ok(Some(known)) => known,
                // Once the reader has been checked, an unknown format is that of a foreign program.
                Err(Unreadable::UnknownFormat) if self.is_unchecked() => {
                    return Err(Distrust(
                        "this rustc writes profiles in a format that goldcov does not know".into(),
                    )
                    .into());
                }
                Err(Unreadable::Damaged) => {
                    damaged = true;
                    continue;
                }
                Ok(None) | Err(Unreadable::UnknownFormat) => {
                    foreign = true;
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
            if hits.len() > start && self.unchecked.swap(false, Ordering::Relaxed) {
                self.cross_check(&layout.binary, path, folder.path(), &hits[start..])?;
            }
        }
        if !own && foreign && self.is_unchecked() {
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
        Ok(Measured { test, output, duration, remarks, comparisons, hits })
    }

    /// Holds one profile's counts to those that `llvm-cov` gives.
    fn cross_check(
        &self,
        binary: &camino::Utf8Path,
        profile: PathBuf,
        folder: &Path,
        hits: &[(u32, u64)],
    ) -> Result<()> {
        let theirs = llvm::export(self.llvm, &[binary], &[profile], folder)?.hits(self.table);
        if sum(theirs) != sum(hits.to_vec()) {
            return Err(Distrust(
                "goldcov's profile reader and llvm-cov disagree on this toolchain".into(),
            )
            .into());
        }
        Ok(())
    }

    fn is_unchecked(&self) -> bool {
        self.unchecked.load(Ordering::Relaxed)
    }
}

fn sum(hits: Hits) -> BTreeMap<u32, u64> {
    let mut sums = BTreeMap::<u32, u64>::new();
    for (id, count) in hits {
        let sum = sums.entry(id).or_default();
        *sum = sum.saturating_add(count);
    }
    sums
}
