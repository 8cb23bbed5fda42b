//! What to add to the output of failed tests, where the way in which they were run may be the cause.

use super::results::MeasuredTest;
use crate::exec::binary::TestBinary;
use crate::exec::executor::Executor;
use crate::exec::nextest;
use crate::exec::serial::advice_on_overlap;
use crate::model::run::Outcome;

/// `binaries` are those that have run, each with its number of tests.
pub fn add_advice(
    executor: &Executor,
    binaries: &[(&TestBinary, usize)],
    tests: &mut [MeasuredTest],
) {
    let failed: Vec<_> =
        tests.iter_mut().filter(|measured| measured.test.outcome != Outcome::Passed).collect();
    if failed.is_empty() {
        return;
    }
    let scripts = nextest::setup_scripts(&executor.project.root);
    let mut raced = Vec::new();
    for measured in failed {
        let id = &measured.test.id;
        let Some((binary, count)) = binaries.iter().find(|(binary, _)| binary.label() == id.binary)
        else {
            continue;
        };
        let subject = binary.for_nextest(id.short_label());
        for script in scripts.iter().filter(|script| script.filter.may_match(&subject)) {
            measured.output += &format!("\n{}", script.advice());
        }
        if measured.test.outcome == Outcome::Flaky && *count > 1 && executor.jobs_for(binary) > 1 {
            raced.push(measured);
        }
    }
    // Once for all of them, since a key can be in the file only once.
    let ids: Vec<_> = raced.iter().map(|measured| measured.test.id.clone()).collect();
    if let Some(first) = raced.first_mut() {
        first.output += &format!("\n{}", advice_on_overlap(&executor.project.config, &ids));
    }
}
