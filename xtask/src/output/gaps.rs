//! Gaps, in words.

use camino::Utf8Path;

use super::doc::Labelled;
use super::notices::changed_notice;
use super::{Doc, Line};
use crate::model::report::{ChangedPart, Gap, GapClass, GapKind, GapSearch, Needs, Place, Report};
use crate::model::span::{QUOTE_LENGTH, shorten};
use crate::support::units::count;

const SHOWN_STRETCHES: usize = 4;
pub const COPY_LABEL: &str = "copy";
pub const REACHED_BY_LABEL: &str = "reached by";

/// What can be said of a gap under its heading. Each output drops the parts that it shows another way.
#[derive(Default)]
pub struct GapDetails {
    pub code: Option<Line>,
    /// Where it has more lines than those that a change touched.
    pub changed: Option<Line>,
    pub cause: Option<Line>,
    pub behind: Option<Line>,
    pub values: Option<Line>,
    pub search: Option<Line>,
    /// The fixture or the test to copy.
    pub copy: Option<Line>,
    /// Other golden tests that come as far as its guard.
    pub golden_tests: Option<Line>,
    /// With none of those, other tests that do.
    pub other_tests: Option<Line>,
}

impl GapDetails {
    pub fn of(report: &Report, gap: &Gap) -> Self {
        let mut details =
            Self { cause: cause(gap), search: gap.search.map(searched), ..Self::default() };
        if !gap.source.is_empty() && gap.kind != GapKind::QuestionMark {
            details.code = Some(Line::new().code(&gap.source));
        }
        if let Some(part) = narrower_part(gap) {
            details.code = Some(Line::new().code(&part.source));
            details.changed = Some(changed_lines(gap, part));
        }
        if let Some(place) = &gap.behind {
            let first = Line::from("the gap at ").place(&place.file, place.line, place.line);
            details.behind = Some(first.text(", which must be entered first"));
        }
        if !gap.values.is_empty() {
            details.values = Some(Line::new().some_names(&gap.values, 8));
        }
        let mut reaching = &gap.candidates[..];
        if let Some(input) = reaching.first().and_then(|name| report.input_of(name)) {
            details.copy = Some(match looping_test(&reaching[0], input) {
                Some(test) => Line::new().name(input).text(", an input of ").name(test),
                None => Line::new().name(input).text(", the input of ").name(&reaching[0]),
            });
            reaching = &reaching[1..];
        } else if let Some(Place { file, line }) =
            reaching.first().and_then(|name| report.place_of(name))
        {
            let test = Line::from("the test ").name(&reaching[0]);
            details.copy = Some(test.text(" at ").name(format!("{file}:{line}")));
            reaching = &reaching[1..];
        }
        if !reaching.is_empty() {
            details.golden_tests = Some(
                Line::new()
                    .some_names(&short_names(report, reaching), 3)
                    .text(" (as far as the condition)"),
            );
        }
        if gap.candidates.is_empty() && !gap.tests.is_empty() {
            details.other_tests = Some(
                Line::new()
                    .some_names(&gap.tests, 3)
                    .text(" (as far as the condition, but not golden)"),
            );
        }
        details
    }

    pub fn labelled(self) -> Vec<Labelled> {
        let parts = [
            ("code", self.code),
            ("changed", self.changed),
            ("cause", self.cause),
            ("behind", self.behind),
            ("values to try", self.values),
            ("search", self.search),
            (COPY_LABEL, self.copy),
            (REACHED_BY_LABEL, self.golden_tests.or(self.other_tests)),
        ];
        parts.into_iter().filter_map(|(label, line)| Some((label, line?))).collect()
    }
}

/// The changed part of a gap, unless that is all of it.
fn narrower_part(gap: &Gap) -> Option<&ChangedPart> {
    gap.changed
        .as_ref()
        .filter(|part| !part.stretches.is_empty() && part.stretches != [(gap.line, gap.end_line)])
}

fn changed_lines(gap: &Gap, part: &ChangedPart) -> Line {
    let mut line = Line::from(format!("{}, at ", count(part.lines, "untested line")));
    for (index, &(first, last)) in part.stretches.iter().take(SHOWN_STRETCHES).enumerate() {
        line = line.text(if index == 0 { "" } else { ", " }).place(&gap.file, first, last);
    }
    if part.stretches.len() > SHOWN_STRETCHES {
        line = line.text(format!(" and {} more", part.stretches.len() - SHOWN_STRETCHES));
    }
    line.text(format!("; none of lines {} to {} ran", gap.line, gap.end_line))
}

fn searched(search: GapSearch) -> Line {
    if search.entered {
        Line::new().code("suggest").text(" has found an input that enters it")
    } else {
        format!("{} came near, and none entered it", count(search.runs, "generated input")).into()
    }
}

/// The name of the test that has `input` in a loop, given the name of that turn.
fn looping_test<'a>(name: &'a str, input: &Utf8Path) -> Option<&'a str> {
    name.strip_suffix(input.as_str())?.strip_suffix("::")
}

/// A turn of a loop is named by its input alone.
fn short_names<'a>(report: &'a Report, tests: &'a [String]) -> Vec<&'a str> {
    let short = |name: &'a String| match report.input_of(name) {
        Some(input) if looping_test(name, input).is_some() => input.as_str(),
        _ => name,
    };
    tests.iter().map(short).collect()
}

