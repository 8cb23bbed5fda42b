//! File operations that differ between Unix and Windows.

use std::fs::{File, OpenOptions};

/// Options for a file that only its owner can read, where the system has such modes.
pub fn private_file() -> OpenOptions {
    #[cfg_attr(not(unix), allow(unused_mut))]
    let mut options = File::options();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    options
}

/// Whether a file's owner may run it. Always false on Windows, which has no such bit.
#[cfg(feature = "commands")]
#[cfg_attr(not(unix), allow(unused_variables))]
pub fn is_executable(file: &std::fs::Metadata) -> bool {
    #[cfg(unix)]
    return std::os::unix::fs::MetadataExt::mode(file) & 0o100 != 0;
    #[cfg(not(unix))]
    return false;
}
