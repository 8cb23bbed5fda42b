//! `comment.md`. The report may come from a fork, so nothing in it is trusted.

use super::summary::{self, Rows};
use super::{Doc, Line, Links, delta, gaps};
use crate::report::{Reach, Report};
use crate::units::count;

pub const FILE_NAME: &str = "comment.md";
/// GitHub's 65,536, less room for the marker. GitLab allows more, but nobody would read it.
pub const MAX_BYTES: usize = 64_000;

/// `blobs` is where the forge shows a commit's files, if that is known.
pub fn comment(report: &Report, blobs: Option<&str>) -> String {
    let links = blobs.and_then(|blobs| Links::new(blobs, report));
    let text = |(findings, rows)| document(report, findings, rows).to_markdown(links.as_ref());
    [(5, 50), (3, 10), (1, 3)]
        .into_iter()
        .map(text)
        .find(|text| text.len() <= MAX_BYTES)
        .unwrap_or_else(|| text((0, 0)))
}

fn document(report: &Report, findings: usize, rows: usize) -> Doc {
    let (mut doc, mut folded) = (Doc::default(), Doc::default());
    let alerts = summary::alerts(report);
    match &report.delta {
        Some(change) => {
            doc.line(delta::verdict(report, change));
            doc.lines(alerts);
            delta::findings(&mut doc, report, change, findings);
            let has_findings = doc.blocks.len() > 1;
            doc.line(delta::total(report, change));
            if !has_findings && change.gained.is_empty() {
                return doc;
            }
            delta::files(&mut folded, report, change, rows);
            folded.lines(change.patch_regions.filter(|regions| regions.total > 0).map(|regions| {
                format!(
                    "{} of {} covered.",
                    regions.covered,
                    count(regions.total, "changed region")
                )
                .into()
            }));
            delta::gained(&mut folded, change, rows);
        }
        None => {
            doc.line(summary::headline(report));
            doc.lines(alerts);
            let top: Vec<_> = report
                .gaps
                .iter()
                .filter(|gap| gap.reach != Reach::Dull)
                .take(findings.min(3))
                .collect();
            if !top.is_empty() {
                doc.heading(format!(
                    "The top {} of {}",
                    top.len(),
                    count(report.gaps.len() as u64, "gap")
                ));
            }
            top.iter()
                .for_each(|gap| doc.entry(gaps::head(report, gap), gaps::details(report, gap)));
            summary::tables(
                &mut folded,
                report,
                Rows { files: rows, functions: rows / 5, fixtures: rows / 5, gaps: 0 },
            );
        }
    }
    folded.lines(summary::notes(report).into_iter().take(2 * findings).map(Line::from));
    doc.fold("Tables and notes", folded);
    doc
}
