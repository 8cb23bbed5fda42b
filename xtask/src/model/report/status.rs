//! What `test` and `prune` find.

use std::collections::BTreeMap;

use camino::Utf8PathBuf;
use serde::Serialize;

/// The state of the goldens after a test run.
#[derive(Serialize)]
pub struct GoldenStatus {
    pub passed: bool,
    pub used: usize,
    /// About masks that match nothing.
    pub notes: Vec<String>,
    pub pending: Vec<Utf8PathBuf>,
    /// None unless the tests passed.
    pub orphaned: Vec<Utf8PathBuf>,
    /// Unused, but a test might own them.
    pub doubtful: Vec<Utf8PathBuf>,
    /// With their sizes.
    pub oversized: BTreeMap<Utf8PathBuf, u64>,
    /// Tests with too many goldens, and how many.
    pub crowded: BTreeMap<String, usize>,
    pub ignored: Vec<Utf8PathBuf>,
}
