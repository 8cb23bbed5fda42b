//! What `suggest` and `try` both start from: a fresh run, and the suites to give inputs to.

use anyhow::{Context as _, Result, bail};

use super::args;
use super::context::Context;
use crate::collect::measure::Measurement;
use crate::exec::listing::list_suites;
use crate::exec::options::Writes;
use crate::exec::serial::SerialTests;
use crate::model::run::{Run, Test};
use crate::suggest::SearchSuites;
use crate::support::exit::{Exit, tool_failure};
use crate::support::units::count;
use crate::support::{parallel, ui};
use crate::workspace::sources::Sources;

const NO_SUITE: &str = r#"this project has no goldcov suite, and a suite's function is how an input gets into the code.

Run `cargo goldcov init --suite --source <goldcov's git URL or folder>`, or add goldcov as a
dev-dependency and then this to Cargo.toml:

    [[test]]
    name = "golden"
    harness = false

and this as tests/golden.rs, with an input or two in testdata/main/:

    fn main() -> std::process::ExitCode {
        goldcov::run([goldcov::Suite::text("main", "testdata/main/*.txt", |input: &str| {
            format!("{:#?}\n", your_crate::parse(input))
        })])
    }"#;

/// Measures the project as it is now, and lends its suites to `work`.
pub fn with_suites(
    context: &Context,
    args: &args::Workers,
    work: impl FnOnce(SearchSuites, &Run, &Sources) -> Result<()>,
) -> Result<Exit> {
    let (project, metadata) = (&context.project, context.metadata()?);
    if !metadata.packages.iter().any(|package| {
        package.name == "goldcov"
            || package.dependencies.iter().any(|dependency| dependency.name == "goldcov")
    }) {
        bail!(NO_SUITE);
    }
    let (options, folder) =
        (context.options(&args.running, &args.selection, Writes::Nothing), context.work_folder()?);
    let measurer = context.measurer(&folder, &options)?;
    let Measurement { run, sources, decoded, .. } = measurer.measure()?;
    let decoded = decoded.context(tool_failure!(
        "a search needs goldcov's own reader of profiles, which cannot be used with this toolchain"
    ))?;
    let mut suites = SearchSuites {
        executor: measurer.executor(),
        decoder: &decoded.decoder,
        jobs: args.running.jobs.map_or_else(parallel::cores, usize::from),
        input_file: None,
        all: Vec::new(),
        memory_bytes: u64::from(args.memory) << 20,
    };
    for binary in &decoded.instrumented.build.binaries {
        suites.all.extend(
            list_suites(&suites.executor, binary)?.into_iter().map(|suite| (suite, binary)),
        );
    }
    if suites.all.is_empty() {
        bail!(NO_SUITE);
    }
    // Workers call a suite's function side by side, as its tests do.
    for (suite, binary) in suites.all.iter().filter(|(suite, _)| suite.searchable) {
        let serial = SerialTests::of(project, binary, suites.jobs)?;
        let is_of_suite = |test: &Test| test.suite() == Some(&suite.name);
        let has_serial = run.tests.iter().any(|test| is_of_suite(test) && serial.has(&test.id));
        suites.jobs =
            if has_serial { 1 } else { suites.jobs.min(suites.executor.jobs_for(binary)) };
    }
    let failed = run.failed().count() as u64;
    if failed > 0 {
        ui::warn(format_args!(
            "{} did not pass, so code that they should run may count as a gap",
            count(failed, "test")
        ));
    }
    work(suites, &run, &sources)?;
    Ok(if failed > 0 { Exit::TestsFailed } else { Exit::Done })
}
