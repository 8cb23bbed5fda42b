//! Gaps: what never ran, why not, and which fixture comes nearest. A function of a run and its sources.

mod calls;
mod candidates;
mod group;

use std::cmp::Reverse;
use std::collections::HashMap;
use std::sync::Arc;

use rayon::prelude::*;

use crate::redact;
use crate::report::{Gap, GapKind, Reach};
use crate::run::{RegionId, Regions, Run, Test};
use crate::sources::{Source, Sources};
use crate::span::{Span, Text};
use crate::syntax::{Constants, FunctionItem, Term};
use candidates::KEPT;
pub use candidates::Ranking;
use group::{Group, Layout};

const QUOTE_LENGTH: usize = 100;
const MAX_VALUES: usize = 8;

/// A gap, with what a search for an input needs to know of it.
pub struct Found {
    pub gap: Gap,
    pub regions: Regions,
    /// Sets of regions that lead to its guard, the nearest first.
    pub approach: Arc<Vec<Vec<RegionId>>>,
    /// The values to try, as they would stand in an input.
    pub values: Vec<Vec<u8>>,
    /// An index into [`Run::files`].
    pub file: usize,
    /// All of the code that its cause keeps from running.
    extent: Span,
    /// The variant that its arm matches.
    variant: Option<String>,
}

/// The code that no test runs, the most rewarding first.
pub fn uncovered(run: &Run, sources: &Sources) -> Vec<Found> {
    outside(&run.covered(), run, sources)
}

/// The code that some test runs but no golden test does.
pub fn unpinned(run: &Run, sources: &Sources) -> Vec<Found> {
    if run.tests.is_empty() {
        return Vec::new();
    }
    let (covered, plain) = (run.covered(), Ranking::new(run, false));
    let mut gaps = outside(&run.golden(), run, sources);
    gaps.retain(|found| !found.regions.is_disjoint(&covered));
    for found in &mut gaps {
        found.gap.tests = names(&plain.of(&found.regions.iter().collect::<Vec<_>>()));
    }
    gaps
}

/// The gaps that are left when only `live` counts as having run.
pub fn outside(live: &Regions, run: &Run, sources: &Sources) -> Vec<Found> {
    let parsed = || sources.iter().filter_map(|(_, source)| source.syntax.as_ref());
    let mut switches = HashMap::new();
    for function in parsed().flat_map(|syntax| &syntax.functions) {
        *switches.entry(function.name.as_str()).or_insert(true) &= function.is_switch;
    }
    let context = Context {
        run,
        golden: Ranking::new(run, true),
        plain: Ranking::new(run, false),
        constants: parsed().flat_map(|syntax| &syntax.constants).collect(),
        switches,
    };
    let of_file = |(index, file)| {
        let source = sources.of(file);
        let mut finder = Finder {
            context: &context,
            file: index,
            source,
            layout: Layout::new(run, file, source, live),
            constants: source
                .and_then(|source| source.syntax.as_ref())
                .iter()
                .flat_map(|syntax| &syntax.constants)
                .collect(),
            known: HashMap::new(),
        };
        finder.layout.groups().iter().map(|group| finder.describe(group)).collect::<Vec<_>>()
    };
    let mut gaps: Vec<_> = run.files.par_iter().enumerate().flat_map_iter(of_file).collect();
    // A function behind another gap is counted in that gap's gain, so it does not compete with it.
    let rank = |found: &Found| {
        (
            found.gap.reach,
            found.gap.reach == Reach::Input && found.gap.candidates.is_empty(),
            found.gap.behind.is_some(),
            Reverse(found.gap.gain),
            found.file,
            found.extent.start,
        )
    };
    gaps.sort_by_cached_key(rank);
    calls::link(&mut gaps, run, sources);
    gaps.sort_by_cached_key(rank);
    gaps
}

struct Context<'a> {
    run: &'a Run,
    golden: Ranking<'a>,
    plain: Ranking<'a>,
    constants: Constants<'a>,
    /// For the name of a function, whether all that have it only say how something is set.
    switches: HashMap<&'a str, bool>,
}

/// Describes the gaps of one file.
struct Finder<'a> {
    context: &'a Context<'a>,
    file: usize,
    source: Option<&'a Source>,
    layout: Layout<'a>,
    constants: Constants<'a>,
    /// The arms of a `match` share these, and there may be thousands.
    known: HashMap<Span, Nearest<'a>>,
}

#[derive(Clone)]
struct Nearest<'a> {
    approach: Arc<Vec<Vec<RegionId>>>,
    golden: Vec<&'a Test>,
    plain: Vec<&'a Test>,
}

