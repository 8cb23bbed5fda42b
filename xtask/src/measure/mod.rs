//! Measuring a project: one instrumented build, and one pass over its tests.

mod build;
mod decoder;
mod execute;
mod formula;
mod launch;
mod listing;
mod live;
mod llvm;
mod mapping;
mod per_binary;
mod per_test;
mod product;
mod profile;
mod reader;
mod table;
mod together;
mod tools;

use std::collections::HashSet;
use std::time::Duration;

use anyhow::Result;
use camino::{Utf8Path, Utf8PathBuf};
use cargo_metadata::Metadata;

use crate::project::Project;
use crate::run::{Origin, Outcome, Partition, Run, Test};
use crate::sources::Sources;
use crate::work_folder::WorkFolder;
use crate::{git, ui};
pub use build::Build;
pub use decoder::{Decoder, Hits};
pub use execute::Executor;
pub use launch::{RUNNER_VAR, TestBinary, report_launch};
pub use live::LiveCounters;
use mapping::Mappings;
use product::Product;
pub use product::TEST_FOLDERS;
use reader::{Distrust, Reader};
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
    pub target: Option<String>,
    /// For the test binaries.
    pub test_args: Vec<String>,
    pub include_tests: bool,
    pub timeout: Duration,
    pub jobs: usize,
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
    /// The source files outside the usual folders that only tests and build scripts use.
    pub test_files: HashSet<Utf8PathBuf>,
    /// What it takes to watch the binaries run further inputs, where that can be done.
    pub instruments: Option<(Build, Decoder)>,
}

/// What a pass over the tests found.
#[derive(Default)]
struct Results {
    /// By region.
    counts: Vec<u64>,
    /// Each with its output, if it failed.
    tests: Vec<(Test, String)>,
    notes: Vec<String>,
}

pub fn measure(
    project: &Project,
    metadata: &Metadata,
    tools: &Tools,
    work: &WorkFolder,
    options: &Options,
) -> Result<Measurement> {
    // The sources are read as the build starts, so that a later edit shows as a change.
    let (build, (mut product, mut sources, head)) = std::thread::scope(|scope| {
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
        product
            .restrict(project, build.binaries.iter().map(|binary| &binary.artifact.manifest_path));
    }
    let executor = Executor { project, work, options };
    let objects: Vec<&Utf8Path> = build
        .binaries
        .iter()
        .map(|binary| &binary.path)
        .chain(&build.others)
        .chain(&build.proc_macros)
        .map(AsRef::as_ref)
        .collect();

    let per_test = Mappings::read(&objects)
        .map_err(|path| {
            Distrust(format!("goldcov cannot read the coverage mapping of {path}")).into()
        })
        .and_then(|mappings| {
            let table = Table::new(project, &product, &mut sources, mappings.spans());
            let decoder = Decoder::new(mappings, &table);
            let reader = Reader::new(&decoder, &table, &tools.llvm);
            let results = per_test::run(&executor, &reader, &build)?;
            Ok(((table, results), Some(decoder)))
        });
    let ((table, results), decoder) = match per_test {
        Ok(done) => done,
        Err(error) => {
            let note = format!(
                "Attribution is per test binary, through llvm-cov: {}.",
                anyhow::Error::downcast::<Distrust>(error)?
            );
            ui::warn(&note);
            let measured = per_binary::run(&executor, tools, &build, note, |exports| {
                Table::new(
                    project,
                    &product,
                    &mut sources,
                    exports.iter().flat_map(llvm::Export::spans),
                )
            })?;
            (measured, None)
        }
    };
    show_failures(&results.tests);

    let mut run = table.with_counts(&results.counts);
    run.tests = results.tests.into_iter().map(|(test, _)| test).collect();
    run.tests.sort_by(|a, b| a.name.cmp(&b.name));
    run.notes = results.notes;
    run.notes.extend(standing_notes(&run, &sources, options));
    let (commit, dirty) = head.map_or((None, false), |head| (Some(head.commit), head.dirty));
    run.origin = Origin { commit, dirty, flags: options.flags(), partition: options.partition };
    Ok(Measurement {
        run,
        sources,
        test_files: product.test_files,
        instruments: decoder.filter(|_| build.continuous).map(|decoder| (build, decoder)),
    })
}

fn show_failures(tests: &[(Test, String)]) {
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

/// The first few names, and how many more there are.
fn name_some(names: &[String]) -> String {
    let shown = names[..names.len().min(3)].join(", ");
    if names.len() > 3 { format!("{shown} and {} more", names.len() - 3) } else { shown }
}
