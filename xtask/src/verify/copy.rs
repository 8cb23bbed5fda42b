//! A lasting copy of the project. Only files that differ are written, so cargo rebuilds little.

use std::collections::{BTreeMap, HashMap};
use std::fs;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use anyhow::{Context, Result};
use camino::{Utf8Path, Utf8PathBuf};
use cargo_metadata::Metadata;
use rayon::prelude::*;
use regex::Regex;

use crate::support::exit::tool_failure;
use crate::support::paths::{link, normalize};
use crate::workspace::git;
use crate::workspace::project::Project;

/// A larger file is taken to be unchanged if its size is, and if its copy is newer.
const MAX_COMPARED_BYTES: u64 = 16 << 20;

pub struct ProjectCopy {
    /// Holds the copy, and nothing else.
    pub folder: Utf8PathBuf,
    /// Stands for the project's root. It is as deep in `folder` as `..` may lead from the project.
    pub root: Utf8PathBuf,
    /// All that belongs in `folder`, by absolute path.
    entries: BTreeMap<PathBuf, Entry>,
    /// What some of the files hold in place of the project's text.
    edited: HashMap<PathBuf, String>,
}

enum Entry {
    Folder,
    /// A copy of this file.
    File(PathBuf),
    /// A symbolic link to this path.
    Link(PathBuf),
}

impl ProjectCopy {
    /// Lists what belongs in the copy, and writes nothing yet.
    pub fn new(
        project: &Project,
        metadata: &Metadata,
        reports: &Utf8Path,
        folder: Utf8PathBuf,
    ) -> Result<Self> {
        let top = highest_folder_in_reach(project, metadata);
        let mirror = folder.join(top.file_name().unwrap_or("root"));
        let place = |path: &Path| {
            mirror
                .as_std_path()
                .join(path.strip_prefix(top).expect("it is below"))
                .components()
                .collect()
        };
        let mut entries = BTreeMap::<PathBuf, Entry>::new();

        // What lies around the project is linked, since it may be far larger and has no mutants.
        for above in project.root.ancestors().skip(1).take_while(|above| above.starts_with(top)) {
            entries.insert(place(above.as_ref()), Entry::Folder);
            for beside in above.read_dir().into_iter().flatten().flatten() {
                if beside.file_name() != ".git" {
                    entries.entry(place(&beside.path())).or_insert(Entry::Link(beside.path()));
                }
            }
        }
        let is_left_out = |path: &Path| path == reports || path == metadata.target_directory;
        let mut unlisted = vec![project.root.clone().into_std_path_buf()];
        while let Some(folder) = unlisted.pop() {
            entries.insert(place(&folder), Entry::Folder);
            for found in folder.read_dir().into_iter().flatten().flatten() {
                let (path, kind) = (found.path(), found.file_type()?);
                if found.file_name() == ".git"
                    || is_left_out(&path)
                    || path.join("CACHEDIR.TAG").exists()
                {
                    continue;
                }
                if kind.is_symlink() {
                    let target = fs::read_link(&path)?;
                    let target =
                        if target.starts_with(&project.root) { place(&target) } else { target };
                    entries.insert(place(&path), Entry::Link(target));
                } else if found.file_name() == "node_modules" {
                    entries.insert(place(&path), Entry::Link(path));
                } else if kind.is_dir() {
                    unlisted.push(path);
                } else if kind.is_file() {
                    entries.insert(place(&path), Entry::File(path));
                }
            }
        }
        let root = Utf8PathBuf::try_from(place(project.root.as_ref()))?;
        let mut copy = Self { folder, root, entries, edited: HashMap::new() };
        if let Some(manifest) = as_a_workspace(&project.root)? {
            copy.edit(project, "Cargo.toml".into(), manifest);
        }
        Ok(copy)
    }

    /// Gives the copy of a file another text, from the next [`update`](Self::update) on.
    pub fn edit(&mut self, project: &Project, path: &Utf8Path, text: String) {
        let real = project.inside(path).map_or(path.to_owned(), |real| project.relative(&real));
        self.edited.insert(self.root.join(real).into(), text);
    }

