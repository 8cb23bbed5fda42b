//! Which code counts, and which test ran it.

use serde_json::json;

use crate::sample::{Sample, column, lcov_lines, llvm_tools, manifest, only, run};

const SIGN: &str = "pub fn sign(n: i32) -> &'static str {\n    if n < 0 {\n        \"minus\"\n    } else {\n        \"plus\"\n    }\n}\n";

#[test]
fn deleting_the_only_test_uncovers_its_function() {
    let sample = Sample::package(&[
        ("src/lib.rs", "pub fn f() {}\npub fn g() {}\n"),
        ("tests/f.rs", "#[test] fn f() { sample::f() }"),
        ("tests/g.rs", "#[test] fn g() { sample::g() }"),
    ]);
    assert_eq!(sample.json("coverage")["totals"]["lines"]["covered"], 2);
    sample.remove("tests/f.rs");
    assert_eq!(column(&sample.json("coverage")["gaps"], "function"), json!(["f"]));
    assert_eq!(sample.lines("src/lib.rs"), [(1, 0), (2, 1)].into());
}

#[test]
fn only_product_code_counts() {
    let library = r#"pub fn untested(n: u8) -> u8 {
    let doubled = n * 2;
    doubled + 1
}
#[cfg(test)]
mod inline {
    #[test]
    fn t() {
        super::helper();
        super::checks::nested::deep();
        super::Thing.probe();
    }
}
#[cfg(all(test, not(miri)))]
fn helper() {}
#[cfg(test)]
#[path = "elsewhere/mod.rs"]
mod checks;
mod self_marked;
pub mod generated;
pub struct Thing;
impl Thing {
    #[cfg(test)]
    fn probe(&self) {}
}
#[test]
fn bare() {}
"#;
    let sample = Sample::package(&[
        ("src/lib.rs", library),
        ("src/elsewhere/mod.rs", "pub mod nested;"),
        ("src/elsewhere/nested.rs", "pub fn deep() {}"),
        ("src/self_marked.rs", "#![cfg(test)]\n#[test] fn t() { help() }\nfn help() {}"),
        ("src/generated/mod.rs", "pub fn table() {}"),
        ("tests/it.rs", "mod common;\n#[test] fn t() { common::help() }"),
        ("tests/common/mod.rs", "pub fn help() {}"),
        ("examples/show.rs", "fn main() {}"),
        ("benches/time.rs", "fn main() {}"),
        ("build.rs", "fn main() {}"),
        ("goldcov.toml", "\u{feff}\r\nexclude = [\"src/generated\"]\r\n"),
    ]);
    let report = sample.json("coverage --all-targets");
    assert_eq!(report["totals"]["lines"], json!({ "total": 4, "covered": 0, "golden": 0 }));
    assert_eq!(column(&report["files"], "file"), json!(["src/lib.rs"]));
    let with_tests = column(&sample.json("coverage --include-tests")["files"], "file");
    assert_eq!(
        with_tests,
        json!([
            "src/elsewhere/nested.rs",
            "src/lib.rs",
            "src/self_marked.rs",
            "tests/common/mod.rs",
            "tests/it.rs"
        ])
    );
}

#[test]
fn arms_taken_by_different_binaries_and_instantiations_count_once() {
    let generic = "pub fn pick<T>(first: bool, a: T, b: T) -> T {\n    if first {\n        a\n    } else {\n        b\n    }\n}\n";
    let sample = Sample::package(&[
        (
            "src/lib.rs",
            &format!("{SIGN}{generic}#[test] fn unit() {{ sign(-1); pick(true, 1u8, 2); }}"),
        ),
        (
            "tests/it.rs",
            "#[test] fn outer() { sample::sign(1); sample::pick(false, \"a\", \"b\"); }",
        ),
    ]);
    let totals = sample.json("coverage")["totals"].take();
    assert_eq!(totals["regions"], json!({ "total": 10, "covered": 10, "golden": 0 }));
    assert_eq!(
        sample.lines("src/lib.rs"),
        [(1, 2), (2, 2), (3, 1), (5, 1), (7, 2), (8, 2), (9, 2), (10, 1), (12, 1), (14, 2)].into()
    );
    assert_eq!(sample.json("why src/lib.rs:10")["tests"], json!(["unit"]));
    assert_eq!(sample.json("why src/lib.rs:12")["tests"], json!(["outer"]));
}

