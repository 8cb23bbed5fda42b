//! From all that a search found to the few inputs worth a review, each confirmed.

use std::collections::HashSet;
use std::time::Duration;

use anyhow::Result;
use goldcov::tool::protocol::{PinnedOutput, SuiteKind, Tag};

use super::naming::{place, slug};
use super::search::Find;
use super::seeds::Input;
use super::shrink::cost;
use super::workers::{SearchSuites, TrialOutcome};
use crate::analysis::gaps::GapWithRegions;
use crate::model::report::{Content, Dropped, Suggestion};
use crate::model::run::Regions;
use crate::support::parallel;

/// What a fresh process made of a find.
enum Confirmation {
    Steady { input: Vec<u8>, outputs: Vec<PinnedOutput> },
    Dropped(String),
}

pub struct Chosen {
    pub suggestions: Vec<Suggestion>,
    pub dropped: Vec<Dropped>,
    /// The wanted regions that the suggestions run.
    pub gained: Regions,
    /// Those that only inputs past the limit run.
    pub left_out: Regions,
}

/// `with_newline` says for each suite whether its fixtures end with one.
pub fn select(
    suites: &SearchSuites,
    mut finds: Vec<Find>,

    gaps: &[GapWithRegions],
    max: usize,
    with_newline: &[bool],
    timeout: Duration,
) -> Result<Chosen> {
    let mut verdicts: Vec<Option<Confirmation>> = finds.iter().map(|_| None).collect();
    let chosen = loop {
        let chosen = fewest(&finds, max);
        let unconfirmed: Vec<_> =
            chosen.iter().copied().filter(|&index| verdicts[index].is_none()).collect();
        if unconfirmed.is_empty() {
            break chosen;
        }
        let confirmed = parallel::map(&unconfirmed, suites.jobs, |_, &index| {
            confirm(suites, &finds[index], with_newline, timeout)
        })?;
        for (index, (verdict, gain)) in unconfirmed.into_iter().zip(confirmed) {
            (verdicts[index], finds[index].gain) = (Some(verdict), gain);
        }
    };

    let mut selection = Chosen {
        suggestions: Vec::new(),
        dropped: Vec::new(),
        gained: Regions::new(),
        left_out: Regions::new(),
    };
    let mut taken = HashSet::new();
    for index in chosen {
        let (find, Some(Confirmation::Steady { input, outputs })) =
            (&finds[index], &verdicts[index])
        else {
            continue;
        };
        let (info, new) = (&suites.all[find.input.seed.suite].0, &find.gain - &selection.gained);
        let mut entered: Vec<_> =
            gaps.iter().filter(|found| !found.regions.is_disjoint(&new)).collect();
        entered.sort_by_key(|found| {
            (found.gap.behind.is_some(), std::cmp::Reverse(found.regions.intersection_len(&new)))
        });
        let slug = entered.first().map_or("new".to_owned(), |found| slug(found));
        let Some(placement) = place(suites, info, &find.input, outputs, &slug, &mut taken) else {
            verdicts[index] = Some(Confirmation::Dropped(format!(
                "no new file inside the root would match the glob `{}`",
                info.pattern
            )));
            continue;
        };
        if info.takes_path {
            let there = suites.at(suites.executor.project.root.join(&placement.input));
            let trial = there.run_fresh(find.input.seed.suite, Tag::Pin, input, timeout)?;
            if trial.outcome != TrialOutcome::Ran(outputs.clone()) {
                let reason = format!("its output would be another at {}", placement.input);
                verdicts[index] = Some(Confirmation::Dropped(reason));
                continue;
            }
        }
        let contents = outputs.iter().map(|output| Content(output.bytes.clone()));
        let mut goldens = placement.goldens.into_iter().zip(contents);
        let (golden, output) = goldens.next().expect("an input that ran has an output");
        let regions_by_gap =
            entered.iter().map(|found| found.regions.intersection_len(&new)).collect();
        let gaps = entered.into_iter().map(|found| found.gap.clone()).collect();
        selection.suggestions.push(Suggestion {
            suite: info.name.clone(),
            fixture: placement.input,
            input: Content(input.clone()),
            golden,
            output,
            other_goldens: goldens.collect(),
            regions: new.len(),
            gaps,
            regions_by_gap,
        });
        selection.gained |= new;
    }
    selection.left_out =
        roaring::MultiOps::union(finds.iter().map(|find| &find.gain)) - &selection.gained;
    for (find, verdict) in finds.iter().zip(verdicts) {
        if let Some(Confirmation::Dropped(reason)) = verdict {
            selection.dropped.push(dropped(suites, &find.input, &reason));
        }
    }
    Ok(selection)
}

