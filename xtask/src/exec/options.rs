//! Which tests to run, and how.

use std::num::NonZeroUsize;
use std::process::Command;
use std::time::Duration;

use goldcov::tool::protocol::NO_PENDING_VAR;

use super::selection::Selection;

#[derive(Clone)]
pub struct RunOptions {
    pub selection: Selection,
    /// For each test.
    pub timeout: Duration,
    /// How many tests run at once, if the command line says.
    pub jobs: Option<NonZeroUsize>,
    pub writes: Writes,
    /// Tells the harness that the test processes belong together.
    pub run_id: String,
}

/// What tests may write to the project.
#[derive(Clone, Copy, PartialEq)]
pub enum Writes {
    /// What they would under `cargo test`: pending files or, if the environment asks, goldens.
    AsUsual,
    /// Nothing that goldcov can prevent: no golden, snapshot or pending file.
    Nothing,
}

impl Writes {
    /// Sets the variables by which golden test libraries are told.
    pub fn apply_to(self, command: &mut Command) {
        if self == Self::AsUsual {
            return;
        }
        command.env("UPDATE_GOLDEN", "0").env(NO_PENDING_VAR, "1");
        command.env("INSTA_UPDATE", "no").env("INSTA_FORCE_PASS", "0");
        for name in ["INSTA_FORCE_UPDATE", "UPDATE_EXPECT", "SNAPSHOTS", "TRYCMD"] {
            command.env_remove(name);
        }
    }
}
