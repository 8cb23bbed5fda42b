//! insta's pending snapshot files.

use std::collections::BTreeSet;
use std::io;
use std::path::{Path, PathBuf};

use goldcov::tool::{LateEdits, read_if_present, remove_if_present, write_atomically};

use super::header::Header;
use super::inputs::changed_at;
use super::pending_folders::PendingFolders;
use crate::analysis::revision::Revision;
use crate::workspace::project::Project;

/// What insta has left for review.
pub struct PendingSnapshots {
    /// In the order of their paths.
    pub files: Vec<PendingSnapshot>,
    /// In how many source files there are inline ones, which only insta's own tool can put into the source.
    pub inline: u64,
}

/// A `.snap.new` file.
pub struct PendingSnapshot {
    path: PathBuf,
    /// As it was when it was found.
    text: String,
    header: Header,
    /// The snapshot that it would replace or create.
    pub target: PathBuf,
}

impl PendingSnapshots {
    /// `files` are the project's.
    pub fn find(project: &Project, files: &[PathBuf]) -> Self {
        let folders = PendingFolders::find(project, files);
        let ending_with = |end: &str| -> BTreeSet<PathBuf> {
            let has_end = |path: &Path| path.as_os_str().as_encoded_bytes().ends_with(end.as_ref());
            let own = files.iter().filter(|path| has_end(path)).cloned();
            own.chain(folders.files().filter(|path| has_end(path))).collect()
        };
        let read = |path: PathBuf| {
            let text = std::fs::read_to_string(&path).ok()?;
            let header = Header::of(&text);
            let target =
                folders.usual_place(project.root.as_ref(), &path, &header).with_extension("");
            Some(PendingSnapshot { path, text, header, target })
        };
        Self {
            files: ending_with(".snap.new").into_iter().filter_map(read).collect(),
            inline: ending_with(".pending-snap").len() as u64,
        }
    }
}

impl PendingSnapshot {
    /// What would change. For a binary snapshot, that is the file beside it.
    pub fn revision(&self, project: &Project) -> io::Result<Revision> {
        let content = |snapshot: &Path| {
            read_if_present(&self.header.binary_file(snapshot).unwrap_or(snapshot.to_owned()))
        };
        let revision = Revision {
            path: project.shown(&self.target),
            old: content(&self.target)?,
            new: content(&self.path)?,
            holds_secret: false,
        };
        Ok(revision.without_insta_header())
    }

    /// A file that has changed since its test was built. `last_changed` is the newest of its possible inputs.
    pub fn outdated_by(
        &self,
        root: &Path,
        last_changed: Option<&Path>,
        late_edits: &mut LateEdits,
    ) -> Option<PathBuf> {
        if std::fs::read_to_string(&self.path).ok().as_ref() != Some(&self.text) {
            return Some(self.path.clone());
        }
        // Its header's paths start at its own workspace, which may be one inside the project.
        let named = [&self.header.input_file, &self.header.source].into_iter().flatten();
        let workspaces = || self.target.ancestors().chain([root]);
        let mut suspects = Vec::new();
        for path in named {
            match workspaces().map(|folder| folder.join(path)).find(|file| file.exists()) {
                Some(file) => suspects.push(file),
                None => return Some(root.join(path)),
            }
        }
        let source = suspects.last().filter(|_| self.header.source.is_some()).cloned();
        suspects.push(self.target.clone());
        suspects.extend(self.header.binary_file(&self.target));
        suspects.extend(last_changed.map(Path::to_owned));
        let written = self.path.metadata().and_then(|about| about.modified()).ok();
        // The file system's clock ticks only every few milliseconds, so the same time may be a later one.
        let changed = suspects.into_iter().find(|file| changed_at(file) >= written);
        changed.or_else(|| late_edits.find(&source?, written?))
    }

    pub fn accept(&self) -> io::Result<()> {
        let old_content = Header::read(&self.target).and_then(|old| old.binary_file(&self.target));
        let new_content = self.header.binary_file(&self.target);
        if let (Some(pending), Some(new)) = (self.header.binary_file(&self.path), &new_content) {
            write_atomically(new, &std::fs::read(pending)?)?;
        }
        write_atomically(&self.target, self.without_assertion_line().as_bytes())?;
        if let Some(old) = old_content.filter(|old| Some(old) != new_content.as_ref()) {
            remove_if_present(&old)?;
        }
        self.discard()
    }

    pub fn discard(&self) -> io::Result<()> {
        super::remove(&self.path)
    }

    /// insta keeps the line of the assertion only in the pending file.
    fn without_assertion_line(&self) -> String {
        let header_end = self.text.find("\n---\n").map_or(0, |end| end + 1);
        let (header, body) = self.text.split_at(header_end);
        let lines = header.split_inclusive('\n');
        lines.filter(|line| !line.starts_with("assertion_line:")).chain([body]).collect()
    }
}
