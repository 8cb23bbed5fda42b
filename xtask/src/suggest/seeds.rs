//! Where a search starts: the fixtures, and for each the part that may be varied.

use std::collections::HashSet;
use std::sync::Arc;

use anyhow::{Context, Result};
use camino::{Utf8Path, Utf8PathBuf};
use goldcov::tool::InputGlob;
use goldcov::tool::protocol::{SuiteInfo, SuiteKind};

use super::edits::MAX_INPUT;
use super::subject::{Input, Seed, Subject, SubjectKind};
use crate::model::run::Run;
use crate::support::redact;
use crate::workspace::project::Project;

/// Every searchable fixture that holds no secret. A suite's function with none starts from nothing.
pub fn load(project: &Project, run: &Run, subjects: &[Subject]) -> Result<Vec<Input>> {
    let mut seeds = Vec::new();
    let fixtures = run.tests.iter().filter_map(|test| test.fixture.as_ref());
    let secret: HashSet<_> = fixtures
        .filter(|fixture| fixture.holds_secret)
        .map(|fixture| &fixture.input.path)
        .collect();
    for (index, subject) in
        subjects.iter().enumerate().filter(|(_, subject)| subject.is_searchable())
    {
        let paths = match &subject.kind {
            SubjectKind::Suite(info) => inputs_of(project, info)?,
            SubjectKind::Loop(turn) => turn.host().peers.clone(),
        };
        let mut files = Vec::new();
        for path in paths.into_iter().filter(|path| !secret.contains(path)) {
            files.extend(read(&project.root.join(&path))?.map(|bytes| (path, bytes)));
        }
        let all_are_text = files.iter().all(|(_, bytes)| str::from_utf8(bytes).is_ok());
        let is_text = subject.suite().map_or(all_are_text, |info| info.kind != SuiteKind::Bytes);
        let seed = |path: &Utf8Path, case| Seed {
            subject: index,
            path: path.to_owned(),
            is_text,
            is_stand_in: false,
            case,
        };

        let before = seeds.len();
        for (path, bytes) in files {
            if subject.runs_commands() {
                for (case, text) in
                    parts_of_case(&bytes, &project.root.join(&path)).unwrap_or_default()
                {
                    seeds.push(Input {
                        seed: Arc::new(seed(&path, Some(case))),
                        bytes: text.into(),
                    });
                }
            } else if !is_text || str::from_utf8(&bytes).is_ok() {
                seeds.push(Input { seed: Arc::new(seed(&path, None)), bytes });
            }
        }
        if let Some(info) = subject.suite()
            && seeds.len() == before
            && !subject.runs_commands()
        {
            let glob = project.shown(&info.folder.join(info.pattern.replace("**/", "")));
            seeds.push(Input {
                seed: Arc::new(Seed { is_stand_in: true, ..seed(&glob, None) }),
                bytes: Vec::new(),
            });
        }
    }
    Ok(seeds)
}

fn inputs_of(project: &Project, suite: &SuiteInfo) -> Result<Vec<Utf8PathBuf>> {
    let listing = InputGlob::of(suite).and_then(|glob| glob.list()).map_err(anyhow::Error::msg)?;
    Ok(listing.names.iter().map(|name| project.shown(&suite.folder.join(name))).collect())
}

/// `None` if it is too large, or holds a secret.
fn read(path: &Utf8Path) -> Result<Option<Vec<u8>>> {
    if path.metadata().is_ok_and(|about| about.len() > MAX_INPUT as u64) {
        return Ok(None);
    }
    let bytes = std::fs::read(path).with_context(|| format!("cannot read {path}"))?;
    Ok(if redact::holds_secret(&bytes) { None } else { Some(bytes) })
}

type Part = ((toml::Table, Option<String>), String);

/// A case's stdin and each of its files. `None` if it has input that a case file cannot hold.
fn parts_of_case(bytes: &[u8], path: &Utf8Path) -> Option<Vec<Part>> {
    let mut case: toml::Table = str::from_utf8(bytes).ok()?.replace("\r\n", "\n").parse().ok()?;
    // These are about the output for the old input.
    case.retain(|key, _| !["status", "require", "require-json", "expect-fail"].contains(&key));
    let mut files =
        case.remove("files").and_then(|files| files.as_table().cloned()).unwrap_or_default();
    let folder = path.with_extension("in");
    for entry in ignore::WalkBuilder::new(&folder)
        .standard_filters(false)
        .follow_links(true)
        .build()
        .flatten()
        .filter(|entry| entry.path().is_file())
    {
        let name = entry.path().strip_prefix(&folder).ok()?.to_str()?.replace('\\', "/");
        files.entry(name).or_insert(std::fs::read_to_string(entry.path()).ok()?.into());
    }
    let stdin = case
        .get("stdin")
        .and_then(toml::Value::as_str)
        .or(files.is_empty().then_some(""))
        .map(|text| (None, text.to_owned()));
    let parts: Vec<_> = stdin
        .into_iter()
        .chain(
            files
                .iter()
                .filter_map(|(name, text)| Some((Some(name.clone()), text.as_str()?.to_owned()))),
        )
        .collect();
    if !files.is_empty() {
        case.insert("files".to_owned(), files.into());
    }
    Some(parts.into_iter().map(|(file, text)| ((case.clone(), file), text)).collect())
}
