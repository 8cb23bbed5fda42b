//! Suggestions that wait for review. Each is one JSON file in the reports, where no test sees it.

use std::io;
use std::path::PathBuf;

use camino::{Utf8Path, Utf8PathBuf};
use goldcov::tool::{
    Provenance, golden_of, remove_if_present, stays_inside, write_atomically, write_from,
};

use crate::model::report::Suggestion;
use crate::support::digest::digest;
use crate::support::redact;
use crate::workspace::project::Project;

const FOLDER: &str = "suggestions";
const SOURCES_EXTENSION: &str = "sources";

pub struct StoredSuggestion {
    pub suggestion: Suggestion,
    /// The file beside it that has the [`Provenance`] of its output.
    pub sources: PathBuf,
    file: Utf8PathBuf,
    /// The absolute path that its input would have.
    fixture: Utf8PathBuf,
}

/// A file that is not a suggestion for a path inside the root is not goldcov's, and is passed over.
pub fn load(project: &Project, reports: &Utf8Path) -> Vec<StoredSuggestion> {
    let read = |entry: camino::Utf8DirEntry| {
        let suggestion: Suggestion =
            serde_json::from_slice(&std::fs::read(entry.path()).ok()?).ok()?;
        if !stays_inside(&suggestion.fixture) {
            return None;
        }
        Some(StoredSuggestion {
            fixture: project.root.join(&suggestion.fixture),
            suggestion,
            sources: entry.path().with_extension(SOURCES_EXTENSION).into(),
            file: entry.into_path(),
        })
    };
    let mut stored: Vec<_> = reports
        .join(FOLDER)
        .read_dir_utf8()
        .into_iter()
        .flatten()
        .flatten()
        .filter_map(read)
        .collect();
    stored.sort_by(|a, b| a.fixture.cmp(&b.fixture));
    stored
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
        let files = [self.fixture.clone().into(), golden_of(&self.fixture)];
        files.into_iter().find(|file| file.symlink_metadata().is_ok())
    }

    /// The golden goes first, since an input with none would fail the tests.
    pub fn accept(&self) -> io::Result<()> {
        let staging = self.file.parent().expect("in the folder of suggestions").as_std_path();
        write_from(staging, &golden_of(&self.fixture), &self.suggestion.output.0)?;
        write_from(staging, self.fixture.as_ref(), &self.suggestion.input.0)?;
        self.discard()
    }

    pub fn discard(&self) -> io::Result<()> {
        remove_if_present(self.file.as_ref())?;
        remove_if_present(&self.sources)
    }
}
