//! Making a mutant's edit in the source and running `cargo test`, to see whether `verify` was right about it.

use std::path::Path;
use std::process::Command;
use std::time::Duration;

use goldcov::tool::{Limits, ProcessGroup};
use serde_json::Value;

/// What `cargo test` would show of a mutant with this outcome.
pub fn expected(mutant: &Value) -> &'static str {
    match mutant["outcome"].as_str().unwrap() {
        "caught" | "timeout" => "fails",
        "missed" | "unreached" => "passes",
        "unbuilt" => "does not compile",
        other => panic!("a mutant is {other}: {mutant}"),
    }
}

/// What it does show. `cargo_test` starts it in `root`. Tests that take longer than `patience` hang.
pub fn observed(
    root: &Path,
    mutant: &Value,
    cargo_test: impl Fn() -> Command,
    patience: Duration,
) -> &'static str {
    let text = |key: &str| mutant[key].as_str().unwrap();
    let number = |key: &str| mutant[key].as_u64().unwrap() as usize - 1;
    let path = root.join(text("file"));
    let source = std::fs::read_to_string(&path).unwrap();
    let start = source.split_inclusive('\n').take(number("line")).map(str::len).sum::<usize>()
        + number("column");
    let rest = source[start..]
        .strip_prefix(text("original"))
        .unwrap_or_else(|| panic!("misplaced: {mutant}"));
    std::fs::write(&path, [&source[..start], text("replacement"), rest].concat()).unwrap();

    let succeeds = |command: &mut Command, time| {
        let limits = Limits { time, output_bytes: 0, stop_on_overflow: false };
        let finished =
            ProcessGroup::default().run(command.env("INSTA_UPDATE", "no"), &[], limits).unwrap();
        finished.status.is_some_and(|status| status.success())
    };
    let outcome = if !succeeds(cargo_test().arg("--no-run"), Duration::MAX) {
        "does not compile"
    } else if succeeds(&mut cargo_test(), patience) {
        "passes"
    } else {
        "fails"
    };
    std::fs::write(&path, source).unwrap();
    outcome
}