    /// Makes the copy as it should be, whatever an earlier run or a test has done to it.
    pub fn update(&self) -> Result<()> {
        let update = || {
            fs::create_dir_all(&self.folder)?;
            self.remove_strangers(self.folder.as_ref())?;
            for (path, entry) in &self.entries {
                match entry {
                    Entry::Folder => fs::create_dir_all(path)?,
                    // Windows may refuse, and then a build that needs the link says what it lacks.
                    Entry::Link(target) if !path.is_symlink() => drop(link(target, path)),
                    _ => {}
                }
            }
            self.entries.par_iter().try_for_each(|(path, entry)| match entry {
                Entry::File(original) => self.update_file(original, path),
                _ => Ok(()),
            })
        };
        update().with_context(|| tool_failure!("cannot copy the project to {}", self.root))
    }

    fn remove_strangers(&self, folder: &Path) -> io::Result<()> {
        for found in folder.read_dir()? {
            let (path, kind) = found.and_then(|found| Ok((found.path(), found.file_type()?)))?;
            match self.entries.get(&path) {
                Some(Entry::Folder) if kind.is_dir() => self.remove_strangers(&path)?,
                Some(Entry::File(_)) if kind.is_file() => {}
                Some(Entry::Link(target))
                    if fs::read_link(&path).is_ok_and(|now| now == *target) => {}
                _ if kind.is_dir() => fs::remove_dir_all(&path)?,
                _ => fs::remove_file(&path).or_else(|_| fs::remove_dir(&path))?,
            }
        }
        Ok(())
    }

    fn update_file(&self, original: &Path, copy: &Path) -> io::Result<()> {
        if let Some(text) = self.edited.get(copy) {
            if fs::read(copy).is_ok_and(|now| now == text.as_bytes()) {
                return Ok(());
            }
            goldcov::tool::remove_if_present(copy)?;
            return fs::write(copy, text);
        }
        // A file that cannot be read here could not be read by the tests either.
        let Ok(mut source) = fs::File::open(original) else { return Ok(()) };
        if is_same(original, copy).unwrap_or(false) {
            return Ok(());
        }
        // Not `fs::copy`, which on some systems keeps the old time, by which cargo would not see the change.
        goldcov::tool::remove_if_present(copy)?;
        io::copy(&mut source, &mut fs::File::create(copy)?)?;
        fs::set_permissions(copy, source.metadata()?.permissions())
    }
}

fn is_same(original: &Path, copy: &Path) -> io::Result<bool> {
    let (old, new) = (original.metadata()?, copy.metadata()?);
    if old.len() != new.len() || old.permissions() != new.permissions() {
        Ok(false)
    } else if old.len() > MAX_COMPARED_BYTES {
        Ok(new.modified()? >= old.modified()?)
    } else {
        Ok(fs::read(original)? == fs::read(copy)?)
    }
}

/// The top of the repository or, if a manifest has a path that leads further up, the folder where that turns.
fn highest_folder_in_reach<'a>(project: &'a Project, metadata: &Metadata) -> &'a Utf8Path {
    static UPWARDS: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r#"["']((?:\.\./)*\.\.)[/"']"#).expect("valid"));
    let mut top = git::top(&project.root);
    let members = metadata.packages.iter().map(|package| package.manifest_path.clone());
    for manifest in members.chain([project.root.join("Cargo.toml")]) {
        for found in UPWARDS.captures_iter(&fs::read_to_string(&manifest).unwrap_or_default()) {
            let reached = normalize(&manifest.with_file_name(&found[1]));
            top = top.ancestors().find(|above| reached.starts_with(above)).unwrap_or(top);
        }
    }
    top
}

/// A lone package's manifest as that of a workspace with no other member. Otherwise cargo would look for
/// one above the copy. `None` if it is one already.
fn as_a_workspace(root: &Utf8Path) -> Result<Option<String>> {
    let path = root.join("Cargo.toml");
    let text = fs::read_to_string(&path).with_context(|| format!("cannot read {path}"))?;
    let mut manifest: toml_edit::DocumentMut =
        text.parse().with_context(|| format!("cannot read {path}"))?;
    if manifest.contains_key("workspace") {
        return Ok(None);
    }
    let below = root.read_dir_utf8()?.flatten().filter(|entry| entry.path().is_dir());
    let mut names: Vec<_> = below.map(|entry| entry.file_name().to_owned()).collect();
    names.sort();
    manifest["workspace"] = toml_edit::table();
    manifest["workspace"]["exclude"] = toml_edit::value(toml_edit::Array::from_iter(names));
    Ok(Some(manifest.to_string()))
}
