//! Checking a waiting suggestion again, after its name or its input has been edited.

use anyhow::{Result, anyhow, bail};

use super::gap_goal::Gaps;
use super::mutants::{Catches, Mutants};
use super::propose::{Confirmer, Goal, Naming, suggestions_of};
use super::run::{Subjects, WorkerPool};
use super::survey::Survey;
use super::{findings, subject::Input};
use crate::analysis::gaps;
use crate::model::report::Suggestion;
use crate::model::run::regions_hit;

#[derive(Default)]
pub struct Edit {
    pub name: Option<String>,
    pub input: Option<Vec<u8>>,
}

/// The suggestion as it is after `edit`. `mutants` are those that it caught, if any.
pub fn recheck(
    subjects: &Subjects,
    old: &Suggestion,
    edit: &Edit,
    mutants: Option<&Mutants>,
) -> Result<Suggestion> {
    let Some(input) = subjects.input_of(old) else {
        bail!("{} no longer takes inputs beside {}. Search again", old.suite, old.beside);
    };
    let input =
        Input::of_file(input.seed.subject, &old.beside, edit.input.clone().unwrap_or(input.bytes));
    let mut pools = [(); 2].map(|()| WorkerPool::new(subjects, &[]));
    let survey = Survey::of_no_fixtures(subjects);
    let trial = pools[0].check(&input, survey.timeout)?;
    if let Some(message) = findings::message(subjects.code, &trial) {
        bail!("it cannot be a fixture: {message}");
    }

    let code = subjects.code;
    let ran = regions_hit(&trial.hits);
    // One that adds nothing to the coverage was made for what no golden test runs.
    let done =
        if ran.is_subset(&code.run.covered()) { code.run.golden() } else { code.run.covered() };
    let gaps = Gaps {
        done: &done,
        aimed_at: &gaps::outside(&done, code.run, code.sources),
        are_named: false,
    };
    let catches = mutants.map(|mutants| Catches::new(mutants, &survey)).transpose()?;
    let (goal, expected): (&dyn Goal, _) = match catches.as_ref().zip(mutants) {
        Some((catches, mutants)) => (catches, mutants.all()),
        None => (&gaps, ran - &done),
    };

    let refused = |reason| anyhow!("it cannot be a fixture: {reason}");
    let confirmed = Confirmer { survey: &survey, goal }
        .confirm(&mut pools, input, None, &expected)?
        .map_err(refused)?;
    let name = Naming::Given(edit.name.clone().unwrap_or_else(|| old.name.clone()));
    let mut new = suggestions_of(subjects, &[(&confirmed, name)])?.remove(0).map_err(refused)?;
    goal.describe(&confirmed.gain, &mut new);
    Ok(new)
}
