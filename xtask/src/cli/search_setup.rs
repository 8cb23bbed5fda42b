//! What `suggest`, `try` and an edit of a suggestion start from: a fresh run, and what inputs can be given to.

use anyhow::{Context as _, Result, bail};
use camino::{Utf8Path, Utf8PathBuf};

use super::args;
use super::context::Context;
use crate::collect::measure::{Measurement, Measurer};
use crate::exec::options::Writes;
use crate::model::report::Mutant;
use crate::suggest::{Code, Launcher, Mutants, Subjects, Undrivable};
use crate::support::exit::{Exit, tool_failure};
use crate::support::memory::MemoryLimit;
use crate::support::ui;
use crate::support::units::count;

/// A larger file is not tried as an input.
const MAX_TRIED_BYTES: u64 = 64 << 20;

/// Measures a copy of the project as it is now, and lends its suites and loops to `work`. `preferred` gives the fixtures or
/// folders that must be among them. `work` calls the copy's `finish` before it reports or stores anything.
pub fn with_subjects<T>(
    context: &Context,
    args: &args::Workers,
    preferred: impl FnOnce(Code) -> Result<Vec<Utf8PathBuf>>,
    work: impl FnOnce(Subjects) -> Result<T>,
) -> Result<T> {
    let options = context.options(&args.running, &args.selection, Writes::Nothing);
    let copy = context.copy()?;
    let measurer = Measurer::of_copy(&copy, context.tools()?, &options);
    let Measurement { run, sources, decoded, .. } = context.measure_copy(&copy, &options)?;
    let decoded = decoded.context(tool_failure!(
        "a search needs goldcov's own reader of profiles, which cannot be used with this toolchain"
    ))?;
    let launcher = Launcher {
        executor: measurer.executor(),
        binaries: &decoded.instrumented.build.binaries,
        decoder: Some(&decoded.decoder),
        memory: MemoryLimit::new(u64::from(args.memory) << 20),
        driver: None,
        env: Vec::new(),
    };
    let code = Code { run: &run, sources: &sources };
    let subjects = Subjects::find(&copy, launcher, code, measurer.tools, &preferred(code)?)?;
    let failed = run.failed().count() as u64;
    if failed > 0 {
        ui::warn(format_args!(
            "{} did not pass, so code that they should run may count as a gap. {}",
            count(failed, "test"),
            copy.advice_on_failures()
        ));
    }
    if subjects.all.is_empty() {
        bail!(no_way_in(&subjects));
    }
    work(subjects)
}

/// Of a command that has done its work with `subjects`.
pub fn exit_code(subjects: &Subjects) -> Exit {
    if subjects.code.run.failed().next().is_some() { Exit::TestsFailed } else { Exit::Done }
}

/// Builds `missed` in a copy of the project, and lends them to `work`.
pub fn with_mutants<T>(
    context: &Context,
    subjects: &Subjects,
    missed: &[Mutant],
    work: impl FnOnce(&Mutants) -> Result<T>,
) -> Result<T> {
    if !cfg!(all(unix, target_pointer_width = "64")) {
        bail!(tool_failure!("a search can turn mutants on and off only on a 64-bit Unix"));
    }
    let verifier =
        context.verifier(subjects.copy, subjects.launcher.executor.options, args::WORKER_MEMORY)?;
    verifier.with_missed(subjects.code.run, missed, |build| work(&Mutants::new(subjects, build)))
}

/// Reads a file or, for `-`, stdin.
pub fn read_input(file: &Utf8Path) -> Result<Vec<u8>> {
    use std::io::Read;

    let source: Result<Box<dyn Read>, _> = if file == "-" {
        Ok(Box::new(std::io::stdin()))
    } else {
        std::fs::File::open(file).map(|file| Box::new(file) as _)
    };
    let mut input = Vec::new();
    source
        .and_then(|source| source.take(MAX_TRIED_BYTES + 1).read_to_end(&mut input))
        .with_context(|| format!("cannot read {file}"))?;
    if input.len() as u64 > MAX_TRIED_BYTES {
        bail!("{file} is larger than the limit of 64 MiB");
    }
    Ok(input)
}

/// One sentence for each test and reason.
pub fn why_undrivable(subjects: &Subjects) -> Vec<String> {
    let mut undrivable: Vec<_> = subjects.undrivable.iter().collect();
    undrivable.dedup_by_key(|each| (&each.test, &each.reason));
    let sentence = |Undrivable { test, input, reason }: &Undrivable| {
        format!("{test} cannot be given inputs in place of {input}: {reason}.")
    };
    undrivable.into_iter().map(sentence).collect()
}

fn no_way_in(subjects: &Subjects) -> String {
    let mut reasons = why_undrivable(subjects);
    if reasons.is_empty() {
        reasons
            .push("No passing test was seen to read an input file and then its golden.".to_owned());
    }
    let run = subjects.code.run;
    reasons.extend(run.notes.iter().cloned());
    let of_loop = subjects.undrivable.first().map(|each| &each.input);
    let example = of_loop.or_else(|| run.tests.iter().find(|test| test.golden)?.opened.first());
    let glob = match example {
        Some(input) => {
            input.with_file_name("*").with_extension(input.extension().unwrap_or_default())
        }
        None => "testdata/main/*.txt".into(),
    };
    format!(
        r#"there is no way to get an input into this project's code.

{}

A goldcov suite is one. Run `cargo goldcov init --suite --source <goldcov's git URL or folder>`, or add
goldcov as a dev-dependency and then this to Cargo.toml:

    [[test]]
    name = "golden"
    harness = false

and this as tests/golden.rs, with a glob for an input or two, from the package's folder on:

    fn main() -> std::process::ExitCode {{
        goldcov::run([goldcov::Suite::text("main", {:?}, |input: &str| {{
            format!("{{:#?}}\n", your_crate::parse(input))
        }})])
    }}

For a program, `Suite::commands("cli", "testdata/cli/*.toml").searchable(true)` varies its stdin and input files."#,
        reasons.join("\n"),
        glob.as_str()
    )
}
