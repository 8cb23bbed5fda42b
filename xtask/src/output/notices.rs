//! The sentences about a run as a whole, which several outputs share.

use camino::Utf8Path;

use super::{Line, left_out};
use crate::model::report::Report;
use crate::support::units::{Percent, count, name_some};

/// At most this many failed tests are named.
const SHOWN_FAILURES: usize = 5;

pub fn headline(report: &Report) -> Line {
    let (tests, lines) = (&report.tests, report.totals.lines);
    let head = Line::new().strong(match lines.total {
        0 => "No code was measured".to_owned(),
        total => format!("{} of {} covered", Percent(lines.covered, total), count(total, "line")),
    });
    let head = head.text(match tests.total {
        0 if report.totals.regions.is_some() => ". No test ran.".to_owned(),
        0 => ".".to_owned(),
        total if lines.total == 0 => format!(" by {}.", count(total, "test")),
        total => format!(
            ", {} by golden tests. {} ran, {} of them golden.",
            Percent(lines.golden, lines.total),
            count(total, "test"),
            tests.golden
        ),
    });
    match ignored(report) {
        Some(sentence) => head.text(format!(" {sentence}")),
        None => head,
    }
}

pub fn ignored(report: &Report) -> Option<String> {
    let number = report.tests.ignored;
    (number > 0).then(|| format!("{} did not run.", count(number, "ignored test")))
}

pub const MUTANT_DEFINITION: &str = "A mutant is one small deliberate bug. It is caught if a test fails with it, and missed if the tests that reach it pass.";

/// What the report's own words mean, as far as it uses them.
pub fn definitions(report: &Report) -> Vec<Line> {
    let mut sentences = Vec::new();
    if report.tests.total > 0 {
        sentences.push("A golden test compares its output with a stored file, the golden. A fixture is such a test's input file.");
    }
    sentences.push(match report.totals.regions {
        Some(_) => "A region is a piece of code with no branch in it. A gap is uncovered code with one cause.",
        None => "A gap is uncovered code with one cause.",
    });
    if report.verify.as_ref().is_some_and(|verification| !verification.mutants.is_empty()) {
        sentences.push(MUTANT_DEFINITION);
    }
    sentences.into_iter().map(|sentence| Line::new().dim(sentence)).collect()
}

/// What the totals leave out, and what else a reader should know of how they were measured.
pub fn notes(report: &Report) -> Vec<String> {
    [caveats(report), remarks(report)].concat()
}

/// The notes without which the figures would mislead. No output folds them away.
pub fn caveats(report: &Report) -> Vec<String> {
    let mut caveats = report.uncounted.clone();
    caveats.extend(left_out::sentences(report));
    caveats
}

/// The other notes.
pub fn remarks(report: &Report) -> Vec<String> {
    let mut remarks = Vec::new();
    if !report.unread.is_empty() {
        let names: Vec<_> = report.unread.iter().map(ToString::to_string).collect();
        remarks.push(format!(
            "No test was seen to read {}, though tests read the files beside {}. {UNREAD_HINT}",
            name_some(&names),
            if names.len() == 1 { "it" } else { "them" }
        ));
    }
    if report.without_doctests {
        remarks.push("Doctests were not run.".to_owned());
    }
    remarks.extend(report.notes.iter().filter(|note| !report.uncounted.contains(note)).cloned());
    remarks
}

pub const UNREAD_HINT: &str = "If a macro such as rstest's #[files] lists the folder, touch the test's source, so that cargo builds it again.";

/// What went wrong.
pub fn alerts(report: &Report) -> Vec<Line> {
    let (failed, mut alerts) = (&report.tests.failed, Vec::new());
    if report.partial {
        let reason = match failed.len() {
            0 => "this is one shard of the tests".to_owned(),
            number => format!("{} did not pass", count(number as u64, "test")),
        };
        alerts.push(
            Line::new()
                .alarm("Partial report:")
                .text(format!(" {reason}, so the figures may be too low.")),
        );
    }
    for test in failed.iter().take(SHOWN_FAILURES) {
        alerts.push(Line::from("  ").name(&test.name).text(format!(" {}", test.outcome)));
    }
    if failed.len() > SHOWN_FAILURES {
        alerts.push(format!("  and {} more", failed.len() - SHOWN_FAILURES).into());
    }
    if let Some(reason) = &report.no_delta {
        alerts.push(Line::new().alarm("Not compared with the base:").text(format!(" {reason}.")));
    }
    alerts
}

pub fn changed_notice(changed: &[&Utf8Path]) -> Option<Line> {
    if changed.is_empty() {
        return None;
    }
    let line = Line::new()
        .alarm("The source has changed since this run:")
        .text(" ")
        .some_names(changed, 3);
    Some(line.text(". Run ").command("coverage").text(" again."))
}
