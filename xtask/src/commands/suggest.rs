//! `suggest`

use std::collections::BTreeMap;
use std::io::IsTerminal;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::time::Duration;

use anyhow::{Context as _, Result, bail};
use goldcov::internal::protocol::SuiteKind;
use goldcov::internal::{Provenance, write_atomically};

use super::lab::with_lab;
use super::place::Place;
use super::{Context, base};
use crate::base::Base;
use crate::exit::{Exit, tool_failure};
use crate::gaps::{self, Found};

use crate::goldens::suggestions;
use crate::report::{Gap, Search};
use crate::suggest::{self, Aim, Budget, Progress};
use crate::units::count;
use crate::{cli, redact, render, ui};

const DEFAULT_TIME: Duration = Duration::from_secs(30);

static INTERRUPTED: AtomicBool = AtomicBool::new(false);

pub fn run(context: &Context, args: &cli::Suggest) -> Result<Exit> {
    let base = (args.base.as_ref())
        .map(|revision| {
            Base::new(&context.project, base::named(context, revision)?, &context.reports()?)
        })
        .transpose()?;
    with_lab(context, &args.workers, |lab, run, sources| {
        // Before the search, so that an edit during it outdates what it finds.
        let provenance = lab.provenance();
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
        let new_lines = base.map(|base| base.new_lines(run)).transpose()?;
        let is_aimed_at = |gap: &Gap| {
            place.as_ref().is_none_or(|place| place.holds(gap))
                && new_lines.as_ref().is_none_or(|lines| lines.touch(gap))
        };
        gaps.retain(|found| is_aimed_at(&found.gap));
        if let Some((place, text)) = place.as_ref().zip(args.place.as_ref())
            && gaps.is_empty()
            && place.lines.is_some()
        {
            bail!("there is no gap at {text}. `{} gaps` lists them", ui::invocation());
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
        if lab.suites.iter().any(|(suite, _)| suite.searchable && suite.kind == SuiteKind::Commands)
        {
            ui::status(
                "Note",
                "only a case's stdin and files are varied, so a gap that needs a flag stays open",
            );
        }
        let mut search =
            suggest::suggest(&lab, run, sources, &aim, &budget, progress(&budget, &gaps))?;
        store(context, &mut search, &provenance, is_aimed_at)?;
        context.print(&search, || render::search::search(&search))
    })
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
fn store(
    context: &Context,
    search: &mut Search,
    provenance: &BTreeMap<String, Provenance>,
    is_aimed_at: impl Fn(&Gap) -> bool,
) -> Result<()> {
    let out = context.out_folder()?;
    let reports = &out.path;
    let mut store = || {
        out.create()?;
        let is_replaced =
            |old: &&suggestions::Stored| old.suggestion.gaps.first().is_none_or(&is_aimed_at);
        suggestions::load(&context.project, reports)
            .iter()
            .filter(is_replaced)
            .try_for_each(suggestions::Stored::discard)?;
        search.suggestions.iter().try_for_each(|suggestion| {
            suggestions::save(reports, suggestion, &provenance[&suggestion.suite])
        })?;
        for finding in &mut search.findings {
            let path = reports.join("findings").join(&finding.file);
            write_atomically(path.as_ref(), &redact::bytes(&finding.input.0))?;
            finding.file = context.project.relative(&path);
        }
        Ok::<_, std::io::Error>(())
    };
    store()
        .with_context(|| tool_failure!("cannot write to {reports} (--out chooses another folder)"))
}
