//! The edits, word by word, that turn one version of a golden into the next.

use std::collections::BTreeMap;

use similar::{Algorithm, DiffOp, capture_diff_slices};

use super::revision::Opacity;
use crate::model::report::Edit;
use crate::support::digest::digest;

/// Words that are values, so that what they are the value of is part of an edit.
const LITERALS: [&str; 9] = ["true", "false", "null", "none", "nil", "yes", "no", "on", "off"];

/// How many tokens before an edit are searched for the name of its value.
const LOOK_BEHIND: usize = 40;

/// With how often each occurs. A rename counts once however often it does, but a value that
/// changes in one place more is one more change.
pub type Edits = BTreeMap<Edit, usize>;

#[derive(Clone, Copy, PartialEq)]
enum LineEnds {
    Lf,
    Crlf,
    Mixed,
}

pub fn word_edits(old: &[u8], new: &[u8], opacity: Option<Opacity>) -> Edits {
    let what = match (opacity, str::from_utf8(old), str::from_utf8(new)) {
        (None, Ok(old), Ok(new)) => return text_edits(old, new).edits,
        (None, ..) => "binary",
        (Some(Opacity::Secret), ..) => "text with a secret",
        (Some(Opacity::LfsPointer), ..) => "text in Git LFS",
    };
    let [old, new] = [old, new].map(|bytes| format!("({what} {:.8})", digest(bytes)));
    Edits::from([(Edit::plain(&old, &new), 1)])
}

/// For each edit of blanks alone, the first line of `new` that has it, by its number and its text.
pub fn lines_of_blank_edits(old: &[u8], new: &[u8]) -> BTreeMap<Edit, (u64, String)> {
    let [old, new] = [old, new].map(String::from_utf8_lossy);
    let with_text = |(edit, index): (Edit, usize)| {
        (edit, (index as u64 + 1, new.lines().nth(index).unwrap_or_default().trim().to_owned()))
    };
    text_edits(&old, &new).blank_lines.into_iter().map(with_text).collect()
}

#[derive(Default)]
struct Found {
    edits: Edits,
    /// For each edit of blanks alone, the index of its first line.
    blank_lines: BTreeMap<Edit, usize>,
}

fn text_edits(old: &str, new: &str) -> Found {
    let mut found = Found::default();
    let ends = [old, new].map(LineEnds::of);
    if let [Some(old), Some(new)] = ends
        && old != new
    {
        found.edits.insert(Edit::plain(old.name(), new.name()), 1);
    }
    // Where a side has both kinds, each CR is compared like any other character.
    let is_mixed = ends.contains(&Some(LineEnds::Mixed));
    let [old, new] =
        [old, new].map(|text| if is_mixed { text.to_owned() } else { text.replace("\r\n", "\n") });
    let [old, new] = [&old, &new].map(|text| text.split_inclusive('\n').collect::<Vec<_>>());
    for op in changes(&old, &new) {
        let (old, new) = (&old[op.old_range()], &new[op.new_range()]);
        if old.len() == new.len() {
            for (line, (old, new)) in op.new_range().zip(old.iter().zip(new)) {
                add_edits(old, new, line, &mut found);
            }
        } else {
            add_edits(&old.concat(), &new.concat(), op.new_range().start, &mut found);
        }
    }
    found
}

impl LineEnds {
    /// `None` for text with no line end.
    fn of(text: &str) -> Option<Self> {
        match (text.matches("\r\n").count(), text.matches('\n').count()) {
            (_, 0) => None,
            (0, _) => Some(Self::Lf),
            (crlf, all) if crlf == all => Some(Self::Crlf),
            _ => Some(Self::Mixed),
        }
    }

    fn name(self) -> &'static str {
        match self {
            Self::Lf => "(LF line ends)",
            Self::Crlf => "(CRLF line ends)",
            Self::Mixed => "(mixed line ends)",
        }
    }
}

fn changes(old: &[&str], new: &[&str]) -> impl Iterator<Item = DiffOp> + use<> {
    capture_diff_slices(Algorithm::Myers, old, new)
        .into_iter()
        .filter(|op| !matches!(op, DiffOp::Equal { .. }))
}

