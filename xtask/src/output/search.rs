//! What a search found, in words.

use goldcov::tool::excerpt;

use super::doc::Detail;
use super::gaps::{self, GapDetails};
use super::{Doc, Line};
use crate::model::report::{Content, OpenGap, Search, Suggestion};
use crate::support::ui::shell_word;
use crate::support::units::{HumanBytes, count};

pub const CAUTION: &str = "A suggestion's output is what the code does today, which may be wrong. Read it before you accept it.";
const SHOWN_OPEN: usize = 5;
const SHOWN_LINES: usize = 6;

pub fn search(search: &Search) -> Doc {
    let mut doc = Doc::default();
    add_findings(&mut doc, search);
    add_suggestions(&mut doc, search);
    let dropped = search
        .dropped
        .iter()
        .map(|dropped| quoted(&dropped.input).text(": ").name(&dropped.reason));
    doc.list("Dropped, since they cannot be fixtures", dropped, SHOWN_OPEN);
    add_open_gaps(&mut doc, &search.open);
    if !search.suggestions.is_empty() {
        let next = Line::new().strong("Next:").text(" ").command("review");
        doc.lines([CAUTION.into(), next.text(". Until you accept a suggestion, no test sees it.")]);
    }
    doc
}

fn add_findings(doc: &mut Doc, search: &Search) {
    if !search.findings.is_empty() {
        doc.heading(
            Line::new()
                .alarm(count(search.findings.len() as u64, "finding"))
                .text(": inputs that break the code. None is made a golden."),
        );
    }
    for finding in &search.findings {
        let again = Line::new().command(format_args!(
            "try {} {}",
            shell_word(&finding.suite),
            shell_word(finding.file.as_str())
        ));
        doc.entry(
            Line::new().alarm(finding.kind.name()).text(": ").name(&finding.message),
            vec![("input", quoted(&finding.input)), ("reproduce", again)],
        );
    }
}

fn add_suggestions(doc: &mut Doc, search: &Search) {
    let gained = search.suggestions.iter().map(|suggestion| suggestion.regions).sum();
    let effort = format!(
        "{} in {:.1}s, seed {}{}",
        count(search.runs, "run"),
        search.seconds,
        search.seed,
        if search.interrupted { ", interrupted" } else { "" }
    );
    doc.heading(match search.suggestions.len() {
        0 => format!("No suggestion ({effort})"),
        number => format!(
            "{} would cover {} ({effort})",
            count(number as u64, "suggestion"),
            count(gained, "region")
        ),
    });
    for each in &search.suggestions {
        suggestion(doc, Line::new(), each, Detail::Brief);
    }
    if search.regions_left_out > 0 {
        doc.line(
            Line::from(format!(
                "Other inputs enter {} more; a higher ",
                count(search.regions_left_out, "region")
            ))
            .code("--max")
            .text(" keeps them."),
        );
    }
}

fn add_open_gaps(doc: &mut Doc, open: &[OpenGap]) {
    if open.is_empty() {
        return;
    }
    let near = open.iter().filter(|open| open.runs_at_guard > 0).count();
    doc.heading(format!(
        "{} still open, not counting low-value ones. Inputs reached the condition of {near}",
        count(open.len() as u64, "gap")
    ));
    for open in open.iter().take(SHOWN_OPEN) {
        let progress = match open.runs_at_guard {
            0 if open.gap.guard.is_none() => "no input led to it".to_owned(),
            0 => "no input came as far as its condition".to_owned(),
            runs => format!("{} came as far as its condition", count(runs, "run")),
        };
        let mut details =
            GapDetails { cause: gaps::cause(&open.gap), ..GapDetails::default() }.labelled();
        details.push(("search", progress.into()));
        doc.entry(gaps::title(&open.gap), details);
    }
}

/// Its heading starts with `before`.
pub fn suggestion(doc: &mut Doc, before: Line, suggestion: &Suggestion, detail: Detail) {
    let size = HumanBytes(suggestion.input.0.len() as u64);
    let head = before
        .name(&suggestion.fixture)
        .text(format!(" ({size}) gains {}", count(suggestion.regions, "region")));
    let mut details = Vec::new();
    for (gap, &regions) in
        suggestion.gaps.iter().zip(&suggestion.regions_by_gap).take(detail.limit(2))
    {
        let part = if regions < gap.regions {
            format!(", {regions} of {} regions", gap.regions)
        } else {
            String::new()
        };
        details.push(("enters", gaps::title(gap).text(part)));
    }
    if suggestion.gaps.len() > details.len() {
        details.push((
            "and",
            count((suggestion.gaps.len() - details.len()) as u64, "more gap").into(),
        ));
    }
    doc.entry(head, details);
    let limit = detail.limit(SHOWN_LINES);
    let mut text = format!("@@ input\n{}", block(&suggestion.input.0, limit));
    for (golden, output) in suggestion.goldens() {
        let title = if suggestion.other_goldens.is_empty() { "output" } else { golden.as_str() };
        text += &format!("@@ {title}\n{}", block(&output.0, limit));
    }
    doc.diff(text);
}

/// Up to `limit` lines, indented.
pub fn block(bytes: &[u8], limit: usize) -> String {
    let lines: Vec<_> = bytes.split_inclusive(|&byte| byte == b'\n').collect();
    let whole =
        |line: &&[u8]| format!("  {}\n", String::from_utf8_lossy(line).trim_end_matches('\n'));
    let shown: String = lines
        .iter()
        .take(limit)
        .map(|line| {
            if limit == usize::MAX && str::from_utf8(line).is_ok() {
                whole(line)
            } else {
                excerpt(line)
            }
        })
        .collect();
    match lines.len() {
        0 => excerpt(b""),
        length if length > limit => {
            format!("{shown}  … and {}\n", count((length - limit) as u64, "more line"))
        }
        _ => shown,
    }
}

/// An input on one line.
fn quoted(input: &Content) -> Line {
    let start = &input.0[..input.0.len().min(60)];
    let text = str::from_utf8(start)
        .map_or_else(|_| format!("b\"{}\"", start.escape_ascii()), |text| format!("{text:?}"));
    Line::new().name(text).text(if start.len() < input.0.len() {
        format!("… ({})", HumanBytes(input.0.len() as u64))
    } else {
        String::new()
    })
}
