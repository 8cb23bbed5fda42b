//! What a change did to coverage. A function of two runs and of the files that differ.

mod lines;
mod moves;
mod paths;
mod reflows;
mod renames;
mod tokens;
mod withhold;

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use camino::{Utf8Path, Utf8PathBuf};

use crate::gaps::Ranking;
use crate::report::{Delta, FileDelta, Gap, Lines, Moved, NeverCompiled, Report, Tally};
use crate::run::{File, Grain, Line, RegionId, Regions, Run};
use crate::sources::Sources;
use crate::span::{Pos, Span};
use crate::syntax::FunctionItem;
pub use lines::{History, Origin, Versions, follow};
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

pub type Histories<'a> = BTreeMap<&'a Utf8Path, History<'a>>;

/// Fills in all that depends on the source. `base` is `None` where it cannot be compared with.
pub fn compare(head: &Run, report: &Report, base: Option<&Run>, histories: &Histories) -> Delta {
    let (head, base) = (Side::new(head), base.map(Side::new));
    let mut delta = Delta {
        patch_regions: (head.run.grain == Grain::Regions).then(Tally::default),
        ..Delta::default()
    };
    let mut succeeded = HashSet::new();
    for (file, row) in head.run.files.iter().zip(&report.files) {
        let history = histories.get(file.path.as_path());
        let was = history.map_or(Some(file.path.as_path()), |history| history.was);
        let mut change = FileDelta {
            file: file.path.clone(),
            renamed_from: was.filter(|was| *was != file.path).map(Into::into),
            after: Some(row.lines),
            ..FileDelta::default()
        };
        let moved_before = delta.lost.len() + delta.gained.len() + delta.no_longer_golden.len();
        // A file that git does not track, such as a generated one, may differ all the same.
        let is_comparable = history.is_some()
            || base
                .as_ref()
                .and_then(|base| {
                    base.run.file(&file.path)?.digest.as_ref().zip(file.digest.as_ref())
                })
                .is_none_or(|(then, now)| then == now);
        let mut previous = None;
        for line in &head.lines[file.path.as_path()].1 {
            let origin = history.map_or(Origin::Same(&file.path, line.number), |history| {
                history.origin(line.number).unwrap_or(Origin::Layout)
            });
            if origin == Origin::New {
                add_to_patch(&mut delta, &mut change, &head, file, line, previous);
            } else if let Some(base) = base.as_ref().filter(|_| is_comparable) {
                add_if_moved(&mut delta, &head, base, file, line, origin);
            }
            previous = Some(line.number);
        }
        change.before = base.as_ref().zip(was).and_then(|(base, was)| base.tally(was));
        change.points = points(change.before, change.after);
        succeeded.extend(was);
        let moved =
            delta.lost.len() + delta.gained.len() + delta.no_longer_golden.len() > moved_before;
        let resized = base.is_some()
            && history.is_some()
            && change.before.map(|before| (before.total, before.covered))
                != Some((row.lines.total, row.lines.covered));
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

/// The lines that a change added or edited, by file.
pub struct NewLines(BTreeMap<Utf8PathBuf, BTreeSet<u32>>);

impl NewLines {
    pub fn of(histories: &Histories) -> Self {
        let lines = |history: &History| {
            let new = (1..).zip(&history.origins).filter(|(_, origin)| **origin == Origin::New);
            new.map(|(line, _)| line).collect()
        };
        Self(histories.iter().map(|(path, history)| (path.to_path_buf(), lines(history))).collect())
    }

    pub fn touch(&self, gap: &Gap) -> bool {
        let first = self.0.get(&gap.file).and_then(|lines| lines.range(gap.line..).next());
        first.is_some_and(|line| *line <= gap.end_line)
    }
}

/// The functions of the product in `path` that changed and have no regions.
pub fn never_compiled(
    run: &Run,
    sources: &Sources,
    path: &Utf8Path,
    history: &History,
) -> Vec<NeverCompiled> {
    let at = |line, function| NeverCompiled { file: path.to_owned(), line, function };
    let Some(source) = sources.get(path) else { return Vec::new() };
    let Some(syntax) = &source.syntax else {
        let is_missing = run.file(path).is_none() && path.extension() == Some("rs");
        return Vec::from_iter(is_missing.then(|| at(1, None)));
    };
    let is_missing = |function: &&FunctionItem| {
        let Span { start, end } = function.span;
        let is_idle = |file| run.regions_in(file, Span::lines(start.line, end.line)).is_empty();
        (start.line..=end.line).any(|line| history.origin(line) == Some(Origin::New))
            && run.file(path).is_none_or(is_idle)
            && !syntax.is_test_code(start)
            && !syntax.functions.iter().any(|outer| outer.is_macro && outer.span.contains(start))
    };
    let missing = syntax.functions.iter().filter(is_missing);
    missing.map(|function| at(function.span.start.line, Some(function.title()))).collect()
}

fn add_to_patch(
    delta: &mut Delta,
    change: &mut FileDelta,
    head: &Side,
    file: &File,
    line: &Line,
    previous: Option<u32>,
) {
    change.patch =
        [change.patch, Tally::of(line.count > 0, line.is_in(&head.golden))].into_iter().sum();
    match change.changed.last_mut() {
        Some((_, last)) if Some(*last) == previous => *last = line.number,
        _ => change.changed.push((line.number, line.number)),
    }
    if let Some(regions) = &mut delta.patch_regions {
        let own = head.run.regions_in(file, Span::lines(line.number, line.number));
        *regions = own
            .map(|id| Tally::of(head.run.regions[id as usize].count > 0, head.golden.contains(id)))
            .chain([*regions])
            .sum();
    }
    match delta.misses.last_mut() {
        _ if line.count > 0 => {}
        Some(last) if last.file == file.path && Some(last.end_line) == previous => {
            last.end_line = line.number
        }
        _ => delta.misses.push(Lines {
            file: file.path.clone(),
            line: line.number,
            end_line: line.number,
        }),
    }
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
    let ran = |side: &Side, regions: &[RegionId]| {
        regions.iter().any(|&id| side.run.regions[id as usize].count > 0)
    };
    let pinned =
        |side: &Side, regions: &[RegionId]| regions.iter().any(|&id| side.golden.contains(id));
    let (list, side, regions) = match (ran(base, &then), ran(head, &now)) {
        (true, false) if line.count == 0 => (&mut delta.lost, base, &then),
        (false, true) => (&mut delta.gained, head, &now),
        (true, true)
            if pinned(base, &then) && !line.is_in(&head.golden) && !head.run.tests.is_empty() =>
        {
            (&mut delta.no_longer_golden, base, &then)
        }
        _ => return,
    };
    // A diff may pair a common line, such as `return None;`, with its twin in another function.
    let [old_name, new_name] =
        [(*old_file, number), (file, line.number)].map(|(file, line)| function_on(file, line));
    let is_rename = || {
        !file.functions.iter().any(|function| Some(function.name.as_str()) == old_name)
            && !old_file.functions.iter().any(|function| Some(function.name.as_str()) == new_name)
    };
    if !by_region
        || old_name == new_name
        || is_rename() && same_body(base.run, old_file, number, head.run, file, line.number)
    {
        list.push(Moved { file: file.path.clone(), line: line.number, tests: side.tests(regions) });
    }
}

fn function_at_line(file: &File, line: u32) -> Option<&crate::run::Function> {
    [u32::MAX - 1, 1]
        .into_iter()
        .find_map(|column| file.function_at(Pos { line, column }))
        .or_else(|| file.functions.iter().find(|function| function.span.start.line == line))
}

fn function_on(file: &File, line: u32) -> Option<&str> {
    function_at_line(file, line).map(|function| function.name.as_str())
}

/// Whether the functions around two lines have as many regions, as one that was only renamed has.
fn same_body(
    base: &Run,
    old_file: &File,
    old_line: u32,
    head: &Run,
    file: &File,
    line: u32,
) -> bool {
    let size = |run: &Run, file, line| {
        function_at_line(file, line).map(|function| run.regions_in(file, function.span).len())
    };
    size(base, old_file, old_line) == size(head, file, line)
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