pub fn dropped(suites: &SearchSuites, input: &Input, reason: &str) -> Dropped {
    Dropped {
        suite: suites.all[input.seed.suite].0.name.clone(),
        input: Content(input.bytes.clone()),
        reason: reason.lines().next().unwrap_or_default().to_owned(),
    }
}

/// Greedily the finds that add the most, less any that the later ones make needless. Of two that
/// add as much, an error checks less than a result.
fn fewest(finds: &[Find], max: usize) -> Vec<usize> {
    let costs: Vec<_> = finds.iter().map(|find| (find.erred, cost(&find.input.bytes))).collect();
    let (mut chosen, mut gained) = (Vec::new(), Regions::new());
    while chosen.len() < max {
        let worth = |index: &usize| {
            (finds[*index].gain.difference_len(&gained), std::cmp::Reverse((costs[*index], *index)))
        };
        let Some(best) = (0..finds.len()).max_by_key(worth).filter(|best| worth(best).0 > 0) else {
            break;
        };
        gained |= &finds[best].gain;
        chosen.push(best);
    }
    for position in (0..chosen.len()).rev() {
        let others: Regions = roaring::MultiOps::union(
            chosen
                .iter()
                .filter(|&&other| other != chosen[position])
                .map(|&other| &finds[other].gain),
        );
        if finds[chosen[position]].gain.is_subset(&others) {
            chosen.remove(position);
        }
    }
    chosen
}

/// Runs a find twice, each time in a new process, and returns what it really gains.
fn confirm(
    suites: &SearchSuites,
    find: &Find,

    with_newline: &[bool],
    timeout: Duration,
) -> Result<(Confirmation, Regions)> {
    let suite = find.input.seed.suite;
    let run = |input: &[u8]| {
        let trial = suites.run_fresh(suite, Tag::Pin, input, timeout)?;
        anyhow::Ok((
            trial.outcome,
            trial
                .hits
                .iter()
                .map(|(id, _)| *id)
                // This run has the validators too, and what only they run is not checked by the golden.
                .filter(|&id| find.gain.contains(id))
                .collect::<Regions>(),
        ))
    };
    // A text file should end as the others do, unless the missing newline is the point.
    let mut input = find.input.fixture(find.status);
    let mut first = None;
    if with_newline[suite] && suites.all[suite].0.kind == SuiteKind::Text && !input.ends_with(b"\n")
    {
        let ended = [&input[..], b"\n"].concat();
        let (outcome, gain) = run(&ended)?;
        if outcome.is_sound() && find.gain.is_subset(&gain) {
            (input, first) = (ended, Some((outcome, gain)));
        }
    }
    let first = match first {
        Some(first) => first,
        None => run(&input)?,
    };
    let reason = match (first, run(&input)?) {
        ((TrialOutcome::Refused(reason) | TrialOutcome::Broke(_, reason), _), _) => reason,
        ((first, _), (second, _)) if first != second => {
            "its output varies from run to run".to_owned()
        }
        ((_, first), (_, second)) if first != second || first.is_empty() => {
            "the code that it runs varies from run to run".to_owned()
        }
        ((TrialOutcome::Ran(outputs), gain), _) => {
            return Ok((Confirmation::Steady { input, outputs }, gain));
        }
        ((TrialOutcome::Erred(_), _), _) => {
            unreachable!("an error goes into a golden like any output")
        }
    };
    Ok((Confirmation::Dropped(reason), Regions::new()))
}
