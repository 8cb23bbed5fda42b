//! Gaps, in words.

use camino::Utf8Path;

use super::{Doc, Line};
use crate::report::{Gap, GapKind, Needs, Reach, Report};
use crate::units::count;

/// What `gaps` prints. `narrowed` says that these are only the gaps of one place.
pub fn page(
    report: &Report,
    gaps: &[&Gap],
    not_golden: Option<&[&Gap]>,
    changed: &[&Utf8Path],
    narrowed: bool,
) -> Doc {
    let mut doc = Doc::default();
    doc.lines(super::summary::changed_notice(changed));
    if report.partial {
        let caveat = " not every test ran and passed, so some of these may not be gaps.";
        doc.line(Line::new().alarm("Partial report:").text(caveat));
    }
    if gaps.is_empty() {
        doc.line(if narrowed { "No gaps there." } else { "No gaps." });
    }
    list(&mut doc, report, gaps);
    if let Some(not_golden) = not_golden {
        unpinned(&mut doc, report, not_golden);
    }
    doc
}

/// Every gap of a list, under a heading for each reach.
pub fn list(doc: &mut Doc, report: &Report, gaps: &[&Gap]) {
    for same in gaps.chunk_by(|a, b| a.reach == b.reach) {
        let gaps = count(same.len() as u64, "gap");
        doc.heading(match same[0].reach {
            Reach::Input => format!("{gaps} that a new input could probably reach"),
            Reach::Call => format!("{gaps} that would need another call or option"),
            Reach::Unknown => format!("{gaps} with no Rust source to judge by"),
            Reach::Dull => {
                format!(
                    "{gaps} in dull code: Debug, unreachable!, failed writes, compile-time code"
                )
            }
        });
        if same[0].reach == Reach::Dull {
            doc.lines(same.iter().map(|gap| head(report, gap)));
        } else {
            same.iter().for_each(|gap| doc.entry(head(report, gap), details(report, gap)));
        }
    }
}

/// Code that tests run and no golden pins.
pub fn unpinned(doc: &mut Doc, report: &Report, gaps: &[&Gap]) {
    doc.heading(format!(
        "{} that tests cover but no golden pins",
        count(gaps.len() as u64, "place")
    ));
    for gap in gaps {
        let mut details = details(report, &Gap { tests: Vec::new(), ..(*gap).clone() });
        details
            .iter_mut()
            .filter(|(label, _)| *label == "guard")
            .for_each(|(_, line)| *line = line.clone().text(" in a golden test"));
        details.push(("run by", Line::new().names(&gap.tests)));
        doc.entry(head(report, gap), details);
    }
}

/// Its place, function and kind.
pub fn title(gap: &Gap) -> Line {
    let place = Line::new().place(&gap.file, gap.line, gap.end_line);
    gap.function
        .iter()
        .fold(place, |line, function| line.text(" in ").name(function))
        .text(format!(": {}", kind(gap.kind)))
}

/// Its title and its size.
pub fn head(report: &Report, gap: &Gap) -> Line {
    let unit = if report.totals.regions.is_some() { "region" } else { "line" };
    let more = if gap.gain > gap.regions {
        format!(" and {} more behind it", gap.gain - gap.regions)
    } else {
        String::new()
    };
    title(gap).text(format!(", {}{more}", count(gap.regions, unit)))
}

pub fn details(report: &Report, gap: &Gap) -> Vec<(&'static str, Line)> {
    let mut details = Vec::new();
    if !gap.source.is_empty() && gap.kind != GapKind::QuestionMark {
        details.push(("code", Line::new().code(&gap.source)));
    }
    details.extend(cause(gap).map(|line| ("guard", line)));
    if let Some(place) = &gap.behind {
        details
            .push(("behind", Line::from("the gap at ").place(&place.file, place.line, place.line)));
    }
    if !gap.values.is_empty() {
        details.push(("try", Line::new().some_names(&gap.values, 8)));
    }
    if let Some((best, others)) = gap.candidates.split_first() {
        let mut line = Line::new().name(best);
        if let Some(input) = report.fixture(best).and_then(|row| row.input.as_ref()) {
            line = line.text(" (").name(input).text(")");
        }
        details.push(("from", line));
        details
            .extend((!others.is_empty()).then(|| ("or", Line::new().names(others.iter().take(2)))));
    } else if !gap.tests.is_empty() {
        details.push(("near", Line::new().some_names(&gap.tests, 3).text(" (not golden)")));
    }
    details
}

/// The guard, and the outcome that was never seen.
pub fn cause(gap: &Gap) -> Option<Line> {
    let guard = Line::new().code(gap.guard.as_ref()?);
    let line = match gap.needs? {
        Needs::True => guard.text(" was never true"),
        Needs::False => guard.text(" was never false"),
        Needs::Match => Line::new()
            .code(gap.subject.as_deref().unwrap_or_default())
            .text(" never took the pattern ")
            .then(guard),
        Needs::Failure => guard.text(" never failed"),
        Needs::Success => guard.text(" never succeeded"),
        Needs::Item => guard.text(" never gave a value"),
        Needs::End => guard.text(" never ran to its end"),
    };
    Some(match gap.guard_line.filter(|&line| line != gap.line) {
        Some(number) => Line::from(format!("line {number}: ")).then(line),
        None => line,
    })
}

pub fn kind(kind: GapKind) -> &'static str {
    match kind {
        GapKind::Function => "whole function",
        GapKind::Closure => "closure",
        GapKind::Branch => "branch",
        GapKind::Arm => "match arm",
        GapKind::Pattern => "pattern",
        GapKind::Loop => "loop body",
        GapKind::QuestionMark => "error path of ?",
        GapKind::Condition => "condition",
        GapKind::Rest => "rest of the block",
        GapKind::Statement => "statements",
    }
}
