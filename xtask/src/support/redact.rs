//! Keeping declared secrets out of all that the tool shows or saves.
//!
//! The harness names each secret in an event, which adds it to the list that `secrets` keeps. From
//! then on, every way out passes through here: stderr, stdout, the text of each document, and every
//! JSON file. Text that is going to be shortened passes through before that, when it is read.

use std::io::Write;

use goldcov::tool::secrets;
use serde::Serialize;
use serde_json::Value;

pub use goldcov::tool::secrets::{
    any_declared, hide as bytes, hide_text as text, is_in as holds_secret,
};

/// Writes `value` as JSON on one line.
pub fn write_json(out: impl Write, value: &impl Serialize) -> serde_json::Result<()> {
    if any_declared() {
        serde_json::to_writer(out, &json(value)?)
    } else {
        serde_json::to_writer(out, value)
    }
}

/// `value` as indented JSON.
pub fn pretty_json(value: &impl Serialize) -> serde_json::Result<String> {
    if any_declared() {
        serde_json::to_string_pretty(&json(value)?)
    } else {
        serde_json::to_string_pretty(value)
    }
}

/// Source code with stars in place of each secret, so that lines and columns stay as they are.
pub fn source(code: &str) -> Option<String> {
    let found = secrets::find(code.as_bytes());
    if found.is_empty() {
        return None;
    }
    let mut starred = code.as_bytes().to_vec();
    for byte in found.into_iter().flatten() {
        if starred[byte] != b'\n' {
            starred[byte] = b'*';
        }
    }
    Some(String::from_utf8_lossy(&starred).into_owned())
}

fn json(value: &impl Serialize) -> serde_json::Result<Value> {
    let mut json = serde_json::to_value(value)?;
    let mut left = vec![&mut json];
    while let Some(value) = left.pop() {
        match value {
            Value::String(string) if !is_name(string) => *string = text(string).into_owned(),
            Value::Array(items) => left.extend(items),
            Value::Object(fields) => left.extend(fields.values_mut()),
            _ => {}
        }
    }
    Ok(json)
}

/// Paths, names of tests, digests and the formats' own words are looked up by whatever reads the
/// JSON. A password such as `pass` must not turn the outcome `passed` into something else.
fn is_name(string: &str) -> bool {
    string.chars().all(|c| c.is_alphanumeric() || "_-+./:=".contains(c))
}
