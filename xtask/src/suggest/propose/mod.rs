//! From all that a search found to the few suggestions that are worth a review.

mod confirm;
mod naming;
mod placement;
mod select;

use std::collections::HashSet;

use anyhow::Result;

use super::run::WorkerPool;
use super::search::Find;
use super::subject::Input;
use super::survey::Survey;
use super::trial::Trial;
use crate::model::report::{Content, Dropped, Suggestion};
use crate::model::run::Regions;
use crate::support::parallel::map_with;
pub use confirm::Confirmer;
pub use naming::NameIdeas;
pub use placement::{Naming, suggestions_of};

/// What the numbers in a find's gain stand for: regions, or mutants.
pub trait Goal: Sync {
    /// Those of `expected` that `input` gains. `trial` is of a process that has run nothing else.
    fn gain(&self, input: &Input, trial: &Trial, expected: &Regions) -> Result<Regions>;
    fn name_ideas(&self, gain: &Regions) -> NameIdeas;
    /// Says in the suggestion what it gains.
    fn describe(&self, gain: &Regions, suggestion: &mut Suggestion);
}

#[derive(Default)]
pub struct Proposal {
    /// Each with what it adds to those before it.
    pub suggestions: Vec<(Suggestion, Regions)>,
    pub dropped: Vec<Dropped>,
    /// What only inputs past the limit gain.
    pub left_out: Regions,
}

/// At most `max` suggestions, none of which has the content of one of `rejected`.
pub fn propose(
    survey: &Survey,
    goal: &dyn Goal,
    mut finds: Vec<Find>,
    max: usize,
    rejected: &[Input],
) -> Result<Proposal> {
    let subjects = survey.subjects;
    let mut pairs: Vec<_> =
        (0..subjects.jobs).map(|_| [(); 2].map(|()| WorkerPool::new(subjects, &[]))).collect();
    let confirmer = Confirmer { survey, goal };
    let rejected: HashSet<_> = rejected
        .iter()
        .map(|input| (&subjects.all[input.seed.subject].name, &input.bytes))
        .collect();
    let (mut confirmed, mut proposal) = (vec![None; finds.len()], Proposal::default());
    let chosen = loop {
        let chosen = select::fewest(&finds, max);
        let unconfirmed: Vec<_> = chosen
            .iter()
            .map(|(index, _)| *index)
            .filter(|&index| confirmed[index].is_none())
            .collect();
        if unconfirmed.is_empty() {
            break chosen;
        }
        let verdicts = map_with(&mut pairs, &unconfirmed, |pair, &index| {
            confirmer.best_form(pair, &finds[index])
        })?;
        for (index, verdict) in unconfirmed.into_iter().zip(verdicts) {
            let suite = &subjects.all[finds[index].input.seed.subject].name;
            let reason = match verdict {
                Ok(steady) if rejected.contains(&(suite, &steady.content)) => {
                    "it was rejected in a review".to_owned()
                }
                Ok(steady) => {
                    finds[index].gain = steady.gain.clone();
                    confirmed[index] = Some(steady);
                    continue;
                }
                Err(reason) => reason,
            };
            finds[index].gain.clear();
            proposal.dropped.push(dropped(survey, &finds[index].input, &reason));
        }
    };
    drop(pairs);

    let drafts: Vec<_> = (chosen.iter())
        .map(|(index, gain)| {
            (
                confirmed[*index].as_ref().expect("it was chosen"),
                Naming::Ideas(goal.name_ideas(gain)),
            )
        })
        .collect();
    proposal.left_out = roaring::MultiOps::union(finds.iter().map(|find| &find.gain));
    for ((index, gain), made) in chosen.into_iter().zip(suggestions_of(subjects, &drafts)?) {
        proposal.left_out -= &finds[index].gain;
        match made {
            Ok(mut suggestion) => {
                goal.describe(&gain, &mut suggestion);
                proposal.suggestions.push((suggestion, gain));
            }
            Err(reason) => proposal.dropped.push(dropped(survey, &finds[index].input, &reason)),
        }
    }
    Ok(proposal)
}

pub fn dropped(survey: &Survey, input: &Input, reason: &str) -> Dropped {
    Dropped {
        suite: survey.subjects.all[input.seed.subject].name.clone(),
        input: Content(input.bytes.clone()),
        reason: reason.lines().next().unwrap_or_default().to_owned(),
    }
}
