//! What goldcov asks of git. Nothing here writes to the user's repository.

mod changes;
mod checkout;
pub mod conversion;
mod merge_base;
mod repository;
mod unseen;

use std::process::{Command, Stdio};

use camino::{Utf8Path, Utf8PathBuf};
use goldcov::tool::{Limits, ProcessGroup};

use crate::support::subprocess::{SHORT_COMMAND_TIME, stdout};
use crate::support::ui;
pub use changes::{Tree, changed_submodules, differing_from};
pub use checkout::check_out;
pub use merge_base::{is_ancestor, merge_base, request_base};
pub use repository::{LOCATION_VARS, Repository, is_stranger_in};
pub use unseen::all_ignored;
use unseen::hidden_edits;

/// The commit that is checked out.
pub struct Head {
    pub commit: String,
    /// Whether tracked files differ from it, other than the lock file, which cargo may rewrite.
    pub dirty: bool,
}

/// `None` outside a repository, or before its first commit.
pub fn head(root: &Utf8Path) -> Option<Head> {
    let Some(commit) = commit(root, "HEAD") else {
        if let Err(refusal) = check_access(root) {
            ui::warn(format_args!("the report names no commit, since {refusal:#}"));
        }
        return None;
    };
    let changes = stdout(git(root).args([
        "status",
        "--porcelain",
        "--untracked-files=no",
        "--",
        ".",
        ":(exclude)Cargo.lock",
    ]))
    .ok()?;
    let prefix = prefix(root);
    let is_hidden_change =
        |path: &Utf8PathBuf| path.starts_with(&prefix) && *path != prefix.join("Cargo.lock");
    let dirty = !changes.is_empty() || hidden_edits(root).ok()?.iter().any(is_hidden_change);
    Some(Head { commit, dirty })
}

/// Whether the whole repository is as its commit has it, with no new file that git does not ignore. The lock file
/// and the `skipped` folders do not count.
pub fn is_clean(root: &Utf8Path, skipped: &[Utf8PathBuf]) -> bool {
    let inside = skipped.iter().filter(|folder| folder.is_relative() && *folder != "");
    let mut status = git(root);
    status.args([
        "status",
        "--porcelain",
        "--untracked-files=normal",
        "--ignore-submodules=none",
        "--",
        ":/",
        ":(exclude)Cargo.lock",
    ]);
    stdout(status.args(inside.map(|folder| format!(":(exclude,literal){folder}"))))
        .is_ok_and(|changes| changes.is_empty())
        && hidden_edits(root).is_ok_and(|edits| edits.is_empty())
}

/// The commit of a remote's default branch, if it can be reached with no question asked.
pub fn remote_head(folder: &Utf8Path, url: &str) -> Option<String> {
    let listed =
        stdout(git(folder).env("GIT_TERMINAL_PROMPT", "0").args(["ls-remote", "--", url, "HEAD"]))
            .ok()?;
    Some(listed.split_whitespace().next()?.to_owned())
}

/// That of `origin`, if the clone knows it.
pub fn default_branch(repository: &Utf8Path) -> Option<String> {
    let name = stdout(git(repository).args(["symbolic-ref", "refs/remotes/origin/HEAD"])).ok()?;
    Some(name.trim().strip_prefix("refs/remotes/origin/")?.to_owned())
}

/// Fails with git's own words if `root` is in a repository that git will not open, as by `safe.directory`.
fn check_access(root: &Utf8Path) -> anyhow::Result<()> {
    if top(root).join(".git").exists() && which::which("git").is_ok() {
        stdout(git(root).args(["rev-parse", "--git-dir"]))?;
    }
    Ok(())
}

/// The top of the repository that `root` is in or, outside one, `root` itself.
pub fn top(root: &Utf8Path) -> &Utf8Path {
    root.ancestors().find(|folder| folder.join(".git").exists()).unwrap_or(root)
}

/// The path from there to `root`.
pub fn prefix(root: &Utf8Path) -> Utf8PathBuf {
    root.strip_prefix(top(root)).unwrap_or(root).as_str().replace('\\', "/").into()
}

/// The id of the commit that `revision` names, if this repository has it.
pub fn commit(root: &Utf8Path, revision: &str) -> Option<String> {
    let id = stdout(git(root).args([
        "rev-parse",
        "--verify",
        "--quiet",
        "--end-of-options",
        &format!("{revision}^{{commit}}"),
    ]));
    Some(id.ok()?.trim().to_owned())
}

fn git(folder: &Utf8Path) -> Command {
    let mut command = Command::new("git");
    // Without this, even `git status` may rewrite the index.
    command.current_dir(folder).stdin(Stdio::null()).env("GIT_OPTIONAL_LOCKS", "0");
    command
}

/// Those of `paths` that git ignores. None outside a repository.
pub fn ignored(root: &Utf8Path, paths: &[&Utf8Path]) -> Vec<Utf8PathBuf> {
    let input: Vec<u8> = paths.iter().flat_map(|path| path.as_str().bytes().chain([0])).collect();
    let output =
        feed(git(root).args(["check-ignore", "-z", "--stdin"]), &input).unwrap_or_default();
    split(&output).map(Utf8PathBuf::from).collect()
}

/// What a command prints when given `input`, whatever its status.
fn feed(command: &mut Command, input: &[u8]) -> std::io::Result<Vec<u8>> {
    let limits =
        Limits { time: SHORT_COMMAND_TIME, output_bytes: usize::MAX, stop_on_overflow: false };
    Ok(ProcessGroup::default().run(command, input, limits)?.stdout.bytes)
}

/// The fields of output that `-z` has separated.
fn split(output: &[u8]) -> impl Iterator<Item = String> {
    output
        .split(|&byte| byte == 0)
        .filter(|field| !field.is_empty())
        .map(|field| String::from_utf8_lossy(field).into_owned())
}
