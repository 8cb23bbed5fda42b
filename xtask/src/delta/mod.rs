//! What a change did to coverage. A function of two runs and of the files that differ.

mod align;
mod history;
mod items;
mod lines;
mod patch;
mod paths;
mod renames;
mod withhold;

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use camino::{Utf8Path, Utf8PathBuf};

use crate::gaps::Ranking;
use crate::report::{Delta, FileDelta, Gap, Lines, Moved, Reason, Report, Tally, Unmeasured};
use crate::run::{File, Grain, Line, RegionId, Regions, Run};
use crate::sources::Sources;
use crate::span::{Pos, Span};
pub use history::{Histories, History, Origin, Versions};
pub use lines::follow;
use patch::Changed;
pub use paths::align;
pub use withhold::reason_to_withhold;

/// A run, with what is asked of it for every line.
struct Side<'a> {
    run: &'a Run,
    golden: Regions,
    lines: HashMap<&'a Utf8Path, (&'a File, Vec<Line>)>,
    /// The golden tests, then the others. Ranking them is left until a line needs it.
    rankings: std::cell::OnceCell<[Ranking<'a>; 2]>,
}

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
        patch_regions: (head.run.grain == Grain::Regions).then(Tally::default),
        removed_lines: histories.removed.values().sum(),
        ..Delta::default()
    };
    let mut changes = HashMap::new();
    for (&path, history) in &histories.files {
        let measured = head.lines.get(path);
        let lines = measured.map_or(&[][..], |(_, lines)| lines);
        let file = measured.map(|(file, _)| *file);
        let patch =
            Changed { run: head.run, path, file, lines, source: sources.get(path), history }
                .patch();
        if let Some(file) = file {
            changes.insert(path, add_to_patch(&mut delta, &head, file, &patch.measured));
        }
        delta.unmeasured.extend(patch.unmeasured);
        delta.declaration_lines += patch.declarations;
        delta.excluded_lines += patch.excluded;
        if let Some((file, base)) = file.zip(base.as_ref()) {
            delta.excluded_lines += newly_marked_lines(file, history, base);
        }
    }

    let mut succeeded = HashSet::new();
    for (file, row) in head.run.files.iter().zip(&report.files) {
        let history = histories.files.get(file.path.as_path());
        let was = history.map_or(Some(file.path.as_path()), |history| history.was);
        succeeded.extend(was);
        let moved = base
            .as_ref()
            .is_some_and(|base| add_moved_lines(&mut delta, &head, base, file, history));
        let before = base.as_ref().zip(was).and_then(|(base, was)| base.tally(was));
        let change = FileDelta {
            file: file.path.clone(),
            renamed_from: was.filter(|was| *was != file.path).map(Into::into),
            before,
            after: Some(row.lines),
            points: points(before, Some(row.lines)),
            ..changes.remove(file.path.as_path()).unwrap_or_default()
        };
        let size = |lines: Tally| (lines.total, lines.covered);
        let resized =
            base.is_some() && history.is_some() && before.map(size) != Some(size(row.lines));
        if moved || resized || change.patch.total > 0 || change.renamed_from.is_some() {
            delta.files.push(change);
        }
    }
    delta.patch = delta.files.iter().map(|file| file.patch).sum();
    if let Some(base) = &base {
        let gone = base.run.files.iter().filter(|file| !succeeded.contains(file.path.as_path()));
        delta.files.extend(gone.map(|file| FileDelta {
            file: file.path.clone(),
            before: base.tally(&file.path),
            ..FileDelta::default()
        }));
        delta.before = Some(base.run.files.iter().filter_map(|file| base.tally(&file.path)).sum());
        delta.points = points(delta.before, Some(report.totals.lines));
    }
    let new_lines = NewLines::of(histories);
    delta.gaps = report.gaps.iter().filter(|gap| new_lines.touch(gap)).cloned().collect();
    delta
}

/// How many unchanged lines of `file` were counted in the base, and are now left out by a comment.
fn newly_marked_lines(file: &File, history: &History, base: &Side) -> u64 {
    let was_counted = |line: &&u32| match history.origin(**line) {
        Some(Origin::Same(path, number)) => {
            base.run.file(path).is_some_and(|old| !old.excluded.contains(&number))
        }
        _ => false,
    };
    file.excluded.iter().filter(was_counted).count() as u64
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

    pub fn touch(&self, gap: &Gap) -> bool {
        let first = self.0.get(&gap.file).and_then(|lines| lines.range(gap.line..).next());
        first.is_some_and(|line| *line <= gap.end_line)
    }
}

