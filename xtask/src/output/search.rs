//! What a search found, in words.

use super::doc::{Detail, Labelled};
use super::gaps::{self, GapDetails};
use super::{Doc, Line, mutants, suggestion};
use crate::model::report::{Content, Finding, HuntOutcome, HuntedMutant, OpenGap, Search};
use crate::support::ui::shell_word;
use crate::support::units::{HumanBytes, count};

const SHOWN_OPEN: usize = 5;

pub fn search(search: &Search) -> Doc {
    let mut doc = Doc::default();
    add_findings(&mut doc, &search.findings);
    add_suggestions(&mut doc, search);
    let dropped = search
        .dropped
        .iter()
        .map(|dropped| quoted(&dropped.input).text(": ").name(&dropped.reason));
    doc.list("Dropped, since they cannot be fixtures", dropped, SHOWN_OPEN);
    let preconditions = search.preconditions.iter().map(|each| {
        Line::from(format!("{} of {}: ", each.failed, count(each.runs, "input")))
            .name(&each.message)
    });
    doc.list(
        "Not findings, since these assertions seem to say which inputs a test is for",
        preconditions,
        usize::MAX,
    );
    add_open_gaps(&mut doc, &search.open);
    add_open_mutants(&mut doc, &search.mutants);
    doc.lines(search.notes.iter().map(Line::from));
    if !search.suggestions.is_empty() {
        let next = Line::new().strong("Next:").text(" ").command("review");
        doc.lines([
            suggestion::CAUTION.into(),
            next.text(". Until you accept a suggestion, no test sees it."),
        ]);
    }
    doc
}

fn add_findings(doc: &mut Doc, findings: &[Finding]) {
    if !findings.is_empty() {
        let number = Line::new().alarm(count(findings.len() as u64, "finding"));
        doc.heading(number.text(": inputs that break the code, or a promise that its tests make. None is made a golden."));
    }
    for finding in findings {
        doc.entry(finding_title(finding), finding_details(finding));
    }
}

pub fn finding_title(finding: &Finding) -> Line {
    Line::new().alarm(finding.kind.name()).text(": ").name(&finding.message)
}

pub fn finding_details(finding: &Finding) -> Vec<Labelled> {
    let subject = finding.in_place_of.as_ref().map_or(finding.suite.as_str(), |host| host.as_str());
    let again = format!("try {} {}", shell_word(subject), shell_word(finding.file.as_str()));
    // `--workspace` is the default, and is needed only with `--exclude`.
    let flags = finding.flags.iter().filter(|flag| {
        *flag != "--workspace" || finding.flags.iter().any(|flag| flag == "--exclude")
    });
    let flags: String = flags.map(|flag| format!(" {}", shell_word(flag))).collect();
    vec![("input", quoted(&finding.input)), ("reproduce", Line::new().command(again + &flags))]
}

fn add_suggestions(doc: &mut Doc, search: &Search) {
    let interrupted = if search.interrupted { ", interrupted" } else { "" };
    let effort = format!(
        "{} in {:.1}s, seed {}{interrupted}",
        count(search.runs, "run"),
        search.seconds,
        search.seed
    );
    let with =
        |outcome| search.mutants.iter().filter(|hunted| hunted.outcome == outcome).count() as u64;
    let gain = match search.mutants.len() as u64 {
        0 => format!(
            "cover {}",
            count(search.suggestions.iter().map(|each| each.regions).sum(), "region")
        ),
        all => format!("catch {} of {}", with(HuntOutcome::Caught), count(all, "missed mutant")),
    };
    doc.heading(match search.suggestions.len() {
        0 if search.runs == 0 => "No suggestion".to_owned(),
        0 => format!("No suggestion ({effort})"),
        number => format!("{} would {gain} ({effort})", count(number as u64, "suggestion")),
    });
    for each in &search.suggestions {
        suggestion::add(doc, Line::new(), each, Detail::Brief);
    }
    for (number, verb, noun) in [
        (search.regions_left_out, "enter", "more region"),
        (with(HuntOutcome::LeftOut), "catch", "more mutant"),
    ] {
        if number > 0 {
            let line =
                Line::from(format!("Other inputs {verb} {}; a higher ", count(number, noun)));
            doc.line(line.code("--max").text(" keeps them."));
        }
    }
    if search.regions_rejected > 0 {
        let line = Line::from(format!(
            "Suggestions that you rejected run {}. ",
            count(search.regions_rejected, "more region")
        ));
        doc.line(line.command("suggest PATH:LINE").text(" looks for another input."));
    }
    for (outcome, by) in [
        (HuntOutcome::AlreadyCaught, "The fixtures now"),
        (HuntOutcome::Rejected, "Suggestions that you rejected"),
    ] {
        if with(outcome) > 0 {
            doc.line(format!("{by} catch {}.", count(with(outcome), "more mutant")));
        }
    }
}

fn add_open_mutants(doc: &mut Doc, all: &[HuntedMutant]) {
    let mut open: Vec<_> =
        all.iter().filter(|hunted| hunted.outcome == HuntOutcome::Open).collect();
    if open.is_empty() {
        return;
    }
    doc.heading(format!(
        "No input was found for {}. That is no proof that there is none",
        count(open.len() as u64, "mutant")
    ));
    open.sort_by_key(|hunted| hunted.runs);
    for HuntedMutant { mutant, runs, runs_differing, .. } in &open {
        let effort = match (runs, runs_differing) {
            (0, _) => "no input reached it".to_owned(),
            (_, 0) => format!("{} reached it", count(*runs, "input")),
            _ => format!(
                "{} reached it, and its value differed in {}",
                count(*runs, "input"),
                count(*runs_differing, "run")
            ),
        };
        doc.line(mutants::title(mutant).text(": ").dim(effort));
    }
}

fn add_open_gaps(doc: &mut Doc, open: &[OpenGap]) {
    if open.is_empty() {
        return;
    }
    let near = open.iter().filter(|open| open.runs_at_guard > 0).count();
    doc.heading(format!(
        "{} still open, not counting low-value ones. Inputs reached the condition of {near}",
        count(open.len() as u64, "gap")
    ));
    for open in open.iter().take(SHOWN_OPEN) {
        let progress = match open.runs_at_guard {
            0 if open.gap.guard.is_none() => "no input led to it".to_owned(),
            0 => "no input came as far as its condition".to_owned(),
            runs => format!("{} came as far as its condition", count(runs, "run")),
        };
        let mut details =
            GapDetails { cause: gaps::cause(&open.gap), ..GapDetails::default() }.labelled();
        details.push(("search", progress.into()));
        doc.entry(gaps::title(&open.gap), details);
    }
}

/// An input on one line.
fn quoted(input: &Content) -> Line {
    let start = &input.0[..input.0.len().min(60)];
    let text = str::from_utf8(start)
        .map_or_else(|_| format!("b\"{}\"", start.escape_ascii()), |text| format!("{text:?}"));
    Line::new().name(text).text(if start.len() < input.0.len() {
        format!("… ({})", HumanBytes(input.0.len() as u64))
    } else {
        String::new()
    })
}
