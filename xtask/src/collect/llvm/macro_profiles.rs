//! The profiles that the workspace's proc macros leave while they run in the compiler.
//!
//! Cargo compiles only what has changed. So `hook/rustc_wrapper.rs` keeps the profiles of each crate in a store, under
//! the folder and stem of that crate's outputs, and replaces them whenever it is compiled.

#[path = "../../../hook/wrapper_names.rs"]
mod names;

use std::collections::HashSet;
use std::fs;
use std::io;
use std::path::{Path, PathBuf};

use anyhow::Result;
use camino::{Utf8Path, Utf8PathBuf};

use super::tools::{Tools, hook_version};
use crate::exec::build::Build;
use crate::support::digest::digest;
use crate::support::subprocess::stdout;
use crate::workspace::project::Project;
pub use names::BUILD_PROFILE_VAR;
use names::{OWN_STORE, TESTS_STORE};

const SOURCES: [(&str, &str); 2] = [
    ("rustc_wrapper.rs", include_str!("../../../hook/rustc_wrapper.rs")),
    ("wrapper_names.rs", include_str!("../../../hook/wrapper_names.rs")),
];

/// What rustc may put before and after the stem of an output.
const AFFIXES: [(&str, &str); 9] = [
    ("", ""),
    ("", ".exe"),
    ("", ".dll"),
    ("", ".wasm"),
    ("lib", ".rlib"),
    ("lib", ".rmeta"),
    ("lib", ".so"),
    ("lib", ".dylib"),
    ("lib", ".a"),
];

/// Changes with the wrapper's source.
pub fn wrapper_version() -> String {
    hook_version(&SOURCES)
}

/// The wrapper for the target folder `build`, which calls the wrapper `next`. It is compiled once.
pub fn wrapper(
    project: &Project,
    tools: &Tools,
    build: &Utf8Path,
    next: &str,
) -> Result<Utf8PathBuf> {
    let name = digest([&wrapper_version(), build.as_str(), next].concat().as_bytes());
    let program = build.join(format!("wrapper-{name}{}", std::env::consts::EXE_SUFFIX));
    if !program.exists() {
        let mut rustc = tools.rustc_for_hook(project, &SOURCES, &program)?;
        rustc.envs([("GOLDCOV_NEXT_WRAPPER", next), ("GOLDCOV_BUILD_FOLDER", build.as_str())]);
        stdout(rustc.arg("-Cstrip=debuginfo"))?;
    }
    Ok(program)
}

/// Those of the crates of `build`, whose target folder is `folder`. The store also has those of other builds.
pub fn profiles_of(build: &Build, folder: &Utf8Path) -> io::Result<Vec<PathBuf>> {
    if build.proc_macros.is_empty() {
        return Ok(Vec::new());
    }
    // Cargo reports a program by the name of a link that it has made, so paths cannot be compared.
    let identity = |file: &Path| {
        let about = file.metadata().ok()?;
        Some((about.len(), about.modified().ok()?))
    };
    let of_build: HashSet<_> =
        build.files.iter().filter_map(|file| identity(file.as_ref())).collect();
    let mut profiles = Vec::new();
    for Kept { profile, outputs } in kept_in(folder, OWN_STORE)? {
        if outputs.iter().filter_map(|output| identity(output)).any(|own| of_build.contains(&own)) {
            profiles.push(profile);
        }
    }
    Ok(profiles)
}

/// What a macro runs in a build that a test starts counts with that test, so the next run must compile it again.
pub fn discard_tests_builds(folder: &Utf8Path) -> io::Result<()> {
    for Kept { profile, outputs } in kept_in(folder, TESTS_STORE)? {
        for file in outputs.iter().chain([&profile]).filter(|file| file.is_file()) {
            fs::remove_file(file)?;
        }
    }
    Ok(())
}

struct Kept {
    profile: PathBuf,
    /// The files that rustc may have written in the run that left it.
    outputs: [PathBuf; AFFIXES.len()],
}

fn kept_in(folder: &Utf8Path, store: &str) -> io::Result<Vec<Kept>> {
    let (store, mut kept) = (folder.join(store), Vec::new());
    if !store.exists() {
        return Ok(kept);
    }
    for entry in ignore::WalkBuilder::new(&store).standard_filters(false).build() {
        let profile = entry.map_err(io::Error::other)?.into_path();
        if profile.is_file()
            && let Some(unit) = profile.parent().and_then(|unit| unit.strip_prefix(&store).ok())
        {
            let stem = unit.file_name().unwrap_or_default().display();
            let outputs = AFFIXES.map(|(prefix, suffix)| {
                folder.as_std_path().join(unit.with_file_name(format!("{prefix}{stem}{suffix}")))
            });
            kept.push(Kept { profile, outputs });
        }
    }
    Ok(kept)
}
