//! One suggestion, in words.

use goldcov::tool::excerpt;

use super::doc::{Detail, Labelled};
use super::{Doc, Line, gaps, mutants};
use crate::analysis::revision::insta_body;
use crate::model::report::{LeftToDo, Suggestion};
use crate::support::units::{HumanBytes, count};

pub const CAUTION: &str = "A suggestion's output is what the code does today, which may be wrong. Read it before you accept it.";
pub const COMPLAINT: &str =
    "what the test says of it, in another fixture's place and with an empty golden";
const SHOWN_LINES: usize = 6;
const SHOWN_GAINS: usize = 2;
const SHOWN_GOLDENS: usize = 2;

/// Its heading starts with `before`.
pub fn add(doc: &mut Doc, before: Line, suggestion: &Suggestion, detail: Detail) {
    doc.entry(before.then(head(suggestion)), details(suggestion, detail));
    let limit = detail.limit(SHOWN_LINES);
    let mut text = format!("@@ input\n{}", block(&suggestion.input.0, limit));
    for (golden, output) in suggestion.goldens().take(detail.limit(SHOWN_GOLDENS)) {
        let title = match suggestion.left_to_do {
            Some(LeftToDo::Goldens) => COMPLAINT,
            _ if suggestion.other_goldens.is_empty() => "output",
            _ => golden.as_str(),
        };
        text += &format!("@@ {title}\n{}", block(insta_body(&output.0), limit));
    }
    let hidden = suggestion.goldens().count().saturating_sub(detail.limit(SHOWN_GOLDENS));
    if hidden > 0 {
        text += &format!("@@ and {}\n", count(hidden as u64, "more golden"));
    }
    doc.diff(text);
}

pub fn head(suggestion: &Suggestion) -> Line {
    let gain = match (suggestion.mutants.len() as u64, suggestion.regions) {
        (0, 0) => "gains nothing".to_owned(),
        (0, regions) => format!("gains {}", count(regions, "region")),
        (mutants, _) => format!("catches {}", count(mutants, "mutant")),
    };
    let size = HumanBytes(suggestion.input.0.len() as u64);
    Line::new().name(&suggestion.fixture).text(format!(" ({size}) {gain}"))
}

pub fn details(suggestion: &Suggestion, detail: Detail) -> Vec<Labelled> {
    let (mut details, limit) = (Vec::new(), detail.limit(SHOWN_GAINS));
    for (gap, &regions) in suggestion.gaps.iter().zip(&suggestion.regions_by_gap).take(limit) {
        let part = if regions < gap.regions {
            format!(", {regions} of {} regions", gap.regions)
        } else {
            String::new()
        };
        details.push(("enters", gaps::title(gap).text(part)));
    }
    details.extend(
        suggestion.mutants.iter().take(limit).map(|mutant| ("catches", mutants::title(mutant))),
    );
    for (all, noun) in
        [(suggestion.gaps.len(), "more gap"), (suggestion.mutants.len(), "more mutant")]
    {
        if all > limit {
            details.push(("and", count((all - limit) as u64, noun).into()));
        }
    }
    if !suggestion.options.is_empty() {
        details.push(("with", Line::new().names(suggestion.options.keys())));
    }
    if suggestion.oversized {
        let bytes = suggestion.goldens().map(|(_, output)| output.0.len() as u64).sum();
        let warning =
            format!("its output has {}, which is too much to read with care", HumanBytes(bytes));
        details.push(("warning", Line::new().alarm(warning)));
    }
    details.extend(suggestion.left_to_do.map(|left| {
        match left {
            LeftToDo::Goldens => (
                "needs",
                Line::from("its golden, from you or from ")
                    .code("update-command")
                    .text(" in goldcov.toml"),
            ),
            LeftToDo::Failure => (
                "needs",
                Line::from("an edit of a test, as any new fixture would. ")
                    .names(&suggestion.failure),
            ),
            LeftToDo::Test => ("needs", "a test that names it, since none would find it".into()),
        }
    }));
    details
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
