//! No false all-clear: a delta accounts for every changed line, and blames the change for nothing else.

use serde_json::{Value, json};

use crate::sample::{Sample, column, commit, committed, manifest, run};

const ALL_CLEAR: &str = "No measured line changed";

/// The delta, and the first line of the comment.
#[track_caller]
fn compare(sample: &Sample) -> (Value, String) {
    let delta = sample.json("coverage --base main")["delta"].take();
    (delta, sample.read("reports/comment.md").lines().next().unwrap().to_owned())
}

/// Compares with one edit of the library made, and then undoes it.
#[track_caller]
fn after_edit(sample: &Sample, old: &str, new: &str) -> (Value, String) {
    let original = sample.read("src/lib.rs");
    sample.replace("src/lib.rs", old, new);
    let compared = compare(sample);
    sample.write("src/lib.rs", original);
    compared
}

#[test]
fn an_edit_that_text_alone_hides_is_a_changed_line() {
    let library = r#"pub fn f(loud: bool) -> String {
    let mut list = vec![0; 5];
    list.sort();
    list.dedup();
    if loud {
        list.push(1);
        list.push(2);
    }
    format!(
        "{list:?}, see
http://example.invalid/a"
    )
}
#[test] fn t() { f(false); }
"#;
    let sample = committed(Sample::package(&[("src/lib.rs", library)]));
    for (old, new, changed, verdict) in [
        ("0; 5", "0, 5", json!([[2, 2]]), "**1 of 1 changed line covered.**"),
        (
            "sort();\n    list.dedup",
            "dedup();\n    list.sort",
            json!([[3, 4]]),
            "**2 of 2 changed lines covered.**",
        ),
        (
            "    list.push(2);\n    }",
            "}\n        list.push(2);",
            json!([[8, 8]]),
            "**1 of 1 changed line covered, 1 line removed.**",
        ),
        ("invalid/a", "invalid/b", json!([[11, 11]]), "**1 of 1 changed line covered.**"),
        ("    list.dedup();\n", "", Value::Null, "**1 line removed.**"),
    ] {
        let (delta, first_line) = after_edit(&sample, old, new);
        assert_eq!(
            (
                &delta["files"][0]["changed"].as_array().filter(|lines| !lines.is_empty()),
                &*first_line
            ),
            (&changed.as_array(), verdict)
        );
    }
}

#[test]
fn code_does_not_borrow_the_count_of_the_line_or_the_file_around_it() {
    let library = r#"pub struct Flags { pub on: bool }
pub static TABLE: [u8; 1] = include!("table.in");
pub fn f(parsed: Result<u8, ()>) -> (Result<u8, &'static str>, Flags) {
    let flags = Flags {
        #[cfg(all())]
        on: true,
        #[cfg(any())]
        on: false,
    };
    (parsed.map_err(|_| "empty"), flags)
}
#[test] fn t() { drop(f(Ok(vendored::one()))); }
"#;
    let more =
        "[workspace]\nexclude = [\"vendored\"]\n[dependencies]\nvendored = { path = \"vendored\" }";
    let sample = committed(Sample::folder(&[
        ("Cargo.toml", &manifest("sample", more)),
        ("src/lib.rs", library),
        ("src/table.in", "[1]"),
        ("build.rs", "fn main() { drop(1); }"),
        ("vendored/Cargo.toml", &manifest("vendored", "")),
        ("vendored/src/lib.rs", "pub fn one() -> u8 { 1 }"),
    ]));
    for (path, old, new, reason) in [
        ("src/lib.rs", "empty", "blank", "no-data"),
        ("src/lib.rs", "on: false", "on: undefined()", "no-data"),
        ("src/table.in", "1", "2", "embedded"),
        ("build.rs", "1", "2", "build-script"),
        ("vendored/src/lib.rs", "1", "2", "other-package"),
    ] {
        sample.replace(path, old, new);
        let (delta, _) = compare(&sample);
        assert_eq!(column(&delta["unmeasured"], "reason"), json!([reason]), "{new}");
        assert_eq!((&delta["not_measured"], &delta["patch"]["total"]), (&json!([path]), &json!(0)));
        sample.replace(path, new, old);
    }
    let (_, verdict) = after_edit(&sample, "flags)", "flags) // LCOV_EXCL_LINE");
    assert_eq!(verdict, "**1 changed line excluded by a comment.**");
}

