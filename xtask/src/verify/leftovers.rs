//! Telling whether a mutant has changed the files that a test leaves behind.

use std::collections::BTreeSet;
use std::path::PathBuf;

use crate::workspace::copy::Differences;

/// What a test leaves with no mutant, from two runs.
#[derive(Default)]
pub struct UsualLeftovers {
    /// The files that both runs left alike.
    steady: Differences,
    /// Those that both left, with different contents, as a log with the time in it has.
    varying: BTreeSet<PathBuf>,
    /// Whether each run left files of other names.
    has_random_names: bool,
}

impl UsualLeftovers {
    pub fn of(first: &Differences, second: &Differences) -> Self {
        let mut usual =
            Self { has_random_names: !first.keys().eq(second.keys()), ..Self::default() };
        for (path, content) in first {
            match second.get(path) {
                Some(again) if again == content => {
                    usual.steady.insert(path.clone(), content.clone());
                }
                Some(_) => {
                    usual.varying.insert(path.clone());
                }
                None => {}
            }
        }
        usual
    }
}

/// The files that some tests, run in one process, left otherwise than they do with no mutant. `is_original` says
/// whether the clean copy has a file, whose name is therefore not random.
pub fn unusual<'a>(
    left: &'a Differences,
    usual: &[&'a UsualLeftovers],
    is_original: impl Fn(&PathBuf) -> bool,
) -> Vec<&'a PathBuf> {
    let is_usual = |(path, content): &(&PathBuf, &Option<String>)| {
        usual.iter().any(|usual| match usual.steady.get(*path) {
            Some(steady) => steady == *content,
            None => usual.varying.contains(*path) || usual.has_random_names && !is_original(path),
        })
    };
    let changed = left.iter().filter(|file| !is_usual(file)).map(|(path, _)| path);
    let expected = usual.iter().flat_map(|usual| usual.steady.keys());
    changed.chain(expected.filter(|path| !left.contains_key(*path))).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn files(files: &[(&str, &str)]) -> Differences {
        files.iter().map(|(path, content)| (path.into(), Some((*content).to_owned()))).collect()
    }

    #[test]
    fn only_what_is_steady_with_no_mutant_can_show_one() {
        let first = files(&[("value", "4"), ("log", "noon"), ("tmp-a", "")]);
        let usual =
            UsualLeftovers::of(&first, &files(&[("value", "4"), ("log", "one"), ("tmp-b", "")]));
        let check = |left: &[(&str, &str)], expected: &[&str]| {
            let left = files(left);
            let found = unusual(&left, &[&usual], |path| path.ends_with("golden"));
            assert_eq!(found, expected.iter().map(std::path::Path::new).collect::<Vec<_>>());
        };
        check(&[("value", "4"), ("log", "two"), ("tmp-c", "")], &[]);
        check(&[("value", "6")], &["value"]);
        check(&[], &["value"]);
        check(&[("value", "4"), ("golden", "new")], &["golden"]);
    }
}
