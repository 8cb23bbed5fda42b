//! Projects as they really are, and runs that are shared among machines.

use serde_json::json;

use crate::sample::{Sample, TOOL, column, commit, committed, manifest, only, run};

const HALF: &str = "pub fn ran() {}\npub fn idle() {}\n";
const TEST: &str = "#[test] fn t() { sample::ran() }";

#[cfg(unix)]
#[test]
fn an_odd_path_behind_a_link_and_a_target_folder_elsewhere() {
    let mut sample = Sample::folder(&[]);
    let outer = sample.root.clone();
    sample.root.push("é 日本 a%2Fb");
    [("Cargo.toml", &*manifest("sample", "")), ("src/lib.rs", HALF), ("tests/it.rs", TEST)]
        .iter()
        .for_each(|(path, text)| sample.write(path, text));
    std::os::unix::fs::symlink(&sample.root, outer.join("link")).unwrap();
    let tool = sample.root.join("goldcov-here");
    run(sample.command("cp").arg(TOOL).arg(&tool)).exits(0);
    for target in [sample.root.join("target"), outer.join("other target")] {
        let mut command = sample.command(tool.to_str().unwrap());
        command.args(["coverage", "--manifest-path", "link/Cargo.toml"]);
        // The default linker there cannot write to a path with a `%`.
        command.envs(
            cfg!(all(target_os = "linux", target_arch = "x86_64"))
                .then_some(("RUSTFLAGS", "-Clinker-features=-lld")),
        );
        run(command.current_dir(&outer).env("CARGO_TARGET_DIR", &target)).exits(0);
        assert_eq!(sample.lines("src/lib.rs"), [(1, 1), (2, 0)].into());
        // The user's own builds stay free of instrumentation.
        assert!(target.join("goldcov/build/debug").is_dir() && !target.join("debug").exists());
    }
    assert_eq!(
        run(sample.tool("why lib.rs:1 --format json").current_dir(outer.join("link/src")))
            .exits(0)
            .json()["file"],
        "src/lib.rs"
    );
}

#[cfg(unix)]
#[test]
fn the_flags_environment_and_runner_of_the_user_apply() {
    let test = r#"#[test] fn t() {
        assert_eq!([std::env::var("VIA"), std::env::var("FROM_CONFIG"), std::env::var("FROM_BUILD")].map(Result::unwrap), ["runner", "a", "b"]);
        assert!(std::path::Path::new("Cargo.toml").exists());
        #[cfg(custom)] sample::ran();
    }"#;
    let sample = Sample::package(&[
        ("src/lib.rs", HALF),
        ("tests/it.rs", test),
        ("build.rs", "fn main() { println!(\"cargo::rustc-env=FROM_BUILD=b\") }"),
    ]);
    let runner = sample.script("run", "[ \"$1\" = flag ] || exit 9; shift; VIA=runner exec \"$@\"");
    let host =
        run(std::process::Command::new("rustc").arg("--print=host-tuple")).stdout.trim().to_owned();
    let variable = format!("CARGO_TARGET_{}_RUNNER", host.to_uppercase().replace('-', "_"));
    let as_text = format!("[target.{host}]\nrunner = \"./run flag\"");
    for config in [
        as_text.clone(),
        as_text.replace("\"./run flag\"", "[\"./run\", \"flag\"]"),
        "[target.'cfg(unix)']\nrunner = \"./run flag\"".to_owned(),
        String::new(),
    ] {
        sample.write(".cargo/config.toml", format!("[env]\nFROM_CONFIG = \"a\"\n{config}"));
        run(sample
            .tool("coverage")
            .env("RUSTFLAGS", "--cfg custom")
            .envs(config.is_empty().then(|| (&variable, format!("{runner} flag")))))
        .exits(0);
        assert_eq!(sample.lines("src/lib.rs"), [(1, 1), (2, 0)].into(), "{config}");
    }
}

