//! Measuring a project: one instrumented build, and one pass over its tests.

mod advice;
mod binary_runner;
pub mod doctests;
mod found_fixtures;
mod golden_diff;
mod goldens;
mod in_copy;
mod neighbours;
mod nested_builds;
mod per_binary;
mod per_test;
mod product_exits;
mod profile_reader;
mod rerun;
mod results;
mod stray_profiles;
mod test_places;

use std::collections::BTreeSet;

use anyhow::Result;
use camino::{Utf8Path, Utf8PathBuf};
use cargo_metadata::Metadata;
use goldcov::tool::unmatched_masks;

use super::llvm::decoder::Decoder;
use super::llvm::instrument::{self, InstrumentedBuild, PROFILE_VARIABLE};
use super::llvm::mapping::Mappings;
use super::llvm::tools::Tools;
use super::loops::LOG_FILE;
use super::reads::ReadWatcher;
use super::region_table::RegionTable;
use crate::exec::build::{Builder, Errors};
use crate::exec::executor::Executor;
use crate::exec::options::RunOptions;
use crate::exec::selection::{Doctests, Selection};
use crate::exec::shared_state::SharedState;
use crate::model::run::{Run, RunInfo, Shard, Test};
use crate::support::units::name_some;
use crate::support::{redact, ui};
use crate::workspace::git;
use crate::workspace::project::Project;
use crate::workspace::roles::SourceRoles;
use crate::workspace::sources::Sources;
use crate::workspace::work_folder::WorkFolder;
use doctests::may_have_doctests;
pub use in_copy::{BuildFailed, measure_copy};
pub use profile_reader::DecodedBuild;
use profile_reader::{ProfileReader, UnsupportedToolchain};
pub use rerun::Rerunner;
use results::Results;
pub use results::{MeasuredTest, show_failures};

#[derive(Clone)]
pub struct MeasureOptions {
    pub run: RunOptions,
    /// Whether test code counts too.
    pub include_tests: bool,
    pub shard: Option<Shard>,
}

/// All that measuring needs to know.
pub struct Measurer<'a> {
    pub project: &'a Project,
    pub metadata: &'a Metadata,
    pub tools: &'a Tools,
    pub work: &'a WorkFolder,
    pub options: &'a MeasureOptions,
}

pub struct Measurement {
    pub run: Run,
    pub sources: Sources,
    /// `None` where the run was read from a file.
    pub roles: Option<SourceRoles>,
    /// What it takes to measure further runs of the binaries, where that can be done.
    pub decoded: Option<DecodedBuild>,
}

/// The project as it was when the build started.
struct Snapshot {
    roles: SourceRoles,
    sources: Sources,
    head: Option<git::Head>,
}

impl MeasureOptions {
    /// The arguments of `coverage` that would measure the same again.
    pub fn flags(&self) -> Vec<String> {
        let selection = Selection {
            locked: false,
            offline: false,
            frozen: false,
            ..self.run.selection.clone()
        };
        let mut flags = selection.cargo_args(Doctests::Run);
        if self.include_tests {
            flags.push("--include-tests".to_owned());
        }
        if !selection.test_args.is_empty() {
            flags.push("--".to_owned());
            flags.extend(selection.test_args);
        }
        flags
    }
}