#[test]
fn an_inlined_function_is_covered_whichever_binary_calls_it() {
    let sample = Sample::package(&[
        (
            "src/lib.rs",
            "#[inline(always)]\npub fn make() -> u8 { 1 }\npub fn other() -> u8 { 2 }\n",
        ),
        ("tests/a.rs", "#[test] fn a() { sample::other(); }"),
        ("tests/b.rs", "#[test] fn b() { sample::make(); }"),
    ]);
    sample.run("coverage").exits(0);
    assert_eq!(sample.lines("src/lib.rs"), [(2, 1), (3, 1)].into());
}

#[test]
fn lines_and_counts_equal_those_of_cargo_llvm_cov() {
    let sample =
        Sample::package(&[("src/lib.rs", include_str!("../../testdata/gaps/constructs.rs"))]);
    sample.run("coverage --include-tests").exits(0);
    let ours = sample.lines("src/lib.rs");
    let mut peer = sample.command(env!("CARGO"));
    let theirs = run(peer.args(["llvm-cov", "--lcov"]).envs(llvm_tools())).exits(0).stdout;
    assert!(ours.len() > 100);
    assert_eq!(ours, lcov_lines(&theirs, "src/lib.rs"));
}

#[test]
fn a_child_process_belongs_to_its_test_and_a_stranger_is_named() {
    let tests = r#"use std::process::Command;
#[test] fn runs_child() { assert!(Command::new(env!("CARGO_BIN_EXE_sample")).status().unwrap().success()); }
#[test] fn idle() {}
#[test] fn builds_elsewhere() {
    let folder = std::path::Path::new(env!("CARGO_MANIFEST_DIR"));
    std::fs::write(folder.join("other.rs"), "fn main() {}").unwrap();
    assert!(Command::new("rustc").args(["-Cinstrument-coverage", "other.rs"]).current_dir(folder).status().unwrap().success());
    assert!(Command::new(folder.join("other")).status().unwrap().success());
}"#;
    let sample = Sample::package(&[
        ("src/main.rs", "fn main() {\n    println!(\"hi\");\n}\n"),
        ("tests/it.rs", tests),
    ]);
    sample
        .run("coverage")
        .exits(0)
        .says("builds_elsewhere ran an instrumented program that this build did not make");
    assert_eq!(sample.json("why src/main.rs:2")["tests"], json!(["runs_child"]));
}

const GREETER: (&str, &str) = ("src/main.rs", "fn main() {\n    println!(\"hi\");\n}\n");

#[test]
fn a_test_that_runs_cargo_gets_this_build_and_leaves_the_users_alone() {
    let test = r#"#[test] fn t() { assert!(std::process::Command::new("cargo").arg("run").status().unwrap().success()) }"#;
    let sample = Sample::package(&[GREETER, ("tests/it.rs", test)]);
    assert_eq!(sample.json("coverage")["totals"]["lines"]["covered"], 3);
    assert!(!sample.exists("target/debug"));
    run(&mut sample.cargo("build")).exits(0);
    let built = sample.all_text("target/debug");
    assert_eq!(sample.json("coverage")["totals"]["lines"]["covered"], 3);
    assert!(sample.all_text("target/debug") == built);
}

#[test]
fn a_program_that_is_started_with_no_environment_counts_with_its_test() {
    let tests = r#"fn start(folder: &str) {
    assert!(std::process::Command::new(env!("CARGO_BIN_EXE_sample")).env_clear().current_dir(folder).status().unwrap().success());
}
#[test] fn a_idle() { std::thread::sleep(std::time::Duration::from_millis(200)) }
#[test] fn b_here() { start(".") }
#[test] fn c_elsewhere() { start(if cfg!(target_os = "linux") { "src" } else { "." }) }
#[test] fn d_idle() {}"#;
    let sample = Sample::package(&[GREETER, ("tests/it.rs", tests)]);
    sample.run("coverage --jobs 2").exits(0);
    let why = sample.json("why src/main.rs:2");
    assert_eq!((&why["tests"], &why["count"]), (&json!(["b_here", "c_elsewhere"]), &json!(2)));
    let files = walkdir::WalkDir::new(&sample.root).into_iter().flatten();
    assert_eq!(
        files.filter(|entry| entry.path().extension() == Some("profraw".as_ref())).count(),
        0
    );
}

