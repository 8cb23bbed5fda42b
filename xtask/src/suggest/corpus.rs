//! The inputs worth editing further, and what has been seen so far.

use fastrand::Rng;

use super::seeds::Input;
use super::shrink::cost;
use crate::model::run::{Hits, RegionId, Regions};

/// How many of the smallest inputs are remembered for each region.
const HOLDERS: usize = 6;
/// Past this, only new regions get in, so that memory stays bounded.
const MAX_STONES: usize = 20_000;
const MAX_STONE_BYTES: usize = 1024;

pub struct Corpus {
    pub inputs: Vec<Input>,
    costs: Vec<usize>,
    /// The regions that some sound input has run.
    pub reached: Regions,
    /// By region: a bit for each magnitude of count that it has had.
    magnitudes: Vec<u8>,
    /// By region: the inputs that run it, cheapest first.
    holders: Vec<Vec<u32>>,
    /// By region: in how many runs it ran.
    pub visits: Vec<u64>,
}

impl Corpus {
    pub fn new(regions: usize) -> Self {
        Self {
            inputs: Vec::new(),
            costs: Vec::new(),
            reached: Regions::new(),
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

    /// Keeps a short input that runs some region a new number of times, or is a shorter way to a rare
    /// one. Either may be a step towards a gap.
    pub fn add_if_stepping_stone(&mut self, input: Input, hits: &Hits) {
        if input.bytes.len() > MAX_STONE_BYTES || self.inputs.len() >= MAX_STONES {
            return;
        }
        let own = cost(&input.bytes);
        let is_better = |&(id, count): &(RegionId, u64)| {
            let holders = &self.holders[id as usize];
            self.magnitudes[id as usize] & magnitude(count) == 0
                || holders.len() < 2
                || own * 4 < self.costs[holders[0] as usize] * 3
        };
        if hits.iter().any(is_better) {
            self.add(input, hits);
        }
    }

    pub fn add(&mut self, input: Input, hits: &Hits) {
        let (index, own) = (self.inputs.len() as u32, cost(&input.bytes));
        self.inputs.push(input);
        self.costs.push(own);
        for &(id, count) in hits {
            self.magnitudes[id as usize] |= magnitude(count);
            self.reached.insert(id);
            let holders = &mut self.holders[id as usize];
            holders
                .insert(holders.partition_point(|&other| self.costs[other as usize] <= own), index);
            holders.truncate(HOLDERS);
        }
    }

    /// The inputs that run a region, cheapest first.
    pub fn holders(&self, id: RegionId) -> impl Iterator<Item = &Input> {
        self.holders[id as usize].iter().map(|&index| &self.inputs[index as usize])
    }

    pub fn holder(&self, id: RegionId, rng: &mut Rng) -> Option<&Input> {
        let holders = &self.holders[id as usize];
        Some(&self.inputs[*holders.get(rng.usize(..holders.len().max(1)))? as usize])
    }

    /// Mostly an input for a region that few runs have reached, where there is most left to find.
    pub fn any(&self, rng: &mut Rng) -> &Input {
        let some_region = |_| self.reached.select(rng.u32(..self.reached.len().max(1) as u32));
        let rarest = (0..4).filter_map(some_region).min_by_key(|&id| self.visits[id as usize]);
        let rare = rarest.filter(|_| rng.u8(..3) > 0).and_then(|id| self.holder(id, rng));
        rare.unwrap_or_else(|| {
            let cheaper = (0..2)
                .map(|_| rng.usize(..self.inputs.len()))
                .min_by_key(|&index| self.costs[index]);
            &self.inputs[cheaper.expect("two were drawn")]
        })
    }
}

fn magnitude(count: u64) -> u8 {
    1 << [1, 2, 3, 7, 15, 63, 255].partition_point(|&limit| limit < count)
}
