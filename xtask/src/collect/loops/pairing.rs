//! Telling inputs, goldens and mere data apart, among the files that a test read.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use camino::Utf8Path;

use super::open_log::Opens;

/// Words in a file's name, or in its folder's, that say that it holds expected output.
const OUTPUT_WORDS: [&str; 12] = [
    "expected", "expect", "exp", "golden", "out", "output", "outputs", "stdout", "stderr", "want",
    "after", "result",
];

/// What is known of files besides their names and order.
pub struct FileRules<'a> {
    /// Whether a library or `goldcov.toml` says that a file is a golden.
    pub is_known_golden: &'a dyn Fn(&Utf8Path) -> bool,
}

/// An input and its goldens.
#[derive(Debug, PartialEq)]
pub struct Case<'a> {
    pub input: &'a Utf8Path,
    pub goldens: BTreeSet<&'a Utf8Path>,
}

#[derive(Default)]
pub struct Pairing<'a> {
    pub cases: Vec<Case<'a>>,
    /// The known goldens for which no input was found.
    pub other_goldens: BTreeSet<&'a Utf8Path>,
}

/// The files that may be inputs.
#[derive(Default)]
struct Candidates<'a> {
    /// By a name without its last extension.
    by_stem: HashMap<&'a str, Vec<&'a Utf8Path>>,
    by_folder: HashMap<&'a Utf8Path, Vec<&'a Utf8Path>>,
    times_opened: HashMap<&'a Utf8Path, usize>,
}

pub fn pair<'a>(opens: &'a Opens, rules: &FileRules) -> Pairing<'a> {
    let by_name = goldens_by_name(opens);
    let by_order = goldens_by_order(opens, &by_name);
    let may_be_golden = |path: &Utf8Path| {
        (rules.is_known_golden)(path) || by_order.contains(path) || by_name.contains(path)
    };
    let paths = || opens.files.iter().map(|opened| opened.path.as_path());
    let candidates = Candidates::of(paths().filter(|path| !may_be_golden(path)));

    let (mut goldens, mut pairing) = (BTreeMap::<_, BTreeSet<_>>::new(), Pairing::default());
    // The candidates since the last golden, and that golden's input.
    let (mut recent, mut last_input) = (Vec::new(), None::<&Utf8Path>);
    for path in paths() {
        if !may_be_golden(path) {
            recent.push(path);
            continue;
        }
        let is_known = (rules.is_known_golden)(path);
        let mut input = candidates.by_name(path);
        if is_known && input.is_none() {
            input = candidates
                .by_order(path, &recent)
                .or(last_input.filter(|input| names_input(path, input)));
        }
        match input {
            Some(input) => drop(goldens.entry(input).or_default().insert(path)),
            None if is_known => drop(pairing.other_goldens.insert(path)),
            None => continue,
        }
        recent.clear();
        last_input = input;
    }
    pairing.cases = goldens.into_iter().map(|(input, goldens)| Case { input, goldens }).collect();
    pairing
}

impl<'a> Candidates<'a> {
    fn of(paths: impl Iterator<Item = &'a Utf8Path>) -> Self {
        let mut candidates = Self::default();
        for path in paths {
            let times = candidates.times_opened.entry(path).or_default();
            *times += 1;
            if *times == 1 {
                candidates
                    .by_stem
                    .entry(path.file_stem().unwrap_or_default())
                    .or_default()
                    .push(path);
                candidates.by_folder.entry(folder(path)).or_default().push(path);
            }
        }
        candidates
    }

