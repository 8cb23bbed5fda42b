//! What every command starts from.

use std::cell::OnceCell;

use anyhow::Result;
use camino::Utf8PathBuf;
use cargo_metadata::Metadata;
use serde::Serialize;

use super::args::{Format, Global, Running, Trials};
use super::focus::Focus;
use super::interrupt::catch_ctrl_c;
use super::stdout::print_as;
use crate::collect::llvm::tools::{IfMissing, Tools};
use crate::collect::measure::{BuildFailed, MeasureOptions, Measurement, Measurer, measure_copy};
use crate::exec::options::{RunOptions, Writes};
use crate::exec::selection::Selection;
use crate::model::report::Verification;
use crate::model::run::{Run, Shard};
use crate::output::Doc;
use crate::support::exit::Exit;
use crate::support::paths::current_dir;
use crate::support::ui;
use crate::verify::{MissedRecord, Verifier};
use crate::workspace::copy::{Original, ProjectCopy};
use crate::workspace::project::Project;
use crate::workspace::reports_folder::ReportsFolder;
use crate::workspace::work_folder::WorkFolder;

pub struct Context {
    pub format: Format,
    pub project: Project,
    /// The folder that `--out` names.
    out: Option<Utf8PathBuf>,

    /// These two cost a few processes each, and not every command needs them.
    metadata: OnceCell<Metadata>,
    tools: OnceCell<Tools>,
}

#[derive(Serialize)]
struct Failed<'a, T> {
    exit_code: u8,
    #[serde(flatten)]
    json: &'a T,
}

impl Context {
    pub fn new(global: Global) -> Result<Self> {
        let here = current_dir()?;
        Ok(Self {
            format: global.format,
            project: Project::find(global.manifest_path.as_deref())?,
            out: global.out.map(|out| here.join(out)),
            metadata: OnceCell::new(),
            tools: OnceCell::new(),
        })
    }

    pub fn metadata(&self) -> Result<&Metadata> {
        get_or_try(&self.metadata, || self.project.metadata())
    }

    pub fn tools(&self) -> Result<&Tools> {
        get_or_try(&self.tools, || Tools::find(&self.project, IfMissing::Fail))
    }

    pub fn install_tools(&self) -> Result<&Tools> {
        get_or_try(&self.tools, || Tools::find(&self.project, IfMissing::Install))
    }

    pub fn work_folder(&self) -> Result<WorkFolder> {
        WorkFolder::claim(&self.metadata_and_tools()?.target_directory, "goldcov")
    }

    /// Measuring takes the tools too, so they are looked for while cargo gives the metadata.
    fn metadata_and_tools(&self) -> Result<&Metadata> {
        if self.metadata.get().is_none() && self.tools.get().is_none() {
            let project = &self.project;
            let (metadata, tools) =
                rayon::join(|| project.metadata(), || Tools::find(project, IfMissing::Fail));
            get_or_try(&self.metadata, || metadata)?;
            get_or_try(&self.tools, || tools)?;
        }
        self.metadata()
    }

    pub fn reports(&self) -> ReportsFolder {
        ReportsFolder::new(self.out.clone(), &self.project.root)
    }

    /// For measuring all of the selected tests, and only the product's code.
    pub fn options(
        &self,
        running: &Running,
        selection: &Selection,
        writes: Writes,
    ) -> MeasureOptions {
        let run = RunOptions {
            selection: selection.clone(),
            timeout: running.timeout.unwrap_or(self.project.config.timeout),
            jobs: running.jobs.or(selection.test_threads()),
            writes,
            run_id: format!("{:016x}", fastrand::u64(..)),
        };
        MeasureOptions { run, include_tests: false, shard: None }
    }

    pub fn measurer<'a>(
        &'a self,
        work: &'a WorkFolder,
        options: &'a MeasureOptions,
    ) -> Result<Measurer<'a>> {
        Ok(Measurer {
            project: &self.project,
            metadata: self.metadata()?,
            tools: self.tools()?,
            work,
            options,
        })
    }

    /// A guarded copy of the project as it is now.
    pub fn copy(&self) -> Result<ProjectCopy> {
        let target = &self.metadata_and_tools()?.target_directory;
        let mut work = WorkFolder::claim(target, "goldcov/copy")?;
        if !work.build().exists() {
            work = work.borrowing_from(self.work_folder()?);
        }
        let reports = self.reports().path;
        let original = Original {
            project: &self.project,
            metadata: self.metadata()?,
            cargo_config: &self.tools()?.cargo_config,
            reports: &reports,
            commit: None,
        };
        ProjectCopy::new(&original, work)
    }

    /// Measures `copy`, which [`copy`](Self::copy) has made.
    ///
    /// A build script may have to write to the repository once, as cargo-husky's does, and the guard refuses that. So
    /// where nothing has been built yet, a failed build is tried again after one in the user's own tree.
    pub fn measure_copy(
        &self,
        copy: &ProjectCopy,
        options: &MeasureOptions,
    ) -> Result<Measurement> {
        let tools = self.tools()?;
        let has_built = self.metadata()?.target_directory.join("goldcov/build").exists();
        match measure_copy(copy, tools, options) {
            Err(error)
                if error.is::<BuildFailed>() && !has_built && copy.guard().is_confining() =>
            {
                ui::status(
                    "Building",
                    "in your own tree, as `cargo test` would, and then in the copy again",
                );
                self.measurer(&self.work_folder()?, options)?.build_only()?;
                measure_copy(copy, tools, options)
            }
            result => result,
        }
    }

    /// Tries the mutants in `focus`, of a run whose tests passed with `options`. `copy` is clean.
    pub fn verify(
        &self,
        copy: &ProjectCopy,
        run: &Run,
        focus: &Focus,
        options: &RunOptions,
        trials: &Trials,
        shard: Option<Shard>,
    ) -> Result<Verification> {
        let verifier =
            Verifier { time: trials.time, ..self.verifier(copy, options, trials.memory)? };
        let verification =
            verifier.verify(run, &|file, lines| focus.touches(file, lines), shard)?;
        MissedRecord::of(&self.project, self.metadata()?).save(&verification)?;
        Ok(verification)
    }

    /// With no time limit. `memory` is in MiB.
    pub fn verifier<'a>(
        &'a self,
        copy: &'a ProjectCopy,
        options: &'a RunOptions,
        memory: u32,
    ) -> Result<Verifier<'a>> {
        Ok(Verifier {
            copy,
            tools: self.tools()?,
            options,
            time: None,
            memory_bytes: u64::from(memory) << 20,
            catch_ctrl_c,
        })
    }

    /// Prints a command's result in the format that was asked for, and returns `exit`, which its JSON tells too.
    pub fn finish(
        &self,
        exit: Exit,
        json: &impl Serialize,
        doc: impl FnOnce() -> Doc,
    ) -> Result<Exit> {
        if exit == Exit::Done {
            print_as(self.format, json, doc)?;
        } else {
            print_as(self.format, &Failed { exit_code: exit as u8, json }, doc)?;
        }
        Ok(exit)
    }
}

fn get_or_try<T>(cell: &OnceCell<T>, make: impl FnOnce() -> Result<T>) -> Result<&T> {
    if let Some(value) = cell.get() {
        return Ok(value);
    }
    let value = make()?;
    Ok(cell.get_or_init(|| value))
}
