//! A delta, in words and tables.

use super::{Doc, Line, Table, gaps, golden_edits, left_out, notices};
use crate::model::report::{
    Change, ChangedFile, Delta, EditGroup, LineWithTests, Lines, Reach, Report, Tally,
};
use crate::support::units::{HumanBytes, Percent, PointsChange, count};

/// Lines with the same tests are shown as one stretch if they are no further apart than this.
const NEARBY_LINES: u32 = 3;

/// The lists that a delta has, in every output.
#[derive(Clone, Copy)]
pub enum Section {
    Untested,
    Lost,
    NoLongerGolden,
    NotMeasured,
    NewlyExcluded,
    Unchecked,
    ReadByTests,
    MaybeReadByTests,
    Oversized,
    Orphans,
    Unread,
    Gained,
    Unsteady,
}

impl Section {
    pub const ALL: [Self; 13] = [
        Self::Untested,
        Self::Lost,
        Self::NoLongerGolden,
        Self::NotMeasured,
        Self::NewlyExcluded,
        Self::Unchecked,
        Self::ReadByTests,
        Self::MaybeReadByTests,
        Self::Oversized,
        Self::Orphans,
        Self::Unread,
        Self::Gained,
        Self::Unsteady,
    ];

    pub fn title(self) -> &'static str {
        match self {
            Self::Untested => "Untested in this change",
            Self::Lost => "No longer tested",
            Self::NoLongerGolden => "Still covered, but no longer by a golden test",
            Self::NotMeasured => "Changed, but not measured",
            Self::NewlyExcluded => "Newly excluded in goldcov.toml",
            Self::Unchecked => "Changed and run, but not checked by a mutant",
            Self::ReadByTests => "Other changed files that tests read",
            Self::MaybeReadByTests => "Changed files that tests may read",
            Self::Unread => "New files that no test read",
            Self::Oversized => "Goldens too large to review",
            Self::Orphans => "Goldens that no test reads",
            Self::Gained => "Newly covered",
            Self::Unsteady => "Run only by chance",
        }
    }

    pub fn lines(self, delta: &Delta) -> Vec<Line> {
        match self {
            Self::Untested => places(&delta.misses),
            Self::Lost => stretches(&delta.lost, self.verb(), delta),
            Self::NoLongerGolden => stretches(&delta.no_longer_golden, self.verb(), delta),
            Self::NotMeasured => delta.unmeasured.iter().map(left_out::piece).collect(),
            Self::NewlyExcluded => {
                delta.newly_excluded.iter().map(|path| Line::new().name(path)).collect()
            }
            Self::Unchecked => places(&delta.unchecked),
            Self::ReadByTests => changed_files(&delta.read_by_tests),
            Self::MaybeReadByTests => changed_files(&delta.maybe_read_by_tests),
            Self::Unread => delta.unread.iter().map(|path| Line::new().name(path)).collect(),
            Self::Oversized => golden_edits::sizes(&delta.oversized),
            Self::Orphans => delta.orphans.iter().map(|path| Line::new().name(path)).collect(),
            Self::Gained => stretches(&delta.gained, self.verb(), delta),
            Self::Unsteady => stretches(&delta.unsteady, self.verb(), delta),
        }
    }

    /// What it says of one of its lines.
    pub fn sentence(self, line: &LineWithTests, delta: &Delta) -> Line {
        let title = Line::new().strong(format!("{}:", self.title())).text(" ");
        stretches(std::slice::from_ref(line), self.verb(), delta)
            .into_iter()
            .fold(title, Line::then)
    }

    /// For the tests of a line.
    fn verb(self) -> &'static str {
        match self {
            Self::Gained => "is run by",
            Self::Unsteady => "is sometimes run by",
            _ => "was run by",
        }
    }

    /// What follows its list.
    pub fn remark(self, delta: &Delta) -> Option<Line> {
        match self {
            Self::MaybeReadByTests => {
                let reason = delta.unwatched.as_ref()?;
                Some(
                    format!(
                        "goldcov cannot tell whether one of these is a golden, since {reason}."
                    )
                    .into(),
                )
            }
            Self::Unread if !delta.unread.is_empty() => Some(notices::UNREAD_HINT.into()),
            _ => None,
        }
    }

    fn add_to(self, doc: &mut Doc, delta: &Delta, limit: usize) {
        doc.list(self.title(), self.lines(delta), limit);
        doc.lines(self.remark(delta));
    }
}

