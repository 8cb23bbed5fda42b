//! Which live regions show that a test came near a gap.

use super::grouping::IdleGroup;
use super::region_map::{Point, RegionMap};
use crate::model::run::RegionId;
use crate::syntax::{Guard, GuardOutcome, Scope, ScopeKind};

/// Of a long condition, this many operands count.
const MAX_OPERANDS: usize = 16;

/// How many points on each side of a gap count as its siblings.
const SIBLINGS: usize = 12;

/// How many points before a gap are searched for the way to it.
const MAX_WAY_IN: usize = 256;

/// Sets of live regions, such that a test that runs any of them has reached the group's guard.
/// The sets that show it to have come nearest are first.
pub fn approaches(map: &RegionMap, group: &IdleGroup) -> Vec<Vec<RegionId>> {
    if group.scope.is_some_and(|scope| scope.kind == ScopeKind::Function) {
        return Vec::new();
    }
    let mut sets = group.guard().map(|guard| within_guard(map, guard)).unwrap_or_default();
    sets.retain(|set| !set.is_empty());
    if sets.is_empty()
        && let Some((id, _)) = enclosing(map, group, usize::MAX).next()
    {
        sets.push(vec![id]);
    }
    sets
}

/// Regions on the way to the group, from which only the input decides whether it is reached.
pub fn way_in(map: &RegionMap, group: &IdleGroup) -> Vec<RegionId> {
    enclosing(map, group, MAX_WAY_IN)
        .take_while(|(_, scope)| scope.guard.as_ref().is_none_or(|guard| !guard.on_setting))
        .map(|(id, _)| id)
        .collect()
}

/// The live regions of the branch next to the group's.
pub fn neighbouring_branch(map: &RegionMap, group: &IdleGroup) -> Vec<RegionId> {
    let Some(branch) = group.scope.and_then(|scope| scope.neighbour) else { return Vec::new() };
    map.live_within(branch).filter(|point| !point.is_brace).map(|point| point.id).collect()
}

/// The live regions just before and after the group, in its function.
pub fn siblings(map: &RegionMap, group: &IdleGroup) -> Vec<RegionId> {
    let function = map.points[group.points.start].function;
    let near = group.points.start.saturating_sub(SIBLINGS)
        ..map.points.len().min(group.points.end + SIBLINGS);
    map.points[near]
        .iter()
        .filter(|point| point.live && point.function == function)
        .map(|point| point.id)
        .collect()
}

fn within_guard(map: &RegionMap, guard: &Guard) -> Vec<Vec<RegionId>> {
    if guard.reached_anywhere {
        return vec![map.live_within(guard.reached_in).map(|point| point.id).collect()];
    }
    // A closure or the error path of a `?` is not on the way through the guard.
    let is_aside = |point: &Point| {
        map.scope_of(point).is_some_and(|scope| {
            matches!(scope.kind, ScopeKind::Closure | ScopeKind::QuestionMark)
                && guard.reached_in.contains(scope.span.start)
        })
    };
    // Any operand of a condition counts, but only the end of a chain that may fail earlier.
    let is_condition = matches!(guard.needs, GuardOutcome::True | GuardOutcome::False);
    let may_leave = map.points[map.within(guard.reached_in)].iter().any(is_aside);
    let depth = if is_condition && !may_leave { MAX_OPERANDS } else { 1 };
    let last_first = map.live_within(guard.reached_in).rev().filter(|point| !is_aside(point));
    last_first.take(depth).map(|point| vec![point.id]).collect()
}

/// Among `limit` earlier points of its function, the live ones in scopes around the group, nearest first.
fn enclosing<'a>(
    map: &RegionMap<'a>,
    group: &IdleGroup,
    limit: usize,
) -> impl Iterator<Item = (RegionId, &'a Scope)> {
    let first = &map.points[group.points.start];
    let earlier = map.points[..group.points.start].iter().rev().take(limit);
    earlier
        .take_while(|point| point.function == first.function)
        .filter(|point| point.live)
        .filter_map(|point| Some((point.id, map.scope_of(point)?)))
        .filter(|(_, scope)| scope.span.contains(first.span.start))
}
