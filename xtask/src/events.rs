//! Reading what the harness says, in whatever version it is.

use std::path::Path;

use anyhow::{Context, Result, bail};
use goldcov::internal::protocol::{Event, Message, VERSION};
use serde::de::{DeserializeOwned, IgnoredAny};

use crate::exit::tool_failure;

/// The events in a file that need not exist.
pub fn read(path: &Path) -> Result<Vec<Event>> {
    let bytes = goldcov::internal::read_if_present(path)?.unwrap_or_default();
    // A last line with no end is from a process that was killed as it wrote.
    bytes
        .split_inclusive(|&byte| byte == b'\n')
        .filter(|line| line.ends_with(b"\n"))
        .map(decode)
        .collect()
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
