//! The file that keeps what searches have shown of the gaps.

use std::io;

use camino::Utf8Path;
use goldcov::tool::write_atomically;

use crate::analysis::gaps::Evidence;

const FILE_NAME: &str = ".goldcov-searched.json";

/// A new search can make it again, so a file that cannot be read counts as none.
pub fn load(reports: &Utf8Path) -> Evidence {
    serde_json::from_slice(&std::fs::read(reports.join(FILE_NAME)).unwrap_or_default())
        .unwrap_or_default()
}

pub fn save(reports: &Utf8Path, evidence: &Evidence) -> io::Result<()> {
    write_atomically(reports.join(FILE_NAME).as_ref(), &serde_json::to_vec(evidence)?)
}
