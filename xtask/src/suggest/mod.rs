//! Searching for inputs that enter gaps, with the user's suites as the only way in.

mod corpus;
mod findings;
mod frontier;
mod mutate;
mod naming;
mod pieces;
mod refine;
mod search;
mod seeds;
mod select;
mod shrink;
mod single;
mod worker;

use std::time::Duration;

use anyhow::Result;

use crate::gaps::{self, Found};
use crate::report::{OpenGap, Reach, Search};
use crate::run::{Regions, Run};
use crate::sources::Sources;
use frontier::Frontier;
pub use search::{Budget, Progress};
pub use single::try_input;
use worker::Runner;
pub use worker::{Lab, Outcome};

/// What to search for.
pub struct Aim<'a> {
    /// The regions that need no input.
    pub done: &'a Regions,
    /// The gaps to enter, out of those that `done` leaves.
    pub gaps: &'a [Found],
    pub max: usize,
    pub seed: u64,
}

pub fn suggest(
    lab: &Lab,
    run: &Run,
    sources: &Sources,
    aim: &Aim,
    budget: &Budget,
    report: impl Fn(Progress),
) -> Result<Search> {
    let regions = |is: fn(&&Found) -> bool| -> Regions {
        roaring::MultiOps::union(aim.gaps.iter().filter(is).map(|found| &found.regions))
    };
    let wanted = regions(|_| true);
    // Dull code is taken where it comes, but only a gap that panics is a reason to go on.
    let enough =
        Some(regions(|found| found.gap.reach != Reach::Dull || found.gap.source.contains('!')))
            .filter(|some| !some.is_empty())
            .unwrap_or_else(|| wanted.clone());
    let seeds = seeds::load(lab, run)?;
    let of_suite = |suite| seeds.iter().filter(move |seed| seed.origin.suite == suite);
    let warm_up: Vec<_> = (0..lab.suites.len())
        .map(|suite| of_suite(suite).next().map(|seed| seed.fixture(None)).unwrap_or_default())
        .collect();
    let with_newline: Vec<_> = (0..lab.suites.len())
        .map(|suite| {
            2 * of_suite(suite).filter(|seed| seed.bytes.ends_with(b"\n")).count()
                > of_suite(suite).count()
        })
        .collect();

    let mut runners: Vec<_> = (0..lab.jobs).map(|_| Runner::new(lab, &warm_up)).collect();
    let search = search::Search::new(
        run,
        Frontier::new(run, sources),
        &mut runners,
        wanted.clone(),
        budget,
        aim.seed,
    );
    let harvest = search.run(seeds, lab.executor.options.timeout, &enough, report)?;
    drop(runners);

    let findings = findings::confirm(lab, run, harvest.breakers, harvest.timeout)?;
    let mut selection = select::select(
        lab,
        harvest.finds,
        aim.gaps,
        aim.max,
        &with_newline,
        harvest.timeout.max(Duration::from_secs(10)),
    )?;
    selection
        .dropped
        .extend(harvest.refused.iter().map(|(input, reason)| select::dropped(lab, input, reason)));

    let still_open =
        gaps::outside(&(aim.done | &selection.gained | &selection.left_out), run, sources)
            .into_iter();
    let open = still_open
        .filter(|found| found.gap.reach != Reach::Dull && !found.regions.is_disjoint(&wanted))
        .map(|found| {
            let runs_at_guard = found
                .approach
                .first()
                .into_iter()
                .flatten()
                .map(|&id| harvest.visits[id as usize])
                .max()
                .unwrap_or(0);
            OpenGap { gap: found.gap, runs_at_guard }
        });
    let mut open: Vec<_> = open.collect();
    open.sort_by_key(|open| open.runs_at_guard == 0);
    Ok(Search {
        seed: aim.seed,
        runs: harvest.runs,
        seconds: harvest.elapsed.as_secs_f64(),
        interrupted: budget.interrupted.load(std::sync::atomic::Ordering::Relaxed),
        findings,
        suggestions: selection.suggestions,
        dropped: selection.dropped,
        regions_left_out: selection.left_out.len(),
        open,
    })
}
