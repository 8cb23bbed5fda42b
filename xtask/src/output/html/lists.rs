//! The long tables. Each is written twice: its first rows for a quick start, and whole.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use anyhow::Result;
use camino::Utf8Path;
use serde::Serialize;
use serde_json::Value;

use super::test_pages::kind;
use super::{Writer, tally};
use crate::model::report::{Delta, FunctionRow, Report, Tally, Verification};
use crate::model::span::{QUOTE_LENGTH, shorten};
use crate::output::tables::uncovered_heading;
use crate::output::{gaps, mutants};
use crate::support::streamed::Streamed;
use crate::support::units::{HumanBytes, Percent};

const FIRST_ROWS: usize = 100;

/// Its name, where that leads, and its other cells.
#[derive(Serialize)]
pub struct Row<'a>(String, Target<'a>, Vec<Cell<'a>>);

#[derive(Serialize)]
#[serde(untagged)]
enum Target<'a> {
    Line(&'a Utf8Path, u32),
    Test { test: &'a str },
    Nowhere,
}

#[derive(Serialize)]
#[serde(untagged)]
enum Cell<'a> {
    Text(std::borrow::Cow<'a, str>),
    /// A test that has a page.
    Test {
        test: &'a str,
    },
    Number(u64),
    /// What it sorts by, and how it reads.
    Figure(f64, String),
}

#[derive(Serialize)]
pub struct List<'a, Rows> {
    columns: &'a [&'a str],
    order: Order,
    total: usize,
    rows: Rows,
}

/// The column that the rows come sorted by.
#[derive(Serialize, Clone, Copy)]
#[serde(rename_all = "lowercase", tag = "direction", content = "column")]
enum Order {
    Ascending(usize),
    Descending(usize),
}

impl Writer<'_> {
    pub(super) fn lists(&self) -> Result<()> {
        self.functions()?;
        self.gaps()?;
        self.fixtures()
    }

    fn functions(&self) -> Result<()> {
        let report = self.site.report;
        let missed = |row: &FunctionRow| row.coverage().missed();
        let mut functions: Vec<_> = report.functions.iter().collect();
        functions.sort_by_cached_key(|row| Reverse(missed(row)));
        let functions = functions.iter().map(|row| {
            let cells = vec![
                Cell::Text(row.file.as_str().into()),
                Cell::Number(row.calls),
                Cell::Number(row.lines.total),
                share(row.lines.covered, row.lines.total),
                Cell::Number(missed(row)),
            ];
            Row(row.name.clone(), Target::Line(&row.file, row.line), cells)
        });
        self.list(
            "functions",
            &["Function", "File", "Calls", "Lines", "Covered", uncovered_heading(report)],
            Order::Descending(5),
            functions,
        )
    }

    fn gaps(&self) -> Result<()> {
        let gaps = self.site.report.gaps.iter().enumerate().map(|(index, gap)| {
            let guard = shorten(gap.guard.as_deref().unwrap_or_default(), QUOTE_LENGTH);
            let texts = [gap.function.as_deref().unwrap_or_default(), gaps::kind(gap.kind)];
            Row(
                format!("{}:{}", gap.file, gap.line),
                Target::Line(&gap.file, gap.line),
                texts
                    .into_iter()
                    .map(|text| Cell::Text(text.into()))
                    .chain([
                        Cell::Text(guard.into()),
                        Cell::Text(gaps::class_phrase(gap.class(), 1).into()),
                        Cell::Number(gap.gain),
                        Cell::Number(index as u64 + 1),
                    ])
                    .collect(),
            )
        });
        self.list(
            "gaps",
            &["Gap", "Function", "Kind", "Condition", "Outlook", "Regions to gain", "Rank"],
            Order::Ascending(6),
            gaps,
        )
    }

    pub(super) fn mutant_list(&self, verification: &Verification) -> Result<()> {
        let mut mutants: Vec<_> = verification.mutants.iter().collect();
        mutants.sort_by_key(|mutant| (&mutant.file, mutant.line));
        let rows = mutants.iter().map(|mutant| {
            let [before, after] = &mutant.diff;
            let caught_by = match mutant.by.as_deref().unwrap_or_default() {
                test if self.site.run.test(test).is_some() => Cell::Test { test },
                other => Cell::Text(other.into()),
            };
            let cells = vec![
                Cell::Text(mutants::outcome(mutant).into()),
                caught_by,
                Cell::Text(mutants::kind(mutant).into()),
                Cell::Text(if after.is_empty() { before } else { after }.into()),
            ];
            Row(
                format!("{}:{}", mutant.file, mutant.line),
                Target::Line(&mutant.file, mutant.line),
                cells,
            )
        });
        self.list(
            "mutant-list",
            &["Mutant", "Outcome", "Caught by", "Kind", "Its line"],
            Order::Ascending(0),
            rows,
        )
    }

    fn fixtures(&self) -> Result<()> {
        let mut tests: Vec<_> = self
            .site
            .run
            .tests
            .iter()
            .map(|test| (test, test.regions.intersection_len(&self.run_once)))
            .collect();
        tests.sort_by_key(|(test, alone)| (kind(test), Reverse((*alone, test.regions.len()))));
        let tests = tests.iter().map(|&(test, alone)| {
            let size = test.size().map_or(Cell::Figure(-1.0, "-".to_owned()), |bytes| {
                Cell::Figure(bytes as f64, HumanBytes(bytes).to_string())
            });
            let coverage = if alone == 0 { "all shared" } else { "partly unique" };
            let cells = vec![
                Cell::Text(kind(test).into()),
                Cell::Text(coverage.into()),
                size,
                Cell::Number(test.regions.len()),
                Cell::Number(alone),
                Cell::Number(test.masked),
            ];
            Row(test.label.clone(), Target::Test { test: &test.label }, cells)
        });
        self.list(
            "fixtures",
            &["Test", "Kind", "Coverage", "Size", "Regions run", "Unique regions", "Masked values"],
            Order::Ascending(1),
            tests,
        )
    }

    fn list<'a>(
        &self,
        name: &str,
        columns: &[&str],
        order: Order,
        rows: impl ExactSizeIterator<Item = Row<'a>> + Clone,
    ) -> Result<()> {
        let total = rows.len();
        let first =
            |count| List { columns, order, total, rows: Streamed(rows.clone().take(count)) };
        self.data(name, &first(FIRST_ROWS))?;
        if total > FIRST_ROWS {
            self.data(&format!("{name}-all"), &first(total))?;
        }
        Ok(())
    }
}

