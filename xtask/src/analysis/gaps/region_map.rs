//! A file's regions, laid over its scopes. A region is *live* if it counts as having run, and *idle* if not.

use std::ops::Range;

use crate::model::run::{Granularity, MeasuredFile, RegionId, Regions, Run};
use crate::model::span::{Pos, Span};
use crate::syntax::{Scope, ScopeKind};
use crate::workspace::sources::Source;

pub struct RegionMap<'a> {
    pub scopes: &'a [Scope],
    /// In the order of the source.
    pub points: Vec<Point>,
    /// How many of the points before each index are live.
    live_before: Vec<usize>,
}

/// A region, which is placed by where it starts.
pub struct Point {
    pub id: RegionId,
    pub span: Span,
    pub live: bool,
    /// The index of the innermost scope around it, not counting those of the kind [`ScopeKind::Rest`].
    pub scope: Option<usize>,
    /// The start of the function that it is in.
    pub function: Option<Pos>,
    /// Whether it is only a closing brace.
    pub is_brace: bool,
}

impl<'a> RegionMap<'a> {
    pub fn new(run: &Run, file: &MeasuredFile, source: Option<&'a Source>, live: &Regions) -> Self {
        let scopes = source
            .and_then(|source| source.syntax.as_ref())
            .map_or(&[][..], |syntax| &syntax.scopes);
        let mut upcoming =
            scopes.iter().enumerate().filter(|(_, scope)| scope.kind != ScopeKind::Rest).peekable();
        let mut open: Vec<usize> = Vec::new();
        let points = Vec::with_capacity(file.regions.len());
        let mut map = Self { scopes, points, live_before: vec![0] };
        let mut live_ids = live.range(file.regions.clone()).peekable();
        for (id, region) in file.regions.clone().zip(run.regions_of(file)) {
            let (mut span, live) = (region.span, live_ids.next_if_eq(&id).is_some());
            let code = source.map_or("", |source| source.text.slice(span));
            if run.granularity == Granularity::Lines {
                // Such a line belongs to two branches, so its count says nothing about either.
                if live && code.trim_start().starts_with("} else") {
                    continue;
                }
                span.start.column += (code.len() - code.trim_start().len()) as u32;
            }
            while let Some((index, _)) =
                upcoming.next_if(|(_, scope)| scope.span.start <= span.start)
            {
                open.push(index);
            }
            while open.last().is_some_and(|&index| !scopes[index].span.contains(span.start)) {
                open.pop();
            }
            let function = file.function_at(span.start).map(|function| function.span.start);
            map.live_before.push(map.live_before[map.points.len()] + usize::from(live));
            map.points.push(Point {
                id,
                span,
                live,
                scope: open.last().copied(),
                function,
                is_brace: code.trim() == "}",
            });
        }
        map
    }

    /// The indices of the points that start within `span`.
    pub fn within(&self, span: Span) -> Range<usize> {
        let index = |pos| self.points.partition_point(|point| point.span.start < pos);
        index(span.start)..index(span.end.max(span.start))
    }

    pub fn idle_within(&self, span: Span) -> impl Iterator<Item = usize> {
        self.within(span).filter(|&index| !self.points[index].live)
    }

    pub fn live_within(&self, span: Span) -> impl DoubleEndedIterator<Item = &Point> {
        self.points[self.within(span)].iter().filter(|point| point.live)
    }

    /// Whether any point between these two indices is live.
    pub fn any_live(&self, points: Range<usize>) -> bool {
        self.live_before[points.end] != self.live_before[points.start]
    }

    pub fn scope_of(&self, point: &Point) -> Option<&'a Scope> {
        Some(&self.scopes[point.scope?])
    }
}
