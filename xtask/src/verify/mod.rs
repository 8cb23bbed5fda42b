//! Mutation testing: whether any test fails if a line that it runs is wrong.
//!
//! All mutants go into one build of a copy of the project, each behind a switch that a variable turns on.

mod bisect;
mod blame;
mod build;
mod build_time;
mod describe;
pub mod doctests;
mod in_order;
mod judge;
mod judgement;
mod leftovers;
mod missed;
mod plan;
mod probe_log;
mod progress;
mod rounds;
mod runner;
mod splice;
mod trial;
mod turns;
mod update_variables;

use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::path::PathBuf;
use std::sync::atomic::AtomicBool;
use std::time::{Duration, Instant};

use anyhow::Result;

use crate::collect::llvm::tools::Tools;
use crate::exec::build::{Builder, Errors};
use crate::exec::executor::Executor;
use crate::exec::options::RunOptions;
use crate::exec::shared_state::SharedState;
use crate::model::report::Verification;
use crate::model::run::{Run, Shard};
use crate::support::memory::MemoryLimit;
use crate::support::units::count;
use crate::support::{parallel, ui};
use crate::workspace::copy::ProjectCopy;
use build::MutatedBuild;
use describe::{Describer, Fate};
use in_order::WholeRuns;
use judge::Judge;
use judgement::Judgement;
pub use missed::{MissedBuild, MissedMutant, MissedRecord};
pub use plan::Focus;
use plan::{Plan, PlannedMutant, SiteKind};
use runner::{Runner, Stop};

/// All that verifying needs to know.
pub struct Verifier<'a> {
    /// Is clean, and gets the mutants.
    pub copy: &'a ProjectCopy,
    pub tools: &'a Tools,
    /// As the run was measured.
    pub options: &'a RunOptions,
    /// For the trials, which start after the build.
    pub time: Option<Duration>,
    pub memory_bytes: u64,
    /// Is called once there are results to keep, and gives what Ctrl-C sets from then on.
    pub catch_ctrl_c: fn() -> &'static AtomicBool,
}

