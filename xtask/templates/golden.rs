//! One test for each file in testdata/main. `UPDATE_GOLDEN=1 cargo test` writes the goldens.

// For a program, add `goldcov::Suite::commands("cli", "testdata/cli/*.toml")`, with case files
// such as `run = ["my-program", "--help"]`.
fn main() -> std::process::ExitCode {
    goldcov::run([goldcov::Suite::text("main", "testdata/main/*.txt", output)])
}

/// Call your own code here, and return what its golden should hold: text, bytes, or a `Result`.
fn output(input: &str) -> String {
    input.to_owned()
}
