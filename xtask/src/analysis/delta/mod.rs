//! What a change did to coverage. A function of two runs and of the files that differ.

mod align;
mod history;
mod item_comparison;
mod items;
mod lines;
mod patch;
mod paths;
mod renames;
mod side;
mod unchanged;
mod unchecked;
mod withhold;

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use camino::{Utf8Path, Utf8PathBuf};

use crate::model::report::{ChangedPart, Delta, FileDelta, Gap, Lines, Reach, Report, Tally};
use crate::model::run::{MeasuredFile, RegionId, Run};
use crate::model::span::{QUOTE_LENGTH, Span};
use crate::workspace::sources::Sources;
pub use history::{Histories, LineOrigin, Versions};
pub use lines::follow;
use patch::Changed;
pub use paths::align;
use side::Side;
use unchanged::{add_changed_coverage, newly_marked_lines};
pub use unchecked::add_unchecked;
pub use withhold::reason_to_withhold;

/// Fills in all that depends on the source. `base` is `None` where it cannot be compared with.
/// `histories` must have only files of the product.
pub fn compare(
    head: &Run,
    report: &Report,
    base: Option<&Run>,
    histories: &Histories,
    sources: &Sources,
) -> Delta {
    let (head, base) = (Side::new(head), base.map(Side::new));
    let mut delta = Delta {
        patch_regions: report.totals.regions.map(|_| Tally::default()),
        removed_lines: histories.removed.values().sum(),
        ..Delta::default()
    };
    let patches = add_changed_lines(&mut delta, &head, base.as_ref(), histories, sources);
    add_files(&mut delta, &head, base.as_ref(), histories, patches);
    delta.patch = delta.files.iter().map(|file| file.patch).sum();
    if let Some(base) = &base {
        delta.before =
            Some(base.run.files.iter().filter_map(|file| base.tally_of_file(&file.path)).sum());
        delta.points = points(delta.before, Some(report.totals.lines));
    }
    let new_lines = NewLines::of(histories);
    delta.gaps = report
        .gaps
        .iter()
        .filter(|gap| new_lines.touch(&gap.file, &gap.lines()))
        .map(|gap| Gap { changed: changed_part(gap, &delta.misses, &head, sources), ..gap.clone() })
        .collect();
    delta.gaps.sort_by_key(|gap| {
        (gap.reach == Reach::LowValue, Reverse(gap.changed.as_ref().map_or(0, |part| part.lines)))
    });
    delta
}

/// `None` if each of its changed lines also has code that ran. `misses` are in order.
fn changed_part(
    gap: &Gap,
    misses: &[Lines],
    head: &Side,
    sources: &Sources,
) -> Option<ChangedPart> {
    let from = misses.partition_point(|miss| (&miss.file, miss.end_line) < (&gap.file, gap.line));
    let inside =
        misses[from..].iter().take_while(|miss| miss.file == gap.file && miss.line <= gap.end_line);
    let stretches: Vec<_> =
        inside.map(|miss| (miss.line.max(gap.line), miss.end_line.min(gap.end_line))).collect();
    let before =
        |line: u32| head.lines(&gap.file).partition_point(|each| each.number < line) as u64;
    let &(first, last) = stretches.first()?;
    Some(ChangedPart {
        lines: stretches
            .iter()
            .map(|&(first, last)| (before(last + 1) - before(first)).max(1))
            .sum(),
        source: sources
            .get(&gap.file)
            .map(|source| source.text.quote(Span::lines(first, last), QUOTE_LENGTH))
            .unwrap_or_default(),
        stretches,
    })
}

/// Accounts for each line that was added or edited. Returns the files' rows, with only those filled in.
fn add_changed_lines<'a>(
    delta: &mut Delta,
    head: &Side,
    base: Option<&Side>,
    histories: &Histories<'a>,
    sources: &Sources,
) -> HashMap<&'a Utf8Path, FileDelta> {
    let mut rows = HashMap::new();
    for (&path, history) in &histories.files {
        let (file, lines) = (head.run.file(path), head.lines(path));
        let patch =
            Changed { run: head.run, path, file, lines, source: sources.get(path), history }
                .patch();
        delta.unmeasured.extend(patch.unmeasured);
        delta.declaration_lines += patch.declarations;
        delta.excluded_lines += patch.excluded;
        if let Some(file) = file {
            rows.insert(path, add_to_patch(delta, head, file, &patch.measured));
            delta.excluded_lines += base.map_or(0, |base| newly_marked_lines(file, history, base));
        }
    }
    rows
}

