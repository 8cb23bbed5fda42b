//! The finds that give an error, and run regions that nothing runs without one.
//!
//! Each is edited towards fewer errors, since few are one edit away from none.

use fastrand::Rng;

use super::refine::Tested;
use crate::model::run::Regions;
use crate::suggest::edits::cost;
use crate::suggest::subject::Input;
use crate::suggest::survey::Survey;

/// How many edits each gets before the search may end without repairing it.
const TRIES: u32 = 1000;
/// How many nearer forms each keeps.
const KEPT: usize = 4;
const MAX_BYTES: usize = 200;

#[derive(Default)]
pub struct Repairs(Vec<Repair>);

struct Repair {
    find: Form,
    /// Other inputs that run some of its regions, those with the fewest errors first.
    nearer: Vec<Form>,
    regions: Regions,
    tries: u32,
}

pub struct Form {
    pub input: Input,
    /// What its errors seem to ask for.
    pub hints: Vec<Vec<u8>>,
    /// Its errors, and then its cost.
    distance: (usize, usize),
    /// Those of the repair's regions that it runs.
    regions: Regions,
}

impl Repairs {
    pub fn add(&mut self, survey: &Survey, tested: &Tested, regions: Regions) {
        // One that must be long is about a limit, and so is its error.
        if tested.input.bytes.len() > MAX_BYTES {
            return;
        }
        let find = Form::new(survey, tested, regions.clone());
        self.0.push(Repair { find, nearer: Vec::new(), regions, tries: 0 });
    }

    /// Drops what is now run with no error.
    pub fn settle(&mut self, clean: &Regions) {
        for repair in self.0.iter_mut().filter(|repair| !repair.regions.is_disjoint(clean)) {
            repair.regions -= clean;
            repair.nearer.retain(|form| !form.regions.is_disjoint(&repair.regions));
            repair.tries /= 2;
        }
        self.0.retain(|repair| !repair.regions.is_empty());
    }

    /// Keeps an input that gives an error wherever it is a nearer form. `gain` is the wanted regions that it runs.
    pub fn consider(&mut self, survey: &Survey, tested: &Tested, gain: &Regions) {
        if tested.input.bytes.len() > MAX_BYTES {
            return;
        }
        let distance = distance(survey, tested);
        for repair in self.0.iter_mut().filter(|repair| !repair.regions.is_disjoint(gain)) {
            let regions = &repair.regions & gain;
            // Each set of its regions has its own nearest forms, since only some of them may need no error.
            let mut alike: Vec<_> = (0..repair.nearer.len())
                .filter(|&index| repair.nearer[index].regions == regions)
                .collect();
            alike.sort_by_key(|&index| repair.nearer[index].distance);
            let is_known = alike.iter().any(|&index| repair.nearer[index].distance == distance);
            match alike.get(KEPT - 1) {
                _ if is_known => {}
                Some(&worst) if distance < repair.nearer[worst].distance => {
                    repair.nearer[worst] = Form::new(survey, tested, regions)
                }
                None if repair.nearer.len() < 4 * KEPT => {
                    repair.nearer.push(Form::new(survey, tested, regions))
                }
                _ => {}
            }
        }
    }

    pub fn have_tries_left(&self) -> bool {
        self.0.iter().any(|repair| repair.tries < TRIES)
    }

    /// A form to edit. A repair that has resisted for long, or has little to gain, gives way to the others.
    pub fn next(&mut self, rng: &mut Rng) -> Option<&Form> {
        let drawn = (0..3).map(|_| rng.usize(..self.0.len().max(1)));
        let effort = |repair: &Repair| {
            u64::from(repair.tries) / (1 + u64::from(repair.regions.len().ilog2()))
        };
        let index = drawn.min_by_key(|&index| self.0.get(index).map(effort))?;
        let repair = self.0.get_mut(index)?;
        repair.tries += 1;
        let drawn = (0..2)
            .map(|_| repair.nearer.get(rng.usize(..=repair.nearer.len())).unwrap_or(&repair.find));
        drawn.min_by_key(|form| form.distance)
    }
}

impl Form {
    fn new(survey: &Survey, tested: &Tested, regions: Regions) -> Self {
        let hints = survey.hints(&tested.input, &tested.trial.outcome);
        Self { input: tested.input.clone(), hints, distance: distance(survey, tested), regions }
    }
}

fn distance(survey: &Survey, tested: &Tested) -> (usize, usize) {
    (survey.count_errors(&tested.input, &tested.trial.outcome), cost(&tested.input.bytes))
}
