//! Whether a changed file is product code, a golden, or neither.

use std::collections::HashSet;

use camino::Utf8Path;

use crate::model::run::Run;
use crate::workspace::project::Project;
use crate::workspace::roles::{Role, SourceRoles, TEST_FOLDERS};

pub struct FileKinds<'a> {
    project: &'a Project,
    /// The head's, and the base's if there is one.
    runs: Vec<&'a Run>,
    roles: Option<&'a SourceRoles>,
    /// Those that the tests of either side used.
    goldens: HashSet<&'a Utf8Path>,
    inputs: HashSet<&'a Utf8Path>,
}

impl<'a> FileKinds<'a> {
    pub fn new(
        project: &'a Project,
        head: &'a Run,
        base: Option<&'a Run>,
        roles: Option<&'a SourceRoles>,
    ) -> Self {
        let runs: Vec<_> = [head].into_iter().chain(base).collect();
        let (mut goldens, mut inputs) = (HashSet::new(), HashSet::new());
        for test in runs.iter().flat_map(|run| &run.tests) {
            goldens.extend(test.goldens().map(|golden| golden.path.as_path()));
            inputs.extend(test.fixture.as_ref().map(|fixture| fixture.input.path.as_path()));
        }
        Self { project, runs, roles, goldens, inputs }
    }

    pub fn is_golden(&self, path: &Utf8Path) -> bool {
        self.goldens.contains(path) || self.project.config.is_golden_file(path)
    }

    /// Whether either side has coverage data for it.
    pub fn is_measured(&self, path: &Utf8Path) -> bool {
        self.runs.iter().any(|run| run.file(path).is_some())
    }

    /// Whether a delta must account for its lines.
    pub fn is_product(&self, path: &Utf8Path) -> bool {
        let is_for_tests = || {
            self.role_of(path) == Role::Tests || self.inputs.contains(path) || self.is_golden(path)
        };
        self.is_measured(path)
            || path.extension() == Some("rs")
                && !is_for_tests()
                && !self.project.config.excludes(path)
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
}