#[test]
fn proc_macros_generated_code_and_includes() {
    let build = r#"fn main() { std::fs::write(std::env::var("OUT_DIR").unwrap() + "/made.rs", "pub fn made() {}").unwrap() }"#;
    let macros = "use proc_macro::TokenStream;\n#[proc_macro]\npub fn same(input: TokenStream) -> TokenStream {\n    if input.is_empty() {\n        return \"0\".parse().unwrap();\n    }\n    input\n}\n";
    let library = "include!(concat!(env!(\"OUT_DIR\"), \"/made.rs\"));\ninclude!(\"part.inc\");\npub fn one() -> u8 { macros::same!(1) }\n#[test] fn t() { made(); part(1); one(); }\n";
    let sample = Sample::package(&[
        ("build.rs", build),
        ("src/lib.rs", library),
        (
            "src/part.inc",
            "pub fn part(n: u8) -> u8 {\n    if n > 5 {\n        return 0;\n    }\n    n\n}\n",
        ),
        ("macros/src/lib.rs", macros),
    ]);
    sample.write("macros/Cargo.toml", manifest("macros", "[lib]\nproc-macro = true"));
    sample.write(
        "Cargo.toml",
        manifest("sample", "[dependencies]\nmacros = { path = \"macros\" }\n[workspace]"),
    );
    for _ in 0..2 {
        let report = sample.json("coverage");
        assert_eq!(
            column(&report["files"], "file"),
            json!(["macros/src/lib.rs", "src/lib.rs", "src/part.inc"])
        );
        assert_eq!(
            (
                &only(&report["gaps"], "function", "same")["guard"],
                &only(&report["gaps"], "function", "part")["guard"]
            ),
            (&json!("input.is_empty()"), &json!("n > 5"))
        );
        assert_eq!(
            sample.json("why macros/src/lib.rs:7")["tests"],
            json!(["(proc macros at compile time)"])
        );
    }
}

#[test]
fn a_member_that_names_its_workspace_is_measured_from_that_root() {
    let sample = Sample::folder(&[
        ("root/Cargo.toml", "[workspace]\nmembers = [\"../member\"]\nresolver = \"3\""),
        ("member/Cargo.toml", &manifest("member", "workspace = \"../root\"")),
        ("member/src/lib.rs", "#[test] fn t() {}"),
    ]);
    sample.run("coverage --manifest-path member/Cargo.toml").exits(0);
    assert!(sample.exists("root/reports/coverage.json") && !sample.exists("member/reports"));
}

#[test]
fn a_manifest_that_cargo_refuses_is_named() {
    for manifest in ["[package", "[package]\nname = 1"] {
        let sample = Sample::folder(&[("Cargo.toml", manifest)]);
        sample.run("coverage").exits(2).says("cannot read").says("Cargo.toml");
    }
}

#[test]
fn another_harness_runs_once_and_whole() {
    let own = "fn main() { assert_eq!(std::env::args().count(), 1); std::fs::File::create_new(\"ran\").unwrap(); sample::ran() }";
    let sample = Sample::package(&[
        ("src/lib.rs", HALF),
        ("tests/own.rs", own),
        ("goldcov.toml", "golden-tests = [\"own\"]"),
    ]);
    sample.write("Cargo.toml", manifest("sample", "[[test]]\nname = \"own\"\nharness = false"));
    assert_eq!(column(&sample.json("coverage")["fixtures"], "name"), json!(["sample/tests/own"]));
    assert_eq!(sample.lines("src/lib.rs"), [(1, 1), (2, 0)].into());
}

#[test]
fn shards_merge_into_the_whole_run_and_nothing_less_does() {
    let files = [
        ("src/lib.rs", include_str!("../../testdata/gaps/constructs.rs")),
        ("tests/it.rs", "#[test] fn unit() { sample::ranges(500); }"),
        ("goldcov.toml", "golden-tests = [\"golden::*\"]"),
    ];
    let sample = committed(Sample::package(&files));
    sample.run("coverage").exits(0);
    let whole = sample.read("reports/coverage.json");
    let share =
        |index| sample.json(&format!("coverage --partition {index}/3 --out target/{index}"));
    assert_eq!([1, 2, 3].map(|index| share(index)["tests"]["total"].clone()), [2, 2, 1]);
    let merge = |shares: &[u8]| {
        sample.run(&shares.iter().fold("coverage".to_owned(), |all, index| {
            format!("{all} --from target/{index}/coverage.json")
        }))
    };
    merge(&[3, 1, 2]).exits(0);
    assert_eq!(sample.read("reports/coverage.json"), whole);

    merge(&[1, 3]).exits(2).says("shard 2/3 is missing");
    merge(&[1, 2, 3, 3]).exits(2).says("are both shard 3/3");
    commit(&sample);
    assert_eq!(share(2)["partial"], true);
    merge(&[1, 2, 3]).exits(2).says("merge runs of one commit");
}