impl Verifier<'_> {
    /// `run` is one in which every test passed.
    pub fn verify(&self, run: &Run, focus: Focus, shard: Option<Shard>) -> Result<Verification> {
        let plan = Plan::new(&self.copy.project, &self.copy.metadata, run, focus, shard)?;
        plan.note_on_compiler().into_iter().for_each(ui::warn);
        let (mut notes, mut judgement) = (plan.notes.clone(), Judgement::default());
        if plan.mutants.iter().any(|mutant| run.regions[mutant.entry_region as usize].count > 0) {
            judgement =
                self.in_copy(&plan, wanted_sites(&plan), plan.mutants.len(), |builder, built| {
                    self.judge(&plan, run, builder, built, &mut notes)
                })?;
        }
        notes.extend(judgement.notes());
        notes.extend(self.copy.notes.iter().cloned());

        let describer = Describer::new(&plan, run);
        let describe = |mutant: &PlannedMutant| {
            describer
                .describe(mutant, judgement.fates.remove(&mutant.site).unwrap_or(Fate::Unreached))
        };
        let mut mutants: Vec<_> = plan.mutants.iter().map(describe).collect();
        mutants.extend(plan.in_compiler.iter().map(|each| describer.describe(each, Fate::Untried)));
        mutants.sort_by(|a, b| (&a.file, a.line, a.column).cmp(&(&b.file, b.line, b.column)));
        let verification =
            Verification { mutants, dismissed: plan.dismissed, skipped: plan.skipped, notes };
        self.copy.finish()?;
        Ok(verification)
    }

    /// Builds the copy with the `wanted` sites, of which `mutants` are mutants, and lends it to `then`.
    fn in_copy<T>(
        &self,
        plan: &Plan,
        wanted: BTreeSet<plan::SiteId>,
        mutants: usize,
        then: impl FnOnce(&Builder, &MutatedBuild) -> Result<T>,
    ) -> Result<T> {
        let work = self.copy.work_folder_for_edits()?;
        ui::status(
            "Building",
            format_args!("{} in a copy of the project", count(mutants as u64, "mutant")),
        );
        let builder = Builder {
            project: &self.copy.project,
            metadata: &self.copy.metadata,
            cargo_config: &self.tools.cargo_config,
            work: &work,
            selection: &self.options.selection,
            errors: Errors::Returned,
        };
        let built = build::build(&builder, self.tools, plan, wanted, self.copy)?;
        then(&builder, &built)
    }

    fn judge(
        &self,
        plan: &Plan,
        run: &Run,
        builder: &Builder,
        built: &MutatedBuild,
        notes: &mut Vec<String>,
    ) -> Result<Judgement> {
        // This is `CARGO_TARGET_TMPDIR`, without `--target` and with it.
        let build = builder.work.build();
        for folder in [build.join("tmp"), build.join(builder.target()?.triple()).join("tmp")] {
            if folder.is_dir() {
                self.copy.keep_empty(folder.as_ref())?;
            }
        }
        self.copy.keep_as_they_are(&folders_known_to_tests(built));
        let runner = Runner {
            executor: Executor {
                project: builder.project,
                work: builder.work,
                options: self.options,
                scratch_variables: &[probe_log::LOG_FILE],
            },
            sites: plan.sites.len(),
            memory: MemoryLimit::new(self.memory_bytes),
            copy: self.copy,
            update_variables: Default::default(),
            turns: Default::default(),
        };
        let stop = Stop {
            deadline: self.time.and_then(|time| Instant::now().checked_add(time)),
            interrupted: (self.catch_ctrl_c)(),
        };
        // More than there are cores, since each spends part of its time waiting for a process to start or end.
        let jobs = self.options.jobs.map_or((parallel::cores() * 3).div_ceil(2), usize::from);
        let (in_build, left_out): (Vec<_>, Vec<_>) =
            plan.mutants.iter().partition(|mutant| built.built.contains(&mutant.site));
        ui::status("Trying", count(in_build.len() as u64, "mutant"));
        let whole_runs =
            WholeRuns::new(&runner, &built.build.binaries, stateful_binaries(plan, builder, built));
        let mut judgement = Judge {
            plan,
            run,
            builder,
            built,
            runner: &runner,
            whole_runs: &whole_runs,
            stop,
            jobs,
        }
        .judge(&in_build)?;

        for PlannedMutant { site, .. } in left_out {
            judgement.fates.insert(
                *site,
                if built.unbuilt.contains(site) { Fate::Unbuilt } else { Fate::Untried },
            );
        }
        if stop.is_due() && judgement.fates.values().any(|fate| matches!(fate, Fate::Untried)) {
            notes.push(if stop.is_interrupted() { INTERRUPTED } else { TIME_RAN_OUT }.to_owned());
        }
        Ok(judgement)
    }
}

const TIME_RAN_OUT: &str = "The time ran out before every mutant was tried.";
const INTERRUPTED: &str = "The run was interrupted before every mutant was tried.";

/// The folders that hold the test binaries, and their `OUT_DIR`s.
fn folders_known_to_tests(built: &MutatedBuild) -> Vec<PathBuf> {
    let mut folders = BTreeSet::new();
    for binary in &built.build.binaries {
        folders.extend(binary.path.parent().map(PathBuf::from));
        folders.extend(binary.launch.env.get(OsStr::new("OUT_DIR")).map(PathBuf::from));
    }
    folders.into_iter().collect()
}

/// The labels of the binaries whose tests share state.
fn stateful_binaries(plan: &Plan, builder: &Builder, built: &MutatedBuild) -> BTreeSet<String> {
    let texts = plan.files.iter().map(|file| file.text.as_str()).collect();
    let state = SharedState::of(builder.project, builder.metadata, &built.build, texts)
        .of_own_crates_only();
    let binaries = built.build.binaries.iter();
    binaries.filter(|binary| state.may_affect(binary)).map(|binary| binary.label()).collect()
}

/// Those of the plan's mutants and of their functions, and every loop.
fn wanted_sites(plan: &Plan) -> BTreeSet<plan::SiteId> {
    let loops =
        (0..plan.sites.len()).filter(|&site| matches!(plan.sites[site].kind, SiteKind::Loop(_)));
    plan.mutants.iter().flat_map(|mutant| [mutant.site, mutant.entry]).chain(loops).collect()
}
