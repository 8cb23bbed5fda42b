//! One of the two runs that are compared.

use std::cell::OnceCell;
use std::collections::HashMap;

use camino::Utf8Path;

use crate::analysis::gaps::{Ranking, labels};
use crate::model::report::Tally;
use crate::model::run::{LineCoverage, RegionId, Regions, Run, Test, tally_lines};

/// A run, with what is asked of it for every line.
pub struct Side<'a> {
    pub run: &'a Run,
    pub golden: Regions,
    lines: HashMap<&'a Utf8Path, Vec<LineCoverage>>,
    /// The golden tests, then the others. Ranking them is left until a line needs it.
    rankings: OnceCell<[Ranking<'a>; 2]>,
}

impl<'a> Side<'a> {
    pub fn new(run: &'a Run) -> Self {
        let lines = run.files.iter().map(|file| (file.path.as_path(), run.lines(file))).collect();
        Self { run, golden: run.golden(), lines, rankings: OnceCell::new() }
    }

    /// None if the run does not have that file.
    pub fn lines(&self, path: &Utf8Path) -> &[LineCoverage] {
        self.lines.get(path).map_or(&[], Vec::as_slice)
    }

    /// Of the lines of a file, if the run has it.
    pub fn tally_of_file(&self, path: &Utf8Path) -> Option<Tally> {
        Some(tally_lines(self.lines.get(path)?, &self.golden))
    }

    /// Of one line that these regions decide.
    pub fn tally_of(&self, regions: &[RegionId]) -> Tally {
        let ran = regions.iter().any(|&id| self.run.regions[id as usize].count > 0);
        Tally::of(ran, regions.iter().any(|&id| self.golden.contains(id)))
    }

    /// All the tests that ran any of `regions`.
    pub fn all_tests(&self, regions: &[RegionId]) -> impl Iterator<Item = &'a Test> {
        self.run.tests.iter().filter(|test| regions.iter().any(|&id| test.regions.contains(id)))
    }

    /// The best few golden tests that ran any of `regions` or, with none, the best of the others.
    pub fn tests(&self, regions: &[RegionId]) -> Vec<String> {
        let [golden, others] = self.rankings.get_or_init(|| {
            [Ranking::of_golden_tests(self.run), Ranking::of_other_tests(self.run)]
        });
        let best = golden.of(regions);
        labels(&if best.is_empty() { others.of(regions) } else { best })
    }
}
