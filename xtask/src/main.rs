//! The `cargo goldcov` command.

fn main() -> std::process::ExitCode {
    cargo_goldcov::run(std::env::args_os().skip(1))
}
