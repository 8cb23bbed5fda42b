//! Which file of the base each file of the head was.

use std::collections::{BTreeMap, HashMap};

use camino::Utf8Path;

/// A line that is in more deleted files than this is no sign of where one went.
const COMMON: usize = 64;

/// A file on one side of the change.
pub struct FileText<'a> {
    pub path: &'a Utf8Path,
    pub text: &'a str,
    pub lines: Vec<&'a str>,
}

impl<'a> FileText<'a> {
    pub fn new(path: &'a Utf8Path, text: &'a str) -> Self {
        Self { path, text, lines: text.trim_start_matches('\u{feff}').lines().collect() }
    }
}

/// For each new file, the old one with its path or, failing that, a deleted one with half its lines.
pub fn pair_files(old: &[FileText], new: &[FileText]) -> Vec<Option<usize>> {
    let by_path: HashMap<_, _> =
        old.iter().enumerate().map(|(index, file)| (file.path, index)).collect();
    let mut earlier: Vec<_> = new.iter().map(|file| by_path.get(file.path).copied()).collect();
    let mut taken = vec![false; old.len()];
    for &index in earlier.iter().flatten() {
        taken[index] = true;
    }
    fn code<'a>(file: &FileText<'a>) -> std::collections::HashSet<&'a str> {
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
        for line in lines.iter() {
            holders.entry(line).or_default().push((*index, lines.len()));
        }
    }
    let mut likeness = Vec::new();
    for (added, lines) in (0..new.len())
        .filter(|&index| earlier[index].is_none())
        .map(|index| (index, code(&new[index])))
    {
        let rare = lines
            .iter()
            .filter_map(|line| holders.get(line))
            .filter(|holders| holders.len() <= COMMON)
            .flatten();
        let mut shared = BTreeMap::<_, usize>::new();
        for holder in rare {
            *shared.entry(*holder).or_default() += 1;
        }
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
