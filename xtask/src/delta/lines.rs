//! Following each line of the head back to the base, through edits, renames, moves and reformats.

use std::collections::{BTreeMap, HashMap};

use camino::Utf8Path;
use rayon::prelude::*;
use similar::{Algorithm, DiffOp, capture_diff_slices};

use super::tokens::significant;
use crate::span::{Pos, Span};

/// Less than this may be the same by chance. It is git's own rule for moved code.
const MOVED_LETTERS: usize = 20;
/// A line that occurs more often than this is no sign of where code went.
const COMMON: usize = 8;

/// A file that changed, and its text on each side that has it.
pub struct Versions<'a> {
    pub path: &'a Utf8Path,
    pub old: Option<&'a str>,
    pub new: Option<&'a str>,
}

/// Where a line of the head comes from.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Origin<'a> {
    /// It was added or edited.
    New,
    /// It was this line.
    Same(&'a Utf8Path, u32),
    /// Its code is as it was, here, but is laid out differently.
    Reflowed(&'a Utf8Path, Span),
    /// It has only braces, and no counterpart that says anything about its coverage.
    Layout,
}

/// One changed file of the head.
pub struct History<'a> {
    /// Its path in the base.
    pub was: Option<&'a Utf8Path>,
    /// By line, from the first.
    pub origins: Vec<Origin<'a>>,
}

struct Side<'a> {
    path: &'a Utf8Path,
    lines: Vec<&'a str>,
}

pub fn follow<'a>(changes: &[Versions<'a>]) -> BTreeMap<&'a Utf8Path, History<'a>> {
    let sides = |pick: fn(&Versions<'a>) -> Option<&'a str>| -> Vec<Side<'a>> {
        changes
            .iter()
            .filter_map(|file| {
                Some(Side {
                    path: file.path,
                    lines: pick(file)?.trim_start_matches('\u{feff}').lines().collect(),
                })
            })
            .collect()
    };
    let (old, new) = (sides(|file| file.old), sides(|file| file.new));
    let earlier = pair_files(&old, &new);

    let mut origins: Vec<Vec<Origin>> = new
        .par_iter()
        .zip(&earlier)
        .map(|(file, earlier)| diff(earlier.map(|index| &old[index]), file))
        .collect();
    let index: HashMap<_, _> =
        old.iter().enumerate().map(|(index, file)| (file.path, index)).collect();
    // A line or two that the diff paired between changes may belong to a block that moved.
    let doubtful: Vec<_> =
        origins.iter_mut().zip(&new).map(|(origins, file)| take_islands(file, origins)).collect();
    let place = |origin: &Origin| {
        if let Origin::Same(path, line) = origin {
            Some((index[path], *line as usize - 1))
        } else {
            None
        }
    };
    let mut free: Vec<Vec<bool>> = old.iter().map(|file| vec![true; file.lines.len()]).collect();
    origins.iter().flatten().filter_map(place).for_each(|(file, line)| free[file][line] = false);
    find_moves(&old, &new, &doubtful, &mut free, &mut origins);
    for (origins, doubtful) in origins.iter_mut().zip(doubtful) {
        for (line, origin) in doubtful {
            if origins[line] == Origin::New
                && place(&origin).is_some_and(|(file, line)| std::mem::take(&mut free[file][line]))
            {
                origins[line] = origin;
            }
        }
    }
    origins.par_iter_mut().zip(&new).zip(&earlier).for_each(|((origins, file), earlier)| {
        if let Some(index) = *earlier {
            let unpaired: Vec<_> = origins.iter().map(|origin| *origin == Origin::New).collect();
            find_reflows((&old[index], &free[index]), (file, &unpaired), origins);
            // In a file that was only reformatted, a line paired by chance must not hold up its neighbours.
            if origins.contains(&Origin::New) && sorted_tokens(&old[index]) == sorted_tokens(file) {
                find_reflows(
                    (&old[index], &vec![true; free[index].len()]),
                    (file, &vec![true; origins.len()]),
                    origins,
                );
            }
        }
        settle_braces(file, origins);
    });
    new.iter()
        .zip(earlier)
        .zip(origins)
        .map(|((file, earlier), origins)| {
            (file.path, History { was: earlier.map(|index| old[index].path), origins })
        })
        .collect()
}