/// Counts the new lines of `file` that have coverage data. Returns its row, with only those filled in.
fn add_to_patch(
    delta: &mut Delta,
    head: &Side,
    file: &File,
    measured: &[(u32, Vec<RegionId>)],
) -> FileDelta {
    let lines = &head.lines[file.path.as_path()].1;
    let mut change = FileDelta::default();
    for (number, regions) in measured {
        // Whether no line with code comes between `last` and this one.
        let follows = |last: u32| {
            lines
                .get(lines.partition_point(|line| line.number <= last))
                .is_none_or(|next| next.number >= *number)
        };
        let tally = head.tally_of(regions);
        change.patch = [change.patch, tally].into_iter().sum();
        match change.changed.last_mut() {
            Some((_, last)) if follows(*last) => *last = *number,
            _ => change.changed.push((*number, *number)),
        }
        if let Some(total) = &mut delta.patch_regions {
            let own = head.run.regions_in(file, Span::lines(*number, *number));
            *total = own.map(|id| head.tally_of(&[id])).chain([*total]).sum();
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

/// Adds the unchanged lines of `file` whose coverage changed, and says whether it has any.
fn add_moved_lines<'a>(
    delta: &mut Delta,
    head: &Side<'a>,
    base: &Side<'a>,
    file: &File,
    history: Option<&History>,
) -> bool {
    // A file that git does not track, such as a generated one, may differ all the same.
    let digests =
        base.run.file(&file.path).and_then(|old| old.digest.as_ref()).zip(file.digest.as_ref());
    if history.is_none() && digests.is_some_and(|(then, now)| then != now) {
        delta.unmeasured.push(Unmeasured::whole(file.path.clone(), Reason::Untracked));
        return false;
    }
    let moved =
        |delta: &Delta| delta.lost.len() + delta.gained.len() + delta.no_longer_golden.len();
    let before = moved(delta);
    for line in &head.lines[file.path.as_path()].1 {
        let origin = history.map_or(Some(Origin::Same(&file.path, line.number)), |history| {
            history.origin(line.number)
        });
        add_if_moved(delta, head, base, file, line, origin.unwrap_or(Origin::Layout));
    }
    moved(delta) > before
}

fn add_if_moved<'a>(
    delta: &mut Delta,
    head: &Side<'a>,
    base: &Side<'a>,
    file: &File,
    line: &Line,
    origin: Origin,
) {
    let (Origin::Same(path, number)
    | Origin::Reflowed(path, Span { start: Pos { line: number, .. }, .. })) = origin
    else {
        return;
    };
    let Some((old_file, old_lines)) = base.lines.get(path) else { return };
    let by_region = head.run.grain == Grain::Regions && base.run.grain == Grain::Regions;
    let (then, now): (Vec<RegionId>, Vec<RegionId>) = match origin {
        // A line's count depends on what shares the line, so only the regions themselves compare.
        Origin::Reflowed(_, span) if by_region => {
            let (then, now) = (
                base.run.regions_in(old_file, span),
                head.run.regions_in(file, Span::lines(line.number, line.number)),
            );
            if then.len() != now.len() {
                return;
            }
            (then.collect(), now.collect())
        }
        Origin::Same(..) => match old_lines.binary_search_by_key(&number, |line| line.number) {
            Ok(index) => (old_lines[index].regions().collect(), line.regions().collect()),
            Err(_) => return,
        },
        _ => return,
    };
    let (before, after) = (base.tally_of(&then), head.tally_of(&now));
    let (list, side, regions) = match (before.covered > 0, after.covered > 0) {
        (true, false) if line.count == 0 => (&mut delta.lost, base, &then),
        (false, true) => (&mut delta.gained, head, &now),
        (true, true)
            if before.golden > 0 && !line.is_in(&head.golden) && !head.run.tests.is_empty() =>
        {
            (&mut delta.no_longer_golden, base, &then)
        }
        _ => return,
    };
    list.push(Moved { file: file.path.clone(), line: line.number, tests: side.tests(regions) });
}

fn points(before: Option<Tally>, after: Option<Tally>) -> Option<f64> {
    let (before, after) =
        (before.filter(|tally| tally.total > 0)?, after.filter(|tally| tally.total > 0)?);
    // Cross-multiplied, so that equal shares give exactly zero.
    let difference = i128::from(after.covered) * i128::from(before.total)
        - i128::from(before.covered) * i128::from(after.total);
    Some(100.0 * difference as f64 / (before.total as f64 * after.total as f64))
}

impl<'a> Side<'a> {
    fn new(run: &'a Run) -> Self {
        Self {
            run,
            golden: run.golden(),
            lines: run
                .files
                .iter()
                .map(|file| (file.path.as_path(), (file, run.lines(file))))
                .collect(),
            rankings: Default::default(),
        }
    }

    /// Of a line that these regions decide.
    fn tally_of(&self, regions: &[RegionId]) -> Tally {
        let ran = regions.iter().any(|&id| self.run.regions[id as usize].count > 0);
        Tally::of(ran, regions.iter().any(|&id| self.golden.contains(id)))
    }

    fn tally(&self, path: &Utf8Path) -> Option<Tally> {
        Some(
            self.lines
                .get(path)?
                .1
                .iter()
                .map(|line| Tally::of(line.count > 0, line.is_in(&self.golden)))
                .sum(),
        )
    }

    /// The best few golden tests that ran any of `regions` or, with none, the best of the others.
    fn tests(&self, regions: &[RegionId]) -> Vec<String> {
        let rankings = self
            .rankings
            .get_or_init(|| [true, false].map(|golden| Ranking::new(self.run, golden)));
        let best =
            rankings.iter().map(|ranking| ranking.of(regions)).find(|tests| !tests.is_empty());
        best.into_iter().flatten().map(|test| test.name.clone()).collect()
    }
}
