//! Files that look like test data, and that no test read.
//!
//! A macro that makes a test for each file of a folder lists it at compile time, and cargo does not compile again
//! when a file is added. That file then has no test, and nothing fails.

use std::collections::{BTreeMap, BTreeSet};

use camino::{Utf8Path, Utf8PathBuf};

use crate::model::run::Run;
use crate::workspace::project::Project;

/// The files that tests read, by their folder and extension.
pub struct Families<'a> {
    project: &'a Project,
    read: BTreeMap<Family<'a>, BTreeSet<&'a Utf8Path>>,
    /// The files that have another use.
    accounted_for: BTreeSet<&'a Utf8Path>,
}

type Family<'a> = (&'a Utf8Path, Option<&'a str>);

impl<'a> Families<'a> {
    /// `None` where an unread file says nothing, since not every test ran to its end.
    pub fn of(project: &'a Project, run: &'a Run) -> Option<Self> {
        let reads = run.reads.as_ref()?;
        let is_filtered = run.info.flags.iter().any(|flag| flag == "--");
        if is_filtered || run.info.shard.is_some() || run.failed().next().is_some() {
            return None;
        }
        // A golden that no test uses is an orphan, and is reported as one.
        let goldens = run.tests.iter().flat_map(|test| test.goldens());
        let mut accounted_for: BTreeSet<_> = goldens.map(|golden| golden.path.as_path()).collect();
        let (code, embedded): (Vec<_>, Vec<_>) = reads
            .compiled
            .iter()
            .map(Utf8PathBuf::as_path)
            .partition(|path| path.extension() == Some("rs"));
        accounted_for.extend(code);

        let mut read = BTreeMap::<_, BTreeSet<_>>::new();
        let opened = reads.opened.iter().map(Utf8PathBuf::as_path).chain(run.files_of_tests());
        for path in opened.chain(embedded).filter(|path| !accounted_for.contains(path)) {
            read.entry(family_of(path)).or_default().insert(path);
        }
        // A package's own folder has files of all purposes.
        read.retain(|(folder, _), _| !project.root.join(folder).join("Cargo.toml").exists());
        Some(Self { project, read, accounted_for })
    }

    /// Whether no test read this file, and some read another of its family.
    pub fn is_unread(&self, path: &Utf8Path) -> bool {
        let is_hidden = path.file_name().is_some_and(|name| name.starts_with('.'));
        self.read.get(&family_of(path)).is_some_and(|read| !read.contains(path))
            && !is_hidden
            && !self.accounted_for.contains(path)
            && !self.project.config.is_golden_file(path)
            && !self.project.config.data_files.is_match(path)
    }

    /// The unread files of the families of which tests read at least half.
    pub fn stragglers(&self) -> Vec<Utf8PathBuf> {
        let mut stragglers = Vec::new();
        for (&(folder, extension), read) in &self.read {
            let entries =
                self.project.root.join(folder).read_dir_utf8().into_iter().flatten().flatten();
            let unread: Vec<Utf8PathBuf> = entries
                // The hook knows a link by the file that it leads to.
                .filter(|entry| entry.file_type().is_ok_and(|kind| kind.is_file()))
                .map(|entry| folder.join(entry.file_name()).as_str().replace('\\', "/").into())
                .filter(|path: &Utf8PathBuf| path.extension() == extension && self.is_unread(path))
                .collect();
            if unread.len() <= read.len() {
                stragglers.extend(unread);
            }
        }
        stragglers.sort();
        stragglers
    }
}

fn family_of(path: &Utf8Path) -> Family<'_> {
    (path.parent().unwrap_or(path), path.extension())
}
