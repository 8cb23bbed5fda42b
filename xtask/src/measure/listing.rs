//! Which tests a binary has, if it can say.

use std::collections::BTreeSet;

use anyhow::{Context, Result};
use goldcov::internal::ProcessGroup;
use memchr::memmem;

use super::execute::Executor;
use super::launch::TestBinary;

/// Text from libtest-mimic's command line, which goldcov's suites and datatest-stable also have.
const MIMIC_MARK: &[u8] = b"Run ignored and non-ignored tests";

/// The tests that `cargo test` would run, or `None` for a binary that can only be run whole.
pub fn list(
    binary: &TestBinary,
    executor: &Executor,
    group: &mut ProcessGroup,
) -> Result<Option<Vec<String>>> {
    // A `main` of unknown kind might ignore `--list` and do its work, so it is not asked.
    if !has_harness(binary)? && !mimics_libtest(binary)? {
        return Ok(None);
    }
    let filters = &executor.options.test_args;
    let mut ask = |extra: &[&str]| -> Result<Option<BTreeSet<String>>> {
        let arguments = ["--list", "--format", "terse"]
            .iter()
            .chain(extra)
            .copied()
            .chain(filters.iter().map(String::as_str));
        let output = executor.ask(binary, group, arguments)?;
        let names = |text: String| {
            text.lines()
                .filter_map(|line| {
                    line.strip_suffix(": test")
                        .or(line.strip_suffix(": benchmark"))
                        .or(line.strip_suffix(": bench"))
                })
                .map(str::to_owned)
                .collect()
        };
        Ok(output.map(names))
    };
    let Some(all) = ask(&[])? else { return Ok(None) };
    if all.is_empty()
        || filters.iter().any(|argument| argument == "--ignored" || argument == "--include-ignored")
    {
        return Ok(Some(all.into_iter().collect()));
    }
    Ok(ask(&["--ignored"])?.map(|ignored| all.difference(&ignored).cloned().collect()))
}

pub fn mimics_libtest(binary: &TestBinary) -> Result<bool> {
    Ok(memmem::find(&std::fs::read(&binary.path)?, MIMIC_MARK).is_some())
}

/// Whether the target lacks `harness = false`, which cargo's metadata does not say.
pub fn has_harness(binary: &TestBinary) -> Result<bool> {
    let (path, target) = (&binary.artifact.manifest_path, &binary.artifact.target);
    let manifest: toml::Table = toml::from_str(&std::fs::read_to_string(path)?)
        .with_context(|| format!("cannot read {path}"))?;
    let kinds = [
        ("bin", target.is_bin()),
        ("test", target.is_test()),
        ("example", target.is_example()),
        ("bench", target.is_bench()),
    ];
    let entry = match kinds.into_iter().find(|(_, is)| *is) {
        Some((kind, _)) => manifest.get(kind).and_then(toml::Value::as_array).and_then(|entries| {
            entries
                .iter()
                .find(|entry| entry.get("name").and_then(toml::Value::as_str) == Some(&target.name))
        }),
        None => manifest.get("lib"),
    };
    Ok(entry.and_then(|entry| entry.get("harness")?.as_bool()).unwrap_or(true))
}
