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

use crate::redact;
use crate::report::{Report, VERSION};
use crate::run::{self, Grain, Outcome, Regions, Run};
use crate::span::{Pos, Span};

pub const FILE_NAME: &str = "coverage.json";
const MAX_BYTES: u64 = 4 << 30;
/// No region of real code is longer, and each of its lines costs time and memory.
const MAX_LINES_SPANNED: u64 = 100_000_000;

#[derive(Serialize)]
struct Document<'a> {
    #[serde(flatten)]
    report: &'a Report,
    run: SavedRun,
}

#[derive(Serialize, Deserialize)]
struct SavedRun {
    commit: Option<String>,
    dirty: bool,
    flags: Vec<String>,
    /// The share, from 1, and the number of shares.
    partition: Option<(u32, u32)>,
    notes: Vec<String>,
    /// Whether the files have `lines` in place of `regions`.
    lines_only: bool,
    files: Vec<File>,
    tests: Vec<Test>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    without_data: Vec<FunctionWithoutData>,
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    secret_files: BTreeSet<Utf8PathBuf>,
}

#[derive(Serialize, Deserialize)]
struct File {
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

#[derive(Serialize, Deserialize)]
struct FunctionWithoutData {
    file: Utf8PathBuf,
    name: String,
    /// The line and column of its start, of its body's start, and of its end.
    places: [(u32, u32); 3],
}

#[derive(Serialize, Deserialize)]
struct Test {
    name: String,
    binary: String,
    #[serde(with = "SavedOutcome")]
    outcome: Outcome,
    golden: bool,
    fixture: Option<Fixture>,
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
struct Fixture {
    suite: String,
    input: Utf8PathBuf,
    bytes: u64,
    command: bool,
    holds_secret: bool,
}

pub fn write(out: &mut impl Write, report: &Report, run: &Run) -> std::io::Result<()> {
    let file = |file: &run::File| {
        let of_grain = |grain| run.regions_of(file).iter().filter(move |_| run.grain == grain);
        File {
            path: file.path.clone(),
            digest: file.digest.clone(),
            regions: of_grain(Grain::Regions)
                .map(|&run::Region { span: Span { start, end }, count }| {
                    (start.line, start.column, end.line, end.column, count)
                })
                .collect(),
            lines: of_grain(Grain::Lines)
                .map(|region| (region.span.start.line, region.count))
                .collect(),
            functions: file
                .functions
                .iter()
                .map(|run::Function { name, span: Span { start, end }, calls }| {
                    (name.clone(), start.line, start.column, end.line, end.column, *calls)
                })
                .collect(),
            excluded: file.excluded.clone(),
        }
    };
    let test = |test: &run::Test| Test {
        name: test.name.clone(),
        binary: test.binary.clone(),
        outcome: test.outcome,
        golden: test.golden,
        fixture: test.fixture.clone().map(
            |run::Fixture { suite, input, command, holds_secret }| Fixture {
                suite,
                input: input.path,
                bytes: input.bytes,
                command,
                holds_secret,
            },
        ),
        goldens: test.goldens.iter().map(|golden| (golden.path.clone(), golden.bytes)).collect(),
        masked: test.masked,
        regions: encode(&test.regions),
        validator_regions: (!test.validator_regions.is_empty())
            .then(|| encode(&test.validator_regions)),
    };
    let run::Origin { commit, dirty, flags, partition } = run.origin.clone();
    let run = SavedRun {
        commit,
        dirty,
        flags,
        partition: partition.map(|share| (share.index, share.count)),
        notes: run.notes.clone(),
        lines_only: run.grain == Grain::Lines,
        files: run.files.iter().map(file).collect(),
        tests: run.tests.iter().map(test).collect(),
        without_data: run
            .without_data
            .iter()
            .map(|function| FunctionWithoutData {
                file: function.file.clone(),
                name: function.name.clone(),
                places: [function.span.start, function.body, function.span.end]
                    .map(|pos| (pos.line, pos.column)),
            })
            .collect(),
        secret_files: run.secret_files.clone(),
    };
    redact::write_json(&mut *out, &Document { report, run })?;
    out.write_all(b"\n")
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

/// Opens the last run in a reports folder.
pub fn open(folder: &Utf8Path) -> Result<(Utf8PathBuf, std::fs::File)> {
    let path = folder.join(FILE_NAME);
    match std::fs::File::open(&path) {
        Err(error) if error.kind() == std::io::ErrorKind::NotFound => {
            bail!("there is no run in {path} yet. Run `{} coverage` first", crate::ui::invocation())
        }
        other => Ok((
            path.clone(),
            other
                .map_err(Into::into)
                .and_then(|file| check_size(&file).map(|()| file))
                .with_context(|| format!("cannot read {path}"))?,
        )),
    }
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
    let partition = saved.partition.map(|(index, count)| run::Partition { index, count });
    ensure!(
        partition.is_none_or(|share| (1..=share.count).contains(&share.index)),
        "its share is out of range"
    );
    let mut run = Run {
        grain: if saved.lines_only { Grain::Lines } else { Grain::Regions },
        origin: run::Origin {
            commit: saved.commit,
            dirty: saved.dirty,
            flags: saved.flags,
            partition,
        },
        notes: saved.notes,
        secret_files: saved.secret_files,
        ..Run::default()
    };
    for FunctionWithoutData { file, name, places } in saved.without_data {
        let [start, body, end] = places.map(|(line, column)| Pos { line, column });
        run.without_data.push(run::FunctionWithoutData {
            file,
            name,
            span: Span { start, end },
            body,
        });
    }
    ensure!(saved.files.is_sorted_by(|a, b| a.path < b.path), "its files are out of order");
    ensure!(saved.tests.is_sorted_by(|a, b| a.name < b.name), "its tests are out of order");
    let mut lines_spanned = 0;
    for file in saved.files {
        let regions =
            file.regions.into_iter().map(|(line, column, end_line, end_column, count)| {
                (Span::new(line, column, end_line, end_column), count)
            });
        let lines = file.lines.into_iter().map(|(line, count)| (Span::lines(line, line), count));
        let regions: Vec<_> =
            regions.chain(lines).map(|(span, count)| run::Region { span, count }).collect();
        let valid = regions.is_sorted_by(|a, b| a.span.nesting() < b.span.nesting())
            && regions
                .iter()
                .all(|region| region.span.start.line > 0 && region.span.start <= region.span.end);
        ensure!(valid, "the regions of {} are out of order", file.path);
        lines_spanned += regions
            .iter()
            .map(|region| u64::from(region.span.end.line - region.span.start.line))
            .sum::<u64>();
        ensure!(
            lines_spanned <= MAX_LINES_SPANNED,
            "its regions span more than the limit of 100 million lines"
        );
        let functions =
            file.functions.into_iter().map(|(name, line, column, end_line, end_column, calls)| {
                run::Function { name, span: Span::new(line, column, end_line, end_column), calls }
            });
        run.push_file(file.path, file.digest, regions, functions.collect()).excluded =
            file.excluded;
    }
    for test in saved.tests {
        let regions = decode(&test.regions)?;
        let validator_regions =
            test.validator_regions.as_deref().map(decode).transpose()?.unwrap_or_default()
                & &regions;
        ensure!(
            regions.max().is_none_or(|id| (id as usize) < run.regions.len()),
            "{} names a region that does not exist",
            test.name
        );
        run.tests.push(run::Test {
            name: test.name,
            binary: test.binary,
            outcome: test.outcome,
            golden: test.golden,
            fixture: test.fixture.map(|Fixture { suite, input, bytes, command, holds_secret }| {
                run::Fixture {
                    suite,
                    input: run::SizedFile { path: input, bytes },
                    command,
                    holds_secret,
                }
            }),
            goldens: test
                .goldens
                .into_iter()
                .map(|(path, bytes)| run::SizedFile { path, bytes })
                .collect(),
            masked: test.masked,
            regions: run::for_keeping(regions),
            validator_regions,
        });
    }
    Ok(run)
}
