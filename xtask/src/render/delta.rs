//! A delta, in words and tables.

use std::collections::BTreeSet;

use super::{Doc, Line, Table, edits, gaps};
use crate::report::{Change, Delta, FileDelta, Moved, Reach, Reason, Report, Tally};
use crate::units::{HumanBytes, Percent, Points, count};

/// One line that says whether there is anything to look at.
pub fn verdict(report: &Report, delta: &Delta) -> Line {
    let lines = |list: &[Moved]| count(list.len() as u64, "line");
    let goldens = |wanted: &dyn Fn(&crate::report::EditGroup) -> bool| {
        delta
            .goldens
            .iter()
            .filter(|group| wanted(group))
            .map(|group| group.goldens.len() as u64)
            .sum::<u64>()
    };
    let (numbers, touched) =
        (goldens(&|group| group.edits.iter().any(|edit| edit.number)), goldens(&|_| true));
    let patch = count(delta.patch.total, "changed line");
    let partly = delta.patch_regions.map_or(0, Tally::missed);
    let unmeasured_lines =
        delta.unmeasured.iter().map(|each| each.lines).fold(0, u64::saturating_add);
    let submodules =
        delta.unmeasured.iter().filter(|each| each.reason == Reason::Submodule).count() as u64;
    let whole =
        delta.unmeasured.iter().filter(|each| each.lines == 0 && each.reason != Reason::Submodule);
    let uncompared = whole.map(|each| &each.file).collect::<BTreeSet<_>>().len() as u64;
    let parts = [
        (!report.tests.failed.is_empty())
            .then(|| format!("{} did not pass", count(report.tests.failed.len() as u64, "test"))),
        (delta.patch.missed() > 0).then(|| format!("{} of {patch} untested", delta.patch.missed())),
        (delta.patch.missed() == 0 && partly > 0)
            .then(|| format!("{} untested in {patch}", count(partly, "region"))),
        (delta.patch.missed() == 0 && partly == 0 && delta.patch.total > 0)
            .then(|| format!("{} of {patch} covered", delta.patch.total)),
        (!delta.lost.is_empty()).then(|| format!("{} lost coverage", lines(&delta.lost))),
        (!delta.no_longer_golden.is_empty())
            .then(|| format!("{} no longer golden", lines(&delta.no_longer_golden))),
        (!delta.gained.is_empty()).then(|| format!("{} gained coverage", lines(&delta.gained))),
        (unmeasured_lines > 0)
            .then(|| format!("{} not measured", count(unmeasured_lines, "changed line"))),
        (uncompared > 0).then(|| format!("{} not measured", count(uncompared, "changed file"))),
        (submodules > 0)
            .then(|| format!("{} not measured", count(submodules, "changed submodule"))),
        (delta.excluded_lines > 0).then(|| {
            format!("{} excluded by a comment", count(delta.excluded_lines, "changed line"))
        }),
        (delta.declaration_lines > 0)
            .then(|| format!("{} of declarations added", count(delta.declaration_lines, "line"))),
        (delta.removed_lines > 0)
            .then(|| format!("{} removed", count(delta.removed_lines, "line"))),
        (touched > 0).then(|| {
            format!(
                "{} changed{}",
                count(touched, "golden"),
                if numbers > 0 {
                    format!(" ({numbers} with a changed number)")
                } else {
                    String::new()
                }
            )
        }),
    ];
    let parts: Vec<_> = parts.into_iter().flatten().collect();
    let nothing = if delta.withheld.is_some() {
        "No measured line changed"
    } else {
        "No measured line changed, and no coverage was lost"
    };
    Line::new().strong(if parts.is_empty() { nothing.to_owned() } else { parts.join(", ") } + ".")
}

/// The total, and how it moved.
pub fn total(report: &Report, delta: &Delta) -> Line {
    let lines = report.totals.lines;
    let line = Line::from(format!(
        "{} of {} covered",
        Percent(lines.covered, lines.total),
        count(lines.total, "line")
    ));
    let line = if delta.points.is_some() {
        line.text(format!(", {} points", Points(delta.points)))
    } else {
        line.text(", compared")
    };
    line.text(" against ").code(format!("{:.8}", delta.base)).text(".")
}

