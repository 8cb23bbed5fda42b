//! The copy's files on the disk: writing them, and putting them back after a test has changed them.

use std::collections::BTreeMap;
use std::io;
use std::ops::Bound;
use std::path::{Path, PathBuf};

use rayon::prelude::*;

use super::entry::{Content, Entry, remove};
use crate::support::digest::digest;
use crate::workspace::watch::{Change, ChangeKind, Watch};

pub struct Files {
    /// All that belongs in the watched folders, by its place in the copy.
    entries: BTreeMap<PathBuf, Entry>,
    /// The folders that hold nothing else.
    tops: Vec<PathBuf>,
    watch: Watch,
    /// Of the folders that keep what they have, and lose what tests add.
    additions: Option<Watch>,
    /// The changes that have been seen, and not yet undone.
    pending: Vec<Change>,
}

/// For each file that differs from the clean copy's, a digest of its content, or `None` if it is gone.
pub type Differences = BTreeMap<PathBuf, Option<String>>;

impl Files {
    /// `top` holds all of `entries`, and does not exist yet.
    pub fn write(top: &Path, entries: BTreeMap<PathBuf, Entry>) -> io::Result<Self> {
        write_all(&Vec::from_iter(&entries))?;
        let tops = vec![top.to_owned()];
        let watch = Watch::start(&tops, Box::new(|_| false));
        Ok(Self { entries, tops, watch, additions: None, pending: Vec::new() })
    }

    /// Empties a folder outside the copy, and from now on restores it with the copy.
    pub fn keep_empty(&mut self, folder: &Path) -> io::Result<()> {
        self.restore()?;
        remove(folder)?;
        self.entries.insert(folder.to_owned(), Entry::new(Content::Folder));
        write_all(&self.at_or_below(folder))?;
        self.tops.push(folder.to_owned());
        self.watch = Watch::start(&self.tops, Box::new(|_| false));
        Ok(())
    }

    /// From now on, what tests add to these folders outside the copy is removed when the copy is restored.
    pub fn keep_as_they_are(&mut self, folders: &[PathBuf]) {
        self.additions = Some(Watch::start(folders, Box::new(|_| false)));
    }

    pub fn entry(&self, place: &Path) -> Option<&Entry> {
        self.entries.get(place)
    }

    /// Whether anything has been written since the copy was last clean, even a file that is gone again.
    pub fn is_disturbed(&mut self) -> bool {
        self.pending.extend(self.watch.changes());
        let outside = self.additions.iter_mut().flat_map(Watch::changes);
        self.pending.extend(outside.filter(|change| change.kind == ChangeKind::Added));
        !self.pending.is_empty()
    }

    /// Makes `entries` part of the clean copy, in place of what it had there.
    pub fn replace(&mut self, entries: Vec<(PathBuf, Entry)>) -> io::Result<()> {
        for (path, entry) in entries {
            self.pending.push(Change { path: path.clone(), kind: ChangeKind::Modified });
            self.entries.insert(path, entry);
        }
        self.restore()
    }

    /// Makes the copy, as it is now, the clean one. Returns the files that have changed by that.
    pub fn adopt(&mut self) -> io::Result<Vec<PathBuf>> {
        let changed: Vec<_> = self.differences().into_keys().collect();
        for change in std::mem::take(&mut self.pending) {
            if change.kind == ChangeKind::Touched {
                continue;
            }
            self.entries.retain(|path, _| !path.starts_with(&change.path));
            for path in on_disk(&change.path) {
                self.entries.extend(snapshot(&path)?.map(|entry| (path, entry)));
            }
        }
        Ok(changed)
    }

    pub fn differences(&mut self) -> Differences {
        self.is_disturbed();
        let mut differences = Differences::new();
        for change in self.pending.iter().filter(|change| change.kind != ChangeKind::Touched) {
            let clean = self.at_or_below(&change.path).into_iter().map(|(path, _)| path.clone());
            for path in clean.chain(on_disk(&change.path)) {
                let now = content_digest(&path);
                let before = self.entries.get(&path).and_then(Entry::read);
                if now != before.as_deref().map(digest) {
                    differences.insert(path, now);
                }
            }
        }
        differences
    }

