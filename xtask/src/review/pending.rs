//! Finding, accepting and rejecting what waits for review.

use std::cell::{LazyCell, OnceCell};
use std::collections::HashSet;
use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Context, Result};
use camino::Utf8Path;
use goldcov::tool::protocol::Outdated;
use goldcov::tool::{CheckedSources, LateEdits, Pending, read_if_present};

use super::insta::inputs::PossibleInputs;
use super::insta::pending::{PendingSnapshot, PendingSnapshots};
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
    /// Why it cannot be accepted, with the path as reports show it.
    pub outdated_by: Option<Outdated>,
    kind: Kind,
}

enum Kind {
    Output(Pending),
    Snapshot(Box<PendingSnapshot>, Arc<PossibleInputs>),
    Suggestion(Box<StoredSuggestion>),
}

/// What has been looked at for one decision, so that many items need it looked at only once.
#[derive(Default)]
pub struct Checked {
    sources: CheckedSources,
    late_edits: LateEdits,
    /// The newest of the possible inputs of snapshots, if they have any.
    last_changed: OnceCell<Option<PathBuf>>,
}

pub fn find(project: &Project, reports: &Utf8Path) -> Result<Queue> {
    let root = project.root.as_std_path();
    let outside = Pending::outside_folders(root)
        .into_iter()
        .flat_map(|folder| root.join(folder).read_dir())
        .flatten()
        .flatten();
    let files = project.files();
    let mut outputs = Vec::new();
    for path in files.iter().cloned().chain(outside.map(|entry| entry.path())) {
        outputs.extend(Pending::marked_by(&path).filter(|pending| pending.belongs_to(root)));
    }
    outputs.sort_by(|a, b| a.golden.cmp(&b.golden));

    let mut written: HashSet<_> = outputs.iter().map(|pending| pending.golden.clone()).collect();
    written.insert(reports.into());

    let mut checked = Checked::default();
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
    let snapshots = PendingSnapshots::find(project, &files);
    let inputs = LazyCell::new(|| Arc::new(PossibleInputs::among(project, &files, &written)));
    for snapshot in snapshots.files {
        let revision = snapshot
            .revision(project)
            .with_context(|| format!("cannot read {}", snapshot.target.display()))?;
        let kind = Kind::Snapshot(Box::new(snapshot), Arc::clone(&inputs));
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
    Ok(Queue { waiting, insta: snapshots.inline })
}

impl PendingItem {
    fn new(
        project: &Project,
        revision: Revision,
        kind: Kind,
        checked: &mut Checked,
    ) -> Result<Self> {
        let mut waiting = Self { revision, outdated_by: None, kind };
        waiting.outdated_by = waiting.check(project, checked)?;
        Ok(waiting)
    }

    pub fn suggestion(&self) -> Option<&Suggestion> {
        Some(&self.stored_suggestion()?.suggestion)
    }

    pub fn stored_suggestion(&self) -> Option<&StoredSuggestion> {
        if let Kind::Suggestion(stored) = &self.kind { Some(stored) } else { None }
    }

    /// What keeps it from being accepted. A review can take a while, and an editor or a
    /// test run may have been at work since it was found.
    pub fn outdated_now_by(
        &self,
        project: &Project,
        checked: &mut Checked,
    ) -> Result<Option<Outdated>> {
        if self.outdated_by.is_some() {
            return Ok(self.outdated_by.clone());
        }
        if let Kind::Output(pending) = &self.kind
            && read_if_present(&pending.output())? != self.revision.new
        {
            return Ok(Some(Outdated::Changed(project.shown(&pending.output()).into())));
        }
        self.check(project, checked)
    }

    fn check(&self, project: &Project, checked: &mut Checked) -> Result<Option<Outdated>> {
        let root = project.root.as_std_path();
        let outdated = match &self.kind {
            Kind::Output(pending) => {
                pending.outdated_by(root, &mut checked.sources).with_context(|| {
                    format!("cannot read the pending output of {}", self.revision.path)
                })?
            }
            Kind::Snapshot(snapshot, inputs) => {
                let last_changed = checked.last_changed.get_or_init(|| inputs.last_changed());
                snapshot
                    .outdated_by(root, last_changed.as_deref(), &mut checked.late_edits)
                    .map(Outdated::Changed)
            }
            Kind::Suggestion(stored) => checked
                .sources
                .check(&stored.sources, root)
                .or_else(|| stored.obstacle().map(Outdated::Changed)),
        };
        Ok(outdated.map(|outdated| match outdated {
            Outdated::Changed(path) => Outdated::Changed(project.shown(&path).into()),
            Outdated::Untraced(path) => Outdated::Untraced(project.shown(&path).into()),
        }))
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
