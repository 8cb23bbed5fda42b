//! Turning results into text. The terminal, Markdown and HTML share their sentences, so they cannot disagree.

pub mod annotations;
pub mod cobertura;
pub mod comment;
pub mod delta;
mod doc;
pub mod gaps;
pub mod golden_edits;
pub mod html;
pub mod init;
pub mod lcov;
mod left_out;
mod markdown;
pub mod mutants;
pub mod notices;
pub mod review;
#[cfg(test)]
mod round_trip_tests;
pub mod search;
pub mod status;
mod suggestion;
pub mod summary;
pub mod tables;
mod terminal;
pub mod tried;
pub mod verdict;
pub mod why;

pub use doc::{Detail, Doc, Line, Table};
pub use markdown::Links;
