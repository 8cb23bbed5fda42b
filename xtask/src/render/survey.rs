//! The state of the goldens after a test run, in words.

use camino::Utf8PathBuf;

use super::{Doc, Line};
use crate::config::Config;
use crate::report::Survey;
use crate::units::{HumanBytes, count};

const SHOWN: usize = 20;

pub fn tested(survey: &Survey, config: &Config) -> Doc {
    let mut doc = Doc::default();
    let goldens = count(survey.used as u64, "golden");
    doc.line(match survey.passed {
        true => Line::new().strong("The tests passed").text(format!(", with {goldens}.")),
        false => Line::new()
            .alarm("Some tests failed")
            .text(format!("; cargo names them above. The run used {goldens}.")),
    });
    doc.lines(survey.notes.iter().map(Line::from));
    doc.list(
        Line::from("Pending; ").command("review").text(" goes through them"),
        names(&survey.pending),
        SHOWN,
    );
    doc.list(
        Line::from("Orphaned; ").command("prune").text(" deletes them"),
        names(&survey.orphaned),
        SHOWN,
    );
    doc.list(doubtful_heading(), names(&survey.doubtful), SHOWN);
    let sizes = survey
        .oversized
        .iter()
        .map(|(path, bytes)| Line::new().name(path).text(format!(" {}", HumanBytes(*bytes))));
    doc.list(
        format!("Over {}, which few reviewers will read", HumanBytes(config.max_golden_bytes)),
        sizes,
        SHOWN,
    );
    let tests = survey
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
    doc.list("Ignored by git, so no other checkout will have them", names(&survey.ignored), SHOWN);
    doc
}

pub fn pruned(survey: &Survey, dry_run: bool) -> Doc {
    let mut doc = Doc::default();
    match survey.orphaned.len() as u64 {
        _ if !survey.passed => doc.line(
            Line::new()
                .alarm("Nothing was deleted:")
                .text(" some tests failed, so it is not known which goldens they use."),
        ),
        0 => doc.line("No golden is orphaned."),
        number => doc.heading(format!(
            "{} {}",
            if dry_run { "Would delete" } else { "Deleted" },
            count(number, "orphaned golden")
        )),
    }
    doc.lines(names(&survey.orphaned));
    doc.list(doubtful_heading(), names(&survey.doubtful), SHOWN);
    doc
}

fn doubtful_heading() -> Line {
    "Unused in this run, but kept: a test that computes its golden's path may own them".into()
}

fn names(paths: &[Utf8PathBuf]) -> Vec<Line> {
    paths.iter().map(|path| Line::new().name(path)).collect()
}
