//! Making the inputs of a round.

use std::collections::{HashMap, VecDeque};

use fastrand::Rng;

use super::corpus::Corpus;
use super::finds::Finds;
use super::frontier::Frontier;
use super::repairs::Repairs;
use crate::model::run::{RegionId, Regions};
use crate::suggest::code::Code;
use crate::suggest::edits::{MAX_INPUT, Material, mutate, repair, with_values};
use crate::suggest::subject::Input;

pub const ROUND: usize = 128;
/// How many inputs for one region are tried in another folder.
const MOVES: u8 = 8;

pub struct Proposer<'a> {
    pub rng: Rng,
    pub frontier: Frontier<'a>,
    /// Inputs to run before any random ones.
    pub queue: VecDeque<Input>,
    rounds: usize,
    /// Finding the gaps anew takes time in step with the project's size.
    rounds_per_advance: usize,
    /// How many regions had been reached when that was last done.
    advanced_at: Option<u64>,
    moves: HashMap<RegionId, u8>,
}

impl<'a> Proposer<'a> {
    pub fn new(code: Code<'a>, seed: u64) -> Self {
        Self {
            rng: Rng::with_seed(seed),
            frontier: Frontier::new(code),
            queue: VecDeque::new(),
            rounds: 0,
            rounds_per_advance: 1 + code.run.regions.len() / 1000,
            advanced_at: None,
            moves: HashMap::new(),
        }
    }

    /// Adds to `inputs` until they make a round.
    pub fn fill(
        &mut self,
        inputs: &mut Vec<Input>,
        corpus: &Corpus,
        finds: &Finds,
        repairs: &mut Repairs,
    ) {
        let reached = corpus.reached.len();
        if self.rounds.is_multiple_of(self.rounds_per_advance)
            && self.advanced_at.replace(reached) != Some(reached)
        {
            self.advance(corpus, &(&finds.wanted - &finds.entered));
        }
        // The first round is all the guards' own values, so that a boundary is found as it is written.
        let most =
            if self.rounds == 0 { 4 * ROUND } else { ROUND.saturating_sub(inputs.len()) * 3 / 4 };
        inputs.extend(self.queue.drain(..most.min(self.queue.len())));
        self.rounds += 1;

        let repairs_one_in = if repairs.have_tries_left() { 3 } else { 8 };
        while inputs.len() < ROUND {
            let repaired = if self.rng.u8(..repairs_one_in) == 0 {
                self.repaired(corpus, repairs)
            } else {
                None
            };
            inputs.push(repaired.unwrap_or_else(|| self.edited(corpus)));
        }
    }

    /// Queues each of `values`, put into each place of `parent`.
    pub fn queue_values(&mut self, parent: &Input, values: &[Vec<u8>]) {
        let edits = with_values(&parent.bytes, values, 16).into_iter();
        let valid = edits.filter(|bytes| !parent.seed.is_text || str::from_utf8(bytes).is_ok());
        self.queue.extend(valid.map(|bytes| parent.with(bytes)));
    }

    /// A few edits of `parent`, which favour `values` and then `nearby`.
    pub fn edit(
        &mut self,
        parent: &Input,
        corpus: &Corpus,
        values: &[Vec<u8>],
        nearby: &[Vec<u8>],
    ) -> Input {
        edit(parent, corpus, [values, nearby, &self.frontier.dictionary], &mut self.rng)
    }

    /// Counts a move to another folder for the sake of `regions`, unless they have all had enough.
    pub fn may_move(&mut self, regions: &Regions) -> bool {
        let mut may = false;
        for id in regions {
            let moves = self.moves.entry(id).or_default();
            may |= *moves < MOVES;
            *moves = moves.saturating_add(1);
        }
        may
    }

    /// Queues each new guard's values, tried in the smallest inputs that reach it.
    fn advance(&mut self, corpus: &Corpus, wanted: &Regions) {
        for index in self.frontier.advance(corpus, wanted) {
            let target = &self.frontier.targets[index];
            let mut parents: Vec<_> = target
                .approach
                .iter()
                .rev()
                .take(8)
                .flat_map(|&id| corpus.holders(id).take(2))
                .collect();
            parents.sort_by_key(|parent| (parent.bytes.len(), &parent.bytes));
            parents.dedup_by_key(|parent| &parent.bytes);
            let values = target.values.clone();
            for parent in parents.into_iter().take(2) {
                self.queue_values(parent, &values);
            }
        }
    }

    /// Half of these aim at one guard.
    fn edited(&mut self, corpus: &Corpus) -> Input {
        let rng = &mut self.rng;
        let chosen = if rng.bool() { self.frontier.choose(rng) } else { None };
        let target = chosen.map(|index| &self.frontier.targets[index]);
        let aimed = target.and_then(|target| {
            corpus.holder(target.approach[rng.usize(..target.approach.len())], rng)
        });
        let parent = aimed.unwrap_or_else(|| corpus.any(rng));
        let (values, nearby) =
            target.map_or((&[][..], &[][..]), |target| (&target.values, &target.nearby));
        edit(parent, corpus, [values, nearby, &self.frontier.dictionary], rng)
    }

    fn repaired(&mut self, corpus: &Corpus, repairs: &mut Repairs) -> Option<Input> {
        let (form, sound) = (repairs.next(&mut self.rng)?, corpus.any_clean(&mut self.rng)?);
        // Only a word that the code knows can be what it is asking for.
        let is_known = |hint: &&Vec<u8>| {
            !hint[0].is_ascii_alphabetic() || self.frontier.dictionary.binary_search(hint).is_ok()
        };
        let (broken, hints): (_, Vec<_>) =
            (&form.input, form.hints.iter().filter(is_known).cloned().collect());
        if self.rng.u8(..5) == 0 {
            return Some(self.edit(broken, corpus, &hints, &[]));
        }
        let bytes = repair(&broken.bytes, &sound.bytes, &hints, &mut self.rng);
        if bytes.len() > MAX_INPUT || broken.seed.is_text && str::from_utf8(&bytes).is_err() {
            return None;
        }
        Some(broken.with(bytes))
    }
}

fn edit(
    parent: &Input,
    corpus: &Corpus,
    [values, nearby, dictionary]: [&[Vec<u8>]; 3],
    rng: &mut Rng,
) -> Input {
    let material = Material {
        values,
        nearby,
        dictionary,
        donor: &corpus.any(rng).bytes,
        is_text: parent.seed.is_text,
    };
    parent.with(mutate(&parent.bytes, &material, rng))
}
