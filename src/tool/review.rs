//! Finding, checking and accepting the pending outputs that tests have left.

use std::io;
use std::path::{Path, PathBuf};

use super::outdated::CheckedSources;
use crate::files::{digest, read_if_present, rename_over, through_links, write_atomically};
use crate::pending::{Pending, fingerprint, outside_notes};
use crate::protocol::{Companion, Outdated, read_message};

impl Pending {
    /// The pending output that a file is the hidden companion of, if it is one.
    pub fn marked_by(path: &Path) -> Option<Self> {
        let pending = Self { golden: Self::golden_marked_by(path)? };
        if pending.output().is_file() { Some(pending) } else { None }
    }

    /// The folders outside the workspace at `root` in which its tests have left outputs.
    pub fn outside_folders(root: &Path) -> Vec<PathBuf> {
        let notes = outside_notes(root).read_dir().into_iter().flatten().flatten();
        notes.filter_map(|note| read_message(&note.path())).collect()
    }

    /// Makes the output the golden, in one step.
    pub fn accept(&self) -> io::Result<()> {
        match rename_over(&self.output(), &through_links(&self.golden)) {
            Err(error) if error.kind() == io::ErrorKind::CrossesDevices => {
                write_atomically(&self.golden, &std::fs::read(self.output())?)?;
            }
            other => other?,
        }
        Self::discard(&self.golden)
    }

    /// Whether a test of the workspace at `root` wrote it, and not one of a checkout inside that.
    pub fn belongs_to(&self, root: &Path) -> bool {
        let Some(Companion { golden_path, .. }) = self.companion() else { return true };
        // A folder that was renamed has left its outputs outdated, but they are still ours to reject.
        let own_root = self.golden.ancestors().nth(golden_path.components().count());
        let is_nested = self.golden.ends_with(&golden_path) && own_root != Some(root);
        let folder = |golden: &Path| golden.parent()?.canonicalize().ok();
        !is_nested || folder(&root.join(&golden_path)) == folder(&self.golden)
    }

    /// Whether the golden or the output holds a declared secret, so that no diff may be shown.
    pub fn holds_secret(&self) -> bool {
        self.companion().is_none_or(|companion| companion.holds_secret)
    }

    /// `None` if all that the output was made from is as it was.
    pub fn outdated_by(
        &self,
        root: &Path,
        checked: &mut CheckedSources,
    ) -> io::Result<Option<Outdated>> {
        let Some(companion) = self.companion() else {
            return Ok(Some(Outdated::Changed(self.companion_path())));
        };
        let own_files =
            [(self.golden.clone(), companion.golden), (self.output(), Some(companion.output))];
        for (path, then) in own_files {
            if read_if_present(&path)?.as_deref().map(digest) != then {
                return Ok(Some(Outdated::Changed(path)));
            }
        }
        for (input, then) in companion.inputs {
            if fingerprint(&root.join(&input)) != then {
                return Ok(Some(Outdated::Changed(root.join(input))));
            }
        }
        Ok(checked.check(&root.join(companion.sources), root))
    }

    fn companion(&self) -> Option<Companion> {
        read_message(&self.companion_path())
    }
}
