//! The inputs that broke something during a search, one for each cause.

use std::collections::HashMap;
use std::sync::LazyLock;

use regex::Regex;

use super::cause::Cause;
use crate::model::report::{FindingKind, Precondition};
use crate::suggest::subject::Input;
use crate::suggest::survey::Survey;
use crate::suggest::trial::Trial;

/// An assertion about errors is taken for a precondition if one in this many of a test's inputs fails it.
const COMMON: u64 = 20;

#[derive(Default)]
pub struct Breakers {
    all: Vec<Breaker>,
    /// By subject.
    runs: HashMap<usize, u64>,
}

pub struct Breaker {
    pub cause: Cause,
    /// The shortest so far, and what it broke with.
    pub input: Input,
    message: String,
    /// By subject.
    times: HashMap<usize, u64>,
}

impl Breakers {
    pub fn note(&mut self, survey: &Survey, input: &Input, trial: &Trial) {
        let subject = input.seed.subject;
        *self.runs.entry(subject).or_default() += 1;
        let Some(cause) = Cause::of(survey.subjects.code, trial) else { return };
        let message = || trial.outcome.complaint().unwrap_or_default().to_owned();
        let name = |subject: usize| &survey.subjects.all[subject].name;
        // Each suite numbers its own validators.
        let is_same = |known: &Breaker| {
            known.cause.is_same_as(&cause)
                && (cause.kind != FindingKind::Validator
                    || name(known.input.seed.subject) == name(subject))
        };
        let known = match self.all.iter().position(is_same) {
            Some(index) => &mut self.all[index],
            None => self.all.push_mut(Breaker {
                cause,
                input: input.clone(),
                message: message(),
                times: HashMap::new(),
            }),
        };
        *known.times.entry(subject).or_default() += 1;
        if input.bytes.len() < known.input.bytes.len() {
            (known.input, known.message) = (input.clone(), message());
        }
    }

    /// The bugs, and the assertions that only say which inputs a loop takes.
    pub fn sort_out(mut self, survey: &Survey) -> (Vec<Breaker>, Vec<Precondition>) {
        let (mut bugs, mut preconditions) = (Vec::new(), Vec::new());
        self.all.sort_by(|a, b| a.cause.cmp(&b.cause));
        for breaker in self.all {
            let failed: u64 = breaker.times.values().sum();
            let runs: u64 = breaker.times.keys().map(|subject| self.runs[subject]).sum();
            let is_expected = failed * COMMON >= runs || survey.is_with_errors(&breaker.input.seed);
            if breaker.cause.kind == FindingKind::Assertion
                && is_expected
                && is_about_errors(&breaker.message)
            {
                let suite = survey.subjects.all[breaker.input.seed.subject].name.clone();
                preconditions.push(Precondition {
                    suite,
                    message: super::on_one_line(&breaker.message),
                    failed,
                    runs,
                });
            } else {
                bugs.push(breaker);
            }
        }
        (bugs, preconditions)
    }
}

/// Whether an assertion's message says that the input gave an error, or should have. Its paths do not count.
fn is_about_errors(message: &str) -> bool {
    static WORDS: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(
            r"(?i)err(\b|or|s\b)|fail|invalid|valid\b|pars(e|ing)|is_ok|unwrap\(\)|diagnostic",
        )
        .expect("valid")
    });
    static NOISE: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"assertion (`[^`]*` )?failed|\S*/\S*").expect("valid"));
    let (place, rest) = message.split_once('\n').unwrap_or((message, ""));
    // A test that returns an error has no place.
    !place.starts_with("panicked")
        || WORDS.is_match(&NOISE.replace_all(rest.lines().next().unwrap_or_default(), ""))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_an_assertions_own_words_say_that_it_is_about_errors() {
        let check =
            |message: &str| is_about_errors(&format!("panicked at tests/fail.rs:1:1:\n{message}"));
        assert!(check("called `Result::unwrap()` on an `Err` value: 3"));
        assert!(check("assertion failed: errors.is_empty()"));
        assert!(check("expected 'a.yaml' to fail"));
        assert!(!check(
            "assertion `left == right` failed: 'tests/error/a.yaml' is unstable\n left: \"error\""
        ));
        assert!(!check("assertion failed: !output.contains(' ')"));
    }
}
