//! Following each line of the head back to the base, through edits, renames, moves and reformats.

use std::collections::{BTreeMap, HashMap};

use camino::Utf8Path;
use rayon::prelude::*;
use similar::{Algorithm, DiffOp, capture_diff_slices};

use super::moves::{find_moves, take_islands};
use super::reflows::{find_reflows, settle_braces, sorted_tokens};
use super::renames::pair_files;
use crate::span::Span;

/// A line that occurs more often than this is no sign of where code went.
pub const COMMON: usize = 8;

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

/// A file on one side of the change.
pub struct Side<'a> {
    pub path: &'a Utf8Path,
    pub lines: Vec<&'a str>,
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

impl<'a> History<'a> {
    /// Of the line with this number.
    pub fn origin(&self, line: u32) -> Option<Origin<'a>> {
        self.origins.get((line as usize).checked_sub(1)?).copied()
    }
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
