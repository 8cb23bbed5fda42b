//! The folders, such as `target/debug`, in which cargo keeps its records of a test's build.

use std::env;
use std::path::{Path, PathBuf};

use super::dep_info::DepInfo;
use super::workspace::Workspace;
use super::{crate_name, profile_folder};

/// The variable in which cargo gives tests the folders of their shared libraries.
const LIBRARY_PATH_VAR: &str = if cfg!(windows) {
    "PATH"
} else if cfg!(target_os = "macos") {
    "DYLD_FALLBACK_LIBRARY_PATH"
} else {
    "LD_LIBRARY_PATH"
};

pub struct BuildFolders(Vec<PathBuf>);

/// What makes cargo run a package's build script again.
#[derive(Default)]
pub struct Watched {
    /// Relative to the package.
    pub paths: Vec<PathBuf>,
    /// Whether the script names nothing, so that any file of the package does.
    pub whole_package: bool,
}

impl BuildFolders {
    pub fn of_test(binary: &Path) -> Self {
        Self::with_host(profile_folder(binary))
    }

    /// Of the doctest that this process is. rustdoc builds it elsewhere, so its own path says nothing.
    pub fn of_doctest(workspace: &Workspace) -> Self {
        let libraries = env::var_os(LIBRARY_PATH_VAR).unwrap_or_default();
        let named = env::split_paths(&libraries)
            .find_map(|folder| profile_folder(&folder).map(Path::to_owned));
        let usual = workspace.build_folder().join("debug");
        Self::with_host(Some(&named.unwrap_or(usual)))
    }

    /// Those of every profile and platform in which the workspace's own files are built, by cargo or for coverage.
    #[cfg(feature = "tool")]
    pub fn of_workspace(workspace: &Workspace) -> Self {
        let tops =
            [workspace.build_folder().to_owned(), workspace.build_folder().join("goldcov/build")];
        let folders = tops.iter().flat_map(|top| walkdir::WalkDir::new(top).max_depth(2)).flatten();
        let is_profile = |path: &PathBuf| profile_folder(path) == Some(path);
        Self(folders.map(walkdir::DirEntry::into_path).filter(is_profile).collect())
    }

    /// With `--target`, build scripts and proc macros are built one folder further up.
    fn with_host(own: Option<&Path>) -> Self {
        let for_host = own.and_then(|own| Some(own.ancestors().nth(2)?.join(own.file_name()?)));
        Self(own.map(Path::to_owned).into_iter().chain(for_host).collect())
    }

    /// Every crate that was compiled there, in this build or before.
    pub fn crates(&self) -> Vec<DepInfo> {
        let parts = self.0.iter().flat_map(|folder| [folder.join("deps"), folder.join("build")]);
        parts
            .flat_map(|part| walkdir::WalkDir::new(part).max_depth(4))
            .flatten()
            .filter(|entry| entry.path().extension().is_some_and(|extension| extension == "d"))
            .filter_map(|entry| DepInfo::read(entry.path()))
            .collect()
    }

    /// `None` if there is no record that the package's build script has run.
    pub fn watched_by_build_script(&self, package: &str) -> Option<Watched> {
        let mut outputs = self.build_script_outputs(package);
        outputs.sort_by_key(|path| path.metadata().and_then(|about| about.modified()).ok());
        let mut watched: Option<Watched> = None;
        // It may have run with several sets of features. The last run is probably ours.
        for text in outputs.iter().flat_map(std::fs::read_to_string) {
            let watched = watched.get_or_insert_default();
            watched.whole_package = true;
            let directives =
                text.lines().filter_map(|line| line.strip_prefix("cargo:")?.split_once('='));
            for (name, value) in directives {
                match name.trim_start_matches(':') {
                    "rerun-if-changed" => watched.paths.push(value.into()),
                    "rerun-if-env-changed" => {}
                    _ => continue,
                }
                watched.whole_package = false;
            }
        }
        watched
    }

    /// The files that may hold what it printed, in both of cargo's layouts.
    fn build_script_outputs(&self, package: &str) -> Vec<PathBuf> {
        let mut outputs = Vec::new();
        for build in self.0.iter().map(|folder| folder.join("build")) {
            for unit in build.read_dir().into_iter().flatten().flatten() {
                if crate_name(&unit.path()) == Some(package) {
                    outputs.push(unit.path().join("output"));
                }
            }
            for unit in build.join(package).read_dir().into_iter().flatten().flatten() {
                outputs.push(unit.path().join("run/stdout"));
            }
        }
        outputs
    }
}
