//! `test` and `prune`

use anyhow::{Context as _, Result};
use goldcov::tool::Pending;

use crate::cli::args;
use crate::cli::context::Context;
use crate::exec::options::Writes;
use crate::exec::plain_test;
use crate::exec::selection::Selection;
use crate::model::report::GoldenStatus;
use crate::support::exit::{Exit, tool_failure};
use crate::{output, review};

pub fn test(context: &Context, selection: &Selection) -> Result<Exit> {
    let status = run_tests(context, selection, Writes::AsUsual)?;
    let config = &context.project.config;
    context.finish(exit_code(&status), &status, || output::status::tested(&status, config))
}

pub fn prune(context: &Context, args: &args::Prune) -> Result<Exit> {
    let status = run_tests(context, &args.selection, Writes::Nothing)?;
    if !args.dry_run {
        for path in &status.orphaned {
            let golden = context.project.root.join(path);
            std::fs::remove_file(&golden)
                .and_then(|()| Pending::discard(golden.as_ref()))
                .with_context(|| tool_failure!("cannot delete {path}"))?;
        }
    }
    context.finish(exit_code(&status), &status, || output::status::pruned(&status, args.dry_run))
}

fn run_tests(context: &Context, selection: &Selection, writes: Writes) -> Result<GoldenStatus> {
    let run = plain_test::run(&context.project, context.metadata()?, selection, writes)?;
    review::status::of(
        &context.project,
        &context.reports().path,
        &run.events,
        run.passed,
        selection.is_whole(),
    )
}

fn exit_code(status: &GoldenStatus) -> Exit {
    if status.passed { Exit::Done } else { Exit::TestsFailed }
}
