//! Whether a changed file is product code, a golden, other data of the tests, or none of those.

use std::cell::OnceCell;
use std::collections::HashSet;

use camino::{Utf8Path, Utf8PathBuf};

use crate::model::run::{Reads, Run};
use crate::workspace::project::Project;
use crate::workspace::roles::{Role, SourceRoles, TEST_FOLDERS, modules_of};

/// Tests and their libraries read these to find the workspace. They hold no expected output.
const SETTINGS_FILES: [&str; 3] = ["Cargo.toml", "Cargo.lock", "goldcov.toml"];

pub struct FileKinds<'a> {
    project: &'a Project,
    /// The head's, and the base's if there is one.
    runs: Vec<&'a Run>,
    roles: Option<&'a SourceRoles>,
    /// Those that the tests of either side used.
    goldens: HashSet<&'a Utf8Path>,
    inputs: HashSet<&'a Utf8Path>,
    /// The files that are code of the head's crates. Finding them takes parsing the tests, which is seldom needed.
    modules: OnceCell<HashSet<Utf8PathBuf>>,
}

impl<'a> FileKinds<'a> {
    pub fn new(
        project: &'a Project,
        head: &'a Run,
        base: Option<&'a Run>,
        roles: Option<&'a SourceRoles>,
    ) -> Self {
        let runs: Vec<_> = [head].into_iter().chain(base).collect();
        let mut goldens = HashSet::new();
        let mut inputs = HashSet::new();
        for test in runs.iter().flat_map(|run| &run.tests) {
            goldens.extend(test.goldens().map(|golden| golden.path.as_path()));
            inputs.extend(test.fixture.as_ref().map(|fixture| fixture.input.path.as_path()));
        }
        Self { project, runs, roles, goldens, inputs, modules: OnceCell::new() }
    }

    /// Outside the root, a name says nothing: the file may be of another project in the repository.
    pub fn is_golden(&self, path: &Utf8Path) -> bool {
        self.goldens.contains(path)
            || self.project.config.is_golden_file(path)
                && (!is_outside(path) || self.is_opened(path))
    }

    pub fn is_input(&self, path: &Utf8Path) -> bool {
        self.inputs.contains(path)
    }

    /// Whether either side has coverage data for it.
    pub fn is_measured(&self, path: &Utf8Path) -> bool {
        self.runs.iter().any(|run| run.file(path).is_some())
    }

    /// Whether a delta must account for its lines.
    pub fn is_product(&self, path: &Utf8Path) -> bool {
        if self.is_measured(path) || self.is_outside_code(path) {
            return true;
        }
        let is_for_tests = || {
            self.role_of(path) == Role::Tests
                || self.is_input(path)
                || self.is_golden(path)
                || self.is_opened(path) && !self.is_module(path)
        };
        path.extension() == Some("rs")
            && !is_outside(path)
            && !is_for_tests()
            && !self.project.config.excludes(path)
    }

    /// Whether it is product code whose text lies outside the root.
    pub fn is_outside_code(&self, path: &Utf8Path) -> bool {
        if self.runs[0].reads.is_some() {
            return self.reads().any(|reads| reads.outside.contains(path));
        }
        // Imported coverage does not say what was compiled.
        is_outside(path)
            && path.extension() == Some("rs")
            && self.project.manifest().is_some()
            && self.role_of(path) != Role::Tests
            && !self.project.config.excludes(path)
    }

    /// Whether it is neither code nor settings, and so could hold a test's input or expected output.
    pub fn is_data(&self, path: &Utf8Path) -> bool {
        let is_settings = path.file_name().is_some_and(|name| SETTINGS_FILES.contains(&name));
        !is_settings && !self.is_product(path) && !self.is_compiled_as_code(path)
    }

    /// Whether a test of either side opened it, or its build took it in.
    pub fn is_read(&self, path: &Utf8Path) -> bool {
        self.is_input(path)
            || self.is_opened(path)
            || self.reads().any(|reads| reads.went_into_build(path))
    }

    /// Why a file may have been read though [`Self::is_read`] says no.
    pub fn unwatched(&self) -> Option<String> {
        match &self.runs[0].reads {
            Some(reads) => reads.unwatched.clone(),
            None => Some("the saved run does not say what its tests read".to_owned()),
        }
    }

    /// Cargo's usual places decide first, since they are known for deleted files and saved runs too.
    pub fn role_of(&self, path: &Utf8Path) -> Role {
        for part in path.ancestors() {
            let role = match part.file_name() {
                Some("build.rs") => Role::BuildScript,
                Some(name) if TEST_FOLDERS.contains(&name) => Role::Tests,
                _ => continue,
            };
            if self.project.root.join(part).with_file_name("Cargo.toml").is_file() {
                return role;
            }
        }
        self.roles.map_or(Role::Product, |roles| roles.role_of(self.project, path))
    }

    fn reads(&self) -> impl Iterator<Item = &Reads> {
        self.runs.iter().filter_map(|run| run.reads.as_ref())
    }

    /// The hook knows a link by the file that it leads to.
    fn is_opened(&self, path: &Utf8Path) -> bool {
        let has = |path: &Utf8Path| self.reads().any(|reads| reads.opened.contains(path));
        has(path)
            || self.project.root.join(path).is_symlink()
                && self.project.inside(path).is_some_and(|real| has(&self.project.relative(&real)))
    }

    /// rustc's list of what it read does not tell a module from a Rust file that `include_str!` embeds.
    fn is_compiled_as_code(&self, path: &Utf8Path) -> bool {
        if path.extension() != Some("rs") {
            return false;
        }
        let is_gone = || !self.project.root.join(path).exists();
        self.reads().any(|reads| reads.crate_roots.contains(path))
            || self.reads().any(|reads| reads.compiled.contains(path))
                && (is_gone() || self.is_module(path))
    }

    fn is_module(&self, path: &Utf8Path) -> bool {
        let roots = self.reads().flat_map(|reads| &reads.crate_roots);
        self.modules.get_or_init(|| modules_of(self.project, roots)).contains(path)
    }
}

/// Whether a path from the root leads out of it.
pub fn is_outside(path: &Utf8Path) -> bool {
    path.starts_with("..")
}
