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

/// The tool takes this machine for an aarch64 one, since rustc says so and compiles all for that, and qemu runs it.
#[test]
#[cfg(target_os = "linux")]
#[ignore = "scripts/check-aarch64 runs it, with a toolchain for that target in AARCH64_RUST"]
fn the_hooks_work_on_aarch64_linux() {
    const TARGET: &str = "aarch64-unknown-linux-gnu";
    const QEMU: [&str; 3] = ["qemu-aarch64", "-L", "/usr/aarch64-linux-gnu"];
    let toolchain = std::path::PathBuf::from(std::env::var("AARCH64_RUST").unwrap());
    let sample = crate::linking::project_with_a_loop();
    let real = toolchain.join("bin/rustc");
    let rustc = sample.script(
        "rustc",
        &format!(
            r#"case " $* " in
                " -vV ") {real:?} -vV | sed 's/^host: .*/host: {TARGET}/' ;;
                *" --target "*) exec {real:?} "$@" ;;
                *) exec {real:?} --target {TARGET} "$@" ;;
            esac"#
        ),
    );
    let config = format!("[target.{TARGET}]\nlinker = 'aarch64-linux-gnu-gcc'\nrunner = {QEMU:?}");
    sample.write(".cargo/config.toml", format!("build.rustc = {rustc:?}\n{config}"));
    let mut coverage = sample.tool("coverage --test it");
    for outer in ["RUSTC", "LLVM_COV", "LLVM_PROFDATA", "LD_LIBRARY_PATH"] {
        coverage.env_remove(outer);
    }
    let path = std::env::var_os("PATH").unwrap();
    let path = std::env::split_paths(&path).chain([toolchain.join("bin")]);
    run(coverage.env("PATH", std::env::join_paths(path).unwrap())).exits(0).never_says("warning");
    assert_eq!(sample.json("why src/lib.rs:3")["tests"], json!(["each::cases/2.in", "t2"]));

    // The tool forks no binary that has a runner, so this asks the hook itself for one test.
    let named = |folder: &str, is_wanted: fn(&str) -> bool| {
        let entries = walkdir::WalkDir::new(sample.root.join(folder)).into_iter().flatten();
        entries
            .filter(|entry| entry.file_type().is_file())
            .find(|entry| is_wanted(entry.file_name().to_str().unwrap()))
            .map(walkdir::DirEntry::into_path)
            .unwrap()
    };
    let binary = named("target", |name| name.starts_with("it-") && !name.contains('.'));
    sample.write("forked/stdout", "");
    sample.write("request", "forked/stdout\0/dev/null\0forked\0t2\0");
    let mut server = sample.command(QEMU[0]);
    server.args(&QEMU[1..]).arg(binary).args(["--exact", "none"]).env("GOLDCOV_FORK_SERVER", "1");
    run(server.stdin(std::fs::File::open(sample.root.join("request")).unwrap())).exits(0);
    assert!(sample.read("forked/stdout").contains("test t2 ... ok"));
    let counters = named("forked", |name| name.ends_with(".counters"));
    // More than the one word that says how many counters there are.
    assert!(counters.metadata().unwrap().len() > 8);
}
