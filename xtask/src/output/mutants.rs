//! Mutants, in words.

use std::collections::{BTreeMap, HashSet};

use camino::Utf8Path;

use super::doc::Labelled;
use super::gaps::{COPY_LABEL, REACHED_BY_LABEL};
use super::notices::MUTANT_DEFINITION;
use super::{Detail, Doc, Line, Table};
use crate::model::report::{Gap, HidingMask, Mutant, MutantKind, MutantOutcome, Verification};
use crate::support::units::count;

/// How many missed mutants a comment shows.
pub const IN_A_COMMENT: usize = 7;
const BRIEF_MISSED: usize = 20;
const BRIEF_FILES: usize = 10;

/// What `verify` prints.
pub fn page(verification: &Verification, detail: Detail) -> Doc {
    let mut doc = Doc::default();
    let notes = verification.notes.iter().map(Line::from);
    doc.lines(
        [headline(verification)]
            .into_iter()
            .chain(notes)
            .chain([Line::new().dim(MUTANT_DEFINITION)]),
    );
    doc.table(files(verification, detail.limit(BRIEF_FILES)));

    let missed: Vec<_> = verification.with(MutantOutcome::Missed).collect();
    let mut shown = missed.clone();
    if shown.len() > detail.limit(BRIEF_MISSED) {
        shown = most_telling(verification, &[], BRIEF_MISSED);
    }
    add_missed(&mut doc, &shown, missed.len());
    let untried = verification.with(MutantOutcome::Untried).map(title);
    doc.list("Not tried", untried, detail.limit(3));
    let timed_out = verification.with(MutantOutcome::Timeout).map(title);
    doc.list("Timed out, so that no test was seen to fail", timed_out, detail.limit(3));
    if shown.len() < missed.len() {
        doc.line(Line::new().code("--all").text(" lists every missed mutant."));
    } else if !missed.is_empty() {
        doc.line(advice_on_dismissing());
    }
    doc
}

/// What a report of coverage says of them. `gaps` are those that it shows anyway.
pub fn add_to_report(doc: &mut Doc, verification: &Verification, gaps: &[Gap], limit: usize) {
    let shown = most_telling(verification, gaps, limit);
    add_missed(doc, &shown, verification.count(MutantOutcome::Missed) as usize);
    let mut sentences = headline(verification);
    for note in &verification.notes {
        sentences = sentences.text(format!(" {note}"));
    }
    if !shown.is_empty() {
        sentences = sentences.text(" ").then(advice_on_dismissing());
    } else if limit > 0 && verification.count(MutantOutcome::Missed) > 0 {
        sentences = sentences.text(" What was missed only repeats a gap.");
    }
    doc.line(sentences);
}

pub fn headline(verification: &Verification) -> Line {
    let number = |outcome| verification.count(outcome);
    let golden = verification.mutants.iter().filter(|mutant| mutant.golden).count();
    let mut parts = vec![format!("{} missed", number(MutantOutcome::Missed))];
    let others = [
        (number(MutantOutcome::Caught), format!("caught ({golden} by golden tests)")),
        (number(MutantOutcome::Timeout), "timed out".to_owned()),
        (number(MutantOutcome::Unreached), "in code that no test reaches".to_owned()),
        (number(MutantOutcome::Untried), "not tried".to_owned()),
        (number(MutantOutcome::Unbuilt), "that did not compile".to_owned()),
    ];
    parts.extend(
        others
            .iter()
            .filter(|(number, _)| *number > 0)
            .map(|(number, words)| format!("{number} {words}")),
    );
    let mut line = match verification.mutants.len() as u64 {
        0 if verification.notes.is_empty() => Line::from("There is no mutant to try in this code."),
        0 => Line::from("No mutant was tried."),
        total => Line::from(format!("{}: {}.", count(total, "mutant"), parts.join(", "))),
    };
    if verification.dismissed > 0 {
        line =
            line.text(format!(" Comments in the source dismiss {} more.", verification.dismissed));
    }
    if verification.skipped > 0 {
        line = line.text(format!(
            " Attributes or settings for cargo-mutants skip {} more.",
            verification.skipped
        ));
    }
    line
}

/// The best `limit` missed mutants, one for each line, by place. Left out are those that an emptied function
/// implies, and those that only say again that one of `gaps` was never entered.
fn most_telling<'a>(verification: &'a Verification, gaps: &[Gap], limit: usize) -> Vec<&'a Mutant> {
    let mut missed: Vec<_> = verification.with(MutantOutcome::Missed).collect();
    let emptied: HashSet<_> = missed
        .iter()
        .filter(|mutant| empties_all(verification, mutant))
        .map(|mutant| (&mutant.file, &mutant.function))
        .collect();
    let guards: HashSet<_> =
        gaps.iter().filter_map(|gap| Some((&gap.file, gap.guard_line?))).collect();
    missed.retain(|mutant| {
        let is_implied =
            mutant.kind != MutantKind::Body && emptied.contains(&(&mutant.file, &mutant.function));
        let is_a_gap =
            mutant.differed == Some(false) && guards.contains(&(&mutant.file, mutant.line));
        !is_implied && !is_a_gap
    });
    missed.sort_by_key(|mutant| mutant.kind);
    let mut lines = HashSet::new();
    missed.retain(|mutant| lines.insert((&mutant.file, mutant.line)));
    missed.truncate(limit);
    missed.sort_by_key(|mutant| (&mutant.file, mutant.line));
    missed
}

