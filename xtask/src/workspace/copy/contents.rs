//! What belongs in the copy: the whole repository, and what it needs of the files around it.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use super::entry::{Content, Entry};
use super::folder::Mirror;
use super::git_folder;
use crate::workspace::git;

/// What git ignores and what lies outside the repository is copied up to this much in all, the smallest first.
const EXTRA_LIMIT: Size = Size { bytes: 2 << 30, entries: 50_000 };

/// By their real, absolute paths.
pub type Entries = BTreeMap<PathBuf, Entry>;

pub struct Contents {
    pub entries: Entries,
    /// The files and folders that are copied with all below them. None is inside another.
    pub roots: Vec<PathBuf>,
    /// Folders of cargo and of goldcov, which are empty in the copy.
    pub emptied: Vec<PathBuf>,
    /// What is past [`EXTRA_LIMIT`].
    pub left_out: Vec<PathBuf>,
    mirror: Mirror,
    ignored: BTreeSet<PathBuf>,
    /// What is yet to be added, if there is room.
    extras: BTreeSet<PathBuf>,
}

#[derive(Clone, Copy, Default)]
struct Size {
    bytes: u64,
    entries: usize,
}

impl Contents {
    pub fn new(mirror: Mirror, emptied: Vec<PathBuf>) -> Self {
        Self {
            entries: Entries::new(),
            roots: Vec::new(),
            emptied,
            left_out: Vec::new(),
            mirror,
            ignored: BTreeSet::new(),
            extras: BTreeSet::new(),
        }
    }

    /// Whether the copy stands for `real`, which need not exist.
    pub fn covers(&self, real: &Path) -> bool {
        let is_below = |folders: &[PathBuf]| folders.iter().any(|folder| real.starts_with(folder));
        is_below(&self.roots) && !is_below(&self.emptied) && !is_below(&self.left_out)
    }

    /// Adds the folder `real`, with the files of `source`, which is that folder or a checkout of another commit.
    pub fn add_root(&mut self, real: &Path, source: &Path) {
        if self.roots.iter().any(|root| real.starts_with(root)) {
            return;
        }
        self.note_root(real);
        let entries = self.list(real, source, Listing::Tracked).expect("it has no limit");
        self.entries.extend(entries);
    }

    /// Asks for a file or a folder that the project may need. It is added by [`add_extras`](Self::add_extras).
    pub fn ask_for(&mut self, real: PathBuf) {
        let holds_a_root = self.roots.iter().any(|root| root.starts_with(&real));
        if !holds_a_root && (real.is_file() || real.is_dir()) {
            self.extras.insert(real);
        }
    }

    /// Adds what was asked for and what git ignores, as far as there is room.
    pub fn add_extras(&mut self) {
        let mut room = EXTRA_LIMIT;
        while !self.extras.is_empty() {
            let mut listed = Vec::new();
            for real in std::mem::take(&mut self.extras) {
                let is_listed = listed.iter().any(|(earlier, _)| real.starts_with(earlier));
                if is_listed || self.entries.contains_key(&real) || self.left_out.contains(&real) {
                    continue;
                }
                match self.list(&real, &real, Listing::Extra { room }) {
                    Some(entries) => listed.push((real, entries)),
                    None => self.left_out.push(real),
                }
            }
            listed.sort_by_cached_key(|(_, entries)| Size::of(entries).share_of(EXTRA_LIMIT));
            for (real, entries) in listed {
                let Some(left) = room.less(Size::of(&entries)) else {
                    self.left_out.push(real);
                    continue;
                };
                room = left;
                self.note_root(&real);
                self.entries.extend(entries);
            }
        }
    }

    /// Adds the folders above the roots, so that every entry has one to be in.
    pub fn add_ancestors(&mut self) {
        let paths = self.entries.keys().filter_map(|path| path.parent());
        let orphaned: BTreeSet<_> =
            paths.filter(|path| !self.entries.contains_key(*path)).collect();
        let above: Vec<_> =
            orphaned.iter().flat_map(|path| path.ancestors()).map(Into::into).collect();
        for folder in above {
            self.entries.entry(folder).or_insert(Entry::new(Content::Folder));
        }
    }

    fn note_root(&mut self, real: &Path) {
        if !self.roots.iter().any(|root| real.starts_with(root)) {
            self.roots.retain(|root| !root.starts_with(real));
            self.roots.push(real.to_owned());
        }
    }

