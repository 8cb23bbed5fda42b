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

mod analysis;
mod base;
mod cli;
mod collect;
mod exec;
mod forge;
mod init;
mod model;
mod output;
mod review;
mod suggest;
#[doc(hidden)]
pub mod suites;
mod support;
mod syntax;
mod verify;
mod workspace;

use std::ffi::OsString;
use std::process::ExitCode;

use clap::Parser;

use cli::stdout::print_failure;
use support::exit::Exit;
use support::ui;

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
    if let Ok(job) = std::env::var(collect::measure::doctests::JOB_VAR) {
        return collect::measure::doctests::run_doctest(&job).unwrap_or_else(|error| {
            ui::error(format_args!("{error:#}"));
            ExitCode::FAILURE
        });
    }
    let args: Vec<_> = args.collect();
    let result = if std::env::var_os(exec::launch::RUNNER_VAR).is_some() {
        exec::launch::report_launch().map(|()| Exit::Done)
    } else if let Ok(setting) = std::env::var(verify::doctests::KEEP_VAR) {
        verify::doctests::keep_doctest(&setting).map(|()| Exit::Done)
    } else {
        match cli::args::Cli::try_parse_from(
            std::iter::once("cargo-goldcov".into()).chain(args.clone()),
        ) {
            Ok(cli) => {
                support::terminal::allow_background_use();
                cli::commands::dispatch(cli)
            }
            Err(usage) => {
                // With the stream closed there is nobody to tell.
                let _ = usage.print();
                if !usage.use_stderr() {
                    return ExitCode::SUCCESS;
                }
                print_failure(
                    &args,
                    usage.to_string().trim_start_matches("error: ").trim_end(),
                    Exit::BadInput,
                );
                Ok(Exit::BadInput)
            }
        }
    };
    let exit = result.unwrap_or_else(|error| {
        ui::error(format_args!("{error:#}"));
        print_failure(&args, &format!("{error:#}"), Exit::of(&error));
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
