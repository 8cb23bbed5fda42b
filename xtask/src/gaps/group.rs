//! Dividing one file's idle regions among their causes.

use std::collections::HashSet;
use std::ops::Range;

use crate::report::{GapKind, Needs};
use crate::run::{File, Grain, RegionId, Regions, Run};
use crate::sources::Source;
use crate::span::{Pos, Span};
use crate::syntax::Scope;

/// A file's regions, laid over its scopes.
pub struct Layout<'a> {
    scopes: &'a [Scope],
    pub points: Vec<Point>,
    /// How many of the points before each index are live.
    live_before: Vec<usize>,
}

/// The start of a region.
pub struct Point {
    pub id: RegionId,
    pub span: Span,
    live: bool,
    /// The innermost scope around it, not counting those of the kind [`GapKind::Rest`].
    scope: Option<usize>,
    /// The start of the function that it is in.
    function: Option<Pos>,
    /// Whether it is only a closing brace.
    pub is_brace: bool,
}

/// Idle points with one cause.
pub struct Group<'a> {
    /// `None` where the syntax shows no cause.
    pub scope: Option<&'a Scope>,
    pub points: Range<usize>,
    /// Other points that wait on the same thing, such as a pattern's bindings.
    pub attached: Vec<usize>,
}

impl<'a> Layout<'a> {
    pub fn new(run: &Run, file: &File, source: Option<&'a Source>, live: &Regions) -> Self {
        let scopes = source
            .and_then(|source| source.syntax.as_ref())
            .map_or(&[][..], |syntax| &syntax.scopes);
        let mut upcoming =
            scopes.iter().enumerate().filter(|(_, scope)| scope.kind != GapKind::Rest).peekable();
        let mut open: Vec<usize> = Vec::new();
        let mut points = Vec::new();
        for (id, region) in file.regions.clone().zip(run.regions_of(file)) {
            let (mut span, live) = (region.span, live.contains(id));
            let code = source.map_or("", |source| source.text.slice(span));
            if run.grain == Grain::Lines {
                // Such a line belongs to two branches, so its count says nothing about either.
                if live && code.trim_start().starts_with("} else") {
                    continue;
                }
                span.start.column += (code.len() - code.trim_start().len()) as u32;
            }
            open.extend(
                std::iter::from_fn(|| {
                    upcoming.next_if(|(_, scope)| scope.span.start <= span.start)
                })
                .map(|(index, _)| index),
            );
            while open.pop_if(|index| !scopes[*index].span.contains(span.start)).is_some() {}
            let function = file.function_at(span.start).map(|function| function.span.start);
            points.push(Point {
                id,
                span,
                live,
                scope: open.last().copied(),
                function,
                is_brace: code.trim() == "}",
            });
        }
        let running = points.iter().scan(0, |sum, point| {
            *sum += usize::from(point.live);
            Some(*sum)
        });
        Self { scopes, live_before: std::iter::once(0).chain(running).collect(), points }
    }

    fn within(&self, span: Span) -> Range<usize> {
        let index = |pos| self.points.partition_point(|point| point.span.start < pos);
        index(span.start)..index(span.end.max(span.start))
    }

    /// Every idle point, in exactly one group. The groups are in order.
    pub fn groups(&self) -> Vec<Group<'a>> {
        let mut groups = self.idle_scopes();
        let mut owner: Vec<Option<usize>> = vec![None; self.points.len()];
        for (index, group) in groups.iter().enumerate() {
            owner[group.points.clone()].fill(Some(index));
        }
        for index in 0..groups.len() {
            let scope = groups[index].scope.expect("these all have a scope");
            let before = self.within(Span { start: scope.lead, end: scope.span.start });
            let after = self.within(Span { start: scope.span.end, end: scope.trail });
            for point in before.chain(after).filter(|&point| !self.points[point].live) {
                if owner[point].is_none_or(|other| {
                    groups[other].scope.is_some_and(|scope| scope.kind == GapKind::Pattern)
                }) {
                    owner[point] = Some(index);
                    groups[index].attached.push(point);
                }
            }
        }

