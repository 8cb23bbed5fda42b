//! `test` and `prune`

use std::io;
use std::path::Path;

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
            delete(context.project.root.join(path).as_ref())
                .with_context(|| tool_failure!("cannot delete {path}"))?;
        }
    }
    context.finish(exit_code(&status), &status, || output::status::pruned(&status, args.dry_run))
}

/// With the files that belong to it.
fn delete(golden: &Path) -> io::Result<()> {
    if golden.extension() == Some("snap".as_ref()) {
        return review::insta::remove(golden);
    }
    std::fs::remove_file(golden)?;
    Pending::discard(golden)
}

fn run_tests(context: &Context, selection: &Selection, writes: Writes) -> Result<GoldenStatus> {
    let metadata = context.metadata()?;
    let run = plain_test::run(&context.project, metadata, selection, writes)?;
    let reports = context.reports().path;
    review::status::of(&context.project, metadata, &reports, &run, selection.is_whole())
}

fn exit_code(status: &GoldenStatus) -> Exit {
    if status.passed { Exit::Done } else { Exit::TestsFailed }
}
