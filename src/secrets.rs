//! Declared secrets, and the one function that takes them out of text.
//!
//! Each process keeps one list. The harness adds to it as tests declare secrets and tells the tool,
//! which adds them to its own. Both pass whatever they show or save through [`hide`].

use std::borrow::Cow;

use std::ops::Range;
use std::sync::RwLock;

use base64::prelude::{BASE64_STANDARD_NO_PAD, Engine};
use regex::bytes::{Regex, RegexBuilder};

use crate::diff::TERMINAL_ESCAPE;
use crate::protocol::{self, Event};

/// Starts the placeholder of every secret.
#[cfg(feature = "tool")]
pub const REDACTED: &str = "<redacted";
/// Anything shorter would be found all over ordinary text.
const MIN_LENGTH: usize = 4;
const LINE_BREAK: &str = r"[\r\n][ \t]*";

static DECLARED: RwLock<Vec<Secret>> = RwLock::new(Vec::new());

/// A value that must not be shown, and a pattern for the forms in which programs print it.
#[derive(Clone)]
pub struct Secret {
    value: String,
    pub(crate) pattern: Regex,
}

/// Adds a secret to this process's list. The error continues a sentence about the secret.
pub fn declare(value: &str) -> Result<Secret, String> {
    // A token that was read from a file has a newline that programs trim.
    let value = value.trim();
    let mut declared = DECLARED.write().unwrap();
    if let Some(known) = declared.iter().find(|known| known.value == value) {
        return Ok(known.clone());
    }
    let secret = Secret::new(value)?;
    declared.push(secret.clone());

    Ok(secret)
}

/// As [`declare`], and tells the tool at once, so that it knows before any output can have the value.
pub(crate) fn declare_to_tool(value: &str) -> Result<Secret, String> {
    let secret = declare(value)?;
    protocol::emit(|| Event::Secret(secret.value.clone()))
        .map_err(|error| format!("cannot be declared: {error}"))?;
    Ok(secret)
}

/// Whether this process knows of any secret.
#[cfg(feature = "tool")]
pub fn any_declared() -> bool {
    !DECLARED.read().unwrap().is_empty()
}

/// Whether `bytes` holds a declared secret.
pub fn is_in(bytes: &[u8]) -> bool {
    DECLARED.read().unwrap().iter().any(|secret| secret.pattern.is_match(bytes))
}

/// Where `bytes` holds a declared secret, in order and without overlaps.
pub fn find(bytes: &[u8]) -> Vec<Range<usize>> {
    let mut found = Vec::new();
    for secret in DECLARED.read().unwrap().iter() {
        found.extend(secret.pattern.find_iter(bytes).map(|found| found.range()));
    }
    found.sort_by_key(|range| range.start);
    found.dedup_by(|next, kept| {
        let overlaps = next.start < kept.end;
        if overlaps {
            kept.end = kept.end.max(next.end);
        }
        overlaps
    });
    found
}

/// `bytes` with `<redacted>` in place of each declared secret.
///
/// Call it before text is shortened or compared word by word: a piece of a secret is not found.
pub fn hide(bytes: &[u8]) -> Cow<'_, [u8]> {
    let found = find(bytes);
    if found.is_empty() {
        return Cow::Borrowed(bytes);
    }
    let (mut hidden, mut done) = (Vec::new(), 0);
    for range in found {
        hidden.extend_from_slice(&bytes[done..range.start]);
        hidden.extend_from_slice(b"<redacted>");
        done = range.end;
    }
    hidden.extend_from_slice(&bytes[done..]);
    Cow::Owned(hidden)
}

/// As [`hide`], for text.
pub fn hide_text(text: &str) -> Cow<'_, str> {
    match hide(text.as_bytes()) {
        Cow::Borrowed(_) => Cow::Borrowed(text),
        Cow::Owned(hidden) => Cow::Owned(String::from_utf8_lossy(&hidden).into_owned()),
    }
}

impl Secret {
    pub(crate) fn new(value: &str) -> Result<Self, &'static str> {
        let value = value.trim();
        if value.chars().count() < MIN_LENGTH {
            return Err("is shorter than 4 characters, so it cannot be told from other text");
        }
        let mut forms = vec![as_text(value), as_byte_list(value), as_hex(value)];
        forms.extend((0..3).map(|offset| as_base64(value, offset)));
        let pattern = RegexBuilder::new(&forms.join("|"))
            .size_limit(256 << 20)
            .build()
            .map_err(|_| "is too long")?;
        Ok(Self { value: value.to_owned(), pattern })
    }

    pub(crate) fn len(&self) -> usize {
        self.value.len()
    }
}

/// The value as it is, or escaped for JSON, `Debug`, a URL or HTML, and with terminal escapes or a
/// line break and its indentation anywhere within it.
fn as_text(value: &str) -> String {
    let separator = format!("(?:{TERMINAL_ESCAPE}|{LINE_BREAK})*");
    value.chars().map(spellings).collect::<Vec<_>>().join(&separator)
}

/// As `Debug` prints bytes.
fn as_byte_list(value: &str) -> String {
    value.bytes().map(|byte| byte.to_string()).collect::<Vec<_>>().join(r",(?-u:\s)*")
}

fn as_hex(value: &str) -> String {
    let digits: String = value.bytes().map(|byte| format!("{byte:02x}")).collect();
    format!("(?i-u:{digits})")
}

/// A word of Base64, in either alphabet, in which the value comes after `offset` bytes of a group
/// of three. So it is found in `user:value` too. The whole word is matched, since the digits at the
/// value's ends hold bits of it.
fn as_base64(value: &str, offset: usize) -> String {
    let encoded = BASE64_STANDARD_NO_PAD.encode([&[0; 2][..offset], value.as_bytes()].concat());
    let own_digits = &encoded[(offset * 8).div_ceil(6)..(offset + value.len()) * 8 / 6];
    let digit = |digit: char| match digit {
        '+' => "(?:[-+]|%2[Bb])".to_owned(),
        '/' => r"(?:_|\\*/|%2[Ff])".to_owned(),
        plain => plain.to_string(),
    };
    let digits: Vec<_> = own_digits.chars().map(digit).collect();
    let word = "[A-Za-z0-9+/_-]*";
    format!("{word}{}{word}={{0,2}}", digits.join(&format!("(?:{LINE_BREAK})*")))
}

/// A pattern for each way of writing `c`, behind as many backslashes as nested escaping adds.
fn spellings(c: char) -> String {
    if c.is_ascii_alphanumeric() {
        return c.to_string();
    }
    let (code, debug) = (u32::from(c), c.escape_debug().to_string());
    let percent: String = c.to_string().bytes().map(|byte| format!("%{byte:02x}")).collect();
    let utf16: String =
        c.encode_utf16(&mut [0; 2]).iter().map(|unit| format!(r"\\+u{unit:04x}")).collect();
    let named = [
        ('&', "&amp;"),
        ('<', "&lt;"),
        ('>', "&gt;"),
        ('"', "&quot;"),
        ('\'', "&apos;"),
        (' ', r"\+"),
        ('\n', r"\n[ \t]*"),
    ];
    let named: String =
        named.iter().filter(|(own, _)| *own == c).map(|(_, form)| format!("{form}|")).collect();
    format!(
        r"(?:{named}(?i-u:{percent}|{utf16}|&#0*{code};|&#x0*{code:x};)|\\*(?:{}|{}))",
        regex::escape(&debug),
        regex::escape(&c.to_string())
    )
}
