//! Searching for inputs that enter gaps.

use std::cmp::Reverse;

use anyhow::Result;
use roaring::MultiOps;

use super::propose::{Goal, NameIdeas, dropped, propose};
use super::search::Searcher;
use super::session::{Progress, Session};
use super::subject::Input;
use super::survey::Survey;
use super::trial::Trial;
use crate::analysis::gaps::{self, GapWithRegions};
use crate::model::report::{GapSearch, OpenGap, Reach, Search, Suggestion};
use crate::model::run::{Regions, regions_hit};

pub struct Gaps<'a> {
    /// The regions that need no input.
    pub done: &'a Regions,
    /// The gaps to enter, out of those that `done` leaves.
    pub aimed_at: &'a [GapWithRegions],
    /// Whether the user has named them, so that an earlier rejection does not end the search for one.
    pub are_named: bool,
}

impl Gaps<'_> {
    pub fn wanted(&self) -> Regions {
        self.aimed_at.iter().map(|found| &found.regions).union()
    }

    /// Returns the search, and what it showed of each gap that was aimed at.
    pub fn search(&self, session: &Session) -> Result<(Search, Vec<GapSearch>)> {
        let wanted = self.wanted();
        let mut pools = session.pools();
        let survey = Survey::take(session.subjects, &mut pools)?;
        let mut searcher =
            Searcher::new(&survey, &mut pools, &wanted, session.budget, session.seed);
        searcher.rejected = session.rejected;
        if !self.are_named {
            searcher.decline(session.rejected)?;
        }
        let (declined, enough) =
            (searcher.finds.entered.clone(), self.enough() & &searcher.finds.wanted);
        while !searcher.corpus.inputs.is_empty()
            && !searcher.clock.is_spent(searcher.runs())
            && (!enough.is_subset(&searcher.finds.entered) || searcher.repairs.have_tries_left())
        {
            searcher.round(Vec::new())?;
            let entered = self
                .aimed_at
                .iter()
                .filter(|found| !found.regions.is_disjoint(&searcher.finds.entered));
            (session.report)(Progress {
                elapsed: searcher.clock.elapsed(),
                runs: searcher.runs(),
                done: entered.count(),
            });
        }
        let mut search = session.summary(&searcher.clock, searcher.runs());
        let Searcher { corpus, finds, breakers, .. } = searcher;
        drop(pools);
        session.add_findings(&survey, breakers, &mut search)?;

        let proposal = propose(&survey, self, finds.all, session.max, session.rejected)?;
        let gained: Regions = proposal.suggestions.iter().map(|(_, gain)| gain).union();
        search.suggestions =
            proposal.suggestions.into_iter().map(|(suggestion, _)| suggestion).collect();
        search.dropped = proposal.dropped;
        search
            .dropped
            .extend(finds.refused.iter().map(|(input, reason)| dropped(&survey, input, reason)));
        search.regions_left_out = proposal.left_out.len();
        search.regions_rejected = declined.difference_len(&gained);
        let (code, entered) =
            (session.subjects.code, self.done | gained | proposal.left_out | declined);
        search.open =
            open_gaps(gaps::outside(&entered, code.run, code.sources), &wanted, &corpus.visits);
        let evidence = self.aimed_at.iter().map(|found| GapSearch {
            runs: runs_at_guard(found, &corpus.visits),
            entered: !found.regions.is_disjoint(&corpus.reached)
                || found.regions.min().is_some_and(|id| corpus.visits[id as usize] > 0),
        });
        Ok((search, evidence.collect()))
    }

    /// Low-value code is taken where it comes. It is a reason to go on only if it panics, or is all there is.
    fn enough(&self) -> Regions {
        let worthwhile = self
            .aimed_at
            .iter()
            .filter(|found| found.gap.reach != Reach::LowValue || found.only_panics);
        let enough: Regions = worthwhile.map(|found| &found.regions).union();
        if enough.is_empty() { self.wanted() } else { enough }
    }

    /// The gaps that have some of `gain`, first the one that it is most about.
    fn entered_by(&self, gain: &Regions) -> Vec<&GapWithRegions> {
        let mut entered: Vec<_> =
            self.aimed_at.iter().filter(|found| !found.regions.is_disjoint(gain)).collect();
        entered.sort_by_key(|found| {
            (found.gap.behind.is_some(), Reverse(found.regions.intersection_len(gain)))
        });
        entered
    }
}

impl Goal for Gaps<'_> {
    /// The trial has the validators too, and what only they run is not checked by the golden.
    fn gain(&self, _: &Input, trial: &Trial, expected: &Regions) -> Result<Regions> {
        Ok(regions_hit(&trial.hits) & expected)
    }

    fn name_ideas(&self, gain: &Regions) -> NameIdeas {
        self.entered_by(gain).first().map(|found| NameIdeas::of_gap(found)).unwrap_or_default()
    }

    fn describe(&self, gain: &Regions, suggestion: &mut Suggestion) {
        let entered = self.entered_by(gain);
        suggestion.regions = gain.len();
        suggestion.regions_by_gap =
            entered.iter().map(|found| found.regions.intersection_len(gain)).collect();
        suggestion.gaps = entered.into_iter().map(|found| found.gap.clone()).collect();
    }
}

/// Those of `gaps` that were wanted and are worth a test, the ones that inputs came near to first.
fn open_gaps(gaps: Vec<GapWithRegions>, wanted: &Regions, visits: &[u64]) -> Vec<OpenGap> {
    let mut open = Vec::new();
    for found in gaps {
        if found.gap.reach != Reach::LowValue && !found.regions.is_disjoint(wanted) {
            open.push(OpenGap { runs_at_guard: runs_at_guard(&found, visits), gap: found.gap });
        }
    }
    open.sort_by_key(|open| open.runs_at_guard == 0);
    open
}

/// `visits` says for each region how many runs ran it.
fn runs_at_guard(found: &GapWithRegions, visits: &[u64]) -> u64 {
    let nearest = found.approach.first().into_iter().flatten();
    nearest.map(|&id| visits[id as usize]).max().unwrap_or(0)
}
