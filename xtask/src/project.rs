//! Where the project is, and which files are in it.

use std::process::Command;

use anyhow::{Context, Result, bail};
use camino::{Utf8Path, Utf8PathBuf};
use cargo_metadata::{Metadata, MetadataCommand};

use crate::config::Config;
use crate::exit::tool_failure;
use crate::git;
use crate::paths::{RealPath, current_dir, normalize};
use crate::subprocess::{cargo, stdout};

pub struct Project {
    /// The workspace's root or, with no Cargo project, the current folder. Free of symbolic links.
    pub root: Utf8PathBuf,
    /// The manifest that the user named or is nearest to.
    manifest: Option<Utf8PathBuf>,
    pub config: Config,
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
            Some(manifest) => {
                let mut locate = cargo(manifest.parent().unwrap_or(&here));
                locate.args([
                    "locate-project",
                    "--workspace",
                    "--message-format=plain",
                    "--manifest-path",
                    manifest.as_str(),
                ]);
                let root_manifest = stdout(&mut locate)
                    .map_err(|error| anyhow::anyhow!("cannot read {manifest}: {error:#}"))?;
                Utf8Path::new(root_manifest.trim_end()).with_file_name("").real()?
            }
            None => here,
        };
        Ok(Self { config: Config::load(&root)?, root, manifest })
    }

    /// The same project, with the same configuration, in another checkout.
    pub fn moved_to(&self, root: Utf8PathBuf) -> Self {
        Self { manifest: Some(root.join("Cargo.toml")), root, config: self.config.clone() }
    }

    pub fn manifest(&self) -> Option<&Utf8Path> {
        self.manifest.as_deref()
    }

    /// Cargo, to be run as if from the folder of the manifest.
    pub fn cargo(&self) -> Command {
        cargo(self.folder())
    }

    /// Where cargo finds its configuration and rustup its toolchain.
    pub fn folder(&self) -> &Utf8Path {
        self.manifest.as_ref().and_then(|manifest| manifest.parent()).unwrap_or(&self.root)
    }

    /// The workspace's members.
    pub fn metadata(&self) -> Result<Metadata> {
        if self.manifest.is_none() {
            bail!(
                "there is no Cargo.toml in {} or above it. Run this in a Cargo project, or pass --manifest-path",
                self.root
            );
        }
        let json = stdout(self.cargo().args(["metadata", "--no-deps", "--format-version=1"]))?;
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
    pub fn files(&self) -> impl Iterator<Item = walkdir::DirEntry> {
        let is_foreign = move |entry: &walkdir::DirEntry| {
            let is_ignored_checkout = || {
                [".git", "Cargo.toml"].iter().all(|name| entry.path().join(name).exists())
                    && !git::ignored(&self.root, &[&self.shown(entry.path())]).is_empty()
            };
            let named = [".git", "node_modules"].iter().any(|name| entry.file_name() == *name)
                || entry.depth() == 1 && entry.file_name() == "target";
            entry.depth() > 0
                && entry.file_type().is_dir()
                && (named || entry.path().join("CACHEDIR.TAG").exists() || is_ignored_checkout())
        };
        walkdir::WalkDir::new(&self.root)
            .sort_by_file_name()
            .into_iter()
            .filter_entry(move |entry| !is_foreign(entry))
            .flatten()
            .filter(|entry| entry.file_type().is_file())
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
