//! What the arguments say about the base: which commit it is, and where its run comes from.

use anyhow::{Context as _, Result, bail};
use clap::Parser;

use super::Context;
use crate::base::{Base, Suspects, load_or_measure};
use crate::forge::Job;
use crate::measure::{self, Executor, Instruments, Options, Rerunner};
use crate::report::Delta;
use crate::run::{Run, Test};
use crate::{cli, git, import, ui};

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
    load_or_measure(
        project,
        context.metadata()?,
        context.tools()?,
        &options(context, args, head_flags)?,
        &base.commit,
    )
    .with_context(|| format!("cannot measure the base, {:.12}", base.commit))
    .map(Some)
}

/// Takes the lines that tests run only by chance out of those that were lost or gained. Returns a
/// test that failed on the way.
pub fn check_chance(
    context: &Context,
    args: &cli::Coverage,
    delta: &mut Delta,
    [head, base]: [&Run; 2],
    instruments: Option<Instruments>,
) -> Result<Option<Test>> {
    let (project, suspects) = (&context.project, Suspects::of(delta, head, base));
    if suspects.is_empty() || project.manifest().is_none() {
        return Ok(None);
    }
    ui::status("Checking", "whether the tests lose or gain lines by chance");
    let options = Options { read_only: true, ..options(context, args, &head.origin.flags)? };
    let (tools, work) = (context.tools()?, context.work_folder()?);
    let instruments = match instruments {
        None if !args.from.is_empty() => {
            measure::instruments(project, context.metadata()?, tools, &work, &options)?
        }
        measured => measured,
    };
    let Some(instruments) = instruments else { return Ok(None) };
    let mut rerunner =
        Rerunner::new(Executor { project, work: &work, options: &options }, &instruments, tools);
    let flaky = suspects.check(delta, head, &mut rerunner)?;
    measure::show_failures(flaky.as_slice());
    Ok(flaky.map(|(test, _)| test))
}

/// Those that the head was measured with, here or before it was saved.
fn options(context: &Context, args: &cli::Coverage, head_flags: &[String]) -> Result<Options> {
    let saved = if args.from.is_empty() { None } else { Some(parse_saved(head_flags)?) };
    let like = saved.as_deref().unwrap_or(args);
    Ok(Options {
        include_tests: like.include_tests,
        ..context.options(&args.running, &like.selection)
    })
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
