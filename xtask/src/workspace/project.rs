//! Where the project is, and which files are in it.

use std::ffi::OsString;
use std::path::PathBuf;
use std::process::Command;
use std::sync::{Arc, Mutex};

use anyhow::{Context, Result, bail};
use camino::{Utf8Path, Utf8PathBuf};
use cargo_metadata::{Metadata, MetadataCommand};
use goldcov::tool::{ProcessGroup, Spawner};
use ignore::{WalkBuilder, WalkState};

use super::config::Config;
use super::git;
use super::guard::Guard;
use crate::support::exit::tool_failure;
use crate::support::paths::{RealPath, current_dir, normalize};
use crate::support::subprocess::{cargo, stdout};

pub struct Project {
    /// The workspace's root or, with no Cargo project, the current folder. Free of symbolic links.
    pub root: Utf8PathBuf,
    /// The manifest that the user named or is nearest to.
    manifest: Option<Utf8PathBuf>,
    pub config: Config,
    /// In a copy of the user's project, what keeps its tests away from the original.
    pub guard: Option<Arc<Guard>>,
    /// The variables that cargo gets with another value here than in the user's shell, or with none.
    pub env: Vec<(OsString, Option<OsString>)>,
}

impl Project {
    pub fn find(manifest: Option<&Utf8Path>) -> Result<Self> {
        let here = current_dir()?;
        let manifest = match manifest {
            Some(path) => {
                Some(path.real().with_context(|| format!("cannot find --manifest-path {path}"))?)
            }
            None => {
                here.ancestors().map(|folder| folder.join("Cargo.toml")).find(|path| path.is_file())
            }
        };
        let root = match &manifest {
            Some(manifest) => workspace_root(manifest)?,
            None => here,
        };
        Ok(Self { config: Config::load(&root)?, root, manifest, guard: None, env: Vec::new() })
    }

    /// The same project, with the same configuration, in another checkout.
    pub fn moved_to(&self, root: Utf8PathBuf) -> Self {
        let folder = root.join(self.folder().strip_prefix(&self.root).unwrap_or("".into()));
        let manifest = [&folder, &root].map(|folder| folder.join("Cargo.toml"));
        Self {
            manifest: manifest.into_iter().find(|manifest| manifest.is_file()),
            root,
            config: self.config.clone(),
            guard: None,
            env: Vec::new(),
        }
    }

    /// A group for processes that run the project's tests. In a copy, they are guarded.
    pub fn process_group(&self) -> ProcessGroup {
        let mut group = ProcessGroup::default();
        group.spawner = self.spawner();
        group
    }

    /// What any other group needs to be such a one.
    pub fn spawner(&self) -> Option<Spawner> {
        self.guard.as_deref().and_then(Guard::spawner_of_tests)
    }

    /// A group for cargo's builds. In a copy they are guarded too, since a build script sees the base or the mutants.
    pub fn group_for_builds(&self) -> ProcessGroup {
        let mut group = ProcessGroup::default();
        group.spawner = self.guard.as_deref().and_then(Guard::spawner_of_builds);
        group
    }

    /// Fails if this is a copy, and its guard has seen the original change.
    pub fn check_guard(&self) -> Result<()> {
        self.guard.as_deref().map_or(Ok(()), Guard::check)
    }

    pub fn manifest(&self) -> Option<&Utf8Path> {
        self.manifest.as_deref()
    }

    /// Cargo, to be run as if from the folder of the manifest.
    pub fn cargo(&self) -> Command {
        let mut cargo = cargo(self.folder());
        for (name, value) in &self.env {
            let is_removed = cargo.get_envs().any(|change| change == (name.as_os_str(), None));
            match value {
                Some(value) if !is_removed => cargo.env(name, value),
                _ => cargo.env_remove(name),
            };
        }
        cargo
    }

    /// Where cargo finds its configuration and rustup its toolchain.
    pub fn folder(&self) -> &Utf8Path {
        self.manifest.as_ref().and_then(|manifest| manifest.parent()).unwrap_or(&self.root)
    }

