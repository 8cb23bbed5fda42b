//! What `coverage` prints: the totals, three tables and the top gaps.

use std::cmp::Reverse;

use camino::Utf8Path;

use super::{Doc, Line, Table, gaps};
use crate::report::{Gap, Reach, Report, Tally};
use crate::ui::shell_word;
use crate::units::{HumanBytes, Percent, count, name_some};

/// How many rows each part gets.
#[derive(Clone, Copy)]
pub struct Rows {
    pub files: usize,
    pub functions: usize,
    pub fixtures: usize,
    pub gaps: usize,
}

impl Rows {
    pub const ONE_SCREEN: Self = Self { files: 5, functions: 3, fixtures: 3, gaps: 3 };
    pub const ALL: Self =
        Self { files: usize::MAX, functions: usize::MAX, fixtures: usize::MAX, gaps: 3 };
}

pub fn summary(report: &Report, rows: Rows) -> Doc {
    let mut doc = Doc::default();
    doc.lines(
        [headline(report)]
            .into_iter()
            .chain(alerts(report))
            .chain(notes(report).into_iter().map(Line::from)),
    );
    if let Some(delta) = &report.delta {
        if rows.files == usize::MAX {
            tables(&mut doc, report, rows);
        }
        doc.lines([super::delta::verdict(report, delta), super::delta::total(report, delta)]);
        super::delta::findings(&mut doc, report, delta, rows.files);
        super::delta::gained(&mut doc, delta, rows.files);
        super::delta::files(&mut doc, report, delta, rows.files.saturating_mul(2));
        doc.lines(next_step(report, delta.gaps.iter().find(|gap| gap.reach != Reach::Dull)));
        return doc;
    }
    tables(&mut doc, report, rows);
    let top: Vec<_> =
        report.gaps.iter().filter(|gap| gap.reach != Reach::Dull).take(rows.gaps).collect();
    if !report.gaps.is_empty() {
        let of = |reach| report.gaps.iter().filter(|gap| gap.reach == reach).count();
        let classes = [
            (Reach::Input, "for a new input"),
            (Reach::Call, "for another call or option"),
            (Reach::Unknown, "with no Rust source"),
            (Reach::Dull, "dull"),
        ];
        let classes: Vec<_> = classes
            .into_iter()
            .filter(|(reach, _)| of(*reach) > 0)
            .map(|(reach, words)| format!("{} {words}", of(reach)))
            .collect();
        doc.heading(format!("{}: {}", count(report.gaps.len() as u64, "gap"), classes.join(", ")));
        top.iter().for_each(|gap| doc.entry(gaps::head(report, gap), gaps::details(report, gap)));
    }
    doc.lines(next_step(report, top.first().copied()));
    doc
}

pub fn headline(report: &Report) -> Line {
    let (tests, lines) = (&report.tests, report.totals.lines);
    let head = Line::new().strong(match lines.total {
        0 => "No code was measured".to_owned(),
        total => format!("{} of {} covered", Percent(lines.covered, total), count(total, "line")),
    });
    head.text(match tests.total {
        0 if report.totals.regions.is_some() => ". No test ran.".to_owned(),
        0 => ".".to_owned(),
        total if lines.total == 0 => format!(" by {}.", count(total, "test")),
        total => format!(
            ", {} golden. {}, {} of them golden.",
            Percent(lines.golden, lines.total),
            count(total, "test"),
            tests.golden
        ),
    })
}

/// What the totals leave out, and what else a reader should know of how they were measured.
pub fn notes(report: &Report) -> Vec<String> {
    let mut notes = Vec::new();
    if !report.functions_without_data.is_empty() {
        let names: Vec<_> = report
            .functions_without_data
            .iter()
            .map(|function| format!("{} ({}:{})", function.name, function.file, function.line))
            .collect();
        let functions = count(names.len() as u64, "function");
        notes.push(format!(
            "The totals leave out {functions} for which rustc gave no data: {}.",
            name_some(&names)
        ));
    }
    if report.excluded_lines > 0 {
        notes.push(format!(
            "The totals leave out {} marked with LCOV_EXCL.",
            count(report.excluded_lines, "line")
        ));
    }
    notes.extend(report.notes.iter().cloned());
    notes
}

/// What went wrong.
pub fn alerts(report: &Report) -> Vec<Line> {
    let (failed, mut alerts) = (&report.tests.failed, Vec::new());
    if report.partial {
        let reason = if failed.is_empty() {
            "this is one share of the tests".to_owned()
        } else {
            format!("{} did not pass", count(failed.len() as u64, "test"))
        };
        alerts.push(
            Line::new()
                .alarm("Partial report:")
                .text(format!(" {reason}, so the figures may be too low.")),
        );
    }
    alerts.extend(
        failed
            .iter()
            .take(5)
            .map(|test| Line::from("  ").name(&test.name).text(format!(" {}", test.outcome))),
    );
    alerts.extend((failed.len() > 5).then(|| format!("  and {} more", failed.len() - 5).into()));
    alerts.extend(
        report
            .no_delta
            .iter()
            .map(|reason| Line::new().alarm("No delta:").text(format!(" {reason}."))),
    );
    alerts
}

