//! The search: rounds of edits under coverage feedback.
//!
//! A round's inputs are all made before any runs, and their results are taken in order. So the
//! seed fixes the outcome, however many workers there are and whichever is faster.

mod budget;
mod corpus;
mod finds;
mod frontier;
mod proposer;
mod refine;
mod repairs;

use std::sync::Arc;

use anyhow::Result;
use goldcov::tool::protocol::Checks;

use super::findings::Breakers;
use super::run::WorkerPool;
use super::subject::Input;
use super::survey::Survey;
use super::trial::{Trial, TrialOutcome};
use crate::model::report::FindingKind;
use crate::model::run::{Hits, Regions};
use crate::support::parallel::map_with;
pub use budget::{Budget, Clock};
use corpus::Corpus;
pub use corpus::Rank;
pub use finds::{Find, Finds};
pub use proposer::{Proposer, ROUND};
pub use refine::Tested;
use refine::{Refiner, Shrunk};
use repairs::Repairs;

/// A validator that is a program gets each input that runs new code, and one in this many of the rest.
const PROGRAM_SAMPLE: usize = 16;

pub struct Searcher<'a, 'subjects> {
    survey: &'a Survey<'a>,
    pools: &'a mut [WorkerPool<'subjects>],
    pub clock: Clock<'a>,
    pub corpus: Corpus,
    pub proposer: Proposer<'a>,
    pub finds: Finds,
    pub repairs: Repairs,
    pub breakers: Breakers,
    /// Inputs that are never taken as finds.
    pub rejected: &'a [Input],
}

