//! Golden files: how they changed, which wait for review, and which have lost their tests.

pub mod edits;
pub mod orphans;
pub mod pending;
pub mod queue;
pub mod revision;
pub mod suggestions;
pub mod survey;
