//! Giving a waiting suggestion another name or input.

use std::process::Command;

use anyhow::{Context as _, Result, bail};

use super::args;
use super::context::Context;
use super::search_setup::{with_mutants, with_subjects};
use crate::model::report::Suggestion;
use crate::review::suggestions::{self, StoredSuggestion};
use crate::suggest::{Code, Edit, recheck};
use crate::support::exit::tool_failure;

/// Checks the edited suggestion as a search would have, and puts it in the old one's place. If it cannot be a
/// fixture, the old one stays.
pub fn apply(context: &Context, stored: &StoredSuggestion, mut edit: Edit) -> Result<Suggestion> {
    let (old, reports) = (&stored.suggestion, context.reports());
    edit.name = edit.name.map(|name| bare_name(&name, old)).transpose()?;
    let selection = args::parse_saved_flags(&old.flags)?.selection;
    let workers =
        args::Workers { memory: args::WORKER_MEMORY, running: args::Running::default(), selection };
    let preferred = |_: Code| Ok(vec![old.beside.clone()]);
    with_subjects(context, &workers, preferred, |subjects| {
        let provenance = subjects.provenance()?;
        let new = if old.mutants.is_empty() {
            recheck(&subjects, old, &edit, None)?
        } else {
            with_mutants(context, &subjects, &old.mutants, |mutants| {
                recheck(&subjects, old, &edit, Some(mutants))
            })?
        };
        subjects.copy.finish()?;
        let others = suggestions::load(&context.project, &reports.path);
        if new.fixture != old.fixture
            && others.iter().any(|other| other.suggestion.fixture == new.fixture)
        {
            bail!("another suggestion is already called {}", new.fixture);
        }
        let store = || {
            let _lock = reports.lock()?;
            suggestions::save(&reports.path, &new, &provenance[new.suite.as_str()])?;
            if new.fixture == old.fixture { Ok(()) } else { stored.discard() }
        };
        store().with_context(|| tool_failure!("cannot write to {}", reports.path))?;
        Ok(new)
    })
}

/// What the user leaves of its input in their editor.
pub fn in_editor(suggestion: &Suggestion) -> Result<Vec<u8>> {
    let editor = ["VISUAL", "EDITOR"]
        .into_iter()
        .filter_map(|name| std::env::var(name).ok())
        .find(|value| !value.is_empty());
    let words = shlex::split(editor.as_deref().unwrap_or("vi")).unwrap_or_default();
    let (program, arguments) = words.split_first().context("EDITOR names no program")?;
    let folder = tempfile::tempdir()?;
    let file = folder.path().join(suggestion.fixture.file_name().unwrap_or("input"));
    std::fs::write(&file, &suggestion.input.0)?;
    let status = Command::new(program).args(arguments).arg(&file).status();
    if !status
        .with_context(|| format!("cannot run `{program}`. Set EDITOR to your editor"))?
        .success()
    {
        bail!("`{program}` failed, so the input stays as it was");
    }
    Ok(std::fs::read(file)?)
}

/// Less the extension, which the layout decides.
fn bare_name(name: &str, old: &Suggestion) -> Result<String> {
    let extension = format!(".{}", old.fixture.extension().unwrap_or_default());
    let bare = name.trim().strip_suffix(&extension).unwrap_or(name.trim());
    if bare.is_empty()
        || bare.starts_with('.')
        || !bare.chars().all(|c| c.is_alphanumeric() || "-_.".contains(c))
    {
        bail!("`{name}` cannot name a fixture: use letters, digits, `-`, `_` and `.`");
    }
    Ok(bare.to_owned())
}
