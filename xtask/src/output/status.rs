//! The state of the goldens after a test run, in words.

use camino::Utf8PathBuf;

use super::{Doc, Line, golden_edits};
use crate::model::report::GoldenStatus;
use crate::support::units::{HumanBytes, count};
use crate::workspace::config::Config;

const SHOWN: usize = 20;

pub fn tested(status: &GoldenStatus, config: &Config) -> Doc {
    let mut doc = Doc::default();
    let goldens = count(status.used as u64, "golden");
    doc.line(if status.passed {
        Line::new().strong("The tests passed").text(format!(", with {goldens}."))
    } else {
        Line::new()
            .alarm("Some tests failed")
            .text(format!("; cargo names them above. The run used {goldens}."))
    });
    doc.lines(what_is_counted(status));
    doc.lines(status.notes.iter().map(Line::from));
    doc.list(
        Line::from("Pending: new outputs that wait for ").command("review"),
        names(&status.pending),
        SHOWN,
    );
    doc.list(
        Line::from("Orphaned: goldens that no test owns, which ").command("prune").text(" deletes"),
        names(&status.orphaned),
        SHOWN,
    );
    doc.list(doubtful_heading(), names(&status.doubtful), SHOWN);
    let sizes = golden_edits::sizes(&status.oversized);
    doc.list(
        format!(
            "Goldens over {}, which few reviewers will read",
            HumanBytes(config.max_golden_bytes)
        ),
        sizes,
        SHOWN,
    );
    let tests = status
        .crowded
        .iter()
        .map(|(test, goldens)| Line::new().name(test).text(format!(" has {goldens}")));
    doc.list(
        format!(
            "More than {} in one test, where the first failure hides the rest",
            count(config.max_goldens_per_test as u64, "golden")
        ),
        tests,
        SHOWN,
    );
    doc.list("Ignored by git, so no other checkout will have them", names(&status.ignored), SHOWN);
    doc
}

pub fn pruned(status: &GoldenStatus, dry_run: bool) -> Doc {
    let mut doc = Doc::default();
    match status.orphaned.len() as u64 {
        _ if !status.passed => doc.line(
            Line::new()
                .alarm("Nothing was deleted:")
                .text(" some tests failed, so it is not known which goldens they use."),
        ),
        0 if status.doubtful.is_empty() => doc.line("No golden is orphaned."),
        0 => doc.line("No golden is sure to be orphaned."),
        number => doc.heading(format!(
            "{} {}",
            if dry_run { "Would delete" } else { "Deleted" },
            count(number, "orphaned golden")
        )),
    }
    doc.lines(names(&status.orphaned));
    doc.lines(what_is_counted(status));
    doc.list(doubtful_heading(), names(&status.doubtful), SHOWN);
    doc
}

/// Where none was used, the project may have goldens of another kind.
fn what_is_counted(status: &GoldenStatus) -> Option<Line> {
    let line = Line::from("Only goldcov's goldens and insta's snapshot files were looked for. ");
    (status.used == 0).then(|| line.command("coverage").text(" finds other kinds."))
}

fn doubtful_heading() -> Line {
    "Unused in this run, but kept: a test that did not run, or that computes a path, may own them"
        .into()
}

fn names(paths: &[Utf8PathBuf]) -> Vec<Line> {
    paths.iter().map(|path| Line::new().name(path)).collect()
}
