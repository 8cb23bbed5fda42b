//! Recognising a secret, in the forms in which programs print one.

use regex::bytes::{Regex, RegexBuilder};

/// Starts the placeholder of every secret.
pub const REDACTED: &str = "<redacted";
/// Anything shorter would be found all over ordinary text.
const MIN_LENGTH: usize = 4;

#[derive(Clone)]
pub struct Secret {
    pub pattern: Regex,
    pub length: usize,
}

impl Secret {
    /// Matches `value` as it is, escaped for JSON or by `Debug`, or percent-encoded, and with
    /// terminal escapes or a line break anywhere within it.
    pub fn new(value: &str) -> Result<Self, &'static str> {
        // A token that was read from a file has a newline that programs trim.
        let value = value.trim();
        if value.chars().count() < MIN_LENGTH {
            return Err("is shorter than 4 characters, so it cannot be told from other text");
        }
        let forms = |c: char| {
            let json = serde_json::to_string(&c).expect("a string");
            let percent: String =
                c.to_string().bytes().map(|byte| format!("%{byte:02x}")).collect();
            let utf16: String =
                c.encode_utf16(&mut [0; 2]).iter().map(|unit| format!(r"\\u{unit:04x}")).collect();
            let literal = [
                c.to_string(),
                json[1..json.len() - 1].to_owned(),
                c.escape_debug().to_string(),
                format!("\\{c}"),
            ]
            .map(|form| regex::escape(&form))
            .join("|");
            if c.is_ascii_alphanumeric() {
                c.to_string()
            } else {
                format!(
                    "(?:{literal}|(?i-u:{percent}|{utf16}){})",
                    if c == ' ' { r"|\+" } else { "" }
                )
            }
        };
        let pattern = value
            .chars()
            .map(forms)
            .collect::<Vec<_>>()
            .join(&format!(r"(?:{}|[\r\n])*", super::ESCAPE));
        let pattern =
            RegexBuilder::new(&pattern).size_limit(256 << 20).build().map_err(|_| "is too long")?;
        Ok(Self { pattern, length: value.len() })
    }
}