/// For each new file, the old one with its path or, failing that, a deleted one with half its lines.
fn pair_files(old: &[Side], new: &[Side]) -> Vec<Option<usize>> {
    let by_path: HashMap<_, _> =
        old.iter().enumerate().map(|(index, file)| (file.path, index)).collect();
    let mut earlier: Vec<_> = new.iter().map(|file| by_path.get(file.path).copied()).collect();
    let mut taken = vec![false; old.len()];
    earlier.iter().flatten().for_each(|&index| taken[index] = true);
    fn code<'a>(file: &Side<'a>) -> std::collections::HashSet<&'a str> {
        file.lines
            .iter()
            .map(|line| line.trim())
            .filter(|line| line.contains(char::is_alphanumeric))
            .collect()
    }
    let deleted: Vec<_> = (0..old.len())
        .filter(|&index| !taken[index])
        .map(|index| (index, code(&old[index])))
        .collect();
    let mut holders = HashMap::<&str, Vec<(usize, usize)>>::new();
    for (index, lines) in &deleted {
        lines.iter().for_each(|line| holders.entry(line).or_default().push((*index, lines.len())));
    }
    let mut likeness = Vec::new();
    for (added, lines) in (0..new.len())
        .filter(|&index| earlier[index].is_none())
        .map(|index| (index, code(&new[index])))
    {
        let rare = lines
            .iter()
            .filter_map(|line| holders.get(line))
            .filter(|holders| holders.len() <= 8 * COMMON)
            .flatten();
        let mut shared = BTreeMap::<_, usize>::new();
        rare.for_each(|holder| *shared.entry(*holder).or_default() += 1);
        for ((gone, length), shared) in shared {
            let percent = 100 * shared / length.max(lines.len());
            likeness.extend((percent >= 50).then_some((
                std::cmp::Reverse(percent),
                old[gone].path.file_name() != new[added].path.file_name(),
                added,
                gone,
            )));
        }
    }
    likeness.sort_unstable();
    for (_, _, added, gone) in likeness {
        if earlier[added].is_none() && !std::mem::replace(&mut taken[gone], true) {
            earlier[added] = Some(gone);
        }
    }
    earlier
}

fn diff<'a>(old: Option<&Side<'a>>, new: &Side<'a>) -> Vec<Origin<'a>> {
    let mut origins = vec![Origin::New; new.lines.len()];
    let Some(old) = old else { return origins };
    // Patience pairs the unique lines first, so one function's braces are not taken for another's.
    for op in capture_diff_slices(Algorithm::Patience, &old.lines, &new.lines) {
        if let DiffOp::Equal { old_index, new_index, len } = op {
            (0..len).for_each(|step| {
                origins[new_index + step] = Origin::Same(old.path, (old_index + step + 1) as u32)
            });
        }
    }
    origins
}

/// Unpairs the short runs of paired lines that come after a change, and returns them by line.
fn take_islands<'a>(file: &Side, origins: &mut [Origin<'a>]) -> BTreeMap<usize, Origin<'a>> {
    let (mut islands, mut start) = (BTreeMap::new(), 0);
    let follows = |a: &Origin, b: &Origin| matches!((a, b), (Origin::Same(_, a), Origin::Same(_, b)) if a + 1 == *b);
    for run in origins.chunk_by_mut(follows) {
        let lines = start..start + run.len();
        start = lines.end;
        let code =
            file.lines[lines.clone()].iter().filter(|line| line.contains(char::is_alphanumeric));
        if run[0] != Origin::New && lines.start > 0 && code.take(3).count() < 3 {
            islands.extend(
                lines.zip(run.iter_mut().map(|origin| std::mem::replace(origin, Origin::New))),
            );
        }
    }
    islands
}

/// Pairs blocks of new lines with blocks that were removed anywhere, whatever their indentation.
fn find_moves<'a>(
    old: &[Side<'a>],
    new: &[Side<'a>],
    doubtful: &[BTreeMap<usize, Origin>],
    free: &mut [Vec<bool>],
    origins: &mut [Vec<Origin<'a>>],
) {
    let mut removed = HashMap::<&str, Vec<(usize, usize)>>::new();
    for (file, side) in old.iter().enumerate() {
        let lines = side
            .lines
            .iter()
            .enumerate()
            .filter(|&(line, text)| free[file][line] && text.contains(char::is_alphanumeric));
        lines.for_each(|(line, text)| removed.entry(text.trim()).or_default().push((file, line)));
    }
    for ((side, origins), doubtful) in new.iter().zip(origins).zip(doubtful) {
        for start in (0..side.lines.len()).filter(|line| !doubtful.contains_key(line)) {
            let places = removed
                .get(side.lines[start].trim())
                .filter(|places| origins[start] == Origin::New && places.len() <= COMMON);
            let block = |&(file, line): &(usize, usize)| {
                let fits = |step: isize| {
                    let (here, there) =
                        (start.checked_add_signed(step)?, line.checked_add_signed(step)?);
                    (*origins.get(here)? == Origin::New
                        && *free[file].get(there)?
                        && side.lines[here].trim() == old[file].lines[there].trim())
                    .then_some(())
                };
                let (forward, back) =
                    ((0..).map_while(fits).count(), (1..).map_while(|step| fits(-step)).count());
                (forward > 0).then(|| (back + forward, file, start - back, line - back))
            };
            let Some((length, file, here, there)) =
                places.into_iter().flatten().filter_map(block).max_by_key(|block| block.0)
            else {
                continue;
            };
            let block = &side.lines[here..here + length];
            let is_function = block.iter().any(|line| line.contains("fn "))
                && block.iter().any(|line| line.ends_with('}'));
            if is_function
                || block
                    .iter()
                    .flat_map(|line| line.chars())
                    .filter(|c| c.is_alphanumeric())
                    .count()
                    >= MOVED_LETTERS
            {
                free[file][there..there + length].fill(false);
                (0..length).for_each(|step| {
                    origins[here + step] = Origin::Same(old[file].path, (there + step + 1) as u32)
                });
            }
        }
    }
}

/// Pairs the tokens of the lines that are marked on each side. A line is unchanged if all of its tokens
/// were in a row before, and nothing was dropped at either of its ends.
fn find_reflows<'a>(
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

fn sorted_tokens<'a>(file: &Side<'a>) -> Vec<&'a str> {
    let mut tokens: Vec<_> =
        file.lines.iter().flat_map(|line| significant(line)).map(|(_, token)| token).collect();
    tokens.sort_unstable();
    tokens
}

