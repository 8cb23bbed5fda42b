//! Gaps: what never ran, why not, and which fixture comes nearest. A function of a run and its sources.

mod approach;
mod calls;
mod candidates;
mod describe;
mod evidence;
mod grouping;
mod links;
mod marked_source;
mod region_map;

use std::cmp::Reverse;
use std::sync::Arc;

use rayon::prelude::*;

use crate::model::report::{Gap, Reach};
use crate::model::run::{RegionId, Regions, Run};
use crate::model::span::Span;
use crate::workspace::sources::Sources;
pub use candidates::{Ranking, labels};
pub use describe::values_to_try;
use describe::{ProjectFacts, gaps_of_file};
pub use evidence::Evidence;
pub use marked_source::gaps_of_marked_source;

/// A gap, with what a search for an input needs to know of it.
pub struct GapWithRegions {
    pub gap: Gap,
    pub regions: Regions,
    /// Sets of regions that lead to its guard, the nearest first.
    pub approach: Arc<Vec<Vec<RegionId>>>,
    /// The values to try, as they would stand in an input.
    pub values: Vec<Vec<u8>>,
    /// An index into [`Run::files`].
    pub file: usize,
    /// Whether all that its code does is to panic.
    pub only_panics: bool,
    /// Whether it has no code of its own, as the missing `else` of an `if` has not.
    pub is_empty: bool,
    /// All of the code that its cause keeps from running.
    extent: Span,
    /// The variant that its arm matches.
    variant: Option<String>,
}

/// The code that no test runs, the most rewarding first.
pub fn uncovered(run: &Run, sources: &Sources) -> Vec<GapWithRegions> {
    outside(&run.covered(), run, sources)
}

/// The code that some test runs but no golden test does.
pub fn not_golden(run: &Run, sources: &Sources) -> Vec<GapWithRegions> {
    if run.tests.is_empty() {
        return Vec::new();
    }
    let (covered, others) = (run.covered(), Ranking::of_other_tests(run));
    let mut gaps = outside(&run.golden(), run, sources);
    gaps.retain(|found| !found.regions.is_disjoint(&covered));
    for found in &mut gaps {
        found.gap.tests = labels(&others.of(&found.regions.iter().collect::<Vec<_>>()));
    }
    gaps
}

/// The gaps that are left when only `live` counts as having run.
pub fn outside(live: &Regions, run: &Run, sources: &Sources) -> Vec<GapWithRegions> {
    let facts = ProjectFacts::new(run, sources);
    let of_file = |(index, file)| gaps_of_file(&facts, index, sources.of(file), live);
    let mut gaps: Vec<_> = run.files.par_iter().enumerate().flat_map_iter(of_file).collect();
    gaps.sort_by_cached_key(rank);
    links::link(&mut gaps, run, sources);
    gaps.sort_by_cached_key(rank);
    gaps
}

/// Lower is more rewarding. A gap behind another is counted in that one's gain, so it does not compete with it.
fn rank(found: &GapWithRegions) -> impl Ord + use<> {
    let gap = &found.gap;
    let has_no_lead = gap.reach == Reach::Input && gap.candidates.is_empty();
    (
        gap.reach,
        gap.generated,
        has_no_lead,
        gap.behind.is_some(),
        Reverse(gap.gain),
        found.file,
        found.extent.start,
    )
}
