//! The `main` of a test binary with `harness = false`.

use std::process::ExitCode;
use std::sync::Arc;

use libtest_mimic::{Arguments, Trial};

use crate::Suite;
use crate::compare::{Subject, check};
use crate::files::{failed, with_suffix};
use crate::fixtures::InputGlob;

/// Runs suites as `cargo test` runs tests.
pub fn run(suites: impl IntoIterator<Item = Suite>) -> ExitCode {
    let package = std::env::current_dir().unwrap_or_default();
    let mut trials = Vec::new();
    for suite in suites.into_iter().map(Arc::new) {
        let found =
            InputGlob::new(&package, &suite.glob).and_then(|glob| Ok((glob.names()?, glob)));
        let (names, glob) = match found {
            Ok(found) => found,
            Err(error) => {
                trials.push(Trial::test(&suite.name, move || Err(error.into())));
                continue;
            }
        };
        for name in names {
            let (suite, input) = (Arc::clone(&suite), glob.folder.join(&name));
            let test = format!("{}::{name}", suite.name);
            trials.push(Trial::test(test.clone(), move || {
                let text = std::fs::read_to_string(&input).map_err(failed("read", &input))?;
                let golden = with_suffix(&input, ".golden");
                let subject = Subject {
                    test: &test,
                    golden: &golden,
                    input: Some(&input),
                    suite: Some(&suite.name),
                };
                Ok(check(&subject, &(suite.function)(&text))?)
            }));
        }
    }
    libtest_mimic::run(&Arguments::from_args(), trials).exit_code()
}
