//! The changed files that are not code, and that goldcov does not know for goldens.

use std::collections::BTreeMap;

use anyhow::Result;
use camino::{Utf8Path, Utf8PathBuf};

use super::Base;
use super::file_kinds::FileKinds;
use crate::collect::reads::unread::Families;
use crate::model::report::{Change, ChangedFile, Delta};
use crate::model::run::Run;

impl Base<'_> {
    /// Fills in the files that tests read, may read, and should have read. `delta` has its unmeasured code.
    pub(super) fn add_test_data(
        &self,
        delta: &mut Delta,
        head: &Run,
        kinds: &FileKinds,
    ) -> Result<()> {
        // Imported lines come with no tests, so nothing is said of what those check.
        if head.tests.is_empty() {
            return Ok(());
        }
        let unwatched = kinds.unwatched();
        let families = Families::of(self.project, head);
        let is_unread = |path: &Utf8Path| families.as_ref().is_some_and(|all| all.is_unread(path));
        let is_named = |path: &Utf8Path| {
            kinds.is_golden(path) || delta.not_measured.iter().any(|part| path.starts_with(part))
        };
        let is_wanted = |path: &Utf8Path| {
            (kinds.is_read(path) || unwatched.is_some() || is_unread(path))
                && !is_named(path)
                && kinds.is_data(path)
        };
        for (file, change) in self.changes(is_wanted)? {
            let changed = ChangedFile { input: kinds.is_input(&file), file, change };
            if kinds.is_read(&changed.file) {
                delta.read_by_tests.push(changed);
            } else if unwatched.is_some() {
                delta.maybe_read_by_tests.push(changed);
            } else if change == Change::Added {
                delta.unread.push(changed.file);
            }
        }
        if !delta.maybe_read_by_tests.is_empty() {
            delta.unwatched = unwatched;
        }
        Ok(())
    }

    /// How each wanted file changed. Only those that both sides have are read.
    fn changes(
        &self,
        is_wanted: impl Fn(&Utf8Path) -> bool,
    ) -> Result<BTreeMap<Utf8PathBuf, Change>> {
        let mut changes = BTreeMap::new();
        let mut on_both_sides = std::collections::HashSet::new();
        for path in self.differing.iter().filter(|path| is_wanted(path)) {
            let is_there =
                self.project.root.join(path).symlink_metadata().is_ok_and(|about| !about.is_dir());
            let change = match (self.tree.has(path), is_there) {
                (false, true) => Change::Added,
                (true, false) => Change::Removed,
                (true, true) => {
                    on_both_sides.insert(path.as_path());
                    continue;
                }
                (false, false) => continue,
            };
            changes.insert(path.clone(), change);
        }
        for revision in self.revisions(|path| on_both_sides.contains(path))? {
            changes.insert(revision.path, Change::Changed);
        }
        Ok(changes)
    }
}
