//! Changes to the product that comparing the lines of tracked files would pass over.

use std::collections::BTreeSet;

use anyhow::Result;
use camino::{Utf8Path, Utf8PathBuf};

use super::file_kinds::FileKinds;
use super::{Base, is_own_rust};
use crate::model::run::Run;
use crate::workspace::config::{self, Config};
use crate::workspace::roles::Role;
use crate::workspace::{git, sources};

impl Base<'_> {
    /// The sources that have been saved since the build. Their counts are of another text.
    pub(super) fn edited_since(&self, head: &Run) -> BTreeSet<Utf8PathBuf> {
        let present = head.files.iter().filter(|file| self.project.inside(&file.path).is_some());
        let digests = present.map(|file| (file.path.as_path(), file.digest.as_ref())).collect();
        let measured = sources::changed(self.project, digests).into_iter().map(Into::into);
        let of_tests = head.reads.iter().flat_map(|reads| reads.edited_since.iter().cloned());
        measured.chain(of_tests).collect()
    }

    /// The files that git ignores, and that only the head has measured.
    pub(super) fn new_ignored_code(&self, head: &Run, base: &Run) -> Vec<Utf8PathBuf> {
        let paths = head.files.iter().map(|file| file.path.as_path());
        let is_new = |path: &&Utf8Path| {
            path.is_relative() && !self.tree.has(path) && base.file(path).is_none()
        };
        let new: Vec<_> =
            paths.filter(is_new).filter(|path| !self.differing.contains(*path)).collect();
        if new.is_empty() { Vec::new() } else { git::ignored(&self.project.root, &new) }
    }

    /// Both sides are measured with the head's `exclude`, so no figure shows that it has grown.
    pub(super) fn newly_excluded(&self, kinds: &FileKinds) -> Result<Vec<Utf8PathBuf>> {
        let Some(revision) = self.revisions(|path| path == config::FILE_NAME)?.pop() else {
            return Ok(Vec::new());
        };
        let old_text = String::from_utf8_lossy(revision.old.as_deref().unwrap_or_default());
        let before: Config = toml::from_str(&old_text).unwrap_or_default();
        let all: BTreeSet<_> =
            self.tree.paths().chain(self.differing.iter().map(AsRef::as_ref)).collect();
        let is_newly_excluded = |path: &&Utf8Path| {
            is_own_rust(path)
                && self.project.config.excludes(path)
                && !before.excludes(path)
                && kinds.role_of(path) == Role::Product
                && self.project.inside(path).is_some()
        };
        Ok(all.into_iter().filter(is_newly_excluded).map(Into::into).collect())
    }
}