    /// The workspace's members.
    pub fn metadata(&self) -> Result<Metadata> {
        let Some(manifest) = &self.manifest else {
            bail!(
                "there is no Cargo.toml in {} or above it. Run this in a Cargo project, or pass --manifest-path",
                self.root
            );
        };
        let json = ask_cargo(manifest, &["metadata", "--no-deps", "--format-version=1"])?;
        MetadataCommand::parse(json)
            .context(tool_failure!("cannot read the output of `cargo metadata`"))
    }

    /// `path` as reports name it: relative to the root where it lies below that, and with `/`.
    pub fn relative(&self, path: &Utf8Path) -> Utf8PathBuf {
        let path = normalize(path);
        let below = path.strip_prefix(&self.root).unwrap_or(&path);
        below.as_str().replace(std::path::MAIN_SEPARATOR, "/").into()
    }

    /// As [`relative`](Self::relative), for a path that need not be UTF-8.
    pub fn shown(&self, path: &std::path::Path) -> Utf8PathBuf {
        self.relative(Utf8Path::new(&*path.to_string_lossy()))
    }

    /// Every file below the root, but for those of git, cargo and npm, and of another checkout that git ignores.
    /// Other ignored files are among them, since pending outputs are ignored. They are in order.
    pub fn files(&self) -> Vec<PathBuf> {
        let files = Mutex::new(Vec::new());
        WalkBuilder::new(&self.root).standard_filters(false).build_parallel().run(|| {
            Box::new(|entry| {
                let Ok(entry) = entry else { return WalkState::Continue };
                match entry.file_type() {
                    Some(kind) if kind.is_file() => files.lock().unwrap().push(entry.into_path()),
                    Some(kind) if kind.is_dir() && self.is_foreign(&entry) => {
                        return WalkState::Skip;
                    }
                    _ => {}
                }
                WalkState::Continue
            })
        });
        let mut files = files.into_inner().unwrap();
        files.sort();
        files
    }

    fn is_foreign(&self, folder: &ignore::DirEntry) -> bool {
        let has = |name| folder.path().join(name).exists();
        match (folder.depth(), folder.file_name().to_str()) {
            (0, _) => false,
            (_, Some(".git" | "node_modules")) | (1, Some("target")) => true,
            _ if has("CACHEDIR.TAG") => true,
            _ => {
                has(".git")
                    && has("Cargo.toml")
                    && !git::ignored(&self.root, &[&self.shown(folder.path())]).is_empty()
            }
        }
    }

    /// The real place of a file that a report names, unless that is outside the root.
    pub fn inside(&self, path: &Utf8Path) -> Option<Utf8PathBuf> {
        self.root
            .join(path)
            .real()
            .ok()
            .filter(|real| real.starts_with(&self.root) && real.is_file())
    }
}

fn workspace_root(manifest: &Utf8Path) -> Result<Utf8PathBuf> {
    // Starting cargo would be most of the time of a command such as `gaps`.
    if is_surely_at_root(manifest) {
        return Ok(manifest.with_file_name("").real()?);
    }
    let root = ask_cargo(manifest, &["locate-project", "--workspace", "--message-format=plain"])?;
    Ok(Utf8Path::new(root.trim_end()).with_file_name("").real()?)
}

/// Whether it defines a workspace, or is of a package that names none and has none above it.
fn is_surely_at_root(manifest: &Utf8Path) -> bool {
    let text = std::fs::read_to_string(manifest).unwrap_or_default();
    let Ok(table) = text.parse::<toml::Table>() else { return false };
    let is_alone = |package: &toml::Value| {
        package.get("workspace").is_none()
            && !manifest.ancestors().skip(2).any(|folder| folder.join("Cargo.toml").exists())
    };
    manifest.ends_with("Cargo.toml")
        && (table.contains_key("workspace") || table.get("package").is_some_and(is_alone))
}

/// If cargo starts and then fails, that is taken for the manifest's fault.
fn ask_cargo(manifest: &Utf8Path, arguments: &[&str]) -> Result<String> {
    let mut cargo = cargo(&manifest.with_file_name(""));
    match stdout(cargo.args(arguments).args(["--manifest-path", manifest.as_str()])) {
        Err(error) if !error.is::<std::io::Error>() => bail!("cannot read {manifest}: {error:#}"),
        result => result,
    }
}
