//! The data about tests: a page for each, and for each file the regions that each test ran.

use std::collections::BTreeMap;

use anyhow::Result;
use base64::prelude::{BASE64_STANDARD, Engine};
use camino::Utf8Path;
use rayon::prelude::*;
use serde_json::{Value, json};

use super::{FileContent, Writer, shown};
use crate::analysis::why;
use crate::model::run::{Fixture, Outcome, Regions, Run, SizedFile, Test};
use crate::support::redact;
use crate::support::units::HumanBytes;

/// On average.
const TESTS_PER_FILE: usize = 32;
const MAX_SHOWN_BYTES: u64 = 128 << 10;
const MAX_SHOWN_GOLDENS: usize = 10;

pub fn kind(test: &Test) -> &'static str {
    match test {
        Test { golden: true, fixture: Some(_), .. } => "fixture",
        Test { golden: true, .. } => "golden test",
        Test { outcome: Outcome::Passed, .. } => "other test",
        _ => test.outcome.phrase(),
    }
}

pub fn number_of_files(run: &Run) -> usize {
    run.tests.len().div_ceil(TESTS_PER_FILE)
}

/// Which data file has a test. `fixture.js` finds it by the same hash of its name, FNV-1a, and so needs no index.
fn file_of(test: &Test, files: usize) -> usize {
    let step = |hash: u32, byte: u8| (hash ^ u32::from(byte)).wrapping_mul(0x0100_0193);
    redact::text(&test.label).bytes().fold(0x811c_9dc5, step) as usize % files
}

impl Writer<'_> {
    pub(super) fn tests(&self) -> Result<()> {
        let run = self.site.run;
        let by_test: Vec<_> =
            run.tests.par_iter().map(|test| self.files_of(&test.regions)).collect();
        let mut chunks = vec![Vec::new(); number_of_files(run)];
        for (test, files) in run.tests.iter().zip(&by_test) {
            chunks[file_of(test, number_of_files(run))].push((test, files));
        }
        chunks.par_iter().enumerate().try_for_each(|(chunk, tests)| {
            let pages: Vec<_> = tests.iter().map(|(test, files)| self.test(test, files)).collect();
            self.data(&format!("tests-{chunk}"), &pages)
        })?;

        let mut by_file = BTreeMap::<usize, Vec<usize>>::from_iter(
            (0..run.files.len()).filter(|_| !run.tests.is_empty()).map(|file| (file, Vec::new())),
        );
        for (test, files) in by_test.iter().enumerate() {
            for &file in files {
                by_file.entry(file).or_default().push(test);
            }
        }
        by_file.into_par_iter().try_for_each(|(file, tests)| {
            let ids = &run.files[file].regions;
            let runner = |index: usize| {
                let (test, mut bits) = (&run.tests[index], vec![0u8; ids.len().div_ceil(8)]);
                for bit in test.regions.range(ids.clone()).map(|id| (id - ids.start) as usize) {
                    bits[bit / 8] |= 1 << (bit % 8);
                }
                (&test.label, test.golden, BASE64_STANDARD.encode(bits))
            };
            self.data(
                &format!("runners-{file}"),
                &tests.into_iter().map(runner).collect::<Vec<_>>(),
            )
        })
    }

    /// The indices of the files that have any of `regions`.
    fn files_of(&self, regions: &Regions) -> Vec<usize> {
        let files = &self.site.run.files;
        let file_from = |id| {
            regions
                .range(id..)
                .next()
                .map(|id| files.partition_point(|file| file.regions.end <= id))
        };
        std::iter::successors(file_from(0), |&file| file_from(files[file].regions.end)).collect()
    }

    fn test(&self, test: &Test, files: &[usize]) -> Value {
        let (run, alone) = (self.site.run, &test.regions & &self.run_once);
        let is_secret = test.fixture.as_ref().is_some_and(|fixture| fixture.holds_secret);
        let document = |file: &SizedFile, content| {
            let size = HumanBytes(file.bytes).to_string();
            json!({ "path": file.path, "size": size, "content": shown(content) })
        };
        // Only a passing test's golden is known to have had its secrets masked.
        let golden = |file: &SizedFile| {
            if is_secret && !test.golden {
                Err(SECRET)
            } else {
                self.read(&file.path, MAX_SHOWN_BYTES)
            }
        };
        let in_file = |&index: &usize| {
            let ids = &run.files[index].regions;
            let first = test
                .regions
                .range(ids.clone())
                .next()
                .map_or(0, |id| run.regions[id as usize].span.start.line);
            (
                index,
                first,
                test.regions.range_cardinality(ids.clone()),
                alone.range_cardinality(ids.clone()),
            )
        };
        json!({
            "name": test.label,
            "kind": kind(test),
            "binary": test.id.binary,
            "hasPassed": test.outcome == Outcome::Passed,
            "diff": test.golden_diff,
            "input": test.fixture.as_ref().map(|fixture| document(&fixture.input, self.input(fixture, MAX_SHOWN_BYTES))),
            "goldens": test.goldens().take(MAX_SHOWN_GOLDENS).map(|file| document(file, golden(file))).collect::<Vec<_>>(),
            "regions": test.regions.len(),
            "aloneCount": alone.len(),
            "files": files.iter().map(in_file).collect::<Vec<_>>(),
            "alone": why::stretches(run, &alone),
        })
    }

    pub(super) fn input(&self, fixture: &Fixture, limit: u64) -> FileContent {
        if fixture.holds_secret { Err(SECRET) } else { self.read(&fixture.input.path, limit) }
    }

    fn read(&self, path: &Utf8Path, limit: u64) -> FileContent {
        let run = self.site.run;
        if run.secret_files.contains(path) && !run.knows_secrets {
            Err(SECRET)
        } else {
            (self.site.read)(path, limit)
        }
    }
}

const SECRET: &str = "It may hold a declared secret, so it is not shown.";
