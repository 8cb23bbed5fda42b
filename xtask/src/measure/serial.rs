//! Which tests must not run beside others.
//!
//! Under `cargo test` they share a process, where a lock can keep them apart. Here each has a process
//! of its own, so all the ways of saying so are read, and such a test runs with no other.

use anyhow::Result;
use cargo_metadata::Target;

use super::filterset::{Filter, Subject};
use super::launch::TestBinary;
use super::nextest;
use crate::project::Project;
use crate::syntax::SerialItems;

/// Those of one binary.
pub struct SerialTests<'a> {
    project: &'a Project,
    binary: &'a TestBinary,
    in_source: SerialItems,
    in_nextest: Vec<Filter>,
}

impl<'a> SerialTests<'a> {
    pub fn of(project: &'a Project, binary: &'a TestBinary, jobs: usize) -> Result<Self> {
        Ok(Self {
            project,
            binary,
            in_source: SerialItems::of(&binary.sources(&project.root)),
            in_nextest: nextest::serial_filters(&project.root, jobs)?,
        })
    }

    pub fn has(&self, test: &str) -> bool {
        let (globs, target) = (&self.project.config.serial_tests, &self.binary.artifact.target);
        let subject = Subject {
            test,
            package: &self.binary.package,
            binary: &target.name,
            kind: kind(target),
        };
        self.in_source.has(test)
            || self.in_nextest.iter().any(|filter| filter.may_match(&subject))
            || !globs.is_empty()
                && self.binary.names_for_globs(Some(test)).iter().any(|name| globs.is_match(name))
    }
}

fn kind(target: &Target) -> &'static str {
    let kinds = [
        (target.is_test(), "test"),
        (target.is_bin(), "bin"),
        (target.is_bench(), "bench"),
        (target.is_example(), "example"),
        (target.is_proc_macro(), "proc-macro"),
    ];
    kinds.into_iter().find(|(is, _)| *is).map_or("lib", |(_, kind)| kind)
}
