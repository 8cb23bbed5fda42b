//! Following each line of the head back to the base, through edits, renames, moves and reformats.
//!
//! Rust is compared by its tokens and their nesting. Any other file is compared line by line, since
//! its layout may mean something.

use std::collections::BTreeMap;

use rayon::prelude::*;
use similar::{Algorithm, DiffOp, capture_diff_slices};

use super::history::{Histories, History, LineOrigin, Versions};
use super::item_comparison::ItemComparison;
use super::items::Located;
use super::renames::{FileText, pair_files};
use crate::model::span::Text;
use crate::syntax::tree::{self, Item};
use crate::syntax::with_deep_stack;
use crate::workspace::sources::is_rust;
use crate::workspace::sources::may_be_code;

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
            let mut origins = vec![LineOrigin::Layout; file.lines.len()];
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
        let mut comparison = ItemComparison::new(&old, &new, &mut histories);
        comparison.compare(&old_located, &new_located);
        comparison.finish(&old_located);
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
    origins: &mut [LineOrigin<'a>],
) -> u64 {
    for (origin, line) in origins.iter_mut().zip(&new.lines) {
        *origin = if line.trim().is_empty() { LineOrigin::Layout } else { LineOrigin::New };
    }
    let Some(old) = old else { return 0 };
    let mut removed = 0;
    // Patience pairs the unique lines first, so one function's braces are not taken for another's.
    for op in capture_diff_slices(Algorithm::Patience, &old.lines, &new.lines) {
        if let DiffOp::Equal { .. } = op {
            for (then, now) in op.old_range().zip(op.new_range()) {
                origins[now] = LineOrigin::Same(old.path, then as u32 + 1);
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

#[cfg(test)]
mod tests;
