//! Other versions of Rust than the one that runs these tests.

use serde_json::json;

use crate::sample::{Sample, run};

#[test]
fn the_target_folders_are_tagged_as_caches() {
    let sample = Sample::package(&[("src/lib.rs", "#[test] fn t() {}")]);
    sample.run("coverage").exits(0);
    // From 1.97 on, `cargo clean --target-dir` refuses a folder that lacks this.
    for folder in ["target", "target/goldcov/build"] {
        assert!(
            sample
                .read(&format!("{folder}/CACHEDIR.TAG"))
                .starts_with("Signature: 8a477f597d28d172789f06886806bc55")
        );
    }
}

#[test]
#[ignore = "scripts/check-oldest-rust runs it, with that toolchain in OLDEST_RUST"]
fn a_project_that_pins_the_oldest_rust_is_tested_measured_and_searched() {
    let toolchain = std::path::PathBuf::from(std::env::var("OLDEST_RUST").unwrap());
    let library = "pub fn f(text: &str) -> &'static str {\n    if text == \"rare\" {\n        return \"found\";\n    }\n    \"plain\"\n}\n";
    let suites =
        r#"Suite::text("s", "in/*.txt", pinned::f), Suite::commands("cli", "cases/*.toml")"#;
    let files = [
        ("src/lib.rs", library),
        ("src/main.rs", "fn main() {\n    println!(\"{}\", pinned::f(\"\"));\n}\n"),
        ("in/a.txt", "a"),
        ("cases/direct.toml", "run = ['pinned']"),
        ("cases/piped.toml", "run = ['sh', '-c', 'pinned | cat']"),
        ("rust-toolchain.toml", &format!("[toolchain]\npath = {toolchain:?}")),
    ];
    let sample = Sample::with_harness("pinned", suites, &files);
    sample.remove("Cargo.lock");
    let pinned = |program: &str, arguments: &str| {
        let mut command = sample.command(program);
        let path = std::env::var_os("PATH").unwrap();
        // Last, so that rustup chooses the compiler, and only LLVM's tools are found there.
        let path =
            std::env::join_paths(std::env::split_paths(&path).chain([toolchain.join("bin")]))
                .unwrap();
        for outer in ["CARGO", "RUSTUP_TOOLCHAIN", "LLVM_COV", "LLVM_PROFDATA", "LD_LIBRARY_PATH"] {
            command.env_remove(outer);
        }
        command.env(
            "CARGO_TARGET_DIR",
            std::path::Path::new(env!("CARGO_TARGET_TMPDIR")).join("oldest"),
        );
        run(command.env("PATH", path).args(arguments.split(' ')))
    };
    let tool = |arguments: &str| pinned(crate::sample::TOOL, arguments).never_says("warning");
    pinned("cargo", "--version").says("cargo 1.85.");

    pinned("cargo", "test --test golden").exits(101).says("0 passed; 3 failed");
    tool("accept --all").exits(0).says("Accepted 3 goldens");
    assert_eq!(sample.read("cases/piped.toml.golden"), "status: 0\n--- stdout\n| plain\n");
    tool("verify src/lib.rs:5").exits(0).says("1 mutant: 0 missed, 1 caught");
    let report = tool("coverage --format json").exits(0).json();
    assert_eq!(
        (&report["tests"]["golden"], &report["gaps"][0]["guard"]),
        (&json!(3), &json!("text == \"rare\""))
    );
    assert_eq!(
        tool("why src/main.rs:2 --format json").json()["tests"],
        json!(["cli::direct.toml", "cli::piped.toml"])
    );
    assert_eq!(
        tool("suggest --seed 1 --runs 200 --format json").exits(0).json()["suggestions"][0]["input"],
        "rare"
    );
    tool("accept --suggestions").exits(0);
    tool("test").exits(0);
}
