//! Finding all that inputs can be given to.

use std::collections::{BTreeMap, HashSet};
use std::sync::Arc;

use anyhow::Result;
use camino::{Utf8Path, Utf8PathBuf};
use goldcov::tool::Provenance;

use crate::collect::llvm::tools::Tools;
use crate::exec::listing::list_suites;
use crate::exec::serial::SerialTests;
use crate::model::report::Suggestion;
use crate::suggest::code::Code;
use crate::suggest::errors::is_named_failing;
use crate::suggest::launcher::Launcher;
use crate::suggest::loops::{self, FoundLoops, Loop, MAX_HOSTS};
use crate::suggest::seeds;
use crate::suggest::subject::{Input, Subject, SubjectKind, Turn};
use crate::support::parallel;
use crate::support::units::count;
use crate::workspace::copy::ProjectCopy;
use crate::workspace::project::Project;

/// The subjects, and all that it takes to run them.
pub struct Subjects<'a> {
    /// Where they run.
    pub copy: &'a ProjectCopy,
    pub launcher: Launcher<'a>,
    pub code: Code<'a>,
    pub all: Vec<Subject>,
    /// The fixtures of those that may be searched.
    pub seeds: Vec<Input>,
    pub undrivable: Vec<Undrivable>,
    /// How many fixtures are in the folders of a loop that are past [`MAX_HOSTS`].
    without_host: usize,
    /// How many inputs run at once.
    pub jobs: usize,
}

/// A loop that trial inputs cannot be run through.
pub struct Undrivable {
    pub test: String,
    /// One of its fixtures.
    pub input: Utf8PathBuf,
    pub reason: String,
}

impl<'a> Subjects<'a> {
    /// Of a loop with too many folders, those of the `preferred` fixtures or folders are taken first.
    pub fn find(
        copy: &'a ProjectCopy,
        launcher: Launcher<'a>,
        code: Code<'a>,
        tools: &Tools,
        preferred: &[Utf8PathBuf],
    ) -> Result<Self> {
        let FoundLoops { loops, without_host } = loops::find(code.run, preferred);
        let jobs = launcher.executor.options.jobs.map_or_else(parallel::cores, usize::from);
        let mut subjects = Self {
            copy,
            launcher,
            code,
            all: Vec::new(),
            seeds: Vec::new(),
            undrivable: Vec::new(),
            without_host,
            jobs,
        };
        subjects.add_suites()?;
        subjects.add_loops(&loops, tools)?;
        // A loop may have written its goldens past the driver.
        copy.restore()?;
        subjects.limit_jobs()?;
        subjects.seeds = seeds::load(subjects.project(), code.run, &subjects.all)?;
        Ok(subjects)
    }

