//! From the user's project to what its copy holds, and to where the copy's tests may write.

use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, bail};
use camino::{Utf8Path, Utf8PathBuf};
use cargo_metadata::Metadata;

use super::contents::Contents;
use super::folder::CopyFolder;
use super::surroundings;
use crate::support::subprocess::stdout;
use crate::workspace::config::FILE_NAME;
use crate::workspace::git;
use crate::workspace::guard::Bounds;
use crate::workspace::project::Project;

/// What a test that runs cargo may have to fill in cargo's home.
const CARGO_CACHES: [&str; 5] =
    ["registry", "git", ".package-cache", ".package-cache-mutate", ".global-cache"];

/// What a copy is made from.
pub struct Original<'a> {
    pub project: &'a Project,
    pub metadata: &'a Metadata,
    pub cargo_config: &'a cargo_config2::Config,
    /// The reports folder, whose HTML is not copied.
    pub reports: &'a Utf8Path,
    /// The commit whose files take the place of the tracked ones. `None` for the files as they are now.
    pub commit: Option<&'a str>,
}

impl Original<'_> {
    /// The folder that is copied whole: the repository or, where the project is in none, its own root.
    pub(super) fn top(&self) -> &Utf8Path {
        let root = &self.project.root;
        let top = git::top(root);
        if self.commit.is_none() && git::is_stranger_in(top, root) { root } else { top }
    }

    pub(super) fn contents(&self, folder: &CopyFolder) -> Result<Contents> {
        let top = self.top();
        let root = self.project.root.as_std_path();
        let cargo_home = self.cargo_config.cargo_home();
        let mut emptied = vec![self.metadata.target_directory.clone().into_std_path_buf()];
        emptied.push(self.reports.join("html").into());
        emptied.extend(cargo_home.map(Into::into));
        emptied.extend(self.cargo_config.rustup_home());
        emptied.retain(|folder| !root.starts_with(folder));

        let mut contents = Contents::new(folder.mirror(), emptied);
        let mut source = top.to_owned();
        if let Some(commit) = self.commit {
            source = Utf8PathBuf::try_from(folder.path.join("commit"))?;
            git::check_out(top, commit, &source)?;
            if !source.join(git::prefix(&self.project.root)).join("Cargo.toml").is_file() {
                bail!("that commit has no {}", git::prefix(&self.project.root).join("Cargo.toml"));
            }
        }
        contents.add_root(top.as_ref(), source.as_ref());
        for package in &self.metadata.packages {
            let member = package.manifest_path.parent().expect("a manifest is in a folder");
            contents.add_root(member.as_ref(), member.as_ref());
        }
        for dependent in dependents_outside(self.metadata, &contents) {
            contents.add_root(dependent.as_ref(), dependent.as_ref());
        }
        // With no lock file in a commit, today's keeps both sides on the same dependencies.
        contents.ask_for(root.join(super::LOCK_FILE));
        surroundings::ask_for_named_files(&mut contents, root);
        contents.add_extras();
        surroundings::add_outer_settings(&mut contents, top.as_ref(), cargo_home);
        surroundings::relocate_cargo_files(&mut contents, &folder.mirror());
        contents.add_ancestors();
        Ok(contents)
    }

    pub(super) fn bounds(&self, contents: &Contents, folder: &CopyFolder) -> Result<Bounds> {
        let root = self.project.root.as_std_path();
        let mut writable =
            vec![folder.path.clone(), self.metadata.target_directory.join("goldcov").into()];
        if let Some(home) = self.cargo_config.cargo_home() {
            writable.extend(CARGO_CACHES.map(|cache| home.join(cache)));
        }
        for named in &self.project.config.writable {
            let opened = self.open(named, &contents.roots);
            writable.push(opened.with_context(|| format!("cannot use `{named}` in {FILE_NAME}"))?);
        }
        let mut unwatched = contents.emptied.clone();
        unwatched.extend((!root.starts_with(self.reports)).then(|| self.reports.into()));
        let protected = contents.roots.clone();
        let homes =
            [self.cargo_config.cargo_home().map(PathBuf::from), self.cargo_config.rustup_home()];
        let mut caches: Vec<_> = homes.into_iter().flatten().collect();
        let usual_cache = || Some(std::env::home_dir()?.join(".cache"));
        caches.extend(std::env::var_os("XDG_CACHE_HOME").map(PathBuf::from).or_else(usual_cache));
        Ok(Bounds { protected, unwatched, writable, caches })
    }

    /// A wrapper such as sccache starts a server that outlives the build. If a confined build started it, it could not
    /// write for the user's own later builds.
    pub(super) fn start_compiler_cache(&self) {
        let build = &self.cargo_config.build;
        if let Some(wrapper) = &build.rustc_wrapper {
            let mut version = Command::new(wrapper);
            version.arg(build.rustc.as_deref().unwrap_or("rustc".as_ref())).arg("-vV");
            // The build says what is wrong with a wrapper that fails.
            let _ = stdout(version.current_dir(self.project.folder()));
        }
    }

    /// The real path of an entry of `writable`, which is made if it is missing.
    fn open(&self, named: &str, protected: &[PathBuf]) -> Result<PathBuf> {
        let path = match named.strip_prefix("~/") {
            Some(below) => std::env::home_dir().context("there is no home folder")?.join(below),
            None => self.project.root.join(named).into(),
        };
        let refuse_overlap = |path: &Path| {
            if protected.iter().any(|own| own.starts_with(path) || path.starts_with(own)) {
                bail!("`writable` cannot open the project's own files, of which tests get a copy");
            }
            Ok(())
        };
        refuse_overlap(&super::contents::normalize(&path))?;
        if !path.exists() {
            std::fs::create_dir_all(&path)?;
        }
        let real = dunce::canonicalize(path)?;
        refuse_overlap(&real)?;
        Ok(real)
    }
}

/// The roots of the workspaces outside the copy that the project depends on by path, if any of them depends on the
/// project in turn. Left where they are, they would bring the original into the build beside its copy.
fn dependents_outside(metadata: &Metadata, contents: &Contents) -> Vec<Utf8PathBuf> {
    let path_dependencies = |metadata: &Metadata| -> Vec<Utf8PathBuf> {
        let dependencies = metadata.packages.iter().flat_map(|package| &package.dependencies);
        dependencies.filter_map(|dependency| dependency.path.clone()).collect()
    };
    let mut roots: Vec<Utf8PathBuf> = Vec::new();
    let mut leads_back = false;
    let mut unread = path_dependencies(metadata);
    while let Some(folder) = unread.pop() {
        if contents.covers(folder.as_ref()) || roots.iter().any(|root| folder.starts_with(root)) {
            continue;
        }
        // The build says what is wrong with one that cannot be read.
        let outside =
            Project::find(Some(&folder.join("Cargo.toml"))).and_then(|each| each.metadata());
        let Ok(outside) = outside else { continue };
        let further = path_dependencies(&outside);
        leads_back |= further.iter().any(|path| contents.covers(path.as_ref()));
        unread.extend(further);
        roots.extend([outside.workspace_root, folder]);
    }
    if leads_back { roots } else { Vec::new() }
}