impl<'a> Finder<'a> {
    fn describe(&mut self, group: &Group) -> Found {
        let Nearest { approach, golden, plain } = self.nearest(group);
        let mut candidates = self.context.golden.of(&self.layout.neighbours(group));
        let others: Vec<_> = golden
            .into_iter()
            .filter(|test| !candidates.iter().any(|known| known.name == test.name))
            .collect();
        candidates.extend(others);
        candidates.truncate(KEPT);

        let (run, text) = (self.context.run, self.source.map(|source| &source.text));
        let file = &run.files[self.file];
        let points = &self.layout.points[group.points.clone()];
        let regions: Regions = points
            .iter()
            .chain(group.attached.iter().map(|&index| &self.layout.points[index]))
            .map(|point| point.id)
            .collect();
        let ran =
            points.iter().map(|point| point.span).reduce(Span::join).expect("a group has a point");
        let span = self.shown_span(group).unwrap_or(ran);

        let syntax = self.source.and_then(|source| source.syntax.as_ref());
        let item =
            syntax.and_then(|syntax| Some(&syntax.functions[syntax.function_at(ran.start)?]));
        let listed = file.function_at(ran.start);
        let uncalled = listed.is_some_and(|function| {
            function.calls == 0 && function.span.start.line == ran.start.line
        });
        let kind = self.layout.kind(group).unwrap_or(if uncalled {
            GapKind::Function
        } else {
            GapKind::Statement
        });

        let guard = group.scope.and_then(|scope| scope.guard.as_ref());
        let mut values: Vec<Term> = Vec::new();
        for value in guard
            .iter()
            .flat_map(|guard| &guard.hints)
            .flat_map(|hint| hint.values(&[&self.constants, &self.context.constants]))
        {
            let is_secret = value.bytes().is_some_and(|bytes| redact::holds_secret(&bytes));
            if values.len() < MAX_VALUES && !values.contains(&value) && !is_secret {
                values.push(value);
            }
        }
        let quote = |span| text.map(|text| text.quote(span, QUOTE_LENGTH));
        let only_a_brace = kind == GapKind::Branch && points.iter().all(|point| point.is_brace);
        let gap = Gap {
            file: file.path.clone(),
            line: span.start.line,
            end_line: span.end.line,
            column: span.start.column,
            function: item
                .map(FunctionItem::title)
                .or(listed.map(|function| function.name.clone())),
            kind,
            source: if only_a_brace {
                "(the missing `else`)".to_owned()
            } else {
                quote(span).unwrap_or_default()
            },
            guard: guard.and_then(|guard| quote(guard.span)),
            subject: guard.and_then(|guard| quote(guard.subject?)),
            guard_line: guard.map(|guard| guard.span.start.line),
            needs: guard.map(|guard| guard.needs),
            values: values.iter().filter_map(Term::literal).collect(),
            reach: self.reach(group, kind, item, &candidates),
            regions: regions.len(),
            gain: regions.len(),
            behind: None,
            tests: if candidates.is_empty() { names(&plain) } else { Vec::new() },
            candidates: names(&candidates),
        };
        let extent = group.scope.map_or(ran, |scope| scope.span.join(ran));
        Found {
            gap,
            regions,
            approach,
            values: values.iter().filter_map(Term::bytes).collect(),
            file: self.file,
            extent,
            variant: group.scope.and_then(|scope| scope.variant.clone()),
        }
    }

    fn nearest(&mut self, group: &Group) -> Nearest<'a> {
        let find = || {
            let approach = Arc::new(self.layout.approaches(group));
            Nearest {
                golden: self.context.golden.nearest(&approach),
                plain: self.context.plain.nearest(&approach),
                approach,
            }
        };
        match group
            .scope
            .and_then(|scope| scope.guard.as_ref())
            .filter(|guard| guard.reached_anywhere)
        {
            Some(guard) => self.known.entry(guard.reached_in).or_insert_with(find).clone(),
            None => find(),
        }
    }

    /// The code to point at and quote. `None` where only the regions themselves can say.
    fn shown_span(&self, group: &Group) -> Option<Span> {
        let has_code = self.layout.points[group.points.clone()].iter().any(|point| !point.is_brace);
        statements(&self.source?.text, group.scope.filter(|_| has_code)?.body)
    }

    fn reach(
        &self,
        group: &Group,
        kind: GapKind,
        function: Option<&FunctionItem>,
        candidates: &[&Test],
    ) -> Reach {
        let implements =
            function.and_then(|function| function.implements.as_deref()).unwrap_or_default();
        let boilerplate = implements == "Debug"
            || kind == GapKind::Function && ["Display", "Error"].contains(&implements)
            || kind == GapKind::QuestionMark && implements == "Display";
        // A command case chooses the options and the environment as well.
        let by_command = candidates
            .iter()
            .any(|test| test.fixture.as_ref().is_some_and(|fixture| fixture.command));
        let is_switch = |name: &String| self.context.switches.get(name.as_str()) == Some(&true);
        let on_setting = group.scope.and_then(|scope| scope.guard.as_ref()).is_some_and(|guard| {
            guard.on_setting || !guard.asks.is_empty() && guard.asks.iter().all(is_switch)
        });
        let golden = &self.context.golden;
        let out_of_reach = candidates.is_empty()
            && !golden.is_empty()
            && golden.of(&self.layout.way_in(group)).is_empty();
        if boilerplate || group.scope.is_some_and(|scope| scope.dull) {
            Reach::Dull
        } else if kind != GapKind::Function
            && self.source.is_none_or(|source| source.syntax.is_none())
        {
            Reach::Unknown
        } else if kind == GapKind::Function || out_of_reach || on_setting && !by_command {
            Reach::Call
        } else {
            Reach::Input
        }
    }
}

/// `span` less the braces, comments and blank space around its code.
fn statements(text: &Text, span: Span) -> Option<Span> {
    let code = text.slice(span);
    let mut rest = code.trim_start_matches(['}', ';']).trim();
    if let Some(body) = rest.strip_prefix('{') {
        // The scope of an `if` block stops short of the closing brace; other blocks have theirs.
        let closed = body.matches('}').count() > body.matches('{').count();
        rest = body.strip_suffix('}').filter(|_| closed).unwrap_or(body).trim();
    }
    while rest.starts_with("//") {
        rest = rest.split_once('\n')?.1.trim_start();
    }
    let from = text.offset(span.start) + (rest.as_ptr().addr() - code.as_ptr().addr());
    (!rest.is_empty()).then(|| Span { start: text.pos(from), end: text.pos(from + rest.len()) })
}

fn names(tests: &[&Test]) -> Vec<String> {
    tests.iter().map(|test| test.name.clone()).collect()
}
