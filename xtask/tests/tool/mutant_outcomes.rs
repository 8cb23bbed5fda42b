//! A mutant is caught or missed only where the real edit would be.

use serde_json::{Value, json};

use crate::sample::{Sample, column, manifest, only, run};

const DOUBLE: &str = "pub fn double(n: u32) -> u32 {\n    n * 2\n}\n";

fn outcomes(sample: &Sample) -> Value {
    column(&sample.json("verify --tests")["mutants"], "outcome")
}

fn with_test(test: &str) -> Sample {
    Sample::package(&[("src/lib.rs", DOUBLE), ("tests/t.rs", test), ("six.golden", "6")])
}

#[test]
fn a_test_that_rewrites_its_stale_golden_and_then_fails_catches() {
    let sample = with_test(
        r#"#[test] fn t() {
            let output = sample::double(3).to_string();
            let golden = std::fs::read_to_string("six.golden").unwrap();
            if output != golden {
                std::fs::write("six.golden", output).unwrap();
                panic!("updated");
            }
        }"#,
    );
    assert_eq!(outcomes(&sample), json!(["caught", "caught", "caught"]));
}

#[test]
fn a_value_that_one_test_leaves_in_a_file_is_caught_by_the_next_and_missed_with_none() {
    let sample = with_test("");
    sample.write(".cargo/config.toml", "[env]\nRUST_TEST_THREADS = \"1\"");
    let places = [
        "\"value\"",
        "std::env::temp_dir().join(\"value\")",
        "concat!(env!(\"CARGO_TARGET_TMPDIR\"), \"/value\")",
    ];
    for place in places {
        let writer = format!(
            "#[test] fn a() {{ std::fs::write({place}, sample::double(3).to_string()).unwrap() }}"
        );
        let reader =
            format!("#[test] fn b() {{ assert_eq!(std::fs::read({place}).unwrap(), b\"6\") }}");
        sample.write("tests/t.rs", writer + &reader);
        let verified = sample.json("verify --tests");
        assert_eq!(
            column(&verified["mutants"], "by"),
            json!(["b", "b", "b"]),
            "{place}: {verified:#}"
        );
    }
    let writer =
        "#[test] fn a() { std::fs::write(\"six.golden\", sample::double(3).to_string()).unwrap() }";
    sample.write("tests/t.rs", writer);
    assert_eq!(outcomes(&sample), json!(["missed", "missed", "missed"]));
}

#[test]
fn a_test_that_coverage_ignores_catches() {
    let sample = with_test(
        "#[test] fn runs() { sample::double(3); }\n#[test] #[cfg_attr(coverage, ignore)] fn checks() { assert_eq!(sample::double(3), 6) }",
    );
    let verified = sample.json("verify --tests");
    assert_eq!(column(&verified["mutants"], "by"), json!(["checks", "checks", "checks"]));
}

#[test]
fn code_that_a_build_script_runs_is_untried_also_when_the_script_does_not_run_again() {
    let dependencies = "[workspace]\n[dependencies]\nmaths.path = \"maths\"\n[build-dependencies]\nmaths.path = \"maths\"";
    let test =
        "#[test] fn t() { maths::double(1); maths::next(1); assert_eq!(env!(\"SIX\"), \"6\") }";
    let sample = Sample::folder(&[
        ("Cargo.toml", &manifest("sample", dependencies)),
        ("build.rs", "fn main() { println!(\"cargo::rustc-env=SIX={}\", maths::double(3)) }"),
        ("src/lib.rs", test),
        ("maths/Cargo.toml", &manifest("maths", "")),
        ("maths/src/lib.rs", &format!("{DOUBLE}pub fn next(n: u32) -> u32 {{\n    n\n}}\n")),
    ]);
    for _ in 0..2 {
        let verified = sample.json("verify --tests --workspace");
        let expected = json!(["untried", "untried", "untried", "missed"]);
        assert_eq!(column(&verified["mutants"], "outcome"), expected);
        assert!(
            verified["notes"][0].as_str().unwrap().contains("the build may run these functions")
        );
    }
}

#[test]
fn a_loop_that_only_takes_longer_is_not_caught() {
    let code = "pub fn has_zero(values: &[u32]) -> bool {\n    let mut found = false;\n    for value in values {\n        if found {\n            break;\n        }\n        found |= *value == 0;\n    }\n    found\n}\n#[test] fn t() { assert!(has_zero(&vec![0; 30_000_000])) }";
    let verified = Sample::package(&[("src/lib.rs", code)]).json("verify --tests src/lib.rs:4");
    let outcome = &only(&verified["mutants"], "replacement", "false")["outcome"];
    assert!(outcome == "timeout" || outcome == "missed", "{outcome}");
}

