//! Outputs that wait for review.
//!
//! `x.golden.new` holds the output alone. A hidden file beside it says what it was made from, so
//! that an outdated one is never accepted, and marks it as goldcov's.

use std::io;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::files::{digest, read_if_present, remove_if_present, with_suffix, write_atomically};

/// A pending output.
pub struct Pending {
    /// The golden that it would replace or create.
    pub golden: PathBuf,
}

#[derive(Serialize, Deserialize)]
struct Origin {
    /// The golden that the output differed from.
    golden: Option<u64>,
    golden_holds_secret: bool,
    inputs: Vec<(PathBuf, Option<u64>)>,
}

impl Pending {
    /// The pending output that a file is the hidden companion of, if it is one.
    pub fn marked_by(path: &Path) -> Option<Self> {
        Some(Self { golden: Self::golden_marked_by(path)? })
            .filter(|pending| pending.output().is_file())
    }

    pub(crate) fn golden_marked_by(path: &Path) -> Option<PathBuf> {
        let name = path.file_name()?.to_str()?.strip_prefix('.')?.strip_suffix(".new.origin")?;
        Some(path.with_file_name(name))
    }

    /// The file that holds the output.
    pub fn output(&self) -> PathBuf {
        with_suffix(&self.golden, ".new")
    }

    fn origin(&self) -> PathBuf {
        self.golden.with_file_name(format!(
            ".{}.new.origin",
            self.golden.file_name().unwrap_or_default().display()
        ))
    }

    pub(crate) fn write(
        golden: &Path,
        current: Option<&[u8]>,
        golden_holds_secret: bool,
        output: &[u8],
        inputs: &[PathBuf],
    ) -> io::Result<PathBuf> {
        let pending = Self { golden: golden.to_owned() };
        let origin = Origin {
            golden: current.map(digest),
            golden_holds_secret,
            inputs: inputs.iter().map(|input| (input.clone(), fingerprint(input))).collect(),
        };
        write_atomically(&pending.origin(), &serde_json::to_vec(&origin)?)?;
        write_atomically(&pending.output(), output)?;
        Ok(pending.output())
    }

    /// Deletes the pending output of `golden`, if it has one.
    pub fn discard(golden: &Path) -> io::Result<()> {
        let pending = Self { golden: golden.to_owned() };
        if pending.origin().exists() {
            remove_if_present(&pending.output())?;
            remove_if_present(&pending.origin())?;
        }
        Ok(())
    }

    /// Whether the golden holds a declared secret, and so must not be shown.
    pub fn replaces_a_secret(&self) -> bool {
        std::fs::read(self.origin())
            .ok()
            .and_then(|bytes| serde_json::from_slice::<Origin>(&bytes).ok())
            .is_none_or(|origin| origin.golden_holds_secret)
    }

    /// The file that has changed since the output was made, if any has.
    pub fn outdated_by(&self) -> io::Result<Option<PathBuf>> {
        let Ok(origin) = serde_json::from_slice::<Origin>(&std::fs::read(self.origin())?) else {
            return Ok(Some(self.origin()));
        };
        if read_if_present(&self.golden)?.as_deref().map(digest) != origin.golden {
            return Ok(Some(self.golden.clone()));
        }
        Ok(origin
            .inputs
            .into_iter()
            .find(|(input, then)| fingerprint(input) != *then)
            .map(|(input, _)| input))
    }
}

/// Of a file, or of the names and contents of all files in a folder.
fn fingerprint(path: &Path) -> Option<u64> {
    let mut parts = Vec::new();
    for entry in walkdir::WalkDir::new(path).follow_links(true).sort_by_file_name() {
        let entry = entry.ok()?;
        parts.extend(entry.file_name().as_encoded_bytes());
        if entry.file_type().is_file() {
            parts.extend(digest(&std::fs::read(entry.path()).ok()?).to_le_bytes());
        }
    }
    Some(digest(&parts))
}
