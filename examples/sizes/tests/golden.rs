fn main() -> std::process::ExitCode {
    goldcov::run([goldcov::Suite::text("sizes", "testdata/sizes/*.txt", sizes::render)])
}
