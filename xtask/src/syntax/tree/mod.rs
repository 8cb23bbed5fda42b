//! A file as items made of nested tokens, with all that rustfmt may change left out.
//!
//! So two versions of an item have the same hash exactly when they are the same code.

mod formatting;
mod imports;
mod tokens;

use std::hash::{Hash, Hasher};
use std::ops::Range;

use xxhash_rust::xxh3::Xxh3Default;

use crate::model::span::{Span, Text};
use formatting::{Mark, Marks};

/// An item, less the items inside it. Their order means nothing, so each stands alone.
pub struct Item {
    pub about: ItemInfo,
    pub node: Node,
}

#[derive(Clone, Default)]
pub struct ItemInfo {
    pub kind: ItemKind,
    /// The keyword that it starts with, such as `fn` or `use`.
    pub keyword: &'static str,
    pub name: String,
    /// A hash of the names of the inline modules around it.
    pub module: u64,
    /// A hash of what else is around it: an `impl`, a trait, a function or a `cfg`.
    pub owner: u64,
    /// What `owner` is for the items inside it.
    pub owner_inside: u64,
    pub is_test: bool,
}

#[derive(Clone, Copy, Default, PartialEq, Eq, Debug)]
pub enum ItemKind {
    Function,
    /// A `const` or a `static`.
    Constant,
    /// A macro's definition, or a call of one that makes items.
    Macro,
    /// A type, an import, a module or the head of an `impl`.
    #[default]
    Declaration,
    /// A whole file that has Rust's tokens but not its syntax.
    Unparsed,
}

pub struct Node {
    pub kind: NodeKind,
    pub span: Span,
    /// Of its tokens and their nesting.
    pub hash: u64,
    pub children: Vec<Node>,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub enum NodeKind {
    /// One token or, of a literal with several lines, one line.
    Token,
    Comma,
    /// A pair of brackets, which are its first and last children.
    Group,
    /// A macro call, an operator, or the body of an arm.
    Expression,
    /// Code that need not run when the code around it does: the body of a closure or an `async` block,
    /// or an element with a `cfg` attribute.
    Conditional,
    /// A statement, an arm, a field or a variant. One can be added or removed without touching others.
    Statement {
        /// Whether it has a `cfg` attribute.
        gated: bool,
    },
}

/// `None` if the text is not made of Rust's tokens.
pub fn items(text: &Text) -> Option<Vec<Item>> {
    super::with_tokens(text.as_str(), |stream| {
        let mut marks = Marks::of(stream.clone(), text);
        let leaves = tokens::leaves(stream, text, &mut marks);
        nest(leaves, marks, text)
    })
}

/// Puts each leaf into the innermost marked range around it.
fn nest(leaves: Vec<(Range<usize>, Node)>, mut marks: Marks, text: &Text) -> Vec<Item> {
    // The sort is stable, and of two equal ranges the outer was marked first.
    marks.ranges.sort_by_key(|(range, _)| (range.start, std::cmp::Reverse(range.end)));
    let mut upcoming = marks.ranges.into_iter().peekable();
    let mut items = marks.imports;
    let mut open: Vec<(Range<usize>, Mark, Vec<Node>)> = Vec::new();
    let mut close_before = |offset: usize, open: &mut Vec<(Range<usize>, Mark, Vec<Node>)>| {
        while let Some((range, role, children)) = open.pop_if(|(range, ..)| range.end <= offset) {
            if children.is_empty() {
                continue;
            }
            let span = Span { start: text.pos(range.start), end: text.pos(range.end) };
            match (role, open.last_mut()) {
                (Mark::Item(about), _) => items.push(Item {
                    about,
                    node: Node::around(NodeKind::Statement { gated: false }, span, children),
                }),
                (Mark::Node(kind), Some((.., siblings))) => {
                    siblings.push(Node::around(kind, span, children))
                }
                (Mark::Node(_), None) => unreachable!("the file is an item around all else"),
            }
        }
    };
    for (range, leaf) in leaves {
        while let Some((next, role)) = upcoming.next_if(|(next, _)| next.start <= range.start) {
            close_before(next.start, &mut open);
            open.push((next, role, Vec::new()));
        }
        close_before(range.start, &mut open);
        open.last_mut().expect("the file is around every token").2.push(leaf);
    }
    close_before(usize::MAX, &mut open);
    items.sort_by_key(|item| item.node.span.start);
    items
}

impl Node {
    fn token(text: &str, span: Span) -> Self {
        let kind = if text == "," { NodeKind::Comma } else { NodeKind::Token };
        Self { kind, span, hash: hash(text), children: Vec::new() }
    }

    fn around(kind: NodeKind, span: Span, children: Vec<Self>) -> Self {
        let hashes: Vec<_> = children.iter().map(|child| child.hash).collect();
        Self { kind, span, hash: hash((kind, hashes)), children }
    }

    /// Its tokens, in order.
    pub fn leaves(&self) -> impl Iterator<Item = &Self> {
        let mut left = vec![self];
        std::iter::from_fn(move || {
            loop {
                let node = left.pop()?;
                if node.children.is_empty() {
                    return Some(node);
                }
                left.extend(node.children.iter().rev());
            }
        })
    }

    pub fn first_leaf(&self) -> &Self {
        self.children.first().map_or(self, Self::first_leaf)
    }

    pub fn last_leaf(&self) -> &Self {
        self.children.last().map_or(self, Self::last_leaf)
    }

    pub fn is_statement(&self) -> bool {
        matches!(self.kind, NodeKind::Statement { .. })
    }
}

pub fn hash(value: impl Hash) -> u64 {
    let mut hasher = Xxh3Default::new();
    value.hash(&mut hasher);
    hasher.finish()
}
