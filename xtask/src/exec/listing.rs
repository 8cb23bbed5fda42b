//! Which tests and suites a binary has.

use std::collections::BTreeSet;

use anyhow::Result;
use goldcov::tool::ProcessGroup;
use goldcov::tool::protocol::{Event, SuiteInfo};

use super::binary::{Harness, TestBinary};
use super::executor::Executor;
use crate::model::run::TestId;

/// The tests that `cargo test` would run. A binary that cannot list them is one test.
pub fn list_tests(
    executor: &Executor,
    binary: &TestBinary,
    group: &mut ProcessGroup,
) -> Result<Vec<TestId>> {
    Ok(match list_names(executor, binary, group)? {
        Some(names) => names
            .into_iter()
            .map(|name| TestId { binary: binary.label(), name: Some(name) })
            .collect(),
        None => vec![binary.id()],
    })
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

fn list_names(
    executor: &Executor,
    binary: &TestBinary,
    group: &mut ProcessGroup,
) -> Result<Option<BTreeSet<String>>> {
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
        return Ok(Some(all));
    }
    arguments.insert(1, "--ignored");
    let ignored = executor.query(binary, &arguments, group)?.0.map(names_in);
    Ok(ignored.map(|ignored| &all - &ignored))
}

fn names_in(listing: String) -> BTreeSet<String> {
    let name = |line: &str| {
        let suffixes = [": test", ": benchmark", ": bench"];
        suffixes.iter().find_map(|suffix| line.strip_suffix(suffix)).map(str::to_owned)
    };
    listing.lines().filter_map(name).collect()
}
