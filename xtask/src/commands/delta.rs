//! The part of `coverage` that deals with a base.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use anyhow::{Context as _, Result, bail};
use camino::{Utf8Path, Utf8PathBuf};
use clap::Parser;

use super::Context;
use crate::delta::{self, Versions};
use crate::forge::Job;
use crate::goldens::edits::{Revision, group};
use crate::measure::{Options, TEST_FOLDERS};
use crate::report::{Delta, Report};
use crate::run::Run;
use crate::sources::{MAX_SOURCE_BYTES, Sources};
use crate::{base_run, cli, git, import};

/// The commit to compare with.
pub struct Base {
    commit: String,
    tree: git::Tree,
    /// The files that may differ from it, and those that may differ from `HEAD`.
    differing: [BTreeSet<Utf8PathBuf>; 2],
}

/// The base that was asked for or, in a request's job, found. `None` if there is none to look for.
pub fn find(context: &Context, args: &cli::Coverage) -> Result<Option<String>> {
    let root = &context.project.root;
    if let Some(revision) = &args.base {
        return git::merge_base(root, revision)
            .with_context(|| format!("cannot use --base {revision}"))
            .map(Some);
    }
    let job = Job::from_env()?.filter(|_| args.partition.is_none());
    job.and_then(|job| {
        job.target.as_ref().map(|target| git::request_base(root, job.head.as_deref(), target))
    })
    .transpose()
}

impl Base {
    pub fn new(context: &Context, commit: String) -> Result<Self> {
        let root = &context.project.root;
        let skipped = ["target".into(), context.project.relative(&context.reports()?)];
        Ok(Self {
            tree: git::Tree::of(root, &commit)?,
            differing: git::differing_from(root, [&commit, "HEAD"], &skipped)?,
            commit,
        })
    }

    /// Imported coverage of the head, with its paths as the repository has them.
    pub fn align(&self, run: Run) -> Result<Run> {
        delta::align(run, self.tree.paths().chain(self.differing[0].iter().map(AsRef::as_ref)))
    }

    /// Its coverage, measured as the head's was. `None` if there is no means to get it.
    pub fn run(
        &self,
        context: &Context,
        args: &cli::Coverage,
        head_flags: &[String],
    ) -> Result<Option<Run>> {
        let project = &context.project;
        if !args.base_from.is_empty() {
            return delta::align(import::import(project, &args.base_from)?, self.tree.paths())
                .context("cannot use --base-from")
                .map(Some);
        }
        if project.manifest().is_none() {
            return Ok(None);
        }
        let saved = cli::Cli::try_parse_from(
            ["goldcov", "coverage"].into_iter().chain(head_flags.iter().map(String::as_str)),
        );
        let like = match saved.map(|cli| cli.command) {
            _ if args.from.is_empty() => return self.measure(context, args, args).map(Some),
            Ok(cli::Command::Coverage(like)) => like,
            _ => bail!(
                "the saved run was measured with flags that this version does not know: {}",
                head_flags.join(" ")
            ),
        };
        self.measure(context, args, &like).map(Some)
    }

    fn measure(
        &self,
        context: &Context,
        args: &cli::Coverage,
        like: &cli::Coverage,
    ) -> Result<Run> {
        let options = Options {
            include_tests: like.include_tests,
            ..context.options(&args.running, &like.selection)
        };
        base_run::load_or_measure(
            &context.project,
            context.metadata()?,
            context.tools()?,
            &options,
            &self.commit,
        )
        .with_context(|| format!("cannot measure the base, {:.12}", self.commit))
    }

