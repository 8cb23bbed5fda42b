//! A commit's files in a temporary folder, with an index of their own.

use std::fs;

use anyhow::{Context, Result, bail};
use camino::{Utf8Path, Utf8PathBuf};

use super::{Tree, git};
use crate::support::exit::tool_failure;
use crate::support::paths::{self, RealPath};
use crate::support::subprocess::stdout;

const FOLDER_PREFIX: &str = "goldcov-base";

/// It is outside the project, so that cargo does not take it for a part of the user's workspace.
pub struct Checkout {
    /// What stands for the project's root.
    pub root: Utf8PathBuf,
    /// Stands for the root of the file system.
    mirror: Utf8PathBuf,
    top: Utf8PathBuf,
    _folder: tempfile::TempDir,
}

impl Checkout {
    /// The file `record` names the folder, so that the next checkout deletes what a killed run left.
    pub fn new(root: &Utf8Path, commit: &str, record: &Utf8Path) -> Result<Self> {
        let left = Utf8PathBuf::from(fs::read_to_string(record).unwrap_or_default());
        if left.file_name().is_some_and(|name| name.starts_with(FOLDER_PREFIX)) {
            // Nearly always it has gone already.
            let _ = fs::remove_dir_all(left);
        }
        let folder = tempfile::Builder::new()
            .prefix(FOLDER_PREFIX)
            .tempdir()
            .context(tool_failure!("cannot make a folder for the base"))?;
        let mirror = Utf8PathBuf::try_from(dunce::canonicalize(folder.path())?)?;
        fs::write(record, mirror.as_str())
            .with_context(|| tool_failure!("cannot write {record}"))?;
        let top = Utf8Path::new(
            stdout(git(root).args(["rev-parse", "--show-toplevel"]))?.trim_end_matches('\n'),
        )
        .real()?;
        let checkout = Self { root: mirrored(&mirror, root), mirror, top, _folder: folder };
        extract(&checkout.top, commit, &mirrored(&checkout.mirror, &checkout.top))?;
        Ok(checkout)
    }

    /// Lets a relative path lead from the checkout to `folder`, which is beside the repository.
    pub fn link(&self, folder: &Utf8Path) -> std::io::Result<()> {
        let outermost =
            folder.ancestors().take_while(|ancestor| !self.top.starts_with(ancestor)).last();
        match outermost
            .filter(|_| !folder.starts_with(&self.top))
            .map(|real| (real, mirrored(&self.mirror, real)))
        {
            Some((real, link)) if !link.exists() => paths::link(real.as_ref(), link.as_ref()),
            _ => Ok(()),
        }
    }
}

fn mirrored(mirror: &Utf8Path, path: &Utf8Path) -> Utf8PathBuf {
    mirror.join(
        path.components()
            .filter(|part| matches!(part, camino::Utf8Component::Normal(_)))
            .collect::<Utf8PathBuf>(),
    )
}

/// The copy is a repository of its own, for builds and tests that ask git about it.
fn extract(repository: &Utf8Path, commit: &str, copy: &Utf8Path) -> Result<()> {
    let own = copy.join(".git");
    let about = stdout(git(repository).args([
        "rev-parse",
        "--show-object-format",
        "--git-path",
        "objects",
        "--git-path",
        "shallow",
    ]))?;
    let [format, objects, shallow] = about.lines().collect::<Vec<_>>()[..] else {
        bail!(tool_failure!("cannot read the output of `git rev-parse`"))
    };
    fs::create_dir_all(copy)?;
    // A hook that started us has set these to the user's own.
    let unset = ["GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE"];
    stdout(unset.iter().fold(&mut git(copy), |git, name| git.env_remove(name)).args([
        "init",
        "--quiet",
        "--template=",
        &format!("--object-format={format}"),
    ]))?;
    fs::write(own.join("objects/info/alternates"), repository.join(objects).as_str())?;
    fs::write(own.join("HEAD"), commit)?;
    // Without this list, git would look for the parents that a shallow clone lacks.
    if repository.join(shallow).is_file() {
        fs::copy(repository.join(shallow), own.join("shallow"))?;
    }

    // From the user's repository, whose filters and remotes may be needed to get the content.
    let settings = [
        "core.autocrlf=false",
        "core.eol=lf",
        "core.sparseCheckout=false",
        "core.splitIndex=false",
        "core.fsmonitor=false",
        "submodule.recurse=false",
        &format!("core.hooksPath={own}/hooks"),
    ];
    let mut read = git(repository);
    read.args(settings.iter().flat_map(|setting| ["-c", setting]))
        .env("GIT_INDEX_FILE", own.join("index"));
    stdout(read.args(["--work-tree", copy.as_str(), "read-tree", "--reset", "-u", commit]))?;
    for (path, commit) in Tree::of(repository, commit)?.submodules {
        if repository.join(&path).join(".git").exists() {
            extract(&repository.join(&path), &commit, &copy.join(&path))?;
        }
    }
    Ok(())
}
