//! The `main` of a test binary with `harness = false`.

use std::collections::HashSet;
use std::process::ExitCode;
use std::sync::Arc;

use libtest_mimic::{Arguments, Trial};

use crate::checks::Check;
use crate::compare::say;
use crate::fixture_test::FixtureTest;
use crate::fixtures::Listing;
use crate::mask::unmatched_masks;
use crate::protocol::{self, Checks, Event, SuiteInfo};
use crate::{Suite, settings};

/// Runs suites as `cargo test` runs tests, with the same filters and flags. It works under nextest too.
///
/// Return it from the `main` of a test target that has `harness = false`:
///
/// ```toml
/// [[test]]
/// name = "golden"
/// harness = false
/// ```
#[must_use = "return it from `main`, or a failure will not fail the test run"]
pub fn run(suites: impl IntoIterator<Item = Suite>) -> ExitCode {
    if let Ok(name) = std::env::var(protocol::WORKER_VAR) {
        return suites
            .into_iter()
            .find(|suite| suite.name == name)
            .map_or(ExitCode::FAILURE, crate::worker::serve);
    }
    let (mut arguments, filters) = arguments();
    let mut trials = Vec::new();
    let mut names = HashSet::new();
    let suites: Vec<_> = suites.into_iter().map(Arc::new).collect();
    for suite in &suites {
        // One test is asked for when each gets its own process, and must not cost a search for the rest.
        let only =
            arguments.exact.then_some(filters.as_slice()).filter(|filters| !filters.is_empty());
        let found = if names.insert(suite.name.clone()) {
            tests(suite, only)
        } else {
            Err("another suite has this name".to_owned())
        };
        trials.extend(found.unwrap_or_else(|error| {
            let message = format!("{}: suite `{}`: {error}", suite.declared_at, suite.name);
            vec![Trial::test(format!("{}::(suite)", suite.name), || Err(message.into()))]
        }));
    }
    match filters.as_slice() {
        [] | [_] => arguments.filter = filters.first().cloned(),
        _ => trials.retain(|trial| {
            filters.iter().any(|filter| {
                if arguments.exact { trial.name() == filter } else { trial.name().contains(filter) }
            })
        }),
    }
    let conclusion = libtest_mimic::run(&arguments, trials);
    // A mask may be meant for a fixture that did not run. The tool, if it is there, knows which did.
    if filters.is_empty() && arguments.skip.is_empty() && !protocol::tool_is_listening() {
        let uses: Vec<_> =
            suites.iter().flat_map(|suite| suite.mask_uses.lock().unwrap().clone()).collect();
        for warning in unmatched_masks(&uses) {
            say(&warning);
        }
    }
    conclusion.exit_code()
}

/// libtest takes any number of filters and libtest-mimic only one, so they are taken out first.
fn arguments() -> (Arguments, Vec<String>) {
    let mut words = std::env::args();
    let (mut flags, mut filters) = (Vec::from_iter(words.next()), Vec::new());
    while let Some(word) = words.next() {
        match word.as_str() {
            "--" => filters.extend(words.by_ref()),
            "--skip" | "--test-threads" | "--logfile" | "--color" | "--format" | "-Z" => {
                flags.extend([word].into_iter().chain(words.next()))
            }
            "--no-capture" => {}
            _ if word.starts_with('-') => flags.push(word),
            _ => filters.push(word),
        }
    }
    let mut arguments = Arguments::from_iter(flags);
    arguments.test_threads =
        arguments.test_threads.or_else(|| std::env::var("RUST_TEST_THREADS").ok()?.parse().ok());
    (arguments, filters)
}

fn tests(suite: &Arc<Suite>, only: Option<&[String]>) -> Result<Vec<Trial>, String> {
    let prefix = format!("{}::", suite.name);
    let wanted: Option<Vec<_>> = only.map(|tests| {
        tests.iter().filter_map(|test| test.strip_prefix(&prefix)).map(str::to_owned).collect()
    });
    if wanted.as_ref().is_some_and(Vec::is_empty) {
        return Ok(Vec::new());
    }
    let glob = Arc::new(suite.inputs()?);
    protocol::emit(|| {
        Event::Suite(SuiteInfo {
            name: suite.name.clone(),
            folder: glob.folder.clone(),
            pattern: glob.pattern.clone(),
            goldens: glob.goldens.clone(),
            kind: suite.kind(),
            takes_path: suite.takes_path,
            checks: suite.rules.checks.iter().map(Check::sort).max().unwrap_or(Checks::None),
            searchable: suite.searchable,
        })
    })?;
    let exists = |name: &String| glob.matches(name) && glob.folder.join(name).is_file();
    let golden = |name: &String| glob.goldens.path(name, None);
    let Listing { names, pending } = match wanted {
        Some(names) if names.iter().all(exists) => {
            Listing { pending: names.iter().map(golden).collect(), names }
        }
        _ => glob.list()?,
    };
    if names.is_empty() {
        return Err(format!(
            "the glob `{}` matches no file in {}",
            suite.glob,
            settings::package().display()
        ));
    }
    if let Some(unknown) = suite.expected_failures.keys().find(|name| !exists(name)) {
        return Err(format!("`expect_fail` names `{unknown}`, which is not one of its fixtures"));
    }
    // One case's secret may turn up in what is shown of another, or of a shard that lacks it.
    #[cfg(feature = "commands")]
    if only.is_none() && suite.kind() == protocol::SuiteKind::Commands {
        for name in &names {
            crate::command::declare_secrets(&glob.folder.join(name));
        }
    }
    let trial = |name: String| {
        // The listing has seen only the inputs' folder.
        let may_be_pending = glob.goldens.template.is_some()
            || !pending.is_empty() && pending.contains(&golden(&name));
        let (suite, glob) = (Arc::clone(suite), Arc::clone(&glob));
        Trial::test(prefix.clone() + &name, move || {
            Ok(FixtureTest { suite: &suite, glob: &glob, name: &name, may_be_pending }.run()?)
        })
    };
    Ok(names.into_iter().map(trial).collect())
}