    pub fn project(&self) -> &'a Project {
        self.launcher.executor.project
    }

    /// A note for a search, if it cannot start from every fixture.
    pub fn left_out(&self) -> Option<String> {
        if self.without_host == 0 {
            return None;
        }
        Some(format!(
            "The search left out {}, since it takes at most {MAX_HOSTS} folders of a loop. Given a FILE:LINE, it \
             first takes those of the fixtures that come nearest.",
            count(self.without_host as u64, "fixture")
        ))
    }

    /// What the binary of a suite or a loop was built from, and the files that tests read besides fixtures, such as options.
    pub fn provenance(&self) -> Result<BTreeMap<&str, Provenance>> {
        let run = self.code.run;
        let of_fixtures: HashSet<_> = run.files_of_tests().collect();
        let is_data = |path: &&Utf8PathBuf| {
            !of_fixtures.contains(path.as_path()) && self.project().root.join(path).is_file()
        };
        let opened = run.reads.iter().flat_map(|reads| &reads.opened);
        let data: Vec<_> = opened.filter(is_data).map(|path| path.as_std_path()).collect();
        let mut by_name = BTreeMap::new();
        for subject in &self.all {
            let binary = self.launcher.binary(&subject.binary)?;
            let package =
                binary.artifact.manifest_path.parent().expect("a manifest is in a folder");
            by_name
                .entry(subject.name.as_str())
                .or_insert_with(|| self.copy.provenance(&binary.path, package, &data));
        }
        Ok(by_name)
    }

    /// Of a loop's hosts, it is the one in whose folder `file` lies, or else the first for inputs that pass.
    pub fn named(&self, name: &str, file: &Utf8Path) -> Option<usize> {
        let named = (0..).zip(&self.all).filter(|(_, subject)| subject.name == name);
        let unfitness = |(_, subject): &(usize, &Subject)| {
            subject.turn().map(|turn| {
                (!file.starts_with(turn.host().folder()), is_named_failing(turn.host().folder()))
            })
        };
        Some(named.min_by_key(unfitness)?.0)
    }

    /// The first loop that has `path` as an input, or as a folder above one.
    pub fn at(&self, path: &Utf8Path) -> Option<usize> {
        let has_it = |turn: &Turn| turn.host().peers.iter().any(|peer| peer.starts_with(path));
        self.all.iter().position(|subject| subject.turn().is_some_and(has_it))
    }

    /// The subject of an earlier suggestion, with that suggestion's input.
    pub fn input_of(&self, suggestion: &Suggestion) -> Option<Input> {
        let folder = suggestion.beside.parent();
        let named = (0..).zip(&self.all).filter(|(_, subject)| subject.name == suggestion.suite);
        let nearness = |(_, subject): &(usize, &Subject)| {
            let peers = subject.turn().map_or(&[][..], |turn| &turn.host().peers);
            (peers.contains(&suggestion.beside), peers.iter().any(|peer| peer.parent() == folder))
        };
        let (subject, _) = named.max_by_key(nearness)?;
        Some(Input::of_file(subject, &suggestion.beside, suggestion.input.0.clone()))
    }

    fn add_suites(&mut self) -> Result<()> {
        for binary in self.launcher.binaries {
            for info in list_suites(&self.launcher.executor, binary)? {
                let (name, binary) = (info.name.clone(), binary.label());
                self.all.push(Subject { name, binary, kind: SubjectKind::Suite(info) });
            }
        }
        Ok(())
    }

    fn add_loops(&mut self, found: &[Loop], tools: &Tools) -> Result<()> {
        if found.is_empty() {
            return Ok(());
        }
        self.launcher.driver = Some(loops::compile_driver(&self.launcher.executor, tools)?);
        let tried = parallel::map(found, self.jobs, |_, each| {
            loops::calibrate(&self.launcher, self.code, each.clone())
        })?;
        for (each, verdicts) in tried {
            self.add_turns(Arc::new(each), verdicts);
        }
        Ok(())
    }

    fn add_turns(&mut self, of: Arc<Loop>, verdicts: Vec<loops::Verdict>) {
        for (number, verdict) in verdicts.into_iter().enumerate() {
            match verdict {
                Ok(goldens) => self.all.push(Subject {
                    name: of.name.clone(),
                    binary: of.test.binary.clone(),
                    kind: SubjectKind::Loop(Turn { of: Arc::clone(&of), number, goldens }),
                }),
                Err(reason) => {
                    let (test, input) = (of.name.clone(), of.hosts[number].input.clone());
                    self.undrivable.push(Undrivable { test, input, reason });
                }
            }
        }
    }

    /// Inputs run side by side only where their tests may.
    fn limit_jobs(&mut self) -> Result<()> {
        for binary in self.launcher.binaries {
            let label = binary.label();
            let own: Vec<_> = self
                .all
                .iter()
                .filter(|subject| subject.binary == label && subject.is_searchable())
                .collect();
            if own.is_empty() {
                continue;
            }
            let serial = SerialTests::of(self.project(), binary, self.jobs)?;
            let is_serial = |subject: &&Subject| match subject.turn() {
                Some(turn) => serial.has(&turn.of.test),
                None => self
                    .code
                    .run
                    .tests
                    .iter()
                    .any(|test| test.suite() == Some(&subject.name) && serial.has(&test.id)),
            };
            let most =
                if own.iter().any(is_serial) { 1 } else { self.launcher.executor.jobs_for(binary) };
            self.jobs = self.jobs.min(most);
        }
        Ok(())
    }
}
