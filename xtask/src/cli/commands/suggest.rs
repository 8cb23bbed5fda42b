//! `suggest`

use std::io::IsTerminal;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use anyhow::{Context as _, Result, bail};
use camino::Utf8PathBuf;

use crate::analysis::gaps::{self, Evidence};
use crate::cli::args;
use crate::cli::comparison::named_changes;
use crate::cli::context::Context;
use crate::cli::focus::Focus;
use crate::cli::interrupt::catch_ctrl_c;
use crate::cli::search_setup::{exit_code, why_undrivable, with_mutants, with_subjects};
use crate::cli::write_reports;
use crate::model::report::{Mutant, Search, Suggestion};
use crate::model::run::{Regions, Run};
use crate::output;
use crate::review::{evidence, findings, suggestions};
use crate::suggest::{Budget, Code, Gaps, Input, Progress, Session, Subjects};
use crate::support::exit::{Exit, tool_failure};
use crate::support::ui;
use crate::support::units::count;
use crate::verify::MissedRecord;

const DEFAULT_TIME: Duration = Duration::from_secs(30);

struct Command<'a> {
    context: &'a Context,
    args: &'a args::Suggest,
    subjects: &'a Subjects<'a>,
    focus: Focus,
    rejected: Vec<Input>,
}

pub fn run(context: &Context, args: &args::Suggest) -> Result<Exit> {
    let (base, reports) = (named_changes(context, args.base.as_deref())?, context.reports());
    let missed = if args.mutants { Some(last_missed(context)?) } else { None };
    let focus_in =
        |run: &Run| Focus::new(&context.project, args.place.as_deref(), base.as_ref(), run);
    let preferred = |code: Code| {
        if args.place.is_none() && base.is_none() {
            return Ok(Vec::new());
        }
        Ok(nearest_fixtures(code, args, &focus_in(code.run)?, missed.as_deref()))
    };
    with_subjects(context, &args.workers, preferred, |subjects| {
        // Before the search, so that an edit during it outdates what it finds.
        let provenance = subjects.provenance()?;
        if !subjects.all.iter().any(|subject| subject.is_searchable()) {
            bail!(
                "no suite may be searched. Add `.searchable(true)` to a suite of commands if its program is safe to run on any stdin and input files"
            );
        }
        let focus = focus_in(subjects.code.run)?;
        let rejected = suggestions::load_rejected(&context.project, &reports.path);
        let rejected = rejected.iter().filter_map(|old| subjects.input_of(old));
        let rejected =
            rejected.filter(|input| subjects.all[input.seed.subject].is_searchable()).collect();
        let command = Command { context, args, subjects: &subjects, focus, rejected };

        let mut evidence = evidence::load(&reports.path);
        let mut search = match &missed {
            Some(missed) => command.search_for_mutants(missed)?,
            None => command.search_for_gaps(&mut evidence)?,
        };
        subjects.copy.finish()?;
        search.notes.extend(subjects.copy.notes.iter().cloned());
        search.notes.extend(why_undrivable(&subjects));
        search.notes.extend(subjects.left_out());
        if !args.workers.selection.is_whole() {
            search.notes.push("The gaps are those of the tests that the arguments select. Others may run that code.".to_owned());
        }
        if subjects.all.iter().any(|subject| subject.is_searchable() && subject.runs_commands()) {
            search.notes.push("Only a case's stdin and files are varied, so code that needs a flag is not reached.".to_owned());
        }

        let mut store = || {
            let _lock = reports.lock()?;
            command.discard_replaced()?;
            for suggestion in &search.suggestions {
                suggestions::save(
                    &reports.path,
                    suggestion,
                    &provenance[suggestion.suite.as_str()],
                )?;
            }
            findings::save(&context.project, &reports.path, &mut search.findings)?;
            evidence::save(&reports.path, &evidence)
        };
        store().with_context(|| {
            tool_failure!("cannot write to {} (--out chooses another folder)", reports.path)
        })?;
        write_reports::update_pending(&context.project, &reports);
        context.finish(exit_code(&subjects), &search, || output::search::search(&search))
    })
}

/// Of the `missed` mutants in `focus` or, with none, of its gaps.
fn nearest_fixtures(
    Code { run, sources }: Code,
    args: &args::Suggest,
    focus: &Focus,
    missed: Option<&[Mutant]>,
) -> Vec<Utf8PathBuf> {
    if let Some(missed) = missed {
        let aimed_at = missed.iter().filter(|mutant| focus.has_mutant(mutant));
        return aimed_at.flat_map(|mutant| mutant.inputs.clone()).collect();
    }
    let gaps = gaps::outside(&done_in(run, args), run, sources).into_iter();
    gaps.filter(|found| focus.has(&found.gap)).flat_map(|found| found.gap.inputs).collect()
}

/// The regions that need no input.
fn done_in(run: &Run, args: &args::Suggest) -> Regions {
    if args.golden { run.golden() } else { run.covered() }
}

