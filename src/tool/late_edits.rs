//! Finding an edit that came between a test's build and its run, for an output that has no record of its sources.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use crate::cargo::build_folders::BuildFolders;
use crate::cargo::dep_info::{DepInfo, Output};
use crate::cargo::workspace::Workspace;
use crate::protocol::{FileContent, Provenance};

/// What has been read of cargo's records, so that each is read once.
#[derive(Default)]
pub struct LateEdits {
    /// By a package's folder, its workspace's root and every program that was compiled there.
    builds: BTreeMap<PathBuf, Option<(PathBuf, Vec<DepInfo>)>>,
    /// By a test binary's dependency file.
    found: BTreeMap<PathBuf, Option<PathBuf>>,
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
        let first_edited = || {
            let Provenance { root, files } = Provenance::of(&test.path.with_extension(""), package);
            let edited = files.into_iter().find(|(_, then)| *then == FileContent::EditedAfterBuild);
            Some(root.join(edited?.0))
        };
        self.found.entry(test.path.clone()).or_insert_with(first_edited).clone()
    }
}

fn programs(package: &Path) -> Option<(PathBuf, Vec<DepInfo>)> {
    let workspace = Workspace::of(package)?;
    let mut crates = BuildFolders::of_workspace(&workspace).crates();
    crates.retain(|info| info.output == Output::Executable);
    Some((workspace.root, crates))
}
