//! Line coverage, derived from regions by the rule that `llvm-cov` uses.

use std::ops::Range;

use super::{MeasuredFile, RegionId, Regions, Run};
use crate::model::report::Tally;

/// A line that has code.
#[derive(Clone, Debug, PartialEq)]
pub struct LineCoverage {
    pub number: u32,
    /// The highest count among its regions.
    pub count: u64,
    /// The regions that start on it.
    starting: Range<RegionId>,
    /// The innermost region that was already open at its start.
    open: Option<RegionId>,
}

impl LineCoverage {
    /// The regions that decide whether it ran.
    pub fn regions(&self) -> impl Iterator<Item = RegionId> {
        self.open.into_iter().chain(self.starting.clone())
    }

    pub fn is_in(&self, set: &Regions) -> bool {
        self.regions().any(|id| set.contains(id))
    }

    /// How it counts, given the regions that golden tests run.
    pub fn tally(&self, golden: &Regions) -> Tally {
        Tally::of(self.count > 0, self.is_in(golden))
    }
}

/// Of all of `lines`, given the regions that golden tests run.
pub fn tally_lines(lines: &[LineCoverage], golden: &Regions) -> Tally {
    lines.iter().map(|line| line.tally(golden)).sum()
}

/// The line with this number among `lines`, which are in order.
pub fn find_line(lines: &[LineCoverage], number: u32) -> Option<&LineCoverage> {
    lines.binary_search_by_key(&number, |line| line.number).ok().map(|index| &lines[index])
}

impl Run {
    /// The lines of `file` that have code, in order.
    pub fn lines(&self, file: &MeasuredFile) -> Vec<LineCoverage> {
        let span = |id: RegionId| self.regions[id as usize].span;
        let mut lines = Vec::with_capacity(file.regions.len());
        let mut open: Vec<RegionId> = Vec::new();
        let (mut next, mut number) = (file.regions.start, 0u32);
        loop {
            while open.pop_if(|id| span(*id).end.line <= number).is_some() {}
            number = match open.is_empty() {
                false => number + 1,
                true if next < file.regions.end => span(next).start.line,
                true => return lines,
            };
            let first = next;
            while next < file.regions.end && span(next).start.line <= number {
                next += 1;
            }
            let mut line = LineCoverage {
                number,
                count: 0,
                starting: first..next,
                open: open.last().copied(),
            };
            line.count =
                line.regions().map(|id| self.regions[id as usize].count).max().unwrap_or(0);
            if !file.excluded.contains(&number) {
                lines.push(line);
            }
            open.extend(first..next);
        }
    }
}

#[cfg(test)]
mod tests {
    use crate::model::run::{Region, Run};
    use crate::model::span::Span;

    #[test]
    fn a_line_takes_the_innermost_open_region_and_those_that_start_on_it() {
        let regions = [
            (Span::new(1, 1, 5, 2), 7),
            (Span::new(2, 10, 4, 6), 0),
            (Span::new(9, 1, 9, 4), 0),
            (Span::new(9, 6, 9, 8), 3),
        ];
        let mut run = Run::default();
        run.push_file(
            "a.rs".into(),
            None,
            regions.map(|(span, count)| Region { span, count }),
            vec![],
        );
        let lines: Vec<_> =
            run.lines(&run.files[0]).iter().map(|line| (line.number, line.count)).collect();
        assert_eq!(lines, [(1, 7), (2, 7), (3, 0), (4, 0), (5, 7), (9, 3)]);
    }
}
