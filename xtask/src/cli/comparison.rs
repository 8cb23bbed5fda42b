//! Comparing a run with the base that the arguments or the CI job name.

use anyhow::{Context as _, Result, bail};
use camino::Utf8Path;

use super::args;
use super::context::Context;
use super::focus::Focus;
use crate::analysis::delta::add_unchecked;
use crate::analysis::summary;
use crate::base::{Base, BaseRuns, Suspects};
use crate::collect::import;
use crate::collect::measure::{MeasureOptions, Measurement, Rerunner, show_failures};
use crate::collect::reads::unread::Families;
use crate::exec::examples;
use crate::exec::options::Writes;
use crate::forge::Job;
use crate::model::report::{Delta, Report, Verification};
use crate::model::run::{Run, Test};
use crate::support::ui;
use crate::workspace::git;

/// What changed since the commit that `--base` stands for, if it was given.
pub fn named_changes<'a>(context: &'a Context, revision: Option<&str>) -> Result<Option<Base<'a>>> {
    let Some(revision) = revision else { return Ok(None) };
    Base::new(&context.project, named_base(context, revision)?, &context.reports().path).map(Some)
}

fn named_base(context: &Context, revision: &str) -> Result<String> {
    git::merge_base(&context.project.root, revision)
        .with_context(|| format!("cannot use --base {revision}"))
}

/// The steps from `coverage`'s arguments to a delta.
pub struct BaseComparison<'a> {
    context: &'a Context,
    args: &'a args::Coverage,
    commit: Option<String>,
    base: Option<Base<'a>>,
    /// Why the base of a request's job could not be used.
    failure: Option<String>,
}

impl<'a> BaseComparison<'a> {
    /// Finds the base's commit, so that a mistyped one does not cost a test run.
    pub fn new(context: &'a Context, args: &'a args::Coverage) -> Result<Self> {
        let mut comparison = Self { context, args, commit: None, base: None, failure: None };
        let found = comparison.find_commit();
        // One CI script serves both requests and pushes, and a push has no base.
        let is_in_ci = matches!(Job::from_env(), Ok(Some(_)));
        if matches!(found, Ok(None))
            && (args.fail_on_lost && !is_in_ci || !args.base_from.is_empty())
        {
            bail!("--fail-on-lost and --base-from need --base REV, the commit to compare with");
        }
        comparison.commit = comparison.tolerate(found)?.flatten();
        Ok(comparison)
    }

