//! Masks: what a user can ask to have hidden.

mod apply;
mod paths;

#[cfg(test)]
mod tests;
mod time;
mod unmatched;

use std::sync::Arc;

use regex::bytes::Regex;

use crate::diff::TERMINAL_ESCAPE;
use crate::json::JsonPath;
pub(crate) use apply::Masker;
pub(crate) use unmatched::looks_mistyped;
pub use unmatched::unmatched_masks;

/// Replaces something that varies between runs with a placeholder such as `<uuid-1>`.
///
/// What is masked is not checked, so each mask hides as little as it can. A bad pattern fails the
/// tests that use it, with the place where it was written.
///
/// ```
/// use goldcov::{Mask, Rules};
///
/// let quick = Mask::regex("elapsed", r"took (\d+)ms").when(|ms| ms.len() <= 4);
/// let rules = Rules::new().mask(Mask::uuids()).mask(quick);
/// let log = "job 6f1c2a3e-8d4b-4c5a-9e7f-0a1b2c3d4e5f took 42ms\n";
/// goldcov::assert_golden!("testdata/docs/log.golden", log, rules); // job <uuid-1> took <elapsed>ms
/// ```
#[derive(Clone)]
pub struct Mask {
    name: String,
    target: Target,
    numbered: bool,
    only_if: Option<Predicate>,
    /// A place in the source or a case's file, for messages. Only masks that take a pattern have one.
    pub(crate) declared_at: String,
}

type Predicate = Arc<dyn Fn(&str) -> bool + Send + Sync>;

#[derive(Clone)]
enum Target {
    /// Its first group that took part or, with none, the whole match.
    Pattern(Regex),
    /// Removes what matches, and leaves no placeholder: colours, or the CR of a line end.
    Strip(Regex),
    Timestamps,
    Home,
    Field(JsonPath),
    Round(JsonPath, usize),
    Unordered(JsonPath),
    Invalid(String),
}

impl Mask {
    fn new(name: &str, target: Target) -> Self {
        Self {
            name: name.to_owned(),
            target,
            numbered: false,
            only_if: None,
            declared_at: String::new(),
        }
    }

    /// Removes colours and other terminal escape sequences.
    pub fn color() -> Self {
        Self::new("color", Target::Strip(Regex::new(TERMINAL_ESCAPE).expect("valid")))
    }

    /// Turns CRLF into LF, for output whose line ends depend on the platform.
    pub fn line_ends() -> Self {
        Self::new("line-ends", Target::Strip(Regex::new(r"\r+(?<kept>\n)").expect("valid")))
    }

    /// `<timestamp>` for a time that is near the time of the run. Any other time stays, and is compared.
    ///
    /// It reads RFC 3339, RFC 2822, the output of `date`, and Unix seconds or milliseconds. Near
    /// is up to ten minutes before and one after; with no zone given, in any zone.
    pub fn timestamps() -> Self {
        Self::new("timestamp", Target::Timestamps)
    }

    /// `<uuid-1>`, `<uuid-2>` and so on, with the same number for the same UUID. The nil UUID stays.
    pub fn uuids() -> Self {
        Self::regex("uuid", r"(?i-u)[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}")
            .numbered()
            .when(|id| id.contains(|c| c != '0' && c != '-'))
    }

    /// `<port-1>` and so on, for a port from 1024 up after a local host or the word "port".
    pub fn ports() -> Self {
        let pattern =
            r#"(?i-u)(?:localhost:|127\.0\.0\.1:|0\.0\.0\.0:|\[::1?\]:|\bport"?[ :=]+)(\d{4,5})\b"#;
        Self::regex("port", pattern)
            .numbered()
            .when(|port| port.parse::<u16>().is_ok_and(|port| port >= 1024))
    }

    /// `<address-1>` and so on, for a memory address: `0x` and 8 to 16 digits. A null pointer stays.
    pub fn addresses() -> Self {
        Self::regex("address", r"(?-u)\b0x[0-9a-fA-F]{8,16}\b")
            .numbered()
            .when(|address| address[2..].contains(|c| c != '0'))
    }

    /// `<home>` for the user's home folder, where it starts a path.
    pub fn home() -> Self {
        Self::new("home", Target::Home)
    }

    /// `<name>` for the first group of each match or, with no group, for all of it.
    #[track_caller]
    pub fn regex(name: &str, pattern: &str) -> Self {
        let target = match Regex::new(pattern) {
            _ if name.is_empty()
                || !name.chars().all(|c| c.is_alphanumeric() || "_-".contains(c)) =>
            {
                Err(format!("a mask's name must be one word, not `{name}`"))
            }
            regex => regex.map(Target::Pattern).map_err(|error| format!("bad regex: {error}")),
        };
        Self::checked(name, target)
    }

    /// Replaces the JSON values at `path` with their type, such as `"<number>"`. A `null` stays.
    ///
    /// A path looks like `.items[].id`, `.items[0]`, `.*.id` or, for any depth, `..id`. With any
    /// JSON mask, the output must be JSON, and is pinned indented and with sorted keys.
    #[track_caller]
    pub fn json(path: &str) -> Self {
        Self::checked("id", JsonPath::parse(path).map(Target::Field))
    }

    /// Rounds the JSON floats at and below `path`.
    #[track_caller]
    pub fn round(path: &str, decimals: u8) -> Self {
        Self::checked(
            "round",
            JsonPath::parse(path).map(|path| Target::Round(path, decimals.into())),
        )
    }

    /// Sorts the JSON arrays at `path`, whose order is not part of the output.
    #[track_caller]
    pub fn unordered(path: &str) -> Self {
        Self::checked("unordered", JsonPath::parse(path).map(Target::Unordered))
    }

    /// Numbers the values, so that equal ones must stay equal and different ones different.
    /// Use it for ids, and not for what may be equal by chance, such as durations.
    #[must_use]
    pub fn numbered(self) -> Self {
        Self { numbered: true, ..self }
    }

    /// Masks only the values that `predicate` accepts. The others stay, and are compared.
    #[must_use]
    pub fn when(self, predicate: impl Fn(&str) -> bool + Send + Sync + 'static) -> Self {
        let earlier = self.only_if.clone();
        Self {
            only_if: Some(Arc::new(move |value| {
                earlier.as_ref().is_none_or(|earlier| earlier(value)) && predicate(value)
            })),
            ..self
        }
    }

    #[track_caller]
    fn checked(name: &str, target: Result<Target, String>) -> Self {
        let declared_at = std::panic::Location::caller().to_string();
        Self { declared_at, ..Self::new(name, target.unwrap_or_else(Target::Invalid)) }
    }

    fn json_path(&self) -> Option<&JsonPath> {
        match &self.target {
            Target::Field(path) | Target::Round(path, _) | Target::Unordered(path) => Some(path),
            _ => None,
        }
    }

    /// What is wrong with it.
    pub(crate) fn error(&self) -> Option<&str> {
        if let Target::Invalid(error) = &self.target { Some(error) } else { None }
    }

    fn accepts(&self, value: &str) -> bool {
        self.only_if.as_ref().is_none_or(|predicate| predicate(value))
    }
}
