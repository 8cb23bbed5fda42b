//! The YAML at the top of a snapshot file.

use std::path::{Path, PathBuf};

/// Its paths are relative to the workspace's root.
#[derive(Default)]
pub struct Header {
    /// The file with the assertion.
    pub source: Option<PathBuf>,
    /// The file that `glob!` was at.
    pub input_file: Option<PathBuf>,
    binary_extension: Option<String>,
}

impl Header {
    pub fn read(path: &Path) -> Option<Self> {
        Some(Self::of(&std::fs::read_to_string(path).ok()?))
    }

    /// `text` is that of the whole file.
    pub fn of(text: &str) -> Self {
        let value = |key: &str| {
            let mut lines = text.strip_prefix("---")?.lines().take_while(|line| *line != "---");
            let value = lines.find_map(|line| line.strip_prefix(key)?.strip_prefix(": "))?;
            // insta quotes a value as JSON does, where it needs quotes.
            Some(serde_json::from_str(value).unwrap_or_else(|_| value.to_owned()))
        };
        let is_binary = value("snapshot_kind").as_deref() == Some("binary");
        Self {
            source: value("source").map(PathBuf::from),
            input_file: value("input_file").map(PathBuf::from),
            binary_extension: value("extension")
                .filter(|extension| is_binary && !extension.contains(['/', '\\'])),
        }
    }

    /// Where its content is, if it is a binary snapshot and lies at `snapshot`.
    pub fn binary_file(&self, snapshot: &Path) -> Option<PathBuf> {
        Some(snapshot.with_added_extension(self.binary_extension.as_ref()?))
    }

    /// The folder that insta keeps it in, unless the test has chosen another.
    pub fn usual_folder(&self) -> Option<PathBuf> {
        Some(self.source.as_ref()?.with_file_name("snapshots"))
    }
}
