//! `suggest` and `try`

use std::io::{IsTerminal, Read};
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::time::Duration;

use anyhow::{Context as _, Result, bail};
use goldcov::internal::protocol::{SuiteKind, Tag};
use goldcov::internal::write_atomically;
use serde_json::json;

use super::Context;
use super::place::Place;
use crate::exit::{Exit, tool_failure};
use crate::gaps::{self, Found};
use crate::goldens::suggestions;
use crate::measure::{self, Executor, Measurement, Options};
use crate::render::{self, Doc, Line, count};
use crate::report::{Content, Search};
use crate::run::{Regions, Run};
use crate::sources::Sources;
use crate::suggest::{self, Aim, Budget, Lab, Outcome, Progress};
use crate::{cli, ui, why};

const DEFAULT_TIME: Duration = Duration::from_secs(30);
const MAX_TRIED_BYTES: u64 = 64 << 20;
/// For `try`, unless `--timeout` is given.
const TRY_TIME: Duration = Duration::from_secs(10);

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

static INTERRUPTED: AtomicBool = AtomicBool::new(false);

pub fn suggest(context: &Context, args: &cli::Suggest) -> Result<Exit> {
    with_lab(context, &args.workers, |lab, run, sources| {
        if !lab.suites.iter().any(|(suite, _)| suite.searchable) {
            bail!(
                "no suite may be searched. Add `.searchable(true)` to a suite of commands if its program is safe to run on any stdin and input files"
            );
        }
        let done = if args.golden { run.golden() } else { run.covered() };
        let mut gaps = gaps::outside(&done, run, sources);
        let files: Vec<_> = run.files.iter().map(|file| file.path.as_path()).collect();
        let place = args
            .place
            .as_ref()
            .map(|text| Place::find(&context.project, text, &files))
            .transpose()?;
        if let Some((place, text)) = place.as_ref().zip(args.place.as_ref()) {
            gaps.retain(|found| place.holds(&found.gap));
            if gaps.is_empty() && place.lines.is_some() {
                bail!("there is no gap at {text}. `{} gaps` lists them", ui::invocation());
            }
        }
        // The first Ctrl-C ends the search and keeps what it found. The workers end with this process.
        let stop = || {
            if INTERRUPTED.swap(true, Ordering::Relaxed) {
                std::process::exit(130);
            }
        };
        ctrlc::try_set_handler(stop).unwrap_or_else(|error| {
            ui::warn(format_args!("Ctrl-C will not keep what was found: {error}"))
        });

        let budget = Budget {
            time: args.time.or(args.runs.is_none().then_some(DEFAULT_TIME)),
            runs: args.runs,
            interrupted: &INTERRUPTED,
        };
        let aim = Aim {
            done: &done,
            gaps: &gaps,
            max: args.max,
            seed: args.seed.unwrap_or_else(|| fastrand::u64(..100_000)),
        };
        ui::status(
            "Searching",
            format_args!(
                "for inputs that enter {}, with seed {}",
                count(gaps.len() as u64, "gap"),
                aim.seed
            ),
        );
        let mut search =
            suggest::suggest(lab, run, sources, &aim, &budget, progress(&budget, &gaps))?;
        store(context, &mut search, place.as_ref())?;
        context.print(&search, || render::search::search(&search))
    })
}

pub fn try_input(context: &Context, args: &cli::Try) -> Result<Exit> {
    let mut input = Vec::new();
    let source: Result<Box<dyn Read>, _> = if args.file == "-" {
        Ok(Box::new(std::io::stdin()))
    } else {
        std::fs::File::open(&args.file).map(|file| Box::new(file) as _)
    };
    source
        .and_then(|source| source.take(MAX_TRIED_BYTES + 1).read_to_end(&mut input))
        .with_context(|| format!("cannot read {}", args.file))?;
    if input.len() as u64 > MAX_TRIED_BYTES {
        bail!("{} is larger than the limit of 64 MiB", args.file);
    }
    with_lab(context, &args.workers, |lab, run, sources| {
        let names = || lab.suites.iter().map(|(suite, _)| suite.name.as_str());
        let suite = names().position(|name| name == args.suite).with_context(|| {
            format!(
                "there is no suite `{}`, only {}",
                args.suite,
                names().collect::<Vec<_>>().join(", ")
            )
        })?;
        if lab.suites[suite].0.kind != SuiteKind::Bytes && str::from_utf8(&input).is_err() {
            bail!("{} is not UTF-8, and the suite `{}` takes text", args.file, args.suite);
        }
        let timeout = args.workers.running.timeout.unwrap_or(TRY_TIME);
        let mut trial = lab.run_fresh(suite, Tag::Probe, &input, timeout)?;
        if trial.outcome.is_sound() {
            trial = lab.run_fresh(suite, Tag::Pin, &input, timeout)?;
        }
        // After a panic, counts that are differences can be wrong.
        let ran: Regions = trial
            .hits
            .iter()
            .map(|(id, _)| *id)
            .filter(|_| !matches!(trial.outcome, Outcome::Broke(..)))
            .collect();
        let (new, newly_golden) = (&ran - run.covered(), &ran - run.golden());
        let entered: Vec<_> = gaps::uncovered(run, sources)
            .into_iter()
            .filter(|found| !found.regions.is_disjoint(&new))
            .map(|found| found.gap)
            .collect();
        let stretches = why::stretches(run, &newly_golden);

        let mut doc = Doc::default();
        let mut result = json!({ "regions": new.len(), "golden_regions": newly_golden.len(), "gaps": entered, "adds": stretches });
        match trial.outcome {
            Outcome::Broke(kind, message) => {
                result["finding"] = json!({ "kind": kind, "message": message });
                doc.line(
                    Line::new().alarm(kind.name()).text(": ").name(message.replace('\n', " ")),
                );
            }
            outcome => {
                doc.heading(format!(
                    "It runs {}: {} that no test runs, and {} that no golden pins.",
                    count(ran.len(), "region"),
                    new.len(),
                    newly_golden.len()
                ));
                doc.list("Gaps that it enters", entered.iter().map(render::gaps::title), 20);
                doc.list("Code that it would pin", stretches.iter().map(super::why::stretch), 20);
                if let Outcome::Ran(output) = outcome {
                    doc.heading("Its output, which is what the code does today and may be wrong");
                    doc.diff(render::search::block(&output, usize::MAX));
                    result["output"] = json!(Content(output));
                } else if let Outcome::Refused(reason) = outcome {
                    doc.heading(Line::new().alarm("It cannot be a fixture"));
                    doc.diff(render::search::block(reason.as_bytes(), usize::MAX));
                    result["refused"] = reason.into();
                }
            }
        }
        context.print(&result, || doc)
    })
}

