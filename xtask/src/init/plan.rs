//! What is to be done to each file, and doing all of it or none.

use anyhow::{Context, Result};
use camino::Utf8PathBuf;
use goldcov::tool::{remove_if_present, write_atomically};
use serde::Serialize;

use super::edit::appended;
use crate::support::exit::tool_failure;
use crate::support::subprocess::stdout;
use crate::support::ui;
use crate::workspace::project::Project;

/// What is to be done to each file. Nothing is written until all of it is known.
#[derive(Default)]
pub struct Plan {
    pub steps: Vec<Step>,
    /// The suite that was added or found, if one was asked for.
    pub suite: Option<FirstSuite>,
}

pub struct FirstSuite {
    pub file: Utf8PathBuf,
    /// What makes `cargo test` run it, from any folder of the workspace.
    pub arguments: String,
}

#[derive(Serialize)]
pub struct Step {
    pub path: Utf8PathBuf,
    pub action: Action,
    /// What it is for, or why it is left.
    pub about: String,
    #[serde(skip)]
    pub old: Option<String>,
    #[serde(skip)]
    pub new: Option<String>,
}

#[derive(Serialize, Clone, Copy, PartialEq)]
#[serde(rename_all = "kebab-case")]
pub enum Action {
    Created,
    Extended,
    Kept,
}

impl Plan {
    /// After a failure, every file is put back.
    pub fn apply(&self, project: &Project) -> Result<()> {
        self.write(project).context("nothing was changed").inspect_err(|_| {
            for step in self.steps.iter().filter(|step| step.new.is_some()) {
                // This is already the way out of a failure, whose message matters more.
                let _ = step.old.as_ref().map_or_else(
                    || remove_if_present(step.path.as_ref()),
                    |old| write_atomically(step.path.as_ref(), old.as_bytes()),
                );
            }
        })
    }

    fn write(&self, project: &Project) -> Result<()> {
        for step in &self.steps {
            let Some(text) = &step.new else { continue };
            write_atomically(step.path.as_ref(), text.as_bytes())
                .with_context(|| tool_failure!("cannot write {}", step.path))?;
        }
        // A source that cannot be fetched, or a clash of versions, would stop every build of the project.
        if self.adds_dependency() {
            ui::status("Resolving", "the project's dependencies, with the harness");
            stdout(project.cargo().args(["update", "--workspace"]))?;
        }
        Ok(())
    }

    pub fn adds_dependency(&self) -> bool {
        self.steps.iter().any(|step| step.path.ends_with("Cargo.toml") && step.new.is_some())
    }

    /// `change` gets the file's text, or none, and gives the new text, or none to leave it.
    pub(super) fn edit(
        &mut self,
        path: Utf8PathBuf,
        about: &str,
        change: impl FnOnce(Option<&str>) -> Result<Option<String>>,
    ) -> Result<()> {
        let mut old = None;
        if path.exists() {
            old = Some(
                std::fs::read_to_string(&path).with_context(|| format!("cannot read {path}"))?,
            );
        }
        let new = change(old.as_deref())
            .with_context(|| format!("cannot add {about} to {path}"))?
            .filter(|new| Some(new) != old.as_ref());
        let action = match (&old, &new) {
            (_, None) => Action::Kept,
            (None, _) => Action::Created,
            _ => Action::Extended,
        };
        self.steps.push(Step { path, action, about: about.to_owned(), old, new });
        Ok(())
    }

    pub(super) fn create(&mut self, path: Utf8PathBuf, about: &str, text: &str) -> Result<()> {
        self.edit(path, about, |old| Ok(Some(old.unwrap_or(text).to_owned())))
    }

    pub(super) fn add_lines(
        &mut self,
        path: Utf8PathBuf,
        about: &str,
        lines: &[String],
    ) -> Result<()> {
        self.edit(path, about, |old| {
            let old = old.unwrap_or_default();
            let missing: String = lines
                .iter()
                .filter(|line| {
                    !old.lines().any(|present| present.trim_matches(['\u{feff}', ' ']) == *line)
                })
                .map(|line| format!("{line}\n"))
                .collect();
            Ok(if missing.is_empty() { None } else { Some(appended(old, &missing)) })
        })
    }
}
