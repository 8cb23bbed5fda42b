//! The `cargo goldcov` command.

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> std::process::ExitCode {
    cargo_goldcov::run(std::env::args_os().skip(1))
}
