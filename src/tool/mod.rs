//! What `cargo-goldcov` uses of the harness. It is not a stable API.

mod late_edits;
mod outdated;
mod review;

pub use crate::cargo::dep_info::DepInfo;
pub use crate::command::case::duration as deserialize_duration;
pub use crate::diff::{excerpt, nearest, render as diff, tokens, visible};
pub use crate::files::{
    GOLDEN_SUFFIX, golden_of, read_if_present, remove_if_present, shell_word, stays_inside,
    write_atomically, write_from,
};
pub use crate::fixtures::InputGlob;
pub use crate::layout::GoldenRule;
pub use crate::line_ends::to_lf;
pub use crate::mask::unmatched_masks;
pub use crate::pending::Pending;
pub use crate::process::{
    Captured, Finished, LINGER, Limits, ProcessGroup, Spawner, capture, describe_status, exit_code,
    spawn_in_turn,
};
pub use crate::protocol::Provenance;
pub use late_edits::LateEdits;
pub use outdated::CheckedSources;

/// The declared secrets of this process.
pub mod secrets {
    pub use crate::secrets::{REDACTED, any_declared, declare, find, hide, hide_text, is_in};
}

/// All that passes between a test binary and the tool.
pub mod protocol {
    pub use crate::protocol::*;
}
