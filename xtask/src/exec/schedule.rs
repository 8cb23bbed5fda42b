//! The order in which the tests of one binary run.

use anyhow::Result;
use goldcov::tool::ProcessGroup;
use indicatif::ProgressBar;

use super::binary::TestBinary;
use super::executor::Executor;
use super::serial::SerialTests;
use crate::model::run::TestId;
use crate::support::{parallel, ui};

/// Runs `tests` side by side, and then one at a time those that need it. `beside_others` may leave a
/// test to `alone` by giving `None`. The results are in the order of `tests`.
pub fn run_each<R: Send>(
    executor: &Executor,
    binary: &TestBinary,
    tests: &[TestId],
    progress: &ProgressBar,
    beside_others: impl Fn(&TestId, &mut ProcessGroup) -> Result<Option<R>> + Sync,
    mut alone: impl FnMut(&TestId, &mut ProcessGroup) -> Result<R>,
) -> Result<Vec<R>> {
    let jobs = executor.jobs_for(binary);
    let mut done: Vec<Option<R>> = tests.iter().map(|_| None).collect();
    if jobs > 1 && tests.len() > 1 {
        let serial = SerialTests::of(executor.project, binary, jobs)?;
        done = parallel::map(tests, jobs, |group, test| {
            if serial.has(test) {
                return Ok(None);
            }
            progress.set_message(ui::printable(test.short_label()));
            let result = beside_others(test, group)?;
            progress.inc(result.is_some().into());
            Ok(result)
        })?;
    }
    let (mut results, mut group) = (Vec::new(), ProcessGroup::default());
    for (test, result) in tests.iter().zip(done) {
        if let Some(result) = result {
            results.push(result);
        } else {
            progress.set_message(ui::printable(test.short_label()));
            results.push(alone(test, &mut group)?);
            progress.inc(1);
        }
    }
    Ok(results)
}
