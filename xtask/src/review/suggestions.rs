//! Suggestions that wait for review, and those that were rejected. Each is one JSON file in the reports,
//! where no test sees it.

use std::io;
use std::path::PathBuf;

use camino::{Utf8Path, Utf8PathBuf};
use goldcov::tool::{Provenance, remove_if_present, stays_inside, write_atomically, write_from};

use crate::model::report::{Content, LeftToDo, Suggestion};
use crate::support::digest::digest;
use crate::support::redact;
use crate::workspace::project::Project;

const FOLDER: &str = "suggestions";
const REJECTED: &str = "rejected";
const SOURCES_EXTENSION: &str = "sources";

pub struct StoredSuggestion {
    pub suggestion: Suggestion,
    /// The file beside it that has the [`Provenance`] of its output.
    pub sources: PathBuf,
    file: Utf8PathBuf,
    root: Utf8PathBuf,
}

pub fn load(project: &Project, reports: &Utf8Path) -> Vec<StoredSuggestion> {
    load_from(project, &reports.join(FOLDER))
}

pub fn load_rejected(project: &Project, reports: &Utf8Path) -> Vec<Suggestion> {
    let stored = load_from(project, &reports.join(FOLDER).join(REJECTED));
    stored.into_iter().map(|stored| stored.suggestion).collect()
}

/// A file that is not a suggestion for a path inside the root is not goldcov's, and is passed over.
fn load_from(project: &Project, folder: &Utf8Path) -> Vec<StoredSuggestion> {
    let read = |entry: camino::Utf8DirEntry| {
        let suggestion: Suggestion =
            serde_json::from_slice(&std::fs::read(entry.path()).ok()?).ok()?;
        let written = files(&suggestion).map(|(path, _)| path);
        if suggestion.suite.is_empty()
            || !written.chain(suggestion.missing_goldens()).all(stays_inside)
        {
            return None;
        }
        Some(StoredSuggestion {
            root: project.root.clone(),
            suggestion,
            sources: entry.path().with_extension(SOURCES_EXTENSION).into(),
            file: entry.into_path(),
        })
    };
    let mut stored: Vec<_> =
        folder.read_dir_utf8().into_iter().flatten().flatten().filter_map(read).collect();
    stored.sort_by(|a, b| a.suggestion.fixture.cmp(&b.suggestion.fixture));
    stored
}

/// What accepting it writes. The goldens come first, since an input with none would fail the tests.
fn files(suggestion: &Suggestion) -> impl Iterator<Item = (&Utf8PathBuf, &Content)> {
    let goldens = suggestion.goldens().filter(|_| suggestion.left_to_do != Some(LeftToDo::Goldens));
    goldens.chain(&suggestion.options).chain([(&suggestion.fixture, &suggestion.input)])
}

pub fn save(reports: &Utf8Path, suggestion: &Suggestion, sources: &Provenance) -> io::Result<()> {
    let name = format!(
        "{}-{:.8}.json",
        suggestion.fixture.file_stem().unwrap_or_default(),
        digest(suggestion.fixture.as_str().as_bytes())
    );
    let file = reports.join(FOLDER).join(name);
    sources.save(file.with_extension(SOURCES_EXTENSION).as_ref())?;
    write_atomically(file.as_ref(), redact::pretty_json(suggestion)?.as_bytes())
}

impl StoredSuggestion {
    /// A file that accepting it would overwrite.
    pub fn obstacle(&self) -> Option<PathBuf> {
        let mut paths = files(&self.suggestion).map(|(path, _)| self.root.as_std_path().join(path));
        paths.find(|path| path.symlink_metadata().is_ok())
    }

    pub fn accept(&self) -> io::Result<()> {
        let staging = self.file.parent().expect("in the folder of suggestions").as_std_path();
        for (path, content) in files(&self.suggestion) {
            write_from(staging, self.root.join(path).as_ref(), &content.0)?;
        }
        self.discard()
    }

    /// Keeps it where later searches find it, so that they do not offer it again.
    pub fn reject(&self) -> io::Result<()> {
        let Suggestion { suite, input, .. } = &self.suggestion;
        let name = format!("{}.json", digest(&[suite.as_bytes(), b"\0", &input.0].concat()));
        let kept = self.file.with_file_name(REJECTED).join(name);
        write_atomically(kept.as_ref(), &std::fs::read(&self.file)?)?;
        self.discard()
    }

    pub fn discard(&self) -> io::Result<()> {
        remove_if_present(self.file.as_ref())?;
        remove_if_present(&self.sources)
    }
}