/// Adds a row for each file whose code or coverage changed.
fn add_files<'a>(
    delta: &mut Delta,
    head: &Side<'a>,
    base: Option<&Side<'a>>,
    histories: &Histories,
    mut patches: HashMap<&Utf8Path, FileDelta>,
) {
    let mut still_there = HashSet::new();
    for file in &head.run.files {
        let history = histories.files.get(file.path.as_path());
        let was = history.map_or(Some(file.path.as_path()), |history| history.was);
        still_there.extend(was);
        let coverage_changed =
            base.is_some_and(|base| add_changed_coverage(delta, head, base, file, history));
        let (before, after) = (
            base.zip(was).and_then(|(base, was)| base.tally_of_file(was)),
            head.tally_of_file(&file.path),
        );
        let row = FileDelta {
            file: file.path.clone(),
            renamed_from: was.filter(|was| *was != file.path).map(Into::into),
            before,
            after,
            points: points(before, after),
            ..patches.remove(file.path.as_path()).unwrap_or_default()
        };
        let size = |lines: Tally| (lines.total, lines.covered);
        let is_resized = base.is_some() && history.is_some() && before.map(size) != after.map(size);
        if coverage_changed || is_resized || row.patch.total > 0 || row.renamed_from.is_some() {
            delta.files.push(row);
        }
    }
    let Some(base) = base else { return };
    for file in base.run.files.iter().filter(|file| !still_there.contains(file.path.as_path())) {
        delta.files.push(FileDelta {
            file: file.path.clone(),
            before: base.tally_of_file(&file.path),
            ..FileDelta::default()
        });
    }
}

/// The lines that a change added or edited, by file.
pub struct NewLines(BTreeMap<Utf8PathBuf, BTreeSet<u32>>);

impl NewLines {
    pub fn of(histories: &Histories) -> Self {
        Self(
            histories
                .files
                .iter()
                .map(|(path, history)| (path.to_path_buf(), history.new_lines().collect()))
                .collect(),
        )
    }

    pub fn touch(&self, file: &Utf8Path, lines: &std::ops::RangeInclusive<u32>) -> bool {
        let first = self.0.get(file).and_then(|new| new.range(lines.start()..).next());
        first.is_some_and(|line| line <= lines.end())
    }
}

/// Counts the new lines of `file` that have coverage data. Returns its row, with only those filled in.
fn add_to_patch(
    delta: &mut Delta,
    head: &Side,
    file: &MeasuredFile,
    measured: &[(u32, Vec<RegionId>)],
) -> FileDelta {
    let lines = head.lines(&file.path);
    let mut change = FileDelta::default();
    for (number, regions) in measured {
        // Whether no line with code comes between `last` and this one.
        let follows = |last: u32| {
            lines
                .get(lines.partition_point(|line| line.number <= last))
                .is_none_or(|next| next.number >= *number)
        };
        let tally = head.tally_of(regions);
        change.patch += tally;
        match change.changed.last_mut() {
            Some((_, last)) if follows(*last) => *last = *number,
            _ => change.changed.push((*number, *number)),
        }
        if let Some(total) = &mut delta.patch_regions {
            let own = head.run.regions_in(file, Span::lines(*number, *number));
            *total += own.map(|id| head.tally_of(&[id])).sum();
        }
        match delta.misses.last_mut() {
            _ if tally.covered > 0 => {}
            Some(last) if last.file == file.path && follows(last.end_line) => {
                last.end_line = *number
            }
            _ => delta.misses.push(Lines {
                file: file.path.clone(),
                line: *number,
                end_line: *number,
            }),
        }
    }
    change
}

/// The change in the share of lines covered, in percentage points.
fn points(before: Option<Tally>, after: Option<Tally>) -> Option<f64> {
    let (before, after) =
        (before.filter(|tally| tally.total > 0)?, after.filter(|tally| tally.total > 0)?);
    // Cross-multiplied, so that equal shares give exactly zero.
    let difference = i128::from(after.covered) * i128::from(before.total)
        - i128::from(before.covered) * i128::from(after.total);
    Some(100.0 * difference as f64 / (before.total as f64 * after.total as f64))
}