#[test]
fn changed_code_with_no_data_is_listed_with_the_reason() {
    let library = r#"pub const LIMIT: u8 = 9;
pub const BANNER: &str = include_str!("banner.txt");
pub struct Counter { pub n: u8 }
#[async_trait::async_trait]
pub trait Step { async fn step(&self, n: u8) -> u8; }
#[async_trait::async_trait]
impl Step for Counter {
    async fn step(&self, n: u8) -> u8 {
        n + 1
    }
}
macro_rules! getter {
    ($name:ident) => {
        pub fn $name(n: u8) -> u8 {
            n * 2
        }
    };
}
macro_rules! half { ($n:expr) => { $n / 2 } }
getter!(double);
pub fn plain(n: u8) -> u8 {
    #[cfg(any())]
    let n = n + 3;
    half!(n)
}
#[test] fn t() { drop(Counter { n: 0 }.step(1)); double(1); plain(1); }
"#;
    let files = [
        ("src/lib.rs", library),
        ("src/banner.txt", "hello"),
        ("Cargo.toml", &manifest("sample", "[dependencies]\nasync-trait = \"0.1\"")),
    ];
    let sample = committed(Sample::folder(&files));
    sample.run("coverage").exits(0).says(
        "The totals leave out 1 function for which rustc gave no data, as when an attribute macro rewrites the body: <Counter as Step>::step",
    );

    assert_eq!(column(&sample.json("coverage")["functions_without_data"], "line"), json!([8]));
    for (old, new, line, reason) in [
        ("n + 1", "if n > 9 { return 0 }\n        n + 1", 9, "no-data"),
        ("= 9", "= 10", 1, "constant"),
        ("pub n: u8", "pub n: u16", 3, "declaration"),
        ("$n / 2", "if $n > 9 { 0 } else { $n / 2 }", 19, "macro"),
        ("n + 3", "n + 4", 23, "not-compiled"),
    ] {
        let (delta, verdict) = after_edit(&sample, old, new);
        assert_eq!(
            (column(&delta["unmeasured"], "line"), column(&delta["unmeasured"], "reason")),
            (json!([line]), json!([reason]))
        );
        assert_eq!(
            (&delta["not_measured"], &*verdict),
            (&json!(["src/lib.rs"]), "**1 changed line not measured.**")
        );
    }
    // Where rustc has data for a function that a macro makes, it is used.
    let (_, verdict) = after_edit(&sample, "n * 2", "if n > 9 {\n return 0;\n }\n n * 2");
    assert_eq!(verdict, "**1 of 3 changed lines untested.**");
    sample.write("src/banner.txt", "goodbye");
    assert_eq!(compare(&sample).0["not_measured"], json!(["src/banner.txt"]));
}

#[test]
fn a_submodules_bump_is_named() {
    let inner = committed(Sample::folder(&[("mod.rs", "pub fn a() {}\n")]));
    let sample = committed(Sample::package(&[(
        "src/lib.rs",
        "pub mod inner;\n#[test] fn t() { inner::a() }",
    )]));
    sample.git(&format!(
        "-c protocol.file.allow=always submodule add {} src/inner",
        inner.root.display()
    ));
    commit(&sample);
    assert!(compare(&sample).1.contains(ALL_CLEAR));
    sample.write("src/inner/mod.rs", "pub fn a() {}\npub fn untested() {}\n");
    sample.git("-C src/inner commit -am more");
    let (delta, verdict) = compare(&sample);
    assert_eq!(
        (&delta["not_measured"], &*verdict),
        (&json!(["src/inner"]), "**1 changed submodule not measured.**")
    );
}

#[test]
fn a_branch_that_is_taken_by_chance_is_not_lost() {
    let library = "pub fn f() -> u8 {\n    if std::collections::HashSet::from([1, 2]).into_iter().next() == Some(1) {\n        1\n    } else {\n        2\n    }\n}\n#[test] fn t() { f(); }\n";
    let sample = committed(Sample::package(&[("src/lib.rs", library)]));
    sample.write("README.md", "New.");
    let mut by_chance = 0;
    for _ in 0..20 {
        let delta = sample.json("coverage --base main --fail-on-lost")["delta"].take();
        assert_eq!(delta["lost"], json!([]));
        by_chance += delta["unsteady"].as_array().unwrap().len();
    }
    assert!(by_chance > 0);
    // A test that is still there and really stops running a line loses it.
    sample.replace("src/lib.rs", "{ f(); }", "{}");
    sample.run("coverage --base main --fail-on-lost").exits(4);
}

#[test]
fn the_base_of_a_shallow_clone_can_ask_git_for_its_log() {
    let build = r#"fn main() { assert!(std::process::Command::new("git").args(["log", "-1"]).output().unwrap().status.success()) }"#;
    let origin =
        committed(Sample::package(&[("src/lib.rs", "pub fn f() {}\n"), ("build.rs", build)]));
    commit(&origin);
    let shallow = Sample::folder(&[]);
    shallow.git(&format!("clone --depth 1 file://{} .", origin.root.display()));
    assert!(compare(&shallow).1.contains(ALL_CLEAR));
}