#[test]
fn code_that_only_a_validator_runs_is_covered_and_not_golden() {
    let library = "pub fn print(text: &str) -> String { text.to_owned() }\npub fn parse(text: &str) -> Result<String, String> { Ok(print(text)) }\n";
    let suite = r#"Suite::text("s", "in/*.txt", validated::print).validate(validated::parse)"#;
    let sample = Sample::with_harness(
        "validated",
        suite,
        &[("src/lib.rs", library), ("in/a.txt", ""), ("in/a.txt.golden", "")],
    );
    for command in ["coverage", "coverage --from reports/coverage.json --out target/again"] {
        assert_eq!(
            sample.json(command)["totals"]["lines"],
            json!({ "total": 2, "covered": 2, "golden": 1 })
        );
    }
    let why = sample.json("why src/lib.rs:2");
    assert_eq!(
        (&why["tests"], &why["golden"], &why["count"]),
        (&json!(["s::a.txt"]), &json!([]), &json!(1))
    );
}

#[test]
fn a_branch_after_a_panic_has_the_count_that_llvm_derives_for_it() {
    // docs/coverage.md states this limit. If the count becomes right, that is to be deleted.
    let library = "fn check() -> bool { panic!() }\npub fn f() -> u8 {\n    if check() {\n        1\n    } else {\n        2\n    }\n}\n#[test] #[should_panic] fn t() { f(); }";
    let sample = Sample::package(&[("src/lib.rs", library)]);
    sample.run("coverage").exits(0);
    let lines = sample.lines("src/lib.rs");
    assert_eq!(lines[&4] + lines[&6], 1);
}

#[test]
fn a_test_that_needs_its_neighbours_falls_back_to_the_binary() {
    let tests = r#"use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
static READY: AtomicBool = AtomicBool::new(false);
#[test] fn a_first() { sample::sign(1); READY.store(true, SeqCst); }
#[test] fn b_second() {
    if !std::env::args().any(|word| word == "--exact") { while !READY.load(SeqCst) { std::thread::yield_now() } }
    assert!(READY.load(SeqCst));
    sample::sign(-1);
}"#;
    let sample = Sample::package(&[("src/lib.rs", SIGN), ("tests/it.rs", tests)]);
    sample
        .run("coverage")
        .exits(0)
        .says("b_second failed in a process of its own")
        .says("credited to the whole binary sample/tests/it");
    assert_eq!(sample.json("why src/lib.rs:3")["tests"], json!(["sample/tests/it"]));
    assert_eq!(sample.json("why src/lib.rs:5")["tests"], json!(["a_first"]));
    assert_eq!(sample.lines("src/lib.rs")[&1], 2);

    // The shares still add up to the whole, with the failures in two of them.
    let again = "\n#[test] fn c_third() { b_second() }\n#[test] fn d_alone() { sample::sign(0); }";
    sample.write("tests/it.rs", tests.to_owned() + again);
    sample.run("coverage").exits(0);
    assert_eq!(sample.lines("src/lib.rs")[&1], 4);
    let whole = sample.read("reports/coverage.json");
    for share in [1, 2] {
        sample.run(&format!("coverage --partition {share}/2 --out target/{share}")).exits(0);
    }
    sample.run("coverage --from target/1/coverage.json --from target/2/coverage.json").exits(0);
    assert_eq!(sample.read("reports/coverage.json"), whole);
}

