//! Finding out which files below some folders have changed.
//!
//! It compares what the file system says of each file with what it said before. On Linux, the kernel first tells
//! which folders are worth that comparison.

#[cfg_attr(not(target_os = "linux"), path = "no_notifier.rs")]
mod notifier;

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::fs::{FileType, Metadata, Permissions};
use std::ops::Bound;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use notifier::Notifier;

/// Says whether a path, with all below it, is left out.
pub type Skip = Box<dyn Fn(&Path) -> bool + Send>;

pub struct Watch {
    /// A root that is missing has `None`.
    roots: BTreeMap<PathBuf, Option<Stamp>>,
    /// The entries of each folder, as they were last seen.
    folders: BTreeMap<PathBuf, BTreeMap<OsString, Stamp>>,
    is_skipped: Skip,
    /// `None` where the system has none, or cannot watch so many folders.
    notifier: Option<Notifier>,
}

#[derive(Debug, PartialEq)]
pub struct Change {
    /// For a folder that was added or removed, the files in it are not listed too.
    pub path: PathBuf,
    pub kind: ChangeKind,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum ChangeKind {
    Added,
    Removed,
    Modified,
    /// A folder has a new time, as it has after a file came and went.
    Touched,
}

/// What shows that a file has changed.
#[derive(Clone, PartialEq)]
struct Stamp {
    kind: FileType,
    permissions: Permissions,
    bytes: u64,
    modified: Option<SystemTime>,
    /// Its inode, and when that last changed, which no program can set back.
    #[cfg(unix)]
    inode: (u64, i64, i64),
}

impl Watch {
    pub fn start(roots: &[PathBuf], is_skipped: Skip) -> Self {
        let roots = roots.iter().map(|root| (root.clone(), None)).collect();
        let notifier = Notifier::new();
        let mut watch = Self { roots, folders: BTreeMap::new(), is_skipped, notifier };
        watch.changes();
        watch
    }

    /// Whether asking for the changes is quick, however many files there are.
    pub fn is_told_of_changes(&self) -> bool {
        self.notifier.is_some()
    }

    /// Those since the last call, with a folder before the files in it.
    pub fn changes(&mut self) -> Vec<Change> {
        let stirred = self.notifier.as_mut().and_then(Notifier::stirred_folders);
        let suspects = stirred.unwrap_or_else(|| self.folders.keys().cloned().collect());
        let mut changes = Vec::new();
        for (root, before) in self.roots.clone() {
            let now = root.symlink_metadata().ok().map(Stamp::of);
            self.compare(&root, before.as_ref(), now.as_ref(), &mut changes);
            self.roots.insert(root, now);
        }
        for folder in suspects {
            self.compare_entries(&folder, &mut changes);
        }
        changes.sort_by(|a, b| a.path.cmp(&b.path));
        changes
    }

    fn compare_entries(&mut self, folder: &Path, changes: &mut Vec<Change>) {
        // It has gone with a folder above it.
        let Some(before) = self.folders.remove(folder) else { return };
        let now = self.entries_of(folder);
        let added = now.keys().filter(|name| !before.contains_key(*name));
        for name in before.keys().chain(added) {
            if before.get(name) != now.get(name) {
                self.compare(&folder.join(name), before.get(name), now.get(name), changes);
            }
        }
        self.folders.insert(folder.to_owned(), now);
    }

    fn compare(
        &mut self,
        path: &Path,
        before: Option<&Stamp>,
        now: Option<&Stamp>,
        changes: &mut Vec<Change>,
    ) {
        let kind = match (before, now) {
            (None, Some(_)) => ChangeKind::Added,
            (Some(_), None) => ChangeKind::Removed,
            (Some(before), Some(now)) if before.is_same_folder(now) && before != now => {
                ChangeKind::Touched
            }
            _ if before != now => ChangeKind::Modified,
            _ => return,
        };
        changes.push(Change { path: path.to_owned(), kind });
        if kind == ChangeKind::Touched {
            // It may be a new folder that got the old one's inode, and of which the kernel has yet to tell.
            self.listen_to(path);
            return;
        }
        self.forget(path);
        if now.is_some_and(|now| now.kind.is_dir()) {
            self.learn(path);
        }
    }

    fn forget(&mut self, top: &Path) {
        let from_top = self.folders.range::<Path, _>((Bound::Included(top), Bound::Unbounded));
        let below = from_top.map(|(folder, _)| folder).take_while(|folder| folder.starts_with(top));
        for folder in below.cloned().collect::<Vec<_>>() {
            self.folders.remove(&folder);
        }
    }

    fn learn(&mut self, top: &Path) {
        let mut unlisted = vec![top.to_owned()];
        while let Some(folder) = unlisted.pop() {
            self.listen_to(&folder);
            let entries = self.entries_of(&folder);
            let inner = entries.iter().filter(|(_, stamp)| stamp.kind.is_dir());
            unlisted.extend(inner.map(|(name, _)| folder.join(name)));
            self.folders.insert(folder, entries);
        }
    }

    fn listen_to(&mut self, folder: &Path) {
        self.notifier.take_if(|notifier| !notifier.add(folder));
    }

    /// A folder that cannot be read has none.
    fn entries_of(&self, folder: &Path) -> BTreeMap<OsString, Stamp> {
        let entries = folder.read_dir().into_iter().flatten().flatten();
        entries
            .filter(|entry| !(self.is_skipped)(&entry.path()))
            .filter_map(|entry| Some((entry.file_name(), Stamp::of(entry.metadata().ok()?))))
            .collect()
    }
}

impl Stamp {
    fn of(about: Metadata) -> Self {
        #[cfg(unix)]
        use std::os::unix::fs::MetadataExt;
        Self {
            kind: about.file_type(),
            permissions: about.permissions(),
            bytes: about.len(),
            modified: about.modified().ok(),
            #[cfg(unix)]
            inode: (about.ino(), about.ctime(), about.ctime_nsec()),
        }
    }

    fn is_same_folder(&self, other: &Self) -> bool {
        #[cfg(unix)]
        if self.inode.0 != other.inode.0 {
            return false;
        }
        self.kind.is_dir() && other.kind.is_dir() && self.permissions == other.permissions
    }
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;

    #[test]
    fn each_kind_of_change_is_found_once_with_and_without_the_kernels_help() {
        for has_notifier in [true, false] {
            let top = tempfile::tempdir().unwrap();
            let path = |name: &str| top.path().join(name);
            for name in ["a/kept", "a/edited", "gone/file", "skipped/file"] {
                goldcov::tool::write_atomically(&path(name), b"old").unwrap();
            }
            let skip: Skip = Box::new(|path| path.ends_with("skipped"));
            let mut watch = Watch::start(&[top.path().to_owned()], skip);
            watch.notifier.take_if(|_| !has_notifier);
            let mut changes = || {
                let real = watch.changes().into_iter().filter(|c| c.kind != ChangeKind::Touched);
                real.map(|change| (change.path, change.kind)).collect::<Vec<_>>()
            };
            assert_eq!(changes(), []);

            fs::write(path("a/edited"), "longer").unwrap();
            fs::write(path("skipped/file"), "longer").unwrap();
            fs::rename(path("gone"), path("moved")).unwrap();
            let expected = [
                (path("a/edited"), ChangeKind::Modified),
                (path("gone"), ChangeKind::Removed),
                (path("moved"), ChangeKind::Added),
            ];
            assert_eq!(changes(), expected);
            assert_eq!(changes(), []);

            fs::remove_file(path("moved/file")).unwrap();
            assert_eq!(changes(), [(path("moved/file"), ChangeKind::Removed)]);
        }
    }
}
