//! The guards at the edge of what inputs have reached, and what to try at each.

use std::collections::{BTreeSet, HashMap};

use fastrand::Rng;

use super::corpus::Corpus;
use crate::analysis::gaps;
use crate::model::report::Reach;
use crate::model::run::{RegionId, Regions, Run};
use crate::suggest::code::Code;
use crate::syntax::Word;
use crate::workspace::sources::{Source, Sources};

/// Literals within this many lines of a guard are likely to be about it.
const NEARBY_LINES: u32 = 25;

pub struct Frontier<'a> {
    run: &'a Run,
    sources: &'a Sources,
    /// By file, in the order of the source.
    words: Vec<Vec<Word>>,
    pub dictionary: Vec<Vec<u8>>,
    pub targets: Vec<Target>,
    /// How often each gap has been aimed at, by its first region.
    tries: HashMap<RegionId, u32>,
}

pub struct Target {
    key: RegionId,
    /// Regions that lead to its guard, and that some input runs.
    pub approach: Vec<RegionId>,
    pub values: Vec<Vec<u8>>,
    pub nearby: Vec<Vec<u8>>,
    weight: u32,
}

impl<'a> Frontier<'a> {
    pub fn new(Code { run, sources }: Code<'a>) -> Self {
        let words: Vec<_> = run
            .files
            .iter()
            .map(|file| sources.of(file).map(Source::words).unwrap_or_default())
            .collect();
        // A file with only types and constants has no regions, but may have the keywords.
        let others = sources
            .iter()
            .filter(|(path, _)| run.file(path).is_none())
            .flat_map(|(_, source)| source.words());
        let dictionary: BTreeSet<_> = words
            .iter()
            .flatten()
            .map(|word| word.bytes.clone())
            .chain(others.map(|word| word.bytes))
            .collect();
        Self {
            run,
            sources,
            words,
            dictionary: dictionary.into_iter().collect(),
            targets: Vec::new(),
            tries: HashMap::new(),
        }
    }

    /// The literals around a line of the run's file at this index.
    pub fn words_near(&self, file: usize, line: u32) -> Vec<Vec<u8>> {
        let words = &self.words[file];
        let from = words.partition_point(|word| word.at.line + NEARBY_LINES < line);
        let nearby = words[from..].iter().take_while(|word| word.at.line <= line + NEARBY_LINES);
        nearby.map(|word| word.bytes.clone()).collect()
    }

    /// Finds the gaps anew, and returns the indices of the targets that are seen for the first time.
    pub fn advance(&mut self, corpus: &Corpus, wanted: &Regions) -> Vec<usize> {
        let found = gaps::outside(&corpus.reached, self.run, self.sources);
        let leads_on: BTreeSet<_> = found
            .iter()
            .filter(|found| !found.regions.is_disjoint(wanted))
            .filter_map(|found| found.gap.behind.as_ref())
            .map(|place| (&place.file, place.line))
            .collect();
        let target = |found: &gaps::GapWithRegions| {
            let gap = &found.gap;
            // Code that other tests cover is worth a little too: the way to a gap may lead through it.
            let is_wanted =
                !found.regions.is_disjoint(wanted) || leads_on.contains(&(&gap.file, gap.line));
            let weight = (2 + gap.gain.ilog2()) * if is_wanted { 16 } else { 1 }
                / if gap.reach == Reach::Input { 1 } else { 4 };
            let approach = found
                .approach
                .first()
                .filter(|_| gap.reach != Reach::LowValue && gap.behind.is_none())?
                .clone();
            Some(Target {
                key: found.regions.min()?,
                approach,
                values: found.values.clone(),
                nearby: self.words_near(found.file, gap.guard_line.unwrap_or(gap.line)),
                weight,
            })
        };
        self.targets = found.iter().filter_map(target).collect();
        self.targets.sort_by_key(|target| std::cmp::Reverse(target.weight));
        (0..self.targets.len())
            .filter(|&index| {
                !self.tries.contains_key(&self.targets[index].key)
                    && self.tries.insert(self.targets[index].key, 0).is_none()
            })
            .collect()
    }

    /// The index of a target. One that has resisted for long gives way to the others.
    pub fn choose(&mut self, rng: &mut Rng) -> Option<usize> {
        let worth = |&index: &usize| {
            u64::from(self.targets[index].weight) * 100_000
                / u64::from(100 + self.tries[&self.targets[index].key])
        };
        let index = (0..if self.targets.is_empty() { 0 } else { 4 })
            .map(|_| rng.usize(..self.targets.len()))
            .max_by_key(worth)?;
        // The heaviest is sometimes taken outright, so that one wanted gap is not lost among many.
        let index =
            if rng.u8(..4) == 0 { [0, index].into_iter().max_by_key(worth)? } else { index };
        *self.tries.get_mut(&self.targets[index].key)? += 1;
        Some(index)
    }
}
