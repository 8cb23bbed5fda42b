//! The times that the copy's files get.
//!
//! Cargo builds a file again only if it is newer than the last build. The copy is made anew each time, so a file must
//! keep its time while its content stays, and get the present time when that changes. The original's own time will not
//! do: it may have been edited after an earlier copy was made, and before that was built.

use std::collections::BTreeMap;
use std::io;
use std::path::Path;
use std::time::SystemTime;

use camino::Utf8PathBuf;
use goldcov::tool::write_atomically;
use serde::{Deserialize, Serialize};

use super::entry::Entry;

#[derive(Serialize, Deserialize, Default)]
pub struct Times {
    /// The files as they are copied, by their real paths.
    pub copied: Versions,
    /// The files that were given another text for a build of their own.
    pub edited: Versions,
    /// Whether a build has written among the sources. The next copy lacks those files until its build scripts run.
    pub builds_write: bool,
    #[serde(skip)]
    file: Utf8PathBuf,
}

/// For each file, the version of its content and the time that this was given.
#[derive(Serialize, Deserialize, Default)]
pub struct Versions(BTreeMap<String, (String, SystemTime)>);

impl Times {
    /// With no such file, nothing has been built.
    pub fn load(file: Utf8PathBuf) -> Self {
        let saved = serde_json::from_slice(&std::fs::read(&file).unwrap_or_default());
        Self { file, ..saved.unwrap_or_default() }
    }

    pub fn save(&self) -> io::Result<()> {
        write_atomically(self.file.as_ref(), &serde_json::to_vec(self)?)
    }
}

impl Versions {
    /// Gives `entry` its time. A file that is seen for the first time keeps the one that it has.
    pub fn stamp(&mut self, path: &Path, entry: &mut Entry) {
        let Some(version) = entry.version() else { return };
        let known = self.0.entry(path.to_string_lossy().into_owned());
        let known = known.or_insert_with(|| (version.clone(), entry.modified));
        if known.0 != version {
            *known = (version, SystemTime::now());
        }
        entry.modified = known.1;
    }

    pub fn paths(&self) -> impl Iterator<Item = &Path> {
        self.0.keys().map(Path::new)
    }

    pub fn retain(&mut self, is_kept: impl Fn(&Path) -> bool) {
        self.0.retain(|path, _| is_kept(path.as_ref()));
    }
}
