//! What a search knows of one mutant.

use fastrand::Rng;

use crate::suggest::search::{Find, Rank, Tested};
use crate::suggest::subject::Input;

/// How many of the best inputs are kept, and as many others.
const KEPT: usize = 6;
const MAX_KEPT_BYTES: usize = 200;

#[derive(Default)]
pub struct Quarry {
    pub state: State,
    /// How many inputs have reached it while it was on.
    pub runs: u64,
    pub runs_reaching: u64,
    pub runs_differing: u64,
    /// How often it has changed an output only together with others.
    pub false_alarms: u32,
    pub aims: u32,
    /// Whether it is caught by a hang, which makes each further try slow.
    pub hangs: bool,
    pub reaching: Leads,
    /// The inputs for which its value differed, though no output did.
    pub differing: Leads,
}

#[derive(Default)]
pub enum State {
    #[default]
    Open,
    Caught(Find),
    ByFixture(Input),
    ByRejected,
}

/// The best inputs of some sort, and a sample of the other short ones.
#[derive(Default)]
pub struct Leads {
    best: Vec<(Rank, Input)>,
    sample: Vec<Input>,
}

impl Quarry {
    pub fn is_open(&self) -> bool {
        matches!(self.state, State::Open)
    }

    /// Whether it is caught, but only by an input that gives an error.
    pub fn may_improve(&self) -> bool {
        !self.hangs && matches!(&self.state, State::Caught(find) if find.erred)
    }

    pub fn is_wanted_from(&self, tested: &Tested) -> bool {
        self.is_open() || !tested.erred && self.may_improve()
    }

    /// Whether a run in which its value differs is worth one more, with it on.
    pub fn seldom_differs(&self) -> bool {
        self.runs_differing < 100 + self.runs_reaching / 16
    }

    /// Whether to turn it on beside others. Now and then it is not, since it may hide one of them.
    pub fn joins(&self, rng: &mut Rng) -> bool {
        rng.u8(..4) > 0 && rng.u32(..=self.false_alarms.min(32) / 2) == 0
    }

    pub fn parent(&self, rng: &mut Rng) -> Option<&Input> {
        let differing = if rng.u8(..4) > 0 { self.differing.any(rng) } else { None };
        differing.or_else(|| self.reaching.any(rng))
    }
}

impl Leads {
    pub fn add(&mut self, input: &Input, rank: Rank, rng: &mut Rng) {
        let place = self.best.partition_point(|(other, _)| *other < rank);
        if place < KEPT && self.best.get(place).is_none_or(|(other, _)| *other != rank) {
            self.best.insert(place, (rank, input.clone()));
            self.best.truncate(KEPT);
        } else if input.bytes.len() <= MAX_KEPT_BYTES {
            if self.sample.len() < KEPT {
                self.sample.push(input.clone());
            } else if let Some(old) = self.sample.get_mut(rng.usize(..8 * KEPT)) {
                *old = input.clone();
            }
        }
    }

    pub fn best(&self) -> impl Iterator<Item = &Input> {
        self.best.iter().map(|(_, input)| input)
    }

    fn any(&self, rng: &mut Rng) -> Option<&Input> {
        self.best()
            .chain(&self.sample)
            .nth(rng.usize(..(self.best.len() + self.sample.len()).max(1)))
    }
}
