//! Files that git stores in another form than they have on disk.

use std::collections::HashSet;

use anyhow::Result;
use camino::{Utf8Path, Utf8PathBuf};

use super::{feed, git, prefix, split};
use crate::support::subprocess::{self, stdout_bytes};

/// Those of `paths` that go through a filter, such as Git LFS.
pub fn filtered<'a>(
    root: &Utf8Path,
    paths: impl Iterator<Item = &'a Utf8Path>,
) -> Result<HashSet<Utf8PathBuf>> {
    let input: String = paths.map(|path| format!("{path}\0")).collect();
    if input.is_empty() {
        return Ok(HashSet::new());
    }
    let answer = feed(git(root).args(["check-attr", "-z", "--stdin", "filter"]), input.as_bytes())?;
    // Each entry is a path, the attribute's name and its value.
    let fields: Vec<_> = split(&answer).collect();
    let has_filter = |entry: &&[String]| entry[2] != "unspecified" && entry[2] != "unset";
    Ok(fields.chunks_exact(3).filter(has_filter).map(|entry| entry[0].as_str().into()).collect())
}

/// A filtered file of `commit`, as a checkout would write it.
pub fn checked_out(root: &Utf8Path, commit: &str, path: &Utf8Path) -> Result<Vec<u8>> {
    stdout_bytes(git(root).args(["cat-file", "--filters", &format!("{commit}:./{path}")]))
}

/// Those of `paths` whose CRLF git would store as LF.
pub fn with_converted_line_ends(
    root: &Utf8Path,
    paths: &[Utf8PathBuf],
) -> Result<HashSet<Utf8PathBuf>> {
    if paths.is_empty() {
        return Ok(HashSet::new());
    }
    // These paths start at the top of the repository.
    let input: String = paths.iter().map(|path| format!("{}\n", prefix(root).join(path))).collect();
    let ids = |flags: &[&str]| {
        feed(git(root).args(["hash-object", "--stdin-paths"]).args(flags), input.as_bytes())
    };
    let (stored, on_disk) = (ids(&[])?, ids(&["--no-filters"])?);
    let pairs = stored.split(|&byte| byte == b'\n').zip(on_disk.split(|&byte| byte == b'\n'));
    Ok(paths
        .iter()
        .zip(pairs)
        .filter(|(_, (stored, on_disk))| stored != on_disk)
        .map(|(path, _)| path.clone())
        .collect())
}

/// Whether any of the repository's attributes files sends something to Git LFS.
pub fn uses_lfs(repository: &Utf8Path) -> bool {
    let arguments =
        ["grep", "--untracked", "--quiet", "filter=lfs", "--", ":(glob)**/.gitattributes"];
    subprocess::output(git(repository).args(arguments)).is_ok_and(|output| output.status.success())
}
