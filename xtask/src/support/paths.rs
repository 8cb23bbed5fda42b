//! Paths, in the form in which cargo and the compiler write them.

use std::env;

use anyhow::{Context, Result};
use camino::{Utf8Path, Utf8PathBuf};

/// `canonicalize`, but on Windows without the `\\?\` that cargo's and the compiler's paths lack.
pub trait RealPath {
    fn real(&self) -> std::io::Result<Utf8PathBuf>;
}

impl RealPath for Utf8Path {
    fn real(&self) -> std::io::Result<Utf8PathBuf> {
        Utf8PathBuf::try_from(dunce::canonicalize(self)?)
            .map_err(camino::FromPathBufError::into_io_error)
    }
}

pub fn current_dir() -> Result<Utf8PathBuf> {
    let here = env::current_dir().context("cannot find the current folder")?;
    Utf8PathBuf::try_from(dunce::canonicalize(here)?)
        .context("the path of the current folder is not UTF-8")
}

/// Resolves `.` and `..` without looking at the disk.
pub fn normalize(path: &Utf8Path) -> Utf8PathBuf {
    let mut clean = Utf8PathBuf::new();
    for part in path.components() {
        match part.as_str() {
            "." => {}
            ".." if clean.file_name().is_some() => drop(clean.pop()),
            _ => clean.push(part),
        }
    }
    clean
}

/// The way from the folder `from` to `path`, with `/`. Both are absolute, or start at the same folder, and have no `..`.
pub fn relative_to(from: &Utf8Path, path: &Utf8Path) -> Utf8PathBuf {
    let shared = from.iter().zip(path).take_while(|(ours, theirs)| ours == theirs).count();
    let up = from.iter().skip(shared).map(|_| "..");
    up.chain(path.iter().skip(shared)).collect::<Vec<_>>().join("/").into()
}

/// Makes a symbolic link at `path`.
pub fn link(target: &std::path::Path, path: &std::path::Path) -> std::io::Result<()> {
    #[cfg(unix)]
    return std::os::unix::fs::symlink(target, path);
    #[cfg(windows)]
    return if path.with_file_name("").join(target).is_file() {
        std::os::windows::fs::symlink_file(target, path)
    } else {
        std::os::windows::fs::symlink_dir(target, path)
    };
}
