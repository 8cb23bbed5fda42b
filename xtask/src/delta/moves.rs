//! Blocks of lines that moved, within a file or to another.

use std::collections::{BTreeMap, HashMap};

use super::lines::{COMMON, Origin, Side};

/// Less than this may be the same by chance. It is git's own rule for moved code.
const MOVED_LETTERS: usize = 20;

/// Unpairs the short runs of paired lines that come after a change, and returns them by line.
pub fn take_islands<'a>(file: &Side, origins: &mut [Origin<'a>]) -> BTreeMap<usize, Origin<'a>> {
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
pub fn find_moves<'a>(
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