#[test]
fn a_golden_in_git_lfs_is_compared_by_its_content() {
    let files = [
        ("a.golden", "total 1\n"),
        ("b.golden", "same\n"),
        ("head.info", "SF:a.c\nDA:1,1\nend_of_record\n"),
        ("a.c", "x\n"),
    ];
    let sample = Sample::folder(&files);
    for step in ["init", "lfs install --local", "lfs track *.golden"] {
        sample.git(step);
    }
    let sample = committed(sample);
    sample.write("a.golden", "total 2\n");
    sample.write("b.golden", "same\n");
    let goldens =
        || sample.json("coverage --from head.info --base main")["delta"]["goldens"].take();
    assert_eq!(
        column(&goldens(), "edits"),
        json!([[{ "after": "total", "old": "1", "new": "2", "number": true }]])
    );

    // With the old content not there to be had, its pointer is not shown as text.
    std::fs::remove_dir_all(sample.root.join(".git/lfs")).unwrap();
    let unfetched = goldens().to_string();
    assert!(unfetched.contains("is in Git LFS") && !unfetched.contains("sha256"), "{unfetched}");
}

#[test]
fn a_golden_whose_line_ends_changed_is_a_change_unless_git_converts_them() {
    let files =
        [("a.golden", "one\n"), ("head.info", "SF:a.c\nDA:1,1\nend_of_record\n"), ("a.c", "x\n")];
    let sample = committed(Sample::folder(&files));
    sample.write("a.golden", "one\r\n");
    let goldens =
        || sample.json("coverage --from head.info --base main")["delta"]["goldens"].take();
    assert_eq!(goldens()[0]["edits"][0]["new"], "(CRLF line ends)");
    sample.git("config core.autocrlf true");
    assert_eq!(goldens(), json!([]));
}

#[test]
fn where_git_refuses_the_folder_its_own_message_is_shown() {
    let sample = committed(Sample::package(&[("src/lib.rs", "")]));
    let refused = [
        ("GIT_TEST_ASSUME_DIFFERENT_OWNER", "1"),
        ("GIT_CONFIG_GLOBAL", "none"),
        ("GIT_CONFIG_NOSYSTEM", "1"),
    ];
    run(sample.tool("coverage --base main").envs(refused))
        .exits(3)
        .says("dubious ownership")
        .says("safe.directory");
}

#[test]
fn marked_lines_are_left_out_of_gaps_deltas_and_searches() {
    let library = r#"pub fn f(text: &str) -> String {
    if text == "one" {
        return String::new(); // LCOV_EXCL_LINE
    }
    // LCOV_EXCL_START
    if text == "two" {
        return "2".to_owned();
    }
    // LCOV_EXCL_STOP
    text.to_owned()
}
"#;
    let sample = Sample::with_harness(
        "marking",
        r#"Suite::text("s", "in/*.txt", marking::f)"#,
        &[("src/lib.rs", library), ("in/a.txt", "a"), ("in/a.txt.golden", "a")],
    );
    let sample = committed(sample);
    let report = sample.json("coverage");
    assert_eq!((&report["gaps"], &report["excluded_lines"]), (&json!([]), &json!(4)));
    assert_eq!(sample.lines("src/lib.rs").into_keys().collect::<Vec<_>>(), [1, 2, 4, 10, 11]);
    sample
        .run("coverage --from reports/coverage.json --out target/again")
        .exits(0)
        .says("The totals leave out 4 lines marked with LCOV_EXCL");
    assert_eq!(sample.json("suggest --seed 1 --runs 200")["suggestions"], json!([]));
    assert_eq!(
        after_edit(&sample, "\"2\"", "\"3\"").1,
        "**1 changed line excluded by a comment.**"
    );

    sample.write("other.info", "SF:src/lib.rs\nDA:2,1\nDA:3,0\nend_of_record\n");
    assert_eq!(sample.json("coverage --from other.info")["totals"]["lines"]["total"], 1);
}

#[test]
fn a_test_target_that_the_change_adds_can_be_selected() {
    let sample = committed(Sample::package(&[("src/lib.rs", "pub fn f() {}\n")]));
    sample.write("tests/new.rs", "#[test] fn t() { sample::f(); sample::g() }");
    sample.write("src/lib.rs", "pub fn f() {}\npub fn g() {}\n");
    let delta = sample.json("coverage --test new --base main")["delta"].take();
    assert_eq!((&delta["patch"]["covered"], &delta["withheld"]), (&json!(1), &Value::Null));
}
