//! The state of the goldens after a test run.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use anyhow::Result;
use camino::{Utf8Path, Utf8PathBuf};
use goldcov::tool::protocol::Event;
use goldcov::tool::unmatched_masks;

use super::{orphans, pending};
use crate::exec::events::comparisons;
use crate::model::report::GoldenStatus;
use crate::workspace::git;
use crate::workspace::project::Project;

/// `events` are those of the run, and `all_ran` says that no test was left out of it.
pub fn of(
    project: &Project,
    reports: &Utf8Path,
    events: &[Event],
    passed: bool,
    all_ran: bool,
) -> Result<GoldenStatus> {
    let mut by_test = BTreeMap::<_, BTreeSet<Utf8PathBuf>>::new();
    for comparison in comparisons(events) {
        by_test
            .entry((&comparison.test, comparison.process))
            .or_default()
            .insert(project.shown(&comparison.golden));
    }
    let used: BTreeSet<&Utf8Path> = by_test.values().flatten().map(AsRef::as_ref).collect();
    let sizes = used.iter().filter_map(|path| {
        Some((path.to_path_buf(), project.root.join(path).metadata().ok()?.len()))
    });
    let unused = orphans::find(project, events, reports.as_ref());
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
