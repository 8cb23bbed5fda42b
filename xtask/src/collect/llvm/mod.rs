//! LLVM's tools, compiler flags and file formats.

pub mod decoder;
pub mod export;
pub mod formula;
mod hooks;
pub mod instrument;
pub mod live_counters;
pub mod macro_profiles;
pub mod mapping;
pub mod profile;
mod show_env;
pub mod source_names;
pub mod tools;
