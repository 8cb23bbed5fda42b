//! The answers of `why`.

use camino::Utf8PathBuf;
use serde::Serialize;

#[derive(Serialize)]
pub struct LineAnswer {
    pub file: Utf8PathBuf,
    pub line: u32,
    /// `None` where the line has no code.
    pub count: Option<u64>,
    /// By name.
    pub tests: Vec<String>,
    /// Those of the tests that are golden.
    pub golden: Vec<String>,
    /// The tests' input files.
    pub inputs: Vec<Utf8PathBuf>,
}

#[derive(Serialize)]
pub struct TestAnswer {
    pub test: String,
    pub golden: bool,
    pub regions: u64,
    /// The code that no other test runs.
    pub alone: Vec<Stretch>,
}

/// Consecutive regions of one function.
#[derive(Serialize)]
pub struct Stretch {
    pub file: Utf8PathBuf,
    pub line: u32,
    pub end_line: u32,
    pub function: Option<String>,
    pub regions: u64,
}
