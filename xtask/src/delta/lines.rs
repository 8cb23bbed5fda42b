//! Following each line of the head back to the base, through edits, renames, moves and reformats.
//!
//! Rust is compared by its tokens and their nesting. Any other file is compared line by line, since
//! its layout may mean something.

use std::collections::{BTreeMap, HashMap, HashSet};

use rayon::prelude::*;
use similar::{Algorithm, DiffOp, capture_diff_slices};

use super::align::Alignment;
use super::history::{Edit, Histories, History, Origin, Versions};
use super::items::{Located, pair_items};
use super::renames::{FileText, pair_files};
use crate::sources::is_rust;
use crate::span::{Pos, Span, Text};
use crate::syntax::tree::{self, Item, Node, NodeKind};
use crate::syntax::with_deep_stack;

pub fn follow<'a>(changes: &[Versions<'a>]) -> Histories<'a> {
    let side = |pick: fn(&Versions<'a>) -> Option<&'a str>| -> Vec<FileText<'a>> {
        changes.iter().filter_map(|file| Some(FileText::new(file.path, pick(file)?))).collect()
    };
    let (old, new) = (side(|file| file.old), side(|file| file.new));
    with_deep_stack(|| {
        let earlier = pair_files(&old, &new);
        let (mut old_items, mut new_items) = (parse(&old), parse(&new));
        let mut histories = Histories::default();
        for (index, file) in new.iter().enumerate() {
            let was = earlier[index].map(|index| &old[index]);
            let mut origins = vec![Origin::Layout; file.lines.len()];
            if new_items[index].is_none()
                || earlier[index].is_some_and(|index| old_items[index].is_none())
            {
                let removed = compare_lines(was, file, &mut origins);
                histories.removed.extend(was.map(|was| (was.path, removed)));
                new_items[index] = None;
                if let Some(index) = earlier[index] {
                    old_items[index] = None;
                }
            }
            histories.files.insert(
                file.path,
                History { was: was.map(|was| was.path), origins, edits: BTreeMap::new() },
            );
        }
        for (file, _) in old.iter().zip(&old_items).filter(|(_, items)| items.is_none()) {
            histories.removed.entry(file.path).or_insert_with(|| count_code(&file.lines));
        }
        let old_located = locate(&old_items, |index| index);
        let new_located = locate(&new_items, |index| earlier[index].unwrap_or(old.len() + index));
        compare_items((&old, &old_located), (&new, &new_located), &mut histories);
        histories
    })
}

fn parse(files: &[FileText]) -> Vec<Option<Vec<Item>>> {
    files
        .par_iter()
        .map(|file| if is_rust(file.path) { tree::items(&Text::new(file.text)) } else { None })
        .collect()
}

fn locate(files: &[Option<Vec<Item>>], lineage: impl Fn(usize) -> usize) -> Vec<Located<'_>> {
    let mut located = Vec::new();
    for (file, items) in files.iter().enumerate() {
        located.extend(items.iter().flatten().map(|item| Located {
            item,
            file,
            lineage: lineage(file),
        }));
    }
    located
}

/// Fills in `origins`, and returns how many lines were removed with nothing in their place.
fn compare_lines<'a>(
    old: Option<&FileText<'a>>,
    new: &FileText,
    origins: &mut [Origin<'a>],
) -> u64 {
    for (origin, line) in origins.iter_mut().zip(&new.lines) {
        *origin = if line.trim().is_empty() { Origin::Layout } else { Origin::New };
    }
    let Some(old) = old else { return 0 };
    let mut removed = 0;
    // Patience pairs the unique lines first, so one function's braces are not taken for another's.
    for op in capture_diff_slices(Algorithm::Patience, &old.lines, &new.lines) {
        if let DiffOp::Equal { .. } = op {
            for (then, now) in op.old_range().zip(op.new_range()) {
                origins[now] = Origin::Same(old.path, then as u32 + 1);
            }
        } else {
            removed += count_code(&old.lines[op.old_range()])
                .saturating_sub(count_code(&new.lines[op.new_range()]));
        }
    }
    removed
}

fn count_code(lines: &[&str]) -> u64 {
    lines.iter().filter(|line| may_be_code(line)).count() as u64
}

/// For a language that goldcov does not know.
pub fn may_be_code(line: &str) -> bool {
    line.contains(char::is_alphanumeric) && !line.trim_start().starts_with("//")
}

/// A side's files, and their items.
type Side<'a, 'b> = (&'b [FileText<'a>], &'b [Located<'b>]);

