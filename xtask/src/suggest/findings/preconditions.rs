//! Telling an assertion that says which inputs a loop is for, such as that they parse, from a promise.

use std::sync::LazyLock;

use anyhow::Result;
use regex::Regex;

use super::breakers::{Breaker, Breakers};
use super::cause::Cause;
use crate::model::report::FindingKind;
use crate::suggest::run::WorkerPool;
use crate::suggest::survey::Survey;

/// An assertion is common if one in this many of a test's inputs fails it.
const COMMON: u64 = 20;
const OPPOSITES_TRIED: usize = 10;

/// It is one if the project's own fixtures of the opposite sort fail it. Where those do not show that, it is one
/// if it speaks of errors, and either is common or is in a loop over failing inputs.
pub fn is_precondition(
    survey: &Survey,
    pool: &mut WorkerPool,
    all: &Breakers,
    breaker: &Breaker,
) -> Result<bool> {
    if breaker.cause.kind != FindingKind::Assertion {
        return Ok(false);
    }
    let (mut opposites, mut failing) = (survey.opposites(&breaker.input().seed), 0);
    opposites.truncate(OPPOSITES_TRIED);
    for opposite in &opposites {
        let trial = pool.probe(&breaker.input().with(opposite.bytes.clone()), survey.timeout)?;
        failing +=
            usize::from(Cause::of(survey.subjects.code, &trial).as_ref() == Some(&breaker.cause));
    }
    let (failed, runs) = all.share(breaker);
    let is_expected = failed * COMMON >= runs || survey.is_with_errors(&breaker.input().seed);
    Ok(2 * failing > opposites.len() || is_expected && is_about_errors(&breaker.message))
}

/// Whether an assertion's message says that the input gave an error, or should have. Its paths do not count.
fn is_about_errors(message: &str) -> bool {
    static WORDS: LazyLock<Regex> = LazyLock::new(|| {
        let words = r"err(\b|or|s\b)|fail|valid\b|pars(e|ing)|is_ok|\bok\(|unwrap\(\)|diagnostic|could ?n.t|cannot|unable|unexpected|syntax";
        Regex::new(&format!("(?i){words}")).expect("valid")
    });
    static NOISE: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"assertion (`[^`]*` )?failed|\S*/\S*").expect("valid"));
    WORDS.is_match(&NOISE.replace_all(message.lines().nth(1).unwrap_or_default(), ""))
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
