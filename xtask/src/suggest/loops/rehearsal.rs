//! Running the real tests as they would run with some new fixtures added, which exist only in the overlay.
//! That shows whether they would pass, and gives the goldens under their own names and in their own format.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use anyhow::Result;
use camino::{Utf8Path, Utf8PathBuf};

use super::answer::{AtFirst, failure_in, in_brief};
use super::driver::{Driven, View};
use super::host::{Host, places_of};
use crate::exec::binary::Harness;
use crate::model::run::{Outcome, Run, TestId};
use crate::suggest::launcher::Launcher;

type File<'a> = (&'a Utf8Path, &'a [u8]);

pub struct NewFixture<'a> {
    pub host: &'a Host,
    pub name: &'a str,
    pub input: File<'a>,
    pub options: Vec<File<'a>>,
    /// As its own loop wrote them for the host.
    pub goldens: Vec<File<'a>>,
    pub at_first: AtFirst,
}

#[derive(Default)]
pub struct Rehearsed {
    pub was_read: bool,
    /// Those that were written.
    pub goldens: BTreeMap<Utf8PathBuf, Vec<u8>>,
    /// How a test fails with this input.
    pub failure: Option<String>,
    /// How a test fails with any new fixture, as one does that counts them.
    pub failure_with_any: Option<String>,
}

struct Rehearsal<'a> {
    launcher: &'a Launcher<'a>,
    fixtures: &'a [NewFixture<'a>],
    /// Those that any golden of the project has.
    extensions: HashSet<Option<&'a str>>,
    /// Whether the new fixtures come with their goldens, for a loop that lists those.
    has_goldens: bool,
    results: Vec<Rehearsed>,
}

/// One result for each of `fixtures`, which have different names.
pub fn rehearse(launcher: &Launcher, run: &Run, fixtures: &[NewFixture]) -> Result<Vec<Rehearsed>> {
    let goldens = run.tests.iter().flat_map(|test| test.goldens());
    let mut rehearsal = Rehearsal {
        launcher,
        fixtures,
        extensions: goldens.map(|golden| golden.path.extension()).collect(),
        has_goldens: false,
        results: fixtures.iter().map(|_| Rehearsed::default()).collect(),
    };
    let readers = readers(launcher, run, fixtures)?;
    for has_goldens in [false, true] {
        rehearsal.has_goldens = has_goldens;
        let is_settled = |result: &Rehearsed| result.was_read || result.failure.is_some();
        let open: BTreeSet<_> =
            (0..fixtures.len()).filter(|&index| !is_settled(&rehearsal.results[index])).collect();
        for (test, read) in readers.iter().filter(|(_, read)| !read.is_disjoint(&open)) {
            rehearsal.run(test, &Vec::from_iter(read & &open))?;
        }
    }
    Ok(rehearsal.results)
}

/// Each test that reads a host, with or without a golden, and the fixtures that it may therefore read.
fn readers(
    launcher: &Launcher,
    run: &Run,
    fixtures: &[NewFixture],
) -> Result<BTreeMap<TestId, BTreeSet<usize>>> {
    let (mut readers, mut harnesses) = (BTreeMap::<_, BTreeSet<_>>::new(), BTreeMap::new());
    for test in
        run.tests.iter().filter(|test| test.outcome == Outcome::Passed && !test.opened.is_empty())
    {
        let opened: HashSet<_> = test.opened.iter().collect();
        for index in
            (0..fixtures.len()).filter(|&index| opened.contains(&fixtures[index].host.input))
        {
            let binary = launcher.binary(&test.id.binary)?;
            if !harnesses.contains_key(&test.id.binary) {
                harnesses.insert(&test.id.binary, binary.harness()?);
            }
            // Only libtest cannot make a new test of a new file.
            let id = if harnesses[&test.id.binary] == Harness::Libtest {
                test.id.clone()
            } else {
                binary.id()
            };
            readers.entry(id).or_default().insert(index);
        }
    }
    Ok(readers)
}

