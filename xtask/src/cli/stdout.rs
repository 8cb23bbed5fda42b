//! Printing results.

use std::ffi::OsString;
use std::io::{ErrorKind, Write};

use anyhow::{Context as _, Result};
use serde::Serialize;

use super::args::Format;
use crate::output::Doc;
use crate::support::exit::{Exit, tool_failure};
use crate::support::redact;

/// Prints a result in `format`: as `json`, or as the document.
pub fn print_as(format: Format, json: &impl Serialize, doc: impl FnOnce() -> Doc) -> Result<()> {
    match format {
        Format::Json => write(&(redact::pretty_json(json)? + "\n")),
        Format::Markdown => print(&doc().to_markdown(None)),
        Format::Table => print(&doc().to_terminal(terminal_width())),
    }
}

/// For a script that has asked for JSON among these arguments, and reads only stdout. They need not be valid.
pub fn print_failure(arguments: &[OsString], message: &str, exit: Exit) {
    let own: Vec<_> = arguments.iter().take_while(|word| *word != "--").collect();
    if own.iter().any(|word| *word == "--format=json")
        || own.windows(2).any(|pair| pair == ["--format", "json"])
    {
        let json = serde_json::json!({ "error": message, "exit_code": exit as u8 });
        // The failure is on stderr as well.
        let _ = print_as(Format::Json, &json, Doc::default);
    }
}

/// Prints text for people.
pub fn print(text: &str) -> Result<()> {
    write(&redact::text(text))
}

pub fn terminal_width() -> Option<usize> {
    let columns = std::env::var("COLUMNS").ok().and_then(|columns| columns.parse().ok());
    console::Term::stdout().size_checked().map(|(_, width)| width.into()).or(columns)
}

/// Keeps colours only where they are wanted. A reader may stop early, as `head` does.
fn write(text: &str) -> Result<()> {
    let mut stdout = anstream::stdout().lock();
    match stdout.write_all(text.as_bytes()).and_then(|()| stdout.flush()) {
        Err(error) if error.kind() == ErrorKind::BrokenPipe => Ok(()),
        other => other.context(tool_failure!("cannot write to stdout")),
    }
}