    pub fn restore(&mut self) -> io::Result<()> {
        if !self.is_disturbed() {
            return Ok(());
        }
        let mut changes = std::mem::take(&mut self.pending);
        changes.sort_by(|a, b| a.path.cmp(&b.path));
        let mut rewritten: Option<&Path> = None;
        for Change { path, kind } in &changes {
            let is_done = rewritten.is_some_and(|above| path.starts_with(above));
            if *kind != ChangeKind::Touched && !is_done {
                self.rewrite(path)?;
                rewritten = Some(path);
            }
        }
        for folder in changes.iter().flat_map(|change| change.path.ancestors().take(2)) {
            self.entries.get(folder).map_or(Ok(()), |entry| entry.set_folder_time(folder))?;
        }
        // These are this function's own.
        self.watch.changes();
        self.additions.as_mut().map(Watch::changes);
        Ok(())
    }

    fn rewrite(&self, path: &Path) -> io::Result<()> {
        let entries = self.at_or_below(path);
        if let Some(source) = entries.iter().find_map(|(_, entry)| entry.changed_source()) {
            let source = source.display();
            return Err(io::Error::other(format!("{source} has changed since it was copied")));
        }
        remove(path)?;
        write_all(&entries)
    }

    fn at_or_below(&self, top: &Path) -> Vec<(&PathBuf, &Entry)> {
        let from_top = self.entries.range::<Path, _>((Bound::Included(top), Bound::Unbounded));
        from_top.take_while(|(path, _)| path.starts_with(top)).collect()
    }
}

/// The files below `folder`, by their paths from there on.
pub fn files_left_in(folder: &Path) -> Differences {
    let relative = |path: &Path| path.strip_prefix(folder).expect("it is below").to_owned();
    let files = on_disk(folder).filter(|path| path.is_file());
    files.map(|path| (relative(&path), content_digest(&path))).collect()
}

fn content_digest(path: &Path) -> Option<String> {
    // Reading a named pipe would never end.
    path.symlink_metadata().ok().filter(std::fs::Metadata::is_file)?;
    std::fs::read(path).ok().as_deref().map(digest)
}

/// `top` and all below it. No link is followed.
fn on_disk(top: &Path) -> impl Iterator<Item = PathBuf> {
    let mut unlisted = Vec::from_iter(top.symlink_metadata().is_ok().then(|| top.to_owned()));
    std::iter::from_fn(move || {
        let path = unlisted.pop()?;
        if !path.is_symlink() {
            unlisted
                .extend(path.read_dir().into_iter().flatten().flatten().map(|each| each.path()));
        }
        Some(path)
    })
}

/// An entry that holds what is at `path` now.
fn snapshot(path: &Path) -> io::Result<Option<Entry>> {
    let about = path.symlink_metadata()?;
    if about.is_symlink() {
        return Ok(Some(Entry::new(Content::Link(path.read_link()?))));
    }
    let Some(mut entry) = Entry::like(path, &about) else { return Ok(None) };
    if !entry.is_folder() {
        entry.content = Content::Bytes(std::fs::read(path)?);
    }
    Ok(Some(entry))
}

/// `entries` are in order, so a folder comes before what it holds.
fn write_all(entries: &[(&PathBuf, &Entry)]) -> io::Result<()> {
    let (folders, others): (Vec<_>, Vec<_>) =
        entries.iter().copied().partition(|(_, entry)| entry.is_folder());
    folders.iter().try_for_each(|(path, entry)| entry.write(path))?;
    others.par_iter().try_for_each(|(path, entry)| entry.write(path))?;
    folders.iter().try_for_each(|(path, entry)| entry.set_folder_time(path))
}
