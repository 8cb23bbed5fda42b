//! Telling a line that the change lost or gained from one that a test runs only by chance.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use anyhow::Result;

use crate::measure::Rerunner;
use crate::report::{Delta, Moved};
use crate::run::{Outcome, Run, Test};

/// A line that is run one time in ten is still taken for lost in fewer than one of 30,000 runs.
const ROUNDS_FOR_LOST: usize = 100;
/// A line that is wrongly called gained does less harm, and slow tests get at least this many.
const FEWEST_ROUNDS: usize = 10;
const USUAL_TIME: Duration = Duration::from_secs(3);
const LONGEST_TIME: Duration = Duration::from_secs(60);

/// The lines whose coverage changed though a test that ran them is on both sides, by that test.
pub struct Suspects<'a>(BTreeMap<&'a str, (&'a Test, Vec<Suspect>)>);

struct Suspect {
    line: Moved,
    rounds: usize,
}

impl<'a> Suspects<'a> {
    pub fn of(delta: &Delta, head: &'a Run, base: &Run) -> Self {
        let mut suspects = BTreeMap::new();
        for (lines, rounds) in [
            (&delta.lost, ROUNDS_FOR_LOST),
            (&delta.no_longer_golden, ROUNDS_FOR_LOST),
            (&delta.gained, FEWEST_ROUNDS),
        ] {
            for line in lines {
                let on_both_sides = |name: &String| base.test(name).and(head.test(name));
                if let Some(test) = line.tests.iter().find_map(on_both_sides) {
                    let (_, lines) =
                        suspects.entry(test.name.as_str()).or_insert((test, Vec::new()));
                    lines.push(Suspect {
                        line: Moved { tests: vec![test.name.clone()], ..line.clone() },
                        rounds,
                    });
                }
            }
        }
        Self(suspects)
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Runs those tests again and again. A line that one of them runs in one run and not in another
    /// goes to `delta.unsteady`. Returns a test that failed meanwhile, with its output.
    pub fn check(
        mut self,
        delta: &mut Delta,
        head: &Run,
        rerunner: &mut Rerunner,
    ) -> Result<Option<(Test, String)>> {
        let started = Instant::now();
        let mut flaky = None;
        'rounds: for round in 0..ROUNDS_FOR_LOST {
            for (test, suspects) in self.0.values_mut() {
                suspects.retain(|suspect| round < suspect.rounds);
                if started.elapsed() > if round < FEWEST_ROUNDS { LONGEST_TIME } else { USUAL_TIME }
                {
                    break 'rounds;
                }
                if suspects.is_empty() {
                    continue;
                }
                let Some((again, output)) = rerunner.run(test)? else { continue };
                if again.outcome != Outcome::Passed {
                    flaky = Some((
                        Test { outcome: Outcome::Flaky, golden: false, ..(*test).clone() },
                        output,
                    ));
                    break 'rounds;
                }
                // Most runs are the same as the first, and then the numbering need not be looked at.
                if again.regions != test.regions
                    || rerunner.code().regions.len() != head.regions.len()
                {
                    let varies = |suspect: &mut Suspect| {
                        runs(head, test, &suspect.line)
                            != runs(rerunner.code(), &again, &suspect.line)
                    };
                    delta
                        .unsteady
                        .extend(suspects.extract_if(.., varies).map(|suspect| suspect.line));
                }
            }
        }
        delta.unsteady.sort_by(|a, b| (&a.file, a.line).cmp(&(&b.file, b.line)));
        for lines in [&mut delta.lost, &mut delta.no_longer_golden, &mut delta.gained] {
            lines.retain(|line| {
                delta
                    .unsteady
                    .binary_search_by_key(&(&line.file, line.line), |other| {
                        (&other.file, other.line)
                    })
                    .is_err()
            });
        }
        Ok(flaky)
    }
}

fn runs(run: &Run, test: &Test, line: &Moved) -> bool {
    let lines = run.file(&line.file).map(|file| run.lines(file)).unwrap_or_default();
    lines.iter().any(|other| other.number == line.line && other.is_in(&test.regions))
}
