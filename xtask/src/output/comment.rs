//! `comment.md`. The report may come from a fork, so nothing in it is trusted.

use super::tables::{Rows, add_tables};
use super::verdict::verdict;
use super::{Doc, Line, Links, delta, gaps, mutants, notices};
use crate::model::report::{Delta, Gap, Report};
use crate::support::units::count;

pub const FILE_NAME: &str = "comment.md";
/// GitHub's 65,536, less room for the marker. GitLab allows more, but nobody would read it.
pub const MAX_BYTES: usize = 64_000;

const MAX_DIFF_LENGTH: usize = 4000;

/// `blobs` is where the forge shows a commit's files, if that is known.
pub fn comment(report: &Report, blobs: Option<&str>) -> String {
    let links = blobs.and_then(|blobs| Links::new(blobs, report));
    let mut text = String::new();
    for limits in LIMITS {
        text = document(report, limits).to_markdown(links.as_ref());
        if text.len() <= MAX_BYTES {
            break;
        }
    }
    text
}

/// How many findings of each kind are shown, and how many rows of a table.
#[derive(Clone, Copy)]
struct Limits {
    findings: usize,
    rows: usize,
}

/// The first with which the comment fits is used.
const LIMITS: [Limits; 4] = [
    Limits { findings: 5, rows: 50 },
    Limits { findings: 3, rows: 10 },
    Limits { findings: 1, rows: 3 },
    Limits { findings: 0, rows: 0 },
];

fn document(report: &Report, limits: Limits) -> Doc {
    let (mut doc, mut folded) = (Doc::default(), Doc::default());
    if let Some(change) = &report.delta {
        doc.line(verdict(report, change));
        doc.lines(notices::alerts(report));
        add_failed_goldens(&mut doc, report, limits.findings.min(3));
        delta::add_findings(&mut doc, report, change, limits.findings);
        add_mutants(&mut doc, report, &change.gaps, limits);
        let has_findings = doc.blocks.len() > 1;
        doc.line(delta::total(report, change));
        doc.lines(caveats(report, limits));
        doc.lines(delta::unchanged_goldens(report, change));
        if !has_findings && change.gained.is_empty() {
            return doc;
        }
        add_delta_details(&mut folded, report, change, limits.rows);
    } else {
        doc.line(notices::headline(report));
        doc.lines(notices::alerts(report));
        doc.lines(caveats(report, limits));
        add_failed_goldens(&mut doc, report, limits.findings.min(3));
        add_top_gaps(&mut doc, report, limits.findings.min(3));
        add_mutants(&mut doc, report, &report.gaps, limits);
        add_tables(
            &mut folded,
            report,
            Rows { files: limits.rows, functions: limits.rows / 5, fixtures: limits.rows / 5 },
        );
    }
    doc.line(
        notices::definitions(report)
            .into_iter()
            .reduce(|all, next| all.text(" ").then(next))
            .unwrap_or_default(),
    );
    folded.lines(notices::remarks(report).into_iter().take(2 * limits.findings).map(Line::from));
    doc.fold("Tables and notes", folded);
    doc
}

fn caveats(report: &Report, limits: Limits) -> impl Iterator<Item = Line> {
    notices::caveats(report).into_iter().take(2 * limits.findings).map(Line::from)
}

fn add_failed_goldens(doc: &mut Doc, report: &Report, limit: usize) {
    let failed: Vec<_> = report
        .tests
        .failed
        .iter()
        .filter_map(|test| Some((&test.name, test.diff.as_ref()?)))
        .collect();
    for (name, diff) in failed.iter().take(limit) {
        doc.heading(
            Line::from("The output (+) of ").name(name).text(" differs from its golden (-)"),
        );
        doc.diff(diff.chars().take(MAX_DIFF_LENGTH).collect());
    }
    if failed.len() > limit && limit > 0 {
        doc.line(format!("So does that of {}.", count((failed.len() - limit) as u64, "more test")));
    }
}

fn add_mutants(doc: &mut Doc, report: &Report, gaps: &[Gap], limits: Limits) {
    if let Some(verification) = &report.verify
        && !(verification.mutants.is_empty() && verification.notes.is_empty())
    {
        mutants::add_to_report(
            doc,
            verification,
            gaps,
            mutants::IN_A_COMMENT.min(2 * limits.findings),
        );
    }
}

fn add_delta_details(doc: &mut Doc, report: &Report, change: &Delta, limit: usize) {
    doc.table(delta::files(report, change, limit));
    if let Some(regions) = change.patch_regions
        && regions.total > 0
    {
        doc.line(format!(
            "{} of {} covered.",
            regions.covered,
            count(regions.total, "changed region")
        ));
    }
    delta::add_good_news(doc, change, limit);
}

fn add_top_gaps(doc: &mut Doc, report: &Report, limit: usize) {
    let top: Vec<_> = report.worthwhile_gaps().take(limit).collect();
    if !top.is_empty() {
        doc.heading(format!("The top {} of {}", top.len(), count(report.gaps.len() as u64, "gap")));
    }
    for gap in top {
        gaps::add_entry(doc, report, gap);
    }
}
