//! A commit's files in another folder, with an index of their own.

use std::fs;

use anyhow::{Result, bail};
use camino::Utf8Path;

use super::repository::LOCATION_VARS;
use super::{Tree, git};
use crate::support::exit::tool_failure;
use crate::support::subprocess::stdout;

/// The copy is a repository of its own, for builds and tests that ask git about it.
pub fn check_out(repository: &Utf8Path, commit: &str, copy: &Utf8Path) -> Result<()> {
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
    stdout(LOCATION_VARS.iter().fold(&mut git(copy), |git, name| git.env_remove(name)).args([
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
            check_out(&repository.join(&path), &commit, &copy.join(&path))?;
        }
    }
    Ok(())
}
