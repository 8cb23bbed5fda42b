//! Suggestions that wait for review. Each is one JSON file in the reports, where no test sees it.

use std::io;

use camino::{Utf8Component, Utf8Path, Utf8PathBuf};
use goldcov::internal::{remove_if_present, write_atomically};
use serde::{Deserialize, Serialize};

use crate::project::Project;
use crate::report::Suggestion;
use crate::run::digest;

const FOLDER: &str = "suggestions";

pub struct Stored {
    pub suggestion: Suggestion,
    /// The digest of the code that gave its output.
    pub code: String,
    file: Utf8PathBuf,
    /// The absolute path that its input would have.
    fixture: Utf8PathBuf,
}

#[derive(Serialize, Deserialize)]
struct Saved<S> {
    #[serde(flatten)]
    suggestion: S,
    code: String,
}

/// A file that is not a suggestion for a path inside the root is not goldcov's, and is passed over.
pub fn load(project: &Project, reports: &Utf8Path) -> Vec<Stored> {
    let read = |entry: camino::Utf8DirEntry| {
        let Saved::<Suggestion> { suggestion, code } =
            serde_json::from_slice(&std::fs::read(entry.path()).ok()?).ok()?;
        let inside =
            suggestion.fixture.components().all(|part| matches!(part, Utf8Component::Normal(_)));
        inside.then(|| Stored {
            fixture: project.root.join(&suggestion.fixture),
            suggestion,
            code,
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

pub fn save(reports: &Utf8Path, suggestion: &Suggestion, code: &str) -> io::Result<()> {
    let name = format!(
        "{}-{:.8}.json",
        suggestion.fixture.file_stem().unwrap_or_default(),
        digest(suggestion.fixture.as_str().as_bytes())
    );
    write_atomically(
        reports.join(FOLDER).join(name).as_ref(),
        &serde_json::to_vec_pretty(&Saved { suggestion, code: code.to_owned() })?,
    )
}

impl Stored {
    /// A file that accepting it would overwrite.
    pub fn obstacle(&self) -> Option<Utf8PathBuf> {
        let taken = |suffix: &&str| {
            Utf8Path::new(&format!("{}{suffix}", self.fixture)).symlink_metadata().is_ok()
        };
        ["", ".golden"]
            .iter()
            .find(|suffix| taken(suffix))
            .map(|suffix| format!("{}{suffix}", self.suggestion.fixture).into())
    }

    /// The golden goes first, since an input with none would fail the tests.
    pub fn accept(&self) -> io::Result<()> {
        write_atomically(format!("{}.golden", self.fixture).as_ref(), &self.suggestion.output.0)?;
        write_atomically(self.fixture.as_ref(), &self.suggestion.input.0)?;
        self.discard()
    }

    pub fn discard(&self) -> io::Result<()> {
        remove_if_present(self.file.as_ref())
    }
}
