//! Errors: the cause, the next step, the exit code, and nothing lost.

use crate::sample::{Sample, run};

const LCOV: &str = "SF:a.c\nDA:1,1\nend_of_record\n";

#[test]
fn a_compile_error_keeps_the_previous_reports() {
    let sample = Sample::package(&[("src/lib.rs", "pub fn f() {}")]);
    sample.run("coverage").exits(0).says("No test ran");
    let before = sample.read("reports/coverage.json");
    sample.write("src/lib.rs", "pub fn f() { missing() }");
    assert_eq!(
        sample
            .run("coverage")
            .exits(3)
            .says("cannot find function `missing`")
            .says("the build failed")
            .stdout,
        ""
    );
    assert_eq!(sample.read("reports/coverage.json"), before);
}

#[test]
fn a_bad_manifest_is_bad_input_and_a_missing_cargo_is_a_tools_failure() {
    let sample = Sample::package(&[("src/lib.rs", "")]);
    run(sample.tool("coverage").env("CARGO", "no-such-cargo"))
        .exits(3)
        .says("cannot run `no-such-cargo metadata`");
    sample.write("Cargo.toml", "[workspace]\nmembers = ['absent']\n");
    sample.run("coverage").exits(2).says("cannot read").says("absent");
}

#[test]
fn a_bad_configuration_names_the_file_and_the_place() {
    let cases = [
        ("\nexlude = []", "unknown field `exlude`, expected one of `exclude`"),
        ("\nexclude = [\"a[\"]", "error parsing glob 'a['"),
        ("\ntimeout = \"soon\"", "write it as \"90s\""),
    ];
    for (text, message) in cases {
        let sample = Sample::folder(&[("goldcov.toml", text), ("in.info", LCOV)]);
        sample
            .run("coverage --from in.info")
            .exits(2)
            .says("goldcov.toml")
            .says("line 2")
            .says(message);
    }
}

#[test]
fn only_files_that_goldcov_wrote_are_replaced() {
    let sample = Sample::folder(&[
        ("in.info", LCOV),
        ("reports/lcov.info", "mine"),
        ("out/notes.txt", "kept"),
    ]);
    sample.run("coverage --from in.info").exits(2).says("was not written by goldcov").says("--out");
    assert_eq!(sample.read("reports/lcov.info"), "mine");
    for _ in 0..2 {
        sample.run("coverage --from in.info --out out").exits(0);
    }
    sample.run("coverage --from out/lcov.info --out out").exits(2).says("is an input of this run");
    sample.write("out/lcov.info", "edited");
    sample.run("coverage --from in.info --out out").exits(2).says("has been edited");
    assert_eq!(
        (sample.read("out/notes.txt"), sample.read("out/lcov.info")),
        ("kept".into(), "edited".into())
    );
}

#[cfg(unix)]
#[test]
fn a_missing_tool_gives_the_command_and_installs_nothing() {
    let sample = Sample::package(&[("src/lib.rs", "")]);
    // Cargo finds subcommands on PATH and in its home, and here neither has any.
    let toolchain = std::path::Path::new(env!("CARGO")).parent().unwrap();
    let bare = run(sample
        .tool("coverage")
        .env("PATH", toolchain)
        .env("CARGO_HOME", sample.root.join("home")));
    bare.exits(3)
        .says("cargo install cargo-llvm-cov --locked")
        .says("cargo goldcov coverage --setup");
    assert!(!sample.exists("home/bin") && !sample.exists("reports"));

    let old = sample.script("bin/llvm-cov", "echo 'LLVM version 14.0.6'");
    run(sample.tool("coverage").env("LLVM_COV", old)).exits(3).says("is of LLVM 14, but rustc has");
    run(sample.tool("coverage").env("LLVM_COV", "/no/such/tool"))
        .exits(3)
        .says("LLVM_COV names /no/such/tool");
}

#[test]
fn a_command_says_what_it_lacks() {
    let sample = Sample::folder(&[("in.info", LCOV)]);
    sample.run("coverage").exits(2).says("there is no Cargo.toml");
    sample.run("gaps").exits(2).says("Run `cargo goldcov coverage` first");
    sample.run("coverage --from in.info").exits(0);
    sample.run("gaps b.c").exits(2).says("the run has no code in b.c");
    sample.run("why nobody").exits(2).says("the run has no test `nobody`");
}

#[cfg(unix)]
#[test]
fn a_configuration_that_is_a_broken_link_is_not_taken_for_none() {
    let sample = Sample::folder(&[]);
    std::os::unix::fs::symlink("elsewhere.toml", sample.root.join("goldcov.toml")).unwrap();
    sample.run("gaps").exits(2).says("cannot read").says("goldcov.toml");
}
