//! Lines that the change did not touch, but whose coverage it changed.

use super::history::{History, LineOrigin};
use super::side::Side;
use crate::model::report::{Delta, LineWithTests, Reason, Unmeasured};
use crate::model::run::{Granularity, LineCoverage, MeasuredFile, Region, RegionId, find_line};
use crate::model::span::Span;

/// Adds those of `file` to `delta`, and says whether it has any. `history` is `None` if git sees no
/// change in the file.
pub fn add_changed_coverage<'a>(
    delta: &mut Delta,
    head: &Side<'a>,
    base: &Side<'a>,
    file: &MeasuredFile,
    history: Option<&History>,
) -> bool {
    // A file that git does not track, such as a generated one, may differ all the same.
    let digests =
        base.run.file(&file.path).and_then(|old| old.digest.as_ref()).zip(file.digest.as_ref());
    if history.is_none() && digests.is_some_and(|(then, now)| then != now) {
        delta.unmeasured.push(Unmeasured::whole(file.path.clone(), Reason::Untracked));
        return false;
    }
    let mut has_any = false;
    for line in head.lines(&file.path) {
        let origin = match history {
            Some(history) => history.origin(line.number).unwrap_or(LineOrigin::Layout),
            None => LineOrigin::Same(&file.path, line.number),
        };
        let Some((then, now)) = regions_on_both_sides(head, base, file, line, origin) else {
            continue;
        };
        if is_missing_else(base, &then, head, &now) || is_missing_else(head, &now, base, &then) {
            continue;
        }
        let (before, after) = (base.tally_of(&then), head.tally_of(&now));
        let (list, side, regions, only_golden) = match (before.covered > 0, after.covered > 0) {
            (true, false) if line.count == 0 => (&mut delta.lost, base, then, false),
            (false, true) => (&mut delta.gained, head, now, false),
            (true, true)
                if before.golden > 0 && !line.is_in(&head.golden) && !head.run.tests.is_empty() =>
            {
                (&mut delta.no_longer_golden, base, then, true)
            }
            _ => continue,
        };
        let (tests, mut all, mut deleted_tests) = (side.tests(&regions), 0u64, 0);
        for test in side.all_tests(&regions).filter(|test| test.golden || !only_golden) {
            all += 1;
            deleted_tests +=
                u64::from(!head.run.tests.is_empty() && head.run.test_with_id(&test.id).is_none());
        }
        let more_tests = all.saturating_sub(tests.len() as u64);
        list.push(LineWithTests {
            file: file.path.clone(),
            line: line.number,
            tests,
            more_tests,
            deleted_tests,
        });
        has_any = true;
    }
    has_any
}

/// Whether a line has only the `}` that stands for a missing `else`, which ran on neither side. On the other side the
/// line may count as run all the same: whether the block's own region reaches that far depends on what is in it.
fn is_missing_else(side: &Side, regions: &[RegionId], other: &Side, others: &[RegionId]) -> bool {
    let is_idle_brace = |side: &Side, id: RegionId| {
        let Region { span, count, .. } = side.run.regions[id as usize];
        count == 0 && span.start.line == span.end.line && span.start.column + 1 == span.end.column
    };
    matches!(regions, [only] if is_idle_brace(side, *only))
        && others.iter().any(|&id| is_idle_brace(other, id))
}

/// How many unchanged lines of `file` were counted in the base, and are now left out by a comment.
pub fn newly_marked_lines(file: &MeasuredFile, history: &History, base: &Side) -> u64 {
    let was_counted = |line: &&u32| match history.origin(**line) {
        Some(LineOrigin::Same(path, number)) => {
            base.run.file(path).is_some_and(|old| !old.excluded.contains(&number))
        }
        _ => false,
    };
    file.excluded.iter().filter(was_counted).count() as u64
}

/// The regions that decide `line` in the base and in the head. `None` where they cannot be compared.
fn regions_on_both_sides(
    head: &Side,
    base: &Side,
    file: &MeasuredFile,
    line: &LineCoverage,
    origin: LineOrigin,
) -> Option<(Vec<RegionId>, Vec<RegionId>)> {
    let have_regions =
        [head.run, base.run].iter().all(|run| run.granularity == Granularity::Regions);
    match origin {
        LineOrigin::Same(path, number) => Some((
            find_line(base.lines(path), number)?.regions().collect(),
            line.regions().collect(),
        )),
        // A line's count depends on what shares the line, so only the regions themselves compare.
        LineOrigin::Reflowed(path, span) if have_regions => {
            let then = base.run.regions_in(base.run.file(path)?, span);
            let now = head.run.regions_in(file, Span::lines(line.number, line.number));
            if then.len() == now.len() { Some((then.collect(), now.collect())) } else { None }
        }
        _ => None,
    }
}
