//! `test` and `prune`

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Context as _, Result, bail};
use camino::{Utf8Path, Utf8PathBuf};
use goldcov::internal::Pending;
use goldcov::internal::protocol::{EVENTS_VAR, Event};
use serde::Serialize;

use super::Context;
use crate::cli::{self, Selection};
use crate::exit::{Exit, tool_failure};
use crate::goldens::{orphans, pending};
use crate::render::{Doc, HumanBytes, Line, count};
use crate::{events, git};

const SHOWN: usize = 20;

/// The state of the goldens after a test run.
#[derive(Serialize)]
struct Survey {
    passed: bool,
    used: usize,
    pending: Vec<Utf8PathBuf>,
    orphaned: Vec<Utf8PathBuf>,
    /// Unused, but a test might own them.
    doubtful: Vec<Utf8PathBuf>,
    /// With their sizes.
    oversized: BTreeMap<Utf8PathBuf, u64>,
    /// Tests with too many goldens, and how many.
    crowded: BTreeMap<String, usize>,
    ignored: Vec<Utf8PathBuf>,
}

pub fn test(context: &Context, selection: &Selection) -> Result<Exit> {
    let survey = survey(context, selection, false)?;
    context.print(&survey, || {
        let (mut doc, config) = (Doc::default(), &context.project.config);
        let verdict = if survey.passed {
            Line::new().strong("The tests passed")
        } else {
            Line::new().alarm("Some tests failed")
        };
        doc.line(verdict.text(format!(", with {}.", count(survey.used as u64, "golden"))));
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
        doc.list(
            "Ignored by git, so no other checkout will have them",
            names(&survey.ignored),
            SHOWN,
        );
        doc
    })?;
    Ok(if survey.passed { Exit::Done } else { Exit::TestsFailed })
}

pub fn prune(context: &Context, args: &cli::Prune) -> Result<Exit> {
    let survey = survey(context, &args.selection, true)?;
    for path in survey.orphaned.iter().filter(|_| !args.dry_run) {
        let golden = context.project.root.join(path);
        std::fs::remove_file(&golden)
            .and_then(|()| Pending::discard(golden.as_ref()))
            .with_context(|| tool_failure!("cannot delete {path}"))?;
    }
    context.print(&survey, || {
        let mut doc = Doc::default();
        match survey.orphaned.len() as u64 {
            0 => doc.line("No golden is orphaned."),
            number => doc.heading(format!(
                "{} {}",
                if args.dry_run { "Would delete" } else { "Deleted" },
                count(number, "orphaned golden")
            )),
        }
        doc.lines(names(&survey.orphaned));
        doc.list(doubtful_heading(), names(&survey.doubtful), SHOWN);
        doc
    })?;
    Ok(if survey.passed { Exit::Done } else { Exit::TestsFailed })
}

fn survey(context: &Context, selection: &Selection, read_only: bool) -> Result<Survey> {
    let project = &context.project;
    project.metadata()?;
    let cargo = |extra| {
        let mut cargo = project.cargo();
        cargo.args(["test", extra]).args(selection.cargo_args(true)).stdout(std::io::stderr());
        cargo
    };
    // Cargo gives a failed build and a failed test the same exit code.
    if !cargo("--no-run").status().context(tool_failure!("cannot run cargo"))?.success() {
        bail!(tool_failure!("the build failed. Fix the errors above and run this again"));
    }
    let log =
        tempfile::NamedTempFile::new().context(tool_failure!("cannot make a temporary file"))?;
    let mut tests = cargo("--no-fail-fast");
    tests
        .arg("--")
        .args(&selection.test_args)
        .env(EVENTS_VAR, log.path())
        .envs(read_only.then_some(("UPDATE_GOLDEN", "0")));
    let passed = tests.status().context(tool_failure!("cannot run cargo"))?.success();
    let events = events::read(log.path())?;

    let mut by_test = BTreeMap::<_, BTreeSet<Utf8PathBuf>>::new();
    for event in &events {
        if let Event::Compared(comparison) = event {
            by_test
                .entry((&comparison.test, comparison.process))
                .or_default()
                .insert(project.shown(&comparison.golden));
        }
    }
    let used: BTreeSet<&Utf8Path> = by_test.values().flatten().map(AsRef::as_ref).collect();
    let sizes = used.iter().filter_map(|path| {
        Some((path.to_path_buf(), project.root.join(path).metadata().ok()?.len()))
    });
    let unused = orphans::find(project, &events, context.reports()?.as_ref());
    // When only some tests ran, most goldens are unused, and that says nothing.
    let whole = passed
        && selection.test_args.is_empty()
        && selection
            .cargo_args(true)
            .iter()
            .all(|flag| flag == "--workspace" || flag.contains("features"));
    Ok(Survey {
        passed,
        used: used.len(),
        pending: pending::find(project, &context.reports()?)?
            .into_iter()
            .map(|waiting| waiting.revision.path)
            .collect(),
        orphaned: unused.orphans.iter().map(|path| project.shown(path)).collect(),
        doubtful: unused
            .doubtful
            .iter()
            .filter(|_| whole)
            .map(|path| project.shown(path))
            .collect(),
        oversized: sizes.filter(|(_, bytes)| *bytes > project.config.max_golden_bytes).collect(),
        crowded: by_test
            .iter()
            .filter(|(_, goldens)| goldens.len() > project.config.max_goldens_per_test)
            .map(|((test, _), goldens)| ((*test).clone(), goldens.len()))
            .collect(),
        ignored: git::ignored(
            &project.root,
            &used.into_iter().filter(|path| path.is_relative()).collect::<Vec<_>>(),
        ),
    })
}

fn doubtful_heading() -> Line {
    "Unused in this run, but kept: a test that computes its golden's path may own them".into()
}

fn names(paths: &[Utf8PathBuf]) -> Vec<Line> {
    paths.iter().map(|path| Line::new().name(path)).collect()
}
