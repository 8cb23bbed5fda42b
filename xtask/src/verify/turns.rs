//! Keeping runs apart that could disturb each other. Unlike under `cargo test`, a test may run beside itself here.

use std::sync::{Condvar, Mutex};

use crate::model::run::TestId;

/// What a test may share with other runs.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Sharing {
    Nothing,
    /// A file or a port that another run of the same test would use too.
    WithItself,
    /// It writes in the copy, or is marked to run beside no other test.
    WithAll,
}

#[derive(Default)]
pub struct Turns {
    running: Mutex<Vec<Claim>>,
    ended: Condvar,
}

#[derive(Clone, PartialEq)]
struct Claim {
    tests: Vec<TestId>,
    sharing: Sharing,
}

/// Lasts until it is dropped.
pub struct Turn<'a> {
    turns: &'a Turns,
    claim: Claim,
}

impl Turns {
    /// Waits until these tests may run.
    pub fn wait_for(&self, tests: &[TestId], sharing: Sharing) -> Turn<'_> {
        let claim = Claim { tests: tests.to_vec(), sharing };
        let must_wait =
            |running: &mut Vec<Claim>| running.iter().any(|other| claim.clashes_with(other));
        self.ended.wait_while(self.running.lock().unwrap(), must_wait).unwrap().push(claim.clone());
        Turn { turns: self, claim }
    }
}

impl Claim {
    fn clashes_with(&self, other: &Self) -> bool {
        let overlap = |a: &TestId, b: &TestId| {
            a.binary == b.binary && (a.name == b.name || a.name.is_none() || b.name.is_none())
        };
        match self.sharing.max(other.sharing) {
            Sharing::Nothing => false,
            Sharing::WithItself => {
                self.tests.iter().any(|own| other.tests.iter().any(|theirs| overlap(own, theirs)))
            }
            Sharing::WithAll => true,
        }
    }
}

impl Drop for Turn<'_> {
    fn drop(&mut self) {
        let mut running = self.turns.running.lock().unwrap();
        if let Some(index) = running.iter().position(|claim| *claim == self.claim) {
            running.swap_remove(index);
        }
        self.turns.ended.notify_all();
    }
}
