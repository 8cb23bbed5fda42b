//! Where a search starts: the fixtures, and for each the part that may be varied.

use std::sync::Arc;

use anyhow::{Context, Result};
use camino::{Utf8Path, Utf8PathBuf};
use goldcov::tool::InputGlob;
use goldcov::tool::protocol::SuiteKind;

use super::workers::SearchSuites;
use crate::model::run::Run;
use crate::support::redact;

/// A larger fixture makes every edit of it slow, and no suggestion should be as large.
pub const MAX_INPUT: usize = 256 << 10;

/// Something to run.
#[derive(Clone)]
pub struct Input {
    pub seed: Arc<Seed>,
    /// The part that is varied.
    pub bytes: Vec<u8>,
}

/// The fixture that an input descends from.
pub struct Seed {
    pub suite: usize,
    /// Below the suite's folder.
    pub name: Utf8PathBuf,
    pub is_text: bool,
    /// Whether it is the empty input of a suite that has no fixtures. Its name is then the glob's.
    pub is_stand_in: bool,
    /// For a command: the rest of the case, and the input file that is varied or, with none, stdin.
    case: Option<(toml::Table, Option<String>)>,
}

impl Input {
    pub fn with(&self, bytes: Vec<u8>) -> Self {
        Self { seed: Arc::clone(&self.seed), bytes }
    }

    /// The content of its fixture's file. A case states the `status` that it was seen to end with.
    pub fn fixture(&self, status: Option<i64>) -> Vec<u8> {
        let Some((mut case, file)) = self.seed.case.clone() else { return self.bytes.clone() };
        let content = String::from_utf8_lossy(&self.bytes).into_owned().into();
        match file {
            Some(file) => case["files"]
                .as_table_mut()
                .expect("the file came from there")
                .insert(file, content),
            None => case.insert("stdin".to_owned(), content),
        };
        case.extend(status.map(|status| ("status".to_owned(), status.into())));
        case.to_string().into()
    }
}

/// Every searchable fixture that holds no secret. A function with none starts from nothing.
pub fn load(suites: &SearchSuites, run: &Run) -> Result<Vec<Input>> {
    let project = suites.executor.project;
    let secret: std::collections::HashSet<_> = run
        .tests
        .iter()
        .filter_map(|test| test.fixture.as_ref())
        .filter(|fixture| fixture.holds_secret)
        .map(|fixture| &fixture.input.path)
        .collect();
    let mut seeds = Vec::new();
    for (suite, (info, _)) in suites.all.iter().enumerate().filter(|(_, (info, _))| info.searchable)
    {
        let seed = |name: &str, case| Seed {
            suite,
            name: name.into(),
            is_text: info.kind != SuiteKind::Bytes,
            is_stand_in: false,
            case,
        };
        let before = seeds.len();
        for name in
            InputGlob::of(info).and_then(|glob| glob.list()).map_err(anyhow::Error::msg)?.names
        {
            let path = project.root.join(project.shown(&info.folder.join(&name)));
            if secret.contains(&project.relative(&path))
                || path.metadata().is_ok_and(|about| about.len() > MAX_INPUT as u64)
            {
                continue;
            }
            let bytes = std::fs::read(&path).with_context(|| format!("cannot read {path}"))?;
            match info.kind {
                _ if redact::holds_secret(&bytes) => {}
                SuiteKind::Commands => seeds.extend(
                    parts_of_case(&bytes, &path).into_iter().flatten().map(|(case, text)| Input {
                        seed: Arc::new(seed(&name, Some(case))),
                        bytes: text.into(),
                    }),
                ),
                SuiteKind::Text if str::from_utf8(&bytes).is_err() => {}
                _ => seeds.push(Input { seed: Arc::new(seed(&name, None)), bytes }),
            }
        }
        if seeds.len() == before && info.kind != SuiteKind::Commands {
            seeds.push(Input {
                seed: Arc::new(Seed {
                    is_stand_in: true,
                    ..seed(&info.pattern.replace("**/", ""), None)
                }),
                bytes: Vec::new(),
            });
        }
    }
    Ok(seeds)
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
