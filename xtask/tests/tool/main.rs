//! The tool, run as its users run it: on real projects, with real cargo, LLVM and git.

mod bad_input;
#[cfg(unix)]
mod command_cases;
mod example;
mod gaps;
mod harness;
mod import;
mod measuring;
mod reviewing;
mod sample;
