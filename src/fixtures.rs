//! Finding the inputs that a suite's glob names.

use std::path::{Component, Path, PathBuf};

use globset::{GlobBuilder, GlobSet};

use crate::files::{TEMPORARY_PREFIX, shown};

/// A glob, split into the folder that it fixes and the pattern below that.
pub struct InputGlob {
    /// The part before the first wildcard's folder.
    pub folder: PathBuf,
    /// The rest.
    pub pattern: String,
    /// A set of one, since a set has shortcuts for common shapes, and tests are built unoptimised.
    matcher: GlobSet,
}

impl InputGlob {
    /// Reads `glob`, which is relative to `base`.
    pub fn new(base: &Path, glob: &str) -> Result<Self, String> {
        let wild = glob.find(['*', '?', '[', '{']).unwrap_or(glob.len());
        let (folder, pattern) = glob.split_at(glob[..wild].rfind('/').map_or(0, |slash| slash + 1));
        let matcher = GlobBuilder::new(pattern)
            .literal_separator(true)
            .build()
            .and_then(|glob| GlobSet::new([glob]))
            .map_err(|error| format!("bad glob `{glob}`: {}", error.kind()))?;
        Ok(Self {
            folder: base.join(folder).components().collect(),
            pattern: pattern.to_owned(),
            matcher,
        })
    }

    /// Whether a file of this name, below the folder, is an input.
    pub fn matches(&self, name: &str) -> bool {
        let below = Path::new(name).components().all(|part| matches!(part, Component::Normal(_)));
        below && self.is_input(name, name.rsplit('/').next().unwrap_or(name))
    }

    /// `file` is the last part of `name`.
    fn is_input(&self, name: &str, file: &str) -> bool {
        let ours = file.ends_with(".golden")
            || file.ends_with(".golden.new")
            || file.ends_with(".new.origin")
            || file.starts_with(TEMPORARY_PREFIX);
        // As in a shell, a wildcard does not match `.DS_Store` or an editor's swap file.
        let hidden = file.starts_with('.')
            && !self.pattern.rsplit('/').next().is_some_and(|last| last.starts_with('.'));
        // A command case keeps its input files in a folder named `<case>.in`.
        let case_file = file.ends_with(".toml") && name.contains(".in/");
        !case_file && !ours && !hidden && self.matcher.is_match(name)
    }

    /// The names of all inputs below the folder, sorted, with `/` between their parts.
    pub fn names(&self) -> Result<Vec<String>, String> {
        let depth = if self.pattern.contains("**") {
            usize::MAX
        } else {
            self.pattern.matches('/').count() + 1
        };
        let mut names = Vec::new();
        if !self.folder.is_dir() {
            return Ok(names);
        }
        for entry in walkdir::WalkDir::new(&self.folder).max_depth(depth).follow_links(true) {
            let entry = match entry {
                // An editor's lock file is a link to nothing.
                Err(error)
                    if error.path().is_some_and(|path| {
                        path.is_symlink()
                            && !self.matches(
                                &path.strip_prefix(&self.folder).unwrap_or(path).to_string_lossy(),
                            )
                    }) =>
                {
                    continue;
                }
                entry => entry
                    .map_err(|error| format!("cannot list {}: {error}", shown(&self.folder)))?,
            };
            let file = entry.file_name().to_string_lossy();
            if file.ends_with(".golden") || !entry.file_type().is_file() {
                continue;
            }
            let (below, name) = if entry.depth() == 1 {
                (entry.file_name(), file.to_string())
            } else {
                let below = entry.path().strip_prefix(&self.folder).expect("walked from there");
                (below.as_os_str(), below.to_string_lossy().replace(std::path::MAIN_SEPARATOR, "/"))
            };
            if self.is_input(&name, &file) {
                if below.to_str().is_none() || name.contains(char::is_control) {
                    return Err(format!(
                        "{:?} cannot name a test: rename it to printable UTF-8",
                        entry.path()
                    ));
                }
                names.push(name);
            }
        }
        names.sort_unstable();
        Ok(names)
    }
}
