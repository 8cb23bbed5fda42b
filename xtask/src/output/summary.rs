//! What `coverage` prints: the totals, and then three tables and the top gaps, or a delta.

use std::collections::BTreeSet;

use super::doc::Detail;
use super::tables::{Rows, add_tables};
use super::verdict::verdict;
use super::{Doc, Line, delta, gaps, left_out, mutants, notices};
use crate::model::report::{Delta, Gap, GapClass, Reach, Report};
use crate::support::ui::shell_word;
use crate::support::units::count;

const BRIEF_ROWS: Rows = Rows { files: 5, functions: 3, fixtures: 3 };
const TOP_GAPS: usize = 3;

pub fn summary(report: &Report, detail: Detail) -> Doc {
    let mut opening = vec![notices::headline(report)];
    opening.extend(notices::alerts(report));
    opening.extend(notices::notes(report).into_iter().map(Line::from));
    opening.extend(notices::definitions(report));
    let mut doc = Doc::default();
    doc.lines(opening);

    let rows = if detail == Detail::All { Rows::ALL } else { BRIEF_ROWS };
    if report.delta.is_none() || detail == Detail::All {
        add_tables(&mut doc, report, rows);
    }
    if detail == Detail::All {
        doc.list("Not measured", left_out::pieces(report), usize::MAX);
    }
    let candidates = match &report.delta {
        Some(change) => {
            add_delta(&mut doc, report, change, rows.files);
            &change.gaps
        }
        None => {
            add_top_gaps(&mut doc, report);
            &report.gaps
        }
    };
    if let Some(verification) = &report.verify {
        mutants::add_to_report(
            &mut doc,
            verification,
            candidates,
            detail.limit(mutants::IN_A_COMMENT),
        );
    }
    let top = candidates.iter().find(|gap| gap.reach != Reach::LowValue);
    doc.lines(
        advice(report)
            .into_iter()
            .chain(advice_on_generated(report))
            .chain([next_step(report, top)]),
    );
    doc
}

fn add_delta(doc: &mut Doc, report: &Report, change: &Delta, limit: usize) {
    doc.lines([verdict(report, change), delta::total(report, change)]);
    doc.lines(delta::unchanged_goldens(report, change));
    delta::add_findings(doc, report, change, limit);
    delta::add_good_news(doc, change, limit);
    doc.table(delta::files(report, change, limit.saturating_mul(2)));
}

fn add_top_gaps(doc: &mut Doc, report: &Report) {
    if report.gaps.is_empty() {
        return;
    }
    let mut classes = Vec::new();
    for same in report.gaps.chunk_by(|a, b| a.class() == b.class()) {
        classes.push(format!("{} {}", same.len(), gaps::class_phrase(same[0].class(), same.len())));
    }
    let all = count(report.gaps.len() as u64, "gap");
    doc.heading(match classes.len() {
        1 => {
            format!(
                "{all}, which {}",
                gaps::class_phrase(report.gaps[0].class(), report.gaps.len())
            )
        }
        _ => format!("{all}, of which {}", classes.join(", ")),
    });
    for gap in report.worthwhile_gaps().take(TOP_GAPS) {
        gaps::add_entry(doc, report, gap);
    }
}

/// How to get more out of goldcov in this project.
fn advice(report: &Report) -> Option<Line> {
    let tests = &report.tests;
    if tests.total > 0 && tests.golden == 0 && tests.failed.is_empty() {
        let line =
            Line::from("No test is golden yet. If some compare against files, name them in ");
        Some(line.code("golden-tests").text(" in goldcov.toml."))
    } else {
        None
    }
}

fn advice_on_generated(report: &Report) -> Option<Line> {
    let files: BTreeSet<_> = report
        .gaps
        .iter()
        .filter(|gap| gap.generated)
        .map(|gap| globset::escape(gap.file.as_str()))
        .collect();
    if files.is_empty() {
        return None;
    }
    let line = Line::from("Gaps in generated files rank last. To leave those files out, add ");
    Some(
        line.code(format!("exclude = {}", toml::Value::from(Vec::from_iter(files))))
            .text(" to goldcov.toml."),
    )
}

fn next_step(report: &Report, top: Option<&Gap>) -> Line {
    let next = Line::new().strong("Next:").text(" ");
    if !report.tests.failed.is_empty() {
        return next
            .text("fix the tests above, or ")
            .command("review")
            .text(" changed goldens, and run this again.");
    }
    let Some(gap) = top else {
        return if report.unpinned.is_empty() {
            next.command("why PATH:LINE").text(" names the tests that ran a line.")
        } else {
            next.command("gaps --golden").text(" lists the code that no golden test runs.")
        };
    };
    match gap.candidates.first().and_then(|name| report.input_of(name)) {
        _ if gap.search.is_some_and(|search| search.entered) => next
            .command("review")
            .text(" shows the inputs that a search has found. ")
            .command("gaps")
            .text(" lists every gap."),
        Some(input) if gap.class() == GapClass::Input => next
            .text("copy ")
            .name(input)
            .text(" and edit the copy so that the first gap's code runs. ")
            .command("gaps")
            .text(" lists every gap."),
        _ => next
            .command(format_args!("gaps {}", shell_word(gap.file.as_str())))
            .text(" lists the gaps of that file."),
    }
}
