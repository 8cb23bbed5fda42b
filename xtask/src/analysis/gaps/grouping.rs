//! Dividing one file's idle regions among their causes.

use std::collections::HashSet;
use std::ops::Range;

use super::region_map::RegionMap;
use crate::model::span::Span;
use crate::syntax::{Guard, GuardOutcome, Scope, ScopeKind};

/// Idle points with one cause.
pub struct IdleGroup<'a> {
    /// `None` where the syntax shows no cause.
    pub scope: Option<&'a Scope>,
    pub points: Range<usize>,
    /// Other points that wait on the same thing, such as a pattern's bindings.
    pub attached: Vec<usize>,
}

impl<'a> IdleGroup<'a> {
    fn new(scope: Option<&'a Scope>, points: Range<usize>) -> Self {
        Self { scope, points, attached: Vec::new() }
    }

    pub fn guard(&self) -> Option<&'a Guard> {
        self.scope?.guard.as_ref()
    }

    fn is_of(&self, kind: ScopeKind) -> bool {
        self.scope.is_some_and(|scope| scope.kind == kind)
    }
}

/// Every idle point, in exactly one group. The groups are in order.
pub fn group_idle_points<'a>(map: &RegionMap<'a>) -> Vec<IdleGroup<'a>> {
    let mut grouping = Grouping { map, groups: Vec::new(), owners: vec![None; map.points.len()] };
    grouping.add_idle_scopes();
    grouping.attach_points_beside_scopes();
    grouping.attach_subjects_of_matches();
    grouping.finish()
}

struct Grouping<'m, 'a> {
    map: &'m RegionMap<'a>,
    groups: Vec<IdleGroup<'a>>,
    /// For each point, the index of the group that has it.
    owners: Vec<Option<usize>>,
}

impl<'a> Grouping<'_, 'a> {
    /// Makes a group of each outermost scope in which nothing ran.
    fn add_idle_scopes(&mut self) {
        let map = self.map;
        for (index, scope) in map.scopes.iter().enumerate() {
            let points = map.within(scope.span);
            let is_inner = self.groups.last().is_some_and(|last| points.start < last.points.end);
            if is_inner || points.is_empty() || map.any_live(points.clone()) {
                continue;
            }
            // After the first `?` of `f(a?)?` comes only the second, which says nothing about the first.
            let starts_in_later_scope =
                map.points[points.start].scope.is_some_and(|inner| inner >= index);
            if !(scope.kind == ScopeKind::Rest && starts_in_later_scope) {
                self.add(scope, points);
            }
        }
    }

    /// Gives each group the idle points just before and after its scope that depend on the same guard.
    fn attach_points_beside_scopes(&mut self) {
        let map = self.map;
        for group in 0..self.groups.len() {
            let scope = self.groups[group].scope.expect("these all have a scope");
            let before = map.idle_within(Span { start: scope.lead, end: scope.span.start });
            let after = map.idle_within(Span { start: scope.span.end, end: scope.trail });
            for point in before.chain(after) {
                // An alternative that never matched is part of its arm's gap, if the arm has one.
                if self.owners[point]
                    .is_none_or(|owner| self.groups[owner].is_of(ScopeKind::Pattern))
                {
                    self.attach(point, group);
                }
            }
        }
    }

    /// rustc may count the subject of a `match` only on the way to an arm's `if`, or to the first
    /// alternative of an or-pattern. So the subject of a `match` that ran can be idle, and then waits
    /// for that arm or that alternative.
    fn attach_subjects_of_matches(&mut self) {
        let (map, mut seen) = (self.map, HashSet::new());
        for arm in map.scopes.iter().filter(|scope| scope.kind == ScopeKind::Arm) {
            let Some(Guard { subject: Some(subject), reached_in: arms, .. }) = arm.guard else {
                continue;
            };
            if !seen.insert(subject) || !map.any_live(map.within(arms)) {
                continue;
            }
            for point in map.idle_within(subject) {
                if self.owners[point].is_none() {
                    self.attach_subject(point, subject, arms);
                }
            }
        }
    }

    fn attach_subject(&mut self, point: usize, subject: Span, arms: Span) {
        if let Some(group) = self.group_behind_an_if(arms) {
            return self.attach(point, group);
        }
        let Some(alternative) = self.first_alternative(arms, subject) else { return };
        // If the alternative's arm never ran either, that is the one gap.
        let first_of_arm = alternative.neighbour.and_then(|body| self.map.within(body).next());
        match first_of_arm.and_then(|first| self.owners[first]) {
            Some(group) => self.attach(point, group),
            None => self.add(alternative, point..point + 1),
        }
    }

    /// The first group among `arms` that waits for an arm's `if`.
    fn group_behind_an_if(&self, arms: Span) -> Option<usize> {
        let is_behind_if = |scope: &Scope| {
            scope.kind == ScopeKind::Arm
                && scope.guard.as_ref().is_some_and(|guard| guard.needs == GuardOutcome::True)
        };
        let map = self.map;
        map.within(arms)
            .filter(|&point| map.scope_of(&map.points[point]).is_some_and(is_behind_if))
            .find_map(|point| self.owners[point])
    }

    /// Of the first or-pattern among the `arms` that match `subject`.
    fn first_alternative(&self, arms: Span, subject: Span) -> Option<&'a Scope> {
        let scopes = self.map.scopes;
        let from_arms = &scopes[scopes.partition_point(|scope| scope.span.start < arms.start)..];
        from_arms.iter().take_while(|scope| arms.contains(scope.span.start)).find(|scope| {
            scope.kind == ScopeKind::Pattern
                && scope.guard.as_ref().is_some_and(|guard| guard.subject == Some(subject))
        })
    }

    /// Puts the groups in order, and gives each idle point that is left a group with no scope.
    fn finish(self) -> Vec<IdleGroup<'a>> {
        let mut unplaced: Vec<_> = self.groups.into_iter().map(Some).collect();
        let mut placed: Vec<IdleGroup> = Vec::new();
        for index in (0..self.map.points.len()).filter(|&index| !self.map.points[index].live) {
            let group = match self.owners[index] {
                Some(owner) => unplaced[owner].take_if(|group| group.points.start == index),
                None => Some(IdleGroup::new(None, index..index + 1)),
            };
            // A group is placed at its first point.
            let Some(group) = group else { continue };
            match placed.last_mut() {
                Some(last) if continues(self.map, last, &group) => {
                    last.points.end = group.points.end;
                    last.attached.extend(group.attached);
                }
                _ => placed.push(group),
            }
        }
        placed
    }

    fn add(&mut self, scope: &'a Scope, points: Range<usize>) {
        self.owners[points.clone()].fill(Some(self.groups.len()));
        self.groups.push(IdleGroup::new(Some(scope), points));
    }

    fn attach(&mut self, point: usize, group: usize) {
        self.owners[point] = Some(group);
        self.groups[group].attached.push(point);
    }
}

/// Whether `next` is idle for the same reason as `last`, which comes before it.
fn continues(map: &RegionMap, last: &IdleGroup, next: &IdleGroup) -> bool {
    if map.any_live(last.points.end..next.points.start) {
        return false;
    }
    let (first, point) = (&map.points[last.points.start], &map.points[next.points.start]);
    let same_function = first.function == point.function;
    let same_scope =
        map.scope_of(first).map_or(same_function, |scope| scope.span.contains(point.span.start));
    // Once code stops for no visible reason, what follows it is idle for that reason too.
    let follows_a_stop = last.scope.is_none() && same_scope;
    let is_only_a_brace = next.scope.is_none() && point.is_brace && same_function;
    follows_a_stop || is_only_a_brace
}
