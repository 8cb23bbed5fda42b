//! `coverage.json`: a report, and under `run` all that it was computed from.
//!
//! The types here are the format. They change only with [`VERSION`], whatever the internal ones do.

use std::collections::BTreeSet;
use std::io::{Read, Write};

use anyhow::{Context, Result, bail, ensure};
use base64::prelude::{BASE64_STANDARD, Engine};
use camino::{Utf8Path, Utf8PathBuf};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::model::report::{Reason, Report, VERSION};
use crate::model::run::{
    CodeWithoutData, Conditions, Fixture, Function, Granularity, MeasuredFile, Outcome, Reads,
    Region, Regions, Run, RunInfo, Shard, SizedFile, Test, TestId, compact,
};
use crate::model::span::{Place, Pos, Span};
use crate::support::streamed::Streamed;
use crate::support::{redact, ui};

pub const FILE_NAME: &str = "coverage.json";
const MAX_BYTES: u64 = 4 << 30;
/// No region of real code is longer, and each of its lines costs time and memory.
const MAX_LINES_SPANNED: u64 = 100_000_000;

#[derive(Serialize)]
struct Document<'a, Files> {
    #[serde(flatten)]
    report: &'a Report,
    run: SavedRun<Files>,
}

#[derive(Serialize, Deserialize)]
struct SavedRun<Files = Vec<SavedFile>> {
    commit: Option<String>,
    dirty: bool,
    flags: Vec<String>,
    /// The shard, from 1, and the number of shards.
    partition: Option<(u32, u32)>,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    without_doctests: bool,
    notes: Vec<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    uncounted: Vec<String>,
    #[serde(default, skip_serializing_if = "is_zero")]
    ignored: u64,
    /// Whether the files have `lines` in place of `regions`.
    lines_only: bool,
    files: Files,
    tests: Vec<SavedTest>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    without_data: Vec<SavedCode>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    reads: Option<SavedReads>,
    /// Only of a shard.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    conditions: Vec<SavedConditions>,
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    secret_files: BTreeSet<Utf8PathBuf>,
}

#[derive(Serialize, Deserialize)]
struct SavedFile {
    path: Utf8PathBuf,
    digest: Option<String>,
    /// Line, column, end line, end column and count.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    regions: Vec<(u32, u32, u32, u32, u64)>,
    /// Line and count.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    lines: Vec<(u32, u64)>,
    /// Name, line, column, end line, end column and calls.
    functions: Vec<(String, u32, u32, u32, u32, u64)>,
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    excluded: BTreeSet<u32>,
}

/// Code that has no coverage data.
#[derive(Serialize, Deserialize)]
struct SavedCode {
    file: Utf8PathBuf,
    name: String,
    /// The line and column of its start, of its body's start, and of its end.
    places: [(u32, u32); 3],
    #[serde(default)]
    reason: Reason,
    #[serde(default)]
    lines: u64,
}

#[derive(Serialize, Deserialize)]
struct SavedReads {
    /// Less the inputs and goldens that the tests name.
    opened: BTreeSet<Utf8PathBuf>,
    compiled: BTreeSet<Utf8PathBuf>,
    crate_roots: BTreeSet<Utf8PathBuf>,
    outside: BTreeSet<Utf8PathBuf>,
    build_inputs: BTreeSet<Utf8PathBuf>,
    unwatched: Option<String>,
}

#[derive(Serialize, Deserialize)]
pub struct SavedConditions {
    variables: Option<BTreeSet<String>>,
    files: Option<BTreeSet<Utf8PathBuf>>,
    digest: String,
    #[serde(default)]
    lock_file: Option<String>,
}

