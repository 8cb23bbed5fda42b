//! Where each line of a changed file comes from.

use std::collections::BTreeMap;

use camino::Utf8Path;

use crate::model::span::{Pos, Span};
use crate::syntax::tree::ItemKind;

/// A file that changed, and its text on each side that has it.
pub struct Versions<'a> {
    pub path: &'a Utf8Path,
    pub old: Option<&'a str>,
    pub new: Option<&'a str>,
}

/// Where a line of the head comes from.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum LineOrigin<'a> {
    /// It was added or edited.
    New,
    /// It was this line.
    Same(&'a Utf8Path, u32),
    /// Its code is as it was, here, but is laid out differently.
    Reflowed(&'a Utf8Path, Span),
    /// It is blank, a comment, or only what a formatter adds.
    Layout,
}

/// What a change did to the files that it touched.
#[derive(Default)]
pub struct Histories<'a> {
    /// By path in the head.
    pub files: BTreeMap<&'a Utf8Path, History<'a>>,
    /// By path in the base: how many lines outside test code were removed, with nothing in their place.
    pub removed: BTreeMap<&'a Utf8Path, u64>,
}

/// One changed file of the head.
pub struct History<'a> {
    /// Its path in the base.
    pub was: Option<&'a Utf8Path>,
    /// By line, from the first.
    pub origins: Vec<LineOrigin<'a>>,
    /// For each new line of a Rust file, what it is part of.
    pub edits: BTreeMap<u32, EditSite>,
}

/// The first token of a line that was added or edited, and the code around it.
pub struct EditSite {
    pub at: Pos,
    pub item: ItemKind,
    pub item_span: Span,
    /// Whether the item takes the place of none.
    pub is_addition: bool,
    /// The expressions around it that may have a region, the innermost first, and then its statement.
    pub around: Vec<Span>,
    /// The statements around it that have a `cfg` attribute.
    pub gates: Vec<Span>,
    /// The innermost code around it that need not run with the rest of its statement, such as a closure.
    pub conditional: Option<Span>,
}

impl<'a> History<'a> {
    /// Of the line with this number.
    pub fn origin(&self, line: u32) -> Option<LineOrigin<'a>> {
        self.origins.get((line as usize).checked_sub(1)?).copied()
    }

    /// The numbers of the lines that were added or edited.
    pub fn new_lines(&self) -> impl Iterator<Item = u32> {
        (1..)
            .zip(&self.origins)
            .filter(|(_, origin)| **origin == LineOrigin::New)
            .map(|(line, _)| line)
    }
}
