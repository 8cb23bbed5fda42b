//! What can be computed from runs and sources. Nothing here does I/O.

pub mod delta;
pub mod gaps;
pub mod golden_edits;
pub mod revision;
pub mod summary;
pub mod why;
pub mod word_edits;
