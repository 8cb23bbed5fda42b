//! The test of one fixture of a suite.

use std::path::{Path, PathBuf};

use crate::compare::{Judged, Subject, User, check};
use crate::files::{failed, read, shown};
use crate::fixtures::InputGlob;
use crate::protocol::SuiteKind;
use crate::{Suite, early_exit, panics};

pub struct FixtureTest<'a> {
    pub suite: &'a Suite,
    pub glob: &'a InputGlob,
    /// Of the input, below the glob's folder.
    pub name: &'a str,
    /// False where its unnamed output is known not to be pending.
    pub may_be_pending: bool,
}

/// One of the fixture's outputs.
struct Part {
    name: Option<String>,
    golden: PathBuf,
    judged: Judged,
}

impl FixtureTest<'_> {
    /// Every output is compared, so that one run leaves all of them for review.
    pub fn run(&self) -> Result<(), String> {
        let (suite, path) = (self.suite, self.glob.folder.join(self.name));
        let input = read(&path).map_err(failed("read", &path));
        let mut parts = self.outputs(&input, &path);
        self.mark_expected_failures(&mut parts);

        let mut failures = Vec::new();
        let command = suite.kind() == SuiteKind::Commands;
        for Part { name, golden, judged } in &parts {
            let holds_secret = input.as_ref().is_ok_and(|input| {
                command && !judged.secrets.is_empty()
                    || judged.secrets.iter().any(|secret| secret.pattern.is_match(input))
            });
            let user = User::Fixture {
                suite: &suite.name,
                name: self.name,
                input: &path,
                command,
                holds_secret,
            };
            let may_be_pending = self.may_be_pending || name.is_some();
            if let Ok(pinned) = &judged.result {
                suite.mask_uses.lock().unwrap().extend_from_slice(&pinned.masks);
            }
            let subject = Subject { golden, user, declared_at: suite.declared_at, may_be_pending };
            failures.extend(check(&subject, judged).err());
        }
        failures.extend(self.vanished_outputs(&parts)?);
        if failures.is_empty() { Ok(()) } else { Err(failures.join("\n\n")) }
    }

    fn outputs(&self, input: &Result<Vec<u8>, String>, path: &Path) -> Vec<Part> {
        let evaluated = input.as_ref().map_err(String::clone).and_then(|input| {
            let evaluate = || panics::catch(|| self.suite.evaluate(input, path));
            early_exit::guard([&self.suite.name, "::", self.name].concat(), evaluate)
        });
        let mut parts = Vec::new();
        for (name, mut judged) in evaluated.unwrap_or_else(|reason| self.suite.broken(reason)) {
            let golden = self.glob.goldens.path(self.name, name.as_deref());
            if name.is_some() && self.glob.matches_path(&golden) {
                judged.result = Err(format!(
                    "the golden {} would be taken for an input. Narrow the glob, or move the goldens",
                    shown(&golden)
                ));
            }
            parts.push(Part { name, golden, judged });
        }
        parts
    }

    /// A known bug is there as long as any output differs, and the others are then compared as usual.
    fn mark_expected_failures(&self, parts: &mut [Part]) {
        let Some(reason) = self.suite.expected_failures.get(self.name) else { return };
        let is_fixed = parts.iter().all(|part| part.judged.matches(&part.golden));
        for Part { golden, judged, .. } in parts {
            if is_fixed || !judged.matches(golden) {
                judged.expected_failure.get_or_insert_with(|| reason.clone());
            }
        }
    }

    /// A failure for each named output that has a golden, and is no longer made.
    fn vanished_outputs(&self, parts: &[Part]) -> Result<Vec<String>, String> {
        let rule = &self.glob.goldens;
        if parts[0].name.is_none() {
            return Ok(Vec::new());
        }
        let mut failures = Vec::new();
        for output in rule.stored_outputs(self.name) {
            let golden = rule.path(self.name, Some(&output));
            if !parts.iter().any(|part| part.golden == golden)
                && !self.is_of_another(&golden, &output)?
            {
                failures.push(format!(
                    "there is no longer an output `{output}`. If that is right, delete {}",
                    shown(&golden)
                ));
            }
        }
        Ok(failures)
    }

    /// `a-b-x.snap` looks like the output `b-x` of `a`, but may be the output `x` of `a-b`.
    fn is_of_another(&self, golden: &Path, output: &str) -> Result<bool, String> {
        let shorter = output.char_indices().skip(1).map(|(start, _)| Some(&output[start..]));
        let outputs: Vec<_> = shorter.chain([None]).collect();
        let owns = |input: &String| {
            input != self.name
                && outputs.iter().any(|output| self.glob.goldens.path(input, *output) == golden)
        };
        Ok(self.glob.list()?.names.iter().any(owns))
    }
}
