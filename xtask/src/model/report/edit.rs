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
    /// For one of blanks alone, a line that has it: its number in the new version of the first golden, and its text.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub line: Option<(u64, String)>,
}

impl Edit {
    /// A replacement that is neither of a number nor of a named value.
    pub fn plain(old: &str, new: &str) -> Self {
        Self { after: None, old: old.to_owned(), new: new.to_owned(), number: false, line: None }
    }

    /// Stands for all changes of the spaces within a line, as when a column is realigned.
    pub fn padding() -> Self {
        Self::plain("(padding)", "(padding)")
    }

    pub fn is_of_blanks(&self) -> bool {
        self.old.trim().is_empty() && self.new.trim().is_empty()
    }

    /// No other edit has the same text on both sides.
    pub fn is_padding(&self) -> bool {
        self.old == self.new
    }
}

impl EditGroup {
    pub fn changes_a_number(&self) -> bool {
        self.edits.iter().any(|edit| edit.number)
    }
}