    pub fn compare(
        &self,
        context: &Context,
        head: &Run,
        report: &Report,
        base: Option<&Run>,
        sources: &mut Sources,
        test_files: &HashSet<Utf8PathBuf>,
    ) -> Result<Delta> {
        let project = &context.project;
        let known_goldens: HashSet<_> = head
            .tests
            .iter()
            .chain(base.iter().flat_map(|base| &base.tests))
            .flat_map(|test| &test.goldens)
            .map(|golden| &golden.path)
            .collect();
        let is_golden = |path: &Utf8PathBuf| {
            known_goldens.contains(path) || project.config.golden_files.is_match(path)
        };
        let is_source = |path: &Utf8PathBuf| {
            path.extension() == Some("rs") || head.file(path).or_else(|| base?.file(path)).is_some()
        };
        let wanted: Vec<_> =
            self.differing[0].iter().filter(|path| is_golden(path) || is_source(path)).collect();
        let mut old = self.tree.read(&project.root, wanted.iter().copied())?;
        let read = |path: &Utf8Path| {
            project
                .inside(path)
                .filter(|real| {
                    real.metadata().is_ok_and(|about| about.len() <= 8 * MAX_SOURCE_BYTES)
                })
                .map(std::fs::read)
                .transpose()
        };
        let mut revisions = Vec::new();
        for path in wanted {
            let revision = Revision {
                path: path.clone(),
                old: old.remove(path),
                new: read(path).with_context(|| format!("cannot read {path}"))?,
                old_is_secret: false,
            }
            .without_insta_header();
            revisions.extend(revision.is_change().then_some(revision));
        }
        let (goldens, changed): (Vec<_>, Vec<_>) = revisions
            .into_iter()
            .partition(|revision| is_golden(&revision.path) && !is_source(&revision.path));

        let texts: Vec<_> = changed
            .iter()
            .map(|file| {
                [&file.old, &file.new].map(|side| side.as_deref().map(String::from_utf8_lossy))
            })
            .collect();
        let versions: Vec<_> = changed
            .iter()
            .zip(&texts)
            .map(|(file, [old, new])| Versions {
                path: &file.path,
                old: old.as_deref(),
                new: new.as_deref(),
            })
            .collect();
        let histories = delta::follow(&versions);
        let withheld = self.reason_to_withhold(head, report, base, sources);
        let mut delta =
            delta::compare(head, report, base.filter(|_| withheld.is_none()), &histories);

        let is_test = |path: &Utf8Path| {
            let in_package = |folder: &Utf8Path| {
                project.root.join(folder).with_file_name("Cargo.toml").is_file()
            };
            test_files.contains(path)
                || path.ancestors().any(|part| {
                    part.file_name()
                        .is_some_and(|name| name == "build.rs" || TEST_FOLDERS.contains(&name))
                        && in_package(part)
                })
        };
        let product: Vec<_> = histories
            .iter()
            .filter(|(path, _)| {
                !is_test(path) && !project.config.excludes(path) && !is_golden(&path.to_path_buf())
            })
            .collect();
        sources.load(project, product.iter().map(|(path, _)| **path));
        delta.not_measured = product
            .iter()
            .filter(|(path, history)| delta::is_unmeasured(head, sources, path, history))
            .map(|(path, _)| path.to_path_buf())
            .collect();

        let goldens = without_renames(goldens);
        let sizes = goldens
            .iter()
            .filter_map(|golden| Some((golden.path.clone(), golden.new.as_ref()?.len() as u64)));
        let oversized =
            sizes.filter(|(_, bytes)| *bytes > project.config.max_golden_bytes).collect();
        let uncommitted =
            self.differing[1].iter().filter(|path| is_source(path)).cloned().collect();
        Ok(Delta {
            base: self.commit.clone(),
            withheld,
            goldens: group(&goldens),
            oversized,
            uncommitted,
            ..delta
        })
    }

    /// Any of these would show lines as lost or gained that the change did not touch.
    fn reason_to_withhold(
        &self,
        head: &Run,
        report: &Report,
        base: Option<&Run>,
        sources: &Sources,
    ) -> Option<String> {
        let Some(base) = base else {
            return Some("there is no Cargo project to measure the base with; pass its coverage with --base-from".to_owned());
        };
        let (ours, theirs) = (&head.origin.flags, &base.origin.flags);
        Some(match (&base.origin.commit, base.failed().next()) {
            (Some(other), _) if *other != self.commit => {
                format!("the saved base is of commit {other:.12}, not of {:.12}", self.commit)
            }
            _ if base.origin.dirty => {
                "the saved base was measured with uncommitted changes".to_owned()
            }
            (_, Some(test)) => format!("{} {} in the base", test.name, test.outcome.phrase()),
            _ if report.partial => "not every test ran and passed".to_owned(),
            _ if !ours.is_empty() && !theirs.is_empty() && ours != theirs => format!(
                "the base was measured with `{}`, and this with `{}`",
                theirs.join(" "),
                ours.join(" ")
            ),
            _ if head
                .files
                .iter()
                .any(|file| sources.get(&file.path).is_some() && sources.of(file).is_none()) =>
            {
                "the source has changed since the run".to_owned()
            }
            _ => return None,
        })
    }
}

/// A golden that only moved, with its fixture, has nothing to review.
fn without_renames(mut goldens: Vec<Revision>) -> Vec<Revision> {
    let mut balance = BTreeMap::<Vec<u8>, [usize; 2]>::new();
    let lone = |golden: &Revision| match (&golden.old, &golden.new) {
        (Some(content), None) => Some((content.clone(), 0)),
        (None, Some(content)) => Some((content.clone(), 1)),
        _ => None,
    };
    goldens
        .iter()
        .filter_map(lone)
        .for_each(|(content, side)| balance.entry(content).or_default()[side] += 1);
    goldens.retain(|golden| {
        lone(golden).is_none_or(|(content, _)| balance[&content][0] != balance[&content][1])
    });
    goldens
}
