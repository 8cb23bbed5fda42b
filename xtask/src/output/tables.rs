//! The tables of files, functions and fixtures.

use std::cmp::Reverse;

use super::{Doc, Line, Table};
use crate::model::report::{Coverage, FunctionRow, Report};
use crate::support::units::{HumanBytes, Percent, count};

/// How many rows each table gets.
#[derive(Clone, Copy)]
pub struct Rows {
    pub files: usize,
    pub functions: usize,
    pub fixtures: usize,
}

impl Rows {
    pub const ALL: Self = Self { files: usize::MAX, functions: usize::MAX, fixtures: usize::MAX };
}

pub fn add_tables(doc: &mut Doc, report: &Report, rows: Rows) {
    doc.table(files(report, rows.files));
    doc.table(functions(report, rows.functions));
    doc.table(fixtures(report, rows.fixtures));
}

/// The heading of a column of uncovered regions or, for a report that has none, lines.
pub fn uncovered_heading(report: &Report) -> &'static str {
    if report.totals.regions.is_some() { "Uncovered regions" } else { "Uncovered lines" }
}

/// Those with the most uncovered first.
fn files(report: &Report, limit: usize) -> Table {
    let mut files: Vec<_> = report.files.iter().collect();
    files.sort_by_key(|row| Reverse(row.coverage().missed()));
    let mut rows: Vec<_> = files
        .iter()
        .take(limit)
        .map(|row| (Line::new().name(&row.file), coverage_cells(report, row.coverage())))
        .collect();
    if !files.is_empty() {
        rows.push((
            total("Total", files.len(), limit, "file"),
            coverage_cells(report, report.totals),
        ));
    }
    Table { header: coverage_header(report, "File"), rows }
}

/// Those with the most uncovered first. Only the whole table has those with none.
fn functions(report: &Report, limit: usize) -> Table {
    let is_shown = |row: &&FunctionRow| limit == usize::MAX || row.coverage().missed() > 0;
    let mut functions: Vec<_> = report.functions.iter().filter(is_shown).collect();
    functions.sort_by_key(|row| Reverse(row.coverage().missed()));
    let mut rows = Vec::new();
    for row in functions.into_iter().take(limit) {
        let name = Line::new().name(&row.name).text(" ").place(&row.file, row.line, row.line);
        rows.push((name, coverage_cells(report, row.coverage())));
    }
    Table { header: coverage_header(report, "Function"), rows }
}

fn coverage_header(report: &Report, first: &'static str) -> Vec<&'static str> {
    let mut header = vec![first, "Lines", "Covered"];
    if report.tests.total > 0 {
        header.push("By golden tests");
    }
    if report.totals.regions.is_some() {
        header.push("Regions");
    }
    header.extend([uncovered_heading(report), "Share of uncovered"]);
    header
}

fn coverage_cells(report: &Report, coverage: Coverage) -> Vec<String> {
    let lines = coverage.lines;
    let mut cells = vec![lines.total.to_string(), Percent(lines.covered, lines.total).to_string()];
    if report.tests.total > 0 {
        cells.push(Percent(lines.golden, lines.total).to_string());
    }
    cells.extend(coverage.regions.map(|regions| regions.total.to_string()));
    cells.extend([
        coverage.missed().to_string(),
        Percent(coverage.missed(), report.totals.missed()).to_string(),
    ]);
    cells
}

/// Those that run the most that no other test does first.
fn fixtures(report: &Report, limit: usize) -> Table {
    let (tests, all) = (&report.tests, report.totals.finest());
    let has_inputs = report.fixtures.iter().any(|row| row.input.is_some());
    let (title, noun) =
        if has_inputs { ("Fixture", "fixture") } else { ("Golden test", "golden test") };
    let mut header = match report.totals.regions {
        Some(_) => vec![title, "Size", "Regions run", "Share of regions", "Unique regions"],
        None => vec![title, "Size", "Lines run", "Share of lines", "Unique lines"],
    };
    if tests.masked > 0 {
        header.push("Masked values");
    }
    let cells = |bytes: Option<u64>, regions: u64, unique: u64, masked: u64| {
        let size = bytes.map_or("-".to_owned(), |bytes| HumanBytes(bytes).to_string());
        let mut cells = vec![
            size,
            regions.to_string(),
            Percent(regions, all.total).to_string(),
            unique.to_string(),
        ];
        if tests.masked > 0 {
            cells.push(masked.to_string());
        }
        cells
    };
    let mut fixtures: Vec<_> = report.fixtures.iter().collect();
    fixtures.sort_by_key(|row| Reverse((row.alone, row.regions)));
    let mut rows = Vec::new();
    for row in fixtures.iter().take(limit) {
        rows.push((
            Line::new().name(&row.name),
            cells(row.bytes, row.regions, row.alone, row.masked),
        ));
    }
    if !fixtures.is_empty() {
        let bytes = if fixtures.iter().any(|row| row.bytes.is_some()) {
            Some(tests.fixture_bytes)
        } else {
            None
        };
        rows.push((
            total("Combined", fixtures.len(), limit, noun),
            cells(bytes, all.golden, tests.regions_alone, tests.masked),
        ));
    }
    Table { header, rows }
}

/// The name of the last row, of a table that has `length` others and shows `limit`.
fn total(name: &str, length: usize, limit: usize, noun: &str) -> Line {
    let line = Line::new().strong(name);
    if length > limit {
        line.text(format!(", of all {}", count(length as u64, noun)))
    } else {
        line
    }
}