/// Whether the mutant empties a function in which no other was caught.
fn empties_all(verification: &Verification, mutant: &Mutant) -> bool {
    mutant.kind == MutantKind::Body
        && !verification
            .with(MutantOutcome::Caught)
            .any(|other| other.function == mutant.function && other.file == mutant.file)
}

fn add_missed(doc: &mut Doc, shown: &[&Mutant], total: usize) {
    if shown.is_empty() {
        return;
    }
    let all = count(total as u64, "missed mutant");
    doc.heading(if shown.len() < total { format!("{} of {all}", shown.len()) } else { all });
    for mutant in shown {
        doc.entry(title(mutant), details(mutant));
        doc.diff(diff(mutant));
    }
}

fn advice_on_dismissing() -> Line {
    Line::from("If a mutant changes nothing, put ")
        .code("// goldcov: equivalent")
        .text(" on its line.")
}

pub fn title(mutant: &Mutant) -> Line {
    let place = Line::new().place(&mutant.file, mutant.line, mutant.line);
    place.in_function(Some(&mutant.function)).text(format!(": {}", kind(mutant)))
}

pub fn diff(mutant: &Mutant) -> String {
    match &mutant.diff {
        [before, after] if after.is_empty() => format!("- {before}\n"),
        [before, after] => format!("- {before}\n+ {after}\n"),
    }
}

/// The next step for a missed mutant.
pub fn details(mutant: &Mutant) -> Vec<Labelled> {
    let needs = match (mutant.differed, &mutant.mask) {
        (_, Some(HidingMask { name, varies: false })) => {
            Line::from("an assertion: the output changed, but the mask ")
                .name(name)
                .text(" hid that")
        }
        (_, Some(HidingMask { name, varies: true })) => {
            Line::from("an assertion: no output showed it, and the mask ")
                .name(name)
                .text(" may have hidden it")
        }
        (Some(false), None) => {
            "an input: in every test, it had the same value as the original".into()
        }
        (Some(true), None) => {
            "an assertion: its value differed, but nothing that the tests check shows that".into()
        }
        (None, None) => "an input on which it matters, or an assertion that shows it".into(),
    };
    let mut details = vec![("needs", needs)];
    let needs_an_input = mutant.differed != Some(true) && mutant.mask.is_none();
    if needs_an_input && !mutant.values.is_empty() {
        details.push(("values to try", Line::new().some_names(&mutant.values, 8)));
    }
    match (mutant.inputs.first(), mutant.tests.is_empty()) {
        (Some(input), _) if needs_an_input => details.push((COPY_LABEL, Line::new().name(input))),
        (Some(_), _) => {
            details.push((REACHED_BY_LABEL, Line::new().names(mutant.inputs.iter().take(2))))
        }
        (None, false) => {
            details.push((REACHED_BY_LABEL, Line::new().names(mutant.tests.iter().take(2))))
        }
        (None, true) => {}
    }
    details
}

pub fn kind(mutant: &Mutant) -> &'static str {
    match mutant.kind {
        MutantKind::Body => "body emptied",
        MutantKind::Statement => "statement dropped",
        MutantKind::Condition if mutant.replacement == "true" => "condition always true",
        MutantKind::Condition => "condition always false",
        MutantKind::Arm => "match arm dropped",
        MutantKind::Text => "text changed",
        MutantKind::Negation => "value inverted",
        MutantKind::Arithmetic => "arithmetic changed",
        MutantKind::Boundary => "boundary moved",
        MutantKind::Logic => "logical operator changed",
        MutantKind::Alternative => "alternative dropped",
        MutantKind::Number => "number off by one",
    }
}

pub fn outcome(mutant: &Mutant) -> &'static str {
    match mutant.outcome {
        MutantOutcome::Caught if mutant.golden => "caught by a golden test",
        MutantOutcome::Caught => "caught by another test",
        MutantOutcome::Timeout => "timed out",
        MutantOutcome::Missed => "missed",
        MutantOutcome::Unreached => "not reached",
        MutantOutcome::Unbuilt => "did not compile",
        MutantOutcome::Untried => "not tried",
    }
}

/// Those with the most missed mutants first. No rows for a single file.
fn files(verification: &Verification, limit: usize) -> Table {
    let mut counts = BTreeMap::<&Utf8Path, [usize; 6]>::new();
    for Mutant { file, outcome, golden, .. } in &verification.mutants {
        let is_caught = *outcome == MutantOutcome::Caught;
        let marks = [
            true,
            *outcome == MutantOutcome::Missed,
            *golden,
            is_caught && !golden,
            *outcome == MutantOutcome::Timeout,
            *outcome == MutantOutcome::Unreached,
        ];
        for (count, mark) in counts.entry(file).or_default().iter_mut().zip(marks) {
            *count += usize::from(mark);
        }
    }
    let mut rows = Vec::from_iter(counts);
    rows.sort_by_key(|(_, [_, missed, ..])| std::cmp::Reverse(*missed));
    rows.truncate(if rows.len() == 1 { 0 } else { limit });
    Table {
        header: vec![
            "File",
            "Mutants",
            "Missed",
            "Caught by golden tests",
            "Only by other tests",
            "Timed out",
            "Not reached",
        ],
        rows: rows
            .into_iter()
            .map(|(file, counts)| {
                (Line::new().name(file), counts.map(|count| count.to_string()).into())
            })
            .collect(),
    }
}
