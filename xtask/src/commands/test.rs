//! `test` and `prune`

use anyhow::{Context as _, Result};
use goldcov::internal::Pending;

use super::Context;
use crate::cli::{self, Selection};
use crate::exit::{Exit, tool_failure};
use crate::goldens::survey;
use crate::plain_test::{self, Goldens};
use crate::render;
use crate::report::Survey;

pub fn test(context: &Context, selection: &Selection) -> Result<Exit> {
    let survey = survey(context, selection, Goldens::AsAsked)?;
    context.print(&survey, || render::survey::tested(&survey, &context.project.config))?;
    Ok(if survey.passed { Exit::Done } else { Exit::TestsFailed })
}

pub fn prune(context: &Context, args: &cli::Prune) -> Result<Exit> {
    let survey = survey(context, &args.selection, Goldens::ReadOnly)?;
    for path in survey.orphaned.iter().filter(|_| !args.dry_run) {
        let golden = context.project.root.join(path);
        std::fs::remove_file(&golden)
            .and_then(|()| Pending::discard(golden.as_ref()))
            .with_context(|| tool_failure!("cannot delete {path}"))?;
    }
    context.print(&survey, || render::survey::pruned(&survey, args.dry_run))?;
    Ok(if survey.passed { Exit::Done } else { Exit::TestsFailed })
}

fn survey(context: &Context, selection: &Selection, goldens: Goldens) -> Result<Survey> {
    let project = &context.project;
    let run = plain_test::run(
        project,
        context.metadata()?,
        &selection.cargo_args(true),
        &selection.test_args,
        goldens,
    )?;
    survey::of(project, &context.reports()?, &run.events, run.passed, selection.is_whole())
}
