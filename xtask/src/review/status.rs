//! The state of the goldens after a test run.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use anyhow::Result;
use camino::{Utf8Path, Utf8PathBuf};
use cargo_metadata::Metadata;
use goldcov::tool::unmatched_masks;

use super::{insta, orphans, pending};
use crate::exec::events::comparisons;
use crate::exec::plain_test::PlainRun;
use crate::model::report::GoldenStatus;
use crate::workspace::git;
use crate::workspace::project::Project;

/// `all_ran` says that no test was left out of the run.
pub fn of(
    project: &Project,
    metadata: &Metadata,
    reports: &Utf8Path,
    run: &PlainRun,
    all_ran: bool,
) -> Result<GoldenStatus> {
    let PlainRun { passed, ref events, .. } = *run;
    let mut by_test = BTreeMap::<_, BTreeSet<Utf8PathBuf>>::new();
    for comparison in comparisons(events) {
        by_test
            .entry((&comparison.test, comparison.process))
            .or_default()
            .insert(project.shown(&comparison.golden));
    }
    let snapshots: BTreeSet<_> = run.snapshots.iter().flat_map(dunce::canonicalize).collect();
    let shown_snapshots: Vec<_> = snapshots.iter().map(|path| project.shown(path)).collect();
    let used: BTreeSet<&Utf8Path> =
        by_test.values().flatten().chain(&shown_snapshots).map(AsRef::as_ref).collect();
    let sizes = used.iter().filter_map(|path| {
        Some((path.to_path_buf(), project.root.join(path).metadata().ok()?.len()))
    });
    let mut unused = orphans::find(project, events, reports.as_ref());
    let of_insta = insta::orphans::find(project, metadata, &snapshots);
    unused.orphans.extend(of_insta.orphans);
    unused.doubtful.extend(of_insta.doubtful);
    // When only some tests ran, most goldens are unused, and that says nothing. A test that failed
    // may not have come as far as its golden.
    let shown = |paths: &[PathBuf]| paths.iter().map(|path| project.shown(path)).collect();
    Ok(GoldenStatus {
        passed,
        used: used.len(),
        notes: if all_ran {
            unmatched_masks(comparisons(events).flat_map(|comparison| &comparison.masks))
        } else {
            Vec::new()
        },
        pending: pending::find(project, reports)?
            .waiting
            .into_iter()
            .map(|waiting| waiting.revision.path)
            .collect(),
        orphaned: if passed { shown(&unused.orphans) } else { Vec::new() },
        doubtful: if passed && all_ran { shown(&unused.doubtful) } else { Vec::new() },
        oversized: sizes.filter(|(_, bytes)| *bytes > project.config.max_golden_bytes).collect(),
        crowded: by_test
            .iter()
            .filter(|(_, goldens)| goldens.len() > project.config.max_goldens_per_test)
            .map(|((test, _), goldens)| ((*test).clone(), goldens.len()))
            .collect(),
        ignored: git::ignored(
            &project.root,
            &used.into_iter().filter(|path| path.is_relative()).collect::<Vec<_>>(),
        ),
    })
}
