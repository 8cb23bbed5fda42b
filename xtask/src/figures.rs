//! From a run to its report: the totals, the rows of each table, and the gaps.

use rayon::prelude::*;

use crate::gaps;
use crate::report::{
    Coverage, FailedTest, FileRow, FixtureRow, FunctionPlace, FunctionRow, Report, Tally, Tests,
    VERSION,
};
use crate::run::{File, Grain, Run};
use crate::sources::Sources;

pub fn report(run: &Run, sources: &Sources) -> Report {
    let (covered, golden, once) = (run.covered(), run.golden(), run.run_once());
    let region_tally = |ids: std::ops::Range<u32>| {
        let tally = || Tally {
            total: ids.len() as u64,
            covered: covered.range_cardinality(ids.clone()),
            golden: golden.range_cardinality(ids.clone()),
        };
        (run.grain == Grain::Regions).then(tally)
    };
    let rows = |file: &File| {
        let lines = run.lines(file);
        let line_tally = |first: u32, last: u32| -> Tally {
            let within = lines[lines.partition_point(|line| line.number < first)..]
                .iter()
                .take_while(|line| line.number <= last);
            within.map(|line| Tally::of(line.count > 0, line.is_in(&golden))).sum()
        };
        let row = FileRow {
            file: file.path.clone(),
            digest: file.digest.clone(),
            lines: line_tally(0, u32::MAX),
            regions: region_tally(file.regions.clone()),
        };
        let functions = file.functions.iter().map(|function| FunctionRow {
            file: file.path.clone(),
            line: function.span.start.line,
            name: function.name.clone(),
            calls: function.calls,
            lines: line_tally(function.span.start.line, function.span.end.line),
            regions: region_tally(run.regions_in(file, function.span)),
        });
        (row, functions.collect::<Vec<_>>())
    };
    let (files, functions): (Vec<_>, Vec<_>) = run.files.par_iter().map(rows).unzip();
    let fixtures: Vec<_> = (run.tests.iter().filter(|test| test.golden))
        .map(|test| FixtureRow {
            name: test.name.clone(),
            input: test.fixture.as_ref().map(|fixture| fixture.input.path.clone()),
            bytes: test.size(),
            regions: test.regions.len(),
            alone: test.regions.intersection_len(&once),
            masked: test.masked,
        })
        .collect();
    let failed: Vec<_> = run
        .failed()
        .map(|test| FailedTest {
            name: test.name.clone(),
            outcome: test.outcome.phrase().to_owned(),
        })
        .collect();
    let [gaps, unpinned] = [gaps::uncovered(run, sources), gaps::unpinned(run, sources)]
        .map(|found| found.into_iter().map(|found| found.gap).collect());
    Report {
        version: VERSION,
        commit: run.origin.commit.clone(),
        dirty: run.origin.dirty,
        prefix: Default::default(),
        delta: None,
        no_delta: None,
        partial: !failed.is_empty() || run.origin.partition.is_some_and(|share| share.count > 1),
        tests: Tests {
            total: run.tests.len() as u64,
            golden: fixtures.len() as u64,
            failed,
            fixture_bytes: fixtures.iter().filter_map(|row| row.bytes).fold(0, u64::saturating_add),
            regions_alone: fixtures.iter().map(|row| row.alone).sum(),
            masked: fixtures.iter().map(|row| row.masked).fold(0, u64::saturating_add),
        },
        notes: run.notes.clone(),
        totals: Coverage {
            lines: files.iter().map(|row| row.lines).sum(),
            regions: region_tally(0..run.regions.len() as u32),
        },
        excluded_lines: run.files.iter().map(|file| file.excluded.len() as u64).sum(),
        functions_without_data: run
            .without_data
            .iter()
            .map(|function| FunctionPlace {
                file: function.file.clone(),
                line: function.span.start.line,
                name: function.name.clone(),
            })
            .collect(),
        files,
        functions: functions.into_iter().flatten().collect(),
        fixtures,
        gaps,
        unpinned,
    }
}
