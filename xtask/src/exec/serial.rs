//! Which tests must not run beside others.
//!
//! Under `cargo test` they share a process, where a lock can keep them apart. Here each has a process
//! of its own, so all the ways of saying so are read, and such a test runs with no other.

use anyhow::Result;

use super::binary::TestBinary;
use super::filterset::{Filter, Subject};
use super::nextest;
use crate::model::run::TestId;
use crate::syntax::SerialItems;
use crate::workspace::config;
use crate::workspace::project::Project;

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

    pub fn has(&self, id: &TestId) -> bool {
        let Some(test) = &id.name else { return false };
        let globs = &self.project.config.serial_tests;
        let subject = Subject {
            test,
            package: &self.binary.package,
            binary: &self.binary.artifact.target.name,
            kind: self.binary.kind().name(),
        };
        self.in_source.has(test)
            || self.in_nextest.iter().any(|filter| filter.may_match(&subject))
            || !globs.is_empty()
                && self.binary.names_for_globs(id).iter().any(|name| globs.is_match(name))
    }
}

/// What to tell the user of a test that may have failed because others ran beside it.
pub fn advice_on_overlap(test: &TestId) -> String {
    let glob = toml::Value::from(globset::escape(test.short_label()));
    format!(
        "If it must not run beside other tests, add this line to {}:\nserial-tests = [{glob}]",
        config::FILE_NAME
    )
}
