//! Finding, accepting and rejecting what waits for review.

use std::cell::LazyCell;
use std::time::SystemTime;

use anyhow::{Context, Result};
use camino::{Utf8Path, Utf8PathBuf};
use goldcov::internal::{Pending, read_if_present, write_atomically};

use super::code::Code;
use super::revision::Revision;
use super::suggestions::{self, Stored};
use crate::exit::tool_failure;
use crate::project::Project;
use crate::report::Suggestion;

pub struct Found {
    /// The outputs in the order of their paths, then the suggestions that are kept in the reports.
    pub waiting: Vec<Waiting>,
    /// How many snapshots insta has pending. They are in its format, and left to its own tool.
    pub insta: u64,
}

/// A pending output or suggestion, as it was when it was found. What is shown is what is accepted.
pub struct Waiting {
    pub revision: Revision,
    /// The file that has changed since the output was made.
    pub outdated_by: Option<Utf8PathBuf>,
    kind: Kind,
}

enum Kind {
    Output(Pending),
    Suggestion(Box<Stored>),
}

pub fn find(project: &Project, reports: &Utf8Path) -> Result<Found> {
    let (mut found, mut code, mut insta) = (Vec::new(), Code::default(), 0);
    for entry in project.files() {
        insta += u64::from(entry.file_name().as_encoded_bytes().ends_with(b".snap.new"));
        found.extend(Pending::marked_by(entry.path()));
        code.consider(project, &entry);
    }
    let (newest, digest) = (code.newest(), LazyCell::new(|| code.digest(project)));
    let edited_since = |written: SystemTime| {
        newest.clone().filter(|(time, _)| *time > Some(written)).map(|(_, path)| path)
    };
    let output = |pending: Pending| {
        let path = project.shown(&pending.golden);
        let read = || {
            let outdated_by = pending
                .outdated_by()?
                .map(|path| project.shown(&path))
                .or(edited_since(pending.output().metadata()?.modified()?));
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
        Ok(Waiting { revision, outdated_by, kind: Kind::Output(pending) })
    };
    let suggestion = |stored: Stored| {
        let revision = Revision {
            path: format!("{}.golden", stored.suggestion.fixture).into(),
            old: None,
            new: Some(stored.suggestion.output.0.clone()),
            old_is_secret: false,
        };
        let edited = newest.clone().filter(|_| stored.code != *digest).map(|(_, path)| path);
        Ok(Waiting {
            revision,
            outdated_by: edited.or_else(|| stored.obstacle()),
            kind: Kind::Suggestion(Box::new(stored)),
        })
    };
    let suggestions = suggestions::load(project, reports).into_iter().map(suggestion);
    let waiting = found.into_iter().map(output).chain(suggestions).collect::<Result<_>>()?;
    Ok(Found { waiting, insta })
}

impl Waiting {
    pub fn suggestion(&self) -> Option<&Suggestion> {
        if let Kind::Suggestion(stored) = &self.kind { Some(&stored.suggestion) } else { None }
    }

    /// Returns false, and does nothing, if it has become outdated.
    pub fn accept(&self) -> Result<bool> {
        // A review can take a while, and an editor or a test run may have been at work.
        let accept = || match &self.kind {
            _ if self.outdated_by.is_some() => Ok(false),
            Kind::Suggestion(stored) if stored.obstacle().is_some() => Ok(false),
            Kind::Suggestion(stored) => stored.accept().map(|()| true),
            Kind::Output(pending)
                if read_if_present(&pending.output())? != self.revision.new
                    || pending.outdated_by()?.is_some() =>
            {
                Ok(false)
            }
            Kind::Output(pending) => {
                write_atomically(
                    &pending.golden,
                    self.revision.new.as_deref().unwrap_or_default(),
                )?;
                Pending::discard(&pending.golden).map(|()| true)
            }
        };
        accept().with_context(|| tool_failure!("cannot write {}", self.revision.path))
    }

    pub fn reject(&self) -> Result<()> {
        let discarded = match &self.kind {
            Kind::Output(pending) => Pending::discard(&pending.golden),
            Kind::Suggestion(stored) => stored.discard(),
        };
        discarded.with_context(|| {
            tool_failure!("cannot delete the pending output of {}", self.revision.path)
        })
    }
}
