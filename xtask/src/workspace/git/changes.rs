//! Which files differ from a commit, and what they held. Only plumbing is used, and the diffs are
//! goldcov's own, so no setting of the user's changes a result.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Context, Result};
use camino::{Utf8Path, Utf8PathBuf};

use super::{feed, git, hidden_edits, prefix, split, top};
use crate::support::exit::tool_failure;
use crate::support::paths::relative_to;
use crate::support::subprocess::stdout_bytes;

const SUBMODULE_MODE: &str = "160000";

/// The files of a commit, by their paths from the root. Those outside it start with `..`.
pub struct Tree {
    blobs: BTreeMap<Utf8PathBuf, String>,
    /// The commit of each submodule.
    pub(super) submodules: Vec<(Utf8PathBuf, String)>,
}

impl Tree {
    pub fn of(root: &Utf8Path, commit: &str) -> Result<Self> {
        let mut tree = Self { blobs: BTreeMap::new(), submodules: Vec::new() };
        let prefix = prefix(root);
        for entry in split(&stdout_bytes(git(root).args([
            "ls-tree",
            "--full-tree",
            "-r",
            "-z",
            "--end-of-options",
            commit,
        ]))?) {
            let Some((about, path)) = entry.split_once('\t') else { continue };
            let path = relative_to(&prefix, path.into());
            match about.split(' ').collect::<Vec<_>>().as_slice() {
                [SUBMODULE_MODE, _, id] => tree.submodules.push((path, (*id).to_owned())),
                ["120000", ..] => {}
                [_, _, id] => drop(tree.blobs.insert(path, (*id).to_owned())),
                _ => {}
            }
        }
        Ok(tree)
    }

    pub fn paths(&self) -> impl Iterator<Item = &Utf8Path> {
        self.blobs.keys().map(AsRef::as_ref)
    }

    pub fn has(&self, path: &Utf8Path) -> bool {
        self.blobs.contains_key(path)
    }

    /// The content of each of `paths` that the commit has.
    pub fn read<'a>(
        &self,
        root: &Utf8Path,
        paths: impl IntoIterator<Item = &'a Utf8PathBuf>,
    ) -> Result<BTreeMap<&'a Utf8PathBuf, Vec<u8>>> {
        let wanted: Vec<_> =
            paths.into_iter().filter_map(|path| Some((path, self.blobs.get(path)?))).collect();
        let mut contents = BTreeMap::new();
        if wanted.is_empty() {
            return Ok(contents);
        }
        let output = feed(
            git(root).args(["cat-file", "--batch=%(objectsize)"]),
            wanted.iter().map(|(_, id)| format!("{id}\n")).collect::<String>().as_bytes(),
        )?;
        let mut rest = output.as_slice();
        for (path, _) in wanted {
            let mut next = || {
                let header = rest.iter().position(|&byte| byte == b'\n')?;
                let (content, after) = rest[header + 1..]
                    .split_at_checked(str::from_utf8(&rest[..header]).ok()?.parse().ok()?)?;
                rest = after.get(1..)?;
                Some(content.to_vec())
            };
            contents.insert(
                path,
                next().with_context(|| {
                    tool_failure!("git cannot read the earlier version of {path}")
                })?,
            );
        }
        Ok(contents)
    }
}

/// The submodules that are at another commit than in `commit`, or have edits of their own.
pub fn changed_submodules(root: &Utf8Path, commit: &str) -> Result<Vec<Utf8PathBuf>> {
    if !top(root).join(".gitmodules").exists() {
        return Ok(Vec::new());
    }
    let listing = stdout_bytes(git(root).args([
        "diff-index",
        "-z",
        "--raw",
        "--relative",
        "--no-renames",
        "--ignore-submodules=untracked",
        commit,
        "--",
    ]))?;
    // Each entry is the modes and ids of both sides, and then the path.
    let fields: Vec<_> = split(&listing).collect();
    let is_submodule = |about: &str| about.split([':', ' ']).any(|field| field == SUBMODULE_MODE);
    Ok(fields
        .chunks_exact(2)
        .filter(|entry| is_submodule(&entry[0]))
        .map(|entry| entry[1].as_str().into())
        .collect())
}

/// For each commit, the files of the repository that may differ from it, new ones included, as [`Tree`] names
/// them. A file that was merely touched may be among them. Nothing in the `skipped` folders is looked at.
pub fn differing_from<const N: usize>(
    root: &Utf8Path,
    commits: [&str; N],
    skipped: &[Utf8PathBuf],
) -> Result<[BTreeSet<Utf8PathBuf>; N]> {
    // The repository's own ignore files, and not the user's.
    let mut others = git(root);
    others.args([
        "ls-files",
        "-z",
        "--others",
        "--full-name",
        "--exclude-per-directory=.gitignore",
        "--",
        ":/",
    ]);
    let new = stdout_bytes(
        others.args(
            skipped
                .iter()
                .filter(|folder| folder.is_relative() && *folder != "")
                .map(|folder| format!(":(exclude,literal){folder}")),
        ),
    )?;
    let hidden = hidden_edits(root)?;
    let prefix = prefix(root);
    let mut sets = [const { BTreeSet::new() }; N];
    for (set, commit) in sets.iter_mut().zip(commits) {
        let tracked = stdout_bytes(git(root).args([
            "diff-index",
            "-z",
            "--name-only",
            "--no-renames",
            "--ignore-submodules",
            commit,
            "--",
        ]))?;
        let listed = split(&tracked).chain(split(&new)).map(Utf8PathBuf::from);
        set.extend(listed.chain(hidden.iter().cloned()).map(|path| relative_to(&prefix, &path)));
    }
    Ok(sets)
}
