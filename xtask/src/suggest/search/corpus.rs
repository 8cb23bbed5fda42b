//! The inputs worth editing further, and what has been seen so far.

use fastrand::Rng;

use crate::model::run::{Hits, RegionId, Regions};
use crate::suggest::edits::cost;
use crate::suggest::subject::Input;

/// How many of the smallest inputs are remembered for each region.
const HOLDERS: usize = 6;
/// Past this, only new regions get in, so that memory stays bounded.
const MAX_STONES: usize = 20_000;
const MAX_STONE_BYTES: usize = 1024;

/// An input that is this many times more work than most is edited less often, in proportion.
const COSTLY: u64 = 8;

pub struct Corpus {
    pub inputs: Vec<Input>,
    /// An input that gives no error is better than any that does.
    ranks: Vec<Rank>,
    /// How many regions each ran, repeats included. Unlike its time, that is the same in every search.
    work: Vec<u64>,
    /// The sum of their logarithms.
    total_log_work: u64,
    /// The regions that some sound input has run.
    pub reached: Regions,
    /// Those that one has run with no error.
    pub reached_cleanly: Regions,
    /// By region: a bit for each magnitude of count that it has had.
    magnitudes: Vec<u8>,
    /// By region: the inputs that run it, best first.
    holders: Vec<Vec<u32>>,
    /// By region: in how many runs it ran.
    pub visits: Vec<u64>,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Rank {
    pub erred: bool,
    cost: usize,
}

impl Rank {
    pub fn of(input: &Input, erred: bool) -> Self {
        Self { erred, cost: cost(&input.bytes) }
    }

    fn is_much_better_than(self, other: Self) -> bool {
        Self { cost: self.cost * 4, ..self } < Self { cost: other.cost * 3, ..other }
    }
}

impl Corpus {
    pub fn new(regions: usize) -> Self {
        Self {
            inputs: Vec::new(),
            ranks: Vec::new(),
            work: Vec::new(),
            total_log_work: 0,
            reached: Regions::new(),
            reached_cleanly: Regions::new(),
            magnitudes: vec![0; regions],
            holders: vec![Vec::new(); regions],
            visits: vec![0; regions],
        }
    }

    pub fn note(&mut self, hits: &Hits) {
        for &(id, _) in hits {
            self.visits[id as usize] += 1;
        }
    }

    /// The regions of `hits` that no input has run.
    pub fn new_regions(&self, hits: &Hits) -> Regions {
        hits.iter().map(|(id, _)| *id).filter(|&id| self.magnitudes[id as usize] == 0).collect()
    }

    /// Keeps a short input that runs some region a new number of times, or is a better way to a rare
    /// one. Either may be a step towards a gap.
    pub fn add_if_stepping_stone(&mut self, input: &Input, hits: &Hits, erred: bool) {
        if input.bytes.len() > MAX_STONE_BYTES || self.inputs.len() >= MAX_STONES {
            return;
        }
        let own = Rank::of(input, erred);
        let is_better = |&(id, count): &(RegionId, u64)| {
            let holders = &self.holders[id as usize];
            self.magnitudes[id as usize] & magnitude(count) == 0
                || holders.len() < 2
                || own.is_much_better_than(self.ranks[holders[0] as usize])
        };
        if hits.iter().any(is_better) {
            self.add(input.clone(), hits, erred);
        }
    }

    pub fn add(&mut self, input: Input, hits: &Hits, erred: bool) {
        let (index, own) = (self.inputs.len() as u32, Rank::of(&input, erred));
        self.inputs.push(input);
        self.ranks.push(own);
        let work = hits.iter().fold(1u64, |work, (_, count)| work.saturating_add(*count));
        self.work.push(work);
        self.total_log_work += u64::from(work.ilog2());
        for &(id, count) in hits {
            self.magnitudes[id as usize] |= magnitude(count);
            self.reached.insert(id);
            if !erred {
                self.reached_cleanly.insert(id);
            }
            let holders = &mut self.holders[id as usize];
            holders
                .insert(holders.partition_point(|&other| self.ranks[other as usize] <= own), index);
            holders.truncate(HOLDERS);
        }
    }

    /// An input that gives no error, if there is any.
    pub fn any_clean(&self, rng: &mut Rng) -> Option<&Input> {
        let id =
            self.reached_cleanly.select(rng.u32(..self.reached_cleanly.len().max(1) as u32))?;
        let holders = &self.holders[id as usize];
        let clean = holders.partition_point(|&index| !self.ranks[index as usize].erred);
        Some(&self.inputs[holders[rng.usize(..clean.max(1))] as usize])
    }

    /// The inputs that run a region, best first.
    pub fn holders(&self, id: RegionId) -> impl Iterator<Item = &Input> {
        self.holders[id as usize].iter().map(|&index| &self.inputs[index as usize])
    }

    pub fn holder(&self, id: RegionId, rng: &mut Rng) -> Option<&Input> {
        let holders = &self.holders[id as usize];
        let index = *holders.get(rng.usize(..holders.len().max(1)))? as usize;
        let usual: u64 = 1 << (self.total_log_work / self.inputs.len() as u64);
        let excess = self.work[index] / usual.saturating_mul(COSTLY);
        // By the square, since a deep input's output often grows so too.
        if rng.u64(..=excess.saturating_mul(excess).min(1000)) == 0 {
            Some(&self.inputs[index])
        } else {
            None
        }
    }

    /// Mostly an input for a region that few runs have reached, where there is most left to find.
    pub fn any(&self, rng: &mut Rng) -> &Input {
        let some_region = |_| self.reached.select(rng.u32(..self.reached.len().max(1) as u32));
        let rarest = (0..4).filter_map(some_region).min_by_key(|&id| self.visits[id as usize]);
        let rare = rarest.filter(|_| rng.u8(..3) > 0).and_then(|id| self.holder(id, rng));
        rare.unwrap_or_else(|| {
            let cheaper = (0..2)
                .map(|_| rng.usize(..self.inputs.len()))
                .min_by_key(|&index| self.ranks[index].cost);
            &self.inputs[cheaper.expect("two were drawn")]
        })
    }
}

fn magnitude(count: u64) -> u8 {
    1 << [1, 2, 3, 7, 15, 63, 255].partition_point(|&limit| limit < count)
}
