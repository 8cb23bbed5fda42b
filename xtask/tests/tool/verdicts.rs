//! No false pass: a failure that goldcov saw stays one, and a test that compared nothing did not pass.

use serde_json::json;

use crate::sample::{Sample, column, manifest, run};

const LIBRARY: (&str, &str) = ("src/lib.rs", "pub fn f() {}\n");

#[test]
fn a_fixture_whose_output_varies_fails_every_run_in_which_it_differed() {
    // Which of the two orders comes is left to a hash set, and each output is logged.
    let function = r#"|input: &str| {
        let words: std::collections::HashSet<_> = input.split(' ').collect();
        let output = Vec::from_iter(words).join(" ");
        let mut log = std::fs::File::options().append(true).create(true).open("log").unwrap();
        std::io::Write::write_all(&mut log, format!("{output}\n").as_bytes()).unwrap();
        output
    }"#;
    let files = [
        LIBRARY,
        ("in/one.txt", "x"),
        ("in/one.txt.golden", "x"),
        ("in/two.txt", "a b"),
        ("in/two.txt.golden", "a b"),
    ];
    let sample = Sample::with_harness(
        "varies",
        &format!(r#"Suite::text("s", "in/*.txt", {function})"#),
        &files,
    );
    let mut mismatches = 0;
    while mismatches < 6 {
        sample.write("log", "");
        let ran = run(sample.tool("coverage").env("CI", "true"));
        if sample.read("log").contains("b a") {
            let stderr =
                ran.exits(1).says("differs from in/two.txt.golden").says("@@ line 1 @@").stderr;
            assert_eq!(
                sample.read(stderr.split("Full output: ").nth(1).unwrap().lines().next().unwrap()),
                "b a"
            );
            mismatches += 1;
        } else {
            ran.exits(0);
        }
    }
}

#[test]
fn a_test_that_passes_the_second_time_is_flaky_and_shows_its_first_output() {
    let tests = r#"#[test] fn other() {}
        #[test] fn warms() { if std::fs::File::create_new("warm").is_ok() { panic!("the cache was cold") } }"#;
    let report = Sample::package(&[LIBRARY, ("tests/it.rs", tests)])
        .run("coverage --format json")
        .exits(1)
        .says("the cache was cold")
        .json();
    assert_eq!(
        report["tests"]["failed"],
        json!([{ "name": "warms", "outcome": "is flaky: it both failed and passed" }])
    );
}

#[test]
fn tests_that_fail_only_in_one_process_fail_unless_the_project_is_for_nextest() {
    let library = "static CALLS: std::sync::Mutex<u8> = std::sync::Mutex::new(0);\npub fn next() -> u8 { let mut calls = CALLS.lock().unwrap(); *calls += 1; *calls }";
    let tests = "#[test] fn a() { assert_eq!(sample::next(), 1) }\n#[test] fn b() { assert_eq!(sample::next(), 1) }";
    let sample = Sample::package(&[("src/lib.rs", library), ("tests/it.rs", tests)]);
    sample.run("coverage").exits(1).says("sample/tests/it failed").says("left: 2");
    assert_eq!(sample.lines("src/lib.rs")[&2], 2);
    sample.write(".config/nextest.toml", "");
    sample.run("coverage").exits(0);
}

#[test]
fn a_binary_is_run_whole_only_if_it_has_state_that_its_tests_share() {
    let wrapped = "struct Ids(std::sync::atomic::AtomicU8);\nstatic IDS: Ids = Ids(std::sync::atomic::AtomicU8::new(0));\n\
        pub fn next() -> u8 { IDS.0.fetch_add(1, std::sync::atomic::Ordering::SeqCst) }";
    let exported = "#[unsafe(no_mangle)] static mut NEXT: u8 = 0;\npub fn next() -> u8 { unsafe { NEXT += 1; NEXT - 1 } }";
    let variable = "use std::env::set_var as put;\n\
        pub fn next() -> u8 { let was_set = std::env::var_os(\"SEEN\").is_some(); unsafe { put(\"SEEN\", \"1\") }; was_set.into() }";
    let fixed = "// No static X: Mutex<u8> here.\nstatic NAMES: [&str; 1] = [\"\"];\n\
        thread_local!(static OWN: std::cell::Cell<u8> = const { std::cell::Cell::new(0) });\n\
        pub fn next() -> u8 { OWN.replace(1) + std::hint::black_box(&NAMES)[0].len() as u8 }";
    let tests = r#"fn check() {
            let mut log = std::fs::File::options().append(true).open("runs").unwrap();
            std::io::Write::write_all(&mut log, b".").unwrap();
            assert_eq!(sample::next(), 0)
        }
        #[test] fn a() { check() }
        #[test] fn b() { check() }"#;
    let sample = Sample::package(&[("tests/test.rs", tests)]);
    for (library, code, runs) in
        [(wrapped, 1, 4), (exported, 1, 4), (variable, 1, 4), (fixed, 0, 2)]
    {
        sample.write("src/lib.rs", library);
        sample.write("runs", "");
        run(sample.tool("coverage --test test").env("RUST_TEST_THREADS", "1")).exits(code);
        assert_eq!(sample.read("runs").len(), runs, "{library}");
    }
}

