//! What the totals leave out, in words.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use super::Line;
use crate::model::report::{Reason, Report, Unmeasured};
use crate::support::units::{count, name_some};

/// A sentence or two for each reason, with the size and the largest pieces.
pub fn sentences(report: &Report) -> Vec<String> {
    let mut by_reason = BTreeMap::<Reason, Vec<&Unmeasured>>::new();
    for code in &report.unmeasured {
        by_reason.entry(code.reason).or_default().push(code);
    }
    let mut sentences: Vec<_> =
        by_reason.into_iter().rev().map(|(reason, pieces)| of_reason(reason, pieces)).collect();
    if report.excluded_lines > 0 {
        let lines = count(report.excluded_lines, "line");
        sentences.push(format!("The totals leave out {lines} marked with LCOV_EXCL."));
    }
    sentences
}

/// Every piece, the largest first.
pub fn pieces(report: &Report) -> Vec<Line> {
    let mut pieces = Vec::from_iter(&report.unmeasured);
    pieces.sort_by_key(|code| Reverse(code.lines));
    let line = |code: &Unmeasured| piece(code).dim(format!(" ({})", count(code.lines, "line")));
    pieces.into_iter().map(line).collect()
}

/// Where some code is, and why it is not measured.
pub fn piece(code: &Unmeasured) -> Line {
    let place = match code.line {
        0 => Line::new().name(&code.file),
        first => Line::new().place(&code.file, first, code.end_line.max(first)),
    };
    place.in_function(code.function.as_deref()).text(match code.reason {
        Reason::NotCompiled => " was not compiled in this build",
        Reason::NoData => " has no coverage data",
        Reason::OtherPackage => " is in a package that this run does not measure",
        Reason::Outside => " is in a file outside the workspace's folder, which is not measured",
        Reason::Macro => " is in a macro, and has no coverage data",
        Reason::Constant => " is a constant, which the compiler computes",
        Reason::Declaration => " is a declaration, which has no code of its own to run",
        Reason::Unparsed => " could not be parsed as Rust",
        Reason::Embedded => " is data that the code embeds",
        Reason::BuildScript => " is in a build script, whose effect is not measured",
        Reason::Submodule => " is a submodule, whose lines are not compared",
        Reason::Untracked => " differs from the base, but git does not track it",
        Reason::EditedSince => " was edited after its tests were built",
    })
}

fn of_reason(reason: Reason, mut pieces: Vec<&Unmeasured>) -> String {
    pieces.sort_by_key(|code| Reverse(code.lines));
    let lines = count(pieces.iter().map(|code| code.lines).fold(0, u64::saturating_add), "line");
    let function = |code: &&Unmeasured| {
        format!("{} ({}:{})", code.function.as_deref().unwrap_or_default(), code.file, code.line)
    };
    let functions = |cause: &str| {
        format!(
            "The totals leave out {} for which rustc gave no data, as when {cause}: {}. That is {lines}.",
            count(pieces.len() as u64, "function"),
            name_some(&pieces.iter().map(function).collect::<Vec<_>>())
        )
    };
    match reason {
        Reason::NotCompiled => functions("a feature is off"),
        Reason::Macro => format!(
            "The totals leave out {lines} inside calls of macros, for which rustc gave no data: {}.",
            files(&pieces)
        ),
        Reason::Outside => format!(
            "The totals leave out {lines} in files that are outside the workspace's folder: {}.",
            files(&pieces)
        ),
        _ => functions("an attribute macro rewrites the body"),
    }
}

/// The files that have the most of these lines, each with their number.
fn files(pieces: &[&Unmeasured]) -> String {
    let mut sizes = BTreeMap::<_, u64>::new();
    for code in pieces {
        let size = sizes.entry(&code.file).or_default();
        *size = size.saturating_add(code.lines);
    }
    let mut sizes = Vec::from_iter(sizes);
    sizes.sort_by_key(|(_, lines)| Reverse(*lines));
    name_some(&sizes.iter().map(|(file, lines)| format!("{file} ({lines})")).collect::<Vec<_>>())
}
