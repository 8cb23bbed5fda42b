//! Reading coverage that was measured elsewhere.

pub mod lcov;
mod section;
mod totals;

use std::fs::File;
use std::io::{BufRead, BufReader};

use anyhow::{Context, Result};
use camino::{Utf8Path, Utf8PathBuf};

use super::coverage_json;
use super::exclusions::without_marked_lines;
use super::measure::Measurement;
use crate::model::run::{Granularity, Run, merge};
use crate::support::ui;
use crate::support::units::count;
use crate::workspace::git;
use crate::workspace::project::Project;
use crate::workspace::sources::Sources;

/// Reads and merges LCOV files and saved runs, less the files that the configuration excludes.
pub fn import(project: &Project, paths: &[Utf8PathBuf]) -> Result<Run> {
    let read = |path: &Utf8PathBuf| {
        Ok((path.to_string(), read(project, path).with_context(|| format!("cannot read {path}"))?))
    };
    merge(paths.iter().map(read).collect::<Result<_>>()?)
}

/// Reads the source files of an imported run, and leaves out the lines that they mark.
pub fn with_sources(project: &Project, run: Run) -> Measurement {
    let mut sources = Sources::default();
    let paths = run.files.iter().map(|file| file.path.as_path());
    sources.load(project, paths.filter(|path| !run.secret_files.contains(*path)));
    let mut run = without_marked_lines(run, &sources);
    let changed = run.files.iter().filter(|file| sources.has_changed(file)).count();
    if changed > 0 {
        let files = count(changed as u64, "file");
        run.notes.push(format!(
            "The source has changed since this run, so the causes of gaps are unknown in {files}."
        ));
    }
    // LCOV does not say which source it is of, so it is taken to be of the present one.
    if run.granularity == Granularity::Lines {
        for file in run.files.iter_mut().filter(|file| file.digest.is_none()) {
            file.digest = sources.get(&file.path).map(|source| source.digest.clone());
        }
        if run.info.commit.is_none()
            && let Some(head) = git::head(&project.root)
        {
            (run.info.commit, run.info.dirty) = (Some(head.commit), head.dirty);
        }
    }
    Measurement { run, sources, roles: None, decoded: None }
}

fn read(project: &Project, path: &Utf8Path) -> Result<Run> {
    let mut input = BufReader::with_capacity(1 << 16, File::open(path)?);
    let start = input.fill_buf()?;
    if start
        .strip_prefix("\u{feff}".as_bytes())
        .unwrap_or(start)
        .trim_ascii_start()
        .starts_with(b"{")
    {
        coverage_json::check_size(input.get_ref())?;
        return Ok(coverage_json::read_run(input)?.without(|path| project.config.excludes(path)));
    }
    let mut run = lcov::read(input, |name| {
        Some(place(project, name)).filter(|path| !project.config.excludes(path))
    })?;
    for note in run.notes.drain(..) {
        ui::warn(format_args!("{path}: {note}"));
    }
    Ok(run)
}

/// The path that reports give a source file that LCOV names.
fn place(project: &Project, name: &str) -> Utf8PathBuf {
    let path = project.relative(Utf8Path::new(&name.replace('\\', "/")));
    // It may lead into the root through a symbolic link.
    if path.is_absolute() {
        project.inside(&path).map_or(path, |real| project.relative(&real))
    } else {
        path
    }
}