/// Two tests that fail if they overlap, each with `attribute` and starting with `first`.
fn rivals(attribute: &str, first: &str) -> String {
    let body = r#"std::fs::create_dir("busy").unwrap(); std::thread::sleep(std::time::Duration::from_millis(300)); std::fs::remove_dir("busy").unwrap();"#;
    ["a", "b"]
        .map(|name| format!("#[test] {attribute} fn {name}() {{ {first} sample::f(); {body} }}\n"))
        .concat()
}

#[test]
fn tests_that_must_not_overlap_do_not_however_that_is_declared() {
    let sample = Sample::package(&[LIBRARY, ("tests/it.rs", &rivals("", ""))]);
    let both_pass_alone = |arguments: &str| {
        sample.run(arguments).exits(0).never_says("credited to the whole");
        assert_eq!(sample.json("why src/lib.rs:1")["tests"], json!(["a", "b"]));
    };
    let advice = sample.run("coverage --jobs 2").exits(1).says("is flaky").stderr;
    let nextest = "[test-groups]\none = { max-threads = 1 }\n[[profile.default.overrides]]\nfilter = 'binary(it) & test(/^[ab]$/)'\ntest-group = 'one'";
    for (path, text, arguments) in [
        (
            "goldcov.toml",
            advice.lines().find(|line| line.starts_with("serial-tests")).unwrap(),
            "coverage --jobs 2",
        ),
        (".config/nextest.toml", nextest, "coverage --jobs 2"),
        (".cargo/config.toml", "[env]\nRUST_TEST_THREADS = '1'", "coverage"),
    ] {
        sample.write(path, text);
        both_pass_alone(arguments);
        sample.remove(path);
    }
    let lock = "static TURN: std::sync::Mutex<()> = std::sync::Mutex::new(());\n";
    sample.write("tests/it.rs", rivals("", "let _turn = TURN.lock();") + lock);
    both_pass_alone("coverage --jobs 2");
    let counting = lock.replace("<()>", "<u8>").replace("(())", "(0)");
    sample.write("tests/it.rs", rivals("", "let _turn = TURN.lock();") + &counting);
    both_pass_alone("coverage --jobs 2");
    sample.write(
        "Cargo.toml",
        manifest(
            "sample",
            "[dev-dependencies]\nserial_test = { version = \"3\", default-features = false }",
        ),
    );
    sample.write("tests/it.rs", rivals("#[serial_test::serial]", ""));
    both_pass_alone("coverage --jobs 2");
}

#[test]
fn a_fixture_that_ends_the_process_does_not_pass_nor_hide_another() {
    let function = r#"|input: &str| match input {
        "exit" => std::process::exit(0),
        "exit elsewhere" => std::thread::spawn(|| std::process::exit(0)).join().unwrap(),
        other => other.to_owned(),
    }"#;
    let files = [
        LIBRARY,
        ("in/a.txt", "exit"),
        ("in/a.txt.golden", ""),
        ("in/b.txt", "new"),
        ("in/b.txt.golden", "old"),
    ];
    let sample = Sample::with_harness(
        "exiting",
        &format!(r#"Suite::text("s", "in/*.txt", {function})"#),
        &files,
    );
    let failed =
        || column(&sample.run("coverage --format json").exits(1).json()["tests"]["failed"], "name");
    if cfg!(unix) {
        for threads in [1, 2] {
            sample
                .test("0", &format!("-- --test-threads {threads}"))
                .exits(101)
                .says("s::a.txt FAILED: it ended the process");
        }
    }
    for input in ["exit", "exit elsewhere"] {
        sample.write("in/a.txt", input);
        sample.run("test").exits(1).says("Some tests failed");
        assert_eq!(failed(), json!(["s::a.txt", "s::b.txt"]));
    }
}

#[test]
fn a_test_may_end_its_process_with_0_and_the_product_may_not() {
    let library =
        "pub fn quit(now: bool) {\n    if now {\n        std::process::exit(0);\n    }\n}\n";
    let own = "#[test] fn a() {}\nfn done() { std::process::exit(0) }\n#[test] fn own() { sample::quit(false); done() }";
    let sample = Sample::package(&[("src/lib.rs", library), ("tests/it.rs", own)]);
    sample.run("coverage").exits(0);
    assert_eq!(sample.json("why src/lib.rs:2")["tests"], json!(["own"]));
    sample.run("test -- --test-threads=1").exits(0);

    let more = "#[test] fn then_own() { sample::quit(true); done() }\n#[test] fn quits() { sample::quit(true) }";
    sample.write("tests/it.rs", format!("{own}\n{more}"));
    let ran = sample.run("coverage --format json").exits(1).says("src/lib.rs:3 exited with 0");
    let ran = ran.never_says("flaky");
    assert_eq!(column(&ran.json()["tests"]["failed"], "name"), json!(["quits", "then_own"]));
    // The first exit leaves the later tests unrun.
    sample.run("test -- --test-threads=1").exits(1).says("before its tests had ended");
    sample.run("test -- quits").exits(1).says("before its tests had ended");
}

