//! `suggest`

use std::collections::BTreeMap;
use std::io::IsTerminal;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use anyhow::{Context as _, Result, bail};
use goldcov::tool::protocol::SuiteKind;
use goldcov::tool::{Provenance, write_atomically};

use crate::analysis::gaps::{self, GapWithRegions};
use crate::cli::args;
use crate::cli::comparison::named_changes;
use crate::cli::context::Context;
use crate::cli::focus::Focus;
use crate::cli::interrupt::catch_ctrl_c;
use crate::cli::search_setup::with_suites;
use crate::model::report::Search;
use crate::output;
use crate::review::suggestions;
use crate::suggest::{self, Aim, Budget, Progress};
use crate::support::exit::{Exit, tool_failure};
use crate::support::units::count;
use crate::support::{redact, ui};
use crate::workspace::project::Project;
use crate::workspace::reports_folder::ReportsFolder;

const DEFAULT_TIME: Duration = Duration::from_secs(30);

pub fn run(context: &Context, args: &args::Suggest) -> Result<Exit> {
    let base = named_changes(context, args.base.as_deref())?;
    with_suites(context, &args.workers, |suites, run, sources| {
        // Before the search, so that an edit during it outdates what it finds.
        let provenance = suites.provenance();
        if !suites.all.iter().any(|(suite, _)| suite.searchable) {
            bail!(
                "no suite may be searched. Add `.searchable(true)` to a suite of commands if its program is safe to run on any stdin and input files"
            );
        }
        let focus = Focus::new(&context.project, args.place.as_deref(), base.as_ref(), run)?;
        let done = if args.golden { run.golden() } else { run.covered() };
        let mut gaps = gaps::outside(&done, run, sources);
        gaps.retain(|found| focus.has(&found.gap));
        if let Some(text) = &args.place
            && gaps.is_empty()
            && focus.filter.as_ref().is_some_and(|filter| filter.lines.is_some())
        {
            bail!("there is no gap at {text}. `{} gaps` lists them", ui::invocation());
        }

        let time = if args.runs.is_some() { args.time } else { args.time.or(Some(DEFAULT_TIME)) };
        let budget = Budget { time, runs: args.runs, interrupted: catch_ctrl_c() };
        let seed = args.seed.unwrap_or_else(|| fastrand::u64(..100_000));
        let aim = Aim { done: &done, gaps: &gaps, max: args.max, seed };
        ui::status(
            "Searching",
            format_args!(
                "for inputs that enter {}, with seed {seed}",
                count(gaps.len() as u64, "gap")
            ),
        );
        if suites.all.iter().any(|(suite, _)| suite.searchable && suite.kind == SuiteKind::Commands)
        {
            ui::status(
                "Note",
                "only a case's stdin and files are varied, so a gap that needs a flag stays open",
            );
        }
        let mut search =
            suggest::suggest(&suites, run, sources, &aim, &budget, progress(&budget, &gaps))?;
        let reports = context.reports();
        store(&context.project, &reports, &mut search, &provenance, &focus).with_context(|| {
            tool_failure!("cannot write to {} (--out chooses another folder)", reports.path)
        })?;
        context.print(&search, || output::search::search(&search))
    })
}

/// One line that is rewritten in a terminal, and elsewhere a line every five seconds.
fn progress<'a>(budget: &'a Budget, gaps: &'a [GapWithRegions]) -> impl Fn(Progress) + 'a {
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
    project: &Project,
    reports: &ReportsFolder,
    search: &mut Search,
    provenance: &BTreeMap<String, Provenance>,
    focus: &Focus,
) -> std::io::Result<()> {
    let _lock = reports.lock()?;
    for old in suggestions::load(project, &reports.path) {
        if old.suggestion.gaps.first().is_none_or(|gap| focus.has(gap)) {
            old.discard()?;
        }
    }
    for suggestion in &search.suggestions {
        suggestions::save(&reports.path, suggestion, &provenance[&suggestion.suite])?;
    }
    for finding in &mut search.findings {
        let path = reports.path.join("findings").join(&finding.file);
        write_atomically(path.as_ref(), &redact::bytes(&finding.input.0))?;
        finding.file = project.relative(&path);
    }
    Ok(())
}
