//! The files that `git status` does not look at.

use anyhow::Result;
use camino::{Utf8Path, Utf8PathBuf};

use super::{feed, git, split, top};
use crate::support::subprocess::stdout_bytes;

/// The files marked `assume-unchanged` or `skip-worktree` that differ from the index, by their paths from the top.
pub fn hidden_edits(root: &Utf8Path) -> Result<Vec<Utf8PathBuf>> {
    let top = top(root);
    let listing = stdout_bytes(git(top).args(["ls-files", "-z", "-v", "--stage"]))?;
    let mut edited = Vec::new();
    let mut present = Vec::new();
    for entry in split(&listing) {
        let Some((about, path)) = entry.split_once('\t') else { continue };
        let [tag, mode, id, _] = about.split(' ').collect::<Vec<_>>()[..] else { continue };
        let is_skipped = tag.eq_ignore_ascii_case("S");
        let is_assumed = tag.starts_with(char::is_lowercase);
        let is_plain_file = mode.starts_with("100");
        if !is_plain_file || !is_skipped && !is_assumed {
            continue;
        }
        if top.join(path).is_file() {
            present.push((Utf8PathBuf::from(path), id.to_owned()));
        } else if !is_skipped {
            // A skipped file that is missing is only outside a sparse checkout.
            edited.push(path.into());
        }
    }
    if !present.is_empty() {
        let paths: String = present.iter().map(|(path, _)| format!("{path}\n")).collect();
        let ids = feed(git(top).args(["hash-object", "--stdin-paths"]), paths.as_bytes())?;
        let mut ids = ids.split(|&byte| byte == b'\n');
        for (path, id) in present {
            if ids.next() != Some(id.as_bytes()) {
                edited.push(path);
            }
        }
    }
    Ok(edited)
}

/// The ignored files, by their paths from the top. A folder stands for its files if all of those are ignored.
pub fn all_ignored(root: &Utf8Path) -> Result<Vec<Utf8PathBuf>> {
    let arguments =
        ["ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory"];
    Ok(split(&stdout_bytes(git(top(root)).args(arguments))?).map(Into::into).collect())
}
