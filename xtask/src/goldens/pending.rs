//! Finding, accepting and rejecting what waits for review.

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
    let load = |pending: Pending| {
        let path = project.shown(&pending.golden);
        let read = || {
            Ok::<_, std::io::Error>((
                read_if_present(&pending.golden)?,
                std::fs::read(pending.output())?,
                pending.outdated_by()?,
            ))
        };
        let (old, new, outdated_by) =
            read().with_context(|| format!("cannot read the pending output of {path}"))?;
        Ok(Waiting {
            revision: Revision { path, old, new: Some(new) },
            outdated_by: outdated_by.map(|path| project.shown(&path)),
            pending,
        })
    };
    project.files().filter_map(|entry| Pending::marked_by(entry.path())).map(load).collect()
}

impl Waiting {
    /// Returns false, and does nothing, if it has become outdated.
    pub fn accept(&self) -> Result<bool> {
        let accept = || {
            // A review can take a while, and an editor or a test run may have been at work.
            if read_if_present(&self.pending.output())? != self.revision.new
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
