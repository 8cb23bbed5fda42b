//! The files as the test sees them: its turn's, then the overlay's, then the real ones.

use std::fs::{self, File};
use std::path::{Component, Path, PathBuf};

use crate::plan::Plan;
use crate::{server, turn};

#[derive(Clone, Copy, PartialEq)]
pub enum Access {
    /// Asking whether it is there, or listing it.
    Look,
    Read,
    /// Writing, after what it holds is thrown away.
    Replace,
    Change,
}

/// What stands in for a path.
pub enum Substitute {
    Itself,
    Other(PathBuf),
    /// A file in memory, which is already open.
    Open(File),
    Missing,
}

/// `path` is real and absolute.
pub fn substitute(plan: &'static Plan, path: &Path, access: Access) -> Substitute {
    let Some(own) = plan.in_overlay(path) else { return Substitute::Itself };
    if access != Access::Look && !turn::is_under_way() {
        if let Some(host) = plan.hosts.iter().position(|host| host.has(path)) {
            server::fork_off(plan, host);
        }
    }
    if let Some(substitute) = turn::substitute(path, access) {
        return substitute;
    }
    match access {
        Access::Look | Access::Read if !own.exists() || path.is_dir() => return Substitute::Itself,
        Access::Look => {}
        Access::Read => plan.log("read", path),
        Access::Replace | Access::Change => {
            make_room(&own);
            if access == Access::Change && !own.exists() {
                let _ = fs::copy(path, &own);
            }
        }
    }
    Substitute::Other(own)
}

pub fn make_room(path_in_overlay: &Path) {
    if let Some(folder) = path_in_overlay.parent() {
        let _ = fs::create_dir_all(folder);
    }
}

/// With no link, `.` or `..` left in it, though its last parts need not exist.
pub fn real_path(path: &Path) -> Option<PathBuf> {
    let path = if path.is_relative() { Path::new(".").join(path) } else { path.to_owned() };
    let (existing, mut real) =
        path.ancestors().find_map(|part| Some((part, fs::canonicalize(part).ok()?)))?;
    for part in path.strip_prefix(existing).ok()?.components() {
        match part {
            Component::ParentDir => drop(real.pop()),
            part => real.push(part),
        }
    }
    Some(real)
}
