//! What the tests of a run depend on besides the code, from the build's records and from a hook in the programs.

mod build_records;
mod outside;
pub mod unread;
mod watch_log;

use std::collections::BTreeSet;
use std::time::SystemTime;

use anyhow::{Context, Result};
use camino::{Utf8Path, Utf8PathBuf};
use cargo_metadata::Metadata;

use super::llvm::instrument::InstrumentedBuild;
use crate::exec::build::Build;
use crate::model::report::Reason;
use crate::model::run::{Reads, Run};
use crate::support::exit::tool_failure;
use crate::support::paths::{RealPath, normalize, relative_to};
use crate::workspace::git;
use crate::workspace::project::Project;
use crate::workspace::roles::SourceRoles;
use build_records::BuildRecords;
use watch_log::{WatchLog, Watched};

/// Watches the tests from its start until [`Self::add_to`].
pub struct ReadWatcher<'a> {
    paths: RepositoryPaths<'a>,
    /// Or why there is none.
    log: Result<WatchLog, &'static str>,
    started: SystemTime,
}

/// Names the files of the repository from the root.
struct RepositoryPaths<'a> {
    project: &'a Project,
    top: &'a Utf8Path,
    /// Cargo's target folder, as it is named and as it really is.
    target: [Utf8PathBuf; 2],
}

impl<'a> ReadWatcher<'a> {
    pub fn start(
        project: &'a Project,
        metadata: &Metadata,
        instrumented: &InstrumentedBuild,
    ) -> Result<Self> {
        let log = match &instrumented.watch_log {
            None => Err("it sees what tests read only on 64-bit Linux with glibc"),
            Some(_) if !project.config.find_fixtures => Err("find-fixtures is off"),
            Some(path) => {
                Ok(WatchLog::start(path).with_context(|| tool_failure!("cannot write {path}"))?)
            }
        };
        let target = &metadata.target_directory;
        let target = [target.clone(), target.real().unwrap_or_else(|_| target.clone())];
        Ok(Self {
            paths: RepositoryPaths { project, top: git::top(&project.root), target },
            log,
            started: SystemTime::now(),
        })
    }

    /// Gives `run`, which has its tests, its `reads`, and names its code that lies outside the root.
    pub fn add_to(self, run: &mut Run, build: &Build, metadata: &Metadata, roles: &SourceRoles) {
        let Self { paths, log, started } = self;
        let records = BuildRecords::of(&paths.project.root, build);
        let mut reads = Reads::default();
        for compiled in &records.crates {
            reads.compiled.extend(compiled.sources.iter().flat_map(|source| paths.names(source)));
            reads.crate_roots.extend(paths.name(&compiled.artifact.target.src_path));
        }
        reads
            .build_inputs
            .extend(records.script_inputs.iter().flat_map(|input| paths.names(input)));
        let during_tests = started..SystemTime::now();
        let was_edited = |path: &&Utf8PathBuf| {
            let modified =
                paths.project.root.join(path).metadata().and_then(|about| about.modified());
            modified.is_ok_and(|time| during_tests.contains(&time))
        };
        reads.edited_since = reads.compiled.iter().filter(was_edited).cloned().collect();
        // The source alone does not show that a whole file was left out of the build.
        for code in run.without_data.iter_mut() {
            if !reads.compiled.contains(&code.file)
                && !run.files.iter().any(|file| file.path == code.file)
            {
                code.reason = Reason::NotCompiled;
            }
        }
        outside::add(run, &mut reads, &paths, &records, metadata, roles);

        let watched = log.map_err(str::to_owned).and_then(|log| {
            log.finish().map_err(|error| format!("its log of what they read is lost: {error}"))
        });
        match watched {
            Ok(watched) => {
                reads.opened.extend(watched.opened.iter().filter_map(|path| paths.name(path)));
                run.uncounted.extend(note_on_unbuilt_program(&watched, build, &paths));
                run.uncounted.extend(note_on_original(&watched, paths.project));
                reads.unwatched = blind_spot(&watched, run, build, &records);
                if reads.unwatched.is_none() && !watched.all_variables {
                    reads.variables = Some(&watched.variables | &records.variables);
                }
            }
            Err(reason) => reads.unwatched = Some(reason),
        }
        // Cargo does not run such a script again for a variable, so those that it reads are no inputs of the build.
        if records.has_silent_script {
            reads
                .unwatched
                .get_or_insert_with(|| "a build script does not name its inputs".to_owned());
        }
        run.reads = Some(reads);
    }
}