#[test]
fn one_member_is_covered_by_the_tests_of_another() {
    let sample = Sample::folder(&[
        (
            "Cargo.toml",
            "[workspace]\nmembers = [\"a\", \"b\"]\ndefault-members = [\"a\"]\nresolver = \"3\"",
        ),
        ("a/Cargo.toml", &manifest("a", "")),
        ("a/src/lib.rs", "pub fn f() {}\n#[test] fn same() {}"),
        ("b/Cargo.toml", &manifest("b", "[dependencies]\na = { path = \"../a\" }")),
        ("b/src/lib.rs", "pub fn g() { a::f() }\n#[test] fn same() { g() }"),
    ]);
    assert_eq!(
        run(sample.tool("coverage --format json").current_dir(sample.root.join("a/src")))
            .exits(0)
            .json()["totals"]["lines"]["covered"],
        2
    );
    assert_eq!(sample.json("why a/src/lib.rs:1")["tests"], json!(["same (b/lib)"]));
    assert_eq!(column(&sample.json("coverage -p b")["files"], "file"), json!(["b/src/lib.rs"]));
}

#[test]
fn a_failure_a_crash_and_a_hang_give_a_partial_report() {
    let tests = r#"
#[test] fn passes() { sample::sign(1); }
#[test] fn fails() { sample::sign(-1); panic!("the reason") }
#[test] fn aborts() { std::process::abort() }
#[test] fn hangs() { loop { std::thread::park() } }
#[test] #[ignore] fn ignored() { panic!() }
#[test] #[should_panic] fn expected() { panic!() }"#;
    let sample = Sample::package(&[
        ("src/lib.rs", SIGN),
        ("tests/it.rs", tests),
        ("goldcov.toml", "golden-tests = [\"it::*\"]"),
    ]);
    let report =
        sample.run("coverage --timeout 3s --format json").exits(1).says("the reason").json();
    assert_eq!((&report["partial"], &report["tests"]["total"]), (&json!(true), &json!(5)));
    assert_eq!(column(&report["tests"]["failed"], "name"), json!(["aborts", "fails", "hangs"]));
    assert_eq!(only(&report["tests"]["failed"], "name", "hangs")["outcome"], "timed out");
    // What a failed test ran is covered, but nothing pins it.
    assert_eq!(report["totals"]["lines"], json!({ "total": 5, "covered": 5, "golden": 4 }));
    sample.run("gaps").exits(0).says("Partial report");
    assert_eq!(sample.json("coverage -- passes")["tests"]["total"], 1);
}

#[test]
fn goldens_snapshots_and_globs_make_a_test_golden() {
    let tests = r#"
#[test] fn by_goldcov() { goldcov::assert_golden!("a.golden", kinds::a()); }
#[test] fn by_insta() { insta::assert_snapshot!(kinds::b()); }
#[test] fn by_glob() { assert_eq!(kinds::c(), "c"); }
#[test] fn plain() { kinds::d(); }"#;
    let library = ["a", "b", "c", "d"]
        .map(|name| format!("pub fn {name}() -> &'static str {{ \"{name}\" }}\n"))
        .concat();
    let snapshot = "---\nsource: tests/it.rs\nexpression: \"kinds::b()\"\n---\nb\n";
    let files = [
        ("src/lib.rs", library.as_str()),
        ("tests/it.rs", tests),
        ("a.golden", "a"),
        ("tests/snapshots/it__by_insta.snap", snapshot),
        ("goldcov.toml", "golden-tests = [\"*_glob\"]"),
    ];
    let sample = Sample::with_harness("kinds", "", &files);
    sample.replace(
        "Cargo.toml",
        "[dev-dependencies]",
        "[dev-dependencies]\ninsta = { version = \"1\", default-features = false }",
    );
    let report = sample.json("coverage");
    assert_eq!(column(&report["fixtures"], "name"), json!(["by_glob", "by_goldcov", "by_insta"]));
    assert_eq!(report["totals"]["lines"], json!({ "total": 4, "covered": 4, "golden": 3 }));
    assert_eq!(sample.json("gaps")["gaps"], json!([]));
    let unpinned = sample.json("gaps --golden")["gaps"].take();
    assert_eq!(
        (column(&unpinned, "function"), column(&unpinned, "tests")),
        (json!(["d"]), json!([["plain"]]))
    );

    sample.write("src/lib.rs", format!("\n{library}"));
    sample.run("gaps").exits(0).says("The source has changed since this run: src/lib.rs");
    sample.run("why by_glob").exits(0).says("The source has changed since this run");

    sample.run("coverage").exits(0);
    sample.write("tests/snapshots/it__by_insta.snap.new", snapshot);
    sample.run("review").exits(0).says("1 pending golden");
    sample.write("tests/.it.rs.pending-snap", "{}");
    sample
        .run("review")
        .exits(0)
        .says("insta has pending inline snapshots in 1 file: `cargo insta review`");
}

