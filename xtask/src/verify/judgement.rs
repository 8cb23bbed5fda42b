//! The fate of each mutant, and the notes that say why some are untried.

use std::collections::{BTreeSet, HashMap};

use super::describe::Fate;
use super::plan::SiteId;
use crate::support::units::name_some;

const FAILS_IN_ORDER: &str = "Some mutants are untried, since one test may pass them on to the next, and the \
    tests do not pass steadily when each binary runs whole.";

#[derive(Default)]
pub struct Judgement {
    /// By the mutant's site.
    pub fates: HashMap<SiteId, Fate>,
    /// The labels of the tests that fail in the copy, that do not reach its switches, and that fail by chance.
    pub broken: BTreeSet<String>,
    pub blind: BTreeSet<String>,
    pub flaky: BTreeSet<String>,
    /// The labels of the tests that both failed and passed with one mutant.
    pub wavering: BTreeSet<String>,
    /// The functions with mutants that are untried since the build runs them.
    pub run_by_build: BTreeSet<String>,
    /// The variables that made tests rewrite their goldens.
    pub update_variables: BTreeSet<String>,
    pub fails_in_order: bool,
}

impl Judgement {
    pub fn notes(&self) -> Vec<String> {
        let kinds = [
            (
                &self.broken,
                "Some mutants may be untried, since these tests fail in the copy of the project even with no mutant",
            ),
            (
                &self.blind,
                "Some mutants are untried, since they cannot be turned on for these tests, as when one clears a program's environment or the code runs in the compiler",
            ),
            (&self.flaky, "These tests are flaky, so they catch nothing"),
            (
                &self.wavering,
                "Some mutants may be untried, since these tests both fail and pass with them",
            ),
            (
                &self.run_by_build,
                "Some mutants are untried, since the build may run these functions, and cannot turn one on",
            ),
            (
                &self.update_variables,
                "Mutants were tried without these variables, with which tests rewrite their goldens",
            ),
        ];
        let note = |(tests, text): (&BTreeSet<String>, &str)| {
            format!("{text}: {}.", name_some(&Vec::from_iter(tests.clone())))
        };
        let mut notes: Vec<_> =
            kinds.into_iter().filter(|(names, _)| !names.is_empty()).map(note).collect();
        if self.fails_in_order {
            notes.push(FAILS_IN_ORDER.to_owned());
        }
        notes
    }
}