/// What is worth acting on, with up to `limit` of each kind.
pub fn findings(doc: &mut Doc, report: &Report, delta: &Delta, limit: usize) {
    doc.lines(
        delta
            .withheld
            .iter()
            .map(|reason| Line::from(format!("Lost and gained lines are not shown: {reason}."))),
    );
    // The verdict counts dull regions too, so they are named when nothing else would be.
    let only_dull =
        delta.misses.is_empty() && delta.gaps.iter().all(|gap| gap.reach == Reach::Dull);
    let worth: Vec<_> =
        delta.gaps.iter().filter(|gap| only_dull || gap.reach != Reach::Dull).collect();
    if worth.is_empty() {
        doc.list(
            "Untested in this change",
            delta
                .misses
                .iter()
                .map(|lines| Line::new().place(&lines.file, lines.line, lines.end_line)),
            limit,
        );
    } else {
        doc.heading("Untested in this change");
        worth
            .iter()
            .take(limit)
            .for_each(|gap| doc.entry(gaps::head(report, gap), gaps::details(report, gap)));
        left_out(doc, worth.len().saturating_sub(limit), "more gap");
    }
    doc.list("No longer tested", stretches(&delta.lost, "was run by"), limit);
    doc.list(
        "Still covered, but no longer golden",
        stretches(&delta.no_longer_golden, "was pinned by"),
        limit,
    );
    doc.list("Changed, but not measured", unmeasured(delta), limit);

    let of = |change| delta.goldens.iter().filter(move |group| group.change == change);
    if !delta.goldens.is_empty() {
        doc.heading("Goldens");
        of(Change::Changed)
            .take(limit)
            .for_each(|group| doc.entry(edits::head(group), edits::details(group, 3)));
        left_out(doc, of(Change::Changed).count().saturating_sub(limit), "more group");
        for (change, verb) in [(Change::Removed, "removed"), (Change::Added, "added")] {
            let paths: Vec<_> = of(change).flat_map(|group| &group.goldens).collect();
            let bytes = of(change)
                .map(|group| group.bytes.0.max(group.bytes.1))
                .fold(0, u64::saturating_add);
            if !paths.is_empty() {
                doc.entry(
                    Line::from(format!("{} {verb} ({}): ", paths.len(), HumanBytes(bytes)))
                        .some_names(&paths, limit.min(3)),
                    Vec::new(),
                );
            }
        }
    }
    doc.list(
        "Goldens over budget",
        delta
            .oversized
            .iter()
            .map(|(path, bytes)| Line::new().name(path).text(format!(" {}", HumanBytes(*bytes)))),
        limit,
    );
}

pub fn gained(doc: &mut Doc, delta: &Delta, limit: usize) {
    doc.list("Newly covered", stretches(&delta.gained, "is run by"), limit);
    doc.list("Run only by chance", stretches(&delta.unsteady, "is sometimes run by"), limit);
}

/// The files whose code or coverage changed, those with the most untested first.
pub fn files(doc: &mut Doc, report: &Report, delta: &Delta, limit: usize) {
    let share = |tally: Option<Tally>| {
        tally.map_or("-".to_owned(), |tally| Percent(tally.covered, tally.total).to_string())
    };
    let cells = |patch: Tally, before, after, points| {
        vec![
            format!("{} of {}", patch.covered, patch.total),
            share(before),
            share(after),
            Points(points).to_string(),
        ]
    };
    let mut files: Vec<_> = delta.files.iter().collect();
    files.sort_by(|a, b| {
        b.patch
            .missed()
            .cmp(&a.patch.missed())
            .then(a.points.unwrap_or(0.0).total_cmp(&b.points.unwrap_or(0.0)))
    });
    let row = |file: &&FileDelta| {
        let name = file
            .renamed_from
            .iter()
            .fold(Line::new(), |line, old| line.name(old).text(" → "))
            .name(&file.file);
        (name, cells(file.patch, file.before, file.after, file.points))
    };
    let mut rows: Vec<_> = files.iter().take(limit).map(row).collect();
    let more = if files.len() > limit {
        format!(", with {} left out", count((files.len() - limit) as u64, "file"))
    } else {
        String::new()
    };
    rows.extend((!files.is_empty()).then(|| {
        (
            Line::new().strong("Total").text(more),
            cells(delta.patch, delta.before, Some(report.totals.lines), delta.points),
        )
    }));
    doc.table(Table { header: vec!["File", "Patch covered", "Before", "After", "Points"], rows });
}

fn left_out(doc: &mut Doc, number: usize, noun: &str) {
    if number > 0 {
        doc.entry(format!("and {}", count(number as u64, noun)).into(), Vec::new());
    }
}

/// Nearby lines with the same tests, as one.
pub fn stretches<'a>(lines: &'a [Moved], verb: &'a str) -> impl Iterator<Item = Line> {
    lines
        .chunk_by(|a, b| a.file == b.file && a.tests == b.tests && b.line.abs_diff(a.line) <= 3)
        .map(move |same| {
            let line = Line::new().place(&same[0].file, same[0].line, same[same.len() - 1].line);
            if same[0].tests.is_empty() {
                line
            } else {
                line.text(format!(" {verb} ")).names(same[0].tests.iter().take(3))
            }
        })
}

/// Each piece of changed code that has no coverage data, with the reason.
pub fn unmeasured(delta: &Delta) -> impl Iterator<Item = Line> {
    delta.unmeasured.iter().map(|each| {
        let mut line = match each.line {
            0 => Line::new().name(&each.file),
            first => Line::new().place(&each.file, first, each.end_line.max(first)),
        };
        if let Some(function) = &each.function {
            line = line.text(" in ").name(function);
        }
        line.text(match each.reason {
            Reason::NotCompiled => " was not compiled in this build",
            Reason::NoData => " has no coverage data",
            Reason::Macro => " is in a macro, and has no coverage data",
            Reason::Constant => " is a constant, which the compiler computes",
            Reason::Declaration => " is a declaration, which has no code of its own to run",
            Reason::Unparsed => " could not be parsed as Rust",
            Reason::Embedded => " is data that the code embeds",
            Reason::BuildScript => " is in a build script, whose effect is not measured",
            Reason::Submodule => " is a submodule, whose lines are not compared",
            Reason::Untracked => " differs from the base, but git does not track it",
        })
    })
}
