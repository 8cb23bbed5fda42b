//! The tokens of a file that are not mere formatting, in a row.

use std::ops::Range;

use proc_macro2::{Delimiter, Group, TokenStream, TokenTree};

use super::formatting::{Mark, Marks};
use super::{Node, NodeKind};
use crate::model::span::{Span, Text};

/// Each with its bytes. Pairs of brackets are added to the ranges of `marks`.
pub fn leaves(stream: TokenStream, text: &Text, marks: &mut Marks) -> Vec<(Range<usize>, Node)> {
    let mut reader = Reader { text, marks, leaves: Vec::new() };
    reader.read(stream, Commas::Rust);
    reader.leaves
}

struct Reader<'a> {
    text: &'a Text,
    marks: &'a mut Marks,
    leaves: Vec<(Range<usize>, Node)>,
}

/// What a comma at the end of a list means.
#[derive(Clone, Copy, PartialEq)]
enum Commas {
    /// Nothing, but in a tuple of one.
    Rust,
    /// Whatever the macro makes of it, unless it ends a line, where rustfmt adds one.
    Macro,
    /// It separates the turns of a `$(…)*`.
    Repetition,
}

impl Reader<'_> {
    fn read(&mut self, stream: TokenStream, commas: Commas) {
        let (source, mut tokens) = (self.text.as_str(), stream.into_iter().peekable());
        while let Some(token) = tokens.next() {
            let bytes = token.span().byte_range();
            let code = &source[bytes.clone()];
            // The lexer turns a doc comment into an attribute, all of whose tokens have its span.
            if code.starts_with("//") || code.starts_with("/*") {
                if matches!(token, TokenTree::Group(_))
                    && self.marks.used_docs.iter().any(|item| item.contains(&bytes.start))
                {
                    self.add_lines(bytes, str::trim);
                }
                continue;
            }
            match token {
                TokenTree::Group(group) => self.group(&group, commas),
                TokenTree::Punct(_) if code == "," => {
                    let ends_list = tokens.peek().is_none_or(
                        |next| matches!(next, TokenTree::Punct(sign) if sign.as_char() == '>'),
                    );
                    let is_optional = match commas {
                        Commas::Rust => true,
                        Commas::Macro => source[bytes.end..].starts_with(['\r', '\n']),
                        Commas::Repetition => false,
                    };
                    if !ends_list || !is_optional || self.marks.needed_commas.contains(&bytes.start)
                    {
                        self.add(bytes, code);
                    }
                }
                TokenTree::Literal(_) => self.literal(bytes),
                _ => self.add(bytes, code),
            }
        }
    }

    fn group(&mut self, group: &Group, outer: Commas) {
        let (open, close) = (group.span_open().byte_range(), group.span_close().byte_range());
        let commas = if self.text.as_str()[..open.start].ends_with('$') {
            Commas::Repetition
        } else if outer != Commas::Rust || self.marks.verbatim.contains(&open.start) {
            Commas::Macro
        } else {
            Commas::Rust
        };
        if self.marks.ignored.contains(&open.start) {
            return self.read(group.stream(), commas);
        }
        let brackets = match group.delimiter() {
            _ if self.marks.any_brackets.contains(&open.start) => ["(", ")"],
            Delimiter::Brace => ["{", "}"],
            Delimiter::Bracket => ["[", "]"],
            Delimiter::Parenthesis | Delimiter::None => ["(", ")"],
        };
        self.marks.ranges.push((open.start..close.end, Mark::Node(NodeKind::Group)));
        self.add(open, brackets[0]);
        self.read(group.stream(), commas);
        self.add(close, brackets[1]);
    }

    fn literal(&mut self, bytes: Range<usize>) {
        let source = self.text.as_str();
        let code = &source[bytes.clone()];
        // The lexer takes the `0.1` of `pair.0.1` for a number, and that of `pair.0 .1` for three tokens.
        let before = source[..bytes.start].trim_end();
        if before.ends_with('.')
            && !before.ends_with("..")
            && let Some(dot) = code.find('.').filter(|_| code.starts_with(char::is_numeric))
        {
            for part in [0..dot, dot..dot + 1, dot + 1..code.len()]
                .into_iter()
                .filter(|part| !part.is_empty())
            {
                self.add(bytes.start + part.start..bytes.start + part.end, &code[part]);
            }
            return;
        }
        // After a backslash at the end of a line, the next one's indentation is not part of the string.
        let (has_escapes, mut continued) =
            (!code.trim_start_matches(['b', 'c']).starts_with('r'), false);
        self.add_lines(bytes, |line| {
            let content = if continued { line.trim_start() } else { line };
            continued = has_escapes && (line.len() - line.trim_end_matches('\\').len()) % 2 == 1;
            content
        });
    }

    /// Adds each line of a token on its own, so that an edit is found on the line where it is.
    fn add_lines(&mut self, bytes: Range<usize>, mut content: impl FnMut(&str) -> &str) {
        let (source, mut start) = (self.text.as_str(), bytes.start);
        for line in source[bytes].split('\n') {
            self.add(start..start + line.len(), content(line.trim_end_matches('\r')));
            start += line.len() + 1;
        }
    }

    fn add(&mut self, bytes: Range<usize>, code: &str) {
        if !self.marks.ignored.contains(&bytes.start) {
            let span = Span { start: self.text.pos(bytes.start), end: self.text.pos(bytes.end) };
            self.leaves.push((bytes, Node::token(code, span)));
        }
    }
}
