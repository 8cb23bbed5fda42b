//! Adding to a text file, and keeping every byte that it had.

use anyhow::{Context, Result};
use toml_edit::DocumentMut;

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

/// The TOML `text` after `edit`, with its byte order mark and line endings, which the parser drops.
pub fn edit_toml(text: &str, edit: impl FnOnce(&mut DocumentMut) -> Result<()>) -> Result<String> {
    let body = text.trim_start_matches('\u{feff}');
    let mut document = body.replace("\r\n", "\n").parse()?;
    edit(&mut document)?;
    Ok(text[..text.len() - body.len()].to_owned() + &with_endings_of(text, &document.to_string()))
}

/// Sets `key` in the table `name`, which is added if there is none.
pub fn set_key(
    document: &mut DocumentMut,
    name: &str,
    key: &str,
    value: impl Into<toml_edit::Value>,
) -> Result<()> {
    let table = document.entry(name).or_insert_with(toml_edit::table).as_table_like_mut();
    table
        .with_context(|| format!("its `{name}` is not a table"))?
        .insert(key, toml_edit::value(value));
    Ok(())
}
