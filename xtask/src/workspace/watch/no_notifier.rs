//! Stands in for `notifier.rs` on the systems where every folder is compared each time.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

pub enum Notifier {}

impl Notifier {
    pub fn new() -> Option<Self> {
        None
    }

    pub fn add(&mut self, _folder: &Path) -> bool {
        match *self {}
    }

    pub fn stirred_folders(&mut self) -> Option<BTreeSet<PathBuf>> {
        match *self {}
    }
}