/// A line with only braces goes with the code before it.
fn settle_braces(file: &Side, origins: &mut [Origin]) {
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

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    /// Each line of `new` as its old number, `+` if new, `~` if reflowed, and `.` if only layout.
    #[track_caller]
    fn check(old: &str, new: &str, expected: &str) {
        let histories = follow(&[Versions { path: "a".into(), old: Some(old), new: Some(new) }]);
        let mark = |origin: &Origin| match origin {
            Origin::New => "+".to_owned(),
            Origin::Same(_, line) => line.to_string(),
            Origin::Reflowed(..) => "~".to_owned(),
            Origin::Layout => ".".to_owned(),
        };
        assert_eq!(
            histories[Utf8Path::new("a")].origins.iter().map(mark).collect::<Vec<_>>().join(" "),
            expected
        );
    }

    #[test]
    fn layout_and_comments_are_no_change() {
        check(
            "if a { b(1, 2) } else { c }\n",
            "if a {\n    b(\n        1,\n        2,\n    )\n} else {\n    c // why\n}\n",
            "~ ~ ~ ~ ~ ~ ~ .",
        );
        check("\u{feff}a\r\nb\r\n", "a\nb\n", "1 2");
    }

    #[test]
    fn a_token_added_or_dropped_anywhere_is_a_change() {
        check("f(a, b)\n", "f(\n    a,\n    c,\n    b,\n)\n", "~ + + + ~");
        for (old, new) in [
            ("!ok", "ok"),
            ("x = a + b;", "x = a;"),
            ("if a && b {", "if a {"),
            ("f(\"a b\")", "f(\"a  b\")"),
            ("f(\"//a\", ',')", "f(\"//a\", ';')"),
        ] {
            check(old, new, "+");
        }
    }

    #[test]
    fn a_new_function_does_not_take_the_brace_of_its_neighbour() {
        check(
            "fn a() {\n    one()\n}\n",
            "fn a() {\n    one()\n}\nfn b() {\n    two()\n}\n",
            "1 2 3 + + +",
        );
        check(
            "fn a() {\n    one()\n}\n",
            "fn b() {\n    two()\n}\nfn a() {\n    one()\n}\n",
            "+ + + 1 2 3",
        );
    }

    proptest! {
        #![proptest_config(crate::seeded())]

        /// Functions are shuffled among three files, some are dropped, and new ones are added.
        #[test]
        fn moving_code_keeps_every_line_with_its_origin(places in prop::collection::vec((0..3usize, 0..5usize, any::<u8>()), 1..12)) {
            let function = |n: usize| format!("fn function_{n}(x: u8) -> u8 {{\n    if x > 1 {{\n        return step_{n}(x);\n    }}\n    x + {n}\n}}\n\n");
            let (mut old, mut new) = ([const { String::new() }; 3], [const { String::new() }; 3]);
            places.iter().enumerate().for_each(|(n, (from, ..))| old[*from] += &function(n));
            let mut order: Vec<_> = places.iter().enumerate().collect();
            order.sort_by_key(|(_, (_, _, rank))| *rank);
            for (n, (from, to, _)) in order {
                match to {
                    3 => {}
                    4 => new[*from] += &(function(n + 100) + &function(n)),
                    _ => new[*to] += &function(n),
                }
            }
            let paths = ["0", "1", "2"].map(Utf8Path::new);
            let versions: Vec<_> = (0..3).map(|file| Versions { path: paths[file], old: Some(&old[file]), new: Some(&new[file]) }).collect();
            let histories = follow(&versions);
            for file in 0..3 {
                for (text, origin) in new[file].lines().zip(&histories[paths[file]].origins) {
                    let existed = old.iter().any(|old| old.lines().any(|line| line == text));
                    match origin {
                        Origin::Same(path, line) => prop_assert_eq!(old[path.as_str().parse::<usize>().unwrap()].lines().nth(*line as usize - 1), Some(text)),
                        Origin::New => prop_assert!(!existed || !text.contains('_'), "{text} was moved, not added"),
                        _ => prop_assert!(existed),
                    }
                }
            }
        }
    }
}
