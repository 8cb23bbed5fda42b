//! The coverage of the base: from the cache, or measured in a checkout of its own.

use std::fs::{self, File};

use anyhow::{Context, Result, bail};
use camino::Utf8Path;
use cargo_metadata::Metadata;
use goldcov::internal::write_atomically;

use crate::measure::{Options, Tools, measure};
use crate::project::Project;
use crate::report::{Report, VERSION};
use crate::run::{Run, digest};
use crate::work_folder::WorkFolder;
use crate::{git, saved, ui};

const CACHED_RUNS: usize = 8;

pub fn load_or_measure(
    project: &Project,
    metadata: &Metadata,
    tools: &Tools,
    options: &Options,
    commit: &str,
) -> Result<Run> {
    let rustflags = tools
        .cargo_config
        .build_target_for_config(options.target.as_deref())?
        .iter()
        .map(|target| tools.cargo_config.rustflags(target).ok().flatten().unwrap_or_default().flags)
        .collect::<Vec<_>>();
    let key = (
        commit,
        git::prefix(&project.root),
        &tools.version,
        rustflags,
        options.flags(),
        project.config.text.replace("\r\n", "\n"),
        (env!("CARGO_PKG_VERSION"), goldcov::internal::protocol::VERSION),
    );
    let folder = metadata.target_directory.join("goldcov/base-runs");
    let path = folder.join(format!("{commit:.12}-{}.json", digest(&serde_json::to_vec(&key)?)));
    match read_cached(&path) {
        Ok(Some(run)) => return Ok(run),
        Ok(None) => {}
        Err(error) => ui::warn(format_args!(
            "the cached base {path} is of no use, and is measured again: {error:#}"
        )),
    }

    ui::status("Measuring", format_args!("the base, {commit:.12}, in a checkout of its own"));
    // Cargo gives the same crates of two checkouts the same names, so they cannot share a target folder.
    let work = WorkFolder::claim(&metadata.target_directory, "goldcov/base")?;
    let checkout = git::Checkout::new(&project.root, commit, &work.path.join("checkout"))?;
    if !checkout.root.join("Cargo.toml").is_file() {
        bail!("that commit has no {}", git::prefix(&project.root).join("Cargo.toml"));
    }
    for dependency in metadata
        .packages
        .iter()
        .flat_map(|package| &package.dependencies)
        .filter_map(|dependency| dependency.path.as_ref())
    {
        checkout
            .link(dependency)
            .with_context(|| format!("cannot link {dependency} beside the base"))?;
    }
    let mut options = Options { read_only: true, partition: None, ..options.clone() };
    let (lock, own_lock) = (project.root.join("Cargo.lock"), checkout.root.join("Cargo.lock"));
    // With no lock file in git, the head's keeps both sides on the same dependencies.
    if lock.is_file() && !own_lock.exists() {
        fs::copy(lock, own_lock)?;
        options.cargo_args.retain(|flag| flag != "--locked");
        options
            .cargo_args
            .iter_mut()
            .filter(|flag| *flag == "--frozen")
            .for_each(|flag| *flag = "--offline".to_owned());
    }
    let base = project.moved_to(checkout.root.clone());
    let mut run = measure(&base, &base.metadata()?, tools, &work, &options)?.run;
    (run.origin.commit, run.origin.dirty) = (Some(commit.to_owned()), false);
    // A failure may be a flake, which a cache would make permanent.
    if run.failed().next().is_none()
        && let Err(error) = store(&folder, &path, &run)
    {
        ui::warn(format_args!("cannot cache the base in {folder}: {error}"));
    }
    Ok(run)
}

/// The first line is a digest of the rest, since damage can leave valid JSON with wrong counts.
fn read_cached(path: &Utf8Path) -> Result<Option<Run>> {
    let Some(bytes) = goldcov::internal::read_if_present(path.as_ref())? else { return Ok(None) };
    let (_, json) = bytes
        .split_at_checked(17)
        .filter(|(stated, json)| *stated == format!("{}\n", digest(json)).as_bytes())
        .context("it is damaged")?;
    // Marks it as recently used. A cache that cannot be written is still good to read.
    let _ = File::options()
        .append(true)
        .open(path)
        .and_then(|file| file.set_modified(std::time::SystemTime::now()));
    saved::read_run(json).map(Some)
}

fn store(folder: &Utf8Path, path: &Utf8Path, run: &Run) -> std::io::Result<()> {
    let mut json = Vec::new();
    saved::write(&mut json, &Report { version: VERSION, ..Report::default() }, run)?;
    write_atomically(path.as_ref(), &[digest(&json).as_bytes(), b"\n", &json].concat())?;
    let mut cached: Vec<_> = fs::read_dir(folder)?
        .flatten()
        .filter_map(|entry| Some((entry.metadata().ok()?.modified().ok()?, entry.path())))
        .collect();
    cached.sort();
    cached.into_iter().rev().skip(CACHED_RUNS).try_for_each(|(_, old)| fs::remove_file(old))
}
