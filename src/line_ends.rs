//! Telling a golden that git converted at checkout from one whose line ends really differ.

use std::path::Path;
use std::process::{Command, Stdio};

/// `bytes` with LF for each CRLF.
pub fn to_lf(bytes: &[u8]) -> Vec<u8> {
    let mut converted = Vec::with_capacity(bytes.len());
    for line in bytes.split_inclusive(|&byte| byte == b'\n') {
        match line.strip_suffix(b"\r\n") {
            Some(text) => converted.extend_from_slice(text),
            None => converted.extend_from_slice(line.strip_suffix(b"\n").unwrap_or(line)),
        }
        if line.ends_with(b"\n") {
            converted.push(b'\n');
        }
    }
    converted
}

/// Whether the two are the same but for CRLF against LF.
pub fn same_but_for_line_ends(one: &[u8], other: &[u8]) -> bool {
    one.len().abs_diff(other.len()) <= one.len().min(other.len()) && to_lf(one) == to_lf(other)
}

/// Whether git holds the file with LF, and its CRLF on disk is no change in git's eyes.
pub fn was_converted_by_git(golden: &Path) -> bool {
    let (Some(folder), Some(name)) = (golden.parent(), golden.file_name()) else { return false };
    // A file that has changed is listed twice.
    let listing = Command::new("git")
        .args(["--literal-pathspecs", "ls-files", "--eol", "--cached", "--modified", "--"])
        .arg(name)
        .current_dir(folder)
        .stdin(Stdio::null())
        .output();
    let listing = listing.map(|output| output.stdout).unwrap_or_default();
    let listing = String::from_utf8_lossy(&listing);
    listing.lines().count() == 1 && listing.split_whitespace().take(2).eq(["i/lf", "w/crlf"])
}
