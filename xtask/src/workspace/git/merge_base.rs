//! Choosing the commit to compare with.

use anyhow::{Result, bail};
use camino::Utf8Path;

use super::{check_access, commit, git};
use crate::support::subprocess::stdout;

/// The merge base of `revision` and the commit that is checked out.
pub fn merge_base(root: &Utf8Path, revision: &str) -> Result<String> {
    if let Ok(base) = stdout(git(root).args(["merge-base", "--end-of-options", revision, "HEAD"])) {
        return Ok(base.trim().to_owned());
    }
    if commit(root, "HEAD").is_none() {
        check_access(root)?;
        bail!("{root} is not in a git repository with a commit");
    }
    match (is_shallow(root), commit(root, revision)) {
        (true, Some(_)) => bail!(
            "this shallow clone lacks the merge base with {revision}. Deepen it with `git fetch --unshallow`"
        ),
        (true, None) => bail!(
            "this shallow clone lacks {revision}. Deepen it with `git fetch --unshallow origin '+refs/heads/*:refs/remotes/origin/*'`"
        ),
        (false, Some(_)) => bail!("{revision} and HEAD have no commit in common"),
        (false, None) => {
            bail!("git knows no commit `{revision}`. Check the name, or run `git fetch`")
        }
    }
}

/// The base of a request that has the commit `head` and aims at `target`.
pub fn request_base(root: &Utf8Path, head: Option<&str>, target: &str) -> Result<String> {
    // A job often measures the forge's merge of the request, whose first parent may be newer than
    // the target that the event names. The raw commit has its parents even in a shallow clone.
    let raw = stdout(git(root).args(["cat-file", "commit", "HEAD"])).unwrap_or_default();
    let parents: Vec<_> = raw
        .lines()
        .take_while(|line| !line.is_empty())
        .filter_map(|line| line.strip_prefix("parent "))
        .collect();
    match parents.as_slice() {
        [first, second] if Some(*second) == head && commit(root, first).is_some() => {
            Ok((*first).to_owned())
        }
        [_, second] if Some(*second) == head => bail!(
            "this shallow clone lacks the merge's parents. Deepen it with `git fetch --deepen=1 origin $(git rev-parse HEAD)`, or check out with `fetch-depth: 2`"
        ),
        _ => merge_base(root, target),
    }
}

/// False too where this repository cannot tell.
pub fn is_ancestor(root: &Utf8Path, older: &str, newer: &str) -> bool {
    stdout(git(root).args(["merge-base", "--is-ancestor", "--end-of-options", older, newer]))
        .is_ok()
}

fn is_shallow(root: &Utf8Path) -> bool {
    stdout(git(root).args(["rev-parse", "--is-shallow-repository"]))
        .is_ok_and(|answer| answer.trim() == "true")
}