/// The project's coverage, and how it moved.
pub fn total(report: &Report, delta: &Delta) -> Line {
    let lines = report.totals.lines;
    let line = Line::from(format!(
        "In the whole project, {} of {} covered",
        Percent(lines.covered, lines.total),
        count(lines.total, "line")
    ));
    let line = match delta.before {
        Some(before) if delta.points.is_some() => {
            let change = PointsChange(
                Percent(before.covered, before.total),
                Percent(lines.covered, lines.total),
            );
            line.text(format!(", {} against the base commit ", change.in_words()))
        }
        _ => line.text(". The base commit is "),
    };
    line.code(format!("{:.8}", delta.base)).text(".")
}

/// What it means that code changed and no golden did, in a project that has some. goldcov does not know every
/// golden for one, so that is said only if no file changed that a test reads, or may read.
pub fn unchanged_goldens(report: &Report, delta: &Delta) -> Option<Line> {
    if report.tests.golden == 0
        || report.partial
        // The base's tests may have failed on a golden that git ignores, and so does not show as changed.
        || delta.withheld.is_some()
        || delta.patch.total == 0
        || !delta.goldens.is_empty()
        || !delta.read_by_tests.is_empty()
        || !delta.maybe_read_by_tests.is_empty()
        || delta.unmeasured.iter().any(|code| code.line == 0)
    {
        return None;
    }
    Some(Line::from(match delta.patch.golden {
        0 if !delta.unmeasured.is_empty() => {
            "No golden changed, and no golden test runs the changed lines that were measured."
                .to_owned()
        }
        0 => "No golden changed, and no golden test runs the changed lines.".to_owned(),
        lines => format!(
            "No golden changed, though golden tests run {}. That is right for a refactoring. If the output was meant to change, no fixture shows it.",
            count(lines, "changed line")
        ),
    }))
}

pub fn withheld(delta: &Delta) -> Option<Line> {
    Some(format!("Lost and gained lines are not shown: {}.", delta.withheld.as_ref()?).into())
}

pub fn uncounted_in_base(delta: &Delta) -> impl Iterator<Item = Line> {
    delta.uncounted_in_base.iter().map(|sentence| format!("In the base: {sentence}").into())
}

/// What is worth acting on, with up to `limit` of each kind.
pub fn add_findings(doc: &mut Doc, report: &Report, delta: &Delta, limit: usize) {
    doc.lines(withheld(delta));
    doc.lines(uncounted_in_base(delta).take(limit));
    add_untested(doc, report, delta, limit);
    for section in [
        Section::Lost,
        Section::NoLongerGolden,
        Section::NotMeasured,
        Section::NewlyExcluded,
        Section::Unchecked,
    ] {
        section.add_to(doc, delta, limit);
    }
    add_goldens(doc, &delta.goldens, limit);
    for section in [
        Section::ReadByTests,
        Section::MaybeReadByTests,
        Section::Oversized,
        Section::Orphans,
        Section::Unread,
    ] {
        section.add_to(doc, delta, limit);
    }
}

/// What needs no action, with up to `limit` of each kind.
pub fn add_good_news(doc: &mut Doc, delta: &Delta, limit: usize) {
    Section::Gained.add_to(doc, delta, limit);
    Section::Unsteady.add_to(doc, delta, limit);
}

/// As gaps or, where no gap accounts for them, as bare lines.
fn add_untested(doc: &mut Doc, report: &Report, delta: &Delta, limit: usize) {
    let mut shown: Vec<_> = delta.gaps.iter().filter(|gap| gap.reach != Reach::LowValue).collect();
    // The verdict counts low-value code too, so that is shown when nothing else would be.
    if shown.is_empty() {
        shown = delta.gaps.iter().collect();
    }
    if shown.is_empty() {
        return Section::Untested.add_to(doc, delta, limit);
    }
    doc.heading(Section::Untested.title());
    for gap in shown.iter().take(limit) {
        gaps::add_entry(doc, report, gap);
    }
    add_left_out(doc, shown.len().saturating_sub(limit), "more gap");
}

