//! The `.d` files in which rustc lists what it read for each crate.

use std::path::{Path, PathBuf};
use std::time::SystemTime;

/// One compilation of one crate.
pub struct DepInfo {
    /// Of the `.d` file.
    pub path: PathBuf,
    /// When the compiler had read the sources.
    pub written: SystemTime,
    /// The crate's root first. A relative path starts at the workspace's root.
    pub sources: Vec<PathBuf>,
    pub(crate) output: Output,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Output {
    Library,
    Executable,
    /// Only what `cargo check` makes.
    Metadata,
}

impl DepInfo {
    /// `None` if there is no such file.
    pub fn read(path: &Path) -> Option<Self> {
        let text = std::fs::read_to_string(path).ok()?;
        let (mut sources, mut output) = (Vec::new(), Output::Metadata);
        // A rule for each output comes first, and then an empty rule for each source.
        for line in text.lines().filter(|line| !line.starts_with('#')) {
            if let Some((made, _)) = line.split_once(": ") {
                match Path::new(made).extension().and_then(|extension| extension.to_str()) {
                    Some("d" | "rmeta") => {}
                    None | Some("exe") => output = Output::Executable,
                    Some(_) => output = Output::Library,
                }
            } else if let Some(source) = line.strip_suffix(':') {
                sources.push(source.replace(r"\ ", " ").into());
            }
        }
        let written = path.metadata().ok()?.modified().ok()?;
        Some(Self { path: path.to_owned(), written, sources, output })
    }
}
