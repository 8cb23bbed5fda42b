//! The `.d` files in which rustc lists what it read for each crate.

use std::path::{Path, PathBuf};
use std::time::SystemTime;

use super::{crate_name, profile_folder};

/// One compilation of one crate.
pub struct DepInfo {
    /// Of the `.d` file.
    pub path: PathBuf,
    /// When the compiler had read the sources.
    pub written: SystemTime,
    /// The crate's root first. A relative path starts at the workspace's root.
    pub sources: Vec<PathBuf>,
    pub(crate) output: Output,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Output {
    Library,
    Executable,
    /// Only what `cargo check` makes.
    Metadata,
}

impl DepInfo {
    /// `None` if there is no such file.
    pub fn read(path: &Path) -> Option<Self> {
        let text = std::fs::read_to_string(path).ok()?;
        let (mut sources, mut output) = (Vec::new(), Output::Metadata);
        // A rule for each output comes first, and then an empty rule for each source.
        for line in text.lines().filter(|line| !line.starts_with('#')) {
            if let Some((made, _)) = line.split_once(": ") {
                match Path::new(made).extension().and_then(|extension| extension.to_str()) {
                    Some("d" | "rmeta") => {}
                    None | Some("exe") => output = Output::Executable,
                    Some(_) => output = Output::Library,
                }
            } else if let Some(source) = line.strip_suffix(':') {
                sources.push(source.replace(r"\ ", " ").into());
            }
        }
        let written = path.metadata().ok()?.modified().ok()?;
        Some(Self { path: path.to_owned(), written, sources, output })
    }

    /// Those of every crate that was built with the same profile as `binary`, in this build or before.
    pub fn all_beside(binary: &Path) -> Vec<Self> {
        let mut all = Vec::new();
        for folder in profile_folders(binary) {
            for part in ["deps", "build"] {
                let entries = walkdir::WalkDir::new(folder.join(part)).max_depth(4);
                for entry in entries.into_iter().flatten() {
                    let path = entry.path();
                    if path.extension().is_some_and(|extension| extension == "d")
                        && crate_name(path).is_some()
                    {
                        all.extend(Self::read(path));
                    }
                }
            }
        }
        all
    }
}

/// The paths that a package's build script asked to be run again for. With none, cargo runs it again
/// after a change to any file of the package, and the answer is `None`.
pub fn watched_by_build_script(binary: &Path, package: &str) -> Option<Vec<PathBuf>> {
    let mut outputs = Vec::new();
    for build in profile_folders(binary).iter().map(|folder| folder.join("build")) {
        // The two layouts of cargo's build folder.
        for unit in build.read_dir().into_iter().flatten().flatten() {
            if crate_name(&unit.path()) == Some(package) {
                outputs.push(unit.path().join("output"));
            }
        }
        for unit in build.join(package).read_dir().into_iter().flatten().flatten() {
            outputs.push(unit.path().join("run/stdout"));
        }
    }
    let mut watched: Option<Vec<PathBuf>> = None;
    for text in outputs.iter().flat_map(std::fs::read_to_string) {
        let directives =
            text.lines().filter_map(|line| line.strip_prefix("cargo:")?.split_once('='));
        for (name, value) in directives {
            match name.trim_start_matches(':') {
                "rerun-if-changed" => watched.get_or_insert_default().push(value.into()),
                "rerun-if-env-changed" => watched = Some(watched.unwrap_or_default()),
                _ => {}
            }
        }
    }
    watched
}

/// With `--target`, build scripts and proc macros are built one folder further up.
fn profile_folders(binary: &Path) -> Vec<PathBuf> {
    let Some(own) = profile_folder(binary) else { return Vec::new() };
    let for_host =
        own.ancestors().nth(2).zip(own.file_name()).map(|(target, name)| target.join(name));
    [own.to_owned()].into_iter().chain(for_host).collect()
}