#[test]
fn all_tests_that_may_have_raced_are_in_one_line_with_those_already_configured() {
    let cold = |name: &str| {
        format!("#[test] fn {name}() {{ assert!(std::fs::File::create_new({name:?}).is_err()) }}\n")
    };
    let sample = Sample::package(&[
        LIBRARY,
        ("tests/one.rs", &(cold("a") + &cold("b"))),
        ("tests/two.rs", &(cold("c") + "#[test] fn old() {}")),
        ("goldcov.toml", "serial-tests = ['ol*']"),
    ]);
    let stderr = sample.run("coverage --jobs 2").exits(1).stderr;
    let lines: Vec<_> = stderr.lines().filter(|line| line.starts_with("serial-tests")).collect();
    assert_eq!(lines, [r#"serial-tests = ["ol*", "a", "b", "c"]"#]);
}

#[test]
fn a_failure_names_the_setup_script_that_nextest_would_have_run() {
    let config = "experimental = ['setup-scripts']\n\
        scripts.setup.database.command = 'start-db'\nscripts.setup.browser.command = 'start-browser'\n\
        [[profile.default.scripts]]\nfilter = 'test(db_)'\nsetup = 'database'\n\
        [[profile.default.scripts]]\nfilter = 'test(ui_)'\nsetup = ['browser']";
    let tests = r#"#[test] fn db_reads() { std::env::var("SAMPLE_DB").unwrap(); }"#;
    let sample = Sample::package(&[("src/lib.rs", tests), (".config/nextest.toml", config)]);
    sample.run("coverage").exits(1).says("the setup script `database`").never_says("browser");
    sample.run("test").exits(1).says("the setup script `database`");
}

#[test]
fn a_failed_comparison_counts_though_its_panic_is_ignored() {
    let tests = r#"#[test] fn ignores() { let _ = std::thread::spawn(|| goldcov::assert_golden!("a.golden", "new")).join(); }
        #[test] #[should_panic] fn expects() { goldcov::assert_golden!("b.golden", "new") }"#;
    let sample = Sample::with_harness(
        "ignoring",
        "",
        &[LIBRARY, ("tests/it.rs", tests), ("a.golden", "old"), ("b.golden", "old")],
    );
    let report = sample
        .run("coverage --format json")
        .exits(1)
        .says("its panic was ignored")
        .says("+ new")
        .json();
    assert_eq!(column(&report["tests"]["failed"], "name"), json!(["ignores"]));
    sample.run("test").exits(1).says("its panic was ignored");
    sample.run("test -- expects").exits(0);
}

#[test]
fn a_listed_trial_runs_or_is_an_error() {
    // This version lists a trial as `[kind] name`, and `--exact` finds it only by `name`.
    let extra =
        "[dev-dependencies]\nlibtest-mimic = \"=0.7.0\"\n[[test]]\nname = \"it\"\nharness = false";
    let main = r#"use libtest_mimic::*;
        fn main() {
            let arguments = Arguments::from_args();
            let mut trials = vec![Trial::test("kinded", || Ok(sample::f())).with_kind("kind")];
            if arguments.list && std::path::Path::new("ghost").exists() { trials.push(Trial::test("ghost", || Ok(()))); trials.remove(0); }
            run(&arguments, trials).exit()
        }"#;
    let sample = Sample::folder(&[
        LIBRARY,
        ("Cargo.toml", &manifest("sample", extra)),
        ("tests/it.rs", main),
    ]);
    assert_eq!(sample.json("coverage")["totals"]["lines"]["covered"], 1);
    sample.write("ghost", "");
    sample.run("coverage").exits(1).says("lists this test, but runs none");
}

#[test]
fn a_checkout_that_shares_a_target_folder_gets_its_own_result() {
    let test = |holds: bool| {
        Sample::package(&[
            LIBRARY,
            ("tests/it.rs", &format!("#[test] fn t() {{ assert!({holds}) }}")),
        ])
    };
    // The second is the older, so cargo takes the first one's binaries to be up to date for it.
    let (failing, passing, target) = (test(false), test(true), Sample::folder(&[]));
    for command in ["coverage", "test"] {
        run(passing.tool(command).env("CARGO_TARGET_DIR", &target.root)).exits(0);
        run(failing.tool(command).env("CARGO_TARGET_DIR", &target.root)).exits(1);
    }
}

#[test]
fn tests_that_clash_through_a_published_librarys_static_fail() {
    let tests = "fn set_up() { rayon_core::ThreadPoolBuilder::new().build_global().unwrap() }\n#[test] fn a() { set_up() }\n#[test] fn b() { set_up() }";
    let sample = Sample::package(&[("src/lib.rs", tests)]);
    sample.write("Cargo.toml", manifest("sample", "[dependencies]\nrayon-core = \"1\""));
    sample.run("coverage").exits(1).says("pass in processes of their own");
}
