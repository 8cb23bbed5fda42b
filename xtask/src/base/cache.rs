//! The runs that are kept so that a base need not be measured again.
//!
//! A file is named by a digest of the commit and of how it is built. Its first line is a digest of the rest, since
//! damage can leave valid JSON with wrong counts. The second has the run's conditions, and then comes the run.

use std::fs::{self, File};
use std::io::{BufRead, BufReader};

use anyhow::{Context, Result};
use camino::{Utf8Path, Utf8PathBuf};
use cargo_metadata::Metadata;
use goldcov::tool::write_atomically;

use super::conditions::Surroundings;
use super::coverage::measure_checkout;
use crate::collect::coverage_json::{self, SavedConditions};
use crate::collect::llvm::tools::Tools;
use crate::collect::measure::MeasureOptions;
use crate::model::report::{Report, VERSION};
use crate::model::run::{Conditions, Run};
use crate::support::digest::digest;
use crate::support::ui;
use crate::workspace::git;
use crate::workspace::project::Project;

const CACHED_RUNS: usize = 8;
/// Changes with the layout of a file, and with what a run must have to stand for a base.
const LAYOUT: u32 = 2;

/// The cache, for runs that are measured in one way.
pub struct BaseRuns<'a> {
    pub project: &'a Project,
    pub metadata: &'a Metadata,
    pub tools: &'a Tools,
    pub options: &'a MeasureOptions,
    /// The folder of the reports.
    pub reports: &'a Utf8Path,
}

impl BaseRuns<'_> {
    pub fn load_or_measure(&self, commit: &str) -> Result<Run> {
        let path = self.file(commit)?;
        let surroundings = self.surroundings()?;
        let mut reason = "";
        match read(&path, &surroundings) {
            Ok(Cached::Usable(run)) => return Ok(*run),
            Ok(Cached::Absent) => {}
            Ok(Cached::MeasuredOtherwise) => {
                reason = "; the cached run had other variables or ignored files"
            }
            Err(error) => ui::warn(format_args!(
                "the cached base {path} cannot be used, so the base is measured again: {error:#}"
            )),
        }
        ui::status(
            "Measuring",
            format_args!("the base, {commit:.12}, in a checkout of its own{reason}"),
        );
        let mut run = measure_checkout(
            self.project,
            self.metadata,
            self.tools,
            self.options.clone(),
            self.reports,
            commit,
        )?;
        run.info.commit = Some(commit.to_owned());
        run.info.dirty = false;
        store_if_sound(&path, &run, vec![surroundings.conditions_of(&run)]);
        Ok(run)
    }

    /// Keeps a run of a clean commit, so that a later change of that commit need not measure its base. It was just
    /// measured, or was merged from shards that have their conditions.
    pub fn keep(&self, run: &Run) -> Result<()> {
        let (Some(commit), false, None) = (&run.info.commit, run.info.dirty, run.info.shard) else {
            return Ok(());
        };
        let root = &self.project.root;
        // The tests may have updated a golden, and a new fixture is no change to a tracked file.
        let skipped = [&self.metadata.target_directory, self.reports]
            .map(|folder| self.project.relative(folder));
        if !git::is_clean(root, &skipped) || git::commit(root, "HEAD").as_ref() != Some(commit) {
            return Ok(());
        }
        let path = self.file(commit)?;
        let surroundings = self.surroundings()?;
        if !has_usable_conditions(&path, &surroundings) {
            let mut conditions = run.conditions.clone();
            if conditions.is_empty() {
                conditions.push(surroundings.conditions_of(run));
            }
            store_if_sound(&path, run, conditions);
        }
        Ok(())
    }

    /// Those of a run that was just measured.
    pub fn conditions_of(&self, run: &Run) -> Result<Conditions> {
        Ok(self.surroundings()?.conditions_of(run))
    }

    fn surroundings(&self) -> Result<Surroundings<'_>> {
        let usual = ["target", "reports"].map(|name| self.project.root.join(name));
        let chosen = [self.metadata.target_directory.clone(), self.reports.to_owned()];
        Surroundings::new(self.project, &[usual, chosen].concat())
    }

    fn file(&self, commit: &str) -> Result<Utf8PathBuf> {
        let Self { project, metadata, tools, options, .. } = self;
        let config = &tools.cargo_config;
        let mut rustflags = Vec::new();
        for target in config.build_target_for_config(options.run.selection.target.as_deref())? {
            rustflags.push(config.rustflags(target).ok().flatten().unwrap_or_default().flags);
        }
        let key = (
            commit,
            git::prefix(&project.root),
            &tools.version,
            rustflags,
            &config.env,
            options.flags(),
            project.config.text.replace("\r\n", "\n"),
            (env!("CARGO_PKG_VERSION"), goldcov::tool::protocol::VERSION, LAYOUT),
        );
        let name =
            format!("goldcov/base-runs/{commit:.12}-{}.json", digest(&serde_json::to_vec(&key)?));
        Ok(metadata.target_directory.join(name))
    }
}