impl<'a> Measurer<'a> {
    pub fn executor(&self) -> Executor<'a> {
        Executor {
            project: self.project,
            work: self.work,
            options: &self.options.run,
            scratch_variables: if self.project.config.find_fixtures {
                &[PROFILE_VARIABLE, LOG_FILE]
            } else {
                &[PROFILE_VARIABLE]
            },
        }
    }

    pub fn measure(&self) -> Result<Measurement> {
        let (instrumented, snapshot) = self.build()?;
        self.measure_built(instrumented, snapshot)
    }

    fn measure_built(
        &self,
        instrumented: InstrumentedBuild,
        mut snapshot: Snapshot,
    ) -> Result<Measurement> {
        let watcher = ReadWatcher::start(self.project, self.metadata, &instrumented)?;
        let (decoder, table) = match self.decode(&instrumented, &mut snapshot) {
            Ok(decoded) => decoded,
            Err(reason) => {
                return self.measure_per_binary(&instrumented, snapshot, watcher, &reason);
            }
        };
        let decoded = DecodedBuild { instrumented, decoder, table };
        let reader = ProfileReader::new(&decoded, &self.tools.llvm);
        let shared_state = SharedState::of(
            self.project,
            self.metadata,
            &decoded.instrumented.build,
            snapshot.sources.iter().map(|(_, source)| source.text.as_str()).collect(),
        );
        match per_test::run(&self.executor(), &reader, self.options.shard, &shared_state) {
            Ok(mut results) => {
                let runs_doctests = self.options.run.selection.runs_doctests();
                let has_doctests = may_have_doctests(self.metadata, &snapshot.sources);
                if runs_doctests
                    && has_doctests
                    && self.options.shard.is_none_or(|shard| shard.takes(0))
                {
                    doctests::run(&self.builder(), &self.options.run, &decoded, &mut results)?;
                }
                let mut measurement =
                    self.finish(&decoded.table, results, snapshot, watcher, &decoded.instrumented);
                measurement.run.info.without_doctests = has_doctests && !runs_doctests;
                if !decoded.instrumented.has_hooks {
                    measurement.run.notes.push(
                        "Fixtures inside a test's loop are found only on Linux with glibc."
                            .to_owned(),
                    );
                }
                Ok(Measurement { decoded: Some(decoded), ..measurement })
            }
            Err(error) => self.measure_per_binary(
                &decoded.instrumented,
                snapshot,
                watcher,
                &error.downcast()?,
            ),
        }
    }

    /// Builds the tests, and runs none. `None` where goldcov cannot read their profiles itself.
    pub fn build_only(&self) -> Result<Option<DecodedBuild>> {
        let (instrumented, mut snapshot) = self.build()?;
        let decoded = self.decode(&instrumented, &mut snapshot).ok();
        Ok(decoded.map(|(decoder, table)| DecodedBuild { instrumented, decoder, table }))
    }

    pub fn builder(&self) -> Builder<'a> {
        let Self { project, metadata, tools, work, options } = *self;
        Builder {
            project,
            metadata,
            cargo_config: &tools.cargo_config,
            work,
            selection: &options.run.selection,
            errors: Errors::Shown,
        }
    }

    /// The sources are read as the build starts, so that a later edit shows as a change.
    fn build(&self) -> Result<(InstrumentedBuild, Snapshot)> {
        let Self { project, metadata, tools, options, .. } = *self;
        let (selection, builder) = (&options.run.selection, self.builder());
        let scan = || {
            let mut sources = Sources::default();
            let roles = SourceRoles::scan(project, metadata, &mut sources, options.include_tests);
            Snapshot { roles, sources, head: git::head(&project.root) }
        };
        let (instrumented, mut snapshot) = std::thread::scope(|scope| {
            let scan = scope.spawn(scan);
            (instrument::build(&builder, tools), scan.join().expect("the scan does not panic"))
        });
        let instrumented = instrumented?;
        if selection.is_of_some_packages() {
            let named = selection.chosen(&metadata.packages).into_iter();
            // Cargo also takes some forms of a package's URL.
            let tested = instrumented.build.binaries.iter();
            let manifests = (named.map(|package| &package.manifest_path))
                .chain(tested.map(|binary| &binary.artifact.manifest_path));
            snapshot.roles.restrict(project, manifests);
        }
        Ok((instrumented, snapshot))
    }

    fn decode(
        &self,
        instrumented: &InstrumentedBuild,
        snapshot: &mut Snapshot,
    ) -> Result<(Decoder, RegionTable), UnsupportedToolchain> {
        let InstrumentedBuild { build, source_names, .. } = instrumented;
        let tests = build.binaries.iter().map(|binary| &binary.path);
        let objects: Vec<&Utf8Path> =
            tests.chain(&build.others).chain(&build.proc_macros).map(AsRef::as_ref).collect();
        let mappings =
            Mappings::read(&objects, source_names).map_err(UnsupportedToolchain::Mapping)?;
        let table = RegionTable::new(
            self.project,
            &snapshot.roles,
            &mut snapshot.sources,
            mappings.spans(),
        );
        Ok((Decoder::new(mappings, |file, span| table.id(file, span)), table))
    }

    fn measure_per_binary(
        &self,
        instrumented: &InstrumentedBuild,
        mut snapshot: Snapshot,
        watcher: ReadWatcher,
        reason: &UnsupportedToolchain,
    ) -> Result<Measurement> {
        let note =
            format!("Coverage is credited to whole test binaries, through llvm-cov: {reason}.");
        ui::warn(&note);
        let binaries =
            per_binary::run(&self.executor(), &self.tools.llvm, instrumented, self.options.shard)?;
        let spans = binaries.iter().flat_map(|(_, exported)| exported.spans());
        let table = RegionTable::new(self.project, &snapshot.roles, &mut snapshot.sources, spans);
        let mut results = per_binary::results(binaries, &table);
        results.notes.push(note);
        if !instrumented.build.proc_macros.is_empty() {
            results
                .uncounted
                .push("What proc macros run at compile time is not counted.".to_owned());
        }
        let has_doctests = may_have_doctests(self.metadata, &snapshot.sources);
        let mut measurement = self.finish(&table, results, snapshot, watcher, instrumented);
        measurement.run.info.without_doctests = has_doctests;
        Ok(measurement)
    }

    fn finish(
        &self,
        table: &RegionTable,
        results: Results,
        snapshot: Snapshot,
        watcher: ReadWatcher,
        instrumented: &InstrumentedBuild,
    ) -> Measurement {
        let (Snapshot { roles, mut sources, head }, options) = (snapshot, self.options);
        show_failures(&results.tests);
        let mut run = table.with_counts(&results.counts);
        run.notes = results.notes;
        run.uncounted = results.uncounted;
        run.ignored = results.ignored;
        // A mask may be meant for a fixture that did not run.
        if options.run.selection.is_whole() && options.shard.is_none() {
            let comparisons = results.tests.iter().flat_map(|measured| &measured.comparisons);
            run.notes.extend(unmatched_masks(comparisons.flat_map(|comparison| &comparison.masks)));
        }

        run.notes.extend(note_on_unparsed(&run, &sources, options));
        run.secret_files = secret_files(self.project, &results.tests, &mut sources);
        run.knows_secrets = true;
        let with_diff = |measured: MeasuredTest| Test {
            golden_diff: golden_diff::of(&measured),
            ..measured.test
        };
        run.set_tests(results.tests.into_iter().map(with_diff).collect());
        watcher.add_to(&mut run, &instrumented.build, self.metadata, &roles);
        run.info = RunInfo {
            dirty: head.as_ref().is_some_and(|head| head.dirty),
            commit: head.map(|head| head.commit),
            flags: options.flags(),
            shard: options.shard,
            without_doctests: false,
        };
        Measurement { run, sources, roles: Some(roles), decoded: None }
    }
}