impl Rehearsal<'_> {
    fn run(&mut self, test: &TestId, chosen: &[usize]) -> Result<()> {
        let Some(failure) = self.failure_with(test, chosen)? else { return Ok(()) };
        // One that fails under the driver anyway says nothing of them.
        if self.failure_with(test, &[])?.is_some() {
            return Ok(());
        }
        let first = &self.fixtures[chosen[0]];
        let copy = std::fs::read(self.launcher.executor.project.root.join(&first.host.input))?;
        let mut view = self.view(&chosen[..1]);
        view.added.push((first.input.0, &copy));
        match failure_of(test, &Driven::run(self.launcher, test, &view)?) {
            None => self.blame(test, chosen, failure)?,
            any => {
                for &index in chosen {
                    self.results[index].failure_with_any = any.clone();
                }
            }
        }
        Ok(())
    }

    /// Finds those of `chosen` with which the test fails, given that it does with all of them.
    fn blame(&mut self, test: &TestId, chosen: &[usize], failure: String) -> Result<()> {
        if let [only] = chosen {
            self.results[*only].failure = Some(failure);
            return Ok(());
        }
        for half in chosen.chunks(chosen.len().div_ceil(2)) {
            if let Some(failure) = self.failure_with(test, half)? {
                self.blame(test, half, failure)?;
            }
        }
        Ok(())
    }

    /// What the test reads and writes on the way is noted.
    fn failure_with(&mut self, test: &TestId, chosen: &[usize]) -> Result<Option<String>> {
        let driven = Driven::run(self.launcher, test, &self.view(chosen))?;
        self.note(&driven, chosen)?;
        Ok(failure_of(test, &driven))
    }

    fn view(&self, chosen: &[usize]) -> View<'_> {
        let mut view = View::default();
        for fixture in chosen.iter().map(|&index| &self.fixtures[index]) {
            view.added.extend(fixture.options.iter().chain([&fixture.input]));
            if self.has_goldens {
                view.added.extend(&fixture.goldens);
            } else if fixture.at_first == AtFirst::Empty {
                view.added.extend(fixture.goldens.iter().map(|(path, _)| (*path, &[][..])));
            }
        }
        view
    }

    fn note(&mut self, driven: &Driven, chosen: &[usize]) -> Result<()> {
        let (root, log) = (&self.launcher.executor.project.root, driven.log("read"));
        let read: HashSet<_> = log.lines().collect();
        for &index in chosen {
            self.results[index].was_read |=
                read.contains(root.join(self.fixtures[index].input.0).as_str());
        }
        for (path, content) in driven.overlay()? {
            // An empty one may only have been laid out.
            if self.extensions.contains(&path.extension())
                && !content.is_empty()
                && !root.join(&path).exists()
                && let Some(owner) = self.owner(&path, chosen)
            {
                self.results[owner].goldens.insert(path, content);
            }
        }
        Ok(())
    }

    /// The fixture that a new file is a golden of.
    fn owner(&self, path: &Utf8Path, chosen: &[usize]) -> Option<usize> {
        let fixtures = || chosen.iter().map(|&index| (index, &self.fixtures[index]));
        let has_it = |files: &[File]| files.iter().any(|(own, _)| *own == path);
        if path.starts_with("target")
            || fixtures().any(|(_, fixture)| fixture.input.0 == path || has_it(&fixture.options))
        {
            return None;
        }
        let by_name = || {
            let ends = fixtures().filter_map(|(index, fixture)| {
                let start = places_of(fixture.name, path.as_str()).last()?;
                Some(((start + fixture.name.len(), fixture.name.len()), index))
            });
            Some(ends.max()?.1)
        };
        fixtures()
            .find(|(_, fixture)| has_it(&fixture.goldens))
            .map(|(index, _)| index)
            .or_else(by_name)
    }
}

fn failure_of(test: &TestId, driven: &Driven) -> Option<String> {
    // Another program cannot see the new files, and may have failed for that.
    if driven.status.is_some_and(|status| status.success()) || !driven.log("programs").is_empty() {
        return None;
    }
    let how = failure_in(&driven.log("stderr"))
        .map_or("it does not say why".to_owned(), |failure| in_brief(&failure));
    Some(format!("{} fails with it: {how}", test.short_label()))
}