impl<'a, 'subjects> Searcher<'a, 'subjects> {
    pub fn new(
        survey: &'a Survey,
        pools: &'a mut [WorkerPool<'subjects>],
        wanted: &Regions,
        budget: Budget<'a>,
        seed: u64,
    ) -> Self {
        let code = survey.subjects.code;
        let (mut corpus, mut proposer) =
            (Corpus::new(code.run.regions.len()), Proposer::new(code, seed));
        for fixture in &survey.fixtures {
            // With no fixtures, the empty input is a candidate like any other.
            if fixture.input.seed.is_stand_in {
                corpus.add(fixture.input.clone(), &Vec::new(), fixture.erred);
                proposer.queue.push_back(fixture.input.clone());
            } else {
                corpus.add(fixture.input.clone(), &fixture.trial.hits, fixture.erred);
            }
        }
        for pool in &mut *pools {
            pool.runs = 0;
        }
        let (finds, breakers) = (Finds::of(wanted - &corpus.reached), Breakers::default());
        Self {
            survey,
            pools,
            clock: Clock::start(budget),
            corpus,
            proposer,
            finds,
            repairs: Repairs::default(),
            breakers,
            rejected: &[],
        }
    }

    pub fn runs(&self) -> u64 {
        self.pools.iter().map(|pool| pool.runs).sum()
    }

    /// What these inputs run is no longer looked for. They are still a start for others.
    pub fn decline(&mut self, inputs: &[Input]) -> Result<()> {
        let trials =
            map_with(self.pools, inputs, |pool, input| pool.probe(input, self.survey.timeout))?;
        for (input, trial) in
            inputs.iter().zip(trials).filter(|(_, trial)| trial.outcome.is_sound())
        {
            let erred = self.survey.is_error(input, &trial.outcome);
            self.finds.decline(&trial.hits, erred);
            if !self.survey.subjects.all[input.seed.subject].runs_commands() {
                self.corpus.add(input.clone(), &trial.hits, erred);
            }
        }
        Ok(())
    }

    /// Runs `inputs` and as many of its own as make a round. Returns the sound ones, with those that were
    /// shrunk in both forms.
    pub fn round(&mut self, mut inputs: Vec<Input>) -> Result<Vec<Tested>> {
        self.proposer.fill(&mut inputs, &self.corpus, &self.finds, &mut self.repairs);
        inputs.retain(|input| {
            self.rejected
                .iter()
                .all(|old| old.bytes.trim_ascii_end() != input.bytes.trim_ascii_end())
        });
        let numbered: Vec<_> = inputs.into_iter().enumerate().collect();
        let (survey, clock, corpus) = (self.survey, self.clock, &self.corpus);
        let tried = map_with(self.pools, &numbered, |pool, (index, input)| {
            if clock.is_out_of_time() {
                return Ok(None);
            }
            let mut trial = pool.probe(input, survey.timeout)?;
            let is_cheap = survey.subjects.all[input.seed.subject].checks() != Checks::Programs;
            if is_cheap
                || index % PROGRAM_SAMPLE == 0
                || !corpus.new_regions(&trial.hits).is_empty()
            {
                trial = pool.validate(input, trial)?;
            }
            Ok(Some((survey.is_error(input, &trial.outcome), trial)))
        })?;

        // The inputs that ran something new, each with the regions that no earlier one of this round did.
        let (mut sound, mut novel, mut claimed) = (Vec::new(), Vec::new(), Regions::new());
        for ((_, input), tried) in numbered.into_iter().zip(tried) {
            let Some((erred, trial)) = tried else { continue };
            self.corpus.note(&trial.hits);
            self.breakers.note(survey, &input, &trial);
            if !trial.outcome.is_sound() {
                self.learn_from_unsound(input, &trial);
                continue;
            }
            let new =
                self.corpus.new_regions(&trial.hits) | self.finds.worth_finding(&trial.hits, erred);
            let tested = Tested { input, trial, erred };
            if erred {
                self.repairs.consider(survey, &tested, &self.finds.gain(&tested.trial.hits));
            }
            if !new.is_subset(&claimed) {
                let own = new - &claimed;
                claimed |= &own;
                novel.push((tested, own));
                continue;
            }
            if new.is_empty() {
                self.corpus.add_if_stepping_stone(&tested.input, &tested.trial.hits, erred);
            }
            sound.push(tested);
        }
        Ok([self.shrink_and_keep(novel, &claimed)?, sound].concat())
    }

    fn learn_from_unsound(&mut self, input: Input, trial: &Trial) {
        match trial.outcome {
            // The assertion may only say that such an input belongs in another folder.
            TrialOutcome::Broke(FindingKind::Assertion, _) => {
                let new =
                    self.finds.worth_finding(&trial.hits, !self.survey.is_with_errors(&input.seed));
                if !new.is_empty()
                    && let Some(opposite) = self.survey.opposites(&input.seed).first()
                    && self.proposer.may_move(&new)
                {
                    self.proposer
                        .queue
                        .push_front(Input { seed: Arc::clone(&opposite.seed), ..input });
                }
            }
            // What lies behind it may be sound.
            TrialOutcome::Broke(FindingKind::Validator, _)
                if !self.corpus.new_regions(&trial.hits).is_empty() =>
            {
                self.corpus.add(input, &trial.hits, true);
            }
            _ => {}
        }
    }

    fn shrink_and_keep(
        &mut self,
        novel: Vec<(Tested, Regions)>,
        claimed: &Regions,
    ) -> Result<Vec<Tested>> {
        let unseen = |hits: &Hits| (self.corpus.new_regions(hits) - claimed).min();
        let refiner = Refiner {
            survey: self.survey,
            clock: self.clock,
            wanted: &self.finds.wanted,
            rejected: self.rejected,
            unseen: &unseen,
        };
        let shrunk =
            map_with(self.pools, &novel, |pool, (tested, own)| refiner.refine(pool, tested, own))?;
        let mut kept = Vec::new();
        for (shrunk, (original, _)) in shrunk.into_iter().zip(novel) {
            kept.push(self.keep(shrunk));
            // It has more context than its shrunk form, and may run what another input claimed and lost.
            if self.corpus.new_regions(&original.trial.hits).is_empty() {
                self.corpus.add_if_stepping_stone(
                    &original.input,
                    &original.trial.hits,
                    original.erred,
                );
            } else {
                self.proposer.queue.push_front(original.input.clone());
            }
            kept.push(original);
        }
        Ok(kept)
    }

    fn keep(&mut self, Shrunk { tested, refusal, leads }: Shrunk) -> Tested {
        for lead in leads {
            self.proposer.queue.push_front(lead);
        }
        let (input, hits, erred) = (tested.input.clone(), &tested.trial.hits, tested.erred);
        self.corpus.add(input.clone(), hits, erred);
        let gain = self.finds.gain(hits);
        match refusal {
            Some(reason) => {
                if self.finds.turn_away(&self.finds.worth_finding(hits, erred)) {
                    self.finds.refused.push((input, reason));
                }
            }
            None if gain.is_empty() => {}
            None => {
                if !erred {
                    self.repairs.settle(&gain);
                } else if !gain.is_subset(&self.finds.entered) {
                    self.repairs.add(self.survey, &tested, &gain - &self.finds.entered);
                }
                self.finds.add(Find { input, gain, status: tested.trial.outcome.status(), erred });
            }
        }
        tested
    }
}
