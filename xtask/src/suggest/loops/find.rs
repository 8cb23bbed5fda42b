//! From the fixtures that were found in a run to the loops that can be tried, and their hosts.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use camino::{Utf8Path, Utf8PathBuf};

use super::host::{CaseName, Host};
use crate::model::run::{Fixture, Run, Test, TestId};

/// Each host is a process for each core. The preferred groups of fixtures get one, and then the largest.
pub const MAX_HOSTS: usize = 64;

#[derive(Default)]
pub struct FoundLoops {
    pub loops: Vec<Loop>,
    /// How many fixtures are in groups that got no host.
    pub without_host: usize,
}

/// One start of a test.
#[derive(Clone)]
pub struct Loop {
    /// Tells it from the others.
    pub number: usize,
    pub test: TestId,
    /// The test's label or, where each fixture has a test of its own, their binary's.
    pub name: String,
    pub hosts: Vec<Host>,
    /// The inputs and goldens of all its fixtures.
    pub fixture_files: Vec<Utf8PathBuf>,
    /// The files and folders that it need not see, so that it starts quickly and a turn has no other's work.
    pub hidden: Vec<Utf8PathBuf>,
    /// Whether it must not be asked to write its goldens, since it does so past the overlay.
    pub only_compares: bool,
}

/// A fixture, with the test that ran it.
struct Case<'a> {
    test: &'a Test,
    host: Host,
    /// The position of its input among the files that the test opened.
    opened_at: usize,
}

/// The fixtures of one loop, or all those of a binary that have a test each.
struct Family<'a> {
    fixtures: Vec<(&'a Test, &'a Fixture)>,
    inputs_by_folder: HashMap<&'a Utf8Path, usize>,
    inputs_by_name: HashMap<&'a str, usize>,
    inputs_by_suffix: HashMap<&'a str, usize>,
}

/// `preferred` are fixtures, or folders that hold some.
pub fn find(run: &Run, preferred: &[Utf8PathBuf]) -> FoundLoops {
    let mut families = BTreeMap::<TestId, Vec<_>>::new();
    for test in run.tests.iter().filter(|test| test.golden && test.suite().is_none()) {
        if let (Some(fixture), Some(process)) = (&test.fixture, run.test_with_id(test.process())) {
            let whole = || TestId::whole_binary(test.id.binary.clone());
            families
                .entry(test.part_of.clone().unwrap_or_else(whole))
                .or_default()
                .push((process, fixture));
        }
    }
    let preferred: HashSet<_> = preferred.iter().map(Utf8PathBuf::as_path).collect();
    let is_preferred =
        |case: &&Case| case.host.input.ancestors().any(|path| preferred.contains(path));
    let mut found = FoundLoops::default();
    for (id, fixtures) in families {
        let name = run.test_with_id(&id).map_or(&id.binary, |test| &test.label);
        let cases = Family::new(fixtures).cases();
        let mut groups = treated_alike(&cases);
        groups.sort_by_cached_key(|group| Reverse((group.iter().any(is_preferred), group.len())));
        found.without_host += groups.iter().skip(MAX_HOSTS).map(Vec::len).sum::<usize>();
        groups.truncate(MAX_HOSTS);
        // The first host is the one that `try` takes where nothing else decides.
        groups.sort_by_key(|group| Reverse(group.len()));
        add_loops(&mut found.loops, name, &cases, &groups);
    }
    found
}

fn add_loops(loops: &mut Vec<Loop>, name: &str, cases: &[Case], groups: &[Vec<&Case>]) {
    let mut add = |test: &Test, groups: &[Vec<&Case>], shown: &[&Case]| {
        let own = || cases.iter().filter(|case| case.test.id == test.id);
        let needed: HashSet<_> = shown.iter().flat_map(|case| case.host.files()).collect();
        let others = own().filter(|case| !needed.contains(&case.host.input));
        let entries = others.flat_map(|case| match &case.host.name {
            CaseName::Stem(_) => case.host.files().filter(|file| !needed.contains(file)).collect(),
            CaseName::Folder(folder) => vec![folder],
        });
        loops.push(Loop {
            number: loops.len(),
            test: test.id.clone(),
            name: name.to_owned(),
            hosts: groups.iter().map(|group| host_of(group)).collect(),
            fixture_files: own()
                .flat_map(|case| case.host.goldens.iter().chain([&case.host.input]))
                .cloned()
                .collect(),
            hidden: entries.cloned().collect(),
            only_compares: false,
        });
    };
    if takes_turns(cases) {
        // The turn before a host's sets up what is set up on first use, so that no trial has to.
        let shown: Vec<_> = groups.iter().flat_map(|group| group.iter().take(2).copied()).collect();
        add(cases[0].test, groups, &shown);
    } else {
        for group in groups {
            add(hosting(group).test, std::slice::from_ref(group), &[hosting(group)]);
        }
    }
}

fn hosting<'a>(group: &[&'a Case<'a>]) -> &'a Case<'a> {
    group.get(1).unwrap_or(&group[0])
}