#[derive(Serialize, Deserialize)]
struct SavedTest {
    name: String,
    binary: String,
    /// For a turn of a loop, the name of its test.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    part_of: Option<String>,
    #[serde(with = "SavedOutcome")]
    outcome: Outcome,
    golden: bool,
    fixture: Option<SavedFixture>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    place: Option<Place>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    golden_diff: Option<String>,
    /// Path and size.
    goldens: Vec<(Utf8PathBuf, u64)>,
    masked: u64,
    /// The numbers of its regions, counting through all files: a portable Roaring bitmap in Base64.
    regions: String,
    /// Likewise.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    validator_regions: Option<String>,
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "Outcome", rename_all = "kebab-case")]
enum SavedOutcome {
    Passed,
    Failed,
    Crashed,
    TimedOut,
    Flaky,
    Unmeasured,
}

#[derive(Serialize, Deserialize)]
struct SavedFixture {
    /// Empty if it is of none.
    suite: String,
    input: Utf8PathBuf,
    bytes: u64,
    command: bool,
    holds_secret: bool,
}

pub fn write(out: &mut impl Write, report: &Report, run: &Run) -> std::io::Result<()> {
    let RunInfo { commit, dirty, flags, shard, without_doctests } = run.info.clone();
    let saved = SavedRun {
        commit,
        dirty,
        flags,
        partition: shard.map(|shard| (shard.index, shard.count)),
        without_doctests,
        notes: run.notes.clone(),
        uncounted: run.uncounted.clone(),
        ignored: run.ignored,
        lines_only: run.granularity == Granularity::Lines,
        files: Streamed(run.files.iter().map(|file| SavedFile::of(run, file))),
        tests: run.tests.iter().map(SavedTest::of).collect(),
        without_data: run.without_data.iter().map(SavedCode::of).collect(),
        reads: run.reads.as_ref().map(|reads| SavedReads::of(run, reads)),
        conditions: match shard {
            Some(_) => run.conditions.iter().cloned().map(Into::into).collect(),
            None => Vec::new(),
        },
        secret_files: run.secret_files.clone(),
    };
    redact::write_json(&mut *out, &Document { report, run: saved })?;
    out.write_all(b"\n")
}

impl SavedFile {
    fn of(run: &Run, file: &MeasuredFile) -> Self {
        let (mut regions, mut lines) = (Vec::new(), Vec::new());
        for &Region { span: Span { start, end }, count } in run.regions_of(file) {
            match run.granularity {
                Granularity::Regions => {
                    regions.push((start.line, start.column, end.line, end.column, count))
                }
                Granularity::Lines => lines.push((start.line, count)),
            }
        }
        let function = |Function { name, span: Span { start, end }, calls }: &Function| {
            (name.clone(), start.line, start.column, end.line, end.column, *calls)
        };
        let functions = file.functions.iter().map(function).collect();
        Self {
            path: file.path.clone(),
            digest: file.digest.clone(),
            regions,
            lines,
            functions,
            excluded: file.excluded.clone(),
        }
    }

    /// Adds it after the files that `run` has.
    fn restore(self, run: &mut Run) -> Result<()> {
        let mut regions = Vec::new();
        for (line, column, end_line, end_column, count) in self.regions {
            regions.push(Region { span: Span::new(line, column, end_line, end_column), count });
        }
        for (line, count) in self.lines {
            regions.push(Region { span: Span::lines(line, line), count });
        }
        let is_valid =
            |region: &Region| region.span.start.line > 0 && region.span.start <= region.span.end;
        ensure!(
            regions.is_sorted_by(|a, b| a.span.nesting() < b.span.nesting())
                && regions.iter().all(is_valid),
            "the regions of {} are out of order",
            self.path
        );
        let functions =
            self.functions.into_iter().map(|(name, line, column, end_line, end_column, calls)| {
                Function { name, span: Span::new(line, column, end_line, end_column), calls }
            });
        run.push_file(self.path, self.digest, regions, functions.collect()).excluded =
            self.excluded;
        Ok(())
    }
}

impl SavedCode {
    fn of(code: &CodeWithoutData) -> Self {
        let CodeWithoutData { file, span, body, name, reason, lines } = code.clone();
        let places = [span.start, body, span.end].map(|pos| (pos.line, pos.column));
        Self { file, name, places, reason, lines }
    }

