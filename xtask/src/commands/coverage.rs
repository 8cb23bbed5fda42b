//! `coverage`

use anyhow::Result;

use super::Context;
use crate::exit::Exit;
use crate::measure::{self, Measurement, Options, Tools};
use crate::out_folder::OutFolder;
use crate::render::summary::{Rows, summary};
use crate::run::{Grain, Run};
use crate::sources::Sources;
use crate::work_folder::WorkFolder;
use crate::{cli, import, render, report, saved, ui};

const LCOV: &str = "lcov.info";

pub fn run(context: &Context, args: &cli::Coverage) -> Result<Exit> {
    let project = &context.project;
    let out = OutFolder::new(context.reports()?, &args.from);
    // A refusal should not cost a test run.
    out.check([saved::FILE_NAME, LCOV])?;

    let (run, sources) = if args.from.is_empty() {
        let options = Options {
            include_tests: args.include_tests,
            partition: args.partition,
            ..context.options(&args.running, &args.selection)
        };
        let metadata = project.metadata()?;
        let tools = Tools::find(project, false)?;
        let work = WorkFolder::claim(metadata.target_directory.join("goldcov"))?;
        let Measurement { run, sources, .. } =
            measure::measure(project, &metadata, &tools, &work, &options)?;
        (run, sources)
    } else {
        imported(context, args)?
    };
    let report = report::build(&run, &sources);

    let staging = out.stage()?;
    staging.write(saved::FILE_NAME, |out| saved::write(out, &report, &run))?;
    staging.write(LCOV, |out| render::lcov::write(out, &run))?;
    staging.commit()?;
    ui::status("Wrote", project.relative(&out.path));

    context
        .print(&report, || summary(&report, if args.all { Rows::ALL } else { Rows::ONE_SCREEN }))?;
    Ok(if report.tests.failed.is_empty() { Exit::Done } else { Exit::TestsFailed })
}

fn imported(context: &Context, args: &cli::Coverage) -> Result<(Run, Sources)> {
    let mut run = import::import(&context.project, &args.from)?;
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
    if run.grain == Grain::Lines {
        // LCOV does not say which source it is of, so it is taken to be of the present one.
        for file in run.files.iter_mut().filter(|file| file.digest.is_none()) {
            file.digest = sources.get(&file.path).map(|source| source.digest.clone());
        }
    }
    Ok((run, sources))
}