    /// Lists the files that differ from the base. This comes after the tests, which may update goldens.
    pub fn read_changes(&mut self) -> Result<Option<&Base<'a>>> {
        if let Some(commit) = self.commit.take() {
            self.base = self.tolerate(Base::new(
                &self.context.project,
                commit,
                &self.context.reports().path,
            ))?;
        }
        Ok(self.base.as_ref())
    }

    /// The report of `head`, with a delta if there is a base.
    pub fn report(mut self, head: &mut Measurement) -> Result<Report> {
        let mut report = summary::report(&head.run, &head.sources);
        let base = self.base.take();
        if let Some(base) = &base {
            let without_examples = !self.build_examples(head)?;
            let base_run = if self.args.base_from.is_empty() {
                self.tolerate(self.measure_base(base, &head.run))?
            } else {
                Some(Some(self.import_base(base)?))
            };
            if let Some(base_run) = base_run {
                self.add_delta(&mut report, head, base, base_run.as_ref())?;
            }
            if let Some(delta) = &mut report.delta {
                delta.without_examples = without_examples;
                delta.of_some_tests = self.options_of(&head.run)?.run.selection.leaves_out_tests();
            }
        }
        self.keep_as_base(&mut head.run)?;
        if self.args.verify {
            let verification = self.verify(&head.run, base.as_ref())?;
            if let Some((delta, base)) = report.delta.as_mut().zip(base.as_ref()) {
                let new_lines = base.new_lines(&head.run)?;
                add_unchecked(delta, &verification, &new_lines, &head.run, &head.sources);
            }
            report.verify = Some(verification);
        }
        let families = Families::of(&self.context.project, &head.run);
        Ok(Report {
            prefix: git::prefix(&self.context.project.root),
            unread: families.map(|families| families.stragglers()).unwrap_or_default(),
            no_delta: self.failure,
            ..report
        })
    }

    /// A change that breaks an example fails `cargo test`, so it must not get a verdict. Returns whether all examples
    /// that `cargo test` builds are known to compile.
    fn build_examples(&self, head: &Measurement) -> Result<bool> {
        let context = self.context;
        // Imported lines come with no claim that tests passed.
        if context.project.manifest().is_none()
            || head.run.tests.is_empty() && !self.args.from.is_empty()
        {
            return Ok(true);
        }
        let options = self.options_of(&head.run)?;
        if !examples::are_part_of(&options.run.selection, context.metadata()?) {
            return Ok(true);
        }
        let Some(decoded) = &head.decoded else { return Ok(false) };
        let work = context.work_folder()?;
        context.measurer(&work, &options)?.builder().build_examples(&decoded.instrumented.env)?;
        Ok(true)
    }

    /// Caches the run as the base of later changes or, for a shard, gives it what that takes after the merge.
    fn keep_as_base(&self, run: &mut Run) -> Result<()> {
        // A saved run does not say what lay untracked around it, so it is trusted only as a CI job's shards.
        let is_in_ci = matches!(Job::from_env(), Ok(Some(_)));
        let is_merge_in_ci =
            is_in_ci && self.args.from.len() > 1 && run.conditions.len() == self.args.from.len();
        let is_measured_here = self.args.from.is_empty();
        let is_of_a_commit = run.info.commit.is_some() && !run.info.dirty;
        if self.context.project.manifest().is_none()
            || !is_of_a_commit
            || !is_measured_here && !is_merge_in_ci
        {
            return Ok(());
        }
        // A job that only merges need not have the tools.
        if self.context.tools().is_err() {
            return Ok(());
        }
        let options = self.options_of(run)?;
        let reports = self.context.reports().path;
        let cache = self.base_runs(&options, &reports)?;
        if run.info.shard.is_some() {
            run.conditions = vec![cache.conditions_of(run)?];
            return Ok(());
        }
        cache.keep(run)
    }

    fn base_runs<'b>(
        &'b self,
        options: &'b MeasureOptions,
        reports: &'b Utf8Path,
    ) -> Result<BaseRuns<'b>> {
        let context = self.context;
        Ok(BaseRuns {
            project: &context.project,
            metadata: context.metadata()?,
            tools: context.tools()?,
            options,
            reports,
        })
    }

    /// Tries the mutants of the changed lines or, with no base, of all. Whatever goes wrong is only reported,
    /// since the run's other results still hold.
    fn verify(&self, run: &Run, base: Option<&Base>) -> Result<Verification> {
        let not_tried = |reason: &str| Verification {
            notes: vec![reason.to_owned()],
            ..Verification::default()
        };
        if run.tests.is_empty() && !self.args.from.is_empty() {
            bail!(
                "--verify needs to know which test ran what, and {} does not say",
                self.args.from[0]
            );
        } else if run.failed().next().is_some() {
            return Ok(not_tried("Every test must pass first."));
        } else if run.info.shard.is_some() {
            return Ok(not_tried("This is only one shard of the tests."));
        } else if base.is_none() && self.failure.is_some() {
            return Ok(not_tried("The changed lines are not known."));
        }
        let (focus, options) =
            (Focus::new(&self.context.project, None, base, run)?, self.options_of(run)?);
        let tried = self.context.copy().and_then(|copy| {
            self.context.verify(&copy, run, &focus, &options.run, &self.args.trials, None)
        });
        Ok(tried.unwrap_or_else(|error| {
            ui::error(format_args!("{error:#}"));
            not_tried("They could not be built or run, for the reason in the log.")
        }))
    }

    /// A base that nobody asked for by name must not fail the job, so its error is only reported.
    fn tolerate<T>(&mut self, result: Result<T>) -> Result<Option<T>> {
        match result {
            Err(error) if self.args.base.is_none() => {
                self.failure = Some(format!("{error:#}"));
                Ok(None)
            }
            other => other.map(Some),
        }
    }

    fn find_commit(&self) -> Result<Option<String>> {
        if let Some(revision) = &self.args.base {
            return named_base(self.context, revision).map(Some);
        }
        match Job::from_env()? {
            Some(Job { target: Some(target), head, .. }) if self.args.partition.is_none() => {
                git::request_base(&self.context.project.root, head.as_deref(), &target).map(Some)
            }
            _ => Ok(None),
        }
    }

    fn import_base(&self, base: &Base) -> Result<Run> {
        let run = import::import(&self.context.project, &self.args.base_from)?;
        base.align(run).context("cannot use --base-from")
    }

    /// `None` if there is no Cargo project to measure.
    fn measure_base(&self, base: &Base, head: &Run) -> Result<Option<Run>> {
        let context = self.context;
        if context.project.manifest().is_none() {
            return Ok(None);
        }
        self.base_runs(&self.options_of(head)?, &context.reports().path)?
            .load_or_measure(&base.commit)
            .with_context(|| format!("cannot measure the base, {:.12}", base.commit))
            .map(Some)
    }

    fn add_delta(
        &self,
        report: &mut Report,
        head: &mut Measurement,
        base: &Base,
        base_run: Option<&Run>,
    ) -> Result<()> {
        let mut delta =
            base.compare(&head.run, report, base_run, &mut head.sources, head.roles.as_ref())?;
        if let Some(base_run) = base_run
            && let Some(flaky) = self.check_chance(&mut delta, head, base_run)?
        {
            // With a failed test, the report is partial and the two sides cannot be compared.
            let index = head.run.test_index(&flaky.label).expect("it is one of the run's");
            head.run.tests[index] = flaky;
            *report = summary::report(&head.run, &head.sources);
            delta = base.compare(
                &head.run,
                report,
                Some(base_run),
                &mut head.sources,
                head.roles.as_ref(),
            )?;
        }
        report.delta = Some(delta);
        Ok(())
    }

    /// Takes the lines that tests run only by chance out of those that were lost or gained. Returns a
    /// test that failed on the way.
    fn check_chance(
        &self,
        delta: &mut Delta,
        head: &mut Measurement,
        base: &Run,
    ) -> Result<Option<Test>> {
        let suspects = Suspects::of(delta, &head.run, base);
        if suspects.is_empty() || self.context.project.manifest().is_none() {
            return Ok(None);
        }
        ui::status("Checking", "whether the tests lose or gain lines by chance");
        let (work, options) = (self.context.work_folder()?, self.options_of(&head.run)?);
        let measurer = self.context.measurer(&work, &options)?;
        if !self.args.from.is_empty() {
            head.decoded = measurer.build_only()?;
        }
        let Some(decoded) = &head.decoded else { return Ok(None) };
        let flaky = suspects.check(
            delta,
            &head.run,
            &mut Rerunner::new(measurer.executor(), decoded, measurer.tools),
        )?;
        show_failures(flaky.as_slice());
        Ok(flaky.map(|measured| measured.test))
    }

    /// For measuring as the head was measured, here or before it was saved.
    fn options_of(&self, head: &Run) -> Result<MeasureOptions> {
        let saved = if self.args.from.is_empty() {
            None
        } else {
            Some(args::parse_saved_flags(&head.info.flags)?)
        };
        let like = saved.as_deref().unwrap_or(self.args);
        let options = self.context.options(&self.args.running, &like.selection, Writes::Nothing);
        Ok(MeasureOptions { include_tests: like.include_tests, ..options })
    }
}