/// Why the tests may have read a file or a variable that is in neither record.
fn blind_spot(
    watched: &Watched,
    run: &Run,
    build: &Build,
    records: &BuildRecords,
) -> Option<String> {
    let with_tests: BTreeSet<_> = run.tests.iter().map(|test| &test.id.binary).collect();
    let mut binaries = build.binaries.iter().filter(|binary| with_tests.contains(&binary.label()));
    let foreign = watched.foreign_programs().filter_map(short_name).min();
    if let Some(program) = foreign {
        Some(format!("tests start programs that it cannot watch, such as {program}"))
    } else if let Some(binary) = binaries.find(|binary| !watched.has_watched(&binary.path)) {
        Some(format!("it cannot watch {}, as when std is linked dynamically", binary.label()))
    } else if let Some(name) = records.unknown.first() {
        Some(format!("it found no record of what the crate {name} embeds"))
    } else if watched.is_incomplete {
        Some("its log of what the tests read is incomplete".to_owned())
    } else {
        None
    }
}

/// Names a program that tests start from the user's own target folder, where goldcov builds nothing.
fn note_on_unbuilt_program(
    watched: &Watched,
    build: &Build,
    paths: &RepositoryPaths,
) -> Option<String> {
    let packages =
        build.binaries.iter().filter_map(|binary| binary.artifact.manifest_path.parent());
    let starts: BTreeSet<_> = packages.collect();
    let is_goldcovs = |path: &Utf8Path| {
        paths.target.iter().any(|folder| path.starts_with(folder.join("goldcov")))
    };
    let mut programs = watched
        .foreign_programs()
        .flat_map(|program| starts.iter().map(move |start| normalize(&start.join(program))));
    let program =
        programs.find(|path| paths.is_built(path) && !is_goldcovs(path) && path.is_file())?;
    Some(format!(
        "A test starts {}, which goldcov does not build, so it may be out of date and what it runs is not counted. \
         `env!(\"CARGO_BIN_EXE_{}\")` names the program of each build.",
        paths.project.relative(&program),
        program.file_name()?
    ))
}

/// Names a file of the user's own tree that tests in a copy have read. The copy of a commit may have another version.
fn note_on_original(watched: &Watched, project: &Project) -> Option<String> {
    let guard = project.guard.as_ref()?;
    let file = watched.opened.iter().find(|path| guard.protects(path.as_ref()))?;
    Some(format!(
        "Tests read {} from the working tree, as by a walk up from their own program, so their counts may be those of its files.",
        file.file_name()?
    ))
}

/// A shell's command may follow the program's name, and may hold anything.
fn short_name(program: &Utf8PathBuf) -> Option<&str> {
    let first_word = program.as_str().split([' ', '=']).next()?;
    Some(Utf8Path::new(first_word).file_name().unwrap_or("one with no name"))
}

impl RepositoryPaths<'_> {
    /// `None` for what is not in the repository, or is git's or cargo's own.
    fn name(&self, path: &Utf8Path) -> Option<Utf8PathBuf> {
        let path = normalize(path);
        let below_top = path.strip_prefix(self.top).ok()?;
        if below_top.starts_with(".git") || self.is_built(&path) {
            return None;
        }
        Some(relative_to(&self.project.root, &path))
    }

    /// A link's own name, and that of the file that it leads to.
    fn names(&self, path: &Utf8Path) -> impl Iterator<Item = Utf8PathBuf> + use<> {
        let real = path.real().ok().and_then(|real| self.name(&real));
        self.name(path).into_iter().chain(real)
    }

    fn is_built(&self, path: &Utf8Path) -> bool {
        self.target.iter().any(|folder| path.starts_with(folder))
    }
}
