//! Which item of the base each item of the head was, wherever it has moved.

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashMap, HashSet, VecDeque};

use crate::syntax::tree::{Item, ItemKind, Node, hash};

/// A statement that occurs in more functions than this is no sign of where one went.
const COMMON: usize = 8;

/// An item of a changed file.
pub struct Located<'a> {
    pub item: &'a Item,
    /// The index of its file among those of its side.
    pub file: usize,
    /// The same for a file and what it was in the base.
    pub lineage: usize,
}

/// From the strictest to the loosest.
const IDENTITIES: [fn(&Located) -> u64; 5] = [
    |each| hash((each.lineage, each.item.about.module, each.item.about.owner, each.item.node.hash)),
    |each| hash((each.lineage, each.item.about.module, each.item.about.owner, name(each))),
    |each| hash((each.item.about.owner, each.item.node.hash, tied_to(each))),
    |each| hash((each.item.about.owner, name(each), tied_to(each))),
    |each| hash((each.lineage, name(each))),
];

fn name<'a>(each: &Located<'a>) -> (&'static str, &'a str) {
    (each.item.about.keyword, &each.item.about.name)
}

/// An import, a `mod` and a file's own attributes mean something else in another file.
fn tied_to(each: &Located) -> Option<usize> {
    ["use", "mod", ""].contains(&each.item.about.keyword).then_some(each.lineage)
}

/// For each new item, the index of the old one that it was.
pub fn pair_items(old: &[Located], new: &[Located]) -> Vec<Option<usize>> {
    let mut earlier = vec![None; new.len()];
    let mut free: Vec<_> = (0..old.len()).collect();
    for identity in IDENTITIES {
        // What moves out of test code is new to the product.
        let key = |each: &Located| (each.item.about.is_test, identity(each));
        let mut waiting = HashMap::<_, VecDeque<usize>>::new();
        for index in free {
            waiting.entry(key(&old[index])).or_default().push_back(index);
        }
        for (each, earlier) in new.iter().zip(&mut earlier).filter(|(_, earlier)| earlier.is_none())
        {
            *earlier = waiting.get_mut(&key(each)).and_then(VecDeque::pop_front);
        }
        free = waiting.into_values().flatten().collect();
        free.sort_unstable();
    }
    pair_renamed(old, &free, new, &mut earlier);
    earlier
}

/// Pairs the functions of one file that have at least half of their statements in common.
fn pair_renamed(old: &[Located], free: &[usize], new: &[Located], earlier: &mut [Option<usize>]) {
    let keys = |each: &Located| -> HashSet<_> {
        statements(each.item)
            .map(|statement| (each.lineage, each.item.about.is_test, statement.hash))
            .collect()
    };
    let mut holders = HashMap::<_, Vec<usize>>::new();
    for &index in free {
        for key in keys(&old[index]) {
            holders.entry(key).or_default().push(index);
        }
    }
    let mut taken = HashSet::new();
    for (each, earlier) in new.iter().zip(earlier).filter(|(_, earlier)| earlier.is_none()) {
        let mut shared = BTreeMap::<usize, usize>::new();
        for holders in keys(each)
            .iter()
            .filter_map(|key| holders.get(key))
            .filter(|holders| holders.len() <= COMMON)
        {
            for &index in holders.iter().filter(|index| !taken.contains(*index)) {
                *shared.entry(index).or_default() += 1;
            }
        }
        let Some((index, shared)) =
            shared.into_iter().max_by_key(|&(index, shared)| (shared, Reverse(index)))
        else {
            continue;
        };
        if 2 * shared >= statements(each.item).count().max(statements(old[index].item).count()) {
            *earlier = Some(index);
            taken.insert(index);
        }
    }
}

/// Those directly in a function's body.
fn statements(item: &Item) -> impl Iterator<Item = &Node> {
    let body = item.node.children.last().filter(|_| item.about.kind == ItemKind::Function);
    body.into_iter().flat_map(|body| &body.children).filter(|node| node.is_statement())
}
