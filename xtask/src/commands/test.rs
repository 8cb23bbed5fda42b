//! `test` and `prune`

use anyhow::{Context as _, Result, bail};
use goldcov::internal::protocol::EVENTS_VAR;
use goldcov::internal::{Pending, ProcessGroup};

use super::Context;
use crate::cli::{self, Selection};
use crate::events;
use crate::exit::{Exit, tool_failure};
use crate::goldens::survey;
use crate::render;
use crate::report::Survey;

pub fn test(context: &Context, selection: &Selection) -> Result<Exit> {
    let survey = survey(context, selection, false)?;
    context.print(&survey, || render::survey::tested(&survey, &context.project.config))?;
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
    context.print(&survey, || render::survey::pruned(&survey, args.dry_run))?;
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
    if !succeeds(&mut cargo("--no-run"))? {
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
    let passed = succeeds(&mut tests)?;
    let events = events::read(log.path())?;

    survey::of(project, &context.reports()?, &events, passed, selection.is_whole())
}

/// Runs cargo so that neither it nor a test outlives this process.
fn succeeds(cargo: &mut std::process::Command) -> Result<bool> {
    let mut group = ProcessGroup::default();
    let status = group.spawn(cargo).and_then(|mut child| child.wait());
    Ok(status.context(tool_failure!("cannot run cargo"))?.success())
}
