//! Whether the code has changed since an output was made, perhaps to undo a bug.

use std::time::SystemTime;

use camino::Utf8PathBuf;

use crate::project::Project;
use crate::run::digest;
use crate::sources::{read, source_digest};

/// The Rust files in the project's `src` folders, each with the time of its last change.
#[derive(Default)]
pub struct Code(Vec<(Option<SystemTime>, Utf8PathBuf)>);

impl Code {
    pub fn of(project: &Project) -> Self {
        let mut code = Self::default();
        project.files().for_each(|entry| code.consider(project, &entry));
        code
    }

    /// Adds a file of the project, if it is code.
    pub fn consider(&mut self, project: &Project, entry: &walkdir::DirEntry) {
        let path = project.shown(entry.path());
        if path.extension() == Some("rs") && path.iter().any(|part| part == "src") {
            let modified = entry.metadata().ok().and_then(|about| about.modified().ok());
            self.0.push((modified.filter(|time| *time <= SystemTime::now()), path));
        }
    }

    /// The file that was written last, and when.
    pub fn newest(&self) -> Option<(Option<SystemTime>, Utf8PathBuf)> {
        self.0.iter().max().cloned()
    }

    /// Of the content, which a `git stash` or a change of branch can bring back.
    pub fn digest(&self, project: &Project) -> String {
        let of_file =
            |(_, path): &(_, Utf8PathBuf)| source_digest(&read(project, path).unwrap_or_default());
        digest(self.0.iter().map(of_file).collect::<String>().as_bytes())
    }
}
