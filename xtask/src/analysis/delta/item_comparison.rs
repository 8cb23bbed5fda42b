//! From paired items to the origin of each of their lines.

use std::collections::{HashMap, HashSet};

use super::align::Alignment;
use super::history::{EditSite, Histories, LineOrigin};
use super::items::{Located, pair_items};
use super::renames::FileText;
use crate::model::span::{Pos, Span};
use crate::syntax::tree::{Item, NodeKind};

/// Files are named by their indices among those of their side.
pub struct ItemComparison<'a, 'b> {
    old_files: &'b [FileText<'a>],
    new_files: &'b [FileText<'a>],
    histories: &'b mut Histories<'a>,
    /// By file and line of the head.
    kept: HashMap<(usize, u32), KeptTokens>,
    /// The files and lines of the base that had product code which is gone.
    removed: HashSet<(usize, u32)>,
}

/// The tokens of a line of the head that stayed, and where they were in the base.
struct KeptTokens {
    file: usize,
    span: Span,
    count: usize,
}

impl<'a, 'b> ItemComparison<'a, 'b> {
    pub fn new(
        old_files: &'b [FileText<'a>],
        new_files: &'b [FileText<'a>],
        histories: &'b mut Histories<'a>,
    ) -> Self {
        Self { old_files, new_files, histories, kept: HashMap::new(), removed: HashSet::new() }
    }

    /// Marks the new lines, and notes which tokens stayed and which were removed.
    pub fn compare(&mut self, old: &[Located], new: &[Located]) {
        let earlier = pair_items(old, new);
        let taken: HashSet<_> = earlier.iter().flatten().collect();
        // An item that is new where one of its kind was dropped takes that one's place.
        let mut vacated = HashSet::new();
        for dropped in
            (0..old.len()).filter(|index| !taken.contains(index)).map(|index| &old[index])
        {
            vacated.insert((dropped.lineage, dropped.item.about.keyword));
            self.note_removed(dropped, dropped.item.node.leaves().map(|leaf| leaf.span.start.line));
        }
        let (old_owners, new_owners) = (owners(old), owners(new));
        for (now, earlier) in new.iter().zip(&earlier) {
            let mut alignment = Alignment::default();
            let Some(then) = earlier.map(|index| &old[index]) else {
                alignment.add(&now.item.node);
                let is_addition = !vacated.contains(&(now.lineage, now.item.about.keyword));
                self.mark_new(now, &alignment.changed, is_addition);
                continue;
            };
            alignment.pair(&then.item.node, &now.item.node);
            // The same code does something else in another `impl`, unless that was only renamed.
            let (from, to) = (then.item.about.owner, now.item.about.owner);
            if from != to
                && (new_owners.contains(&(then.lineage, from))
                    || old_owners.contains(&(now.lineage, to)))
            {
                alignment.changed.push(now.item.node.first_leaf().span.start);
            }
            self.note_removed(then, alignment.removed.into_iter());
            self.note_kept(then, now, &alignment.kept);
            self.mark_new(now, &alignment.changed, false);
        }
    }

    /// Gives each line that is not new its origin, and counts the removed ones.
    pub fn finish(self, old: &[Located]) {
        for (file, _) in self.removed {
            *self.histories.removed.entry(self.old_files[file].path).or_default() += 1;
        }
        let mut tokens_on_line = HashMap::<_, usize>::new();
        for each in old {
            for leaf in each.item.node.leaves() {
                *tokens_on_line.entry((each.file, leaf.span.start.line)).or_default() += 1;
            }
        }
        for ((file, line), KeptTokens { file: old_file, span, count }) in self.kept {
            let history = self
                .histories
                .files
                .get_mut(self.new_files[file].path)
                .expect("every file has one");
            let (origin, path) =
                (&mut history.origins[line as usize - 1], self.old_files[old_file].path);
            if *origin == LineOrigin::New {
                continue;
            }
            let is_whole_line = span.start.line == span.end.line
                && tokens_on_line[&(old_file, span.start.line)] == count;
            *origin = if is_whole_line {
                LineOrigin::Same(path, span.start.line)
            } else {
                LineOrigin::Reflowed(path, span)
            };
        }
    }

    fn note_removed(&mut self, then: &Located, lines: impl Iterator<Item = u32>) {
        if !then.item.about.is_test {
            self.removed.extend(lines.map(|line| (then.file, line)));
        }
    }

    fn note_kept(&mut self, then: &Located, now: &Located, tokens: &[(Span, Span)]) {
        for &(before, after) in tokens {
            let line = self.kept.entry((now.file, after.start.line)).or_insert(KeptTokens {
                file: then.file,
                span: before,
                count: 0,
            });
            if line.file == then.file {
                (line.span, line.count) = (line.span.join(before), line.count + 1);
            }
        }
    }

    fn mark_new(&mut self, now: &Located, tokens: &[Pos], is_addition: bool) {
        let history = self
            .histories
            .files
            .get_mut(self.new_files[now.file].path)
            .expect("every file has one");
        for &at in tokens {
            history.origins[at.line as usize - 1] = LineOrigin::New;
            history.edits.entry(at.line).or_insert_with(|| edit_site(now.item, at, is_addition));
        }
    }
}

/// All that has or could have items inside it, each with the lineage of its file.
fn owners(items: &[Located]) -> HashSet<(usize, u64)> {
    let of_item = |each: &Located| {
        [each.item.about.owner, each.item.about.owner_inside].map(|owner| (each.lineage, owner))
    };
    items.iter().flat_map(of_item).collect()
}

/// What is around the token of `item` that starts `at`.
fn edit_site(item: &Item, at: Pos, is_addition: bool) -> EditSite {
    let (mut around, mut gates, mut conditional) = (Vec::new(), Vec::new(), None);
    let mut inner = Some(&item.node);
    while let Some(node) = inner {
        match node.kind {
            NodeKind::Statement { gated } => {
                around = vec![node.span];
                if gated {
                    gates.push(node.span);
                }
            }
            NodeKind::Expression => around.insert(0, node.span),
            NodeKind::Conditional => {
                around.insert(0, node.span);
                conditional = Some(node.span);
            }
            NodeKind::Token | NodeKind::Comma | NodeKind::Group => {}
        }
        inner =
            node.children[..node.children.partition_point(|child| child.span.start <= at)].last();
    }
    EditSite {
        at,
        item: item.about.kind,
        item_span: item.node.span,
        is_addition,
        around,
        gates,
        conditional,
    }
}
