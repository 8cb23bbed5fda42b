//! The wanted regions, and the inputs that have been found for them.

use std::collections::BTreeMap;

use crate::model::run::{Hits, RegionId, Regions};
use crate::suggest::subject::Input;

/// How many inputs for one region may be turned away before the region is given up.
const REFUSALS: u8 = 3;

/// A shrunk input that gains something.
#[derive(Clone)]
pub struct Find {
    pub input: Input,
    /// All the wanted regions that it runs, or the mutants that it catches.
    pub gain: Regions,
    pub status: Option<i64>,
    /// Whether its output is an error.
    pub erred: bool,
}

#[derive(Default)]
pub struct Finds {
    pub wanted: Regions,
    pub entered: Regions,
    /// The wanted regions that an input has run without ending in an error.
    entered_cleanly: Regions,
    refusals: BTreeMap<RegionId, u8>,
    pub all: Vec<Find>,
    /// Inputs that enter wanted code and break the suite's rules, with the reason.
    pub refused: Vec<(Input, String)>,
}

impl Finds {
    pub fn of(wanted: Regions) -> Self {
        Self { wanted, ..Self::default() }
    }

    /// The wanted regions of `hits` that no input has entered, or that this is the first to run with no error.
    pub fn worth_finding(&self, hits: &Hits, erred: bool) -> Regions {
        let is_open = |id: &RegionId| {
            let has_it = if erred { &self.entered } else { &self.entered_cleanly };
            self.wanted.contains(*id)
                && !has_it.contains(*id)
                && self.refusals.get(id).is_none_or(|count| *count < REFUSALS)
        };
        hits.iter().map(|(id, _)| *id).filter(is_open).collect()
    }

    pub fn gain(&self, hits: &Hits) -> Regions {
        hits.iter().map(|(id, _)| *id).filter(|&id| self.wanted.contains(id)).collect()
    }

    pub fn add(&mut self, find: Find) {
        if !find.erred {
            self.entered_cleanly |= &find.gain;
        }
        self.entered |= &find.gain;
        self.all.push(find);
    }

    /// Counts what a rejected input runs as found, though with no find.
    pub fn decline(&mut self, hits: &Hits, erred: bool) {
        let gain = self.gain(hits);
        if !erred {
            self.entered_cleanly |= &gain;
        }
        self.entered |= gain;
    }

    /// Counts an input that would have gained `regions`, and says whether it is the first for any.
    pub fn turn_away(&mut self, regions: &Regions) -> bool {
        let is_first = regions.iter().any(|id| !self.refusals.contains_key(&id));
        for id in regions {
            let count = self.refusals.entry(id).or_default();
            *count = count.saturating_add(1);
        }
        is_first
    }
}
