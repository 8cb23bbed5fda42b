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
mod try_input;
mod workers;

use std::time::Duration;

use anyhow::Result;

use crate::analysis::gaps::{self, GapWithRegions};
use crate::model::report::{OpenGap, Reach, Search};
use crate::model::run::{Regions, Run};
use crate::workspace::sources::Sources;
use frontier::Frontier;
pub use search::{Budget, Progress};
pub use try_input::try_input;
pub use workers::SearchSuites;
use workers::WorkerPool;

/// What to search for.
pub struct Aim<'a> {
    /// The regions that need no input.
    pub done: &'a Regions,
    /// The gaps to enter, out of those that `done` leaves.
    pub gaps: &'a [GapWithRegions],
    pub max: usize,
    pub seed: u64,
}

pub fn suggest(
    suites: &SearchSuites,
    run: &Run,
    sources: &Sources,
    aim: &Aim,
    budget: &Budget,
    report: impl Fn(Progress),
) -> Result<Search> {
    let wanted: Regions = roaring::MultiOps::union(aim.gaps.iter().map(|found| &found.regions));
    // Low-value code is taken where it comes. It is a reason to go on only if it panics, or is all there is.
    let worthwhile =
        aim.gaps.iter().filter(|found| found.gap.reach != Reach::LowValue || found.only_panics);
    let mut enough: Regions = roaring::MultiOps::union(worthwhile.map(|found| &found.regions));
    if enough.is_empty() {
        enough = wanted.clone();
    }
    let seeds = seeds::load(suites, run)?;
    let of_suite = |suite| seeds.iter().filter(move |seed| seed.seed.suite == suite);
    let warm_up: Vec<_> = (0..suites.all.len())
        .map(|suite| of_suite(suite).next().map(|seed| seed.fixture(None)).unwrap_or_default())
        .collect();
    let with_newline: Vec<_> = (0..suites.all.len())
        .map(|suite| {
            2 * of_suite(suite).filter(|seed| seed.bytes.ends_with(b"\n")).count()
                > of_suite(suite).count()
        })
        .collect();

    let mut pools: Vec<_> = (0..suites.jobs).map(|_| WorkerPool::new(suites, &warm_up)).collect();
    let search = search::Searcher::new(
        run,
        Frontier::new(run, sources),
        &mut pools,
        wanted.clone(),
        budget,
        aim.seed,
    );
    let harvest = search.run(seeds, suites.executor.options.timeout, &enough, report)?;
    drop(pools);

    let findings = findings::confirm(suites, run, harvest.breakers, harvest.timeout)?;
    let mut selection = select::select(
        suites,
        harvest.finds,
        aim.gaps,
        aim.max,
        &with_newline,
        harvest.timeout.max(Duration::from_secs(10)),
    )?;
    selection.dropped.extend(
        harvest.refused.iter().map(|(input, reason)| select::dropped(suites, input, reason)),
    );

    let entered = aim.done | &selection.gained | &selection.left_out;
    let open = open_gaps(gaps::outside(&entered, run, sources), &wanted, &harvest.visits);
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

/// Those of `gaps` that were wanted and are worth a test, the ones that inputs came near to first.
/// `visits` says for each region how many runs ran it.
fn open_gaps(gaps: Vec<GapWithRegions>, wanted: &Regions, visits: &[u64]) -> Vec<OpenGap> {
    let mut open = Vec::new();
    for found in gaps {
        if found.gap.reach != Reach::LowValue && !found.regions.is_disjoint(wanted) {
            let nearest = found.approach.first().into_iter().flatten();
            let runs_at_guard = nearest.map(|&id| visits[id as usize]).max().unwrap_or(0);
            open.push(OpenGap { gap: found.gap, runs_at_guard });
        }
    }
    open.sort_by_key(|open| open.runs_at_guard == 0);
    open
}