/// Each folder with the sum of all that is below it.
pub fn folders(report: &Report) -> Vec<Value> {
    let mut folders = BTreeMap::<&Utf8Path, (Tally, Tally)>::new();
    for row in &report.files {
        for folder in row.file.ancestors().skip(1).filter(|folder| folder.parent().is_some()) {
            let (lines, regions) = folders.entry(folder).or_default();
            *lines += row.lines;
            *regions += row.regions.unwrap_or_default();
        }
    }
    folders
        .into_iter()
        .map(|(path, (lines, regions))| {
            serde_json::json!([path, tally(lines), report.totals.regions.map(|_| tally(regions))])
        })
        .collect()
}

pub fn changed_files(delta: &Delta) -> List<'_, Vec<Row<'_>>> {
    let side =
        |tally: Option<Tally>| tally.map_or(share(0, 0), |tally| share(tally.covered, tally.total));
    let rows = delta.files.iter().map(|file| {
        let name = file
            .renamed_from
            .as_ref()
            .map_or(file.file.to_string(), |old| format!("{old} → {}", file.file));
        let target = if file.after.is_some() {
            Target::Line(&file.file, file.changed.first().map_or(0, |(first, _)| *first))
        } else {
            Target::Nowhere
        };
        let points = Cell::Figure(
            file.points.unwrap_or(0.0),
            crate::output::delta::points(file.before, file.after).to_string(),
        );
        Row(
            name,
            target,
            vec![
                Cell::Number(file.patch.total),
                Cell::Number(file.patch.missed()),
                side(file.before),
                side(file.after),
                points,
            ],
        )
    });
    List {
        columns: &[
            "File",
            "Changed lines",
            "Untested",
            "Coverage before",
            "Coverage now",
            "Change in points",
        ],
        order: Order::Descending(2),
        total: delta.files.len(),
        rows: rows.collect(),
    }
}

fn share(part: u64, whole: u64) -> Cell<'static> {
    Cell::Figure(
        Percent(part, whole).tenths().map_or(-1.0, f64::from),
        Percent(part, whole).to_string(),
    )
}
