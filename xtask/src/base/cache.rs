//! The runs that are kept so that a base need not be measured again.

use std::fs::{self, File};

use anyhow::{Context, Result};
use camino::{Utf8Path, Utf8PathBuf};
use cargo_metadata::Metadata;
use goldcov::tool::write_atomically;

use super::coverage::measure_checkout;
use crate::collect::coverage_json;
use crate::collect::llvm::tools::Tools;
use crate::collect::measure::MeasureOptions;
use crate::model::report::{Report, VERSION};
use crate::model::run::Run;
use crate::support::digest::digest;
use crate::support::ui;
use crate::workspace::git;
use crate::workspace::project::Project;

const CACHED_RUNS: usize = 8;

pub fn load_or_measure(
    project: &Project,
    metadata: &Metadata,
    tools: &Tools,
    options: &MeasureOptions,
    commit: &str,
) -> Result<Run> {
    let path = cache_file(project, metadata, tools, options, commit)?;
    match read_cached(&path) {
        Ok(Some(run)) => return Ok(run),
        Ok(None) => {}
        Err(error) => ui::warn(format_args!(
            "the cached base {path} cannot be used, so the base is measured again: {error:#}"
        )),
    }
    ui::status("Measuring", format_args!("the base, {commit:.12}, in a checkout of its own"));
    let mut run = measure_checkout(project, metadata, tools, options.clone(), commit)?;
    (run.info.commit, run.info.dirty) = (Some(commit.to_owned()), false);
    store_if_sound(&path, &run);
    Ok(run)
}

/// Keeps a run of a clean commit, so that a later change of that commit need not measure its base. `reports` is the
/// folder of the reports.
pub fn keep_as_base(
    project: &Project,
    metadata: &Metadata,
    tools: &Tools,
    options: &MeasureOptions,
    run: &Run,
    reports: &Utf8Path,
) -> Result<()> {
    let (Some(commit), false, None) = (&run.info.commit, run.info.dirty, run.info.shard) else {
        return Ok(());
    };
    let path = cache_file(project, metadata, tools, options, commit)?;
    // The tests may have updated a golden, and a new fixture is no change to a tracked file.
    let skipped = [&metadata.target_directory, reports].map(|folder| project.relative(folder));
    if !path.exists()
        && git::is_clean(&project.root, &skipped)
        && git::commit(&project.root, "HEAD").as_ref() == Some(commit)
    {
        store_if_sound(&path, run);
    }
    Ok(())
}

/// A failure may be a flake, which a cache would make permanent.
fn store_if_sound(path: &Utf8Path, run: &Run) {
    if run.failed().next().is_none()
        && let Err(error) = store(path, run)
    {
        ui::warn(format_args!("cannot cache the run as {path}: {error}"));
    }
}

/// Named by a digest of all that the base's coverage depends on.
fn cache_file(
    project: &Project,
    metadata: &Metadata,
    tools: &Tools,
    options: &MeasureOptions,
    commit: &str,
) -> Result<Utf8PathBuf> {
    let mut rustflags = Vec::new();
    for target in
        tools.cargo_config.build_target_for_config(options.run.selection.target.as_deref())?
    {
        rustflags
            .push(tools.cargo_config.rustflags(target).ok().flatten().unwrap_or_default().flags);
    }
    let key = (
        commit,
        git::prefix(&project.root),
        &tools.version,
        rustflags,
        options.flags(),
        project.config.text.replace("\r\n", "\n"),
        (env!("CARGO_PKG_VERSION"), goldcov::tool::protocol::VERSION),
    );
    let name =
        format!("goldcov/base-runs/{commit:.12}-{}.json", digest(&serde_json::to_vec(&key)?));
    Ok(metadata.target_directory.join(name))
}

/// The first line is a digest of the rest, since damage can leave valid JSON with wrong counts.
fn read_cached(path: &Utf8Path) -> Result<Option<Run>> {
    let Some(bytes) = goldcov::tool::read_if_present(path.as_ref())? else { return Ok(None) };
    let (_, json) = bytes
        .split_at_checked(17)
        .filter(|(stated, json)| *stated == format!("{}\n", digest(json)).as_bytes())
        .context("it is damaged")?;
    // Marks it as recently used. A cache that cannot be written is still good to read.
    let _ = File::options()
        .append(true)
        .open(path)
        .and_then(|file| file.set_modified(std::time::SystemTime::now()));
    coverage_json::read_run(json).map(Some)
}

fn store(path: &Utf8Path, run: &Run) -> std::io::Result<()> {
    let mut json = Vec::new();
    coverage_json::write(&mut json, &Report { version: VERSION, ..Report::default() }, run)?;
    write_atomically(path.as_ref(), &[digest(&json).as_bytes(), b"\n", &json].concat())?;
    let mut cached: Vec<_> = fs::read_dir(path.with_file_name(""))?
        .flatten()
        .filter_map(|entry| Some((entry.metadata().ok()?.modified().ok()?, entry.path())))
        .collect();
    cached.sort();
    cached.into_iter().rev().skip(CACHED_RUNS).try_for_each(|(_, old)| fs::remove_file(old))
}