    /// `None` if there is no room for it.
    fn list(&mut self, real: &Path, source: &Path, listing: Listing) -> Option<Entries> {
        let mut entries = Entries::new();
        let mut size = Size::default();
        let mut unlisted = vec![(real.to_owned(), source.to_owned())];
        while let Some((real, source)) = unlisted.pop() {
            let Ok(about) = source.symlink_metadata() else { continue };
            size.add(about.len());
            if matches!(listing, Listing::Extra { room } if room.less(size).is_none()) {
                return None;
            }
            let is_folder = about.is_dir() || about.is_symlink() && source.is_dir();
            if is_folder && self.is_generated(&real) {
                entries.insert(real, Entry::new(Content::Folder));
            } else if about.is_symlink() {
                let link = self.link(&real, &source, listing);
                entries.extend(link.map(|link| (real, link)));
            } else {
                if about.is_dir() {
                    let names = self.open_folder(&real, &source, listing, &mut entries);
                    unlisted.extend(names.iter().map(|name| (real.join(name), source.join(name))));
                }
                entries.extend(Entry::like(&source, &about).map(|entry| (real, entry)));
            }
        }
        Some(entries)
    }

    fn is_generated(&mut self, folder: &Path) -> bool {
        let is_root = self.roots.iter().any(|root| root == folder);
        if !is_root && folder.join("CACHEDIR.TAG").exists() {
            self.emptied.push(folder.to_owned());
        }
        !is_root && self.emptied.iter().any(|emptied| emptied == folder)
    }

    /// The names in a folder that are to be listed with it. A repository gets its `.git` on the way.
    fn open_folder(
        &mut self,
        real: &Path,
        source: &Path,
        listing: Listing,
        entries: &mut Entries,
    ) -> Vec<PathBuf> {
        let found = source.read_dir().into_iter().flatten().flatten();
        let mut names: Vec<PathBuf> = found.map(|entry| entry.file_name().into()).collect();
        let is_tracked = matches!(listing, Listing::Tracked);
        if names.extract_if(.., |name| name == Path::new(".git")).count() > 0 {
            let own = git_folder::entries(source).into_iter();
            entries.extend(own.map(|(path, entry)| (real.join(path), entry)));
            if is_tracked {
                let ignored = ignored_below(real);
                self.extras.extend(ignored.iter().cloned());
                self.ignored.extend(ignored);
            }
        }
        // Another commit may have a file that is ignored now.
        if is_tracked && real == source {
            names.retain(|name| !self.ignored.contains(&real.join(name)));
        }
        names
    }

    /// A link that leads to the copy of what the real one leads to.
    fn link(&mut self, real: &Path, source: &Path, listing: Listing) -> Option<Entry> {
        let text = source.read_link().ok()?;
        let named = normalize(&real.with_file_name("").join(&text));
        let is_inside = |path: &Path| self.roots.iter().any(|root| path.starts_with(root));
        let target = if is_inside(&named) {
            named
        } else {
            dunce::canonicalize(real.with_file_name("").join(&text)).unwrap_or(named)
        };
        if !is_inside(&target) {
            let is_above = self.roots.iter().any(|root| root.starts_with(&target));
            let is_device = target.exists() && !target.is_file() && !target.is_dir();
            // What git ignores links to the system's own files, as a Python environment does to its interpreter.
            if !is_above && (is_device || matches!(listing, Listing::Extra { .. })) {
                return Some(Entry::new(Content::Link(target)));
            }
            self.ask_for(target.clone());
        }
        let place = self.mirror.place_of(&target);
        let with_same_text = normalize(&self.mirror.place_of(real).with_file_name("").join(&text));
        Some(Entry::new(Content::Link(if with_same_text == place { text } else { place })))
    }
}

#[derive(Clone, Copy)]
enum Listing {
    /// All but what git ignores.
    Tracked,
    /// Everything, if it is no larger than `room`.
    Extra { room: Size },
}

impl Size {
    fn of(entries: &Entries) -> Self {
        let mut size = Self::default();
        for entry in entries.values() {
            size.add(if let Content::CopyOf { bytes, .. } = entry.content { bytes } else { 0 });
        }
        size
    }

    fn add(&mut self, bytes: u64) {
        self.bytes = self.bytes.saturating_add(bytes);
        self.entries += 1;
    }

    fn less(self, other: Self) -> Option<Self> {
        let bytes = self.bytes.checked_sub(other.bytes)?;
        Some(Self { bytes, entries: self.entries.checked_sub(other.entries)? })
    }

    /// In millionths, by bytes or by entries, whichever is more.
    fn share_of(self, whole: Self) -> u64 {
        let by_entries = self.entries * 1_000_000 / whole.entries;
        (self.bytes * 1_000_000 / whole.bytes).max(by_entries as u64)
    }
}

/// Where git cannot say, nothing is ignored, and so all is copied.
fn ignored_below(work_tree: &Path) -> Vec<PathBuf> {
    let listed = camino::Utf8Path::from_path(work_tree).and_then(|top| git::all_ignored(top).ok());
    listed.iter().flatten().map(|path| normalize(&work_tree.join(path))).collect()
}

/// Resolves `.` and `..` without looking at the disk.
pub fn normalize(path: &Path) -> PathBuf {
    match camino::Utf8Path::from_path(path) {
        Some(path) => crate::support::paths::normalize(path).into(),
        None => path.to_owned(),
    }
}
