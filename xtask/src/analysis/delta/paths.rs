//! Matching the paths of imported coverage to those of the repository.

use std::collections::{BTreeMap, HashMap, HashSet};

use anyhow::{Result, bail};
use camino::{Utf8Path, Utf8PathBuf};

use crate::model::run::{Run, merge};

/// If no path of `run` is among `known`, finds the one folder to take off their front, or to put
/// there, that makes the most of them match. Coverage of other files is an error, never 100%.
pub fn align<'a>(run: Run, known: impl Iterator<Item = &'a Utf8Path>) -> Result<Run> {
    let known: HashSet<_> = known.collect();
    if run.files.is_empty() || run.files.iter().any(|file| known.contains(file.path.as_path())) {
        return Ok(run);
    }
    let mut by_name = HashMap::<_, Vec<_>>::new();
    for &path in &known {
        by_name.entry(path.file_name()).or_default().push(path);
    }
    let mut votes = BTreeMap::<Shift, usize>::new();
    for file in &run.files {
        let namesakes = by_name.get(&file.path.file_name()).into_iter().flatten();
        for shift in namesakes.filter_map(|path| shift(&file.path, path)) {
            *votes.entry(shift).or_default() += 1;
        }
    }
    let most = votes.values().max().copied();
    let best: Vec<_> = votes
        .into_iter()
        .filter(|(_, count)| Some(*count) == most)
        .map(|(shift, _)| shift)
        .collect();
    let [(off, on)] = best.as_slice() else {
        bail!(
            "no path in the coverage, such as {}, matches a file of the repository. Run this in the folder that its paths start from",
            run.files[0].path
        )
    };
    let moved = |path: &Utf8PathBuf| {
        path.strip_prefix(off)
            .map_or(path.clone(), |rest| on.join(rest).as_str().replace('\\', "/").into())
    };
    let mut shifted = run.clone();
    for file in &mut shifted.files {
        file.path = moved(&file.path);
    }
    // Merging with nothing puts the files back in order.
    merge(vec![
        ("the coverage".to_owned(), shifted),
        (String::new(), Run { granularity: run.granularity, ..Run::default() }),
    ])
}

/// A folder to take off the front of a path, and one to put there. One of them is empty.
type Shift<'a> = (&'a Utf8Path, &'a Utf8Path);

/// What turns `from` into `to`, if one of them is the end of the other.
fn shift<'a>(from: &'a Utf8Path, to: &'a Utf8Path) -> Option<Shift<'a>> {
    let front = |long: &'a Utf8Path, short: &Utf8Path| {
        if short.is_relative() && long.ends_with(short) {
            long.ancestors().nth(short.components().count())
        } else {
            None
        }
    };
    match front(from, to) {
        Some(off) => Some((off, "".into())),
        None => Some(("".into(), front(to, from)?)),
    }
}
