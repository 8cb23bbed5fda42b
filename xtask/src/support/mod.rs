//! Plumbing that knows nothing of projects, tests or coverage.

pub mod digest;
pub mod exit;
pub mod memory;
pub mod open_files;
pub mod parallel;
pub mod paths;
pub mod redact;
pub mod streamed;
pub mod subprocess;
pub mod terminal;
pub mod ui;
pub mod units;