    fn restore(self) -> CodeWithoutData {
        let Self { file, name, places, reason, lines } = self;
        let [start, body, end] = places.map(|(line, column)| Pos { line, column });
        CodeWithoutData { file, name, span: Span { start, end }, body, reason, lines }
    }
}

impl SavedReads {
    fn of(run: &Run, reads: &Reads) -> Self {
        let Reads { mut opened, compiled, crate_roots, outside, build_inputs, unwatched, .. } =
            reads.clone();
        for file in run.files_of_tests() {
            opened.remove(file);
        }
        Self { opened, compiled, crate_roots, outside, build_inputs, unwatched }
    }

    fn restore(self) -> Reads {
        let Self { opened, compiled, crate_roots, outside, build_inputs, unwatched } = self;
        Reads {
            opened,
            compiled,
            crate_roots,
            outside,
            build_inputs,
            unwatched,
            ..Reads::default()
        }
    }
}

impl From<Conditions> for SavedConditions {
    fn from(Conditions { variables, files, digest, lock_file }: Conditions) -> Self {
        Self { variables, files, digest, lock_file }
    }
}

impl From<SavedConditions> for Conditions {
    fn from(SavedConditions { variables, files, digest, lock_file }: SavedConditions) -> Self {
        Self { variables, files, digest, lock_file }
    }
}

impl SavedTest {
    fn of(test: &Test) -> Self {
        let fixture =
            test.fixture.clone().map(|Fixture { suite, input, command, holds_secret, .. }| {
                SavedFixture {
                    suite: suite.unwrap_or_default(),
                    input: input.path,
                    bytes: input.bytes,
                    command,
                    holds_secret,
                }
            });
        Self {
            name: test.label.clone(),
            binary: test.id.binary.clone(),
            part_of: test.part_of.as_ref().map(|id| id.short_label().to_owned()),
            outcome: test.outcome,
            golden: test.golden,
            fixture,
            goldens: test.goldens().map(|golden| (golden.path.clone(), golden.bytes)).collect(),
            place: test.place.clone(),
            golden_diff: test.golden_diff.clone(),
            masked: test.masked,
            regions: encode(&test.regions),
            validator_regions: if test.validator_regions.is_empty() {
                None
            } else {
                Some(encode(&test.validator_regions))
            },
        }
    }

    fn restore(self, region_count: usize) -> Result<Test> {
        let regions = decode(&self.regions)?;
        ensure!(
            regions.max().is_none_or(|id| (id as usize) < region_count),
            "{} names a region that does not exist",
            self.name
        );
        let mut test = Test::new(TestId::from_label(self.binary, &self.name), self.outcome);
        test.part_of = self.part_of.map(|name| TestId::from_label(test.id.binary.clone(), &name));
        if let Some(encoded) = &self.validator_regions {
            test.validator_regions = decode(encoded)? & &regions;
        }
        let goldens =
            self.goldens.into_iter().map(|(path, bytes)| SizedFile { path, bytes }).collect();
        match self.fixture {
            Some(SavedFixture { suite, input, bytes, command, holds_secret }) => {
                let input = SizedFile { path: input, bytes };
                let suite = if suite.is_empty() { None } else { Some(suite) };
                test.fixture = Some(Fixture { suite, input, goldens, command, holds_secret });
            }
            None => test.other_goldens = goldens,
        }
        Ok(Test {
            label: self.name,
            golden: self.golden,
            place: self.place,
            golden_diff: self.golden_diff,
            masked: self.masked,
            regions: compact(regions),
            ..test
        })
    }
}

fn encode(regions: &Regions) -> String {
    let (mut regions, mut bytes) = (regions.clone(), Vec::new());
    regions.optimize();
    regions.serialize_into(&mut bytes).expect("writing to memory");
    BASE64_STANDARD.encode(bytes)
}

fn decode(text: &str) -> Result<Regions> {
    Ok(Regions::deserialize_from(BASE64_STANDARD.decode(text)?.as_slice())?)
}

