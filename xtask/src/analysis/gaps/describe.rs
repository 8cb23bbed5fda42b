//! From a group of idle regions to a gap: its cause, the values to try, its candidates and its reach.

use std::cmp::Reverse;
use std::collections::HashMap;
use std::sync::Arc;

use super::GapWithRegions;
use super::approach::{approaches, neighbouring_branch, siblings, way_in};
use super::candidates::{KEPT, Ranking, labels};
use super::grouping::{IdleGroup, group_idle_points};
use super::region_map::RegionMap;
use crate::model::report::{Gap, GapKind, Needs, Reach};
use crate::model::run::{RegionId, Regions, Run, Test};
use crate::model::span::{QUOTE_LENGTH, Span, Text};
use crate::support::redact;
use crate::syntax::{
    Constants, FunctionItem, GuardOutcome, Hint, ScopeKind, Syntax, Term, is_generated,
};
use crate::workspace::sources::{Source, Sources};

const MAX_VALUES: usize = 8;

/// What describing a gap needs to know of the whole project.
pub struct ProjectFacts<'a> {
    run: &'a Run,
    golden_tests: Ranking<'a>,
    other_tests: Ranking<'a>,
    constants: Constants<'a>,
    /// For the name of a function, whether all that have it only say how something is set.
    switches: HashMap<&'a str, bool>,
}

impl<'a> ProjectFacts<'a> {
    pub fn new(run: &'a Run, sources: &'a Sources) -> Self {
        let mut switches = HashMap::new();
        for function in sources.outlines().flat_map(|syntax| &syntax.functions) {
            *switches.entry(function.name.as_str()).or_insert(true) &= function.is_switch;
        }
        Self {
            run,
            golden_tests: Ranking::of_golden_tests(run),
            other_tests: Ranking::of_other_tests(run),
            constants: sources.outlines().flat_map(|syntax| &syntax.constants).collect(),
            switches,
        }
    }
}

/// `file` is an index into the run's files, and `source` its source if that is still as it was measured.
pub fn gaps_of_file(
    facts: &ProjectFacts,
    file: usize,
    source: Option<&Source>,
    live: &Regions,
) -> Vec<GapWithRegions> {
    let syntax = source.and_then(|source| source.syntax.as_ref());
    let mut describer = Describer {
        facts,
        file,
        text: source.map(|source| &source.text),
        syntax,
        is_generated: source.is_some_and(|source| is_generated(&source.text)),
        map: RegionMap::new(facts.run, &facts.run.files[file], source, live),
        constants: syntax.iter().flat_map(|syntax| &syntax.constants).collect(),
        known: HashMap::new(),
    };
    group_idle_points(&describer.map).iter().map(|group| describer.describe(group)).collect()
}

/// The first few values on both sides of `hints`, less any that holds a secret. Names are looked up in
/// each of `tables` in turn.
pub fn values_to_try(hints: &[Hint], tables: &[&Constants]) -> Vec<Term> {
    let mut values = Vec::new();
    for value in hints.iter().flat_map(|hint| hint.values(tables)) {
        let is_secret = value.bytes().is_some_and(|bytes| redact::holds_secret(&bytes));
        if values.len() < MAX_VALUES && !values.contains(&value) && !is_secret {
            values.push(value);
        }
    }
    values
}

struct Describer<'a> {
    facts: &'a ProjectFacts<'a>,
    file: usize,
    text: Option<&'a Text>,
    syntax: Option<&'a Syntax>,
    is_generated: bool,
    map: RegionMap<'a>,
    /// Those of this file.
    constants: Constants<'a>,
    /// By the arms of a `match`, which all have the same, and of which there may be thousands.
    known: HashMap<Span, Nearest<'a>>,
}

/// The tests that came nearest to a gap.
#[derive(Clone)]
struct Nearest<'a> {
    approach: Arc<Vec<Vec<RegionId>>>,
    golden_tests: Vec<&'a Test>,
    other_tests: Vec<&'a Test>,
}

