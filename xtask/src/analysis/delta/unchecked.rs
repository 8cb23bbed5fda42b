//! The changed lines of which the mutants say nothing.

use std::collections::HashSet;

use super::NewLines;
use crate::model::report::{Delta, Lines, Mutant, MutantKind, MutantOutcome, Verification};
use crate::model::run::Run;
use crate::workspace::sources::{Sources, may_be_code};

/// Fills in `delta.unchecked`. A line that no test runs is left out, since the delta shows it as untested.
pub fn add_unchecked(
    delta: &mut Delta,
    verification: &Verification,
    new_lines: &NewLines,
    run: &Run,
    sources: &Sources,
) {
    // Only these two outcomes say whether the tests notice a bug there.
    let judged =
        (verification.with(MutantOutcome::Caught)).chain(verification.with(MutantOutcome::Missed));
    let checked: HashSet<_> =
        judged.flat_map(|mutant| lines_of(mutant).map(|line| (&mutant.file, line))).collect();
    for changed in &delta.files {
        let Some(file) = run.file(&changed.file) else { continue };
        let source = sources.of(file);
        let is_untested = |number: u32| {
            let is_in = |miss: &Lines| (miss.line..=miss.end_line).contains(&number);
            delta.misses.iter().any(|miss| is_in(miss) && miss.file == file.path)
        };
        let mut follows_unchecked = false;
        for number in changed.changed.iter().flat_map(|&(first, last)| first..=last) {
            let can_be_wrong = source.is_none_or(|source| can_be_wrong(source.text.line(number)));
            if !can_be_wrong || !new_lines.touch(&file.path, &(number..=number)) {
                continue;
            }
            if checked.contains(&(&file.path, number)) || is_untested(number) {
                follows_unchecked = false;
                continue;
            }
            delta.unchecked_lines += 1;
            let is_in_one_stretch = |last: &Lines| {
                changed.changed.iter().any(|&(first, end)| first <= last.end_line && number <= end)
            };
            match delta.unchecked.last_mut() {
                Some(last) if follows_unchecked && is_in_one_stretch(last) => {
                    last.end_line = number
                }
                _ => delta.unchecked.push(Lines {
                    file: file.path.clone(),
                    line: number,
                    end_line: number,
                }),
            }
            follows_unchecked = true;
        }
    }
}

/// Dropping a whole block shows that the block matters, and not that each of its lines does.
fn lines_of(mutant: &Mutant) -> std::ops::RangeInclusive<u32> {
    let is_of_a_block = matches!(mutant.kind, MutantKind::Body | MutantKind::Arm);
    let more = if is_of_a_block { 0 } else { mutant.original.matches('\n').count() as u32 };
    mutant.line..=mutant.line + more
}

/// Brackets and an `else` have nothing to mutate.
fn can_be_wrong(line: &str) -> bool {
    may_be_code(line) && line.trim_matches([' ', '\t', '\r', '{', '}']) != "else"
}
