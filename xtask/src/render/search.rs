//! What a search found, in words.

use goldcov::internal::excerpt;

use super::{Doc, Line, gaps};
use crate::report::{Content, Gap, Search, Suggestion};
use crate::ui::shell_word;
use crate::units::{HumanBytes, count};

pub const CAUTION: &str = "A suggestion's output is what the code does today, which may be wrong. Read it before you accept it.";
const SHOWN_OPEN: usize = 5;
const SHOWN_LINES: usize = 6;

pub fn search(search: &Search) -> Doc {
    let mut doc = Doc::default();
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
            vec![("input", quoted(&finding.input)), ("again", again)],
        );
    }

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
            "{} for {} ({effort})",
            count(number as u64, "suggestion"),
            count(gained, "region")
        ),
    });
    search.suggestions.iter().for_each(|each| suggestion(&mut doc, Line::new(), each, false));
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
    doc.list(
        "Dropped",
        search
            .dropped
            .iter()
            .map(|dropped| quoted(&dropped.input).text(": ").name(&dropped.reason)),
        SHOWN_OPEN,
    );

    if !search.open.is_empty() {
        let near = search.open.iter().filter(|open| open.runs_at_guard > 0).count();
        doc.heading(format!(
            "{} left open, dull ones aside; the search reached the guard of {near}",
            count(search.open.len() as u64, "gap")
        ));
    }
    for open in search.open.iter().take(SHOWN_OPEN) {
        let near = match open.runs_at_guard {
            0 if open.gap.guard.is_none() => Line::from("no input led to it"),
            0 => Line::from("no input came as far as its guard"),
            runs => Line::from(format!("{} came this far", count(runs, "run"))),
        };
        let details = gaps::cause(&open.gap)
            .map(|cause| ("guard", cause))
            .into_iter()
            .chain([("near", near)]);
        doc.entry(gaps::title(&open.gap), details.collect());
    }
    if !search.suggestions.is_empty() {
        doc.lines([
            CAUTION.into(),
            Line::new()
                .strong("Next:")
                .text(" ")
                .command("review")
                .text(". Until you accept a suggestion, no test sees it."),
        ]);
    }
    doc
}

pub fn suggestion(doc: &mut Doc, before: Line, suggestion: &Suggestion, in_full: bool) {
    let head = before.name(&suggestion.fixture).text(format!(
        " ({}) gains {}",
        HumanBytes(suggestion.input.0.len() as u64),
        count(suggestion.regions, "region")
    ));
    let entered = |(gap, regions): (&Gap, &u64)| match *regions < gap.regions {
        true => {
            ("enters", gaps::title(gap).text(format!(", {regions} of {} regions", gap.regions)))
        }
        false => ("enters", gaps::title(gap)),
    };
    let all = suggestion.gaps.iter().zip(&suggestion.regions_by_gap).map(entered);
    let mut details: Vec<_> = all.take(if in_full { usize::MAX } else { 2 }).collect();
    details.extend((suggestion.gaps.len() > details.len()).then(|| {
        ("and", count((suggestion.gaps.len() - details.len()) as u64, "more gap").into())
    }));
    doc.entry(head, details);
    let limit = if in_full { usize::MAX } else { SHOWN_LINES };
    doc.diff(format!(
        "@@ input\n{}@@ output\n{}",
        block(&suggestion.input.0, limit),
        block(&suggestion.output.0, limit)
    ));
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
