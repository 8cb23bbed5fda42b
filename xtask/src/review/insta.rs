//! insta's pending snapshot files.

use std::io;
use std::path::{Path, PathBuf};

use goldcov::tool::{read_if_present, remove_if_present, write_atomically};

use crate::analysis::revision::Revision;
use crate::workspace::project::Project;

/// A `.snap.new` file.
pub struct PendingSnapshot {
    path: PathBuf,
    /// As it was when it was found.
    text: String,
}

impl PendingSnapshot {
    /// `None` if `path` is not one.
    pub fn read(path: &Path) -> Option<Self> {
        if !path.as_os_str().as_encoded_bytes().ends_with(b".snap.new") {
            return None;
        }
        Some(Self { path: path.to_owned(), text: std::fs::read_to_string(path).ok()? })
    }

    /// The snapshot that it would replace or create.
    pub fn target(&self) -> PathBuf {
        self.path.with_extension("")
    }

    /// What would change. For a binary snapshot, that is the file beside it.
    pub fn revision(&self, project: &Project) -> io::Result<Revision> {
        let [old, new] = match self.binary_extension() {
            Some(extension) => {
                [self.target(), self.path.clone()].map(|path| path.with_added_extension(extension))
            }
            None => [self.target(), self.path.clone()],
        };
        let path = project.shown(&self.target());
        Ok(Revision {
            path,
            old: read_if_present(&old)?,
            new: read_if_present(&new)?,
            holds_secret: false,
        }
        .without_insta_header())
    }

    /// insta does not record what an output was made from, so this goes by time: it is the pending file if
    /// that has changed, or `newest_source` if that is newer.
    pub fn outdated_by(&self, newest_source: Option<&Path>) -> Option<PathBuf> {
        if std::fs::read_to_string(&self.path).ok().as_ref() != Some(&self.text) {
            return Some(self.path.clone());
        }
        newest_source.filter(|source| modified(source) > modified(&self.path)).map(Path::to_owned)
    }

    /// insta keeps the line of the assertion only in the pending file.
    pub fn accept(&self) -> io::Result<()> {
        let (header, body) = self.split();
        let kept: String = header
            .split_inclusive('\n')
            .filter(|line| !line.starts_with("assertion_line:"))
            .collect();
        let old = Self {
            text: std::fs::read_to_string(self.target()).unwrap_or_default(),
            path: self.target(),
        };
        if let Some(extension) = old.binary_extension() {
            remove_if_present(&old.path.with_added_extension(extension))?;
        }
        if let Some(extension) = self.binary_extension() {
            std::fs::rename(
                self.path.with_added_extension(extension),
                old.path.with_added_extension(extension),
            )?;
        }
        write_atomically(&old.path, (kept + body).as_bytes())?;
        self.discard()
    }

    pub fn discard(&self) -> io::Result<()> {
        if let Some(extension) = self.binary_extension() {
            remove_if_present(&self.path.with_added_extension(extension))?;
        }
        remove_if_present(&self.path)
    }

    /// Its header, and the rest from the end of the header's last line.
    fn split(&self) -> (&str, &str) {
        self.text.split_at(self.text.find("\n---\n").map_or(0, |end| end + 1))
    }

    fn binary_extension(&self) -> Option<&str> {
        let (header, _) = self.split();
        let extension =
            header.lines().find_map(|line| line.strip_prefix("extension: "))?.trim_matches('"');
        let is_binary = header.lines().any(|line| line == "snapshot_kind: binary");
        if is_binary && !extension.contains(['/', '\\']) { Some(extension) } else { None }
    }
}

/// Whether `path` holds insta's pending inline snapshots, which only its own tool can put into the source.
pub fn holds_pending_inline(path: &Path) -> bool {
    path.extension() == Some("pending-snap".as_ref())
}

/// The Rust file or manifest among `files` that was changed last.
pub fn newest_source(files: &[PathBuf]) -> Option<&Path> {
    let is_source =
        |path: &&PathBuf| path.extension() == Some("rs".as_ref()) || path.ends_with("Cargo.toml");
    files.iter().filter(is_source).max_by_key(|path| modified(path)).map(AsRef::as_ref)
}

fn modified(path: &Path) -> Option<std::time::SystemTime> {
    path.metadata().ok()?.modified().ok()
}
