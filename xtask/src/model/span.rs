//! Places in source text, counted as LLVM counts them.

use camino::Utf8PathBuf;
use serde::{Deserialize, Serialize};

/// A line of a file.
#[derive(Serialize, Deserialize, Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Place {
    pub file: Utf8PathBuf,
    pub line: u32,
}

/// A line and a byte within it, both from 1.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Pos {
    pub line: u32,
    pub column: u32,
}

/// From `start` up to, but not including, `end`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Span {
    pub start: Pos,
    pub end: Pos,
}

impl Span {
    pub fn new(line: u32, column: u32, end_line: u32, end_column: u32) -> Self {
        Self { start: Pos { line, column }, end: Pos { line: end_line, column: end_column } }
    }

    /// The whole of the lines `first..=last`.
    pub fn lines(first: u32, last: u32) -> Self {
        Self::new(first, 1, last, u32::MAX)
    }

    pub fn contains(self, pos: Pos) -> bool {
        self.start <= pos && pos < self.end
    }

    /// The smallest span that holds both.
    pub fn join(self, other: Self) -> Self {
        Self { start: self.start.min(other.start), end: self.end.max(other.end) }
    }

    /// Sorts by start, with a span before the ones that it encloses.
    pub fn nesting(self) -> (Pos, std::cmp::Reverse<Pos>) {
        (self.start, std::cmp::Reverse(self.end))
    }
}

/// The text of a source file, without a byte order mark, indexed by line.
pub struct Text {
    text: String,
    line_starts: Vec<usize>,
}

impl Text {
    pub fn new(text: &str) -> Self {
        let text = text.strip_prefix('\u{feff}').unwrap_or(text).to_owned();
        let breaks = memchr::memchr_iter(b'\n', text.as_bytes()).map(|at| at + 1);
        let line_starts = std::iter::once(0).chain(breaks).collect();
        Self { text, line_starts }
    }

    pub fn as_str(&self) -> &str {
        &self.text
    }

    /// The byte offset of `pos`, moved back to a place that exists.
    pub fn offset(&self, pos: Pos) -> usize {
        let line = pos.line.max(1) as usize;
        let Some(&start) = self.line_starts.get(line - 1) else { return self.text.len() };
        let end = self.line_starts.get(line).map_or(self.text.len(), |next| next - 1);
        self.text.floor_char_boundary(end.min(start.saturating_add(pos.column.max(1) as usize - 1)))
    }

    pub fn pos(&self, offset: usize) -> Pos {
        let line = self.line_starts.partition_point(|&start| start <= offset);
        Pos { line: line as u32, column: (offset - self.line_starts[line - 1]) as u32 + 1 }
    }

    pub fn slice(&self, span: Span) -> &str {
        let start = self.offset(span.start);
        &self.text[start..self.offset(span.end).max(start)]
    }

    /// One line, without its ending.
    pub fn line(&self, number: u32) -> &str {
        self.slice(Span::lines(number, number)).trim_end_matches('\r')
    }

    /// The text of `span` on one line, less its comments.
    pub fn on_one_line(&self, span: Span) -> String {
        join_lines(self.slice(span).lines())
    }

    /// The same, cut in the middle if it is longer than `limit` characters.
    pub fn quote(&self, span: Span, limit: usize) -> String {
        let slice = self.slice(span);
        // Only the two ends can be shown, so a huge span costs no more than a small one.
        let window = 40 * limit;
        let (head, tail) = match slice.len() > 2 * window {
            true => (
                &slice[..slice.floor_char_boundary(window)],
                &slice[slice.ceil_char_boundary(slice.len() - window)..],
            ),
            false => (slice, ""),
        };
        shorten(&join_lines(head.lines().chain(tail.lines())), limit)
    }
}

/// How many characters of code a report shows in one place.
pub const QUOTE_LENGTH: usize = 100;

fn join_lines<'a>(lines: impl Iterator<Item = &'a str>) -> String {
    let mut out = String::new();
    for line in lines.map(str::trim).filter(|line| !line.is_empty() && !line.starts_with("//")) {
        if !out.is_empty() && !line.starts_with(['.', ')', ']']) && !out.ends_with(['(', '[']) {
            out.push(' ');
        }
        out.push_str(line);
    }
    out
}

/// Cut in the middle if it is longer than `limit` characters.
pub fn shorten(text: &str, limit: usize) -> String {
    if text.chars().nth(limit).is_none() {
        return text.to_owned();
    }
    let (head_end, _) = text.char_indices().nth(limit * 2 / 3).unwrap_or_default();
    let (tail_start, _) = text.char_indices().nth_back(limit / 3 - 3).unwrap_or_default();
    // Between words, where there are any.
    let (head, tail) = (&text[..head_end], &text[tail_start..]);
    format!(
        "{} … {}",
        head.rsplit_once(' ').map_or(head, |(words, _)| words),
        tail.split_once(' ').map_or(tail, |(_, words)| words)
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn columns_count_bytes_after_the_byte_order_mark() {
        let text = Text::new("\u{feff}let é = \"日本\"; go();\r\nnext\r\n");
        assert_eq!(text.slice(Span::new(1, 20, 1, 24)), "go()");
        assert_eq!(text.pos(19), Pos { line: 1, column: 20 });
        assert_eq!(text.line(2), "next");
        assert_eq!(text.line(9), "");
    }

    #[test]
    fn a_quote_is_one_bounded_line() {
        let text = Text::new("items\n    // why\n    .iter()\n    .any(|x| x == \"a  b\")");
        assert_eq!(text.quote(Span::lines(1, 4), 80), "items.iter().any(|x| x == \"a  b\")");
        assert_eq!(text.quote(Span::lines(1, 4), 32), "items.iter().any(|x| … \"a  b\")");
    }
}
