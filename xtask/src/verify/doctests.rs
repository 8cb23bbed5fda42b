//! Keeping the binaries of the copy's doctests, which rustdoc would delete, so that each is built once.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result};
use camino::Utf8PathBuf;
use goldcov::tool::Limits;

use super::runner::Stop;
use crate::exec::binary::TestBinary;
use crate::exec::build::Builder;
use crate::exec::launch::{Launch, runner_arguments};
use crate::support::exit::tool_failure;

/// Is set when this tool is started as the runner of a doctest. It has the number of the tool's own
/// arguments, and the folder in which to keep the binary.
pub const KEEP_VAR: &str = "GOLDCOV_KEEP_DOCTEST";

/// The file beside a kept binary that names the folder in which it runs.
const FOLDER_FILE: &str = "folder";
const BINARY_FILE: &str = if cfg!(windows) { "doctest.exe" } else { "doctest" };

/// Builds the doctests into `folder`. Each gets the environment of a test binary of its package.
pub fn build(
    builder: &Builder,
    env: &[(String, String)],
    tests: &[TestBinary],
    folder: &Path,
    stop: Stop,
) -> Result<Vec<TestBinary>> {
    let mut cargo = builder.cargo_doctests(env)?;
    cargo.env(KEEP_VAR, format!("{} {}", runner_arguments().count(), folder.display()));
    // It fails where a doctest should panic, since none is run.
    let limits = Limits { time: Duration::MAX, output_bytes: 0, stop_on_overflow: false };
    builder
        .project
        .process_group()
        .run_until(&mut cargo, &[], limits, &|| stop.is_due())
        .context(tool_failure!("cannot run cargo"))?;

    let mut doctests = Vec::new();
    for kept in folder.read_dir()? {
        let kept = Utf8PathBuf::try_from(kept?.path())?;
        let Ok(runs_in) = std::fs::read_to_string(kept.join(FOLDER_FILE)).map(PathBuf::from) else {
            continue;
        };
        let Some(like) = tests.iter().find(|test| test.launch.folder == runs_in).or(tests.first())
        else {
            continue;
        };
        let path = kept.join(BINARY_FILE);
        doctests.push(TestBinary {
            launch: Launch {
                executable: path.clone().into(),
                folder: runs_in,
                env: like.launch.env.clone(),
            },
            path,
            uses_libtest: like.uses_libtest,
            artifact: like.artifact.clone(),
            package: like.package.clone(),
            runner: like.runner.clone(),
        });
    }
    Ok(doctests)
}

/// What this tool does as the runner.
pub fn keep_doctest(setting: &str) -> Result<()> {
    let (own_arguments, folder) =
        setting.split_once(' ').context("the runner was given no folder")?;
    let binary: OsString = std::env::args_os()
        .nth(1 + own_arguments.parse::<usize>()?)
        .context("the runner was given no binary")?;
    let kept = tempfile::tempdir_in(folder)?.keep();
    std::fs::copy(binary, kept.join(BINARY_FILE))?;
    Ok(std::fs::write(
        kept.join(FOLDER_FILE),
        std::env::current_dir()?.as_os_str().as_encoded_bytes(),
    )?)
}
