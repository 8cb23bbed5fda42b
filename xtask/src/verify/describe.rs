//! A mutant and its outcome, as reports show them.

use super::plan::{Plan, PlannedMutant};
use crate::analysis::gaps::{Ranking, labels, values_to_try};
use crate::model::report::{HidingMask, Mutant, MutantKind, MutantOutcome};
use crate::model::run::{RegionId, Run};
use crate::model::span::{Span, Text};
use crate::syntax::mutations::{Form, Mutation, MutationKind};
use crate::syntax::{Constants, Term};

/// In a diff, how many characters are shown of the edit, and on each side of it.
const EDIT_WIDTH: usize = 100;
const CONTEXT_WIDTH: usize = 50;

/// What became of a mutant.
pub enum Fate {
    Caught { by: String, golden: bool },
    Timeout { by: String },
    Missed { differed: bool, mask: Option<HidingMask> },
    Unreached,
    Unbuilt,
    Untried,
}

impl Fate {
    /// Whether no further test needs to be run with it.
    pub fn is_settled(&self) -> bool {
        matches!(self, Self::Caught { .. } | Self::Timeout { .. })
    }
}

pub struct Describer<'a> {
    plan: &'a Plan,
    run: &'a Run,
    golden_tests: Ranking<'a>,
    other_tests: Ranking<'a>,
    constants: Constants<'a>,
}

impl<'a> Describer<'a> {
    pub fn new(plan: &'a Plan, run: &'a Run) -> Self {
        // With a saved run, the secrets themselves are not known.
        let shown = plan.files.iter().filter(|file| !run.secret_files.contains(&file.path));
        Self {
            plan,
            run,
            golden_tests: Ranking::of_golden_tests(run),
            other_tests: Ranking::of_other_tests(run),
            constants: shown.flat_map(|file| &file.syntax.constants).collect(),
        }
    }

    pub fn describe(&self, planned: &PlannedMutant, fate: Fate) -> Mutant {
        let (mutation, file) = (self.plan.mutation(planned), self.plan.file_of(planned));
        let mut mutant = Mutant {
            file: file.path.clone(),
            line: mutation.span.start.line,
            column: mutation.span.start.column,
            function: planned.function.clone(),
            kind: kind(mutation.kind),
            original: file.text.slice(mutation.span).to_owned(),
            replacement: mutation.replacement.clone(),
            diff: diff(&file.text, mutation),
            outcome: MutantOutcome::Untried,
            by: None,
            golden: false,
            differed: None,
            values: Vec::new(),
            tests: Vec::new(),
            inputs: Vec::new(),
            mask: None,
        };
        match fate {
            Fate::Caught { by, golden } => {
                (mutant.outcome, mutant.by, mutant.golden) =
                    (MutantOutcome::Caught, Some(by), golden)
            }
            Fate::Timeout { by } => {
                mutant.outcome = MutantOutcome::Timeout;
                mutant.by = Some(by);
            }
            Fate::Missed { differed, mask } => {
                let differed = ever_differed(mutation, differed);
                (mutant.differed, mutant.mask) = match mask {
                    // The mask saw the difference, even where the switch could not.
                    Some(HidingMask { varies: false, .. }) => (Some(true), mask),
                    // There was no difference for it to hide.
                    _ if differed == Some(false) => (differed, None),
                    _ => (differed, mask),
                };
                mutant.outcome = MutantOutcome::Missed;
                self.add_leads(&mut mutant, planned);
            }
            Fate::Unreached => mutant.outcome = MutantOutcome::Unreached,
            Fate::Unbuilt => mutant.outcome = MutantOutcome::Unbuilt,
            Fate::Untried => {}
        }
        mutant
    }

    /// Those on both sides of the boundaries in its code.
    pub fn values(&self, planned: &PlannedMutant) -> Vec<Term> {
        let own: Constants = self.plan.file_of(planned).syntax.constants.iter().collect();
        values_to_try(&self.plan.mutation(planned).hints, &[&own, &self.constants])
    }

    fn add_leads(&self, mutant: &mut Mutant, planned: &PlannedMutant) {
        mutant.values = self.values(planned).iter().filter_map(Term::literal).collect();
        let nearest = |region: RegionId| {
            [&self.golden_tests, &self.other_tests]
                .map(|tests| tests.of(&[region]))
                .into_iter()
                .find(|tests| !tests.is_empty())
        };
        mutant.tests = labels(
            &nearest(self.region_of(planned))
                .or_else(|| nearest(planned.entry_region))
                .unwrap_or_default(),
        );
        mutant.inputs = self.run.inputs_of(&mutant.tests);
    }

    /// The region of its code that ran least often, since the tests that ran that one ran the most of it.
    /// If it has none of its own, the last one that starts before it.
    fn region_of(&self, planned: &PlannedMutant) -> RegionId {
        let within = self
            .run
            .regions_in(self.run.file_of(planned.entry_region), self.plan.mutation(planned).span);
        let (before, count) =
            (within.start.saturating_sub(1), |id: &RegionId| self.run.regions[*id as usize].count);
        within
            .filter(|id| count(id) > 0)
            .min_by_key(count)
            .unwrap_or(before.max(planned.entry_region))
    }
}

/// `seen` is whether its switch saw two different values, which only some switches look for.
fn ever_differed(mutation: &Mutation, seen: bool) -> Option<bool> {
    match mutation.form {
        Form::Comparison { .. } | Form::Forced { .. } | Form::Connective { .. } => Some(seen),
        Form::Inverted { .. } | Form::Unmatched { .. } => Some(true),
        Form::Either { .. }
            if matches!(mutation.kind, MutationKind::Number | MutationKind::Text) =>
        {
            Some(true)
        }
        Form::Either { .. } | Form::Skipped { .. } | Form::Returned { .. } => None,
    }
}

fn diff(text: &Text, mutation: &Mutation) -> [String; 2] {
    let Span { start, end } = mutation.span;
    let line = Span::lines(start.line, end.line);
    let before = text.slice(Span { start: line.start, end: start }).trim_start();
    let after = text.slice(Span { start: end, end: line.end }).trim_end();
    let before = match before.char_indices().nth_back(CONTEXT_WIDTH) {
        Some((at, _)) => format!("…{}", &before[at..]),
        None => before.to_owned(),
    };
    let after = match after.char_indices().nth(CONTEXT_WIDTH) {
        Some((at, _)) => format!("{}…", &after[..at]),
        None => after.to_owned(),
    };
    [text.slice(mutation.span), &mutation.replacement].map(|code| {
        let quoted = Text::new(code).quote(Span::lines(1, u32::MAX), EDIT_WIDTH);
        let pad = |is_space: bool| if is_space { " " } else { "" };
        let (left, right) =
            (pad(code.starts_with(char::is_whitespace)), pad(code.ends_with(char::is_whitespace)));
        format!("{before}{left}{quoted}{right}{after}").trim().to_owned()
    })
}

fn kind(kind: MutationKind) -> MutantKind {
    match kind {
        MutationKind::Boundary => MutantKind::Boundary,
        MutationKind::Negation => MutantKind::Negation,
        MutationKind::Logic => MutantKind::Logic,
        MutationKind::Condition => MutantKind::Condition,
        MutationKind::Arithmetic => MutantKind::Arithmetic,
        MutationKind::Number => MutantKind::Number,
        MutationKind::Text => MutantKind::Text,
        MutationKind::Statement => MutantKind::Statement,
        MutationKind::Arm => MutantKind::Arm,
        MutationKind::Alternative => MutantKind::Alternative,
        MutationKind::Body => MutantKind::Body,
    }
}
