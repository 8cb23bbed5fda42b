//! The literals of a source file, and the words that an input might have to contain.

use proc_macro2::{Delimiter, TokenStream, TokenTree};
use regex::bytes::Regex;

use super::Term;
use crate::model::span::{Pos, Text};

/// A longer literal is a message, not something to look for.
const MAX_LENGTH: usize = 32;

pub struct Word {
    pub at: Pos,
    pub bytes: Vec<u8>,
}

/// Every literal, even in a macro that cannot be parsed, and the names in each type that derives
/// `Deserialize`, in the spellings that serde gives them.
pub fn words(text: &Text) -> Vec<Word> {
    let mut words = Vec::new();
    super::with_tokens(text.as_str(), |tokens| {
        collect(tokens, false, &mut |span, bytes| {
            if (1..=MAX_LENGTH).contains(&bytes.len()) {
                words.push(Word { at: text.pos(span.byte_range().start), bytes });
            }
        })
    });
    words
}

/// True also of a source that cannot be read as Rust.
pub fn may_have_literal(source: &str, pattern: &Regex) -> bool {
    let mut has_one = false;
    let was_read = super::with_tokens(source, |tokens| {
        collect(tokens, false, &mut |_, bytes| has_one |= pattern.is_match(&bytes))
    });
    has_one || was_read.is_none()
}

fn collect(tokens: TokenStream, with_names: bool, add: &mut dyn FnMut(proc_macro2::Span, Vec<u8>)) {
    let mut deserialized = false;
    for token in tokens {
        match token {
            TokenTree::Literal(literal) => Term::of_literal(&syn::Lit::new(literal.clone()))
                .and_then(|term| term.bytes())
                .into_iter()
                .for_each(|bytes| add(literal.span(), bytes)),
            TokenTree::Ident(name) if with_names => spellings(&name.to_string())
                .into_iter()
                .for_each(|spelling| add(name.span(), spelling.into())),
            TokenTree::Group(group) => match group
                .stream()
                .into_iter()
                .next()
                .filter(|_| group.delimiter() == Delimiter::Bracket)
                .map(|first| first.to_string())
                .as_deref()
            {
                Some("doc" | "cfg" | "cfg_attr" | "allow") => {}
                Some("derive") => deserialized |= group.to_string().contains("Deserialize"),
                _ => collect(
                    group.stream(),
                    with_names
                        || group.delimiter() == Delimiter::Brace
                            && std::mem::take(&mut deserialized),
                    add,
                ),
            },
            _ => {}
        }
    }
}

fn spellings(name: &str) -> [String; 4] {
    let snake: String = name
        .char_indices()
        .flat_map(|(at, c)| {
            (at > 0 && c.is_uppercase()).then_some('_').into_iter().chain(c.to_lowercase())
        })
        .collect();
    [name.to_owned(), name.to_lowercase(), snake.replace('_', "-"), snake]
}
