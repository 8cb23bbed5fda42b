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
    /// Matches `value` as it is, or escaped for JSON, `Debug`, a URL or HTML, and with terminal
    /// escapes or a line break and its indentation anywhere within it.
    pub fn new(value: &str) -> Result<Self, &'static str> {
        // A token that was read from a file has a newline that programs trim.
        let value = value.trim();
        if value.chars().count() < MIN_LENGTH {
            return Err("is shorter than 4 characters, so it cannot be told from other text");
        }
        let separator = format!(r"(?:{}|[\r\n][ \t]*)*", super::ESCAPE);
        let as_text = value.chars().map(forms).collect::<Vec<_>>().join(&separator);
        let as_numbers =
            value.bytes().map(|byte| byte.to_string()).collect::<Vec<_>>().join(r",(?-u:\s)*");
        let pattern = format!("{as_text}|{as_numbers}");
        let pattern =
            RegexBuilder::new(&pattern).size_limit(256 << 20).build().map_err(|_| "is too long")?;
        Ok(Self { pattern, length: value.len() })
    }
}

/// A pattern for each way of writing `c`, behind as many backslashes as nested escaping adds.
fn forms(c: char) -> String {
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
