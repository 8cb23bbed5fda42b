//! The profiles that the workspace's proc macros leave while they run in the compiler.
//!
//! Cargo compiles only what has changed. So `hook/rustc_wrapper.rs` keeps the profiles of each crate in a store, under
//! the folder and stem of that crate's outputs, and replaces them whenever it is compiled.

use std::collections::HashMap;
use std::fs;
use std::io;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use camino::{Utf8Path, Utf8PathBuf};

use super::tools::Tools;
use crate::exec::build::Build;
use crate::support::digest::digest;
use crate::support::exit::tool_failure;
use crate::support::subprocess::stdout;
use crate::workspace::project::Project;

pub const WRAPPER_SOURCE: &str = include_str!("../../../hook/rustc_wrapper.rs");
const STORE: &str = "macro-profiles";

/// What rustc may put before and after the stem of an output.
const AFFIXES: [(&str, &str); 8] = [
    ("", ""),
    ("", ".exe"),
    ("", ".dll"),
    ("", ".wasm"),
    ("lib", ".rlib"),
    ("lib", ".so"),
    ("lib", ".dylib"),
    ("lib", ".a"),
];

/// The wrapper for the target folder `build`, which calls the wrapper `next`. It is compiled once.
pub fn wrapper(
    project: &Project,
    tools: &Tools,
    build: &Utf8Path,
    next: &str,
) -> Result<Utf8PathBuf> {
    let name = digest([WRAPPER_SOURCE, build.as_str(), next].concat().as_bytes());
    let source = build.join(format!("wrapper-{name}.rs"));
    let program = source.with_extension(std::env::consts::EXE_EXTENSION);
    if !program.exists() {
        fs::write(&source, WRAPPER_SOURCE)
            .with_context(|| tool_failure!("cannot write {source}"))?;
        let mut rustc = tools.rustc(project);
        rustc.envs([
            ("GOLDCOV_NEXT_WRAPPER", next),
            ("GOLDCOV_BUILD_FOLDER", build.as_str()),
            ("GOLDCOV_STORE", build.join(STORE).as_str()),
        ]);
        if let Some(linker) = tools.cargo_config.linker(tools.cargo_config.host_triple()?)? {
            rustc.arg(format!("-Clinker={}", linker.display()));
        }
        rustc.args(["--edition=2021", "--crate-name=goldcov_wrapper", "-Cstrip=debuginfo"]);
        stdout(rustc.args(["-o", program.as_str(), source.as_str()]))?;
    }
    Ok(program)
}

/// Those of the crates of `build`, whose target folder is `folder`. The store also has those of other builds.
pub fn profiles_of(build: &Build, folder: &Utf8Path) -> io::Result<Vec<PathBuf>> {
    let store = folder.join(STORE);
    if build.proc_macros.is_empty() || !store.exists() {
        return Ok(Vec::new());
    }
    let mut by_length = HashMap::<_, Vec<_>>::new();
    for file in &build.files {
        by_length.entry(file.metadata()?.len()).or_default().push(file.as_std_path());
    }
    let is_of_build = |output: &Path| {
        let alike = output.metadata().ok().and_then(|about| by_length.get(&about.len()));
        alike.is_some_and(|files| files.iter().any(|file| is_copy_of(file, output)))
    };

    let mut profiles = Vec::new();
    for entry in ignore::WalkBuilder::new(&store).standard_filters(false).build() {
        let path = entry.map_err(io::Error::other)?.into_path();
        if path.is_file()
            && let Some(unit) = path.parent().and_then(|unit| unit.strip_prefix(&store).ok())
            && outputs(&folder.as_std_path().join(unit)).iter().any(|output| is_of_build(output))
        {
            profiles.push(path);
        }
    }
    Ok(profiles)
}

/// The files that rustc may have written, given their path less the affixes.
fn outputs(unit: &Path) -> [PathBuf; AFFIXES.len()] {
    let stem = unit.file_name().unwrap_or_default().display();
    AFFIXES.map(|(prefix, suffix)| unit.with_file_name(format!("{prefix}{stem}{suffix}")))
}

/// For two files of one length. Cargo reports a program by the name of a link or a copy that it has made.
fn is_copy_of(reported: &Path, output: &Path) -> bool {
    let changed_at = |file: &Path| file.metadata().and_then(|about| about.modified()).ok();
    changed_at(reported) == changed_at(output) || fs::read(reported).ok() == fs::read(output).ok()
}
