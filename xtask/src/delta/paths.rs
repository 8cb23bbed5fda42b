//! Matching the paths of imported coverage to those of the repository.

use std::collections::{BTreeMap, HashMap, HashSet};

use anyhow::{Result, bail};
use camino::{Utf8Path, Utf8PathBuf};

use crate::run::{Run, merge};

/// If no path of `run` is among `known`, finds the one folder to take off their front, or to put
/// there, that makes the most of them match. Coverage of other files is an error, never 100%.
pub fn align<'a>(run: Run, known: impl Iterator<Item = &'a Utf8Path>) -> Result<Run> {
    let known: HashSet<_> = known.collect();
    if run.files.is_empty() || run.files.iter().any(|file| known.contains(file.path.as_path())) {
        return Ok(run);
    }
    let mut by_name = HashMap::<_, Vec<_>>::new();
    known.iter().for_each(|path| by_name.entry(path.file_name()).or_default().push(*path));
    fn front<'a>(long: &'a Utf8Path, short: &Utf8Path) -> Option<&'a Utf8Path> {
        long.ancestors()
            .nth(short.components().count())
            .filter(|_| short.is_relative() && long.ends_with(short))
    }
    let mut votes = BTreeMap::<(&Utf8Path, &Utf8Path), usize>::new();
    for file in &run.files {
        for &path in by_name.get(&file.path.file_name()).into_iter().flatten() {
            let shift = front(&file.path, path)
                .map(|off| (off, "".into()))
                .or_else(|| Some(("".into(), front(path, &file.path)?)));
            shift.into_iter().for_each(|shift| *votes.entry(shift).or_default() += 1);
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
    shifted.files.iter_mut().for_each(|file| file.path = moved(&file.path));
    // Merging with nothing puts the files back in order.
    merge(vec![
        ("the coverage".to_owned(), shifted),
        (String::new(), Run { grain: run.grain, ..Run::default() }),
    ])
}
