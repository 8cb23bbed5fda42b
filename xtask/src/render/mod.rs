//! Turning results into text. Nothing here computes a figure, so each is the same in every output.

mod doc;
pub mod edits;
pub mod gaps;
pub mod lcov;
mod markdown;
pub mod summary;
mod terminal;
mod units;

pub use doc::{Doc, Line, Table};
pub use units::{HumanBytes, Percent, count};
