//! The command line, as command cases.

fn main() -> std::process::ExitCode {
    goldcov::run([goldcov::Suite::commands("cli", "testdata/cli/*.toml")])
}
