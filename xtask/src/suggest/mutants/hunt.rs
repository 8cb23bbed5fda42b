//! Trying the inputs of a search against the mutants that are still missed.
//!
//! Most missed mutants change nothing for most inputs. So an input is run with many of them on, and only
//! if its output then differs are they told apart.

use std::collections::HashMap;

use anyhow::Result;
use fastrand::Rng;

use super::Mutants;
use super::quarry::{Quarry, State};
use super::switchboard::{Culprits, Seen, Switchboard};
use crate::model::run::Regions;
use crate::suggest::edits::shrink;
use crate::suggest::search::{Clock, Find, ROUND, Rank, Searcher, Tested};
use crate::suggest::subject::Input;
use crate::suggest::survey::Survey;
use crate::support::parallel::map_with;

/// What is caught is turned off after this many inputs, since it makes every run differ.
const BATCH: usize = 32;
const SHRINK_ATTEMPTS: usize = 400;
const SLOW_ATTEMPTS: usize = 5;

pub struct Hunt<'a> {
    survey: &'a Survey<'a>,
    mutants: &'a Mutants<'a>,
    boards: Vec<Switchboard<'a>>,
    rng: Rng,
    /// By mutant.
    pub quarry: Vec<Quarry>,
    /// The mutant that each input of this round was made for.
    aimed: HashMap<Vec<u8>, u32>,
}

/// What came of one input.
struct Examined {
    seen: Seen,
    /// The mutants that were on.
    tried: Regions,
    culprits: Culprits,
}

impl<'a> Hunt<'a> {
    pub fn new(
        survey: &'a Survey,
        mutants: &'a Mutants,
        warm_up: &'a [Input],
        seed: u64,
    ) -> Result<Self> {
        let boards =
            (0..survey.subjects.jobs).map(|_| Switchboard::new(survey.subjects, mutants, warm_up));
        Ok(Self {
            survey,
            mutants,
            boards: boards.collect::<Result<_>>()?,
            rng: Rng::with_seed(seed),
            quarry: mutants.missed.iter().map(|_| Quarry::default()).collect(),
            aimed: HashMap::new(),
        })
    }

    pub fn runs(&self) -> u64 {
        self.boards.iter().map(|board| board.pool.runs).sum()
    }

    /// Notes which mutants these inputs reach. One that they catch gets the state that `settled` gives.
    pub fn start_from(
        &mut self,
        known: &[Tested],
        settled: impl Fn(&Input) -> State,
    ) -> Result<()> {
        for batch in known.chunks(BATCH) {
            let open = self.those(Quarry::is_open);
            let groups: Vec<_> = batch.iter().map(|tested| (tested, open.clone())).collect();
            for (tested, examined) in batch.iter().zip(self.examine_all(&groups)?) {
                self.note(tested, &examined);
                for index in &examined.culprits.alone {
                    self.quarry[index as usize].state = settled(&tested.input);
                }
            }
        }
        Ok(())
    }

    /// Queues each mutant's boundary values, put into the smallest inputs that reach it.
    pub fn queue_values(&self, searcher: &mut Searcher) {
        for (missed, quarry) in
            self.mutants.missed.iter().zip(&self.quarry).filter(|(_, quarry)| quarry.is_open())
        {
            for parent in quarry.reaching.best().take(2) {
                searcher.proposer.queue_values(parent, &missed.values);
            }
        }
    }

    /// Half a round of inputs, each an edit of one that came near to a mutant.
    pub fn aim(&mut self, searcher: &mut Searcher) -> Vec<Input> {
        let open =
            Vec::from_iter(self.those(|quarry| quarry.is_open() && quarry.runs_reaching > 0));
        let (run, mut inputs) = (self.survey.subjects.code.run, Vec::new());
        self.aimed.clear();
        while inputs.len() < ROUND / 2 && !open.is_empty() {
            let drawn = [(); 2].map(|()| open[self.rng.usize(..open.len())]);
            let index = drawn
                .into_iter()
                .min_by_key(|&index| self.quarry[index as usize].aims)
                .expect("two were drawn");
            let (missed, quarry) =
                (&self.mutants.missed[index as usize], &mut self.quarry[index as usize]);
            quarry.aims += 1;
            let parent = quarry.parent(&mut self.rng).expect("an input has reached it");
            let file = run.files.partition_point(|file| file.path < missed.mutant.file);
            let nearby = searcher.proposer.frontier.words_near(file, missed.mutant.line);
            let input = searcher.proposer.edit(parent, &searcher.corpus, &missed.values, &nearby);
            self.aimed.insert(input.bytes.clone(), index);
            inputs.push(input);
        }
        inputs
    }

    pub fn try_inputs(&mut self, inputs: &[Tested], clock: Clock) -> Result<()> {
        for batch in inputs.chunks(BATCH).take_while(|_| !clock.is_out_of_time()) {
            let groups: Vec<_> =
                batch.iter().map(|tested| (tested, self.group_for(tested))).collect();
            let (mut catches, mut caught) = (Vec::new(), Regions::new());
            for (tested, examined) in batch.iter().zip(self.examine_all(&groups)?) {
                self.note(tested, &examined);
                for index in examined.culprits.alone.iter().filter(|&index| caught.insert(index)) {
                    self.quarry[index as usize].hangs = examined.culprits.hanging.contains(index);
                    catches.push((index, tested));
                }
            }
            let survey = self.survey;
            let shrunk = map_with(&mut self.boards, &catches, |board, &(index, tested)| {
                shrink_catch(board, survey, index, tested, clock)
            })?;
            for ((index, _), find) in catches.into_iter().zip(shrunk) {
                self.quarry[index as usize].state = State::Caught(find);
            }
        }
        Ok(())
    }