impl<'a> Describer<'a> {
    fn describe(&mut self, group: &IdleGroup) -> GapWithRegions {
        let nearest = self.nearest(group);
        let candidates = self.candidates(group, &nearest);
        let (file, points) =
            (&self.facts.run.files[self.file], &self.map.points[group.points.clone()]);
        let all_points = group.points.clone().chain(group.attached.iter().copied());
        let regions: Regions = all_points.map(|index| self.map.points[index].id).collect();
        let idle =
            points.iter().map(|point| point.span).reduce(Span::join).expect("a group has a point");
        let has_code = points.iter().any(|point| !point.is_brace);
        let span = match (self.text, group.scope) {
            (Some(text), Some(scope)) if has_code => statements(text, scope.body).unwrap_or(idle),
            _ => idle,
        };
        let function =
            self.syntax.and_then(|syntax| Some(&syntax.functions[syntax.function_at(idle.start)?]));
        let listed_name = || file.function_at(idle.start).map(|function| function.name.clone());
        let (kind, guard, values) = (self.kind(group, idle), group.guard(), self.values(group));
        let is_empty = kind == GapKind::Branch && !has_code;
        let quote = |span| Some(self.text?.quote(span, QUOTE_LENGTH));
        let whole = |span: Span| Some(self.text?.on_one_line(span));
        let gap = Gap {
            file: file.path.clone(),
            line: span.start.line,
            end_line: span.end.line,
            column: span.start.column,
            function: function.map(FunctionItem::title).or_else(listed_name),
            kind,
            source: if is_empty {
                "(the missing `else`)".to_owned()
            } else {
                quote(span).unwrap_or_default()
            },
            guard: guard.and_then(|guard| whole(guard.span)),
            subject: guard.and_then(|guard| whole(guard.subject?)),
            guard_line: guard.map(|guard| guard.span.start.line),
            needs: guard.map(|guard| needs(guard.needs)),
            values: values.iter().filter_map(Term::literal).collect(),
            reach: self.reach(group, kind, function, &candidates),
            generated: self.is_generated,
            regions: regions.len(),
            gain: regions.len(),
            behind: None,
            changed: None,
            search: None,
            tests: if candidates.is_empty() { labels(&nearest.other_tests) } else { Vec::new() },
            candidates: labels(&candidates),
            inputs: self.facts.run.inputs_of(&labels(&candidates)),
        };
        GapWithRegions {
            gap,
            regions,
            approach: nearest.approach,
            values: values.iter().filter_map(Term::bytes).collect(),
            file: self.file,
            only_panics: group.scope.is_some_and(|scope| scope.only_panics),
            is_empty,
            extent: group.scope.map_or(idle, |scope| scope.span.join(idle)),
            variant: group.scope.and_then(|scope| scope.variant.clone()),
        }
    }