#[test]
fn a_test_makes_its_temporary_files_in_a_folder_of_its_own_by_every_systems_variable() {
    let sample = with_test(
        r#"#[test] fn t() {
            for name in ["TMP", "TEMP"] {
                assert_eq!(std::env::var(name).unwrap(), std::env::var("TMPDIR").unwrap());
            }
            assert_eq!(sample::double(3), 6);
        }"#,
    );
    run(sample.tool("verify --tests").env("TMP", "/nowhere")).exits(0).says("3 caught");
}

#[test]
fn state_that_one_test_leaves_in_a_static_is_caught_by_the_next() {
    let code = "use std::sync::atomic::{AtomicU32, Ordering::SeqCst};\nstatic DEPTH: AtomicU32 = AtomicU32::new(0);\npub fn nested() -> u32 {\n    let depth = DEPTH.fetch_add(1, SeqCst);\n    DEPTH.fetch_sub(1, SeqCst);\n    depth\n}\n";
    let tests = "#[test] fn a() { assert_eq!(sample::nested(), 0) }\n#[test] fn b() { assert_eq!(sample::nested(), 0) }";
    let config = (".cargo/config.toml", "[env]\nRUST_TEST_THREADS = \"1\"");
    let sample = Sample::package(&[("src/lib.rs", code), ("tests/t.rs", tests), config]);
    let verified = sample.json("verify --tests src/lib.rs:5");
    assert_eq!(column(&verified["mutants"], "by"), json!(["b", "b"]));
}

#[test]
fn a_test_that_kills_its_program_catches() {
    let test = r#"#[test] fn served() {
        let mut server = std::process::Command::new(env!("CARGO_BIN_EXE_sample"));
        let mut server = server.stdout(std::process::Stdio::piped()).spawn().unwrap();
        let mut answer = String::new();
        std::io::BufRead::read_line(&mut std::io::BufReader::new(server.stdout.take().unwrap()), &mut answer).unwrap();
        server.kill().unwrap();
        server.wait().unwrap();
        assert_eq!(answer.trim(), "6");
    }
    #[test] fn weak() { sample::double(3); }"#;
    let sample = with_test(test);
    sample.write(
        "src/main.rs",
        "fn main() { println!(\"{}\", sample::double(3)); loop { std::thread::park() } }",
    );
    let verified = sample.json("verify --tests src/lib.rs");
    assert_eq!(column(&verified["mutants"], "by"), json!(["served", "served", "served"]));
}

#[test]
fn a_proc_macro_that_only_an_example_checks_is_not_missed() {
    let code = format!(
        "{}#[test] fn weak() {{ double(3); }}\n#[proc_macro] pub fn six(_: proc_macro::TokenStream) -> proc_macro::TokenStream {{ double(3).to_string().parse().unwrap() }}",
        &DOUBLE[4..]
    );
    let sample = Sample::folder(&[
        ("Cargo.toml", &manifest("sample", "[lib]\nproc-macro = true")),
        ("src/lib.rs", &code),
        ("examples/e.rs", "fn main() { let _: [u8; 6] = [0; sample::six!()]; }"),
    ]);
    assert_eq!(
        column(&sample.json("verify src/lib.rs:2")["mutants"], "outcome"),
        json!(["untried", "untried"])
    );
}

#[test]
fn a_file_that_an_earlier_run_left_in_the_build_hides_no_mutant() {
    let code = "pub fn save(path: &std::path::Path) {\n    std::fs::write(path, []).unwrap();\n}\n";
    let test = r#"#[test] fn out() { check(concat!(env!("OUT_DIR"), "/saved").as_ref()) }
        #[test] fn beside() { check(&std::env::current_exe().unwrap().with_file_name("saved")) }
        fn check(path: &std::path::Path) { sample::save(path); assert!(path.exists()) }"#;
    let sample = Sample::package(&[
        ("src/lib.rs", code),
        ("build.rs", "fn main() {}"),
        ("tests/t.rs", test),
    ]);
    for name in ["out", "beside"] {
        sample
            .run(&format!("verify --tests -- {name}"))
            .exits(0)
            .says(": 0 missed, ")
            .says("caught");
    }
}

#[test]
fn a_mutant_that_clashes_through_a_published_librarys_static_is_caught() {
    let code = "pub fn start(is_first: bool) {\n    if is_first { rayon_core::ThreadPoolBuilder::new().build_global().unwrap() }\n}\n#[test] fn a() { start(false) }\n#[test] fn b() { start(false) }";
    let sample = Sample::package(&[("src/lib.rs", code)]);
    sample.write("Cargo.toml", manifest("sample", "[dependencies]\nrayon-core = \"1\""));
    let verified = sample.json("verify --tests src/lib.rs:2");
    assert_eq!(only(&verified["mutants"], "replacement", "true")["outcome"], "caught");
}
