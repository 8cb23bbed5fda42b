//! Measuring the base in a checkout of its own.

use anyhow::Result;
use camino::Utf8Path;
use cargo_metadata::Metadata;

use crate::collect::llvm::tools::Tools;
use crate::collect::measure::{MeasureOptions, measure_copy};
use crate::exec::options::{RunOptions, Writes};
use crate::model::run::Run;
use crate::support::ui;
use crate::workspace::copy::{Original, ProjectCopy};
use crate::workspace::project::Project;
use crate::workspace::work_folder::WorkFolder;

pub fn measure_checkout(
    project: &Project,
    metadata: &Metadata,
    tools: &Tools,
    mut options: MeasureOptions,
    reports: &Utf8Path,
    commit: &str,
) -> Result<Run> {
    // Cargo gives the same crates of two checkouts the same names, so they cannot share a target folder.
    let head = WorkFolder::claim(&metadata.target_directory, "goldcov")?;
    let work = WorkFolder::claim(&metadata.target_directory, "goldcov/base")?.borrowing_from(head);
    let original = Original {
        project,
        metadata,
        cargo_config: &tools.cargo_config,
        reports,
        commit: Some(commit),
    };
    let copy = ProjectCopy::new(&original, work)?;
    let flags = options.flags();
    // What the change adds has no coverage in the base.
    let mut run = match options.run.selection.within(&copy.metadata) {
        Some(selection) => {
            // Where the commit has no lock file, it gets today's, which may not fit it.
            let selection = selection.unlocked();
            options.run = RunOptions { selection, writes: Writes::Nothing, ..options.run };
            options.shard = None;
            measure_copy(&copy, tools, &options)?.run
        }
        None => Run::default(),
    };
    if run.failed().next().is_some() {
        ui::warn(format_args!("tests of the base did not pass. {}", copy.advice_on_failures()));
    }
    run.info.flags = flags;
    Ok(run)
}
