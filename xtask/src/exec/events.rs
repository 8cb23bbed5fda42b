//! Reading what the harness says, in whatever version it is.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use anyhow::{Context, Result, bail};
use goldcov::tool::protocol::{Comparison, Event, Message, VERSION};
use goldcov::tool::secrets;
use serde::de::{DeserializeOwned, IgnoredAny};

use crate::support::exit::tool_failure;

/// The events in a file that need not exist.
pub fn read(path: &Path) -> Result<Vec<Event>> {
    let bytes = goldcov::tool::read_if_present(path)?.unwrap_or_default();
    take_whole_lines(&bytes).map(|(events, _)| events)
}

pub fn comparisons(events: &[Event]) -> impl Iterator<Item = &Comparison> {
    events.iter().filter_map(|event| {
        if let Event::Compared(comparison) = event { Some(comparison) } else { None }
    })
}

/// Reads a file of events while tests are still adding to it.
pub struct Follower {
    file: File,
    /// The start of a line whose end is yet to be written.
    unread: Vec<u8>,
    pub events: Vec<Event>,
}

impl Follower {
    pub fn new(file: File) -> Self {
        Self { file, unread: Vec::new(), events: Vec::new() }
    }

    pub fn catch_up(&mut self) -> Result<()> {
        self.file.read_to_end(&mut self.unread)?;
        let (events, length) = take_whole_lines(&self.unread)?;
        self.events.extend(events);
        self.unread.drain(..length);
        Ok(())
    }
}

/// The events, and how many bytes they took. Each secret among them is hidden from now on.
fn take_whole_lines(bytes: &[u8]) -> Result<(Vec<Event>, usize)> {
    // A last line with no end is still being written, or its process was killed.
    let length = memchr::memrchr(b'\n', bytes).map_or(0, |last| last + 1);
    let mut events = Vec::new();
    for line in bytes[..length].split_inclusive(|&byte| byte == b'\n') {
        match decode(line)? {
            Event::Secret(value) => {
                secrets::declare(&value).map_err(|error| tool_failure!("a secret {error}"))?;
            }
            event => events.push(event),
        }
    }
    Ok((events, length))
}

/// One message. A mismatch of versions says which side to upgrade.
pub fn decode<T: DeserializeOwned>(line: &[u8]) -> Result<T> {
    let unreadable = || tool_failure!("cannot read a message from the goldcov harness");
    let theirs =
        serde_json::from_slice::<Message<IgnoredAny>>(line).with_context(unreadable)?.protocol;
    if theirs != VERSION {
        let upgrade = if theirs > VERSION {
            "cargo-goldcov, this tool"
        } else {
            "the project's `goldcov` dependency"
        };
        bail!(tool_failure!(
            "the harness speaks protocol {theirs} and this tool speaks {VERSION}. Upgrade {upgrade}"
        ));
    }
    Ok(serde_json::from_slice::<Message<T>>(line).with_context(unreadable)?.body)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_mismatch_names_the_side_to_upgrade() {
        let error = |version| {
            decode::<Event>(format!(r#"{{"protocol":{version},"body":7}}"#).as_bytes())
                .unwrap_err()
                .to_string()
        };
        assert!(error(VERSION + 1).ends_with("Upgrade cargo-goldcov, this tool"));
        assert!(error(VERSION - 1).ends_with("Upgrade the project's `goldcov` dependency"));
    }
}
