//! Pairing the tokens of two versions of an item, one level of nesting at a time.
//!
//! A token can be paired only within brackets that are paired. So code that moves into or out of a
//! block is new, though its text is not.

use std::ops::Range;

use similar::{Algorithm, DiffOp, capture_diff_slices};

use crate::model::span::{Pos, Span};
use crate::syntax::tree::{Node, NodeKind, hash};

/// What became of the tokens of one item.
#[derive(Default)]
pub struct Alignment {
    /// The place of each token that stayed: before, and now.
    pub kept: Vec<(Span, Span)>,
    /// The tokens that are new, and those next to which part of a statement was dropped.
    pub changed: Vec<Pos>,
    /// The lines of the old statements that were dropped whole.
    pub removed: Vec<u32>,
}

/// From the strictest to the loosest. What one leaves unpaired is tried with the next.
const LIKENESSES: [fn(&Node) -> u64; 3] = [|node| node.hash, first_tokens, shape];

fn first_tokens(node: &Node) -> u64 {
    if node.is_statement() {
        hash(node.leaves().take(2).map(|leaf| leaf.hash).collect::<Vec<_>>())
    } else {
        shape(node)
    }
}

fn shape(node: &Node) -> u64 {
    match node.kind {
        NodeKind::Token | NodeKind::Comma | NodeKind::Group => node.first_leaf().hash,
        NodeKind::Expression | NodeKind::Conditional => 0,
        NodeKind::Statement { .. } => 1,
    }
}

/// A stretch of the children of two paired nodes.
struct Stretch<'a> {
    old: &'a [Node],
    new: &'a [Node],
    old_range: Range<usize>,
    new_range: Range<usize>,
}

impl Alignment {
    pub fn pair(&mut self, old: &Node, new: &Node) {
        if old.hash == new.hash {
            return self
                .kept
                .extend(old.leaves().zip(new.leaves()).map(|(old, new)| (old.span, new.span)));
        }
        let (old, new) = (&old.children[..], &new.children[..]);
        self.pair_by(
            &LIKENESSES,
            Stretch { old, new, old_range: 0..old.len(), new_range: 0..new.len() },
        );
    }

    pub fn add(&mut self, new: &Node) {
        self.changed.extend(new.leaves().map(|leaf| leaf.span.start));
    }

    fn remove(&mut self, old: &Node) {
        self.removed.extend(old.leaves().map(|leaf| leaf.span.start.line));
    }

    fn pair_by(&mut self, likenesses: &[fn(&Node) -> u64], stretch: Stretch) {
        let (old, new) =
            (&stretch.old[stretch.old_range.clone()], &stretch.new[stretch.new_range.clone()]);
        let ([likeness, looser @ ..], false) = (likenesses, old.is_empty() || new.is_empty())
        else {
            return self.replace(&stretch);
        };
        let [old_keys, new_keys] =
            [old, new].map(|nodes| nodes.iter().map(likeness).collect::<Vec<_>>());
        let within = |old_range: Range<usize>, new_range: Range<usize>| Stretch {
            old_range: stretch.old_range.start + old_range.start
                ..stretch.old_range.start + old_range.end,
            new_range: stretch.new_range.start + new_range.start
                ..stretch.new_range.start + new_range.end,
            ..stretch
        };
        let (mut old_done, mut new_done) = (0, 0);
        for op in capture_diff_slices(Algorithm::Patience, &old_keys, &new_keys) {
            let DiffOp::Equal { old_index, new_index, len } = op else { continue };
            if len == 1 && is_swapped(&old[old_done..], &new[new_done..]) {
                continue;
            }
            self.pair_by(looser, within(old_done..old_index, new_done..new_index));
            for step in 0..len {
                self.pair(&old[old_index + step], &new[new_index + step]);
            }
            (old_done, new_done) = (old_index + len, new_index + len);
        }
        self.pair_by(looser, within(old_done..old.len(), new_done..new.len()));
    }

    /// Nothing in the stretch has a counterpart.
    fn replace(&mut self, stretch: &Stretch) {
        let (old, new) =
            (&stretch.old[stretch.old_range.clone()], &stretch.new[stretch.new_range.clone()]);
        // The comma before a new last element is on the line of an element that did not change.
        let starts_with_separator = new.len() > 1 && new[0].kind == NodeKind::Comma;
        for node in &new[usize::from(starts_with_separator)..] {
            self.add(node);
        }
        if new.is_empty() && !old.iter().all(Node::is_statement) {
            self.changed.extend(neighbour(stretch));
        } else if new.is_empty() {
            for node in old {
                self.remove(node);
            }
        }
    }
}

/// Whether the first two statements have changed places. A diff would call only one of them moved.
fn is_swapped(old: &[Node], new: &[Node]) -> bool {
    matches!((old, new), ([a, b, ..], [c, d, ..]) if a.is_statement() && a.hash != b.hash && a.hash == d.hash && b.hash == c.hash)
}

/// The token beside the place where some were dropped, on the side that shared a line with them.
fn neighbour(Stretch { old, new, old_range, new_range }: &Stretch) -> Option<Pos> {
    let before = new[..new_range.start].last().map(|node| node.last_leaf().span.start);
    let after = new.get(new_range.start).map(|node| node.first_leaf().span.start);
    let joins = |index: usize| {
        let pair = index.checked_sub(1).and_then(|previous| old.get(previous)).zip(old.get(index));
        pair.is_some_and(|(left, right)| {
            left.last_leaf().span.end.line == right.first_leaf().span.start.line
        })
    };
    if joins(old_range.start) && !joins(old_range.end) {
        before.or(after)
    } else {
        after.or(before)
    }
}
