//! insta's snapshot files.

mod header;
pub mod inputs;
pub mod orphans;
pub mod pending;
mod pending_folders;

use std::io;
use std::path::Path;

use goldcov::tool::remove_if_present;

use header::Header;

/// Deletes the snapshot at `path`, if there is one, and the file that holds a binary one's content.
pub fn remove(path: &Path) -> io::Result<()> {
    if let Some(content) = Header::read(path).and_then(|header| header.binary_file(path)) {
        remove_if_present(&content)?;
    }
    remove_if_present(path)
}
