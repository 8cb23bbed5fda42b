//! Which tests must not run beside others.
//!
//! Under `cargo test` they share a process, where a lock can keep them apart. Here each has a process
//! of its own, so all the ways of saying so are read, and such a test runs with no other.

use anyhow::Result;

use super::binary::TestBinary;
use super::filterset::Filter;
use super::nextest;
use crate::model::run::TestId;
use crate::syntax::SerialItems;
use crate::workspace::config::{self, Config};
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
        let subject = self.binary.for_nextest(test);
        self.in_source.has(test)
            || self.in_nextest.iter().any(|filter| filter.may_match(&subject))
            || !globs.is_empty()
                && self.binary.names_for_globs(id).iter().any(|name| globs.is_match(name))
    }
}

/// What to tell the user of tests that may have failed because others ran beside them.
pub fn advice_on_overlap(config: &Config, tests: &[TestId]) -> String {
    const KEY: &str = "serial-tests";
    let settings: toml::Table = config.text.parse().unwrap_or_default();
    let mut globs = settings.get(KEY).and_then(toml::Value::as_array).cloned().unwrap_or_default();
    let action = if settings.contains_key(KEY) {
        format!("make this the `{KEY}` of")
    } else {
        "add this line to".to_owned()
    };
    for test in tests {
        let glob = toml::Value::from(globset::escape(test.short_label()));
        if !globs.contains(&glob) {
            globs.push(glob);
        }
    }
    let which = if tests.len() == 1 { "it" } else { "the flaky tests" };
    format!(
        "If {which} must not run beside other tests, {action} {}:\n{KEY} = {}",
        config::FILE_NAME,
        toml::Value::Array(globs)
    )
}