#[cfg(unix)]
#[test]
fn a_disagreement_with_llvm_cov_falls_back_to_whole_binaries() {
    let sample = Sample::package(&[
        ("src/lib.rs", SIGN),
        ("tests/it.rs", "#[test] fn a() { sample::sign(1); }\n#[test] fn b() { sample::sign(2); }"),
    ]);
    let [(_, real), profdata] = llvm_tools();
    // The real tool, but its first export has every count of 1 changed.
    let script = format!(
        "if [ $1 = export ] && mkdir \"$0.once\" 2>/dev/null; then {real:?} \"$@\" | sed 's/,1,0,0,0]/,9,0,0,0]/g'; else exec {real:?} \"$@\"; fi"
    );
    let odd = sample.script("bin/llvm-cov", &script);
    run(sample.tool("coverage").env("LLVM_COV", &odd).envs([profdata.clone()]))
        .exits(0)
        .says("Coverage is credited to whole test binaries");
    assert_eq!(sample.lines("src/lib.rs"), [(1, 2), (2, 2), (3, 0), (5, 2), (7, 2)].into());
    assert_eq!(sample.json("why src/lib.rs:5")["tests"], json!(["sample/tests/it"]));

    // Only an agreement is remembered.
    let again = || run(sample.tool("coverage").env("LLVM_COV", &odd).envs([profdata.clone()]));
    let has_exported = || std::fs::remove_dir(format!("{odd}.once")).is_ok();
    assert!(has_exported());
    again().exits(0).says("Coverage is credited to whole test binaries");
    again().exits(0).never_says("Coverage is credited to whole test binaries");
    assert!(has_exported());
    again().exits(0).never_says("Coverage is credited to whole test binaries");
    assert!(!has_exported());
}

#[test]
fn a_test_finds_the_examples_that_cargo_test_builds_and_they_count_with_it() {
    let test = r#"#[test] fn runs_it() {
        let folder = std::env::current_exe().unwrap().ancestors().nth(2).unwrap().join("examples");
        assert!(std::process::Command::new(folder.join("demo")).status().unwrap().success());
    }"#;
    let sample = Sample::package(&[
        ("src/lib.rs", "pub fn f() {}"),
        ("examples/demo.rs", "fn main() { sample::f() }"),
        ("tests/examples.rs", test),
    ]);
    sample.run("coverage").exits(0);
    assert_eq!(sample.json("why src/lib.rs:1")["tests"], json!(["runs_it"]));
}

#[test]
fn doctests_count_unless_a_target_is_named_and_then_the_verdict_says_so() {
    let library = "/// ```\n/// assert_eq!(sample::twice(2u8), [2, 2]);\n/// ```\npub fn twice<T: Copy>(n: T) -> [T; 2] { [n, n] }\n\
                   /// ```should_panic\n/// sample::fail();\n/// ```\npub fn fail() { panic!() }\npub fn other() {}\n#[test] fn t() { other() }\n";
    for edition in ["2021", "2024"] {
        let manifest = format!("[package]\nname = \"sample\"\nedition = \"{edition}\"\n");
        let sample = crate::sample::committed(Sample::folder(&[
            ("Cargo.toml", &manifest),
            ("src/lib.rs", library),
        ]));
        for (flags, counts) in [("", [1, 1, 1]), ("--doc", [1, 1, 0]), ("--tests", [0, 0, 1])] {
            sample.run(&format!("coverage {flags}")).exits(0);
            assert_eq!(
                Vec::from_iter(sample.lines("src/lib.rs").into_values()),
                counts,
                "{edition} {flags}"
            );
        }
        sample
            .run("coverage --tests --base main")
            .exits(0)
            .says("no coverage was lost. Doctests were not run.");
        sample.replace("src/lib.rs", "[2, 2]", "[2, 3]");
        sample.run("coverage").exits(1).says("(doctests) failed").says("left: [2, 2]");
    }
}
