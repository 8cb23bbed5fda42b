//! Telling a line that the change lost or gained from one that a test runs only by chance.

use std::collections::{BTreeMap, HashSet};
use std::time::{Duration, Instant};

use anyhow::Result;

use crate::collect::measure::{MeasuredTest, Rerunner};
use crate::model::report::{Delta, LineWithTests};
use crate::model::run::{Outcome, Run, Test, TestId, find_line};

/// A line that is run one time in ten is still taken for lost in fewer than one of 30,000 runs.
const ROUNDS_FOR_LOST: usize = 100;
/// A line that is wrongly called gained does less harm, and slow tests get at least this many.
const FEWEST_ROUNDS: usize = 10;
const USUAL_TIME: Duration = Duration::from_secs(3);
const LONGEST_TIME: Duration = Duration::from_secs(60);

/// The lines whose coverage changed though a test that ran them is on both sides, by that test.
pub struct Suspects<'a>(BTreeMap<&'a TestId, (&'a Test, Vec<Suspect>)>);

struct Suspect {
    line: LineWithTests,
    /// How often its test is run again.
    rounds: usize,
}

impl<'a> Suspects<'a> {
    pub fn of(delta: &Delta, head: &'a Run, base: &Run) -> Self {
        let mut suspects = BTreeMap::new();
        // Each with the side on which its tests ran it.
        let kinds = [
            (&delta.lost, base, ROUNDS_FOR_LOST),
            (&delta.no_longer_golden, base, ROUNDS_FOR_LOST),
            (&delta.gained, head, FEWEST_ROUNDS),
        ];
        for (lines, side, rounds) in kinds {
            for line in lines {
                let mut ids = line.tests.iter().filter_map(|label| Some(&side.test(label)?.id));
                let Some(test) =
                    ids.find_map(|id| base.test_with_id(id).and(head.test_with_id(id)))
                else {
                    continue;
                };
                let line = LineWithTests {
                    tests: vec![test.label.clone()],
                    more_tests: 0,
                    deleted_tests: 0,
                    ..line.clone()
                };
                suspects
                    .entry(&test.id)
                    .or_insert((test, Vec::new()))
                    .1
                    .push(Suspect { line, rounds });
            }
        }
        Self(suspects)
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Runs those tests again and again. A line that one of them runs in one run and not in another
    /// moves to `delta.unsteady`. Returns a test that failed meanwhile.
    pub fn check(
        mut self,
        delta: &mut Delta,
        head: &Run,
        rerunner: &mut Rerunner,
    ) -> Result<Option<MeasuredTest>> {
        let flaky = self.repeat(&mut delta.unsteady, head, rerunner)?;
        delta.unsteady.sort_by(|a, b| (&a.file, a.line).cmp(&(&b.file, b.line)));
        let unsteady: HashSet<_> =
            delta.unsteady.iter().map(|each| (&each.file, each.line)).collect();
        for lines in [&mut delta.lost, &mut delta.no_longer_golden, &mut delta.gained] {
            lines.retain(|each| !unsteady.contains(&(&each.file, each.line)));
        }
        Ok(flaky)
    }

    fn repeat(
        &mut self,
        unsteady: &mut Vec<LineWithTests>,
        head: &Run,
        rerunner: &mut Rerunner,
    ) -> Result<Option<MeasuredTest>> {
        let started = Instant::now();
        for round in 0..ROUNDS_FOR_LOST {
            let time_limit = if round < FEWEST_ROUNDS { LONGEST_TIME } else { USUAL_TIME };
            for (test, suspects) in self.0.values_mut() {
                if started.elapsed() > time_limit {
                    return Ok(None);
                }
                suspects.retain(|suspect| round < suspect.rounds);
                if suspects.is_empty() {
                    continue;
                }
                let Some(again) = rerunner.run(test)? else { continue };
                if again.test.outcome != Outcome::Passed {
                    let test = Test { outcome: Outcome::Flaky, golden: false, ..(*test).clone() };
                    return Ok(Some(MeasuredTest { test, ..again }));
                }
                // Most runs are the same as the first, and then the numbering need not be looked at.
                let code = rerunner.code();
                if again.test.regions != test.regions || code.regions.len() != head.regions.len() {
                    let varies = |each: &mut Suspect| {
                        runs(head, test, &each.line) != runs(code, &again.test, &each.line)
                    };
                    unsteady.extend(suspects.extract_if(.., varies).map(|suspect| suspect.line));
                }
            }
        }
        Ok(None)
    }
}

fn runs(run: &Run, test: &Test, line: &LineWithTests) -> bool {
    let Some(file) = run.file(&line.file) else { return false };
    find_line(&run.lines(file), line.line).is_some_and(|line| line.is_in(&test.regions))
}