        self.give_subjects_to_arms(&mut groups, &mut owner);

        let mut waiting: Vec<_> = groups.into_iter().map(Some).collect();
        let mut result: Vec<Group> = Vec::new();
        for (index, point) in self.points.iter().enumerate().filter(|(_, point)| !point.live) {
            let own = match owner[index]
                .map(|owner| waiting[owner].take_if(|group| group.points.start == index))
            {
                // It is in a group that has been placed or will be.
                Some(None) => continue,
                Some(group) => group,
                None => None,
            };
            // Once code stops for no visible reason, what follows it is idle for that reason too.
            let continues = |last: &&mut Group| {
                let first = &self.points[last.points.start];
                let in_reach = first.scope.map_or(first.function == point.function, |scope| {
                    self.scopes[scope].span.contains(point.span.start)
                });
                let adjacent = self.live_before[index] == self.live_before[last.points.end];
                adjacent
                    && (last.scope.is_none() && in_reach
                        || own.is_none() && point.is_brace && first.function == point.function)
            };
            let group = match result.last_mut().filter(continues) {
                Some(last) => {
                    last.points.end = own.as_ref().map_or(index + 1, |own| own.points.end);
                    last.attached.extend(own.into_iter().flat_map(|own| own.attached));
                    continue;
                }
                None => own.unwrap_or(Group {
                    scope: None,
                    points: index..index + 1,
                    attached: Vec::new(),
                }),
            };
            result.push(group);
        }
        result
    }

    /// rustc may count the subject of a `match` only on the way to an arm's `if`, or to the first
    /// alternative of an or-pattern. So the subject of a `match` that ran can be idle, and then waits
    /// for that arm or that alternative.
    fn give_subjects_to_arms(&self, groups: &mut Vec<Group<'a>>, owner: &mut [Option<usize>]) {
        let is_behind_if = |point: &usize| {
            self.points[*point].scope.map(|scope| &self.scopes[scope]).is_some_and(|scope| {
                scope.kind == GapKind::Arm
                    && scope.guard.as_ref().is_some_and(|guard| guard.needs == Needs::True)
            })
        };
        let arms = self.scopes.iter().filter(|scope| scope.kind == GapKind::Arm);
        let mut seen = HashSet::new();
        for guard in arms.filter_map(|arm| arm.guard.as_ref()) {
            let Some(subject) = guard.subject.filter(|subject| seen.insert(*subject)) else {
                continue;
            };
            let inside = self.within(guard.reached_in);
            if self.live_before[inside.end] == self.live_before[inside.start] {
                continue;
            }
            for point in self.within(subject).filter(|&point| !self.points[point].live) {
                if owner[point].is_some() {
                    continue;
                }
                let alternative = self.first_alternative(guard.reached_in, subject);
                // If the alternative's arm never ran either, that is the one gap.
                let of_alternative = || owner[self.within(alternative?.neighbour?).next()?];
                if let Some(arm) = inside
                    .clone()
                    .filter(is_behind_if)
                    .find_map(|point| owner[point])
                    .or_else(of_alternative)
                {
                    owner[point] = Some(arm);
                    groups[arm].attached.push(point);
                } else if alternative.is_some() {
                    owner[point] = Some(groups.len());
                    groups.push(Group {
                        scope: alternative,
                        points: point..point + 1,
                        attached: Vec::new(),
                    });
                }
            }
        }
    }

    /// Of the first or-pattern among the `arms` that match `subject`.
    fn first_alternative(&self, arms: Span, subject: Span) -> Option<&'a Scope> {
        let from_arms =
            &self.scopes[self.scopes.partition_point(|scope| scope.span.start < arms.start)..];
        from_arms.iter().take_while(|scope| arms.contains(scope.span.start)).find(|scope| {
            scope.kind == GapKind::Pattern
                && scope.guard.as_ref().is_some_and(|guard| guard.subject == Some(subject))
        })
    }

    /// What kind of code never ran. An alternative with no region of its own is a way into its arm.
    pub fn kind(&self, group: &Group) -> Option<GapKind> {
        let scope = group.scope?;
        let is_by_subject = self.points[group.points.start].span.start < scope.span.start;
        Some(if scope.kind == GapKind::Pattern && is_by_subject {
            GapKind::Arm
        } else {
            scope.kind
        })
    }

    /// The outermost scopes in which nothing ran.
    fn idle_scopes(&self) -> Vec<Group<'a>> {
        let mut groups: Vec<Group> = Vec::new();
        for (index, scope) in self.scopes.iter().enumerate() {
            let points = self.within(scope.span);
            let taken = groups.last().is_some_and(|last| points.start < last.points.end);
            if taken
                || points.is_empty()
                || self.live_before[points.end] > self.live_before[points.start]
            {
                continue;
            }
            // After the first `?` of `f(a?)?` comes only the second, which says nothing about the first.
            if scope.kind != GapKind::Rest
                || self.points[points.start].scope.is_none_or(|inner| inner < index)
            {
                groups.push(Group { scope: Some(scope), points, attached: Vec::new() });
            }
        }
        groups
    }

    /// Sets of live regions, such that a test that runs any of them has reached the group's guard.
    /// The sets that show it to have come nearest are first.
    pub fn approaches(&self, group: &Group) -> Vec<Vec<RegionId>> {
        let live = |span| self.points[self.within(span)].iter().filter(|point| point.live);
        let mut sets: Vec<Vec<RegionId>> = Vec::new();
        if let Some(scope) = group.scope {
            if scope.kind == GapKind::Function {
                return sets;
            }
            if let Some(guard) = &scope.guard {
                if guard.reached_anywhere {
                    sets.push(live(guard.reached_in).map(|point| point.id).collect());
                } else {
                    let is_aside = |scope: &Scope| {
                        matches!(scope.kind, GapKind::Closure | GapKind::QuestionMark)
                            && guard.reached_in.contains(scope.span.start)
                    };
                    let on_the_way = live(guard.reached_in).rev().filter(|point| {
                        !point.scope.is_some_and(|inner| is_aside(&self.scopes[inner]))
                    });
                    // Any operand of a condition counts, but only the end of a chain that may fail earlier.
                    let has_exit = self.points[self.within(guard.reached_in)].iter().any(|point| {
                        point.scope.is_some_and(|inner| is_aside(&self.scopes[inner]))
                    });
                    let depth = if matches!(guard.needs, Needs::True | Needs::False) && !has_exit {
                        16
                    } else {
                        1
                    };
                    sets.extend(on_the_way.take(depth).map(|point| vec![point.id]));
                }
            }
        }
        sets.retain(|set| !set.is_empty());
        if sets.is_empty() {
            sets.extend(self.dominating(group, usize::MAX).next().map(|(id, _)| vec![id]));
        }
        sets
    }

    /// Regions on the way to the group, from which only the input decides whether it is reached.
    pub fn way_in(&self, group: &Group) -> Vec<RegionId> {
        self.dominating(group, 256)
            .take_while(|(_, scope)| scope.guard.as_ref().is_none_or(|guard| !guard.on_setting))
            .map(|(id, _)| id)
            .collect()
    }

    /// Among `limit` earlier points of its function, the live ones in scopes around the group, nearest first.
    fn dominating(&self, group: &Group, limit: usize) -> impl Iterator<Item = (RegionId, &Scope)> {
        let first = &self.points[group.points.start];
        self.points[..group.points.start]
            .iter()
            .rev()
            .take(limit)
            .take_while(|point| point.function == first.function)
            .filter(|point| point.live)
            .filter_map(|point| Some((point.id, &self.scopes[point.scope?])))
            .filter(|(_, scope)| scope.span.contains(first.span.start))
    }

    /// The live regions of the branch next to the group's.
    pub fn neighbours(&self, group: &Group) -> Vec<RegionId> {
        let points =
            group.scope.and_then(|scope| scope.neighbour).map_or(0..0, |span| self.within(span));
        self.points[points]
            .iter()
            .filter(|point| point.live && !point.is_brace)
            .map(|point| point.id)
            .collect()
    }
}
