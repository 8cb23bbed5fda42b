//! Running the real tests as they would run with some new fixtures added, which exist only in the overlay.
//! That shows whether they would pass, and gives the goldens under their own names and in their own format.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use anyhow::Result;
use camino::{Utf8Path, Utf8PathBuf};

use super::answer::{AtFirst, failure_in};
use super::calibrate::on_one_line;
use super::driver::{Driven, View};
use super::host::{Host, places_of};
use crate::exec::binary::Harness;
use crate::model::run::{Outcome, Run, TestId};
use crate::suggest::launcher::Launcher;

pub struct NewFixture<'a> {
    pub host: &'a Host,
    pub name: &'a str,
    pub input: &'a Utf8Path,
    /// Its input and its options.
    pub files: Vec<(&'a Utf8Path, &'a [u8])>,
    /// Where its own loop will look for its goldens.
    pub goldens: Vec<&'a Utf8Path>,
    pub at_first: AtFirst,
}

#[derive(Default)]
pub struct Rehearsed {
    pub was_read: bool,
    pub goldens: BTreeMap<Utf8PathBuf, Vec<u8>>,
    /// How a test fails with it.
    pub failure: Option<String>,
}

struct Rehearsal<'a> {
    launcher: &'a Launcher<'a>,
    fixtures: &'a [NewFixture<'a>],
    /// Those that any golden of the project has.
    extensions: HashSet<Option<&'a str>>,
    results: Vec<Rehearsed>,
}

/// One result for each of `fixtures`, which have different names.
pub fn rehearse(launcher: &Launcher, run: &Run, fixtures: &[NewFixture]) -> Result<Vec<Rehearsed>> {
    let mut rehearsal = Rehearsal {
        launcher,
        fixtures,
        extensions: run
            .tests
            .iter()
            .flat_map(|test| test.goldens())
            .map(|golden| golden.path.extension())
            .collect(),
        results: fixtures.iter().map(|_| Rehearsed::default()).collect(),
    };
    for (test, read) in readers(launcher, run, fixtures)? {
        rehearsal.run(&test, &Vec::from_iter(read))?;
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
        if self.failure_with(test, &[])?.is_none() {
            self.blame(test, chosen, failure)?;
        }
        Ok(())
    }

    /// Finds those of `chosen` with which the test fails, given that it does with all of them.
    fn blame(&mut self, test: &TestId, chosen: &[usize], failure: String) -> Result<()> {
        if let [only] = chosen {
            self.results[*only].failure =
                Some(format!("{} fails with it: {failure}", test.short_label()));
            return Ok(());
        }
        for half in chosen.chunks(chosen.len().div_ceil(2)) {
            if let Some(failure) = self.failure_with(test, half)? {
                self.blame(test, half, failure)?;
            }
        }
        Ok(())
    }

    /// If the test passes, what it read and wrote is noted.
    fn failure_with(&mut self, test: &TestId, chosen: &[usize]) -> Result<Option<String>> {
        let mut view = View::default();
        for fixture in chosen.iter().map(|&index| &self.fixtures[index]) {
            view.added.extend(&fixture.files);
            if fixture.at_first == AtFirst::Empty {
                view.added.extend(fixture.goldens.iter().map(|golden| (*golden, &[][..])));
            }
        }
        let driven = Driven::run(self.launcher, test, &view)?;
        if driven.status.is_some_and(|status| status.success()) {
            self.note(&driven, chosen)?;
            return Ok(None);
        }
        // Another program cannot see the new files, and may have failed for that.
        if !driven.log("programs").is_empty() {
            return Ok(None);
        }
        let failure = failure_in(&driven.log("stderr"));
        Ok(Some(failure.map_or("it does not say why".to_owned(), |failure| on_one_line(&failure))))
    }

    fn note(&mut self, driven: &Driven, chosen: &[usize]) -> Result<()> {
        let (root, log) = (&self.launcher.executor.project.root, driven.log("read"));
        let read: HashSet<_> = log.lines().collect();
        for &index in chosen {
            self.results[index].was_read |=
                read.contains(root.join(self.fixtures[index].input).as_str());
        }
        for (path, content) in driven.overlay()? {
            if self.extensions.contains(&path.extension())
                && !root.join(&path).exists()
                && let Some(owner) = self.owner(&path, chosen)
            {
                let known = self.results[owner].goldens.entry(path).or_default();
                // It may be the empty one that was laid out for another test.
                if !content.is_empty() {
                    *known = content;
                }
            }
        }
        Ok(())
    }

    /// The fixture that a new file is a golden of.
    fn owner(&self, path: &Utf8Path, chosen: &[usize]) -> Option<usize> {
        let fixtures = || chosen.iter().map(|&index| (index, &self.fixtures[index]));
        if path.starts_with("target")
            || fixtures().any(|(_, fixture)| fixture.files.iter().any(|(own, _)| *own == path))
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
            .find(|(_, fixture)| fixture.goldens.contains(&path))
            .map(|(index, _)| index)
            .or_else(by_name)
    }
}