#[test]
fn a_run_saved_in_format_1_opens_whole() {
    let saved = include_str!("../../testdata/formats/coverage-1.json");
    let sample = Sample::folder(&[("old/coverage.json", saved)]);
    assert_eq!(sample.json("gaps --out old")["gaps"][0]["candidates"], json!(["sizes::mib.txt"]));
    assert_eq!(sample.json("why src/lib.rs:10 --out old")["tests"], json!(["sizes::mib.txt"]));
    sample.run("coverage --from old/coverage.json").exits(0);
    let [then, mut now] = [saved, &sample.read("reports/coverage.json")]
        .map(|text| serde_json::from_str::<serde_json::Value>(text).unwrap());
    // A key that rows have gained since, from what the run already had.
    for row in now["fixtures"].as_array_mut().unwrap() {
        let goldens = row.as_object_mut().unwrap().remove("goldens").unwrap();
        assert_eq!(goldens, json!([format!("{}.golden", row["input"].as_str().unwrap())]));
    }
    assert!(
        ["run", "totals", "files", "functions", "fixtures"].iter().all(|key| then[key] == now[key])
    );
}

#[test]
fn the_reports_stay_out_of_git_and_so_start_no_build_script() {
    let files = [
        ("src/lib.rs", HALF),
        ("build.rs", "fn main() {}"),
        (".gitignore", "/target\n/Cargo.lock"),
    ];
    let sample = Sample::package(&files);
    ["init", "add --all", "commit -m first"].iter().for_each(|step| drop(sample.git(step)));
    sample.run("coverage").exits(0).says("Compiling");
    sample.run("coverage").exits(0).never_says("Compiling");
    assert_eq!(sample.git("status --short"), "");

    sample.write("reports/mine.md", "");
    sample.run("coverage --out published").exits(0);
    let untracked = sample.git("ls-files --others --exclude-standard");
    assert!(untracked.contains("reports/mine.md") && untracked.contains("published/lcov.info"));
}

#[cfg(unix)]
#[test]
fn llvm_from_the_system_serves_a_toolchain_that_has_none() {
    let sample = Sample::package(&[("src/lib.rs", HALF), ("tests/it.rs", TEST)]);
    let [(_, cov), _] = crate::sample::llvm_tools();
    let tools = cov.parent().unwrap();
    let rustc = sample.script(
        "rustc",
        r#"case "$*" in --print?target-libdir) echo "$PWD/none/lib" ;; *) exec rustc "$@" ;; esac"#,
    );
    let path = format!("{}:{}", tools.display(), std::env::var("PATH").unwrap());
    let env = [("RUSTC", rustc.as_str()), ("PATH", &path), ("CARGO_LLVM_COV_SETUP", "no")];
    run(sample.tool("coverage").envs(env)).exits(0);
    assert_eq!(sample.lines("src/lib.rs"), [(1, 1), (2, 0)].into());
}

#[test]
fn tests_of_one_name_in_two_binaries_stay_apart_when_their_runs_are_merged() {
    let sample = Sample::package(&[
        ("src/lib.rs", "pub fn a() {}\npub fn b() {}\n#[test] fn t() { a() }"),
        ("tests/it.rs", "#[test] fn t() { sample::b() }"),
    ]);
    sample.run("coverage --lib --out target/a").exits(0);
    sample.run("coverage --test it --out target/b").exits(0);
    sample.run("coverage --from target/a/coverage.json --from target/b/coverage.json").exits(0);
    assert_eq!(
        sample.json("why src/lib.rs:2")["tests"],
        serde_json::json!(["t (sample/tests/it)"])
    );
}
