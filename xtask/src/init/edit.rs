//! Adding to a text file, and keeping every byte that it had.

use anyhow::{Context, Result};

/// `more` after `text`, with the line endings that `text` has.
pub fn appended(text: &str, more: &str) -> String {
    let more = if text.is_empty() {
        more.trim_start().to_owned()
    } else if text.ends_with('\n') {
        more.to_owned()
    } else {
        format!("\n{more}")
    };
    format!("{text}{}", with_endings_of(text, &more))
}

fn with_endings_of(text: &str, more: &str) -> String {
    if text.contains("\r\n") { more.replace('\n', "\r\n") } else { more.to_owned() }
}

/// TOML with `entry` in `table`, and every byte that it had.
pub fn with_key(text: &str, table: &str, entry: &str) -> Result<String> {
    let is_header = |line: &&str| {
        line.split('#').next().unwrap_or_default().replace(['\u{feff}', ' ', '\r', '\n'], "")
            == format!("[{table}]")
    };
    let added = match text.split_inclusive('\n').find(is_header) {
        Some(header) => {
            let (before, after) =
                text.split_at(header.as_ptr().addr() - text.as_ptr().addr() + header.len());
            appended(before, &format!("{entry}\n")) + after
        }
        None => appended(text, &format!("\n[{table}]\n{entry}\n")),
    };
    added
        .parse::<toml::Table>()
        .with_context(|| format!("add `{entry}` to its `{table}` yourself"))?;
    Ok(added)
}
