//! `INSTA_PENDING_DIR`: a folder that stands for the workspace's root, and takes the pending files.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use super::header::Header;
use crate::workspace::project::Project;

const VARIABLE: &str = "INSTA_PENDING_DIR";

/// Free of symbolic links.
pub struct PendingFolders(BTreeSet<PathBuf>);

impl PendingFolders {
    /// Those that the environment or cargo's configuration names. `files` are the project's.
    pub fn find(project: &Project, files: &[PathBuf]) -> Self {
        let config = cargo_config2::Config::load_with_cwd(project.folder()).ok();
        let configured = config.and_then(|mut config| Some(config.env.remove(VARIABLE)?.value));
        let manifests = files.iter().filter(|path| path.ends_with("Cargo.toml"));
        let mut folders = BTreeSet::new();
        for named in std::env::var_os(VARIABLE).into_iter().chain(configured) {
            // A relative path starts where a test runs, which is the folder of its package.
            let places = manifests.clone().map(|manifest| manifest.with_file_name("").join(&named));
            folders.extend(places.filter(|_| !named.is_empty()).flat_map(dunce::canonicalize));
        }
        Self(folders)
    }

    pub fn files(&self) -> impl Iterator<Item = PathBuf> {
        let walk = |folder| ignore::WalkBuilder::new(folder).standard_filters(false).build();
        self.0.iter().flat_map(walk).flatten().map(ignore::DirEntry::into_path)
    }

    /// Where the pending file at `path` would be without the variable.
    pub fn usual_place(&self, root: &Path, path: &Path, header: &Header) -> PathBuf {
        let below = self.0.iter().rev().find_map(|folder| path.strip_prefix(folder).ok());
        match below.or_else(|| below_unnamed_folder(root, path, header)) {
            Some(below) => root.join(below),
            None => path.to_owned(),
        }
    }
}

/// The variable may have been set for the tests alone. Then the file's path from its workspace on is
/// found below a folder that is no workspace.
fn below_unnamed_folder<'a>(root: &Path, path: &'a Path, header: &Header) -> Option<&'a Path> {
    let usual = header.usual_folder()?.join(path.file_name()?);
    let folder = path.ancestors().nth(usual.components().count())?;
    let is_moved = path.ends_with(&usual)
        && folder.starts_with(root)
        && !folder.join("Cargo.toml").exists()
        && root.join(header.source.as_ref()?).is_file();
    path.strip_prefix(folder).ok().filter(|_| is_moved)
}
