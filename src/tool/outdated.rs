//! Holding a saved [`Provenance`] to the files as they are now.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use crate::protocol::{FileContent, Outdated, Provenance};

/// The records that have been checked, so that each is checked only once.
#[derive(Default)]
pub struct CheckedSources(BTreeMap<PathBuf, Option<Outdated>>);

impl CheckedSources {
    /// `None` if every file is still as `record` has it. `root` is where the workspace is now.
    pub fn check(&mut self, record: &Path, root: &Path) -> Option<Outdated> {
        self.0.entry(record.to_owned()).or_insert_with(|| check(record, root)).clone()
    }
}

fn check(record: &Path, root: &Path) -> Option<Outdated> {
    let Some(sources) = Provenance::read(record) else {
        return Some(Outdated::Changed(record.to_owned()));
    };
    sources.files.into_iter().find_map(|(path, then)| {
        let path = root.join(path);
        match then {
            FileContent::Untraced => Some(Outdated::Untraced(path)),
            _ => (FileContent::of(&path) != then).then_some(Outdated::Changed(path)),
        }
    })
}
