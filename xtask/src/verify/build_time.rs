//! The switches that the build itself reaches, in a build script or a macro. No mutant can be turned on there.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Context, Result};
use goldcov::tool::protocol::MUTANT_VAR;
use goldcov::tool::{remove_if_present, write_atomically};

use super::bisect::Sites;
use super::plan::Plan;
use super::probe_log::{self, LOG_FILE, ProbeLog};
use super::splice::Spliced;
use crate::support::digest::digest;
use crate::support::exit::tool_failure;
use crate::workspace::work_folder::WorkFolder;

/// What makes a build log the switches that it reaches.
pub fn variables(plan: &Plan, work: &WorkFolder) -> [(String, String); 2] {
    [
        (MUTANT_VAR.to_owned(), probe_log::with_no_mutant(plan.sites.len())),
        (LOG_FILE.0.to_owned(), work.path.join(LOG_FILE.1).into()),
    ]
}

/// Those of the build that has just ended, which had the plan's files as `files`.
///
/// Cargo does not run a script again while its code is unchanged. So what an earlier build reached is kept for each
/// file, by the file's digest.
pub fn reached(plan: &Plan, files: &[Spliced], work: &WorkFolder) -> Result<Sites> {
    let record = work.path.join("reached-by-builds.json");
    let mut earlier: BTreeMap<String, Sites> =
        serde_json::from_slice(&std::fs::read(&record).unwrap_or_default()).unwrap_or_default();
    let digests: Vec<_> = files.iter().map(|file| digest(file.text.as_bytes())).collect();
    let mut by_file: BTreeMap<_, BTreeSet<_>> =
        digests.iter().filter_map(|digest| earlier.remove_entry(digest)).collect();
    for site in ProbeLog::read(work.path.as_ref()).hits.into_keys() {
        if let Some(planned) = plan.sites.get(site) {
            by_file.entry(digests[planned.file].clone()).or_default().insert(site);
        }
    }
    write_atomically(record.as_ref(), &serde_json::to_vec(&by_file)?)
        .and_then(|()| remove_if_present(work.path.join(LOG_FILE.1).as_ref()))
        .with_context(|| tool_failure!("cannot write {record}"))?;
    Ok(by_file.into_values().flatten().collect())
}