fn last_missed(context: &Context) -> Result<Vec<Mutant>> {
    let missed = MissedRecord::of(&context.project, context.metadata()?).load();
    missed.with_context(|| {
        format!(
            "--mutants aims at what the last `verify` missed. Run `{} verify` first",
            ui::invocation()
        )
    })
}

impl Command<'_> {
    fn search_for_gaps(&self, evidence: &mut Evidence) -> Result<Search> {
        let Code { run, sources } = self.subjects.code;
        let done = done_in(run, self.args);
        let mut aimed_at = gaps::outside(&done, run, sources);
        aimed_at.retain(|found| self.focus.has(&found.gap));
        let are_named = self.focus.filter.as_ref().is_some_and(|filter| filter.lines.is_some());
        if let Some(text) = &self.args.place
            && aimed_at.is_empty()
            && are_named
        {
            bail!("there is no gap at {text}. `{} gaps` lists them", ui::invocation());
        }
        let goal = Gaps { done: &done, aimed_at: &aimed_at, are_named };
        let (search, shown) =
            self.in_session(["enter", "entered", "gap"], aimed_at.len(), |session| {
                goal.search(session)
            })?;
        evidence.add(aimed_at.iter().map(|found| &found.gap).zip(shown), sources);
        evidence.keep_only(gaps::uncovered(run, sources).iter().map(|found| &found.gap), sources);
        Ok(search)
    }

    fn search_for_mutants(&self, missed: &[Mutant]) -> Result<Search> {
        let missed: Vec<_> =
            missed.iter().filter(|mutant| self.focus.has_mutant(mutant)).cloned().collect();
        if missed.is_empty() {
            let there =
                if self.args.place.is_some() || self.args.base.is_some() { " there" } else { "" };
            return Ok(Search {
                notes: vec![format!("The last `verify` missed no mutant{there}.")],
                ..Search::default()
            });
        }
        let mut search = with_mutants(self.context, self.subjects, &missed, |mutants| {
            self.in_session(
                ["catch", "caught", "mutant"],
                mutants.all().len() as usize,
                |session| mutants.search(session),
            )
        })?;
        let gone = (missed.len() - search.mutants.len()) as u64;
        if gone > 0 {
            search.notes.push(format!(
                "{} of the last `verify` could not be aimed at, since the code or the flags have changed. Run it again.",
                count(gone, "missed mutant")
            ));
        }
        Ok(search)
    }

    /// `total` is how many things the search aims at, which the three words are about.
    fn in_session<T>(
        &self,
        [verb, participle, noun]: [&str; 3],
        total: usize,
        work: impl FnOnce(&Session) -> Result<T>,
    ) -> Result<T> {
        let args = self.args;
        let time = if args.runs.is_some() { args.time } else { args.time.or(Some(DEFAULT_TIME)) };
        let budget = Budget { time, runs: args.runs, interrupted: catch_ctrl_c() };
        let (seed, aim) =
            (args.seed.unwrap_or_else(|| fastrand::u64(..100_000)), count(total as u64, noun));
        ui::status("Searching", format_args!("for inputs that {verb} {aim}, with seed {seed}"));
        let report = &progress(budget, format!("of {aim} {participle}"));
        work(&Session {
            subjects: self.subjects,
            budget,
            seed,
            max: args.max,
            rejected: &self.rejected,
            report,
        })
    }

    /// A search replaces the waiting suggestions for what it aimed at.
    fn discard_replaced(&self) -> std::io::Result<()> {
        let is_replaced = |old: &Suggestion| match old.mutants.first() {
            Some(mutant) => self.args.mutants && self.focus.has_mutant(mutant),
            None => !self.args.mutants && old.gaps.first().is_none_or(|gap| self.focus.has(gap)),
        };
        for old in suggestions::load(&self.context.project, &self.context.reports().path) {
            if is_replaced(&old.suggestion) {
                old.discard()?;
            }
        }
        Ok(())
    }
}

/// One line that is rewritten in a terminal, and elsewhere a line every five seconds. `aim` ends it.
fn progress(budget: Budget, aim: String) -> impl Fn(Progress) {
    let (bar, last) = (ui::ticker("Searching"), AtomicU64::new(0));
    let interval = if std::io::stderr().is_terminal() { 100 } else { 5000 };
    move |Progress { elapsed, runs, done }| {
        let tick = elapsed.as_millis() as u64 / interval;
        if last.swap(tick, Ordering::Relaxed) == tick {
            return;
        }
        let left = budget.time.map_or_else(
            || count(budget.runs.unwrap_or(0).saturating_sub(runs), "run"),
            |time| format!("{}s", time.saturating_sub(elapsed).as_secs()),
        );
        let message = format!(
            "{left} left, {:.0} runs a second, {done} {aim}",
            runs as f64 / elapsed.as_secs_f64()
        );
        if bar.is_hidden() { ui::status("Searching", message) } else { bar.set_message(message) }
    }
}
