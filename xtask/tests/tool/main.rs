//! The tool, run as its users run it: on real projects, with real cargo, LLVM and git.

mod bad_input;
mod example;
mod gaps;
mod import;
mod measuring;
mod sample;
