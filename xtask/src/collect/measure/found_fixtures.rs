//! Giving a test the fixtures that were found among the files that it read.

use std::collections::{BTreeSet, HashSet};

use camino::Utf8Path;

use super::results::{MeasuredTest, ProfileProblem};
use crate::collect::loops::{Case, FileRules, Opens, Pairing, Uncut, cut, pair};
use crate::model::run::{Fixture, Outcome, Regions, Run, SizedFile, Test, TestId, compact};
use crate::workspace::project::Project;

/// `ran_programs` says whether the test started instrumented programs, whose coverage cannot be cut.
pub fn add_fixtures(
    project: &Project,
    code: &Run,
    opens: &Opens,
    ran_programs: bool,
    measured: &mut MeasuredTest,
) {
    let test = &mut measured.test;
    test.opened = opens.files.iter().map(|opened| opened.path.clone()).collect();
    let reported: HashSet<_> =
        test.other_goldens.iter().map(|golden| golden.path.clone()).collect();
    let is_known_golden =
        |path: &Utf8Path| reported.contains(path) || project.config.is_golden_file(path);
    let Pairing { cases, other_goldens } =
        pair(opens, &FileRules { is_known_golden: &is_known_golden });
    if cases.is_empty() && other_goldens.is_empty() {
        return;
    }
    // goldcov's own comparisons say for themselves whether they held.
    test.golden |= measured.comparisons.is_empty();
    let sized = |path: &Utf8Path| SizedFile {
        path: path.to_owned(),
        bytes: project.root.join(path).metadata().map_or(0, |about| about.len()),
    };
    let fixture = |case: &Case| Fixture {
        suite: None,
        input: sized(case.input),
        goldens: case.goldens.iter().map(|path| sized(path)).collect(),
        command: false,
        holds_secret: false,
    };
    let mut goldens: BTreeSet<&Utf8Path> =
        reported.iter().map(AsRef::as_ref).chain(other_goldens).collect();
    let of_cases = cases.iter().flat_map(|case| &case.goldens);
    match turn_regions(code, opens, &cases, ran_programs) {
        Ok(regions) => {
            for path in of_cases {
                goldens.remove(path);
            }
            if let [only] = &cases[..] {
                test.fixture = Some(fixture(only));
            } else {
                measured.turns = cases
                    .iter()
                    .zip(regions)
                    .map(|(case, regions)| turn(test, fixture(case), regions))
                    .collect();
            }
        }
        Err(reason) => {
            goldens.extend(of_cases);
            measured.problems.insert(ProfileProblem::Uncut(reason));
        }
    }
    test.other_goldens = goldens.into_iter().map(sized).collect();
}

/// None where there is nothing to cut.
fn turn_regions(
    code: &Run,
    opens: &Opens,
    cases: &[Case],
    ran_programs: bool,
) -> Result<Vec<Regions>, Uncut> {
    if cases.len() < 2 {
        Ok(Vec::new())
    } else if ran_programs {
        Err(Uncut::Programs)
    } else {
        cut(opens, cases, |regions| code.whole_functions(regions))
    }
}

fn turn(test: &Test, fixture: Fixture, regions: Regions) -> Test {
    let name = format!("{}::{}", test.id.short_label(), fixture.input.path);
    Test {
        part_of: Some(test.id.clone()),
        golden: test.golden,
        fixture: Some(fixture),
        // A count that is a difference can be wrong for a function that was running at a cut.
        regions: compact(regions & &test.regions),
        ..Test::new(TestId { binary: test.id.binary.clone(), name: Some(name) }, Outcome::Passed)
    }
}
