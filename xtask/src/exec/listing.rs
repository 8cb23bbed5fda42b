//! Which tests and suites a binary has.

use std::collections::BTreeSet;

use anyhow::Result;
use goldcov::tool::ProcessGroup;
use goldcov::tool::protocol::{Event, SuiteInfo};

use super::binary::{Harness, TestBinary};
use super::executor::Executor;
use crate::model::run::TestId;

pub struct Listed {
    /// Those that `cargo test` would run.
    pub tests: Vec<TestId>,
    /// How many it would pass over, since they are marked as ignored.
    pub ignored: u64,
}

/// A binary that cannot list its tests is one test.
pub fn list_tests(
    executor: &Executor,
    binary: &TestBinary,
    group: &mut ProcessGroup,
) -> Result<Listed> {
    let Some((names, ignored)) = list_names(executor, binary, group)? else {
        return Ok(Listed { tests: vec![binary.id()], ignored: 0 });
    };
    let id = |name| TestId { binary: binary.label(), name: Some(name) };
    Ok(Listed { tests: names.into_iter().map(id).collect(), ignored })
}

/// The goldcov suites that a binary has.
pub fn list_suites(executor: &Executor, binary: &TestBinary) -> Result<Vec<SuiteInfo>> {
    let mut suites = Vec::new();
    if binary.harness()? == Harness::Mimic {
        let (_, events) = executor.query(binary, &["--list"], &mut ProcessGroup::default())?;
        for event in events {
            if let Event::Suite(suite) = event {
                suites.push(suite);
            }
        }
    }
    Ok(suites)
}

/// Those of the tests that would run, and the number of ignored ones.
fn list_names(
    executor: &Executor,
    binary: &TestBinary,
    group: &mut ProcessGroup,
) -> Result<Option<(BTreeSet<String>, u64)>> {
    // A `main` of unknown kind might ignore `--list` and do its work, so it is not asked.
    if binary.harness()? == Harness::Unknown {
        return Ok(None);
    }
    let selection = &executor.options.selection;
    let mut arguments = vec!["--list", "--format", "terse"];
    arguments.extend(selection.test_args.iter().map(String::as_str));
    let Some(all) = executor.query(binary, &arguments, group)?.0.map(names_in) else {
        return Ok(None);
    };
    if all.is_empty() || selection.ignored_args().next().is_some() {
        return Ok(Some((all, 0)));
    }
    arguments.insert(1, "--ignored");
    let ignored = executor.query(binary, &arguments, group)?.0.map(names_in);
    Ok(ignored.map(|ignored| (&all - &ignored, ignored.len() as u64)))
}

pub fn names_in(listing: String) -> BTreeSet<String> {
    let name = |line: &str| {
        let suffixes = [": test", ": benchmark", ": bench"];
        suffixes.iter().find_map(|suffix| line.strip_suffix(suffix)).map(str::to_owned)
    };
    listing.lines().filter_map(name).collect()
}