fn host_of(group: &[&Case]) -> Host {
    let peers = group.iter().map(|case| case.host.input.clone()).collect();
    Host { peers, ..hosting(group).host.clone() }
}

/// Whether one test runs them all, and reads a golden of each before the next input.
fn takes_turns(cases: &[Case]) -> bool {
    let follows = |(case, next): (&Case, &Case)| {
        case.test.id == next.test.id
            && case.test.opened[case.opened_at.saturating_sub(1)..next.opened_at]
                .iter()
                .any(|path| case.host.goldens.contains(path))
    };
    cases.len() > 1 && cases.iter().zip(&cases[1..]).all(follows)
}

/// By their folder and the names of their files. Each group is in the order of the loop. A fixture with
/// options of its own is like no other.
fn treated_alike<'a>(cases: &'a [Case]) -> Vec<Vec<&'a Case<'a>>> {
    let mut groups = BTreeMap::<_, Vec<_>>::new();
    for case in cases {
        let Host { input, name, options, .. } = &case.host;
        groups.entry((name.rename(input, ""), options)).or_default().push(case);
    }
    groups.into_values().collect()
}

impl<'a> Family<'a> {
    fn new(fixtures: Vec<(&'a Test, &'a Fixture)>) -> Self {
        let (inputs_by_folder, inputs_by_name, inputs_by_suffix) = Default::default();
        let mut family = Self { fixtures, inputs_by_folder, inputs_by_name, inputs_by_suffix };
        for (_, fixture) in &family.fixtures {
            let (folder, name) = split(&fixture.input.path);
            *family.inputs_by_folder.entry(folder).or_default() += 1;
            *family.inputs_by_name.entry(name).or_default() += 1;
            *family.inputs_by_suffix.entry(long_suffix(name)).or_default() += 1;
        }
        family
    }

    /// In the order of the loop.
    fn cases(&self) -> Vec<Case<'a>> {
        let (mut first_opened, mut other_files) = (HashMap::new(), BTreeSet::new());
        let tests: BTreeMap<_, _> =
            self.fixtures.iter().map(|(test, _)| (&test.id, *test)).collect();
        for test in tests.into_values() {
            for (position, path) in test.opened.iter().enumerate() {
                first_opened.entry((&test.id, path)).or_insert(position);
                other_files.insert(path.as_str());
            }
        }
        for (_, fixture) in &self.fixtures {
            for file in fixture.goldens.iter().chain([&fixture.input]) {
                other_files.remove(file.path.as_str());
            }
        }

        let mut cases = Vec::new();
        for &(test, fixture) in &self.fixtures {
            let (input, name) = (fixture.input.path.clone(), self.name_of(fixture));
            let start = match &name {
                CaseName::Stem(stem) => input.with_file_name(format!("{stem}.")).into_string(),
                CaseName::Folder(folder) => format!("{folder}/"),
            };
            let options =
                other_files.range(start.as_str()..).take_while(|path| path.starts_with(&start));
            if let Some(&opened_at) = first_opened.get(&(&test.id, &input)) {
                let (options, peers) = (options.map(Into::into).collect(), Vec::new());
                let goldens = fixture.goldens.iter().map(|golden| golden.path.clone()).collect();
                cases.push(Case {
                    test,
                    opened_at,
                    host: Host { input, goldens, options, name, peers },
                });
            }
        }
        cases.sort_by_key(|case| (&case.test.id, case.opened_at));
        cases
    }

    /// The longest start of the input's name that its goldens have too, unless it has a folder to itself.
    fn name_of(&self, fixture: &Fixture) -> CaseName {
        let (input, (folder, file)) = (&fixture.input.path, split(&fixture.input.path));
        let stem = match long_suffix(file) {
            suffix if self.inputs_by_suffix[suffix] > 1 => &file[..file.len() - suffix.len()],
            _ => input.file_stem().unwrap_or(file),
        };
        let ends = [stem.len()]
            .into_iter()
            .chain(stem.rmatch_indices(['.', '_', '-']).map(|(end, _)| end));
        let mut stems =
            ends.filter(|&end| end > 0).map(|end| CaseName::Stem(stem[..end].to_owned()));
        let shared = stems.find(|name| {
            fixture
                .goldens
                .iter()
                .all(|golden| name.rename(split(&golden.path).1.into(), "").is_some())
        });
        let is_alone = self.inputs_by_folder[folder] == 1 && folder.file_name().is_some();
        match shared {
            _ if is_alone && self.inputs_by_name[file] > self.fixtures.len().div_ceil(2) => {
                CaseName::Folder(folder.to_owned())
            }
            None if is_alone => CaseName::Folder(folder.to_owned()),
            shared => shared.unwrap_or_else(|| CaseName::Stem(stem.to_owned())),
        }
    }
}

fn split(path: &Utf8Path) -> (&Utf8Path, &str) {
    (path.parent().unwrap_or(path), path.file_name().unwrap_or_default())
}

/// `.test.js`, of `a.test.js`.
fn long_suffix(name: &str) -> &str {
    name.find('.').map_or("", |dot| &name[dot..])
}