/// What `gaps` prints. `place` is the one that was asked about, if any was.
pub fn page(
    report: &Report,
    gaps: &[&Gap],
    not_golden: Option<&[&Gap]>,
    changed: &[&Utf8Path],
    place: Option<&str>,
    left_out: usize,
) -> Doc {
    let mut doc = Doc::default();
    doc.lines(changed_notice(changed));
    if report.partial {
        let caveat = " not every test ran and passed, so some of these may not be gaps.";
        doc.line(Line::new().alarm("Partial report:").text(caveat));
    }
    if gaps.is_empty() && left_out == 0 {
        doc.line(if place.is_some() { "No gaps there." } else { "No gaps." });
    }
    list(&mut doc, report, gaps);
    if let Some(not_golden) = not_golden {
        list_not_golden(&mut doc, report, not_golden);
    }
    if left_out > 0 {
        doc.line(Line::new().code("--limit").text(format!(" leaves out {left_out} more.")));
    }
    doc
}

/// Every gap of a list, under a heading for each reach.
pub fn list(doc: &mut Doc, report: &Report, gaps: &[&Gap]) {
    for same in gaps.chunk_by(|a, b| a.class() == b.class()) {
        let heading = format!(
            "{} {}",
            count(same.len() as u64, "gap"),
            class_phrase(same[0].class(), same.len())
        );
        if same[0].class() == GapClass::LowValue {
            doc.heading(
                heading + ": Debug output, panics, failed writes, generated and compile-time code",
            );
            doc.lines(same.iter().map(|gap| head(report, gap)));
            continue;
        }
        doc.heading(heading);
        for gap in same {
            add_entry(doc, report, gap);
        }
    }
}

pub fn add_entry(doc: &mut Doc, report: &Report, gap: &Gap) {
    doc.entry(head(report, gap), GapDetails::of(report, gap).labelled());
}

/// Code that tests run, though no golden test does.
fn list_not_golden(doc: &mut Doc, report: &Report, gaps: &[&Gap]) {
    doc.heading(format!(
        "{} that tests cover, but no golden test does",
        count(gaps.len() as u64, "place")
    ));
    for gap in gaps {
        let details = GapDetails::of(report, gap);
        let cause = details.cause.map(|cause| cause.text(" in a golden test"));
        let mut details = GapDetails { cause, other_tests: None, ..details }.labelled();
        details.push(("run by", Line::new().names(&gap.tests)));
        doc.entry(head(report, gap), details);
    }
}

/// What follows a `number` of gaps in a sentence.
pub fn class_phrase(class: GapClass, number: usize) -> String {
    let (need, have, are) =
        if number == 1 { ("needs", "has", "is") } else { ("need", "have", "are") };
    match class {
        GapClass::Input => format!("{need} a new input"),
        GapClass::Call => format!("{need} a new call or option"),
        GapClass::Unknown => format!("{have} no Rust source to judge by"),
        GapClass::Resisted => "resisted a search, and may be unreachable".to_owned(),
        GapClass::LowValue => format!("{are} of low value"),
    }
}

/// Its place, function and kind.
pub fn title(gap: &Gap) -> Line {
    let (first, last) =
        narrower_part(gap).map_or((gap.line, gap.end_line), |part| part.stretches[0]);
    let place = Line::new().place(&gap.file, first, last);
    place.in_function(gap.function.as_deref()).text(format!(": {}", kind(gap.kind)))
}

/// Its title and its size.
pub fn head(report: &Report, gap: &Gap) -> Line {
    let unit = if report.totals.regions.is_some() { "region" } else { "line" };
    let head = title(gap).text(format!(", {}", count(gap.regions, unit)));
    if gap.gain > gap.regions {
        head.text(format!(", and it leads to {} more", gap.gain - gap.regions))
    } else {
        head
    }
}

/// The guard, and the outcome that was never seen.
pub fn cause(gap: &Gap) -> Option<Line> {
    let guard = Line::new().code(shorten(gap.guard.as_ref()?, QUOTE_LENGTH));
    let line = match gap.needs? {
        Needs::True => guard.text(" was never true"),
        Needs::False => guard.text(" was never false"),
        Needs::Match => never_matched(gap, guard),
        Needs::Failure => guard.text(" never failed"),
        Needs::Success => guard.text(" never succeeded"),
        Needs::Item => guard.text(" never gave a value"),
        Needs::End => guard.text(" never ran to its end"),
    };
    match gap.guard_line {
        Some(number) if number != gap.line => {
            Some(Line::from(format!("on line {number}, ")).then(line))
        }
        _ => Some(line),
    }
}

fn never_matched(gap: &Gap, pattern: Line) -> Line {
    let subject = shorten(gap.subject.as_deref().unwrap_or_default(), QUOTE_LENGTH);
    if gap.kind == GapKind::Arm {
        Line::from("the ")
            .then(pattern)
            .text(" arm of ")
            .code(format!("match {subject}"))
            .text(" never ran")
    } else {
        Line::new().code(subject).text(" never matched ").then(pattern)
    }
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