/// Files and functions with the most missed come first, and fixtures with the most that is theirs alone.
pub fn tables(doc: &mut Doc, report: &Report, rows: Rows) {
    let (by_region, attributed) = (report.totals.regions.is_some(), report.tests.total > 0);
    let all_missed = report.totals.regions.unwrap_or(report.totals.lines).missed();
    let missed = |lines: Tally, regions: Option<Tally>| regions.unwrap_or(lines).missed();
    let header = |first| {
        [
            Some(first),
            Some("Lines"),
            Some("Covered"),
            attributed.then_some("Golden"),
            by_region.then_some("Regions"),
            Some("Missed"),
            Some("Of misses"),
        ]
        .into_iter()
        .flatten()
        .collect()
    };
    let cells = |lines: Tally, regions: Option<Tally>| -> Vec<String> {
        let cells = [
            Some(lines.total.to_string()),
            Some(Percent(lines.covered, lines.total).to_string()),
            attributed.then(|| Percent(lines.golden, lines.total).to_string()),
            regions.map(|regions| regions.total.to_string()),
            Some(missed(lines, regions).to_string()),
            Some(Percent(missed(lines, regions), all_missed).to_string()),
        ];
        cells.into_iter().flatten().collect()
    };
    let total = |length: usize, shown: usize, noun: &str| {
        Line::new().strong("Total").text(if length > shown {
            format!(" of {}", count(length as u64, noun))
        } else {
            String::new()
        })
    };

    let mut files: Vec<_> = report.files.iter().collect();
    files.sort_by_key(|row| Reverse(missed(row.lines, row.regions)));
    let mut shown: Vec<_> = files
        .iter()
        .take(rows.files)
        .map(|row| (Line::new().name(&row.file), cells(row.lines, row.regions)))
        .collect();
    shown.extend((!files.is_empty()).then(|| {
        (total(files.len(), rows.files, "file"), cells(report.totals.lines, report.totals.regions))
    }));
    doc.table(Table { header: header("File"), rows: shown });

    let mut functions: Vec<_> = report
        .functions
        .iter()
        .filter(|row| rows.functions == usize::MAX || missed(row.lines, row.regions) > 0)
        .collect();
    functions.sort_by_key(|row| Reverse(missed(row.lines, row.regions)));
    let function = |row: &&crate::report::FunctionRow| {
        (
            Line::new().name(&row.name).text(" ").place(&row.file, row.line, row.line),
            cells(row.lines, row.regions),
        )
    };
    doc.table(Table {
        header: header("Function"),
        rows: functions.iter().take(rows.functions).map(function).collect(),
    });

    let (tests, all) = (&report.tests, report.totals.regions.unwrap_or(report.totals.lines));
    let cells = |bytes: Option<u64>, regions: u64, alone: u64, masked: u64| {
        let size = bytes.map_or("-".to_owned(), |bytes| HumanBytes(bytes).to_string());
        [size, regions.to_string(), Percent(regions, all.total).to_string(), alone.to_string()]
            .into_iter()
            .chain((tests.masked > 0).then(|| masked.to_string()))
            .collect()
    };
    let mut fixtures: Vec<_> = report.fixtures.iter().collect();
    fixtures.sort_by_key(|row| Reverse((row.alone, row.regions)));
    let mut shown: Vec<_> = fixtures
        .iter()
        .take(rows.fixtures)
        .map(|row| {
            (Line::new().name(&row.name), cells(row.bytes, row.regions, row.alone, row.masked))
        })
        .collect();
    let bytes = fixtures.iter().any(|row| row.bytes.is_some()).then_some(tests.fixture_bytes);
    shown.extend((!fixtures.is_empty()).then(|| {
        (
            total(fixtures.len(), rows.fixtures, "fixture"),
            cells(bytes, all.golden, tests.regions_alone, tests.masked),
        )
    }));
    let header =
        ["Fixture", "Size", if by_region { "Regions" } else { "Lines" }, "Of all", "Alone"]
            .into_iter()
            .chain((tests.masked > 0).then_some("Masked"));
    doc.table(Table { header: header.collect(), rows: shown });
}

fn next_step(report: &Report, top: Option<&Gap>) -> Vec<Line> {
    let next = || Line::new().strong("Next:").text(" ");
    let mut steps = Vec::new();
    if report.tests.total > 0 && report.tests.golden == 0 && report.tests.failed.is_empty() {
        steps.push(
            Line::from("No test is golden yet. If some compare against files, name them in ")
                .code("golden-tests")
                .text(" in goldcov.toml."),
        );
    }
    if !report.fixtures.is_empty() && report.fixtures.iter().all(|row| row.input.is_none()) {
        steps.push(
            Line::from("In a suite, each input file is a test that a gap can name: ")
                .command("init --suite --source URL|PATH"),
        );
    }
    let input = top
        .filter(|gap| gap.reach == Reach::Input)
        .and_then(|gap| Some((gap, report.fixture(gap.candidates.first()?)?.input.as_ref()?)));
    steps.push(match (input, top) {
        _ if !report.tests.failed.is_empty() => next()
            .text("fix the tests above, or ")
            .command("review")
            .text(" changed goldens, and run this again."),
        (Some((_, input)), _) => next()
            .text("copy ")
            .name(input)
            .text(" and edit it. ")
            .command("gaps")
            .text(" lists every gap."),
        (None, Some(gap)) => next()
            .command(format_args!("gaps {}", shell_word(gap.file.as_str())))
            .text(" lists the gaps of that file."),
        (None, None) if !report.unpinned.is_empty() => {
            next().command("gaps --golden").text(" lists the code that no golden pins.")
        }
        (None, None) => next().command("why PATH:LINE").text(" names the tests behind a line."),
    });
    steps
}

pub fn changed_notice(changed: &[&Utf8Path]) -> Option<Line> {
    let line = Line::new()
        .alarm("The source has changed since this run:")
        .text(" ")
        .some_names(changed, 3);
    (!changed.is_empty()).then(|| line.text(". Run ").command("coverage").text(" again."))
}
