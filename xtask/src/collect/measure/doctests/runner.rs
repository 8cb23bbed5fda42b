//! This tool as the runner of one doctest's binary.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};
use std::time::Duration;

use anyhow::{Context, Result, bail};
use camino::{Utf8Path, Utf8PathBuf};
use goldcov::tool::{Limits, ProcessGroup};
use serde::{Deserialize, Serialize};

use crate::collect::llvm::decoder::Decoder;
use crate::collect::llvm::instrument::{InstrumentedBuild, PROFILE_VARIABLE};
use crate::collect::llvm::mapping::Mappings;
use crate::collect::llvm::profile::profiles_in;
use crate::collect::llvm::source_names::SourceNames;
use crate::exec::launch::runner_arguments;
use crate::model::run::{Hits, RegionId};
use crate::model::span::Span;

/// Holds a [`DoctestJob`] when this tool is started for that.
pub const JOB_VAR: &str = "GOLDCOV_DOCTEST_JOB";

const MAX_OUTPUT: usize = 1 << 20;

#[derive(Serialize, Deserialize)]
pub struct DoctestJob {
    /// Where each runner leaves its [`RanRegions`].
    folder: PathBuf,
    timeout: Duration,
    /// The user's own runner, with its arguments.
    runner: Vec<OsString>,
    /// How many of this tool's arguments come before the binary.
    own_arguments: usize,
    /// The workspace's programs and dynamic libraries, which a doctest may start or load.
    others: Vec<Utf8PathBuf>,
    source_names: SourceNames,
}

/// Each region that ran: the path of its file, its two corners, and its count. `None` if a
/// profile could not be read.
pub type RanRegions = Option<Vec<(String, [u32; 4], u64)>>;

impl DoctestJob {
    pub fn new(
        folder: &Path,
        instrumented: &InstrumentedBuild,
        timeout: Duration,
        runner: Option<cargo_config2::PathAndArgs>,
    ) -> Self {
        let runner = runner
            .into_iter()
            .flat_map(|runner| std::iter::once(runner.path.into()).chain(runner.args));
        Self {
            folder: folder.to_owned(),
            timeout,
            runner: runner.collect(),
            own_arguments: runner_arguments().count(),
            others: instrumented.build.others.clone(),
            source_names: instrumented.source_names.clone(),
        }
    }
}

pub fn reports_in(folder: &Path) -> Result<Vec<RanRegions>> {
    let mut reports = Vec::new();
    for entry in folder.read_dir()? {
        let path = entry?.path();
        if path.extension() == Some("json".as_ref()) {
            reports.push(serde_json::from_slice(&std::fs::read(path)?).unwrap_or(None));
        }
    }
    Ok(reports)
}

/// Runs the binary that the arguments name, leaves a report, and ends as the binary did.
pub fn run_doctest(job: &str) -> Result<ExitCode> {
    let job: DoctestJob = serde_json::from_str(job)?;
    let arguments: Vec<_> = std::env::args_os().skip(1 + job.own_arguments).collect();
    let binary = Utf8PathBuf::try_from(PathBuf::from(
        arguments.first().context("the runner was given no binary")?,
    ))?;
    let scratch = tempfile::tempdir_in(&job.folder)?;
    let words = [job.runner.clone(), arguments].concat();
    let mut command = Command::new(&words[0]);
    command
        .args(&words[1..])
        .env_remove(JOB_VAR)
        .env(PROFILE_VARIABLE.0, scratch.path().join(PROFILE_VARIABLE.1));
    let limits = Limits { time: job.timeout, output_bytes: MAX_OUTPUT, stop_on_overflow: false };
    let finished = ProcessGroup::default().run(&mut command, &[], limits)?;
    std::io::stdout().write_all(&finished.stdout.bytes)?;
    std::io::stderr().write_all(&finished.stderr.bytes)?;

    // Most doctests leave only their own profile, and the other binaries take long to read.
    let report = decode(&[&binary], &job.source_names, scratch.path()).or_else(|| {
        let all: Vec<_> = job.others.iter().chain([&binary]).map(Utf8PathBuf::as_path).collect();
        decode(&all, &job.source_names, scratch.path())
    });
    std::fs::write(scratch.path().with_added_extension("json"), serde_json::to_vec(&report)?)?;
    let Some(status) = finished.status else { bail!("the doctest timed out") };
    Ok(ExitCode::from(status.code().map_or(101, |code| code as u8)))
}

fn decode(binaries: &[&Utf8Path], names: &SourceNames, scratch: &Path) -> RanRegions {
    let mappings = Mappings::read(binaries, names).ok()?;
    let places: Vec<_> =
        BTreeSet::from_iter(mappings.spans().flatten().cloned()).into_iter().collect();
    let id_of = |file: &str, span| {
        places
            .binary_search_by_key(&(file, span), |(file, span)| (file, *span))
            .ok()
            .map(|id| id as RegionId)
    };
    let decoder = Decoder::new(mappings, id_of);
    let mut hits = Hits::new();
    for path in profiles_in(scratch).ok()? {
        hits.extend(decoder.hits_in_file(&path).ok()??);
    }
    let entry = |(id, count): (RegionId, u64)| {
        let (file, Span { start, end }) = &places[id as usize];
        (file.to_string(), [start.line, start.column, end.line, end.column], count)
    };
    Some(hits.into_iter().map(entry).collect())
}
