//! Fixtures inside a test that loops over files.
//!
//! A hook logs each file of the project that the test opens, with the coverage up to then. From that,
//! `pairing` tells inputs from goldens, and `turns` cuts the test's coverage between them.

mod open_log;
mod pairing;
mod turns;

pub use open_log::{LOG_FILE, Opens, read_opens};
pub use pairing::{Case, FileRules, Pairing, pair};
pub use turns::{Uncut, cut};
