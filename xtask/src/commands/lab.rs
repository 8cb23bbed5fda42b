//! What `suggest` and `try` both start from: a fresh run, and the suites to give inputs to.

use anyhow::{Context as _, Result, bail};

use super::Context;
use crate::exit::{Exit, tool_failure};
use crate::measure::{self, Executor, Instruments, Measurement, Options, SerialTests};
use crate::run::Run;
use crate::sources::Sources;
use crate::suggest::Lab;
use crate::units::count;
use crate::{cli, parallel, ui};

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
pub fn with_lab(
    context: &Context,
    args: &cli::Workers,
    work: impl FnOnce(Lab, &Run, &Sources) -> Result<()>,
) -> Result<Exit> {
    let (project, metadata) = (&context.project, context.metadata()?);
    if !metadata.packages.iter().any(|package| {
        package.name == "goldcov"
            || package.dependencies.iter().any(|dependency| dependency.name == "goldcov")
    }) {
        bail!(NO_SUITE);
    }
    let (options, folder) = (
        Options { read_only: true, ..context.options(&args.running, &args.selection) },
        context.work_folder()?,
    );
    let Measurement { run, sources, instruments, .. } =
        measure::measure(project, metadata, context.tools()?, &folder, &options)?;
    let Instruments { build, decoder, .. } = instruments.context(tool_failure!(
        "a search needs goldcov's own reader of profiles, which cannot be used with this toolchain"
    ))?;
    let mut lab = Lab {
        executor: Executor { project, work: &folder, options: &options },
        decoder: &decoder,
        jobs: args.running.jobs.map_or_else(parallel::cores, usize::from),
        input_file: None,
        suites: Vec::new(),
        memory_bytes: u64::from(args.memory) << 20,
    };
    for binary in &build.binaries {
        lab.suites.extend(lab.executor.suites(binary)?.into_iter().map(|suite| (suite, binary)));
    }
    if lab.suites.is_empty() {
        bail!(NO_SUITE);
    }
    // Workers call a suite's function side by side, as its tests do.
    for (suite, binary) in lab.suites.iter().filter(|(suite, _)| suite.searchable) {
        let serial = SerialTests::of(project, binary, lab.jobs)?;
        let mut tests = run.tests.iter().filter(|test| {
            test.fixture.as_ref().is_some_and(|fixture| fixture.suite == suite.name)
        });
        let has_serial =
            tests.any(|test| test.name_in_binary().is_some_and(|name| serial.has(name)));
        lab.jobs = if has_serial { 1 } else { lab.jobs.min(lab.executor.jobs_for(binary)) };
    }
    let failed = run.failed().count() as u64;
    if failed > 0 {
        ui::warn(format_args!(
            "{} did not pass, so code that they should run may count as a gap",
            count(failed, "test")
        ));
    }
    work(lab, &run, &sources)?;
    Ok(if failed > 0 { Exit::TestsFailed } else { Exit::Done })
}