enum Cached {
    Absent,
    MeasuredOtherwise,
    Usable(Box<Run>),
}

fn read(path: &Utf8Path, surroundings: &Surroundings) -> Result<Cached> {
    let Some(bytes) = goldcov::tool::read_if_present(path.as_ref())? else {
        return Ok(Cached::Absent);
    };
    let (_, rest) = first_line(&bytes)
        .filter(|(stated, rest)| *stated == digest(rest).as_bytes())
        .context("it is damaged")?;
    let (conditions, json) = first_line(rest).context("it is damaged")?;
    if !are_met(conditions, surroundings) {
        return Ok(Cached::MeasuredOtherwise);
    }
    // Marks it as recently used. A cache that cannot be written is still good to read.
    let _ = File::options()
        .append(true)
        .open(path)
        .and_then(|file| file.set_modified(std::time::SystemTime::now()));
    Ok(Cached::Usable(Box::new(coverage_json::read_run(json)?)))
}

/// Reads no more of the file than that takes.
fn has_usable_conditions(path: &Utf8Path, surroundings: &Surroundings) -> bool {
    let second_line =
        File::open(path).ok().and_then(|file| BufReader::new(file).lines().nth(1)?.ok());
    second_line.is_some_and(|line| are_met(line.as_bytes(), surroundings))
}

fn are_met(json: &[u8], surroundings: &Surroundings) -> bool {
    serde_json::from_slice::<Vec<SavedConditions>>(json)
        .is_ok_and(|all| all.into_iter().all(|conditions| surroundings.meet(&conditions.into())))
}

/// The line without its end, and all that follows.
fn first_line(bytes: &[u8]) -> Option<(&[u8], &[u8])> {
    let end = memchr::memchr(b'\n', bytes)?;
    Some((&bytes[..end], &bytes[end + 1..]))
}

/// A failure may be a flake, which a cache would make permanent.
fn store_if_sound(path: &Utf8Path, run: &Run, conditions: Vec<Conditions>) {
    if run.failed().next().is_none()
        && let Err(error) = store(path, run, conditions)
    {
        ui::warn(format_args!("cannot cache the run as {path}: {error}"));
    }
}

fn store(path: &Utf8Path, run: &Run, conditions: Vec<Conditions>) -> std::io::Result<()> {
    let conditions: Vec<_> = conditions.into_iter().map(SavedConditions::from).collect();
    let mut content = serde_json::to_vec(&conditions)?;
    content.push(b'\n');
    coverage_json::write(&mut content, &Report { version: VERSION, ..Report::default() }, run)?;
    write_atomically(path.as_ref(), &[digest(&content).as_bytes(), b"\n", &content].concat())?;
    let mut cached: Vec<_> = fs::read_dir(path.with_file_name(""))?
        .flatten()
        .filter_map(|entry| Some((entry.metadata().ok()?.modified().ok()?, entry.path())))
        .collect();
    cached.sort();
    cached.into_iter().rev().skip(CACHED_RUNS).try_for_each(|(_, old)| fs::remove_file(old))
}