/// The files that a reader of the saved run must not show, since it will not know the secrets.
/// Those in `sources` are starred out on the way.
fn secret_files(
    project: &Project,
    tests: &[MeasuredTest],
    sources: &mut Sources,
) -> BTreeSet<Utf8PathBuf> {
    if !redact::any_declared() {
        return BTreeSet::new();
    }
    let mut files = BTreeSet::from_iter(sources.hide_secrets());
    for measured in tests {
        // An earlier version of such a golden may be from before the secret was declared.
        let guarded = measured.comparisons.iter().filter(|comparison| comparison.has_secrets);
        files.extend(guarded.map(|comparison| project.shown(&comparison.golden)));
        for file in measured.test.files() {
            if std::fs::read(project.root.join(&file.path))
                .is_ok_and(|bytes| redact::holds_secret(&bytes))
            {
                files.insert(file.path.clone());
            }
        }
    }
    files
}

fn note_on_unparsed(run: &Run, sources: &Sources, options: &MeasureOptions) -> Option<String> {
    let unparsed = run.files.iter().filter(|file| sources.syntax_of(file).is_none());
    let paths: Vec<_> = unparsed.map(|file| file.path.to_string()).collect();
    if paths.is_empty() {
        return None;
    }
    let tests = if options.include_tests { "" } else { ", and any test code in it counts" };
    Some(format!(
        "{} could not be parsed, so the causes of its gaps are unknown{tests}.",
        name_some(&paths)
    ))
}
