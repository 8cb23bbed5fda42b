//! What a comment says of a change, where an earlier wording misled its reviewers; and what scripts get.

use serde_json::json;

use crate::insta::with_peers;
use crate::sample::{Sample, commit, committed, manifest, run};

const LIBRARY: &str = r#"pub fn f(text: &str) -> String {
    if text.starts_with('#') {
        return "comment".to_owned();
    }
    format!("list\n    {text}\n")
}
"#;

const LOOP: &str = r#"#[test] fn each() {
    for path in std::fs::read_dir("cases").unwrap().map(|entry| entry.unwrap().path().canonicalize().unwrap()) {
        if path.extension().unwrap() == "txt" {
            let output = NAME::f(&std::fs::read_to_string(&path).unwrap());
            expect_test::expect_file![path.with_extension("expect")].assert_eq(&output);
        }
    }
}"#;

/// Five fixtures are comments, and two are not.
fn project(name: &str) -> Sample {
    let sample =
        with_peers(name, &[("src/lib.rs", LIBRARY), ("tests/it.rs", &LOOP.replace("NAME", name))]);
    for (file, input) in ["#1", "#2", "#3", "#4", "#5", "a", "b"].into_iter().enumerate() {
        sample.write(format!("cases/{file}.txt"), input);
    }
    update(&sample);
    committed(sample)
}

fn update(sample: &Sample) {
    run(sample.cargo("test --test it").env("UPDATE_EXPECT", "1")).exits(0);
}

const COMMENT: &str = "coverage --base main --format markdown";

#[test]
fn goldens_are_counted_by_what_became_of_them_and_blanks_are_put_in_words() {
    let sample = project("worded");
    sample.replace("src/lib.rs", "    {text}", "  {text}");
    sample.write("cases/new.txt", "c");
    update(&sample);
    for file in 0..5 {
        sample.remove(&format!("cases/{file}.txt"));
    }
    sample.remove("cases/0.expect");
    sample
        .run(COMMENT)
        .says("2 goldens changed, 1 golden added, 1 golden removed, 4 goldens left with no test")
        .says("from 4 spaces to 2 spaces, as on line 2 of the output: `a`")
        .says("and 2 more, all of which this change deletes")
        .says("Goldens that no test reads\n\n- `cases/1.expect`")
        .never_says("No golden changed");
}

#[test]
fn it_says_when_no_golden_changed_and_shows_the_diff_of_one_that_fails() {
    let sample = project("failing");
    sample.replace("src/lib.rs", "\"comment\".to_owned()", "String::from(\"comment\")");
    sample.run(COMMENT).exits(0).says("No golden changed, though golden tests run 1 changed line");
    sample.replace("src/lib.rs", "\"comment\"", "\"remark\"");
    sample.write(
        "tests/other.rs",
        r#"#[test] fn inline() { println!("private"); insta::assert_snapshot!("new", @"old") }"#,
    );
    let ran = run(sample.tool(COMMENT).env("INSTA_UPDATE", "no")).exits(1);
    for shown in ["The output (+) of `each` differs", "comment", "remark", "-old\n+new\n"] {
        assert!(
            ran.stdout.contains(shown) && !ran.stdout.contains("private"),
            "{shown}: {}",
            ran.stdout
        );
    }
}

#[test]
fn gaps_are_ranked_by_their_changed_lines_and_point_at_them() {
    let library = |new_lines: &str, branch: &str| {
        format!(
            "pub fn idle(n: &mut u8) {{\n    *n += 1;\n{new_lines}    *n += 2;\n}}\npub fn f(n: u8) -> u8 {{\n{branch}    n\n}}\n#[test] fn t() {{ f(1); }}\n"
        )
    };
    let sample = committed(Sample::package(&[("src/lib.rs", &library("", ""))]));
    sample.write(
        "src/lib.rs",
        library(
            "    *n *= 3;\n    *n *= 4;\n    *n *= 5;\n",
            "    if n == 0 {\n        return 9;\n    }\n",
        ),
    );
    let comment = sample.run(COMMENT).exits(0).says("3 untested lines, at `src/lib.rs:3-5`").stdout;
    assert!(
        comment.find("- `src/lib.rs:3-5` in `idle`").unwrap() < comment.find("return 9").unwrap(),
        "{comment}"
    );
}

#[test]
fn a_run_of_a_clean_commit_is_its_base_later_and_no_dependency_is_compiled_twice() {
    let files = [
        ("Cargo.toml", &*manifest("sample", "[dependencies]\nitoa = \"1\"")),
        ("src/lib.rs", "#[test] fn t() {}"),
    ];
    let sample = committed(Sample::folder(&files));
    sample.write("src/lib.rs", "#[test] fn u() {}");
    let first = sample.run("coverage --base main").exits(0).says("Measuring the base");
    assert_eq!(first.stderr.matches("Compiling itoa").count(), 1, "{}", first.stderr);
    sample.run("coverage").exits(0).never_says("Compiling");

    commit(&sample);
    sample.write("tests/untracked.rs", "");
    sample.run("coverage").exits(0);
    sample.run("coverage --base main").exits(0).says("Measuring the base");
    commit(&sample);
    sample.run("coverage").exits(0);
    sample.write("src/lib.rs", "#[test] fn v() {}");
    sample.run("coverage --base main").exits(0).never_says("Measuring the base");
}

#[test]
fn a_script_gets_each_failure_as_json_and_each_guard_whole() {
    let guard = format!("text == \"{}\"", "long ".repeat(60));
    let library = format!(
        "pub fn f(text: &str) -> u8 {{ if {guard} {{ 1 }} else {{ 0 }} }}\npub fn g() {{}}\n#[test] fn t() {{ f(\"\"); }}"
    );
    let sample = Sample::package(&[("src/lib.rs", &library)]);
    let failure = |arguments: &str, code: i32| {
        let json = sample.run(&format!("{arguments} --format json")).exits(code).json();
        assert_eq!(json["exit_code"], code);
        json
    };
    assert!(failure("gaps", 2)["error"].as_str().unwrap().contains("coverage"));
    assert!(failure("gaps --nonsense", 2)["error"].as_str().unwrap().contains("--nonsense"));
    let report = sample.json("coverage");
    assert!(report["gaps"].as_array().unwrap().iter().any(|gap| gap["guard"] == guard));
    let first = sample.json("gaps --limit 1");
    assert_eq!((first["gaps"].as_array().unwrap().len(), &first["left_out"]), (1, &json!(1)));
    sample.run("gaps").never_says(&guard);

    sample.replace("src/lib.rs", "f(\"\");", "panic!()");
    assert_eq!(failure("coverage", 1)["tests"]["failed"][0]["name"], "t");
    assert!(failure("verify", 1)["error"].is_string());
    sample.write("src/lib.rs", "broken");
    assert!(failure("coverage", 3)["error"].as_str().unwrap().contains("the build failed"));
}
