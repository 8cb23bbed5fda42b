//! Which tests to name for a region: the smallest and most specific ones that ran it.

use crate::model::run::{Outcome, RegionId, Regions, Run, Test};

/// How many are named.
pub const KEPT: usize = 3;
const NONE: u32 = u32::MAX;

/// For each region, the best few of some tests that ran it.
pub struct Ranking<'a> {
    /// Best first.
    tests: Vec<&'a Test>,
    /// Indices into `tests`, ascending and padded with [`NONE`].
    best: Vec<[u32; KEPT]>,
}

impl<'a> Ranking<'a> {
    pub fn of_golden_tests(run: &'a Run) -> Self {
        Self::new(run, run.tests.iter().filter(|test| test.golden))
    }

    pub fn of_other_tests(run: &'a Run) -> Self {
        Self::new(run, run.tests.iter().filter(|test| !test.golden))
    }

    /// Only those of `tests` that passed are ranked.
    fn new(run: &Run, tests: impl Iterator<Item = &'a Test>) -> Self {
        let mut tests: Vec<_> = tests.filter(|test| test.outcome == Outcome::Passed).collect();
        // An input file can be copied and edited, which a test function cannot as easily.
        tests.sort_by_cached_key(|test| {
            (
                test.fixture.is_none(),
                u128::from(test.size().unwrap_or(1).max(1)) * u128::from(test.regions.len()),
            )
        });
        let mut best = vec![[NONE; KEPT]; if tests.is_empty() { 0 } else { run.regions.len() }];
        let mut full = Regions::new();
        for (rank, test) in (0..).zip(&tests) {
            for id in &*test.output_regions() - &full {
                let slots = &mut best[id as usize];
                let free = slots.partition_point(|&slot| slot != NONE);
                slots[free] = rank;
                if free + 1 == KEPT {
                    full.insert(id);
                }
            }
        }
        Self { tests, best }
    }

    pub fn is_empty(&self) -> bool {
        self.tests.is_empty()
    }

    /// The best tests that ran any of `regions`.
    pub fn of(&self, regions: &[RegionId]) -> Vec<&'a Test> {
        let mut ranks: Vec<u32> = regions
            .iter()
            .filter_map(|&id| self.best.get(id as usize))
            .flatten()
            .copied()
            .filter(|&rank| rank != NONE)
            .collect();
        ranks.sort_unstable();
        ranks.dedup();
        ranks.into_iter().take(KEPT).map(|rank| self.tests[rank as usize]).collect()
    }

    /// The best tests of the first set that has any.
    pub fn nearest(&self, sets: &[Vec<RegionId>]) -> Vec<&'a Test> {
        sets.iter().map(|set| self.of(set)).find(|tests| !tests.is_empty()).unwrap_or_default()
    }
}

pub fn labels(tests: &[&Test]) -> Vec<String> {
    tests.iter().map(|test| test.label.clone()).collect()
}
