//! Changes to goldens, as reports show them.

use camino::Utf8PathBuf;
use serde::{Deserialize, Serialize};

/// Goldens that have all of these edits and no other.
#[derive(Serialize, Deserialize, Clone, Debug)]
pub struct EditGroup {
    /// The same for the same edits, whatever else is pending.
    pub id: String,
    pub change: Change,
    /// Changed numbers first, then the rarest. A long list is cut.
    pub edits: Vec<Edit>,
    /// How many edits were cut.
    pub more_edits: u64,
    pub goldens: Vec<Utf8PathBuf>,
    /// Of the first of them, bounded.
    pub diff: String,
    /// Their total size before and after.
    pub bytes: (u64, u64),
}

#[derive(Serialize, Deserialize, Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[serde(rename_all = "kebab-case")]
pub enum Change {
    Changed,
    Added,
    Removed,
}

/// One replacement, wherever and however often it occurs.
#[derive(Serialize, Deserialize, Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Edit {
    /// The word that names the value, where a value changed.
    pub after: Option<String>,
    pub old: String,
    pub new: String,
    pub number: bool,
}
