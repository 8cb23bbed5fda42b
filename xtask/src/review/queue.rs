//! Choosing among what waits for review, and deciding on it.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::{Result, bail};
use camino::{Utf8Path, Utf8PathBuf};
use goldcov::tool::protocol::Outdated;
use goldcov::tool::{GOLDEN_SUFFIX, Pending};
use serde::Serialize;

use super::pending::{Checked, PendingItem};
use super::update_command;
use crate::analysis::golden_edits::group;
use crate::model::report::{EditGroup, LeftToDo, Suggestion};
use crate::support::paths::current_dir;
use crate::support::ui;
use crate::workspace::copy::ProjectCopy;
use crate::workspace::project::Project;

/// Pending goldens that share their edits.
pub struct ReviewGroup<'a> {
    pub edits: EditGroup,
    pub members: Vec<&'a PendingItem>,
}

/// What was decided.
#[derive(Default, Serialize)]
pub struct Decisions<'a> {
    pub accepted: Vec<&'a Utf8Path>,
    pub rejected: Vec<&'a Utf8Path>,
    /// Asked for, but left as they are.
    pub outdated: Vec<&'a Utf8Path>,
    /// For each of those, the reason.
    #[serde(skip)]
    pub outdated_by: Vec<Outdated>,
    /// How many suggestions `accept --all` left waiting.
    pub suggestions_left: u64,
    /// The inputs of the accepted suggestions.
    pub added: Vec<&'a Utf8Path>,
    /// Whether the project's own command has written some of their goldens, so that they are unchecked.
    #[serde(skip)]
    pub ran_update: bool,
    /// The other files that the command changed in its copy of the project.
    #[serde(skip)]
    pub left_in_copy: Vec<Utf8PathBuf>,
    /// The accepted suggestions that need more than their files.
    pub unfinished: Vec<Unfinished<'a>>,
}

#[derive(Serialize)]
pub struct Unfinished<'a> {
    pub input: &'a Utf8Path,
    pub golden: &'a Utf8Path,
    /// A fixture that is as it should be.
    pub like: &'a Utf8Path,
    pub left_to_do: LeftToDo,
    pub failure: &'a Option<String>,
    /// The goldens that are yet to be written.
    #[serde(skip)]
    missing: Vec<&'a Utf8Path>,
}

/// What the ids and paths name or, with none, everything. One that names nothing is an error.
pub fn select<'a>(
    project: &Project,
    waiting: &'a [PendingItem],
    which: &[String],
) -> Result<Vec<&'a PendingItem>> {
    let all: Vec<_> = waiting.iter().collect();
    if which.is_empty() {
        return Ok(all);
    }
    let (groups, here) = (groups(&all), current_dir()?);
    let mut chosen: Vec<&PendingItem> = Vec::new();
    for word in which {
        let before = chosen.len();
        let paths = [project.relative(&here.join(word)), word.into()];
        let is_named = |waiting: &&PendingItem| {
            !word.is_empty() && paths.iter().any(|path| names(path, waiting))
        };
        match groups.iter().find(|group| group.edits.id == *word) {
            Some(group) => chosen.extend(&group.members),
            None => chosen.extend(waiting.iter().filter(is_named)),
        }
        if chosen.len() == before {
            bail!(
                "nothing pending matches `{word}`. `{} review` lists the groups",
                ui::invocation()
            );
        }
    }
    chosen.sort_by_key(|waiting| &waiting.revision.path);
    chosen.dedup_by_key(|waiting| &waiting.revision.path);
    Ok(chosen)
}

/// Whether `path` is the golden, its fixture or its pending file, or a folder above a pending file.
/// A suggestion adds an input, so it must be named itself.
fn names(path: &Utf8Path, waiting: &PendingItem) -> bool {
    let (path, golden) = (path.as_str(), &waiting.revision.path);
    path == golden
        || golden.starts_with(path) && waiting.suggestion().is_none()
        || golden.as_str().strip_suffix(GOLDEN_SUFFIX) == Some(path)
        || waiting.suggestion().is_some_and(|suggestion| suggestion.fixture == path)
        || Pending { golden: golden.into() }.output() == Path::new(path)
}

/// The groups of those that are not outdated.
pub fn groups<'a>(waiting: &[&'a PendingItem]) -> Vec<ReviewGroup<'a>> {
    let current: BTreeMap<_, _> = waiting
        .iter()
        .filter(|waiting| waiting.outdated_by.is_none())
        .map(|&waiting| (&waiting.revision.path, waiting))
        .collect();
    let with_members = |edits: EditGroup| ReviewGroup {
        members: edits.goldens.iter().map(|path| current[path]).collect(),
        edits,
    };
    let revisions: Vec<_> = current.values().map(|waiting| &waiting.revision).collect();
    group(revisions).into_iter().map(with_members).collect()
}

impl<'a> Unfinished<'a> {
    fn of(suggestion: &'a Suggestion) -> Option<Self> {
        let Suggestion { fixture: input, golden, beside: like, left_to_do, failure, .. } =
            suggestion;
        let missing = suggestion.missing_goldens().map(AsRef::as_ref).collect();
        Some(Self { input, golden, like, failure, missing, left_to_do: (*left_to_do)? })
    }
}

impl<'a> Decisions<'a> {
    pub fn is_empty(&self) -> bool {
        self.accepted.is_empty() && self.rejected.is_empty() && self.outdated.is_empty()
    }

    pub fn accept(&mut self, project: &Project, chosen: &[&'a PendingItem]) -> Result<()> {
        let mut checked = Checked::default();
        for waiting in chosen {
            if let Some(reason) = waiting.outdated_now_by(project, &mut checked)? {
                self.outdated.push(&waiting.revision.path);
                self.outdated_by.push(reason);
            } else {
                waiting.accept()?;
                self.accepted.push(&waiting.revision.path);
                self.added
                    .extend(waiting.suggestion().map(|suggestion| suggestion.fixture.as_path()));
                self.unfinished.extend(waiting.suggestion().and_then(Unfinished::of));
            }
        }
        Ok(())
    }

    /// Has the project's own command write the goldens that goldcov could not, if there is one. `copy` makes
    /// the copy of the project in which it runs.
    pub fn write_missing_goldens(
        &mut self,
        project: &Project,
        copy: impl FnOnce() -> Result<ProjectCopy>,
    ) -> Result<()> {
        let Some(script) = &project.config.update_command else { return Ok(()) };
        let wanted: Vec<_> =
            self.unfinished.iter().flat_map(|each| &each.missing).copied().collect();
        if wanted.is_empty() {
            return Ok(());
        }
        self.ran_update = true;
        self.left_in_copy = update_command::run(script, project, &copy()?, &wanted)?;
        self.unfinished
            .retain(|each| each.missing.is_empty() || !project.root.join(each.golden).exists());
        Ok(())
    }

    pub fn reject(&mut self, chosen: &[&'a PendingItem]) -> Result<()> {
        for waiting in chosen {
            waiting.reject()?;
            self.rejected.push(&waiting.revision.path);
        }
        Ok(())
    }
}
