//! What the arguments say about the base: which commit it is, and where its run comes from.

use anyhow::{Context as _, Result, bail};
use clap::Parser;

use super::Context;
use crate::base::{Base, load_or_measure};
use crate::forge::Job;
use crate::measure::Options;
use crate::run::Run;
use crate::{cli, git, import};

/// The base that was asked for or, in a request's job, found. `None` if there is none to look for.
pub fn find(context: &Context, args: &cli::Coverage) -> Result<Option<String>> {
    let root = &context.project.root;
    if let Some(revision) = &args.base {
        return named(context, revision).map(Some);
    }
    let job = Job::from_env()?.filter(|_| args.partition.is_none());
    job.and_then(|job| {
        job.target.as_ref().map(|target| git::request_base(root, job.head.as_deref(), target))
    })
    .transpose()
}

/// The commit that `--base` stands for.
pub fn named(context: &Context, revision: &str) -> Result<String> {
    git::merge_base(&context.project.root, revision)
        .with_context(|| format!("cannot use --base {revision}"))
}

/// The base's coverage, measured as the head's was. `None` if there is no means to get it.
pub fn run(
    context: &Context,
    args: &cli::Coverage,
    base: &Base,
    head_flags: &[String],
) -> Result<Option<Run>> {
    let project = &context.project;
    if !args.base_from.is_empty() {
        let run = import::import(project, &args.base_from)?;
        return base.align(run).context("cannot use --base-from").map(Some);
    }
    if project.manifest().is_none() {
        return Ok(None);
    }
    let saved = (!args.from.is_empty()).then(|| parse_saved(head_flags)).transpose()?;
    let like = saved.as_deref().unwrap_or(args);
    let options = Options {
        include_tests: like.include_tests,
        ..context.options(&args.running, &like.selection)
    };
    load_or_measure(project, context.metadata()?, context.tools()?, &options, &base.commit)
        .with_context(|| format!("cannot measure the base, {:.12}", base.commit))
        .map(Some)
}

fn parse_saved(flags: &[String]) -> Result<Box<cli::Coverage>> {
    let words = ["goldcov", "coverage"].into_iter().chain(flags.iter().map(String::as_str));
    match cli::Cli::try_parse_from(words).map(|cli| cli.command) {
        Ok(cli::Command::Coverage(args)) => Ok(args),
        _ => bail!(
            "the saved run was measured with flags that this version does not know: {}",
            flags.join(" ")
        ),
    }
}
