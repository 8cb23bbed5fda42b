//! Finding an edit that came between a test's build and its run, for an output that has no record of its sources.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use crate::cargo::build_folders::BuildFolders;
use crate::cargo::dep_info::{DepInfo, Output};
use crate::cargo::profile_folder;
use crate::cargo::workspace::Workspace;
use crate::files::stays_inside;
use crate::protocol::{FileContent, Provenance};

/// What has been read of cargo's records, so that each is read once.
#[derive(Default)]
pub struct LateEdits {
    /// By a package's folder, its workspace's root and every program that was compiled there.
    builds: BTreeMap<PathBuf, Option<(PathBuf, Vec<DepInfo>)>>,
    /// By a test binary's dependency file.
    found: BTreeMap<PathBuf, Suspects>,
}

/// Some of the sources of one test binary.
struct Suspects {
    edited_after_build: Option<PathBuf>,
    /// Those of dependencies outside the workspace, which the caller does not look at.
    outside: Vec<PathBuf>,
}

impl LateEdits {
    /// A file that has been edited since cargo built the test that has the file `source`, and that ran at `ran`.
    pub fn find(&mut self, source: &Path, ran: SystemTime) -> Option<PathBuf> {
        let package = source.ancestors().find(|folder| folder.join("Cargo.toml").is_file())?;
        let builds = self.builds.entry(package.to_owned()).or_insert_with(|| programs(package));
        let (root, programs) = builds.as_ref()?;
        let has_source =
            |info: &&DepInfo| info.sources.iter().any(|each| root.join(each) == source);
        let earlier = programs.iter().filter(|info| info.written <= ran).filter(has_source);
        let test = earlier.max_by_key(|info| info.written)?;
        let suspects = self.found.entry(test.path.clone()).or_insert_with(|| {
            let Provenance { root, files } = Provenance::of(&test.path.with_extension(""), package);
            let edited = files.iter().find(|(_, then)| **then == FileContent::EditedAfterBuild);
            let edited_after_build = edited.map(|(path, _)| root.join(path));
            // What a build script has generated changes with each build.
            let is_outside = |path: &PathBuf| !stays_inside(path) && profile_folder(path).is_none();
            let outside =
                files.into_keys().filter(is_outside).map(|path| root.join(path)).collect();
            Suspects { edited_after_build, outside }
        });
        let is_newer = |path: &&PathBuf| {
            path.metadata().and_then(|about| about.modified()).is_ok_and(|time| time > ran)
        };
        suspects
            .edited_after_build
            .as_ref()
            .or_else(|| suspects.outside.iter().find(is_newer))
            .cloned()
    }
}

fn programs(package: &Path) -> Option<(PathBuf, Vec<DepInfo>)> {
    let workspace = Workspace::of(package)?;
    let mut crates = BuildFolders::of_workspace(&workspace).crates();
    crates.retain(|info| info.output == Output::Executable);
    Some((workspace.root, crates))
}
