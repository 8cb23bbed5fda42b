//! File names and writes that the harness and the tool agree on.

use std::ffi::OsString;
use std::hash::{BuildHasher, RandomState};
use std::io::{self, Read, Write};
use std::path::{Component, Path, PathBuf};
use std::sync::atomic::{AtomicU64, Ordering};

const MAX_BYTES: u64 = 1 << 30;

/// What an input's name needs to become that of its golden.
pub const GOLDEN_SUFFIX: &str = ".golden";

/// The golden of a suite's input.
#[cfg(feature = "tool")]
pub fn golden_of(input: impl AsRef<Path>) -> PathBuf {
    with_suffix(input.as_ref(), GOLDEN_SUFFIX)
}

/// Whether `path` leads only downwards from the folder that it is joined to.
pub fn stays_inside(path: impl AsRef<Path>) -> bool {
    path.as_ref().components().all(|part| matches!(part, Component::Normal(_) | Component::CurDir))
}

/// Replaces `path` in one step, so that no reader and no crash sees half of it.
///
/// A symbolic link is written through, and an existing file keeps its permissions.
pub fn write_atomically(path: &Path, bytes: &[u8]) -> io::Result<()> {
    let path = through_links(path);
    write_in(path.parent().unwrap_or(Path::new(".")), &path, bytes)
}

/// As [`write_atomically`], for a file of the source tree. The bytes are first written in `staging`,
/// so that a kill leaves no temporary file in the tree, unless that is on another file system.
pub fn write_from(staging: &Path, path: &Path, bytes: &[u8]) -> io::Result<()> {
    write_in(staging, &through_links(path), bytes).or_else(|_| write_atomically(path, bytes))
}

/// The file that `path` leads to, if there is one.
pub fn through_links(path: &Path) -> PathBuf {
    path.canonicalize().unwrap_or_else(|_| path.to_owned())
}

fn write_in(folder: &Path, path: &Path, bytes: &[u8]) -> io::Result<()> {
    static WRITES: AtomicU64 = AtomicU64::new(0);
    let unique =
        RandomState::new().hash_one((std::process::id(), WRITES.fetch_add(1, Ordering::Relaxed)));
    let temporary = folder.join(format!("{TEMPORARY_PREFIX}{unique:x}"));
    let write = || {
        std::fs::create_dir_all(folder)?;
        std::fs::File::create_new(&temporary)?.write_all(bytes)?;
        rename_over(&temporary, path)
    };
    write().inspect_err(|_| drop(std::fs::remove_file(&temporary)))
}

/// Makes the file `new` the file `path`, with the permissions that `path` had.
pub fn rename_over(new: &Path, path: &Path) -> io::Result<()> {
    match std::fs::metadata(path) {
        Ok(existing) => std::fs::set_permissions(new, existing.permissions())?,
        Err(_) => std::fs::create_dir_all(path.parent().unwrap_or(Path::new(".")))?,
    }
    std::fs::rename(new, path)
}

/// `path` from `root` on if it starts there, and otherwise as it is.
pub fn relative_to(path: &Path, root: &Path) -> PathBuf {
    path.strip_prefix(root).unwrap_or(path).to_owned()
}

/// Starts the name of a file that is still being written.
pub const TEMPORARY_PREFIX: &str = ".goldcov-tmp";

/// `path` with `suffix` added to its file name.
pub fn with_suffix(path: &Path, suffix: &str) -> PathBuf {
    let mut name = OsString::with_capacity(path.as_os_str().len() + suffix.len());
    name.push(path);
    name.push(suffix);
    name.into()
}

/// Reads an input or a golden, unless it is too large to hold.
pub fn read(path: &Path) -> io::Result<Vec<u8>> {
    let mut file = std::fs::File::open(path)?;
    let size = file.metadata()?.len();
    if size > MAX_BYTES {
        return Err(io::Error::other("it is larger than the limit of 1 GiB"));
    }
    let mut bytes = vec![0; size as usize];
    file.read_exact(&mut bytes).map(|()| bytes)
}

/// As [`read`], for a file that may not exist.
pub fn read_if_present(path: &Path) -> io::Result<Option<Vec<u8>>> {
    match read(path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
        other => other.map(Some),
    }
}

/// Deletes a file that may not exist.
pub fn remove_if_present(path: &Path) -> io::Result<()> {
    match std::fs::remove_file(path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(()),
        other => other,
    }
}

/// FNV-1a, which unlike the standard library's hash is the same in every build.
pub fn digest(bytes: &[u8]) -> u64 {
    bytes.iter().fold(0xcbf2_9ce4_8422_2325, |hash, byte| {
        (hash ^ u64::from(*byte)).wrapping_mul(0x100_0000_01b3)
    })
}

/// A word that a POSIX shell reads back as `text`.
pub fn shell_word(text: &str) -> String {
    let plain =
        !text.is_empty() && text.chars().all(|c| c.is_alphanumeric() || "_-+=:,./@".contains(c));
    if plain { text.to_owned() } else { format!("'{}'", text.replace('\'', r"'\''")) }
}

/// A path as a message shows it: relative to the current folder where it lies below that.
pub fn shown(path: &Path) -> String {
    let here = std::env::current_dir().unwrap_or_default();
    path.strip_prefix(here).unwrap_or(path).display().to_string()
}

/// Words an I/O error with what was being done, and to what.
pub fn failed<'a>(action: &'a str, path: &'a Path) -> impl FnOnce(io::Error) -> String + 'a {
    move |error| format!("cannot {action} {}: {error}", shown(path))
}
