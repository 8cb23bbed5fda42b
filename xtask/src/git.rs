//! What goldcov asks of git. Nothing here writes to the user's repository.

use std::process::{Command, Stdio};

use camino::Utf8Path;

use crate::project::stdout;

/// The commit that is checked out.
pub struct Head {
    pub commit: String,
    /// Whether tracked files differ from it.
    pub dirty: bool,
}

/// `None` outside a repository, or before its first commit.
pub fn head(root: &Utf8Path) -> Option<Head> {
    let commit = stdout(git(root).args(["rev-parse", "--verify", "HEAD"])).ok()?.trim().to_owned();
    let changes =
        stdout(git(root).args(["status", "--porcelain", "--untracked-files=no", "--", "."]))
            .ok()?;
    Some(Head { commit, dirty: !changes.is_empty() })
}

pub fn git(folder: &Utf8Path) -> Command {
    let mut command = Command::new("git");
    // Without this, even `git status` may rewrite the index.
    command.current_dir(folder).stdin(Stdio::null()).env("GIT_OPTIONAL_LOCKS", "0");
    command
}
