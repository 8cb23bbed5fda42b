//! Reading coverage that was measured elsewhere.

pub mod lcov;
mod section;

use std::fs::File;
use std::io::{BufRead, BufReader};

use anyhow::{Context, Result};
use camino::{Utf8Path, Utf8PathBuf};

use crate::project::Project;
use crate::run::{Run, merge};
use crate::{saved, ui};

/// Reads and merges LCOV files and saved runs, less the files that the configuration excludes.
pub fn import(project: &Project, paths: &[Utf8PathBuf]) -> Result<Run> {
    let read = |path: &Utf8PathBuf| {
        Ok((path.to_string(), read(project, path).with_context(|| format!("cannot read {path}"))?))
    };
    merge(paths.iter().map(read).collect::<Result<_>>()?)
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
        saved::check_size(input.get_ref())?;
        return Ok(saved::read_run(input)?.without(|path| project.config.excludes(path)));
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
