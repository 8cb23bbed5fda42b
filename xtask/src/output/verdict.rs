//! The one line that says whether a change has anything to look at.

use std::collections::BTreeSet;

use super::{Line, notices};
use crate::model::report::{
    Change, Delta, EditGroup, MutantOutcome, Reason, Report, Tally, Unmeasured,
};
use crate::support::units::count;

pub fn verdict(report: &Report, delta: &Delta) -> Line {
    let mut parts = Vec::new();
    add(&mut parts, report.tests.failed.len() as u64, "test", "did not pass");
    parts.extend(changed_lines(delta));
    if let Some(verification) = &report.verify {
        add(&mut parts, verification.count(MutantOutcome::Missed), "mutant", "missed");
        add(&mut parts, verification.count(MutantOutcome::Untried), "mutant", "not tried");
        add(&mut parts, verification.count(MutantOutcome::Timeout), "mutant", "timed out");
        add(&mut parts, delta.unchecked_lines, "changed line", "not checked by a mutant");
        if verification.mutants.is_empty()
            && !verification.notes.is_empty()
            && delta.patch.total > 0
        {
            parts.push("no mutant tried".to_owned());
        }
    }
    add(&mut parts, delta.lost.len() as u64, "line", "lost coverage");
    add(&mut parts, delta.no_longer_golden.len() as u64, "line", "no longer run by a golden test");
    add(&mut parts, delta.gained.len() as u64, "line", "gained coverage");
    add_unmeasured(&mut parts, &delta.unmeasured);
    add(&mut parts, delta.excluded_lines, "changed line", "excluded by a comment");
    add(&mut parts, delta.newly_excluded.len() as u64, "file", "newly excluded in goldcov.toml");
    add(&mut parts, delta.declaration_lines, "line", "of declarations added");
    add(&mut parts, delta.removed_lines, "line", "removed");
    add_goldens(&mut parts, &delta.goldens);
    add(&mut parts, delta.orphans.len() as u64, "golden", "left with no test");
    let read = delta.read_by_tests.iter().filter(|file| !file.is_whole_input());
    add(&mut parts, read.count() as u64, "changed file", "that tests read");
    add(&mut parts, delta.maybe_read_by_tests.len() as u64, "changed file", "that tests may read");
    add(&mut parts, delta.unread.len() as u64, "new file", "that no test read");
    let may_hide_a_loss = delta.withheld.is_some() || !delta.uncounted_in_base.is_empty();
    let mut sentence = if !parts.is_empty() {
        parts.join(", ")
    } else if may_hide_a_loss {
        "No measured line changed".to_owned()
    } else {
        "No measured line changed, and no coverage was lost".to_owned()
    };
    sentence.push('.');
    for caveat in caveats(report, delta) {
        sentence.push(' ');
        sentence.push_str(&caveat);
    }
    Line::new().strong(sentence)
}

/// What was not measured and could have changed the verdict.
fn caveats(report: &Report, delta: &Delta) -> Vec<String> {
    let mut caveats = Vec::new();
    // The reason follows the verdict in any case, and one with failed tests or untested lines reassures nobody.
    let reads_as_fine = report.tests.failed.is_empty() && delta.patch.missed() == 0;
    if delta.withheld.is_some() && reads_as_fine {
        caveats.push("Whether coverage was lost is not known.".to_owned());
    }
    if !report.uncounted.is_empty() || !delta.uncounted_in_base.is_empty() {
        caveats.push("Some code ran and is not counted.".to_owned());
    }
    if delta.of_some_tests {
        caveats.push("Only the selected tests were run.".to_owned());
    }
    if report.without_doctests {
        caveats.push("Doctests were not run.".to_owned());
    }
    if delta.without_examples {
        caveats.push("Examples were not built.".to_owned());
    }
    caveats.extend(notices::ignored(report));
    caveats
}

/// Adds a part such as "2 lines removed", unless its number is 0.
fn add(parts: &mut Vec<String>, number: u64, noun: &str, rest: &str) {
    if number > 0 {
        parts.push(format!("{} {rest}", count(number, noun)));
    }
}

fn changed_lines(delta: &Delta) -> Option<String> {
    let (patch, lines) = (delta.patch, count(delta.patch.total, "changed line"));
    let missed_regions = delta.patch_regions.map_or(0, Tally::missed);
    if patch.missed() > 0 {
        Some(format!("{} of {lines} untested", patch.missed()))
    } else if missed_regions > 0 {
        Some(format!("{} untested in {lines}", count(missed_regions, "region")))
    } else if patch.total > 0 {
        Some(format!("{} of {lines} covered", patch.total))
    } else {
        None
    }
}

fn add_unmeasured(parts: &mut Vec<String>, unmeasured: &[Unmeasured]) {
    let (mut lines, mut files, mut submodules) = (0u64, BTreeSet::new(), 0);
    for each in unmeasured {
        lines = lines.saturating_add(each.lines);
        if each.reason == Reason::Submodule {
            submodules += 1;
        } else if each.lines == 0 {
            files.insert(&each.file);
        }
    }
    add(parts, lines, "changed line", "not measured");
    add(parts, files.len() as u64, "changed file", "not measured");
    add(parts, submodules, "changed submodule", "not measured");
}

fn add_goldens(parts: &mut Vec<String>, groups: &[EditGroup]) {
    let number = |is_counted: &dyn Fn(&EditGroup) -> bool| -> u64 {
        groups
            .iter()
            .filter(|group| is_counted(group))
            .map(|group| group.goldens.len() as u64)
            .sum()
    };
    let changed = match number(&EditGroup::changes_a_number) {
        0 => "changed".to_owned(),
        numbers => format!("changed ({numbers} with a changed number)"),
    };
    for (change, verb) in [
        (Change::Changed, changed.as_str()),
        (Change::Added, "added"),
        (Change::Removed, "removed"),
    ] {
        add(parts, number(&|group| group.change == change), "golden", verb);
    }
}
