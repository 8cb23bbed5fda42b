//! A lasting copy of the project. Only files that differ are written, so cargo rebuilds little.

use std::collections::{BTreeMap, BTreeSet, HashMap};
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
        let own = list(project, metadata, reports)?;
        let top = highest_folder_in_reach(project, &own);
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
        let root = Utf8PathBuf::try_from(place(project.root.as_ref()))?;
        let mut edited = HashMap::new();
        for (path, entry) in own {
            if path.ends_with("Cargo.toml") || path.ends_with(".cargo/config.toml") {
                edited.extend(
                    for_the_copy(&path, &project.root, &root)?.map(|text| (place(&path), text)),
                );
            }
            let entry = match entry {
                Entry::Link(target) if target != path && target.starts_with(&project.root) => {
                    Entry::Link(place(&target))
                }
                other => other,
            };
            entries.insert(place(&path), entry);
        }
        Ok(Self { folder, root, entries, edited })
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

/// What the project has, by absolute path. A link's target is absolute too.
fn list(
    project: &Project,
    metadata: &Metadata,
    reports: &Utf8Path,
) -> io::Result<Vec<(PathBuf, Entry)>> {
    let (mut entries, mut unlisted) = (Vec::new(), vec![project.root.clone().into_std_path_buf()]);
    while let Some(folder) = unlisted.pop() {
        let is_generated = folder == metadata.target_directory
            || folder == reports.join("html")
            || folder.join("CACHEDIR.TAG").exists();
        for found in folder.read_dir().into_iter().flatten().flatten().take_while(|_| !is_generated)
        {
            let (path, kind) = (found.path(), found.file_type()?);
            if found.file_name() == ".git" {
                continue;
            } else if kind.is_symlink() {
                let target = dunce::canonicalize(&path).or_else(|_| fs::read_link(&path))?;
                entries.push((path, Entry::Link(target)));
            } else if found.file_name() == "node_modules" {
                entries.push((path.clone(), Entry::Link(path)));
            } else if kind.is_dir() {
                unlisted.push(path);
            } else if kind.is_file() {
                entries.push((path.clone(), Entry::File(path)));
            }
        }
        entries.push((folder, Entry::Folder));
    }
    Ok(entries)
}

/// The top of the repository or, if a manifest or a source names a file further up, the folder that has both.
fn highest_folder_in_reach<'a>(project: &'a Project, entries: &[(PathBuf, Entry)]) -> &'a Utf8Path {
    static UPWARDS: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r#"["']/?(\.\.(?:/[^"'\n]*)?)["']"#).expect("valid"));
    let mut top = git::top(&project.root);
    let paths = entries.iter().filter_map(|(path, _)| Utf8Path::from_path(path));
    for path in paths.filter(|path| matches!(path.extension(), Some("rs" | "toml"))) {
        for found in UPWARDS.captures_iter(&fs::read_to_string(path).unwrap_or_default()) {
            // In Rust source, this is far more often a token than a path.
            if &found[1] == ".." && path.extension() == Some("rs") {
                continue;
            }
            // It may be meant from its own folder, or from that of its package.
            let folders =
                path.ancestors().skip(1).take_while(|folder| folder.starts_with(&project.root));
            for reached in folders
                .map(|folder| normalize(&folder.join(&found[1])))
                .filter(|reached| reached.exists())
            {
                top = top.ancestors().find(|above| reached.starts_with(above)).unwrap_or(top);
            }
        }
    }
    top
}

/// The text that one of cargo's files needs in the copy. `None` if it can stay as it is.
fn for_the_copy(path: &Path, root: &Utf8Path, copied_root: &Utf8Path) -> Result<Option<String>> {
    let Ok(original) = fs::read_to_string(path) else { return Ok(None) };
    // An absolute path into the project must lead into the copy.
    let into_root = Regex::new(&format!(r#"(["']){}([/"'])"#, regex::escape(root.as_str())))?;
    let mut text = into_root
        .replace_all(&original, |found: &regex::Captures| {
            format!("{}{copied_root}{}", &found[1], &found[2])
        })
        .into_owned();
    if path == root.join("Cargo.toml") {
        text = as_a_workspace(&text, root)
            .with_context(|| format!("cannot read {}", path.display()))?;
    }
    Ok(if text == original { None } else { Some(text) })
}

/// Makes a lone package a workspace with no other member. Otherwise cargo would look for one above the copy.
fn as_a_workspace(text: &str, root: &Utf8Path) -> Result<String> {
    let mut manifest: toml_edit::DocumentMut = text.parse()?;
    if !manifest.contains_key("workspace") {
        let below = root.read_dir_utf8()?.flatten().filter(|entry| entry.path().is_dir());
        let names: BTreeSet<_> = below.map(|entry| entry.file_name().to_owned()).collect();
        manifest["workspace"] = toml_edit::table();
        manifest["workspace"]["exclude"] = toml_edit::value(toml_edit::Array::from_iter(names));
    }
    Ok(manifest.to_string())
}
