//! `coverage`

use std::io::Write;

use anyhow::{Result, bail};
use camino::Utf8Path;
use rayon::prelude::*;

use super::Context;
use super::delta::{self, Base};
use crate::exit::Exit;
use crate::forge::Job;
use crate::goldens::{pending, suggestions};
use crate::measure::{self, Measurement, Options};
use crate::out_folder::OutFolder;
use crate::render::html;
use crate::render::summary::{Rows, summary};
use crate::report::Report;
use crate::run::{Grain, Run};
use crate::sources::Sources;
use crate::{cli, git, import, render, report, saved, ui};

const LCOV: &str = "lcov.info";
const COBERTURA: &str = "cobertura.xml";

pub fn run(context: &Context, args: &cli::Coverage) -> Result<Exit> {
    let project = &context.project;
    let out = OutFolder::new(context.reports()?, args.from.iter().chain(&args.base_from));
    // A refusal should not cost a test run.
    out.check([saved::FILE_NAME, LCOV, COBERTURA, render::comment::FILE_NAME, html::INDEX])?;
    let mut no_delta = None;
    // A base that nobody asked for by name must not fail the job.
    let mut excuse = |error: anyhow::Error| {
        no_delta = Some(format!("{error:#}"));
        if args.base.is_some() { Err(error) } else { Ok(()) }
    };
    let job = Job::from_env().ok().flatten();
    let commit = match delta::find(context, args) {
        // One CI script serves both requests and pushes, and a push has no base.
        Ok(None) if args.fail_on_lost && job.is_none() || !args.base_from.is_empty() => {
            bail!("--fail-on-lost and --base-from need --base REV, the commit to compare with")
        }
        Ok(commit) => commit,
        Err(error) => excuse(error).map(|()| None)?,
    };

    let measured = args.from.is_empty().then(|| measured(context, args)).transpose()?;
    let base = commit
        .map(|commit| Base::new(context, commit))
        .transpose()
        .or_else(|error| excuse(error).map(|()| None))?;
    let Measurement { run, mut sources, test_files, .. } =
        measured.map_or_else(|| imported(context, args, base.as_ref()), Ok)?;
    let mut report = Report { prefix: git::prefix(&project.root), ..report::build(&run, &sources) };
    if let Some(base) = base {
        match base.run(context, args, &run.origin.flags) {
            Ok(base_run) => {
                report.delta = Some(base.compare(
                    context,
                    &run,
                    &report,
                    base_run.as_ref(),
                    &mut sources,
                    &test_files,
                )?)
            }
            Err(error) if !args.base_from.is_empty() => return Err(error),
            Err(error) => excuse(error)?,
        }
    }
    report.no_delta = no_delta;

    let blobs = job.and_then(|job| job.blobs);
    let comment = render::comment::comment(&report, blobs.as_deref());
    write(context, &out, &run, &report, &sources, &comment)?;
    if args.open
        && let Err(error) = opener::open_browser(out.path.join(html::INDEX))
    {
        ui::warn(format_args!("cannot open a browser: {error}"));
    }
    match context.global.format {
        cli::Format::Markdown if !args.all => super::print(&comment)?,
        _ => context.print(&report, || {
            summary(&report, if args.all { Rows::ALL } else { Rows::ONE_SCREEN })
        })?,
    }
    Ok(match &report.delta {
        _ if !report.tests.failed.is_empty() => Exit::TestsFailed,
        Some(delta) if args.fail_on_lost && !delta.lost.is_empty() => Exit::LinesLost,
        _ => Exit::Done,
    })
}

fn measured(context: &Context, args: &cli::Coverage) -> Result<Measurement> {
    let options = Options {
        include_tests: args.include_tests,
        partition: args.partition,
        ..context.options(&args.running, &args.selection)
    };
    measure::measure(
        &context.project,
        context.metadata()?,
        context.tools()?,
        &context.work_folder()?,
        &options,
    )
}

fn imported(context: &Context, args: &cli::Coverage, base: Option<&Base>) -> Result<Measurement> {
    let mut run = import::import(&context.project, &args.from)?;
    if let Some(base) = base {
        run = base.align(run)?.without(|file| context.project.config.excludes(&file.path));
    }
    let mut sources = Sources::default();
    sources.load(&context.project, run.files.iter().map(|file| file.path.as_path()));
    let changed = run
        .files
        .iter()
        .filter(|file| sources.get(&file.path).is_some() && sources.of(file).is_none())
        .count();
    if changed > 0 {
        run.notes.push(format!(
            "The source has changed since this run, so gaps have no guards in {}.",
            render::count(changed as u64, "file")
        ));
    }
    // LCOV does not say which source it is of, so it is taken to be of the present one.
    if run.grain == Grain::Lines {
        for file in run.files.iter_mut().filter(|file| file.digest.is_none()) {
            file.digest = sources.get(&file.path).map(|source| source.digest.clone());
        }
        if let Some(head) =
            run.origin.commit.is_none().then(|| git::head(&context.project.root)).flatten()
        {
            (run.origin.commit, run.origin.dirty) = (Some(head.commit), head.dirty);
        }
    }
    Ok(Measurement { run, sources, test_files: Default::default(), instruments: None })
}

fn write(
    context: &Context,
    out: &OutFolder,
    run: &Run,
    report: &Report,
    sources: &Sources,
    comment: &str,
) -> Result<()> {
    let project = &context.project;
    // GitLab finds the files by taking the project's folder off the front of this.
    let source =
        if std::env::var_os("CI_PROJECT_DIR").is_some() { project.root.as_str() } else { "." };
    let waiting = if suggestions::load(project, &out.path).is_empty() {
        Vec::new()
    } else {
        pending::find(project, &out.path)?
    };
    let staging = out.stage()?;
    let read = |path: &Utf8Path, limit: u64| {
        let real =
            project.inside(path).ok_or("It is missing or outside the root, so it is not shown.")?;
        if real.metadata().is_ok_and(|about| about.len() > limit) {
            return Err("It is too large to show here.");
        }
        std::fs::read(real).map_err(|_| "It cannot be read.")
    };
    let site = html::Site {
        title: project.root.file_name().unwrap_or("goldcov"),
        run,
        report,
        sources,
        suggestions: &waiting
            .iter()
            .filter(|waiting| waiting.outdated_by.is_none())
            .filter_map(pending::Waiting::suggestion)
            .collect::<Vec<_>>(),
        read: &read,
        write: &|name, content| staging.write(name, |out| out.write_all(content)),
    };
    let parts: [&(dyn Fn() -> Result<()> + Sync); 5] = [
        &|| site.write(),
        &|| staging.write(saved::FILE_NAME, |out| saved::write(out, report, run)),
        &|| staging.write(LCOV, |out| render::lcov::write(out, run)),
        &|| staging.write(COBERTURA, |out| render::cobertura::write(out, run, report, source)),
        &|| staging.write(render::comment::FILE_NAME, |out| out.write_all(comment.as_bytes())),
    ];
    parts.par_iter().try_for_each(|part| part())?;
    staging.commit()?;
    ui::status(
        "Wrote",
        format_args!("{}, and the other reports", project.relative(&out.path.join(html::INDEX))),
    );
    Ok(())
}
