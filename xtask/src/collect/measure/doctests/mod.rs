//! Measuring doctests, on stable Rust.
//!
//! rustdoc deletes each doctest's binary as soon as it has run, and the binary's profile means nothing
//! without it. So this tool is cargo's target runner, and decodes each profile while the binary is there.
//! A runner is not told a doctest's name, so all of them count as one test.

mod runner;

use std::path::Path;
use std::process::Command;
use std::sync::LazyLock;
use std::time::Duration;

use anyhow::{Context, Result};
use cargo_metadata::Metadata;
use goldcov::tool::Limits;
use goldcov::tool::protocol::{EVENTS_VAR, RUN_VAR};
use regex::Regex;

use super::profile_reader::DecodedBuild;
use super::results::{MeasuredTest, Results};
use crate::collect::llvm::instrument::InstrumentedBuild;
use crate::exec::build::Builder;
use crate::exec::events;
use crate::exec::executor::{KEPT_OUTPUT, outcome_of, shown_output};
use crate::exec::options::RunOptions;
use crate::model::run::{Hits, Outcome, Test, TestId, add_hits, compact, regions_hit};
use crate::model::span::Span;
use crate::support::exit::tool_failure;
use crate::support::ui;
use crate::workspace::sources::Sources;
pub use runner::{JOB_VAR, run_doctest};

/// How long rustdoc may compile without running a doctest.
const COMPILE_TIME: Duration = Duration::from_secs(30 * 60);

/// Such as a doctest needs: a fence, an indented line in a doc comment, or documentation from elsewhere.
static CODE_IN_DOCS: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"```|~~~|//[/!](     |\t)|/\*[*!]|\bdoc\s*=").expect("valid"));

/// Whether a library of the workspace may have doctests. Asking rustdoc takes as long as a build.
pub fn may_have_doctests(metadata: &Metadata, sources: &Sources) -> bool {
    metadata.packages.iter().flat_map(|package| &package.targets).any(|target| target.doctest)
        && sources.iter().any(|(_, source)| CODE_IN_DOCS.is_match(source.text.as_str()))
}

/// The one test that stands for all of them.
pub fn doctests_id() -> TestId {
    TestId { binary: "rustdoc".to_owned(), name: Some("(doctests)".to_owned()) }
}

/// Runs the doctests, and adds them to `results` as one test if there are any.
pub fn run(
    builder: &Builder,
    options: &RunOptions,
    decoded: &DecodedBuild,
    results: &mut Results,
) -> Result<()> {
    ui::status("Running", "the doctests");
    let scratch = builder.work.temporary()?;
    // Each doctest has its own time limit, and nobody knows how many there are. Each one that ends leaves a file.
    let has_stalled = || {
        let last_change = scratch.path().metadata().and_then(|about| about.modified());
        let quiet = last_change.ok().and_then(|time| time.elapsed().ok()).unwrap_or_default();
        quiet > options.timeout.saturating_add(COMPILE_TIME)
    };
    let limits = Limits { time: Duration::MAX, output_bytes: KEPT_OUTPUT, stop_on_overflow: false };
    let mut cargo = cargo_test(builder, options, &decoded.instrumented, scratch.path())?;
    let finished = builder
        .project
        .process_group()
        .run_until(&mut cargo, &[], limits, &has_stalled)
        .context(tool_failure!("cannot run cargo"))?;
    builder.project.check_guard()?;
    // For the secrets that they declare.
    events::read(&scratch.path().join("events"))?;
    let reports = runner::reports_in(scratch.path())?;
    let mut hits = Hits::new();
    for (file, [line, column, end_line, end_column], count) in reports.iter().flatten().flatten() {
        hits.extend(
            decoded
                .table
                .id(file, Span::new(*line, *column, *end_line, *end_column))
                .map(|id| (id, *count)),
        );
    }
    decoded.table.take_snapshots(&mut hits);
    let outcome = outcome_of(&finished);
    // The name of one that is only compiled goes on after its line number.
    let some_ran = String::from_utf8_lossy(&finished.stdout.bytes).contains(") ... ok");
    if reports.iter().any(Option::is_none) {
        results.uncounted.push(
            "Some doctests left no readable profile, so what they ran is not counted.".to_owned(),
        );
    } else if reports.is_empty() && some_ran {
        results.uncounted.push(
            "What the doctests ran is not counted, since that needs cargo 1.89 or later."
                .to_owned(),
        );
    }
    if outcome != Outcome::Passed || !reports.is_empty() {
        let test =
            Test { regions: compact(regions_hit(&hits)), ..Test::new(doctests_id(), outcome) };
        let output = shown_output(&finished.stdout) + &shown_output(&finished.stderr);
        add_hits(&mut results.counts, &hits);
        results.tests.push(MeasuredTest { output, ..MeasuredTest::new(test) });
    }
    Ok(())
}

fn cargo_test(
    builder: &Builder,
    options: &RunOptions,
    instrumented: &InstrumentedBuild,
    scratch: &Path,
) -> Result<Command> {
    let (target, config) = (builder.target()?, builder.cargo_config);
    let mut flags = config.rustdocflags(&target)?.unwrap_or_default();
    flags.push("-Cinstrument-coverage");
    // For the hook that sees what they read.
    for flag in &instrumented.hook_flags {
        flags.push(format!("-Clink-arg={flag}"));
    }
    let job =
        runner::DoctestJob::new(scratch, instrumented, options.timeout, config.runner(&target)?);
    let mut cargo = builder.cargo_doctests(&instrumented.env)?;
    cargo
        .env("CARGO_ENCODED_RUSTDOCFLAGS", flags.encode()?)
        .env(JOB_VAR, serde_json::to_string(&job)?);
    cargo.env(EVENTS_VAR, scratch.join("events")).env(RUN_VAR, &options.run_id);
    cargo.envs(options.jobs.map(|jobs| ("RUST_TEST_THREADS", jobs.to_string())));
    options.writes.apply_to(&mut cargo);
    Ok(cargo)
}
