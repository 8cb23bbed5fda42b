//! Finding, accepting and rejecting what waits for review.

use std::time::SystemTime;

use anyhow::{Context, Result};
use camino::Utf8PathBuf;
use goldcov::internal::{Pending, read_if_present, write_atomically};

use super::edits::Revision;
use crate::exit::tool_failure;
use crate::project::Project;

/// A pending output, as it was when it was found. What is shown is what is accepted.
pub struct Waiting {
    pub revision: Revision,
    /// The file that has changed since the output was made.
    pub outdated_by: Option<Utf8PathBuf>,
    pending: Pending,
}

/// In the order of their paths.
pub fn find(project: &Project) -> Result<Vec<Waiting>> {
    let (mut found, mut newest_source) = (Vec::new(), None);
    for entry in project.files() {
        found.extend(Pending::marked_by(entry.path()));
        let path = project.shown(entry.path());
        if path.extension() == Some("rs") && path.iter().any(|part| part == "src") {
            newest_source = newest_source.max(
                entry
                    .metadata()
                    .ok()
                    .and_then(|about| about.modified().ok())
                    .map(|time| (time, path)),
            );
        }
    }
    let load = |pending: Pending| {
        let path = project.shown(&pending.golden);
        let read = || {
            // Code that was edited since, perhaps to undo a bug, may give other output now.
            let written = pending.output().metadata()?.modified()?;
            let edited = newest_source
                .clone()
                .filter(|(time, _)| *time > written && *time <= SystemTime::now())
                .map(|(_, path)| path);
            let outdated_by = pending.outdated_by()?.map(|path| project.shown(&path)).or(edited);
            let (old, new) =
                (read_if_present(&pending.golden)?, Some(std::fs::read(pending.output())?));
            Ok::<_, std::io::Error>((
                Revision {
                    path: path.clone(),
                    old,
                    new,
                    old_is_secret: pending.replaces_a_secret(),
                },
                outdated_by,
            ))
        };
        let (revision, outdated_by) =
            read().with_context(|| format!("cannot read the pending output of {path}"))?;
        Ok(Waiting { revision, outdated_by, pending })
    };
    found.into_iter().map(load).collect()
}

impl Waiting {
    /// Returns false, and does nothing, if it has become outdated.
    pub fn accept(&self) -> Result<bool> {
        let accept = || {
            // A review can take a while, and an editor or a test run may have been at work.
            if self.outdated_by.is_some()
                || read_if_present(&self.pending.output())? != self.revision.new
                || self.pending.outdated_by()?.is_some()
            {
                return Ok(false);
            }
            write_atomically(
                &self.pending.golden,
                self.revision.new.as_deref().unwrap_or_default(),
            )?;
            Pending::discard(&self.pending.golden).map(|()| true)
        };
        accept().with_context(|| tool_failure!("cannot write {}", self.revision.path))
    }

    pub fn reject(&self) -> Result<()> {
        Pending::discard(&self.pending.golden).with_context(|| {
            tool_failure!("cannot delete the pending output of {}", self.revision.path)
        })
    }
}
