//! The commit that a change is compared with. This reads what `delta` and `goldens` then compare.

mod blind_spots;
mod cache;
mod conditions;
mod coverage;
mod file_kinds;
mod test_data;
mod unsteady;

use std::borrow::Cow;
use std::collections::{BTreeSet, HashSet};

use anyhow::{Context, Result};
use camino::{Utf8Path, Utf8PathBuf};
use goldcov::tool::to_lf;

use crate::analysis::delta::{self, Histories, NewLines, Versions};
use crate::analysis::golden_edits::group;
use crate::analysis::revision::{Revision, without_renames};
use crate::model::report::{Delta, Reason, Report, Unmeasured};
use crate::model::run::Run;
use crate::support::paths::{RealPath, normalize};
use crate::workspace::git::{self, conversion};
use crate::workspace::project::Project;
use crate::workspace::roles::{Role, SourceRoles};
use crate::workspace::sources::{MAX_SOURCE_BYTES, Sources};
pub use cache::BaseRuns;
use file_kinds::{FileKinds, is_outside};
pub use unsteady::Suspects;

pub struct Base<'a> {
    project: &'a Project,
    pub commit: String,
    tree: git::Tree,
    /// The files of the repository that may differ from it.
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
        delta::align(run, self.tree.paths().filter(|path| !is_outside(path)))
    }

    /// The same for coverage of the head.
    pub fn align_head(&self, run: Run) -> Result<Run> {
        let known = self.tree.paths().chain(self.differing.iter().map(AsRef::as_ref));
        delta::align(run, known.filter(|path| !is_outside(path)))
    }

    /// `base` is its coverage, where that could be had.
    pub fn compare(
        &self,
        head: &Run,
        report: &Report,
        base: Option<&Run>,
        sources: &mut Sources,
        roles: Option<&SourceRoles>,
    ) -> Result<Delta> {
        let kinds = FileKinds::new(self.project, head, base, roles);
        let edited_since = self.edited_since(head);
        let changed =
            self.revisions(|path| kinds.is_product(path) && !edited_since.contains(path))?;
        let texts = texts(&changed);
        let histories = follow(&texts);
        sources.load(
            self.project,
            histories.files.keys().copied().filter(|path| !head.secret_files.contains(*path)),
        );
        let withheld =
            delta::reason_to_withhold(&self.commit, head, report, base, !edited_since.is_empty());
        let comparable = if withheld.is_none() { base } else { None };
        let mut delta = delta::compare(head, report, comparable, &histories, sources);

        for each in &mut delta.unmeasured {
            match kinds.role_of(&each.file) {
                _ if kinds.is_outside_code(&each.file) => each.reason = Reason::Outside,
                Role::BuildScript => each.reason = Reason::BuildScript,
                Role::OtherPackage if each.reason == Reason::NotCompiled => {
                    each.reason = Reason::OtherPackage
                }
                _ => {}
            }
        }
        let ignored = comparable.map(|base| self.new_ignored_code(head, base)).unwrap_or_default();
        delta
            .unmeasured
            .extend(ignored.into_iter().map(|file| Unmeasured::whole(file, Reason::Untracked)));
        delta.unmeasured.extend(
            edited_since.into_iter().map(|file| Unmeasured::whole(file, Reason::EditedSince)),
        );
        self.add_uncompared(&mut delta.unmeasured, sources, &kinds)?;
        let not_measured =
            BTreeSet::from_iter(delta.unmeasured.iter().map(|each| each.file.clone()));

        delta.not_measured = not_measured.iter().cloned().collect();
        self.add_test_data(&mut delta, head, &kinds)?;
        delta.newly_excluded = self.newly_excluded(&kinds)?;
        if let Some(base) = comparable {
            delta.ignores_more_tests = head.ignored > base.ignored;
            delta.uncounted_in_base.extend(
                base.uncounted.iter().filter(|each| !head.uncounted.contains(each)).cloned(),
            );
        }

        let goldens = self.changed_goldens(head, &kinds)?;
        for golden in &goldens {
            let bytes = golden.new.as_ref().map_or(0, Vec::len) as u64;
            if bytes > self.project.config.max_golden_bytes {
                delta.oversized.insert(golden.path.clone(), bytes);
            }
        }
        let is_source = |path: &&Utf8PathBuf| {
            is_own_rust(path) || kinds.is_measured(path) || not_measured.contains(*path)
        };
        Ok(Delta {
            orphans: if withheld.is_none() {
                self.new_orphans(head, base, &goldens)
            } else {
                Vec::new()
            },
            base: self.commit.clone(),
            withheld,
            goldens: group(&goldens),
            uncommitted: self.uncommitted.iter().filter(is_source).cloned().collect(),
            ..delta
        })
    }

    /// The goldens that no test uses, and that one used in the base or that the change adds.
    fn new_orphans(
        &self,
        head: &Run,
        base: Option<&Run>,
        changed: &[Revision],
    ) -> Vec<Utf8PathBuf> {
        let used_by = |run: &'_ Run| -> BTreeSet<Utf8PathBuf> {
            run.tests
                .iter()
                .flat_map(|test| test.goldens())
                .map(|golden| golden.path.clone())
                .collect()
        };
        let (used, mut unused) = (used_by(head), base.map(used_by).unwrap_or_default());
        // Only where it can be seen that such a file is used.
        let extensions: HashSet<_> = used.iter().map(|path| path.extension()).collect();
        let added = changed
            .iter()
            .filter(|golden| golden.old.is_none() && extensions.contains(&golden.path.extension()));
        unused.extend(added.map(|golden| golden.path.clone()));
        unused.retain(|path| {
            !head.tests.is_empty() && !used.contains(path) && self.project.inside(path).is_some()
        });
        unused.into_iter().collect()
    }

    /// The lines of the head's files that were added or edited.
    pub fn new_lines(&self, head: &Run) -> Result<NewLines> {
        let changed = self.revisions(|path| is_own_rust(path) || head.file(path).is_some())?;
        Ok(NewLines::of(&follow(&texts(&changed))))
    }

    /// Adds the parts of the product whose lines are not compared: submodules, and files that it embeds.
    fn add_uncompared(
        &self,
        unmeasured: &mut Vec<Unmeasured>,
        sources: &Sources,
        kinds: &FileKinds,
    ) -> Result<()> {
        for submodule in git::changed_submodules(&self.project.root, &self.commit)? {
            unmeasured.retain(|each| !each.file.starts_with(&submodule));
            unmeasured.push(Unmeasured::whole(submodule, Reason::Submodule));
        }
        for path in self.differing.iter().filter(|path| kinds.is_outside_code(path)) {
            let is_link_out =
                self.project.root.join(path).exists() && self.in_repository(path).is_none();
            if is_link_out {
                unmeasured.push(Unmeasured::whole(path.clone(), Reason::Outside));
            }
        }
        let mut embedded = HashSet::new();
        for (path, source) in sources.iter().filter(|(path, _)| kinds.is_product(path)) {
            let Some(syntax) = &source.syntax else { continue };
            let named = syntax.embeds.iter().chain(&syntax.includes);
            let in_product = named.filter(|(at, _)| !syntax.is_test_code(*at));
            embedded.extend(in_product.map(|(_, name)| normalize(&path.with_file_name(name))));
        }
        embedded.retain(|path| !kinds.is_product(path) && !self.project.config.excludes(path));
        for revision in self.revisions(|path| embedded.contains(path))? {
            unmeasured.push(Unmeasured::whole(revision.path, Reason::Embedded));
        }
        Ok(())
    }

    fn changed_goldens(&self, head: &Run, kinds: &FileKinds) -> Result<Vec<Revision>> {
        let is_golden = |path: &Utf8Path| kinds.is_golden(path) && !kinds.is_measured(path);
        let mut files = self.revisions(|path| is_golden(path) || is_own_rust(path))?;
        // A saved run does not have its secrets, so it is only known which files to keep closed.
        if !head.secret_files.is_empty() && !head.knows_secrets {
            for file in &mut files {
                file.holds_secret = file.new.is_none() || head.secret_files.contains(&file.path);
            }
        }
        let mut goldens = Vec::new();
        for file in files {
            if is_golden(&file.path) {
                goldens.push(file.without_insta_header());
            } else {
                goldens.extend(file.of_inline_snapshots());
            }
        }
        goldens.retain(Revision::is_change);
        Ok(without_renames(goldens))
    }

    /// The real place of a file, unless a link leads out of the repository.
    fn in_repository(&self, path: &Utf8Path) -> Option<Utf8PathBuf> {
        let root = &self.project.root;
        root.join(path)
            .real()
            .ok()
            .filter(|real| real.starts_with(git::top(root)) && real.is_file())
    }

    /// Both sides of each wanted file that changed, less what git itself did to them.
    fn revisions(&self, is_wanted: impl Fn(&Utf8Path) -> bool) -> Result<Vec<Revision>> {
        let root = &self.project.root;
        let wanted: Vec<_> = self.differing.iter().filter(|path| is_wanted(path)).collect();
        let mut old = self.tree.read(root, wanted.iter().copied())?;
        let mut revisions = Vec::new();
        for path in wanted {
            let real = self.in_repository(path).filter(|real| {
                real.metadata().is_ok_and(|about| about.len() <= 8 * MAX_SOURCE_BYTES)
            });
            let new = real
                .map(std::fs::read)
                .transpose()
                .with_context(|| format!("cannot read {path}"))?;
            revisions.push(Revision {
                path: path.clone(),
                old: old.remove(path),
                new,
                holds_secret: false,
            });
        }
        revisions.retain(Revision::is_change);

        let filtered =
            conversion::filtered(root, revisions.iter().map(|revision| revision.path.as_path()))?;
        let has_cr = |revision: &&Revision| {
            revision.new.as_ref().is_some_and(|new| new.contains(&b'\r'))
                && !filtered.contains(&revision.path)
        };
        let with_cr: Vec<_> =
            revisions.iter().filter(has_cr).map(|revision| revision.path.clone()).collect();
        let converted = conversion::with_converted_line_ends(root, &with_cr)?;
        for revision in &mut revisions {
            if converted.contains(&revision.path) {
                revision.new = revision.new.as_deref().map(to_lf);
            }
            // If the filter fails, the stored form stays, and a pointer is then not shown as text.
            if filtered.contains(&revision.path)
                && revision.old.is_some()
                && let Ok(content) = conversion::checked_out(root, &self.commit, &revision.path)
            {
                revision.old = Some(content);
            }
        }
        revisions.retain(Revision::is_change);
        Ok(revisions)
    }
}

fn is_own_rust(path: &Utf8Path) -> bool {
    path.extension() == Some("rs") && !is_outside(path)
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