/// Adds the edits between two stretches of lines, of which the new one starts at the index `first_line`.
fn add_edits(old: &str, new: &str, first_line: usize, Found { edits, blank_lines }: &mut Found) {
    let (old, new) = (signed_tokens(old), signed_tokens(new));
    for op in changes(&old, &new) {
        let line =
            old[..op.old_range().start].iter().rev().copied().take_while(|token| *token != "\n");
        let change = TokenChange {
            before: line.take(LOOK_BEHIND).collect(),
            removed: &old[op.old_range()],
            added: &new[op.new_range()],
        };
        if change.is_padding() {
            edits.insert(Edit::padding(), 1);
            continue;
        }
        let edit = change.edit();
        if edit.is_of_blanks() && !blank_lines.contains_key(&edit) {
            let breaks = new[..op.new_range().start].iter().filter(|token| **token == "\n").count();
            blank_lines.insert(edit.clone(), first_line + breaks);
        }
        let times = edits.entry(edit).or_default();
        *times = if change.is_replacement() && change.is_of_value() { *times + 1 } else { 1 };
    }
}

/// Some tokens that took the place of others.
struct TokenChange<'a> {
    /// The tokens before them on their line, the nearest first.
    before: Vec<&'a str>,
    removed: &'a [&'a str],
    added: &'a [&'a str],
}

impl TokenChange<'_> {
    fn is_replacement(&self) -> bool {
        !self.removed.is_empty() && !self.added.is_empty()
    }

    fn is_padding(&self) -> bool {
        let is_indent = self.before.iter().all(|token| token.trim().is_empty() || *token == "|");
        self.is_replacement() && is_blank(self.removed) && is_blank(self.added) && !is_indent
    }

    fn changes_number(&self) -> bool {
        self.is_replacement() && numbers(self.removed) != numbers(self.added)
    }

    fn is_of_value(&self) -> bool {
        let sign =
            self.before.iter().find(|token| !token.trim_matches([' ', '"', '\'']).is_empty());
        let is_literal = |token: &&str| LITERALS.contains(&token.to_lowercase().as_str());
        matches!(sign, Some(&":" | &"="))
            || self.changes_number()
            || self.removed.iter().chain(self.added).any(is_literal)
    }

    fn edit(&self) -> Edit {
        // `enabled: true` to `false` and `admin: true` to `false` are different edits.
        let name = self.before.iter().find(|token| token.starts_with(char::is_alphabetic));
        let after = if self.is_of_value() { name.map(ToString::to_string) } else { None };
        // Padding next to a changed word goes with it.
        let keeps_spaces = is_blank(self.removed) || is_blank(self.added);
        let [old, new] = [self.removed, self.added].map(|tokens| {
            if keeps_spaces {
                tokens.concat()
            } else {
                tokens.concat().trim_matches(' ').to_owned()
            }
        });
        Edit { after, old, new, number: self.changes_number(), line: None }
    }
}

fn is_blank(tokens: &[&str]) -> bool {
    tokens.iter().all(|token| token.starts_with(' '))
}

fn numbers<'a>(tokens: &[&'a str]) -> Vec<&'a str> {
    tokens
        .iter()
        .copied()
        .filter(|token| starts_with_digit(token.trim_start_matches('-')))
        .collect()
}

fn starts_with_digit(token: &str) -> bool {
    token.starts_with(|c: char| c.is_ascii_digit())
}

/// With a minus sign as part of its number, and a run of spaces as one token.
fn signed_tokens(text: &str) -> Vec<&str> {
    let mut joined: Vec<&str> = Vec::new();
    let mut end = 0;
    for token in goldcov::tool::tokens(text) {
        end += token.len();
        match joined.last_mut() {
            Some(last)
                if *last == "-" && starts_with_digit(token)
                    || last.starts_with(' ') && token == " " =>
            {
                *last = &text[end - token.len() - last.len()..end];
            }
            _ => joined.push(token),
        }
    }
    joined
}