/// The tokens of a line of the head that stayed.
struct KeptTokens {
    /// An index into the base's files.
    file: usize,
    span: Span,
    count: usize,
}

fn compare_items<'a>(
    (old_files, old): Side<'a, '_>,
    (new_files, new): Side<'a, '_>,
    histories: &mut Histories<'a>,
) {
    let earlier = pair_items(old, new);
    let taken: HashSet<_> = earlier.iter().flatten().collect();
    let dropped: Vec<_> =
        (0..old.len()).filter(|index| !taken.contains(index)).map(|index| &old[index]).collect();
    let replaced: HashSet<_> =
        dropped.iter().map(|each| (each.lineage, each.item.about.keyword)).collect();
    let owners = |items: &[Located]| -> HashSet<_> {
        items.iter().map(|each| (each.lineage, each.item.about.owner_inside)).collect()
    };
    let (old_owners, new_owners) = (owners(old), owners(new));

    let mut kept = HashMap::<(usize, u32), KeptTokens>::new();
    let mut removed = HashSet::new();
    let mut note_removed = |then: &Located, lines: &[u32]| {
        removed.extend(
            lines.iter().filter(|_| !then.item.about.is_test).map(|line| (then.file, *line)),
        );
    };
    for (now, then) in new.iter().zip(earlier.iter().map(|index| index.map(|index| &old[index]))) {
        let mut alignment = Alignment::default();
        match then {
            None => alignment.add(&now.item.node),
            Some(then) => {
                alignment.pair(&then.item.node, &now.item.node);
                // The same code does something else in another `impl`, unless that was only renamed.
                let (from, to) = (then.item.about.owner, now.item.about.owner);
                let is_rename = !new_owners.contains(&(then.lineage, from))
                    && !old_owners.contains(&(now.lineage, to));
                if from != to && (!is_rename || from == 0 || to == 0) {
                    alignment.changed.push(now.item.node.first_leaf().span.start);
                }
                note_removed(then, &alignment.removed);
                for (before, after) in alignment.kept {
                    let line = kept.entry((now.file, after.start.line)).or_insert(KeptTokens {
                        file: then.file,
                        span: before,
                        count: 0,
                    });
                    if line.file == then.file {
                        (line.span, line.count) = (line.span.join(before), line.count + 1);
                    }
                }
            }
        }
        let is_addition =
            then.is_none() && !replaced.contains(&(now.lineage, now.item.about.keyword));
        let history =
            histories.files.get_mut(new_files[now.file].path).expect("every file has one");
        for at in alignment.changed {
            history.origins[at.line as usize - 1] = Origin::New;
            history.edits.entry(at.line).or_insert_with(|| describe(now.item, at, is_addition));
        }
    }
    for then in dropped {
        let mut alignment = Alignment::default();
        alignment.remove(&then.item.node);
        note_removed(then, &alignment.removed);
    }
    for (file, _) in removed {
        *histories.removed.entry(old_files[file].path).or_default() += 1;
    }

    let mut tokens_on_line = HashMap::<_, usize>::new();
    for each in old {
        for leaf in each.item.node.leaves() {
            *tokens_on_line.entry((each.file, leaf.span.start.line)).or_default() += 1;
        }
    }
    for ((file, line), KeptTokens { file: old_file, span, count }) in kept {
        let history = histories.files.get_mut(new_files[file].path).expect("every file has one");
        let (origin, path) = (&mut history.origins[line as usize - 1], old_files[old_file].path);
        if *origin != Origin::New {
            let is_whole_line = span.start.line == span.end.line
                && tokens_on_line[&(old_file, span.start.line)] == count;
            *origin = if is_whole_line {
                Origin::Same(path, span.start.line)
            } else {
                Origin::Reflowed(path, span)
            };
        }
    }
}

/// What is around the token of `item` that starts `at`.
fn describe(item: &Item, at: Pos, is_addition: bool) -> Edit {
    let (mut around, mut gates, mut conditional) = (Vec::new(), Vec::new(), None);
    let mut inner: Option<&Node> = Some(&item.node);
    while let Some(node) = inner {
        match node.kind {
            NodeKind::Statement { gated } => {
                around = vec![node.span];
                gates.extend(gated.then_some(node.span));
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
    Edit {
        at,
        item: item.about.kind,
        item_span: item.node.span,
        is_addition,
        around,
        gates,
        conditional,
    }
}

#[cfg(test)]
mod tests;
