//! Measuring a project: one instrumented build, and one pass over its tests.

mod build;
mod decoder;
mod execute;
mod failures;
mod filterset;
mod formula;
mod instrument;
mod launch;
mod listing;
mod live;
mod llvm;
mod mapping;
mod nextest;
mod per_binary;
mod per_test;
mod product;
mod profile;
mod reader;
mod rerun;
mod runner;
mod serial;
mod shared_state;
mod strays;
mod table;

mod tools;

use std::collections::BTreeSet;
use std::num::NonZeroUsize;
use std::time::Duration;

use anyhow::Result;
use camino::{Utf8Path, Utf8PathBuf};
use cargo_metadata::Metadata;
use goldcov::internal::protocol::Comparison;
use goldcov::internal::unmatched_masks;

use crate::project::Project;
use crate::run::{Origin, Outcome, Partition, Run, Test};
use crate::sources::Sources;
use crate::units::name_some;
use crate::work_folder::WorkFolder;
use crate::{git, redact, ui};
pub use build::Build;
pub use decoder::{Decoder, Hits};
pub use execute::Executor;
pub use launch::{RUNNER_VAR, TestBinary, report_launch};
pub use live::LiveCounters;
use mapping::Mappings;
pub use product::{Product, Role, TEST_FOLDERS};
use reader::{Distrust, Reader};
pub use rerun::Rerunner;
pub use serial::SerialTests;
use shared_state::SharedState;
use table::Table;
pub use tools::Tools;

/// The output of more failed tests than this is left out.
const SHOWN_FAILURES: usize = 10;

#[derive(Clone)]
pub struct Options {
    /// For `cargo test`: packages, features and targets.
    pub cargo_args: Vec<String>,
    /// Whether those leave out some of the workspace's packages.
    pub some_packages: bool,
    /// Whether those name no target.
    pub default_targets: bool,
    /// Whether every test is asked for.
    pub is_whole: bool,
    pub target: Option<String>,
    /// For the test binaries.
    pub test_args: Vec<String>,
    pub include_tests: bool,
    pub timeout: Duration,
    /// How many tests run at once, if the command line says.
    pub jobs: Option<NonZeroUsize>,
    pub partition: Option<Partition>,
    /// Whether a request in the environment to update goldens is ignored.
    pub read_only: bool,
    /// Tells the harness that the test processes belong together.
    pub run_id: String,
}

impl Options {
    /// The arguments of `coverage` that would measure the same again.
    pub fn flags(&self) -> Vec<String> {
        let chosen = self
            .cargo_args
            .iter()
            .filter(|flag| !["--locked", "--offline", "--frozen"].contains(&flag.as_str()))
            .cloned();
        let marks = [(self.include_tests, "--include-tests"), (!self.test_args.is_empty(), "--")];
        chosen
            .chain(marks.into_iter().filter(|(on, _)| *on).map(|(_, mark)| mark.to_owned()))
            .chain(self.test_args.clone())
            .collect()
    }
}

pub struct Measurement {
    pub run: Run,
    pub sources: Sources,
    /// `None` where the run was read from a file.
    pub product: Option<Product>,
    /// What it takes to watch the binaries run further inputs, where that can be done.
    pub instruments: Option<Instruments>,
}

/// A build, and what it takes to read the profiles of its binaries.
pub struct Instruments {
    pub build: Build,
    pub decoder: Decoder,
    table: Table,
}

/// A build, and the sources as they were when it started.
struct Prepared {
    build: Build,
    product: Product,
    sources: Sources,
    head: Option<git::Head>,
}

/// What a pass over the tests found.
#[derive(Default)]
struct Results {
    /// By region.
    counts: Vec<u64>,
    /// Each with its output, if it failed.
    tests: Vec<(Test, String)>,
    comparisons: Vec<Comparison>,
    notes: Vec<String>,
}

pub fn measure(
    project: &Project,
    metadata: &Metadata,
    tools: &Tools,
    work: &WorkFolder,
    options: &Options,
) -> Result<Measurement> {
    let mut prepared = Prepared::new(project, metadata, tools, work, options)?;
    let executor = Executor { project, work, options };
    let per_test = prepared.decode(project).and_then(|(table, decoder)| {
        let results = per_test::run(
            &executor,
            &Reader::new(&decoder, &table, &tools.llvm),
            &prepared.build,
            &SharedState::of(project, &prepared.sources),
        )?;
        Ok((table, results, Some(decoder)))
    });
    let Prepared { build, product, mut sources, head } = prepared;
    let (table, results, decoder) = match per_test {
        Ok(done) => done,
        Err(error) => {
            let note = format!(
                "Attribution is per test binary, through llvm-cov: {}.",
                error.downcast::<Distrust>()?
            );
            ui::warn(&note);
            let (table, results) = per_binary::run(&executor, tools, &build, note, |exports| {
                Table::new(
                    project,
                    &product,
                    &mut sources,
                    exports.iter().flat_map(llvm::Export::spans),
                )
            })?;
            (table, results, None)
        }
    };
    show_failures(&results.tests);

    let mut run = table.with_counts(&results.counts);
    run.tests = results.tests.into_iter().map(|(test, _)| test).collect();
    run.tests.sort_by(|a, b| a.name.cmp(&b.name));
    run.notes = results.notes;
    // A mask may be meant for a fixture that did not run.
    if options.is_whole && options.partition.is_none() {
        run.notes.extend(unmatched_masks(
            results.comparisons.iter().flat_map(|comparison| &comparison.masks),
        ));
    }
    run.notes.extend(standing_notes(&run, &sources, options));
    run.without_data = product.functions_without_data(project, &run, &sources);
    run.secret_files = secret_files(project, &run, &results.comparisons, &mut sources);
    run.knows_secrets = true;
    let (commit, dirty) = head.map_or((None, false), |head| (Some(head.commit), head.dirty));
    run.origin = Origin { commit, dirty, flags: options.flags(), partition: options.partition };
    let instruments = decoder.map(|decoder| Instruments { build, decoder, table });
    Ok(Measurement { run, sources, product: Some(product), instruments })
}

