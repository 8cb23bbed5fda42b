//! Lines whose code is as it was, and only laid out differently.

use similar::{Algorithm, DiffOp, capture_diff_slices};

use super::lines::{Origin, Side};
use super::tokens::significant;
use crate::span::{Pos, Span};

/// Pairs the tokens of the lines that are marked on each side. A line is unchanged if all of its tokens
/// were in a row before, and nothing was dropped at either of its ends.
pub fn find_reflows<'a>(
    (old, free): (&Side<'a>, &[bool]),
    (new, open): (&Side<'a>, &[bool]),
    origins: &mut [Origin<'a>],
) {
    fn tokens<'a>(side: &Side<'a>, is_open: impl Fn(usize) -> bool) -> (Vec<Pos>, Vec<&'a str>) {
        let lines = side.lines.iter().enumerate().filter(|(line, _)| is_open(*line));
        lines
            .flat_map(|(line, text)| {
                significant(text).into_iter().map(move |(at, token)| {
                    (Pos { line: line as u32 + 1, column: at as u32 + 1 }, token)
                })
            })
            .unzip()
    }
    let ((old_at, old_tokens), (new_at, new_tokens)) =
        (tokens(old, |line| free[line]), tokens(new, |line| open[line]));
    let is_break = |places: &[Pos], index: usize| {
        index == 0 || index == places.len() || places[index - 1].line != places[index].line
    };
    for op in capture_diff_slices(Algorithm::Myers, &old_tokens, &new_tokens) {
        let DiffOp::Equal { old_index, new_index, len } = op else { continue };
        let breaks: Vec<_> = (0..=len).filter(|step| is_break(&new_at, new_index + step)).collect();
        for line in breaks.windows(2) {
            let (first, end) = (old_index + line[0], old_index + line[1]);
            if (line[0] > 0 || is_break(&old_at, first))
                && (line[1] < len || is_break(&old_at, end))
            {
                let span = Span {
                    start: old_at[first],
                    end: Pos { column: old_at[end - 1].column + 1, ..old_at[end - 1] },
                };
                let origin = &mut origins[new_at[new_index + line[0]].line as usize - 1];
                if *origin == Origin::New {
                    *origin = Origin::Reflowed(old.path, span);
                }
            }
        }
    }
}

pub fn sorted_tokens<'a>(file: &Side<'a>) -> Vec<&'a str> {
    let mut tokens: Vec<_> =
        file.lines.iter().flat_map(|line| significant(line)).map(|(_, token)| token).collect();
    tokens.sort_unstable();
    tokens
}

/// A line with only braces goes with the code before it.
pub fn settle_braces(file: &Side, origins: &mut [Origin]) {
    let mut previous: Option<(usize, Origin)> = None;
    for (index, (text, origin)) in file.lines.iter().zip(origins).enumerate() {
        if !significant(text).is_empty() {
            previous = Some((index, *origin));
            continue;
        }
        let keeps = match (previous, *origin) {
            (None, _) | (Some((_, Origin::New)), Origin::New) => true,
            (Some((at, Origin::Same(there, then))), Origin::Same(path, line)) => {
                there == path && line.checked_sub(then) == Some((index - at) as u32)
            }
            _ => false,
        };
        if !keeps {
            *origin = Origin::Layout;
        }
    }
}