    /// The input of each catch, with all the caught mutants that it catches.
    pub fn finds(&mut self) -> Result<Vec<Find>> {
        let quick = self.those(|quarry| matches!(quarry.state, State::Caught(_)) && !quarry.hangs);
        let finds: Vec<_> = (self.quarry.iter())
            .filter_map(
                |quarry| if let State::Caught(find) = &quarry.state { Some(find) } else { None },
            )
            .collect();
        let timeout = self.survey.timeout;
        map_with(&mut self.boards, &finds, |board, &find| {
            let (_, seen) = board.probe(&find.input, &Regions::new(), timeout)?;
            let mut find = find.clone();
            if let Some(baseline) = board.baseline(&find.input, find.status, timeout)? {
                let others = board.culprits(&baseline, &((seen.reached & &quick) - &find.gain))?;
                find.gain |= others.alone - others.hanging;
            }
            Ok(find)
        })
    }

    pub fn those(&self, is_wanted: impl Fn(&Quarry) -> bool) -> Regions {
        (0..)
            .zip(&self.quarry)
            .filter(|(_, quarry)| is_wanted(quarry))
            .map(|(index, _)| index)
            .collect()
    }

    /// The mutants to turn on. The one that it was made for has its function to itself.
    fn group_for(&mut self, tested: &Tested) -> Regions {
        let aimed = self.aimed.get(&tested.input.bytes).copied();
        let function = |index: u32| &self.mutants.missed[index as usize].mutant.function;
        let mut group = self.those(|quarry| quarry.is_wanted_from(tested));
        for index in group.clone().iter().filter(|&index| Some(index) != aimed) {
            if !self.quarry[index as usize].joins(&mut self.rng)
                || aimed.is_some_and(|aimed| function(aimed) == function(index))
            {
                group.remove(index);
            }
        }
        group
    }

    fn examine_all(&mut self, groups: &[(&Tested, Regions)]) -> Result<Vec<Examined>> {
        let (survey, rare) =
            (self.survey, self.those(|quarry| quarry.is_open() && quarry.seldom_differs()));
        map_with(&mut self.boards, groups, |board, (tested, group)| {
            examine(board, survey, tested, group, &rare)
        })
    }

    fn note(&mut self, tested: &Tested, Examined { seen, tried, culprits }: &Examined) {
        let rank = Rank::of(&tested.input, tested.erred);
        for index in &seen.reached {
            let quarry = &mut self.quarry[index as usize];
            if !quarry.is_open() {
                continue;
            }
            quarry.runs_reaching += 1;
            quarry.runs += u64::from(tried.contains(index));
            quarry.reaching.add(&tested.input, rank, &mut self.rng);
            if seen.differed.contains(index) {
                quarry.runs_differing += 1;
                quarry.differing.add(&tested.input, rank, &mut self.rng);
            }
        }
        for index in &culprits.together {
            self.quarry[index as usize].false_alarms += 1;
        }
    }
}

/// Runs an input with `group` on. Any of `rare` whose value differs is tried as well.
fn examine(
    board: &mut Switchboard,
    survey: &Survey,
    tested: &Tested,
    group: &Regions,
    rare: &Regions,
) -> Result<Examined> {
    let Tested { input, trial, .. } = tested;
    let (outcome, seen) = board.probe(input, group, survey.timeout)?;
    let left_out = (&seen.differed & rare) - group;
    // A command's probe does not show the files that it writes.
    let is_same =
        outcome == trial.outcome && !survey.subjects.all[input.seed.subject].runs_commands();
    let suspects = if is_same { left_out.clone() } else { (&seen.reached & group) | &left_out };
    let mut culprits = Culprits::default();
    if !suspects.is_empty()
        && let Some(baseline) = board.baseline(input, trial.outcome.status(), survey.timeout)?
    {
        culprits = board.culprits(&baseline, &suspects)?;
    }
    Ok(Examined { seen, tried: left_out | group, culprits })
}

fn shrink_catch(
    board: &mut Switchboard,
    survey: &Survey,
    mutant: u32,
    tested: &Tested,
    clock: Clock,
) -> Result<Find> {
    let (gain, status) = (Regions::from([mutant]), tested.trial.outcome.status());
    let (mut attempts, mut slow, mut erred) = (0..SHRINK_ATTEMPTS, 0, tested.erred);
    let bytes = shrink(tested.input.bytes.clone(), |bytes| {
        if attempts.next().is_none() || slow == SLOW_ATTEMPTS || clock.is_past_grace() {
            return Ok(None);
        }
        let input = tested.input.with(bytes.to_vec());
        let Some(baseline) = board.baseline(&input, status, survey.timeout)? else {
            return Ok(Some(false));
        };
        let is_error = status.is_some() || survey.is_error(&input, &baseline.outcome);
        if is_error && !erred {
            return Ok(Some(false));
        }
        let culprits = board.culprits(&baseline, &gain)?;
        slow += culprits.hanging.len() as usize;
        if !culprits.alone.is_empty() {
            erred = is_error;
        }
        Ok(Some(!culprits.alone.is_empty()))
    })?;
    Ok(Find { input: tested.input.with(bytes), gain, status, erred })
}
