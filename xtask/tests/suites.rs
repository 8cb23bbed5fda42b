//! goldcov's own golden suites.

use cargo_goldcov::suites;
use goldcov::Suite;

fn main() -> std::process::ExitCode {
    goldcov::run([
        Suite::commands("cli", "testdata/cli/*.toml"),
        Suite::text("syntax", "src/syntax/testdata/*.txt", suites::outline),
        Suite::text("mutations", "src/syntax/mutations/testdata/*.txt", suites::mutations),
        Suite::text("gaps", "src/analysis/gaps/testdata/*.txt", suites::gaps),
    ])
}
