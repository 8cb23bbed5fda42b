//! Which goldens a test used, and whether that makes it a golden test.

use std::path::Path;

use camino::Utf8Path;
use goldcov::tool::protocol::Verdict;

use crate::exec::binary::TestBinary;
use crate::exec::executor::TestResult;
use crate::model::run::{Fixture, Outcome, SizedFile, Test};
use crate::support::ui;
use crate::workspace::project::Project;

/// The test of `result`, with its fixture and goldens but not yet its regions.
pub fn describe_test(project: &Project, binary: &TestBinary, result: &TestResult) -> Test {
    let mut test =
        Test { duration: Some(result.duration), ..Test::new(result.id.clone(), result.outcome) };
    let mut goldens: Vec<_> =
        result.snapshots.iter().filter_map(|path| sized_file(project, path)).collect();
    let has_snapshot = !goldens.is_empty();
    for comparison in &result.comparisons {
        if comparison.verdict == Verdict::Updated {
            ui::status("Updated", project.shown(&comparison.golden));
        }
        test.masked += comparison.masked as u64;
        goldens.extend(sized_file(project, &comparison.golden));
    }
    goldens.sort();
    goldens.dedup();
    match fixture_of(project, result) {
        Some(fixture) => test.fixture = Some(Fixture { goldens, ..fixture }),
        None => test.other_goldens = goldens,
    }
    test.golden = result.outcome == Outcome::Passed
        && (has_snapshot || is_held_to_golden(project, binary, result));
    test
}

/// By a comparison of goldcov's or, where it made none, by the word of `goldcov.toml`.
fn is_held_to_golden(project: &Project, binary: &TestBinary, result: &TestResult) -> bool {
    if result.comparisons.is_empty() {
        return binary
            .names_for_globs(&result.id)
            .iter()
            .any(|name| project.config.golden_tests.is_match(name));
    }
    result
        .comparisons
        .iter()
        .any(|comparison| matches!(comparison.verdict, Verdict::Matched | Verdict::Updated))
}

/// A whole binary has run many, and so has none.
fn fixture_of(project: &Project, result: &TestResult) -> Option<Fixture> {
    result.id.name.as_ref()?;
    let fixture =
        result.comparisons.iter().rev().find_map(|comparison| comparison.fixture.as_ref())?;
    Some(Fixture {
        suite: Some(fixture.suite.clone()),
        input: sized_file(project, &fixture.input)?,
        goldens: Vec::new(),
        command: fixture.command,
        holds_secret: fixture.holds_secret,
    })
}

fn sized_file(project: &Project, path: &Path) -> Option<SizedFile> {
    let path = Utf8Path::from_path(path)?;
    Some(SizedFile { path: project.relative(path), bytes: path.metadata().ok()?.len() })
}