/// Measures the project as it is now, and lends its suites to `work`.
fn with_lab(
    context: &Context,
    args: &cli::Workers,
    work: impl FnOnce(&Lab, &Run, &Sources) -> Result<()>,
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
    let (build, decoder) = instruments.context(tool_failure!("a search reads counters from a running process, which goldcov cannot do with this toolchain or on Apple's targets"))?;
    let mut lab = Lab {
        executor: Executor { project, work: &folder, options: &options },
        decoder: &decoder,
        suites: Vec::new(),
        memory_bytes: u64::from(args.memory) << 20,
    };
    for binary in &build.binaries {
        lab.suites.extend(lab.executor.suites(binary)?.into_iter().map(|suite| (suite, binary)));
    }
    if lab.suites.is_empty() {
        bail!(NO_SUITE);
    }
    let failed = run.failed().count() as u64;
    if failed > 0 {
        ui::warn(format_args!(
            "{} did not pass, so code that they should run may count as a gap",
            count(failed, "test")
        ));
    }
    work(&lab, &run, &sources)?;
    Ok(if failed > 0 { Exit::TestsFailed } else { Exit::Done })
}

/// One line that is rewritten in a terminal, and elsewhere a line every five seconds.
fn progress<'a>(budget: &'a Budget, gaps: &'a [Found]) -> impl Fn(Progress) + 'a {
    let (bar, last) = (ui::ticker("Searching"), AtomicU64::new(0));
    let interval = if std::io::stderr().is_terminal() { 100 } else { 5000 };
    move |Progress { elapsed, runs, entered }| {
        let tick = elapsed.as_millis() as u64 / interval;
        if last.swap(tick, Ordering::Relaxed) == tick {
            return;
        }
        let left = budget.time.map_or_else(
            || count(budget.runs.unwrap_or(0).saturating_sub(runs), "run"),
            |time| format!("{}s", time.saturating_sub(elapsed).as_secs()),
        );
        let closed = gaps.iter().filter(|found| !found.regions.is_disjoint(entered)).count();
        let message = format!(
            "{left} left, {:.0} runs a second, {closed} of {} entered",
            runs as f64 / elapsed.as_secs_f64(),
            count(gaps.len() as u64, "gap")
        );
        if bar.is_hidden() { ui::status("Searching", message) } else { bar.set_message(message) }
    }
}

/// A search replaces the earlier suggestions for the gaps that it aimed at. Findings are kept.
fn store(context: &Context, search: &mut Search, place: Option<&Place>) -> Result<()> {
    let reports = context.reports()?;
    let mut store = || {
        let is_replaced = |old: &&suggestions::Stored| {
            place
                .is_none_or(|place| old.suggestion.gaps.first().is_some_and(|gap| place.holds(gap)))
        };
        suggestions::load(&context.project, &reports)
            .iter()
            .filter(is_replaced)
            .try_for_each(suggestions::Stored::discard)?;
        search
            .suggestions
            .iter()
            .try_for_each(|suggestion| suggestions::save(&reports, suggestion))?;
        for finding in &mut search.findings {
            let path = reports.join("findings").join(&finding.file);
            write_atomically(path.as_ref(), &finding.input.0)?;
            finding.file = context.project.relative(&path);
        }
        Ok::<_, std::io::Error>(())
    };
    store()
        .with_context(|| tool_failure!("cannot write to {reports} (--out chooses another folder)"))
}
