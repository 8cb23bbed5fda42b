//! `assert_golden!` and suites, under real `cargo test`.

use crate::sample::{Sample, committed, run};

/// A suite whose output is its input.
const ECHO: &str = r#"Suite::text("echo", "in/*.txt", |input: &str| input.to_owned())"#;

fn sample(name: &str, suites: &str, files: &[(&str, &str)]) -> Sample {
    Sample::with_harness(name, suites, &[&[("src/lib.rs", "")], files].concat())
}

#[test]
fn comparison_is_exact() {
    let suites =
        format!(r#"{ECHO}, Suite::bytes("raw", "in/*.bin", |input: &[u8]| input.to_vec())"#);
    let sample = sample(
        "exact",
        &suites,
        &[
            ("in/crlf.txt", "p\r\nq\r\n"),
            ("in/cr.txt", "50%\r\r\n"),
            ("in/a.txt", "ok\n"),
            ("in/.a.txt", "hidden"),
        ],
    );
    sample.write("in/a.bin", b"\xff\r\n");
    sample.test("1", "").exits(0).says("goldcov: created in/crlf.txt.golden");
    sample.test("0", "").exits(0).says("4 passed");
    assert_eq!(sample.read("in/cr.txt.golden"), "50%\r\r\n");

    let mut messages = String::new();
    for golden in ["ok\n\n\n", "ok", "ok \n", "o\\k\n", "ok\r\r\n", "\u{feff}ok\n", "\tok\u{a0}\n"]
    {
        sample.write("in/a.txt.golden", golden);
        let failure = sample.test("0", "-- --exact echo::a.txt").exits(101).stdout;
        messages += failure
            .split("---- echo::a.txt ----")
            .nth(1)
            .unwrap()
            .split("\nfailures:")
            .next()
            .unwrap();
    }
    goldcov::assert_golden!("testdata/harness/mismatches.golden", messages);
    assert_eq!(sample.read("in/a.txt.golden.new"), "ok\n");
    for golden in [&b"\xfe\r\n"[..], b"\xff\n"] {
        sample.write("in/a.bin.golden", golden);
        sample.test("0", "raw").exits(101).says(r"\x");
    }
}

#[test]
fn line_ends_count_unless_git_converted_the_golden_or_a_mask_does() {
    let suites = format!(
        "{ECHO}, {}.mask(Mask::line_ends())",
        ECHO.replace("echo", "any").replace("in/", "any/")
    );
    let files = [
        ("in/a.txt", "x\n"),
        ("in/a.txt.golden", "x\n"),
        ("any/a.txt", "x\r\n"),
        ("any/a.txt.golden", "x\n"),
    ];
    let sample = committed(sample("endings", &suites, &files));
    for (output, golden) in [("x\r\n", "x\n"), ("x\n", "x\r\n")] {
        sample.write("in/a.txt", output);
        sample.write("in/a.txt.golden", golden);
        sample
            .test("0", "")
            .exits(101)
            .says("1 passed; 1 failed")
            .says("Only the line ends differ")
            .says("UPDATE_GOLDEN=1");
    }
    sample.git("config core.autocrlf true");
    sample.remove("in/a.txt.golden");
    sample.git("checkout in/a.txt.golden");
    assert_eq!(sample.read("in/a.txt.golden"), "x\r\n");
    sample.test("1", "").exits(0).never_says("goldcov: updated");
}

#[test]
fn a_float_that_is_not_finite_is_not_null() {
    let suite = r#"Suite::text("s", "in/*.txt", |input: &str| Output::json(&(input.parse::<f64>().ok(), [input.parse::<f32>().ok().map(|n| -n)])))"#;
    let sample = sample("floats", suite, &[("in/a.txt", "none")]);
    sample.test("1", "").exits(0);
    sample.write("in/a.txt", "NaN");
    sample.test("0", "").exits(101).says("a float that is not finite").says("UPDATE_GOLDEN=1");
    sample.write("in/a.txt", "inf");
    sample.test("1", "").exits(0);
    assert_eq!(sample.read("in/a.txt.golden"), "[\n  \"<inf>\",\n  [\n    \"<-inf>\"\n  ]\n]\n");
}

#[test]
fn a_mask_or_a_glob_that_matches_nothing_at_all_is_said_with_the_nearest_name() {
    let suite = format!(r#"{ECHO}.mask(Mask::json(".idd")).mask(Mask::json(".rare"))"#);
    let test = r#"#[test] fn parser_tests() { goldcov::assert_golden!("t.golden", "{\"name\": 1}", goldcov::Rules::new().mask(goldcov::Mask::json(".nmae"))) }"#;
    let files = [
        ("in/a.txt", r#"{"id": 1}"#),
        ("in/b.txt", r#"{"id": 1, "rare": 2}"#),
        ("tests/it.rs", test),
        ("goldcov.toml", "golden-tests = ['parsre_*']"),
    ];
    let sample = sample("typos", &suite, &files);
    for ran in [
        sample.test("1", ""),
        sample.run("test"),
        sample.run("coverage").says("The nearest name is `parser_tests`"),
    ] {
        ran.exits(0)
            .says("The mask `.idd` (tests/golden.rs:4:")
            .says("The nearest path is `.id`")
            .says("The nearest path is `.name`")
            .never_says("`.rare` (");
    }
    sample.run("coverage -- a.txt").exits(0).never_says("matches nothing");
}

#[test]
fn a_huge_mismatch_has_a_bounded_diff_and_its_full_output_is_saved() {
    let lines = |side: &str| (0..50_000).map(|n| format!("{side}{n}\n")).collect::<String>();
    let sample =
        sample("huge", ECHO, &[("in/a.txt", &lines("R")), ("in/a.txt.golden", &lines("L"))]);
    let failure = run(sample.cargo("test --test golden").env("CI", "true"))
        .exits(101)
        .says("- L0")
        .says("+ R0")
        .says("more lines")
        .stdout;
    assert!(failure.len() < 5000);
    let saved = failure.split("Full output: ").nth(1).unwrap().lines().next().unwrap();
    assert_eq!(sample.read(saved), lines("R"));
    assert!(!sample.exists("in/a.txt.golden.new"));
}

#[test]
fn only_a_clear_request_updates() {
    let sample = sample("modes", ECHO, &[("in/a.txt", "new")]);
    sample.test("0", "").exits(101).says("there is no golden in/a.txt.golden yet");
    sample
        .test("ys", "")
        .exits(101)
        .says("UPDATE_GOLDEN=ys is not understood. The values are 0 (check), 1 (update) and force");
    let in_ci = |update| {
        run(sample.cargo("test --test golden").env("CI", "true").env("UPDATE_GOLDEN", update))
    };
    in_ci("1").exits(101).says("refused because CI is set");
    assert!(!sample.exists("in/a.txt.golden"));
    in_ci("force").exits(0);
    assert_eq!(sample.read("in/a.txt.golden"), "new");
    assert!(!sample.exists("in/a.txt.golden.new"));
}

#[test]
fn mistakes_in_a_suite_fail_with_their_place() {
    let suites = format!(
        r#"{ECHO}.mask(Mask::regex("n", "(")),
        Suite::text("none", "missing/*.txt", |_: &str| ""),
        Suite::text("glob", "in/[", |_: &str| ""),
        Suite::text("echo", "in/*.txt", |_: &str| ""),
        Suite::text("typo", "in/*.txt", |_: &str| "").expect_fail("b.txt", "why"),
        Suite::text("panics", "other/*.txt", |input: &str| -> String {{ panic!("saw {{input}}") }}).secret("hunter2"),
        Suite::text("binary", "other/*.bin", |_: &str| "")"#
    );
    let sample = sample(
        "mistakes",
        &suites,
        &[("in/a.txt", "a"), ("other/a.txt", "hunter2"), ("other/a.txt.golden", "kept")],
    );
    sample.write("other/a.bin", b"\xff");
    (sample.test("1", "").exits(101).says("0 passed; 7 failed"))
        .says("tests/golden.rs:4:")
        .says("bad regex")
        .says("tests/golden.rs:5:9: suite `none`: the glob `missing/*.txt` matches no file")
        .says("bad glob `in/[`")
        .says("another suite has this name")
        .says("`expect_fail` names `b.txt`")
        .says("saw <redacted>")
        .says("other/a.bin is not UTF-8")
        .never_says("hunter2");
    assert!(sample.read("other/a.txt.golden") == "kept" && !sample.exists("in/a.txt.golden"));
}

#[test]
fn no_update_overrides_a_requirement_or_an_expected_failure() {
    let suites = format!(
        r#"{ECHO}.expect_fail("bug.txt", "rounds up"),
        Suite::text("total", "total/*.txt", |input: &str| input.to_owned()).require("total: 10.00"),
        Suite::text("json", "json/*.txt", |input: &str| input.parse::<f64>().map(|n| Output::json(&[n]))).require_json("[0]", 10),
        Suite::text("error", "error/*.txt", |input: &str| input.parse::<u8>().map(|n| n.to_string())).validate(str::parse::<u8>)"#
    );
    let files = [
        ("in/bug.txt", "5"),
        ("in/bug.txt.golden", "4"),
        ("total/a.txt", "total: 10.00"),
        ("json/a.txt", "10"),
        ("error/a.txt", "x"),
    ];
    let sample = sample("requirements", &suites, &files);
    sample.test("1", "").exits(0);
    assert_eq!(
        (sample.read("in/bug.txt.golden"), sample.read("error/a.txt.golden")),
        ("4".into(), "error: invalid digit found in string\n".into())
    );

    [("in/bug.txt", "4"), ("total/a.txt", "total: 9.99"), ("json/a.txt", "9.99")]
        .iter()
        .for_each(|(path, text)| sample.write(path, text));
    let failures = sample
        .test("1", "")
        .exits(101)
        .says("1 passed; 3 failed")
        .says("remove the expect-fail mark");
    failures
        .says("lacks the required text \"total: 10.00\"")
        .says("`[0]` is required to be 10, but it is 9.99");
    assert_eq!(
        (sample.read("total/a.txt.golden"), sample.read("json/a.txt.golden")),
        ("total: 10.00".into(), "[\n  10.0\n]\n".into())
    );
}

#[test]
fn the_macro_takes_text_bytes_and_data() {
    let tests = r#"use goldcov::assert_golden;
#[test] fn kinds() {
    assert_golden!("text.golden", format!("in {}/src", env!("CARGO_MANIFEST_DIR")));
    assert_golden!(std::path::Path::new("deep/bytes.golden"), vec![0u8, 65]);
    assert_golden!("data.golden", (std::collections::HashMap::from([("b", 0.1f32), ("a", 2.0), ("c", 3.5)]), u128::MAX));
}"#;
    let sample = sample("inline", "", &[("tests/it.rs", tests)]);
    sample.test("1", "").exits(0).says("goldcov: created data.golden");
    assert_eq!(
        (sample.read("text.golden"), sample.read("deep/bytes.golden")),
        ("in <root>/src".into(), "\0A".into())
    );
    assert_eq!(
        sample.read("data.golden"),
        format!(
            "[\n  {{\n    \"a\": 2.0,\n    \"b\": 0.1,\n    \"c\": 3.5\n  }},\n  {}\n]\n",
            u128::MAX
        )
    );
}

#[test]
fn two_tests_cannot_update_one_golden_to_different_text() {
    let test = |name: &str, text: &str| {
        format!(
            "#[test] fn {name}() {{ goldcov::assert_golden!(\"shared.golden\", \"{text}\"); }}\n"
        )
    };
    let sample = sample(
        "rivals",
        "",
        &[
            ("tests/a.rs", &(test("first", "1") + &test("agrees", "1"))),
            ("tests/b.rs", &test("second", "2")),
        ],
    );
    sample
        .test("1", "")
        .exits(101)
        .says("` at tests/a.rs:")
        .says("and `second` at tests/b.rs:1 have different output for shared.golden");
    assert_eq!(sample.read("shared.golden"), "1");
    run(sample.cargo("test --test b").env("UPDATE_GOLDEN", "1")).exits(0);
    assert_eq!(sample.read("shared.golden"), "2");
}

#[test]
fn cases_that_share_a_function_get_the_same_goldens_in_any_order() {
    let function = r#"|input: &str| {
        std::thread::sleep(std::time::Duration::from_millis(if std::env::var("SLOW").unwrap() == input { 200 } else { 0 }));
        format!("{input} {input}0000000-0000-4000-8000-000000000000")
    }"#;
    let sample = sample(
        "order",
        &format!(r#"Suite::text("s", "in/*.txt", {function}).mask(Mask::uuids())"#),
        &[("in/a.txt", "a"), ("in/b.txt", "b")],
    );
    for (slow, update) in [("a", "1"), ("b", "0")] {
        run(sample
            .cargo("test --test golden -- --test-threads 2")
            .env("SLOW", slow)
            .env("UPDATE_GOLDEN", update))
        .exits(0);
        assert_eq!(
            (sample.read("in/a.txt.golden"), sample.read("in/b.txt.golden")),
            ("a <uuid-1>".into(), "b <uuid-1>".into())
        );
    }
}

#[test]
fn a_passing_fixture_outdates_what_its_last_failure_left() {
    let files = [("in/deep/a.txt", "new"), ("in/deep/a.txt.golden", "old")];
    let sample = sample("outdates", &ECHO.replace("*.txt", "*/*.txt"), &files);
    for (ci, filter) in [("", ""), ("", "-- --exact echo::deep/a.txt"), ("true", "")] {
        let test = || run(sample.cargo(&format!("test --test golden {filter}")).env("CI", ci));
        sample.write("in/deep/a.txt", "new");
        let failure = test().exits(101).stdout;
        let left = failure.split("Full output: ").nth(1).unwrap().lines().next().unwrap();
        assert!(sample.exists(left));
        sample.write("in/deep/a.txt", "old");
        test().exits(0);
        assert!(!sample.exists(left) && !sample.exists("in/deep/.a.txt.golden.new.origin"));
    }
}

#[cfg(unix)]
#[test]
fn links_are_followed_and_a_broken_one_or_a_circle_fails() {
    let suites = format!("{ECHO}, {}", ECHO.replace("echo", "all").replace("in/", "tree/**/"));
    let files = [("in/a.txt", ""), ("in/deep/b.txt", ""), ("tree/c.txt", ""), ("else/d.txt", "")];
    let sample = sample("links", &suites, &files);
    let link = |to, at| std::os::unix::fs::symlink(to, sample.root.join(at)).unwrap();
    link("../else", "tree/linked");
    link("editor.1234", "in/.#a.txt");
    sample.test("1", "").exits(0).says("all::linked/d.txt").says("3 passed");
    sample.test("0", "-- --exact echo::deep/b.txt").exits(0).never_says("1 passed");
    link("gone", "in/broken.txt");
    link("../tree", "else/back");
    (sample.test("0", "").exits(101))
        .says("cannot read in/broken.txt")
        .says("cannot list tree: the link linked/back/ leads in a circle");
}

#[test]
fn suites_take_libtest_filters_and_nextest_listing() {
    let sample = sample(
        "filters",
        &ECHO.replace("*.txt", "**/*"),
        &[("in/c1", ""), ("in/c11", ""), ("in/deep/é d", "")],
    );
    sample.test("1", "").exits(0).says("test echo::deep/é d");
    for (arguments, passed) in [
        ("", 3),
        ("c1", 2),
        ("-- --exact echo::c1", 1),
        ("-- c11 deep", 2),
        ("-- --skip c11 --nocapture", 2),
        ("-- --exact echo::c1.golden", 0),
    ] {
        sample
            .test("0", &format!("--test golden {arguments}"))
            .exits(0)
            .says(&format!("ok. {passed} passed"));
    }
    let list = |extra| {
        run(&mut sample.cargo(&format!("test --test golden -- --list --format terse {extra}")))
            .exits(0)
            .stdout
    };
    assert_eq!(
        (list(""), list("--ignored")),
        ("echo::c1: test\necho::c11: test\necho::deep/é d: test\n".into(), String::new())
    );
}
