//! Cutting a test's coverage into the turns of its loop.
//!
//! A fixture is never credited with what it may not have run. What is in doubt stays with the test.

use std::collections::{HashMap, HashSet};
use std::ops::Range;

use super::open_log::Opens;
use super::pairing::Case;
use crate::model::run::Regions;

/// Why a loop's coverage stays whole.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Uncut {
    Threads,
    Programs,
    Order,
}

/// One turn of the loop, as the indices of the openings of its case's files.
struct Turn {
    /// `None` for an input that has no golden.
    case: Option<usize>,
    openings: Vec<usize>,
}

/// What ran in one turn, up to the opening of its last file and after that.
struct Work {
    case: Option<usize>,
    body: Regions,
    tail: Regions,
}

/// The regions that each of `cases` ran. `whole_functions` gives all the regions of the functions that
/// have any of some regions.
pub fn cut(
    opens: &Opens,
    cases: &[Case],
    whole_functions: impl Fn(&Regions) -> Regions,
) -> Result<Vec<Regions>, Uncut> {
    if opens.is_concurrent {
        return Err(Uncut::Threads);
    }
    let turns = turns(opens, cases);
    let (mut work, mut rest) = (Vec::new(), &turns[..]);
    while !rest.is_empty() {
        let (batch, later) = rest.split_at(overlapping(rest));
        let end = later.first().map_or(opens.files.len(), Turn::first);
        match batch {
            [only] => work.push(Work {
                case: only.case,
                body: ran(opens, only.first()..only.last()),
                tail: ran(opens, only.last()..end),
            }),
            _ => work.extend(inputs_first(opens, batch, end)?),
        }
        rest = later;
    }
    drop_doubtful_tails(&mut work, &whole_functions);
    let set_up = turns
        .first()
        .map(|turn| union(opens.files[..=turn.first()].iter().map(|opened| &opened.ran_before)));
    let doubtful = doubtful_set_up(&work, whole_functions(&set_up.unwrap_or_default()));

    let mut regions = vec![Regions::new(); cases.len()];
    for Work { case, body, tail } in work {
        if let Some(case) = case {
            regions[case] |= (body | tail) - &doubtful;
        }
    }
    Ok(regions)
}

impl Turn {
    fn first(&self) -> usize {
        self.openings[0]
    }

    fn last(&self) -> usize {
        self.openings[self.openings.len() - 1]
    }
}

/// In the order of their first openings.
fn turns(opens: &Opens, cases: &[Case]) -> Vec<Turn> {
    let mut case_of = HashMap::new();
    for (index, case) in cases.iter().enumerate() {
        case_of.extend(case.goldens.iter().chain([&case.input]).map(|path| (*path, index)));
    }
    let (mut turns, mut latest, mut previous) = (Vec::<Turn>::new(), HashMap::new(), None);
    for (index, opened) in opens.files.iter().enumerate() {
        let Some(&case) = case_of.get(opened.path.as_path()) else { continue };
        let is_input_again = opened.path == cases[case].input && previous != Some(case);
        if is_input_again || !latest.contains_key(&case) {
            latest.insert(case, turns.len());
            turns.push(Turn { case: Some(case), openings: Vec::new() });
        }
        turns[latest[&case]].openings.push(index);
        previous = Some(case);
    }

    // A file that is like the inputs, and is read between two turns, has a turn of its own.
    let mut is_in_turn = vec![false; opens.files.len()];
    let mut marked = 0;
    for turn in &turns {
        is_in_turn[marked.max(turn.first()).min(turn.last() + 1)..=turn.last()].fill(true);
        marked = marked.max(turn.last() + 1);
    }
    let extensions: HashSet<_> = cases.iter().map(|case| case.input.extension()).collect();
    for (index, opened) in opens.files.iter().enumerate() {
        if !is_in_turn[index] && extensions.contains(&opened.path.extension()) {
            turns.push(Turn { case: None, openings: vec![index] });
        }
    }
    turns.sort_by_key(Turn::first);
    turns
}

/// How many of the first turns overlap each other.
fn overlapping(turns: &[Turn]) -> usize {
    let (mut count, mut last) = (1, turns[0].last());
    while count < turns.len() && turns[count].first() < last {
        last = last.max(turns[count].last());
        count += 1;
    }
    count
}

/// For a loop that reads all its inputs, and then one golden after each piece of work. `end` is the first
/// opening after it.
fn inputs_first(opens: &Opens, batch: &[Turn], end: usize) -> Result<Vec<Work>, Uncut> {
    let last_input = batch[batch.len() - 1].first();
    if batch.iter().any(|turn| turn.openings.len() < 2)
        || !ran(opens, batch[0].first()..last_input).is_empty()
    {
        return Err(Uncut::Order);
    }
    let mut by_golden: Vec<_> = batch.iter().collect();
    by_golden.sort_by_key(|turn| turn.openings[1]);
    let (mut work, mut from) = (Vec::new(), last_input);
    for turn in by_golden {
        if turn.openings[1] < from {
            return Err(Uncut::Order);
        }
        work.push(Work {
            case: turn.case,
            body: ran(opens, from..turn.last()),
            tail: Regions::new(),
        });
        from = turn.last();
    }
    // If work follows the last golden, it may follow each, and would be taken for that of the next.
    if ran(opens, from..end).is_empty() { Ok(work) } else { Err(Uncut::Order) }
}

/// What follows a turn's last file may be the code after the loop.
fn drop_doubtful_tails(work: &mut [Work], whole_functions: impl Fn(&Regions) -> Regions) {
    if 2 * work.iter().filter(|turn| !turn.tail.is_empty()).count() <= work.len() {
        for turn in work {
            turn.tail.clear();
        }
    } else if let [earlier @ .., last] = work {
        last.tail &= whole_functions(&union(earlier.iter().map(|turn| &turn.tail)));
    }
}

/// A function that runs before the first input is opened may do so in each turn, as one does that opens
/// the file itself. Then what it runs shows in the turn before. So of the regions of such `functions`,
/// only those that every turn has are sure.
fn doubtful_set_up(work: &[Work], functions: Regions) -> Regions {
    let mut sure = functions.clone();
    for turn in work {
        sure &= &turn.body | &turn.tail;
    }
    functions - sure
}

/// From the opening at the start of `openings` to the one at its end.
fn ran(opens: &Opens, openings: Range<usize>) -> Regions {
    union(openings.map(|index| opens.ran_since(index)))
}

fn union<'a>(sets: impl Iterator<Item = &'a Regions>) -> Regions {
    roaring::MultiOps::union(sets)
}
