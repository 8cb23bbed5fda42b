//! The files that a pending snapshot may have been made from.
//!
//! insta keeps no record of them, so any file of the project may be one, and times must decide.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use camino::{Utf8Path, Utf8PathBuf};

use crate::workspace::git;
use crate::workspace::project::Project;

pub struct PossibleInputs(Vec<PathBuf>);

impl PossibleInputs {
    /// Those of the project's `files` that are its code or its data. `outputs` are the files and
    /// folders that a review or goldcov writes.
    pub fn among(project: &Project, files: &[PathBuf], outputs: &HashSet<PathBuf>) -> Self {
        let mut paths: Vec<Utf8PathBuf> = files
            .iter()
            .filter(|file| !file.ancestors().any(|part| outputs.contains(part)))
            .map(|file| project.shown(file))
            .filter(|path| !project.config.is_golden_file(path) && !is_pending(path))
            .collect();
        let names: Vec<_> = paths.iter().map(AsRef::as_ref).collect();
        let ignored: HashSet<_> = git::ignored(&project.root, &names).into_iter().collect();
        let head = git::Tree::of(&project.root, "HEAD");
        let committed: HashSet<_> = head.iter().flat_map(git::Tree::paths).collect();
        // A new file at the top is where people send a command's output.
        let is_scratch = |path: &Utf8PathBuf| {
            path.parent() == Some("".into()) && !committed.contains(path.as_path())
        };
        paths.retain(|path| is_code(path) || !(ignored.contains(path) || is_scratch(path)));
        Self(paths.iter().map(|path| project.root.join(path).into()).collect())
    }

    pub fn last_changed(&self) -> Option<PathBuf> {
        self.0.iter().max_by_key(|path| changed_at(path)).cloned()
    }
}

fn is_code(path: &Utf8Path) -> bool {
    path.extension() == Some("rs") || path.ends_with("Cargo.toml") || path.ends_with("Cargo.lock")
}

/// Whether it is a pending file of insta's or goldcov's, or belongs to one.
fn is_pending(path: &Utf8Path) -> bool {
    let name = path.file_name().unwrap_or_default();
    name.contains(".snap.new")
        || [".pending-snap", ".golden.new", ".new.origin"].iter().any(|end| name.ends_with(end))
}

/// Where the system knows it, this includes a file's being moved or copied here with its old time.
pub fn changed_at(path: &Path) -> Option<SystemTime> {
    let about = path.metadata().ok()?;
    #[cfg(unix)]
    {
        use std::os::unix::fs::MetadataExt;

        let seconds = about.ctime().try_into().ok()?;
        let nanoseconds = about.ctime_nsec().try_into().ok()?;
        Some(SystemTime::UNIX_EPOCH + std::time::Duration::new(seconds, nanoseconds))
    }
    #[cfg(not(unix))]
    about.modified().ok()
}
