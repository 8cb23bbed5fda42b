//! Turning results into text. Nothing here computes a figure, so each is the same in every output.

pub mod annotations;
pub mod cobertura;
pub mod comment;
pub mod delta;
mod doc;
pub mod edits;
pub mod gaps;
pub mod html;
pub mod lcov;
mod markdown;
pub mod search;
pub mod summary;
mod terminal;
mod units;

pub use doc::{Doc, Line, Table};
pub use markdown::Links;
pub use units::{HumanBytes, Percent, Points, count};
