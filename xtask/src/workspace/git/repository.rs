//! What a copy of a repository needs to know of it.

use std::path::{Path, PathBuf};
use std::process::Command;

use camino::Utf8Path;

use super::{git, split};
use crate::support::subprocess::{stdout, stdout_bytes};

/// With these, as in a hook, git works on one repository wherever it is started.
pub const LOCATION_VARS: [&str; 5] =
    ["GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR", "GIT_OBJECT_DIRECTORY"];

/// Where git keeps what it knows of one work tree.
pub struct Repository {
    /// The folder with its `HEAD` and its index.
    pub own: PathBuf,
    /// The folder with the objects and the references, which linked work trees share.
    pub shared: PathBuf,
    /// The keys and values of the repository's own configuration.
    pub settings: Vec<(String, String)>,
}

impl Repository {
    /// `work_tree` has a `.git`. `None` if git cannot read that.
    pub fn at(work_tree: &Path) -> Option<Self> {
        let folders =
            stdout(git_at(work_tree)?.args(["rev-parse", "--git-dir", "--git-common-dir"]));
        let folders = folders.ok()?;
        let (own, shared) = folders.trim_end().split_once('\n')?;
        let listed = stdout_bytes(git_at(work_tree)?.args(["config", "--local", "--list", "-z"]));
        let setting = |field: String| {
            let (key, value) = field.split_once('\n').unwrap_or((&field, "true"));
            (key.to_owned(), value.to_owned())
        };
        let settings = split(&listed.ok()?).map(setting).collect();
        Some(Self { own: work_tree.join(own), shared: work_tree.join(shared), settings })
    }
}

/// Whether the repository at `top` tracks files, but none below `root`, as that of a home folder may.
pub fn is_stranger_in(top: &Utf8Path, root: &Utf8Path) -> bool {
    let tracks_any = |folder: &Utf8Path| {
        let listed = git_at(folder.as_ref()).map(|mut git| stdout_bytes(git.arg("ls-files")));
        matches!(listed, Some(Ok(paths)) if !paths.is_empty())
    };
    top != root && !tracks_any(root) && tracks_any(top)
}

/// Git, for the repository that `folder` is in.
fn git_at(folder: &Path) -> Option<Command> {
    let mut git = git(Utf8Path::from_path(folder)?);
    for name in LOCATION_VARS {
        git.env_remove(name);
    }
    Some(git)
}
