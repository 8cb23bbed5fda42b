//! The places in which a confined process may write.

use std::path::{Path, PathBuf};

use super::Bounds;

/// Many tests name one of these outright.
const SYSTEM_TEMPORARY_FOLDERS: [&str; 3] = ["/tmp", "/var/tmp", "/dev/shm"];

/// These and the caches are free of symbolic links.
pub fn for_tests(bounds: &Bounds) -> Vec<PathBuf> {
    let own = bounds.writable.iter().flat_map(|path| path.canonicalize());
    let temporary =
        SYSTEM_TEMPORARY_FOLDERS.iter().flat_map(|folder| less_protected(folder.as_ref(), bounds));
    own.chain(temporary).collect()
}

pub fn caches(bounds: &Bounds) -> impl Iterator<Item = PathBuf> {
    bounds.caches.iter().flat_map(|folder| less_protected(folder, bounds))
}

/// The kernel cannot allow a folder less a part of it. So where it holds the project, the other entries that it has now
/// are allowed one by one.
fn less_protected(folder: &Path, bounds: &Bounds) -> Vec<PathBuf> {
    let holds_protected = |path: &Path| bounds.protected.iter().any(|own| own.starts_with(path));
    let Ok(folder) = folder.canonicalize() else { return Vec::new() };
    if !holds_protected(&folder) {
        return vec![folder];
    }
    if bounds.protected.contains(&folder) {
        return Vec::new();
    }
    let entries = folder.read_dir().into_iter().flatten().flatten().map(|entry| entry.path());
    entries.filter(|path| !path.is_symlink() && !holds_protected(path)).collect()
}
