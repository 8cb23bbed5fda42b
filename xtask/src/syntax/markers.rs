//! The comments with which LCOV's tools are told to leave lines out.

use std::collections::BTreeSet;
use std::ops::Range;

use proc_macro2::{TokenStream, TokenTree};

use crate::model::span::Text;

const MARKER: &str = "LCOV_EXCL_";

/// The numbers of the marked lines. A `START` with no `STOP` marks nothing, since a forgotten one
/// would otherwise hide the rest of the file.
pub fn marked_lines(text: &Text, is_rust: bool) -> BTreeSet<u32> {
    let source = text.as_str();
    let mut lines = BTreeSet::new();
    if !source.contains(MARKER) {
        return lines;
    }
    let mut literals = Vec::new();
    if is_rust {
        super::with_tokens(source, |tokens| add_literals(tokens, &mut literals));
    }
    let mut start = None;
    for (at, _) in source.match_indices(MARKER) {
        let next = literals.partition_point(|literal| literal.end <= at);
        if literals.get(next).is_some_and(|literal| literal.contains(&at)) {
            continue;
        }
        let line = text.pos(at).line;
        match source[at + MARKER.len()..]
            .split(|c: char| !c.is_ascii_uppercase() && c != '_')
            .next()
        {
            Some("LINE") => drop(lines.insert(line)),
            Some("START") => start = start.or(Some(line)),
            Some("STOP") => lines.extend(start.take().into_iter().flat_map(|start| start..=line)),
            _ => {}
        }
    }
    lines
}

/// A marker in a string or a doc comment only speaks of one.
fn add_literals(tokens: TokenStream, literals: &mut Vec<Range<usize>>) {
    for token in tokens {
        match token {
            TokenTree::Literal(literal) => literals.push(literal.span().byte_range()),
            TokenTree::Group(group) => add_literals(group.stream(), literals),
            _ => {}
        }
    }
}

/// Whether a comment at the top of the file says that a program wrote it.
pub fn is_generated(text: &Text) -> bool {
    let comments = text
        .as_str()
        .lines()
        .take(10)
        .filter(|line| line.trim_start().starts_with(['/', '*', '#']));
    comments.map(str::to_lowercase).any(|line| {
        ["@generated", "do not edit", "automatically generated", "auto-generated", "generated file"]
            .iter()
            .any(|mark| line.contains(mark))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_comments_mark_lines() {
        let source = "a(); // LCOV_EXCL_LINE\nb(\"// LCOV_EXCL_LINE\");\n/* LCOV_EXCL_START */\nc();\n// LCOV_EXCL_STOP\n/// LCOV_EXCL_LINE\nd(); // LCOV_EXCL_BR_LINE\n// LCOV_EXCL_START\ne();\n";
        assert_eq!(marked_lines(&Text::new(source), true), [1, 3, 4, 5].into());
    }
}
