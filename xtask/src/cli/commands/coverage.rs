//! `coverage`

use std::mem::ManuallyDrop;

use anyhow::Result;

use crate::base::Base;
use crate::cli::args::{self, Format};
use crate::cli::comparison::BaseComparison;
use crate::cli::context::Context;
use crate::cli::stdout::print;
use crate::cli::write_reports;
use crate::collect::import;
use crate::collect::measure::{MeasureOptions, Measurement};
use crate::exec::options::Writes;
use crate::forge::Job;
use crate::model::report::Report;
use crate::output::summary::summary;
use crate::output::{self, Detail, html};
use crate::review::evidence;
use crate::support::exit::Exit;
use crate::support::ui;

pub fn run(context: &Context, args: &args::Coverage) -> Result<Exit> {
    let folder = context.reports().keeping(args.from.iter().chain(&args.base_from));
    let mut comparison = BaseComparison::new(context, args)?;
    let mut head = if args.from.is_empty() {
        // A refusal should not cost a test run.
        folder.check(write_reports::NAMES)?;
        let measured = measure(context, args)?;
        comparison.read_changes()?;
        measured
    } else {
        import(context, args, comparison.read_changes()?)?
    };
    let mut report = comparison.report(&mut head)?;
    let evidence = evidence::load(&folder.path);
    for gaps in
        [&mut report.gaps].into_iter().chain(report.delta.as_mut().map(|delta| &mut delta.gaps))
    {
        evidence.apply(gaps, &head.sources);
    }

    let blobs = Job::from_env().ok().flatten().and_then(|job| job.blobs);
    let comment = output::comment::comment(&report, blobs.as_deref());
    write_reports::write(&context.project, &folder, &head.run, &report, &head.sources, &comment)?;
    if args.open
        && let Err(error) = opener::open_browser(folder.path.join(html::INDEX))
    {
        ui::warn(format_args!("cannot open a browser: {error}"));
    }
    let exit = exit_code(&report, args);
    // Freeing a large run piece by piece takes a while, and the process is about to end.
    let (report, _head) = (ManuallyDrop::new(report), ManuallyDrop::new(head));
    let report: &Report = &report;
    if args.all {
        context.finish(exit, report, || summary(report, Detail::All))
    } else if context.format == Format::Markdown {
        print(&comment)?;
        Ok(exit)
    } else {
        context.finish(exit, report, || summary(report, Detail::Brief))
    }
}

fn exit_code(report: &Report, args: &args::Coverage) -> Exit {
    if !report.tests.failed.is_empty() {
        Exit::TestsFailed
    } else if args.fail_on_lost && report.delta.as_ref().is_some_and(|delta| !delta.lost.is_empty())
    {
        Exit::LinesLost
    } else {
        Exit::Done
    }
}

fn measure(context: &Context, args: &args::Coverage) -> Result<Measurement> {
    let options = MeasureOptions {
        include_tests: args.include_tests,
        shard: args.partition,
        ..context.options(&args.running, &args.selection, Writes::AsUsual)
    };
    context.measurer(&context.work_folder()?, &options)?.measure()
}

fn import(context: &Context, args: &args::Coverage, base: Option<&Base>) -> Result<Measurement> {
    let project = &context.project;
    let mut run = import::import(project, &args.from)?;
    if let Some(base) = base {
        run = base.align_head(run)?.without(|path| project.config.excludes(path));
    }
    Ok(import::with_sources(project, run))
}
