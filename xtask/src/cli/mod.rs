//! The command line: its arguments, and what each command reads, calls and prints.

pub mod args;
pub mod commands;
pub mod comparison;
pub mod context;
pub mod edit_suggestion;
mod focus;
mod interrupt;
mod path_filter;
pub mod review_dialogue;
pub mod search_setup;
pub mod stdout;
pub mod write_reports;
