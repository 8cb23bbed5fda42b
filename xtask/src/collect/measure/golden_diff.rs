//! The diff of a golden that a test failed by.
//!
//! It may be posted in public, so nothing else of what the test printed is taken.

use anstream::adapter::strip_str;
use goldcov::tool::protocol::Verdict;

use super::results::MeasuredTest;
use crate::model::run::Outcome;
use crate::support::redact;

const MAX_LINES: usize = 40;
const MAX_LINE_LENGTH: usize = 200;

pub fn of(measured: &MeasuredTest) -> Option<String> {
    if measured.test.outcome == Outcome::Passed {
        return None;
    }
    let own = measured.comparisons.iter().find_map(|comparison| match &comparison.verdict {
        Verdict::Failed(message) if message.starts_with("the output (+) differs") => {
            Some(of_harness(message))
        }
        _ => None,
    });
    let printed = strip_str(&measured.output).to_string();
    let diff = own.or_else(|| of_insta(&printed)).or_else(|| of_expect_test(&printed))?;
    let diff = redact::text(&diff);
    let mut shown: String = diff
        .lines()
        .take(MAX_LINES)
        .map(|line| line.chars().take(MAX_LINE_LENGTH).chain(['\n']).collect::<String>())
        .collect();
    if diff.lines().nth(MAX_LINES).is_some() {
        shown += "…\n";
    }
    Some(shown)
}

/// Its first paragraph names the golden, the second is the diff, and any others are advice.
fn of_harness(message: &str) -> String {
    message.split("\n\n").take(2).collect::<Vec<_>>().join("\n")
}

/// insta prints it as a table, with the lines' numbers in the first column.
fn of_insta(printed: &str) -> Option<String> {
    let (before, rest) = printed.split_once("+new results\n")?;
    let rows = rest
        .lines()
        .take_while(|line| !line.contains('┴'))
        .filter_map(|line| Some(line.split_once('│')?.1));
    let name = before
        .lines()
        .rev()
        .find_map(|line| line.strip_prefix("Snapshot file: ").or(line.strip_prefix("Source: ")));
    Some(rows.fold(format!("@@ {}\n", name.unwrap_or("snapshot")), |diff, row| diff + row + "\n"))
}

/// expect-test prints both sides, and marks their difference only by colour.
fn of_expect_test(printed: &str) -> Option<String> {
    let (_, rest) = printed.split_once("\nExpect:\n----\n")?;
    let (expected, rest) = rest.split_once("\n----\n\nActual:\n----\n")?;
    let (actual, _) = rest.split_once("\n----\n\nDiff:")?;
    Some(goldcov::tool::diff(expected.as_bytes(), actual.as_bytes()))
}
