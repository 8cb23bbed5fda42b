//! Turning results into text. Nothing here computes a figure, so each is the same in every output.

pub mod annotations;
pub mod cobertura;
pub mod comment;
pub mod delta;
mod doc;
pub mod edits;
pub mod gaps;
pub mod html;
pub mod init;
pub mod lcov;
mod markdown;
pub mod review;
pub mod search;
pub mod summary;
pub mod survey;
mod terminal;
pub mod tried;
pub mod why;

pub use doc::{Doc, Line, Table};
pub use markdown::Links;
