//! From a run to its report: the totals, the rows of each table, and the gaps.

use std::collections::HashSet;
use std::ops::Range;

use super::gaps::{self, GapWithRegions};
use crate::model::report::{
    Coverage, FailedTest, FileRow, FixtureRow, FunctionPlace, FunctionRow, Reason, Report, Tally,
    Tests, Unmeasured, VERSION,
};
use crate::model::run::{
    CodeWithoutData, Function, Granularity, MeasuredFile, RegionId, Regions, Run, Test, tally_lines,
};
use crate::workspace::sources::Sources;

pub fn report(run: &Run, sources: &Sources) -> Report {
    let tallies = Tallies { run, covered: run.covered(), golden: run.golden() };
    let only_gaps = |found: Vec<GapWithRegions>| found.into_iter().map(|found| found.gap).collect();
    let (gaps, (files, functions)) = rayon::join(
        || only_gaps(gaps::outside(&tallies.covered, run, sources)),
        || tallies.all_rows(),
    );
    let fixtures = fixture_rows(run);
    let whole_tests = || run.tests.iter().filter(|test| test.part_of.is_none());
    let failed: Vec<_> = run
        .failed()
        .map(|test| FailedTest {
            name: test.label.clone(),
            outcome: test.outcome.phrase().to_owned(),
            diff: test.golden_diff.clone(),
        })
        .collect();
    Report {
        version: VERSION,
        commit: run.info.commit.clone(),
        dirty: run.info.dirty,
        prefix: Default::default(),
        delta: None,
        no_delta: None,
        verify: None,
        partial: !failed.is_empty() || run.info.shard.is_some_and(|shard| shard.count > 1),
        without_doctests: run.info.without_doctests,
        tests: Tests {
            total: whole_tests().count() as u64,
            golden: whole_tests().filter(|test| test.golden).count() as u64,
            ignored: run.ignored,
            failed,
            fixture_bytes: fixtures.iter().filter_map(|row| row.bytes).fold(0, u64::saturating_add),
            regions_alone: fixtures.iter().map(|row| row.alone).sum(),
            masked: fixtures.iter().map(|row| row.masked).fold(0, u64::saturating_add),
        },
        notes: [run.uncounted.as_slice(), &run.notes].concat(),
        uncounted: run.uncounted.clone(),
        totals: Coverage {
            lines: files.iter().map(|row| row.lines).sum(),
            regions: tallies.of_regions(0..run.regions.len() as u32),
        },
        excluded_lines: run.files.iter().map(|file| file.excluded.len() as u64).sum(),
        functions_without_data: run
            .without_data
            .iter()
            .filter(|code| matches!(code.reason, Reason::NotCompiled | Reason::NoData))
            .map(|function| FunctionPlace {
                file: function.file.clone(),
                line: function.span.start.line,
                name: function.name.clone(),
            })
            .collect(),
        unmeasured: run.without_data.iter().map(unmeasured).collect(),
        unread: Vec::new(),
        files,
        functions,
        fixtures,
        gaps,
        unpinned: only_gaps(gaps::not_golden(run, sources)),
    }
}

fn unmeasured(code: &CodeWithoutData) -> Unmeasured {
    Unmeasured {
        file: code.file.clone(),
        line: code.span.start.line,
        end_line: code.span.end.line,
        lines: code.lines,
        function: (code.reason != Reason::Outside).then(|| code.name.clone()),
        reason: code.reason,
    }
}

struct Tallies<'a> {
    run: &'a Run,
    covered: Regions,
    golden: Regions,
}

impl Tallies<'_> {
    fn all_rows(&self) -> (Vec<FileRow>, Vec<FunctionRow>) {
        let mut files = Vec::with_capacity(self.run.files.len());
        let mut functions =
            Vec::with_capacity(self.run.files.iter().map(|file| file.functions.len()).sum());
        for file in &self.run.files {
            let (row, function_rows) = self.rows(file);
            files.push(row);
            functions.extend(function_rows);
        }
        (files, functions)
    }

    /// Of a file, and of each of its functions.
    fn rows(&self, file: &MeasuredFile) -> (FileRow, Vec<FunctionRow>) {
        let lines = self.run.lines(file);
        let function_row = |function: &Function| {
            let first = lines.partition_point(|line| line.number < function.span.start.line);
            let end = lines.partition_point(|line| line.number <= function.span.end.line);
            FunctionRow {
                file: file.path.clone(),
                line: function.span.start.line,
                name: function.name.clone(),
                calls: function.calls,
                lines: tally_lines(&lines[first..end.max(first)], &self.golden),
                regions: self.of_regions(self.run.regions_in(file, function.span)),
            }
        };
        let row = FileRow {
            file: file.path.clone(),
            digest: file.digest.clone(),
            lines: tally_lines(&lines, &self.golden),
            regions: self.of_regions(file.regions.clone()),
        };
        (row, file.functions.iter().map(function_row).collect())
    }

    /// `None` where the run has only lines.
    fn of_regions(&self, ids: Range<RegionId>) -> Option<Tally> {
        if self.run.granularity == Granularity::Lines {
            return None;
        }
        Some(Tally {
            total: ids.len() as u64,
            covered: self.covered.range_cardinality(ids.clone()),
            golden: self.golden.range_cardinality(ids),
        })
    }
}

fn fixture_rows(run: &Run) -> Vec<FixtureRow> {
    let unique = run.run_once();
    let row = |test: &Test| FixtureRow {
        name: test.label.clone(),
        input: test.fixture.as_ref().map(|fixture| fixture.input.path.clone()),
        goldens: test.goldens().map(|golden| golden.path.clone()).collect(),
        place: test.place.clone(),
        bytes: test.size(),
        regions: test.regions.len(),
        alone: test.regions.intersection_len(&unique),
        masked: test.masked,
    };
    // A loop's turns stand for it, unless it has goldens of its own.
    let loops: HashSet<_> = run.tests.iter().filter_map(|test| test.part_of.as_ref()).collect();
    let has_row =
        |test: &&Test| test.golden && !(loops.contains(&test.id) && test.other_goldens.is_empty());
    run.tests.iter().filter(has_row).map(row).collect()
}
