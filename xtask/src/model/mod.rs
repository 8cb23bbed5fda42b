//! Plain data: places in source text, what a run measured, and the results that reports show.

pub mod report;
pub mod run;
pub mod span;
