//! The goldcov tool, which `cargo goldcov` and `cargo xtask` run.
//!
//! A project that has an xtask of its own can hand some of its commands to [`run`]:
//!
//! ```no_run
//! fn main() -> std::process::ExitCode {
//!     match std::env::args().nth(1).as_deref() {
//!         Some("dist") => todo!("the project's own tasks"),
//!         _ => cargo_goldcov::run(std::env::args_os().skip(1)),
//!     }
//! }
//! ```

mod base;
mod cli;
mod commands;
mod config;
mod delta;
mod events;
mod exclusions;
mod exit;
mod figures;
mod forge;
mod gaps;
mod git;
mod goldens;
mod import;
mod init;
mod libtest;
mod measure;
mod out_folder;
mod parallel;
mod paths;
mod plain_test;
mod project;
#[cfg(test)]
mod properties;
mod redact;
mod render;
mod report;
mod run;
mod saved;
mod sources;
mod span;
mod subprocess;
mod suggest;
mod syntax;
mod target_folder;
mod terminal;
mod ui;
mod units;
mod why;
mod work_folder;

use std::ffi::OsString;
use std::process::ExitCode;

use clap::Parser;

use exit::Exit;

/// Runs a command, given the arguments after the program's name, and returns its exit code.
///
/// While it measures, goldcov has cargo start this program again, with the same first arguments and
/// others after them. That call must reach this function too.
pub fn run(args: impl IntoIterator<Item = impl Into<OsString>>) -> ExitCode {
    let mut args = args.into_iter().map(Into::into).peekable();
    // Cargo passes a subcommand its own name, and sets the variable only for `cargo run`.
    if args.next_if(|first: &OsString| first == "goldcov").is_none()
        && std::env::var_os("CARGO_MANIFEST_DIR").is_some()
    {
        ui::set_invocation("cargo xtask");
    }
    let result = if std::env::var_os(measure::RUNNER_VAR).is_some() {
        measure::report_launch().map(|()| Exit::Done)
    } else {
        match cli::Cli::try_parse_from(std::iter::once("cargo-goldcov".into()).chain(args)) {
            Ok(cli) => {
                terminal::allow_background_use();
                commands::dispatch(cli)
            }
            Err(usage) => {
                // With the stream closed there is nobody to tell.
                let _ = usage.print();
                Ok(if usage.use_stderr() { Exit::BadInput } else { Exit::Done })
            }
        }
    };
    let exit = result.unwrap_or_else(|error| {
        ui::error(format_args!("{error:#}"));
        Exit::of(&error)
    });
    ExitCode::from(exit as u8)
}

/// Property tests are the same on every run, and quick.
#[cfg(test)]
fn seeded() -> proptest::test_runner::Config {
    use proptest::test_runner::{Config, RngSeed};
    Config {
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        cases: 200,
        ..Config::default()
    }
}
