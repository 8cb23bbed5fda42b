//! What of a line's text matters, so that a reformat is no change.

/// A formatter adds and removes these.
const LAYOUT: [&str; 4] = [",", ";", "{", "}"];

/// The words, strings and operators of a line, each with its byte offset. Blank space, a `//`
/// comment and what a formatter may add are left out.
pub fn significant(line: &str) -> Vec<(usize, &str)> {
    let mut tokens = Vec::new();
    let mut rest = line.trim_start();
    while let Some(first) = rest.chars().next().filter(|_| !rest.starts_with("//")) {
        let is_word = |c: char| c.is_alphanumeric() || c == '_';
        let length = match first {
            '"' => quoted(rest, '"').unwrap_or(rest.trim_end().len()),
            // A character, and not a lifetime.
            '\'' => quoted(rest, '\'')
                .filter(|&length| {
                    rest[1..].starts_with('\\') || rest[..length].chars().count() == 3
                })
                .unwrap_or(1),
            _ if is_word(first) => rest.find(|c| !is_word(c)).unwrap_or(rest.len()),
            _ => first.len_utf8(),
        };
        if !LAYOUT.contains(&&rest[..length]) {
            tokens.push((line.len() - rest.len(), &rest[..length]));
        }
        rest = rest[length..].trim_start();
    }
    tokens
}

/// The length of the literal at the start of `text`, if it ends.
fn quoted(text: &str, quote: char) -> Option<usize> {
    let mut chars = text.char_indices().skip(1).take(if quote == '\'' { 12 } else { usize::MAX });
    while let Some((at, c)) = chars.next() {
        match c {
            '\\' => drop(chars.next()),
            _ if c == quote => return Some(at + 1),
            _ => {}
        }
    }
    None
}