/// Builds the tests, and runs none. `None` where goldcov cannot read their profiles itself.
pub fn instruments(
    project: &Project,
    metadata: &Metadata,
    tools: &Tools,
    work: &WorkFolder,
    options: &Options,
) -> Result<Option<Instruments>> {
    let mut prepared = Prepared::new(project, metadata, tools, work, options)?;
    Ok(prepared.decode(project).ok().map(|(table, decoder)| Instruments {
        build: prepared.build,
        decoder,
        table,
    }))
}

impl Prepared {
    fn new(
        project: &Project,
        metadata: &Metadata,
        tools: &Tools,
        work: &WorkFolder,
        options: &Options,
    ) -> Result<Self> {
        // The sources are read as the build starts, so that a later edit shows as a change.
        let (build, (mut product, sources, head)) = std::thread::scope(|scope| {
            let scan = scope.spawn(|| {
                let mut sources = Sources::default();
                (
                    Product::scan(project, metadata, &mut sources, options.include_tests),
                    sources,
                    git::head(&project.root),
                )
            });
            (
                build::build(project, metadata, tools, work, options),
                scan.join().expect("the scan does not panic"),
            )
        });
        let build = build?;
        if options.some_packages {
            product.restrict(
                project,
                build.binaries.iter().map(|binary| &binary.artifact.manifest_path),
            );
        }
        Ok(Self { build, product, sources, head })
    }

    /// Fails only with [`Distrust`].
    fn decode(&mut self, project: &Project) -> Result<(Table, Decoder)> {
        let Build { binaries, others, proc_macros, .. } = &self.build;
        let objects: Vec<&Utf8Path> = binaries
            .iter()
            .map(|binary| &binary.path)
            .chain(others)
            .chain(proc_macros)
            .map(AsRef::as_ref)
            .collect();
        let mappings = Mappings::read(&objects).map_err(|path| {
            Distrust(format!("goldcov cannot read the coverage mapping of {path}"))
        })?;
        let table = Table::new(project, &self.product, &mut self.sources, mappings.spans());
        let decoder = Decoder::new(mappings, &table);
        Ok((table, decoder))
    }
}

/// The files that a reader of the saved run must not show, since it will not know the secrets.
/// Those in `sources` are starred out on the way.
fn secret_files(
    project: &Project,
    run: &Run,
    comparisons: &[Comparison],
    sources: &mut Sources,
) -> BTreeSet<Utf8PathBuf> {
    if !redact::any_declared() {
        return BTreeSet::new();
    }
    let mut files = BTreeSet::from_iter(sources.hide_secrets());
    // An earlier version of such a golden may be from before the secret was declared.
    let guarded = comparisons.iter().filter(|comparison| comparison.has_secrets);
    files.extend(guarded.map(|comparison| project.shown(&comparison.golden)));
    for test in &run.tests {
        for file in test.goldens.iter().chain(test.fixture.as_ref().map(|fixture| &fixture.input)) {
            if std::fs::read(project.root.join(&file.path))
                .is_ok_and(|bytes| redact::holds_secret(&bytes))
            {
                files.insert(file.path.clone());
            }
        }
    }
    files
}

pub fn show_failures(tests: &[(Test, String)]) {
    let failed: Vec<_> = tests.iter().filter(|(test, _)| test.outcome != Outcome::Passed).collect();
    for (test, output) in failed.iter().take(SHOWN_FAILURES) {
        ui::error(format_args!(
            "{} in {} {}\n{}\n",
            ui::printable(&test.name),
            test.binary,
            test.outcome.phrase(),
            output.trim()
        ));
    }
    if failed.len() > SHOWN_FAILURES {
        ui::error(format_args!(
            "{} more tests failed; `cargo test` shows them all",
            failed.len() - SHOWN_FAILURES
        ));
    }
}

/// What the figures leave out.
fn standing_notes(run: &Run, sources: &Sources, options: &Options) -> Vec<String> {
    let mut notes = vec!["Doctests are not run.".to_owned()];
    let unparsed: Vec<_> = run
        .files
        .iter()
        .filter(|file| sources.of(file).is_none_or(|source| source.syntax.is_none()))
        .map(|file| file.path.to_string())
        .collect();
    if !unparsed.is_empty() {
        let tests = if options.include_tests { "" } else { ", and any test code in it counts" };
        notes.push(format!(
            "{} could not be parsed, so its gaps have no guards{tests}.",
            name_some(&unparsed)
        ));
    }
    notes
}
