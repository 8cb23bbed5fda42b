//! Measuring the base in a checkout of its own.

use std::fs;

use anyhow::{Context, Result, bail};
use cargo_metadata::Metadata;

use crate::collect::llvm::tools::Tools;
use crate::collect::measure::{MeasureOptions, Measurer};
use crate::exec::options::{RunOptions, Writes};
use crate::model::run::Run;
use crate::workspace::git;
use crate::workspace::project::Project;
use crate::workspace::work_folder::WorkFolder;

pub fn measure_checkout(
    project: &Project,
    metadata: &Metadata,
    tools: &Tools,
    mut options: MeasureOptions,
    commit: &str,
) -> Result<Run> {
    // Cargo gives the same crates of two checkouts the same names, so they cannot share a target folder.
    let head = WorkFolder::claim(&metadata.target_directory, "goldcov")?;
    let work = WorkFolder::claim(&metadata.target_directory, "goldcov/base")?.borrowing_from(head);
    let checkout = git::Checkout::new(&project.root, commit, &work.path.join("checkout"))?;
    if !checkout.root.join("Cargo.toml").is_file() {
        bail!("that commit has no {}", git::prefix(&project.root).join("Cargo.toml"));
    }
    let dependencies = metadata.packages.iter().flat_map(|package| &package.dependencies);
    for folder in dependencies.filter_map(|dependency| dependency.path.as_ref()) {
        checkout.link(folder).with_context(|| format!("cannot link {folder} beside the base"))?;
    }
    // With no lock file in git, the head's keeps both sides on the same dependencies.
    let (lock, own_lock) = (project.root.join("Cargo.lock"), checkout.root.join("Cargo.lock"));
    if lock.is_file() && !own_lock.exists() {
        fs::copy(lock, own_lock)?;
        options.run.selection = options.run.selection.unlocked();
    }
    let base = project.moved_to(checkout.root.clone());
    let (metadata, flags) = (base.metadata()?, options.flags());
    // What the change adds has no coverage in the base.
    let mut run = match options.run.selection.within(&metadata) {
        Some(selection) => {
            options.run = RunOptions { selection, writes: Writes::Nothing, ..options.run };
            options.shard = None;
            Measurer { project: &base, metadata: &metadata, tools, work: &work, options: &options }
                .measure()?
                .run
        }
        None => Run::default(),
    };
    run.info.flags = flags;
    Ok(run)
}
