//! What tells one way of breaking from another.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use crate::model::report::FindingKind;
use crate::model::run::{Function, Hits, MeasuredFile};
use crate::suggest::code::Code;
use crate::suggest::trial::{Trial, TrialOutcome};

/// A function of a recursion that overflows a stack is called at least this often.
const LEAST_DEPTH: u64 = 20;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Cause {
    pub kind: FindingKind,
    /// A panic's or an assertion's place, a validator's suite and number, or the functions to blame.
    pub places: Vec<String>,
}

/// What one function did in a run.
struct Activity<'a> {
    file: &'a MeasuredFile,
    function: &'a Function,
    calls: u64,
    /// The count of its region that ran most.
    most: u64,
    /// The code of its regions that ran often.
    hot_code: String,
}

impl Cause {
    /// `None` if nothing broke.
    pub fn of(code: Code, trial: &Trial) -> Option<Self> {
        let TrialOutcome::Broke(kind, message) = &trial.outcome else { return None };
        let places = match kind {
            FindingKind::StackOverflow => recursion(&activities(code, &trial.hits)),
            FindingKind::Hang | FindingKind::OutOfMemory => {
                longest_loop(&activities(code, &trial.hits))
            }
            _ => message.lines().take(1).map(str::to_owned).collect(),
        };
        Some(Self { kind: *kind, places })
    }

    /// Two recursions that share a function are one.
    pub fn is_same_as(&self, other: &Self) -> bool {
        self == other
            || self.kind == other.kind
                && self.places.iter().any(|place| other.places.contains(place))
    }
}

impl Activity<'_> {
    fn title(&self) -> String {
        format!("{} ({}:{})", self.function.name, self.file.path, self.function.span.start.line)
    }

    /// `Some(true)` if its code surely calls `other`, and `Some(false)` if it calls a method of that name on
    /// something else than `self`.
    fn calls_by_name(&self, other: &Self) -> Option<bool> {
        let name = other.function.name.rsplit("::").next()?;
        let is_part = |c: char| c.is_alphanumeric() || c == '_';
        let places = self
            .hot_code
            .match_indices(name)
            .map(|(at, _)| (&self.hot_code[..at], &self.hot_code[at + name.len()..]));
        let calls = places.filter(|(before, after)| {
            !before.ends_with(is_part)
                && !before.ends_with("fn ")
                && (after.starts_with(['(', ')']) || after.starts_with("::<"))
        });
        calls.map(|(before, _)| !before.ends_with('.') || before.ends_with("self.")).max()
    }
}

/// In the order of the source.
fn activities<'a>(code: Code<'a>, hits: &Hits) -> Vec<Activity<'a>> {
    let mut by_start = BTreeMap::new();
    for &(id, count) in hits {
        let (file, span) = (code.run.file_of(id), code.run.regions[id as usize].span);
        let Some(function) = file.function_at(span.start) else { continue };
        let new = || Activity { file, function, calls: count, most: 0, hot_code: String::new() };
        let activity = by_start.entry((&file.path, function.span.start)).or_insert_with(new);
        activity.most = activity.most.max(count);
        if count >= LEAST_DEPTH
            && let Some(source) = code.sources.of(file)
        {
            // A call's region may end with its name, and start after its receiver.
            for line in span.start.line..=span.end.line {
                activity.hot_code.extend([source.text.line(line), "\n"]);
            }
        }
    }
    by_start.into_values().collect()
}

/// The function that went round most often for each call of it. The one that ran most is only a leaf.
fn longest_loop(activities: &[Activity]) -> Vec<String> {
    let longest = activities.iter().max_by_key(|activity| {
        let has_loop =
            ["loop {", "while ", "for "].iter().any(|keyword| activity.hot_code.contains(keyword));
        (has_loop, activity.most / activity.calls, activity.most)
    });
    longest.map(Activity::title).into_iter().collect()
}

/// The functions of the outermost cycle of calls among those that ran often.
fn recursion(activities: &[Activity]) -> Vec<String> {
    let hot: Vec<_> = activities.iter().filter(|activity| activity.calls >= LEAST_DEPTH).collect();
    let mut calls = HashMap::new();
    for (caller, callee) in
        (0..hot.len()).flat_map(|caller| (0..hot.len()).map(move |callee| (caller, callee)))
    {
        calls.extend(
            hot[caller].calls_by_name(hot[callee]).map(|is_sure| ((caller, callee), is_sure)),
        );
    }
    let reach = |only_sure: bool| -> Vec<_> {
        let is_call =
            |from, to| calls.get(&(from, to)).is_some_and(|is_sure| *is_sure || !only_sure);
        (0..hot.len()).map(|start| reachable(start, hot.len(), is_call)).collect()
    };
    let (sure, possible) = (reach(true), reach(false));
    for reach in [&sure, &possible] {
        let in_cycles = (0..hot.len()).filter(|&index| reach[index].contains(&index));
        if let Some(top) = in_cycles.max_by_key(|&index| reach[index].len()) {
            let cycle = reach[top].iter().filter(|&&index| reach[index].contains(&top));
            return cycle.map(|&index| hot[index].title()).collect();
        }
    }
    // It goes through a trait or a dependency.
    let top = (0..hot.len()).max_by_key(|&index| possible[index].len());
    top.map(|index| hot[index].title()).into_iter().collect()
}

fn reachable(
    start: usize,
    count: usize,
    is_call: impl Fn(usize, usize) -> bool,
) -> BTreeSet<usize> {
    let (mut reached, mut open) = (BTreeSet::new(), vec![start]);
    while let Some(from) = open.pop() {
        open.extend((0..count).filter(|&to| is_call(from, to) && reached.insert(to)));
    }
    reached
}
