//! Golden files: how they changed, which wait for review, and which have lost their tests.

pub mod evidence;
pub mod findings;
pub mod insta;
pub mod orphans;
pub mod pending;
pub mod queue;
pub mod status;
pub mod suggestions;
mod update_command;
