//! `coverage`

use anyhow::{Result, bail};

use super::Context;
use super::{base, reports};
use crate::base::Base;
use crate::exclusions::without_marked_lines;
use crate::exit::Exit;
use crate::forge::Job;
use crate::measure::{self, Measurement, Options};
use crate::render::html;
use crate::render::summary::{Rows, summary};
use crate::report::Report;
use crate::run::Grain;
use crate::sources::Sources;
use crate::units::count;
use crate::{cli, figures, git, import, render, ui};

pub fn run(context: &Context, args: &cli::Coverage) -> Result<Exit> {
    let project = &context.project;
    let out = context.out_folder()?.keeping(args.from.iter().chain(&args.base_from));
    // A refusal should not cost a test run.
    out.check(reports::NAMES)?;
    let mut no_delta = None;
    // A base that nobody asked for by name must not fail the job.
    let mut excuse = |error: anyhow::Error| {
        no_delta = Some(format!("{error:#}"));
        if args.base.is_some() { Err(error) } else { Ok(()) }
    };
    let job = Job::from_env().ok().flatten();
    let commit = match base::find(context, args) {
        // One CI script serves both requests and pushes, and a push has no base.
        Ok(None) if args.fail_on_lost && job.is_none() || !args.base_from.is_empty() => {
            bail!("--fail-on-lost and --base-from need --base REV, the commit to compare with")
        }
        Ok(commit) => commit,
        Err(error) => excuse(error).map(|()| None)?,
    };

    let measured = args.from.is_empty().then(|| measured(context, args)).transpose()?;
    let base = commit
        .map(|commit| Base::new(project, commit, &out.path))
        .transpose()
        .or_else(|error| excuse(error).map(|()| None))?;
    let Measurement { mut run, mut sources, product, instruments } =
        measured.map_or_else(|| imported(context, args, base.as_ref()), Ok)?;
    let mut report =
        Report { prefix: git::prefix(&project.root), ..figures::report(&run, &sources) };
    if let Some(base) = base {
        match base::run(context, args, &base, &run.origin.flags) {
            Ok(base_run) => {
                let mut delta =
                    base.compare(&run, &report, base_run.as_ref(), &mut sources, product.as_ref())?;
                if let Some(base_run) = &base_run
                    && let Some(flaky) = base::check_chance(
                        context,
                        args,
                        &mut delta,
                        [&run, base_run],
                        instruments,
                    )?
                {
                    let index = run.test_index(&flaky.name).expect("it is one of the run's");
                    run.tests[index] = flaky;
                    report = Report { prefix: report.prefix, ..figures::report(&run, &sources) };
                    delta = base.compare(
                        &run,
                        &report,
                        Some(base_run),
                        &mut sources,
                        product.as_ref(),
                    )?;
                }
                report.delta = Some(delta);
            }
            Err(error) if !args.base_from.is_empty() => return Err(error),
            Err(error) => excuse(error)?,
        }
    }
    report.no_delta = no_delta;

    let blobs = job.and_then(|job| job.blobs);
    let comment = render::comment::comment(&report, blobs.as_deref());
    reports::write(project, &out, &run, &report, &sources, &comment)?;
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
        run = base.align_head(run)?.without(|path| context.project.config.excludes(path));
    }
    let mut sources = Sources::default();
    let paths = run.files.iter().map(|file| file.path.as_path());
    sources.load(&context.project, paths.filter(|path| !run.secret_files.contains(*path)));
    let mut run = without_marked_lines(run, &sources);
    let changed = run.files.iter().filter(|file| sources.has_changed(file)).count();
    if changed > 0 {
        run.notes.push(format!(
            "The source has changed since this run, so gaps have no guards in {}.",
            count(changed as u64, "file")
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
    Ok(Measurement { run, sources, product: None, instruments: None })
}