/// Reads the last run in a reports folder, with [`read_report`] or [`read_run`].
pub fn load<T>(folder: &Utf8Path, read: impl FnOnce(std::fs::File) -> Result<T>) -> Result<T> {
    let path = folder.join(FILE_NAME);
    if matches!(path.try_exists(), Ok(false)) {
        bail!("there is no run in {path} yet. Run `{} coverage` first", ui::invocation());
    }
    let open_and_read = || {
        let file = std::fs::File::open(&path)?;
        check_size(&file)?;
        read(file)
    };
    open_and_read().with_context(|| format!("cannot read {path}"))
}

/// Refuses a file that is too large before any of it is read.
pub fn check_size(file: &std::fs::File) -> Result<()> {
    ensure!(file.metadata()?.len() <= MAX_BYTES, "it is larger than the limit of 4 GiB");
    Ok(())
}

pub fn read_report(input: impl Read) -> Result<Report> {
    parse(input, |report: &Report| report.version)
}

pub fn read_run(input: impl Read) -> Result<Run> {
    #[derive(Deserialize)]
    struct Document {
        version: u32,
        run: Option<SavedRun>,
    }
    let saved = parse(input, |document: &Document| document.version)?.run;
    let saved = saved.context("it has a report but no `run`. Use the coverage.json from the reports folder, not the output of --format json")?;
    restore(saved).context("it is damaged")
}

/// Another version's file is told from a damaged one, whether or not it happens to parse.
fn parse<T: DeserializeOwned>(input: impl Read, version: impl Fn(&T) -> u32) -> Result<T> {
    #[derive(Deserialize)]
    struct Header {
        version: u32,
    }
    let mut bytes = Vec::new();
    input.take(MAX_BYTES).read_to_end(&mut bytes)?;
    let bytes = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&bytes);
    let parsed = serde_json::from_slice(bytes);
    match parsed
        .as_ref()
        .map(version)
        .or_else(|_| serde_json::from_slice(bytes).map(|header: Header| header.version))
    {
        Ok(newer) if newer > VERSION => bail!(
            "it has format version {newer}, and this goldcov reads up to {VERSION}. Upgrade cargo-goldcov"
        ),
        _ => parsed.context("it is damaged, or not goldcov's coverage.json"),
    }
}

/// Checks every invariant of [`Run`], since the file may come from anywhere.
fn restore(saved: SavedRun) -> Result<Run> {
    let SavedRun { commit, dirty, flags, without_doctests, .. } = saved;
    let shard = saved.partition.map(|(index, count)| Shard { index, count });
    ensure!(
        shard.is_none_or(|shard| (1..=shard.count).contains(&shard.index)),
        "its shard is out of range"
    );
    ensure!(saved.files.is_sorted_by(|a, b| a.path < b.path), "its files are out of order");
    ensure!(saved.tests.is_sorted_by(|a, b| a.name < b.name), "its tests are out of order");
    let mut run = Run {
        granularity: if saved.lines_only { Granularity::Lines } else { Granularity::Regions },
        info: RunInfo { commit, dirty, flags, shard, without_doctests },
        notes: saved.notes,
        uncounted: saved.uncounted,
        ignored: saved.ignored,
        reads: saved.reads.map(SavedReads::restore),
        conditions: saved.conditions.into_iter().map(Into::into).collect(),
        secret_files: saved.secret_files,
        without_data: saved.without_data.into_iter().map(SavedCode::restore).collect(),
        ..Run::default()
    };
    run.without_data.sort();
    for file in saved.files {
        file.restore(&mut run)?;
    }
    let heights =
        run.regions.iter().map(|region| u64::from(region.span.end.line - region.span.start.line));
    ensure!(
        heights.sum::<u64>() <= MAX_LINES_SPANNED,
        "its regions span more than the limit of 100 million lines"
    );
    for test in saved.tests {
        run.tests.push(test.restore(run.regions.len())?);
    }
    Ok(run)
}

fn is_zero(number: &u64) -> bool {
    *number == 0
}
