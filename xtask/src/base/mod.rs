//! The commit that a change is compared with. This reads what `delta` and `goldens` then compare.

mod run;

use std::borrow::Cow;
use std::collections::{BTreeSet, HashSet};

use anyhow::{Context, Result};
use camino::{Utf8Path, Utf8PathBuf};

use crate::delta::{self, Histories, NewLines, Versions};
use crate::git;
use crate::goldens::edits::group;
use crate::goldens::revision::{Revision, without_renames};
use crate::measure::TEST_FOLDERS;
use crate::project::Project;
use crate::report::{Delta, NeverCompiled, Report};
use crate::run::Run;
use crate::sources::{MAX_SOURCE_BYTES, Sources};
pub use run::load_or_measure;

pub struct Base<'a> {
    project: &'a Project,
    pub commit: String,
    tree: git::Tree,
    /// The files that may differ from it.
    differing: BTreeSet<Utf8PathBuf>,
    /// Those that may differ from `HEAD`.
    uncommitted: BTreeSet<Utf8PathBuf>,
}

impl<'a> Base<'a> {
    /// Nothing in `reports` counts as a change.
    pub fn new(project: &'a Project, commit: String, reports: &Utf8Path) -> Result<Self> {
        let skipped = ["target".into(), project.relative(reports)];
        let tree = git::Tree::of(&project.root, &commit)?;
        let [differing, uncommitted] =
            git::differing_from(&project.root, [&commit, "HEAD"], &skipped)?;
        Ok(Self { project, commit, tree, differing, uncommitted })
    }

    /// Imported coverage of the base, with its paths as the repository has them.
    pub fn align(&self, run: Run) -> Result<Run> {
        delta::align(run, self.tree.paths())
    }

    /// The same for coverage of the head.
    pub fn align_head(&self, run: Run) -> Result<Run> {
        delta::align(run, self.tree.paths().chain(self.differing.iter().map(AsRef::as_ref)))
    }

    /// `base` is its coverage, where that could be had.
    pub fn compare(
        &self,
        head: &Run,
        report: &Report,
        base: Option<&Run>,
        sources: &mut Sources,
        test_files: &HashSet<Utf8PathBuf>,
    ) -> Result<Delta> {
        let config = &self.project.config;
        let known_goldens: HashSet<&Utf8Path> = (head.tests.iter())
            .chain(base.iter().flat_map(|base| &base.tests))
            .flat_map(|test| &test.goldens)
            .map(|golden| golden.path.as_path())
            .collect();
        let is_golden =
            |path: &Utf8Path| known_goldens.contains(path) || config.golden_files.is_match(path);
        let is_source = |path: &Utf8Path| {
            path.extension() == Some("rs") || head.file(path).or_else(|| base?.file(path)).is_some()
        };
        let (changed, goldens): (Vec<_>, Vec<_>) = self
            .revisions(|path| is_golden(path) || is_source(path))?
            .into_iter()
            .partition(|revision| is_source(&revision.path));

        let texts = texts(&changed);
        let histories = follow(&texts);
        let withheld = delta::reason_to_withhold(&self.commit, head, report, base, sources);
        let delta = delta::compare(head, report, base.filter(|_| withheld.is_none()), &histories);

        let never_compiled = self.never_compiled(head, sources, &histories, |path| {
            test_files.contains(path) || is_golden(path)
        });
        let mut not_measured: Vec<_> =
            never_compiled.iter().map(|each| each.file.clone()).collect();
        not_measured.dedup();

        let goldens = without_renames(goldens);
        let sizes = goldens
            .iter()
            .filter_map(|golden| Some((golden.path.clone(), golden.new.as_ref()?.len() as u64)));
        Ok(Delta {
            base: self.commit.clone(),
            withheld,
            not_measured,
            never_compiled,
            goldens: group(&goldens),
            oversized: sizes.filter(|(_, bytes)| *bytes > config.max_golden_bytes).collect(),
            uncommitted: self.uncommitted.iter().filter(|path| is_source(path)).cloned().collect(),
            ..delta
        })
    }

    /// The lines of the head's files that were added or edited.
    pub fn new_lines(&self, head: &Run) -> Result<NewLines> {
        let is_source =
            |path: &Utf8Path| path.extension() == Some("rs") || head.file(path).is_some();
        let changed = self.revisions(is_source)?;
        Ok(NewLines::of(&follow(&texts(&changed))))
    }

    /// Both sides of each wanted file that changed.
    fn revisions(&self, is_wanted: impl Fn(&Utf8Path) -> bool) -> Result<Vec<Revision>> {
        let wanted: Vec<_> = self.differing.iter().filter(|path| is_wanted(path)).collect();
        let mut old = self.tree.read(&self.project.root, wanted.iter().copied())?;
        let fits = |real: &Utf8PathBuf| {
            real.metadata().is_ok_and(|about| about.len() <= 8 * MAX_SOURCE_BYTES)
        };
        let mut revisions = Vec::new();
        for path in wanted {
            let new = self.project.inside(path).filter(fits).map(std::fs::read).transpose();
            let revision = Revision {
                path: path.clone(),
                old: old.remove(path),
                new: new.with_context(|| format!("cannot read {path}"))?,
                old_is_secret: false,
            }
            .without_insta_header();
            revisions.extend(revision.is_change().then_some(revision));
        }
        Ok(revisions)
    }

    /// The changed functions of the product that this build left out.
    fn never_compiled(
        &self,
        head: &Run,
        sources: &mut Sources,
        histories: &Histories,
        is_for_tests: impl Fn(&Utf8Path) -> bool,
    ) -> Vec<NeverCompiled> {
        let project = self.project;
        let is_test_place = |part: &Utf8Path| {
            part.file_name().is_some_and(|name| name == "build.rs" || TEST_FOLDERS.contains(&name))
                && project.root.join(part).with_file_name("Cargo.toml").is_file()
        };
        let is_product = |path: &Utf8Path| {
            !is_for_tests(path)
                && !path.ancestors().any(is_test_place)
                && !project.config.excludes(path)
        };
        let product: Vec<_> = histories.iter().filter(|(path, _)| is_product(path)).collect();
        sources.load(project, product.iter().map(|(path, _)| **path));
        product
            .iter()
            .flat_map(|(path, history)| delta::never_compiled(head, sources, path, history))
            .collect()
    }
}

/// A file's path, and its text in the base and in the head.
type Texts<'a> = (&'a Utf8Path, [Option<Cow<'a, str>>; 2]);

fn texts(files: &[Revision]) -> Vec<Texts<'_>> {
    let text = |side| Option::as_deref(side).map(String::from_utf8_lossy);
    files.iter().map(|file| (file.path.as_path(), [&file.old, &file.new].map(text))).collect()
}

fn follow<'a>(texts: &'a [Texts]) -> Histories<'a> {
    let versions =
        |(path, [old, new]): &'a Texts| Versions { path, old: old.as_deref(), new: new.as_deref() };
    delta::follow(&texts.iter().map(versions).collect::<Vec<_>>())
}
