//! Holding a saved [`Provenance`] to the files as they are now.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use crate::protocol::{FileContent, Provenance};

/// The records that have been checked, so that each is checked only once.
#[derive(Default)]
pub struct CheckedSources(BTreeMap<PathBuf, Option<PathBuf>>);

impl CheckedSources {
    /// A file that is no longer as `record` has it, or `record` itself if that is gone. `root` is
    /// where the workspace is now.
    pub fn first_changed(&mut self, record: &Path, root: &Path) -> Option<PathBuf> {
        self.0.entry(record.to_owned()).or_insert_with(|| first_changed(record, root)).clone()
    }
}

fn first_changed(record: &Path, root: &Path) -> Option<PathBuf> {
    let Some(sources) = Provenance::read(record) else { return Some(record.to_owned()) };
    for (path, then) in sources.files {
        let path = root.join(path);
        if FileContent::of(&path) != then {
            return Some(path);
        }
    }
    None
}