    fn nearest(&mut self, group: &IdleGroup) -> Nearest<'a> {
        let find = || {
            let approach = Arc::new(approaches(&self.map, group));
            Nearest {
                golden_tests: self.facts.golden_tests.nearest(&approach),
                other_tests: self.facts.other_tests.nearest(&approach),
                approach,
            }
        };
        match group.guard() {
            Some(guard) if guard.reached_anywhere => {
                self.known.entry(guard.reached_in).or_insert_with(find).clone()
            }
            _ => find(),
        }
    }

    /// The golden tests of the neighbouring range of values, and then those that reach the guard.
    fn candidates(&self, group: &IdleGroup, nearest: &Nearest<'a>) -> Vec<&'a Test> {
        let mut candidates = self.facts.golden_tests.of(&neighbouring_branch(&self.map, group));
        for test in self.nearest_first(group, nearest) {
            if candidates.len() < KEPT && candidates.iter().all(|known| known.id != test.id) {
                candidates.push(test);
            }
        }
        candidates
    }

    /// Golden tests that reach the guard, first those that run the most of the code around the gap.
    fn nearest_first(&self, group: &IdleGroup, nearest: &Nearest<'a>) -> Vec<&'a Test> {
        let reaches =
            |test: &Test, set: &[RegionId]| set.iter().any(|&id| test.regions.contains(id));
        let best = nearest.golden_tests.first();
        let Some(guard) =
            nearest.approach.iter().find(|set| best.is_some_and(|test| reaches(test, set)))
        else {
            return Vec::new();
        };
        let around = siblings(&self.map, group);
        let mut tests = nearest.golden_tests.clone();
        // The arms beside one are no nearer to it than any others.
        if !group.guard().is_some_and(|guard| guard.reached_anywhere) {
            tests.extend(
                around
                    .iter()
                    .flat_map(|&id| self.facts.golden_tests.of(&[id]))
                    .filter(|test| reaches(test, guard)),
            );
            tests.sort_by_cached_key(|test| {
                Reverse(around.iter().filter(|&&id| test.regions.contains(id)).count())
            });
        }
        tests
    }

    /// `idle` spans the group's regions.
    fn kind(&self, group: &IdleGroup, idle: Span) -> GapKind {
        let Some(scope) = group.scope else {
            let function = self.facts.run.files[self.file].function_at(idle.start);
            let is_uncalled = function.is_some_and(|function| {
                function.calls == 0 && function.span.start.line == idle.start.line
            });
            return if is_uncalled { GapKind::Function } else { GapKind::Statement };
        };
        match scope.kind {
            // An alternative with no region of its own is a way into its arm.
            ScopeKind::Pattern if idle.start < scope.span.start => GapKind::Arm,
            ScopeKind::Pattern => GapKind::Pattern,
            ScopeKind::Function => GapKind::Function,
            ScopeKind::Closure => GapKind::Closure,
            ScopeKind::Branch => GapKind::Branch,
            ScopeKind::Arm => GapKind::Arm,
            ScopeKind::Loop => GapKind::Loop,
            ScopeKind::QuestionMark => GapKind::QuestionMark,
            ScopeKind::Condition => GapKind::Condition,
            ScopeKind::Rest => GapKind::Rest,
            ScopeKind::Statement => GapKind::Statement,
        }
    }

    fn values(&self, group: &IdleGroup) -> Vec<Term> {
        let hints = group.guard().map_or(&[][..], |guard| &guard.hints);
        values_to_try(hints, &[&self.constants, &self.facts.constants])
    }

    fn reach(
        &self,
        group: &IdleGroup,
        kind: GapKind,
        function: Option<&FunctionItem>,
        candidates: &[&Test],
    ) -> Reach {
        // A command case chooses the options and the environment as well.
        let is_command =
            |test: &&Test| test.fixture.as_ref().is_some_and(|fixture| fixture.command);
        if self.is_generated
            || is_boilerplate(kind, function)
            || group.scope.is_some_and(|scope| scope.low_value || scope.only_panics)
        {
            Reach::LowValue
        } else if kind == GapKind::Function {
            Reach::Call
        } else if self.syntax.is_none() {
            Reach::Unknown
        } else if candidates.is_empty() && self.no_golden_test_comes_near(group)
            || self.depends_on_setting(group) && !candidates.iter().any(is_command)
        {
            Reach::Call
        } else {
            Reach::Input
        }
    }

    fn no_golden_test_comes_near(&self, group: &IdleGroup) -> bool {
        let tests = &self.facts.golden_tests;
        !tests.is_empty() && tests.of(&way_in(&self.map, group)).is_empty()
    }

    fn depends_on_setting(&self, group: &IdleGroup) -> bool {
        let is_switch = |name: &String| self.facts.switches.get(name.as_str()) == Some(&true);
        group.guard().is_some_and(|guard| {
            guard.on_setting || !guard.asks.is_empty() && guard.asks.iter().all(is_switch)
        })
    }
}

fn is_boilerplate(kind: GapKind, function: Option<&FunctionItem>) -> bool {
    matches!(
        (function.and_then(|function| function.implements.as_deref()), kind),
        (Some("Debug"), _)
            | (Some("Display" | "Error"), GapKind::Function)
            | (Some("Display"), GapKind::QuestionMark)
    )
}

fn needs(outcome: GuardOutcome) -> Needs {
    match outcome {
        GuardOutcome::True => Needs::True,
        GuardOutcome::False => Needs::False,
        GuardOutcome::Match => Needs::Match,
        GuardOutcome::Failure => Needs::Failure,
        GuardOutcome::Success => Needs::Success,
        GuardOutcome::Item => Needs::Item,
        GuardOutcome::End => Needs::End,
    }
}

/// `span` less the braces, comments and blank space around its code. `None` if it has no code.
fn statements(text: &Text, span: Span) -> Option<Span> {
    let code = text.slice(span);
    let mut rest = code.trim_start_matches(['}', ';']).trim();
    if let Some(body) = rest.strip_prefix('{') {
        // The scope of an `if` block stops short of the closing brace; other blocks have theirs.
        let is_closed = body.matches('}').count() > body.matches('{').count();
        rest = if is_closed { body.strip_suffix('}').unwrap_or(body) } else { body }.trim();
    }
    while rest.starts_with("//") {
        rest = rest.split_once('\n')?.1.trim_start();
    }
    if rest.is_empty() {
        return None;
    }
    let from = text.offset(span.start) + (rest.as_ptr().addr() - code.as_ptr().addr());
    Some(Span { start: text.pos(from), end: text.pos(from + rest.len()) })
}
