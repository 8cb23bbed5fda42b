//! The places in which a confined test may write.

use std::path::{Path, PathBuf};

use super::Bounds;

/// Many tests name one of these outright.
const SYSTEM_TEMPORARY_FOLDERS: [&str; 3] = ["/tmp", "/var/tmp", "/dev/shm"];

/// All are free of symbolic links.
pub fn paths(bounds: &Bounds) -> Vec<PathBuf> {
    let holds_protected = |path: &Path| bounds.protected.iter().any(|own| own.starts_with(path));
    let mut paths: Vec<_> = bounds.writable.iter().flat_map(|path| path.canonicalize()).collect();
    for folder in SYSTEM_TEMPORARY_FOLDERS.iter().flat_map(std::fs::canonicalize) {
        if !holds_protected(&folder) {
            paths.push(folder);
            continue;
        }
        // The kernel cannot allow a folder less a part of it, so the project's neighbours are allowed one by one.
        let neighbours = folder.read_dir().into_iter().flatten().flatten().map(|each| each.path());
        paths.extend(neighbours.filter(|path| !path.is_symlink() && !holds_protected(path)));
    }
    paths
}
