//! Finding, accepting and rejecting what waits for review.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use camino::{Utf8Path, Utf8PathBuf};
use goldcov::tool::{CheckedSources, Pending, read_if_present};

use super::insta::{PendingSnapshot, holds_pending_inline, newest_source};
use super::suggestions::{self, StoredSuggestion};
use crate::analysis::revision::Revision;
use crate::model::report::Suggestion;
use crate::support::exit::tool_failure;
use crate::workspace::project::Project;

pub struct Queue {
    /// The outputs in the order of their paths, then the suggestions that are kept in the reports.
    pub waiting: Vec<PendingItem>,
    /// In how many source files insta has inline snapshots pending. Those are left to its own tool.
    pub insta: u64,
}

/// A pending output or suggestion, as it was when it was found. What is shown is what is accepted.
pub struct PendingItem {
    pub revision: Revision,
    /// The file that has changed since the output was made.
    pub outdated_by: Option<Utf8PathBuf>,
    kind: Kind,
}

enum Kind {
    Output(Pending),
    /// With the project's newest source file.
    Snapshot(PendingSnapshot, Option<PathBuf>),
    Suggestion(Box<StoredSuggestion>),
}

pub fn find(project: &Project, reports: &Utf8Path) -> Result<Queue> {
    let root = project.root.as_std_path();
    let outside = Pending::outside_folders(root)
        .into_iter()
        .flat_map(|folder| root.join(folder).read_dir())
        .flatten()
        .flatten();
    let (files, mut outputs) = (project.files(), Vec::new());
    let insta = files.iter().filter(|path| holds_pending_inline(path)).count() as u64;
    for path in files.iter().cloned().chain(outside.map(|entry| entry.path())) {
        outputs.extend(Pending::marked_by(&path).filter(|pending| pending.belongs_to(root)));
    }
    outputs.sort_by(|a, b| a.golden.cmp(&b.golden));

    let mut checked = CheckedSources::default();
    let mut waiting = Vec::new();
    for pending in outputs {
        let path = project.shown(&pending.golden);
        let read = |path: &std::path::Path| {
            read_if_present(path).with_context(|| format!("cannot read {}", path.display()))
        };
        let revision = Revision {
            path,
            old: read(&pending.golden)?,
            new: read(&pending.output())?,
            holds_secret: pending.holds_secret(),
        };
        waiting.push(PendingItem::new(project, revision, Kind::Output(pending), &mut checked)?);
    }
    let snapshots: Vec<_> = files.iter().filter_map(|path| PendingSnapshot::read(path)).collect();
    let newest = if snapshots.is_empty() { None } else { newest_source(&files) };
    for snapshot in snapshots {
        let revision = snapshot
            .revision(project)
            .with_context(|| format!("cannot read {}", snapshot.target().display()))?;
        let kind = Kind::Snapshot(snapshot, newest.map(Path::to_owned));
        waiting.push(PendingItem::new(project, revision, kind, &mut checked)?);
    }
    for stored in suggestions::load(project, reports) {
        let Suggestion { golden, output, .. } = &stored.suggestion;
        let revision = Revision {
            path: golden.clone(),
            old: None,
            new: Some(output.0.clone()),
            holds_secret: false,
        };
        waiting.push(PendingItem::new(
            project,
            revision,
            Kind::Suggestion(Box::new(stored)),
            &mut checked,
        )?);
    }
    Ok(Queue { waiting, insta })
}

impl PendingItem {
    fn new(
        project: &Project,
        revision: Revision,
        kind: Kind,
        checked: &mut CheckedSources,
    ) -> Result<Self> {
        let mut waiting = Self { revision, outdated_by: None, kind };
        waiting.outdated_by = waiting.changed_file(project, checked)?;
        Ok(waiting)
    }

    pub fn suggestion(&self) -> Option<&Suggestion> {
        Some(&self.stored_suggestion()?.suggestion)
    }

    pub fn stored_suggestion(&self) -> Option<&StoredSuggestion> {
        if let Kind::Suggestion(stored) = &self.kind { Some(stored) } else { None }
    }

    /// The file whose change keeps it from being accepted. A review can take a while, and an editor or a
    /// test run may have been at work since it was found.
    pub fn outdated_now_by(
        &self,
        project: &Project,
        checked: &mut CheckedSources,
    ) -> Result<Option<Utf8PathBuf>> {
        if self.outdated_by.is_some() {
            return Ok(self.outdated_by.clone());
        }
        if let Kind::Output(pending) = &self.kind
            && read_if_present(&pending.output())? != self.revision.new
        {
            return Ok(Some(project.shown(&pending.output())));
        }
        self.changed_file(project, checked)
    }

    fn changed_file(
        &self,
        project: &Project,
        checked: &mut CheckedSources,
    ) -> Result<Option<Utf8PathBuf>> {
        let root = project.root.as_std_path();
        let changed = match &self.kind {
            Kind::Output(pending) => pending.outdated_by(root, checked).with_context(|| {
                format!("cannot read the pending output of {}", self.revision.path)
            })?,
            Kind::Snapshot(snapshot, newest) => snapshot.outdated_by(newest.as_deref()),
            Kind::Suggestion(stored) => {
                checked.first_changed(&stored.sources, root).or_else(|| stored.obstacle())
            }
        };
        Ok(changed.map(|path| project.shown(&path)))
    }

    pub fn accept(&self) -> Result<()> {
        let accepted = match &self.kind {
            Kind::Output(pending) => pending.accept(),
            Kind::Snapshot(snapshot, _) => snapshot.accept(),
            Kind::Suggestion(stored) => stored.accept(),
        };
        accepted.with_context(|| tool_failure!("cannot write {}", self.revision.path))
    }

    pub fn reject(&self) -> Result<()> {
        let discarded = match &self.kind {
            Kind::Output(pending) => Pending::discard(&pending.golden),
            Kind::Snapshot(snapshot, _) => snapshot.discard(),
            Kind::Suggestion(stored) => stored.reject(),
        };
        discarded.with_context(|| {
            tool_failure!("cannot delete the pending output of {}", self.revision.path)
        })
    }
}