fn add_goldens(doc: &mut Doc, groups: &[EditGroup], limit: usize) {
    if groups.is_empty() {
        return;
    }
    let of = |change| groups.iter().filter(move |group| group.change == change);
    doc.heading(if of(Change::Changed).next().is_some() {
        "Changed goldens"
    } else {
        "Added and removed goldens"
    });
    for group in of(Change::Changed).take(limit) {
        doc.entry(golden_edits::head(group), golden_edits::details(group, 3));
    }
    add_left_out(doc, of(Change::Changed).count().saturating_sub(limit), "more group");
    for (change, verb) in [(Change::Removed, "removed"), (Change::Added, "added")] {
        let paths: Vec<_> = of(change).flat_map(|group| &group.goldens).collect();
        let bytes =
            of(change).map(|group| group.bytes.0.max(group.bytes.1)).fold(0, u64::saturating_add);
        if !paths.is_empty() {
            let head = Line::from(format!("{} {verb} ({}): ", paths.len(), HumanBytes(bytes)));
            doc.entry(head.some_names(&paths, limit.min(3)), Vec::new());
        }
    }
}

fn add_left_out(doc: &mut Doc, number: usize, noun: &str) {
    if number > 0 {
        doc.entry(format!("and {}", count(number as u64, noun)).into(), Vec::new());
    }
}

/// The files whose code or coverage changed, those with the most untested first.
pub fn files(report: &Report, delta: &Delta, limit: usize) -> Table {
    let cells = |patch: Tally, before, after| {
        let change = points(before, after);
        vec![
            format!("{} of {}", patch.covered, patch.total),
            change.0.to_string(),
            change.1.to_string(),
            change.to_string(),
        ]
    };
    let mut files: Vec<_> = delta.files.iter().collect();
    files.sort_by(|a, b| {
        b.patch
            .missed()
            .cmp(&a.patch.missed())
            .then(a.points.unwrap_or(0.0).total_cmp(&b.points.unwrap_or(0.0)))
    });
    let mut rows = Vec::new();
    for file in files.iter().take(limit) {
        let old_name =
            file.renamed_from.as_ref().map_or(Line::new(), |old| Line::new().name(old).text(" → "));
        rows.push((old_name.name(&file.file), cells(file.patch, file.before, file.after)));
    }
    if !files.is_empty() {
        let mut name = Line::new().strong("Whole project");
        if files.len() > limit {
            name = name
                .text(format!(", with {} left out", count((files.len() - limit) as u64, "file")));
        }
        rows.push((name, cells(delta.patch, delta.before, Some(report.totals.lines))));
    }
    Table {
        header: vec![
            "File",
            "Changed lines covered",
            "Coverage before",
            "Coverage now",
            "Change in points",
        ],
        rows,
    }
}

/// Between the lines of two sides, of which either may be missing.
pub fn points(before: Option<Tally>, after: Option<Tally>) -> PointsChange {
    let [before, after] = [before, after].map(Option::unwrap_or_default);
    PointsChange(Percent(before.covered, before.total), Percent(after.covered, after.total))
}

fn stretches(lines: &[LineWithTests], verb: &str, delta: &Delta) -> Vec<Line> {
    let deletes = if delta.ignores_more_tests { "deletes or ignores" } else { "deletes" };
    let stretch = |same: &[LineWithTests]| {
        let LineWithTests { file, line, tests, more_tests, deleted_tests } = &same[0];
        let mut line = Line::new().place(file, *line, same[same.len() - 1].line);
        if tests.is_empty() {
            return line;
        }
        line = line.text(format!(" {verb} ")).names(tests.iter().take(3));
        if *more_tests > 0 {
            line = line.text(format!(" and {more_tests} more"));
        }
        match (*deleted_tests, more_tests.saturating_add(tests.len() as u64)) {
            (0, _) => line,
            (_, 1) => line.text(format!(", which this change {deletes}")),
            (deleted, all) if deleted == all => {
                line.text(format!(", all of which this change {deletes}"))
            }
            (deleted, _) => line.text(format!(", {deleted} of which this change {deletes}")),
        }
    };
    lines
        .chunk_by(|a, b| {
            a.file == b.file
                && (&a.tests, a.more_tests) == (&b.tests, b.more_tests)
                && b.line.abs_diff(a.line) <= NEARBY_LINES
        })
        .map(stretch)
        .collect()
}

fn changed_file(file: &ChangedFile) -> Line {
    Line::new().name(&file.file).text(match file.change {
        Change::Changed => " was edited",
        Change::Added => " was added",
        Change::Removed => " was removed",
    })
}

/// The edited files first, and the inputs that came or went with their fixtures last.
fn changed_files(files: &[ChangedFile]) -> Vec<Line> {
    let mut files = Vec::from_iter(files);
    files.sort_by_key(|file| (file.change != Change::Changed, file.input));
    files.into_iter().map(changed_file).collect()
}

fn places(all: &[Lines]) -> Vec<Line> {
    all.iter().map(|lines| Line::new().place(&lines.file, lines.line, lines.end_line)).collect()
}