    /// `a.nix` for `a.expect`, `a.nix.golden`, `a.OPTION.snap` or `../expected/a.txt`; `in.nix` for an
    /// `out.nix` that has a folder to itself.
    fn by_name(&self, golden: &Utf8Path) -> Option<&'a Utf8Path> {
        let name = golden.file_name()?;
        let beside = self.by_folder.get(folder(golden)).map_or(&[][..], Vec::as_slice);
        for (end, _) in name.rmatch_indices(['.', '_', '-']) {
            let namesakes = self.by_stem.get(&name[..end]).map_or(&[][..], Vec::as_slice);
            let shorter = if namesakes.len() < beside.len() { namesakes } else { beside };
            let is_match = |path: &&&Utf8Path| {
                folder(path) == folder(golden) && path.file_stem() == Some(&name[..end])
            };
            if let Some(input) = shorter.iter().find(is_match) {
                return Some(input);
            }
        }
        let has_own_folder = || {
            !name.contains('@')
                && golden.file_stem().is_some_and(|stem| !stem.contains(char::is_numeric))
        };
        match (self.by_stem.get(golden.file_stem()?).map(Vec::as_slice), beside) {
            (Some([only]), _) => Some(only),
            (_, [only]) if has_own_folder() => Some(only),
            // An input, and a file of options, which fewer cases may have.
            (_, [first, second]) if has_own_folder() && is_output_word(golden.file_stem()?) => {
                let namesakes =
                    |path: &Utf8Path| self.by_stem[path.file_stem().unwrap_or_default()].len();
                Some(if namesakes(second) > namesakes(first) { second } else { first })
            }
            _ => None,
        }
    }

    /// One of the files that were read just before `golden`. A file that is read again and again has options.
    fn by_order(&self, golden: &Utf8Path, recent: &[&'a Utf8Path]) -> Option<&'a Utf8Path> {
        let named = recent.iter().rev().find(|path| names_input(golden, path));
        named.or_else(|| recent.iter().rfind(|path| self.times_opened[**path] == 1)).copied()
    }
}

/// Whether `golden` lies beside `input`, or has its name as insta's `glob!` writes it.
fn names_input(golden: &Utf8Path, input: &Utf8Path) -> bool {
    let suffix = golden.file_name().and_then(|name| name.split_once('@')).map(|(_, suffix)| suffix);
    folder(golden) == folder(input)
        || suffix.zip(input.file_name()).is_some_and(|(suffix, name)| suffix.contains(name))
}

/// Files such as `a.txt`, which is read after `a.graphql`, after some work, and with no work after it.
/// Each pair of extensions is judged as a whole, since a data file may look like that once.
fn goldens_by_order<'a>(opens: &'a Opens, by_name: &HashSet<&Utf8Path>) -> HashSet<&'a Utf8Path> {
    let mut first_of_stem = HashMap::new();
    let mut by_extensions = HashMap::<_, Vec<usize>>::new();
    for (index, opened) in opens.files.iter().enumerate() {
        let first: &Utf8Path =
            first_of_stem.entry(opened.path.with_extension("")).or_insert(opened.path.as_path());
        if first != opened.path && !by_name.contains(first) {
            by_extensions
                .entry((first.extension(), opened.path.extension()))
                .or_default()
                .push(index);
        }
    }
    let mut goldens = HashSet::new();
    for indices in by_extensions.into_values() {
        let follows_work = |index: &usize| !opens.files[*index].ran_before.is_empty();
        // Where all inputs are read first, the work after one golden is for the next.
        let ends_turn = |index: &usize| {
            opens.ran_since(*index).is_empty() || indices.binary_search(&(index + 1)).is_ok()
        };
        let fitting =
            indices.iter().filter(|index| follows_work(index) && ends_turn(index)).count();
        if !opens.is_concurrent && 2 * fitting > indices.len() {
            goldens.extend(indices.iter().map(|&index| opens.files[index].path.as_path()));
        }
    }
    goldens
}

/// Files such as `a.out`, or `a_expected.txt`. That one is no golden by its name where there is no `a` and it has a
/// namesake, as the input `type_expected.graphql` has.
fn goldens_by_name(opens: &Opens) -> HashSet<&Utf8Path> {
    let mut paths: HashSet<_> = opens.files.iter().map(|opened| opened.path.as_path()).collect();
    let mut files_of_stem = HashMap::<&str, usize>::new();
    for stem in paths.iter().filter_map(|path| path.file_stem()) {
        *files_of_stem.entry(stem).or_default() += 1;
    }
    let ends_as_expected = |stem: &str| {
        let start = stem.strip_suffix("_expected").or(stem.strip_suffix("-expected"));
        start.is_some_and(|start| files_of_stem.contains_key(start) || files_of_stem[stem] == 1)
    };
    paths.retain(|path| has_output_word(path) || path.file_stem().is_some_and(ends_as_expected));
    paths
}

/// As its extension, its stem or its folder. `after-comma.txt` has none.
fn has_output_word(path: &Utf8Path) -> bool {
    let last_of_stem = path.file_stem().and_then(|stem| stem.rsplit('.').next());
    let folder = folder(path).file_name().filter(|name| name.starts_with(['e', 'g', 'o']));
    [path.extension(), last_of_stem, folder].into_iter().flatten().any(is_output_word)
}

fn is_output_word(word: &str) -> bool {
    OUTPUT_WORDS.contains(&word)
}

fn folder(path: &Utf8Path) -> &Utf8Path {
    path.parent().unwrap_or(path)
}
