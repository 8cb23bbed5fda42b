//! Searching for inputs whose output differs under a missed mutant.

mod hunt;
mod quarry;
mod switchboard;

use std::collections::HashMap;
use std::sync::Mutex;

use anyhow::Result;

use super::launcher::Launcher;
use super::propose::{Goal, NameIdeas, Proposal, propose};
use super::run::Subjects;
use super::search::{Searcher, Tested};
use super::session::{Progress, Session};
use super::subject::Input;
use super::survey::Survey;
use super::trial::Trial;
use crate::model::report::{HuntOutcome, HuntedMutant, Search, Suggestion};
use crate::model::run::Regions;
use crate::support::parallel::map_with;
use crate::verify::{MissedBuild, MissedMutant};
use hunt::Hunt;
use quarry::{Quarry, State};
use switchboard::Switchboard;

/// Once all are caught, how many more rounds may find a catch that gives no error.
const ROUNDS_TO_IMPROVE: usize = 16;
/// To be confirmed, a hang gets this many times as long as in the search.
const HANG_FACTOR: u32 = 5;

/// The mutants to catch, and the build that has them.
pub struct Mutants<'a> {
    launcher: Launcher<'a>,
    missed: &'a [MissedMutant],
    /// How many switches that build has.
    switches: usize,
}

/// Confirms catches, in processes that have run nothing else.
pub struct Catches<'a> {
    mutants: &'a Mutants<'a>,
    survey: &'a Survey<'a>,
    board: Mutex<Switchboard<'a>>,
    /// By subject and input.
    known: Mutex<HashMap<(usize, Vec<u8>), Regions>>,
}

impl<'a> Mutants<'a> {
    pub fn new(subjects: &Subjects<'a>, build: &'a MissedBuild) -> Self {
        let launcher = Launcher {
            executor: build.executor,
            binaries: build.binaries,
            decoder: None,
            ..subjects.launcher.clone()
        };
        Self { launcher, missed: build.missed, switches: build.switches }
    }

    pub fn all(&self) -> Regions {
        (0..self.missed.len() as u32).collect()
    }

    pub fn search(&self, session: &Session) -> Result<Search> {
        let mut pools = session.pools();
        let survey = Survey::take(session.subjects, &mut pools)?;
        let mut hunt = Hunt::new(&survey, self, &session.subjects.seeds, session.seed)?;
        let fixtures = survey.fixtures.iter().filter(|fixture| !fixture.input.seed.is_stand_in);
        let fixtures = fixtures.map(|fixture| Tested {
            input: fixture.input.clone(),
            trial: fixture.trial.clone(),
            erred: fixture.erred,
        });
        hunt.start_from(&fixtures.collect::<Vec<_>>(), |input| State::ByFixture(input.clone()))?;
        let mut rejected = map_with(&mut pools, session.rejected, |pool, input| {
            let trial = pool.probe(input, survey.timeout)?;
            Ok(Tested {
                input: input.clone(),
                erred: survey.is_error(input, &trial.outcome),
                trial,
            })
        })?;
        rejected.retain(|tested| tested.trial.outcome.is_sound());
        hunt.start_from(&rejected, |_| State::ByRejected)?;

        // It wants no region, but goes on finding them: a new one is a new sort of input.
        let mut searcher =
            Searcher::new(&survey, &mut pools, &Regions::new(), session.budget, session.seed);
        hunt.queue_values(&mut searcher);
        let (runs_before, mut spare_rounds) = (hunt.runs(), 0..ROUNDS_TO_IMPROVE);
        let runs = |searcher: &Searcher, hunt: &Hunt| searcher.runs() + hunt.runs() - runs_before;
        while !searcher.corpus.inputs.is_empty() && !searcher.clock.is_spent(runs(&searcher, &hunt))
        {
            let open = hunt.those(Quarry::is_open).len() as usize;
            if open == 0
                && (hunt.those(Quarry::may_improve).is_empty() || spare_rounds.next().is_none())
            {
                break;
            }
            (session.report)(Progress {
                elapsed: searcher.clock.elapsed(),
                runs: runs(&searcher, &hunt),
                done: self.missed.len() - open,
            });
            let aimed = hunt.aim(&mut searcher);
            hunt.try_inputs(&searcher.round(aimed)?, searcher.clock)?;
        }
        let mut search = session.summary(&searcher.clock, runs(&searcher, &hunt));
        session.add_findings(&survey, searcher.breakers, &mut search)?;

        let proposal = propose(
            &survey,
            &Catches::new(self, &survey)?,
            hunt.finds()?,
            session.max,
            session.rejected,
        )?;
        search.mutants = (0..)
            .zip(&hunt.quarry)
            .map(|(index, quarry)| self.describe(index, quarry, &proposal))
            .collect();
        search.suggestions =
            proposal.suggestions.into_iter().map(|(suggestion, _)| suggestion).collect();
        search.dropped = proposal.dropped;
        Ok(search)
    }

    fn describe(&self, index: u32, quarry: &Quarry, proposal: &Proposal) -> HuntedMutant {
        let suggested = proposal.suggestions.iter().find(|(_, gain)| gain.contains(index));
        let (outcome, by) = match (&quarry.state, suggested) {
            (_, Some((suggestion, _))) => (HuntOutcome::Caught, Some(suggestion.fixture.clone())),
            (State::ByFixture(input), _) => {
                (HuntOutcome::AlreadyCaught, Some(input.seed.path.clone()))
            }
            (State::ByRejected, _) => (HuntOutcome::Rejected, None),
            _ if proposal.left_out.contains(index) => (HuntOutcome::LeftOut, None),
            _ => (HuntOutcome::Open, None),
        };
        let mutant = self.missed[index as usize].mutant.clone();
        HuntedMutant {
            mutant,
            outcome,
            by,
            runs: quarry.runs,
            runs_differing: quarry.runs_differing,
        }
    }
}

impl<'a> Catches<'a> {
    pub fn new(mutants: &'a Mutants, survey: &'a Survey) -> Result<Self> {
        let board = Mutex::new(Switchboard::new(survey.subjects, mutants, &[])?);
        Ok(Self { mutants, survey, board, known: Mutex::default() })
    }
}

impl Goal for Catches<'_> {
    fn gain(&self, input: &Input, _: &Trial, expected: &Regions) -> Result<Regions> {
        let (mut board, mut known) = (self.board.lock().unwrap(), self.known.lock().unwrap());
        let key = (input.seed.subject, input.fixture(None));
        if let Some(caught) = known.get(&key) {
            return Ok(caught & expected);
        }
        let (timeout, mut caught) = (self.survey.timeout * HANG_FACTOR, Regions::new());
        let status = board.probe(input, &Regions::new(), timeout)?.0.status();
        if let Some(baseline) = board.baseline(input, status, timeout)? {
            for index in expected {
                board.pool.fresh();
                caught |= board.culprits(&baseline, &Regions::from([index]))?.alone;
            }
        }
        known.insert(key, caught.clone());
        Ok(caught)
    }

    fn name_ideas(&self, gain: &Regions) -> NameIdeas {
        gain.min()
            .map(|index| NameIdeas::of_mutant(&self.mutants.missed[index as usize].mutant))
            .unwrap_or_default()
    }

    fn describe(&self, gain: &Regions, suggestion: &mut Suggestion) {
        suggestion.mutants =
            gain.iter().map(|index| self.mutants.missed[index as usize].mutant.clone()).collect();
    }
}
