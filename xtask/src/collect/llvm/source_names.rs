//! From the names that a coverage mapping gives source files to the paths that they have on the disk.
//!
//! `--remap-path-prefix` changes those names, and cargo's `trim-paths` makes them relative. The build keeps both,
//! since a test may expect the changed names from `file!()`.

use std::sync::Arc;

use camino::{Utf8Path, Utf8PathBuf};
use serde::{Deserialize, Serialize};

use crate::support::paths::normalize;

const FLAG: &str = "--remap-path-prefix";

#[derive(Clone, Serialize, Deserialize)]
pub struct SourceNames {
    /// The workspace's root, where cargo runs rustc.
    pub root: Utf8PathBuf,
    /// In the order in which rustc tries them, which is the last flag first.
    remaps: Vec<Remap>,
}

#[derive(Clone, Serialize, Deserialize)]
struct Remap {
    from: Utf8PathBuf,
    to: Utf8PathBuf,
}

impl SourceNames {
    pub fn new(root: &Utf8Path, rustflags: &[String]) -> Self {
        let mut remaps = Vec::new();
        let mut flags = rustflags.iter();
        while let Some(flag) = flags.next() {
            let value = match flag.strip_prefix(FLAG) {
                Some("") => flags.next().map(String::as_str),
                Some(rest) => rest.strip_prefix('='),
                None => None,
            };
            if let Some((from, to)) = value.and_then(|value| value.rsplit_once('=')) {
                remaps.insert(0, Remap { from: from.into(), to: to.into() });
            }
        }
        Self { root: root.to_owned(), remaps }
    }

    /// The absolute path of the file `name`, in a mapping that says that rustc ran in `folder`.
    pub fn path(&self, folder: &Utf8Path, name: &Utf8Path) -> Arc<str> {
        // Older compilers remap only the folder, and leave the name relative to it.
        let in_folder = folder.join(name);
        let path = match self.undo_remap(name).or_else(|| self.undo_remap(&in_folder)) {
            Some(path) => path,
            None if folder.is_absolute() => in_folder,
            None => self.root.join(name),
        };
        normalize(&path).as_str().into()
    }

    /// The file that a flag would have given this name, if there is one.
    fn undo_remap(&self, name: &Utf8Path) -> Option<Utf8PathBuf> {
        self.remaps.iter().find_map(|Remap { from, to }| {
            let path = self.root.join(from).join(name.strip_prefix(to).ok()?);
            path.is_file().then_some(path)
        })
    }
}

#[cfg(all(test, unix))]
mod tests {
    use super::*;

    const ROOT: &str = env!("CARGO_MANIFEST_DIR");

    #[track_caller]
    fn is_the_library(flags: &str, folder: &str, name: &str) -> bool {
        let flags: Vec<_> = flags.split(' ').map(|flag| flag.replace("ROOT", ROOT)).collect();
        let folder = folder.replace("ROOT", ROOT);
        let path = SourceNames::new(ROOT.into(), &flags).path(folder.as_ref(), name.into());
        *path == format!("{ROOT}/src/lib.rs")
    }

    #[test]
    fn each_form_that_rustc_records_leads_to_the_file() {
        for (flags, folder, name) in [
            ("", "ROOT", "src/lib.rs"),
            ("", ".", "./src/lib.rs"),
            ("", "", "src/lib.rs"),
            ("--remap-path-prefix=ROOT=/build", "/build", "/build/src/lib.rs"),
            ("--remap-path-prefix ROOT=/build", "/build", "src/lib.rs"),
            ("--remap-path-prefix=ROOT=~/p", "~/p", "~/p/src/lib.rs"),
            ("--remap-path-prefix=ROOT=~/p", "~/p", "src/lib.rs"),
            ("--remap-path-prefix=src=/s", "ROOT", "/s/lib.rs"),
            ("--remap-path-prefix==pre", "ROOT", "pre/src/lib.rs"),
            ("--remap-path-prefix=ROOT=/a --remap-path-prefix=/none=/a", "/a", "/a/src/lib.rs"),
        ] {
            assert!(is_the_library(flags, folder, name), "{flags} {folder} {name}");
        }
    }

    #[test]
    fn a_file_of_the_same_name_in_another_project_is_not_taken_for_it() {
        assert!(!is_the_library("", "/other", "src/lib.rs"));
        assert!(!is_the_library("--remap-path-prefix=ROOT=/a", "/other", "/other/src/lib.rs"));
    }
}
