//! Fixtures that a test reads in a loop of its own, in a project that knows nothing of goldcov.

use serde_json::{Value, json};

use crate::sample::{Sample, column, committed, only};

/// Each of `a`, `b` and `c` runs its own line: 3, 4 and 5.
const LIBRARY: &str = r#"pub fn f(input: &str) -> String {
    match input.as_bytes()[0] {
        b'a' => input.to_uppercase(),
        b'b' => input.repeat(2),
        b'c' => format!("<{input}>"),
        _ => String::new(),
    }
}
pub fn set_up() {}
pub fn afterwards() {}
pub fn check_again(output: &str) -> bool { !output.is_empty() }
"#;

const CASES: [(&str, &str); 3] = [("a", "A"), ("b", "bb"), ("c", "<c>")];

/// A project whose one test, `each`, has this body. In the two paths, `@` stands for a case's name.
fn project(input: &str, golden: &str, body: &str) -> Sample {
    let test = format!(
        r#"#![allow(unused)]
        use sample::*;
        fn read(path: &str, name: &str) -> String {{ std::fs::read_to_string(path.replace('@', name)).unwrap() }}
        const INPUT: &str = {input:?};
        const GOLDEN: &str = {golden:?};
        #[test] fn each() {{
            let names: Vec<_> = ["a", "b", "c"].into_iter().filter(|name| std::fs::exists(INPUT.replace('@', name)).unwrap()).collect();
            {body}
        }}"#
    );
    let sample = Sample::package(&[
        ("src/lib.rs", LIBRARY),
        ("tests/it.rs", &test),
        ("cases/options.toml", ""),
    ]);
    for (name, output) in CASES {
        sample.write(input.replace('@', name), name);
        sample.write(golden.replace('@', name), output);
    }
    sample
}

const IN_TURN: &str = "for name in names { let output = f(&read(INPUT, name)); assert_eq!(output, read(GOLDEN, name)); }";

fn inputs_of_line(sample: &Sample, line: u32) -> Value {
    sample.json(&format!("why src/lib.rs:{line}"))["inputs"].take()
}

#[track_caller]
fn assert_each_input_has_its_own_line(input: &str, golden: &str, body: &str) -> Sample {
    let sample = project(input, golden, body);
    let report = sample.json("coverage");
    assert_eq!((&report["tests"]["total"], &report["tests"]["golden"]), (&json!(1), &json!(1)));
    assert_eq!(report["fixtures"].as_array().unwrap().len(), 3, "{report:#}");
    for (line, (name, _)) in (3..).zip(CASES) {
        let path = input.replace('@', name);
        assert_eq!(
            only(&report["fixtures"], "input", &*path)["goldens"],
            json!([golden.replace('@', name)])
        );
        assert_eq!(inputs_of_line(&sample, line), json!([path]));
    }
    assert_eq!(only(&report["gaps"], "line", 6)["inputs"].as_array().unwrap().len(), 3);
    sample
}

#[test]
fn an_input_is_found_with_its_golden_however_they_are_named() {
    for (input, golden) in [
        ("cases/@.nix", "cases/@.expect"),
        ("cases/@.graphql", "cases/@.txt"),
        ("cases/@/in.nix", "cases/@/out.nix"),
        ("inputs/@.md", "expected/@.html"),
    ] {
        assert_each_input_has_its_own_line(input, golden, IN_TURN);
    }
}

#[test]
fn a_loop_is_cut_in_whatever_order_it_opens_its_files() {
    for body in [
        "let all: Vec<_> = names.iter().map(|name| read(INPUT, name)).collect();
         for (name, input) in names.iter().zip(all) { let output = f(&input); assert_eq!(output, read(GOLDEN, name)); }",
        "for name in names { let (input, golden) = (read(INPUT, name), read(GOLDEN, name)); assert_eq!(f(&input), golden); }",
        "for name in names { assert_eq!(read(GOLDEN, name), f(&read(INPUT, name))); }",
        r#"for name in names {
             let input = read(INPUT, name);
             read("cases/options.toml", "");
             let output = f(&input);
             assert_eq!(output, read(GOLDEN, name));
         }"#,
    ] {
        assert_each_input_has_its_own_line("cases/@.txt", "cases/@.out", body);
    }
}

#[test]
fn code_before_and_after_the_loop_stays_with_the_test_and_totals_do_not_change() {
    for (turn, in_each) in [("", 0), ("check_again(&output);", 3)] {
        let body =
            format!("set_up(); {}; afterwards();", IN_TURN.replace("}", &format!("{turn} }}")));
        let sample = assert_each_input_has_its_own_line("cases/@.txt", "cases/@.out", &body);
        for line in [9, 10] {
            assert_eq!(sample.json(&format!("why src/lib.rs:{line}"))["golden"], json!(["each"]));
        }
        assert_eq!(inputs_of_line(&sample, 11).as_array().unwrap().len(), in_each);

        let cut = sample.json("coverage");
        sample.write("goldcov.toml", "find-fixtures = false\ngolden-tests = [\"each\"]");
        let whole = sample.json("coverage");
        assert_eq!(column(&whole["fixtures"], "name"), json!(["each"]));
        assert_eq!(cut["totals"], whole["totals"]);
    }
}

#[test]
fn a_loop_that_cannot_be_cut_stays_whole_and_says_why() {
    for (body, reason) in [
        (
            "let ready = std::sync::Barrier::new(3);
             std::thread::scope(|scope| for name in &names { scope.spawn(|| { ready.wait(); assert_eq!(f(&read(INPUT, name)), read(GOLDEN, name)) }); });",
            "other threads run",
        ),
        (
            "let outputs: Vec<_> = names.iter().map(|name| f(&read(INPUT, name))).collect();
             for (name, output) in names.iter().zip(outputs) { assert_eq!(output, read(GOLDEN, name)); }",
            "does not finish with one before the next",
        ),
    ] {
        let sample = project("cases/@.txt", "cases/@.out", body);
        sample.run("coverage").exits(0).says(reason);
        let report = sample.json("coverage");
        assert_eq!(column(&report["fixtures"], "input"), json!([null]));
        assert_eq!(report["fixtures"][0]["goldens"].as_array().unwrap().len(), 3);
    }
}

#[test]
fn a_test_that_only_reads_data_is_not_golden() {
    let both_first =
        "for name in names { let data = read(INPUT, name) + &read(GOLDEN, name); f(&data); }";
    let sample = project("cases/@.csv", "cases/@.json", both_first);
    assert_eq!(sample.json("coverage")["fixtures"], json!([]));

    let sample = project("cases/@.txt", "cases/@.out", IN_TURN);
    sample.write("goldcov.toml", "data-files = [\"cases/*.out\"]");
    assert_eq!(sample.json("coverage")["fixtures"], json!([]));
}

#[test]
fn a_test_with_one_file_gets_it_as_its_input() {
    let sample = project("cases/@.txt", "cases/@.out", &IN_TURN.replace("in names", "in [\"b\"]"));
    let fixtures = sample.json("coverage")["fixtures"].take();
    assert_eq!(
        (column(&fixtures, "name"), column(&fixtures, "input")),
        (json!(["each"]), json!(["cases/b.txt"]))
    );
}

#[test]
fn a_delta_names_a_deleted_input_and_a_changed_golden() {
    let sample = committed(project("cases/@.txt", "cases/@.out", IN_TURN));
    sample.remove("cases/b.txt");
    sample.replace("src/lib.rs", "<{input}>", "[{input}]");
    sample.write("cases/c.out", "[c]");
    let delta = sample.json("coverage --base main")["delta"].take();
    assert_eq!(
        delta["lost"],
        json!([{ "file": "src/lib.rs", "line": 4, "tests": ["each::cases/b.txt"], "more_tests": 0, "deleted_tests": 1 }])
    );
    assert_eq!(column(&delta["goldens"], "goldens"), json!([["cases/c.out"]]));
}

#[test]
fn an_input_whose_name_ends_in_expected_is_still_an_input() {
    let test = r#"#[test] fn each() {
        for (input, golden) in [("a.in", "a_expected.txt"), ("b.in", "b.out"), ("name_expected.in", "name_expected.out")] {
            let read = |name| std::fs::read_to_string(format!("cases/{name}")).unwrap();
            assert_eq!(sample::loud(&read(input)), read(golden));
        }
    }"#;
    let sample = Sample::package(&[
        ("src/lib.rs", "pub fn loud(s: &str) -> String { s.to_uppercase() }"),
        ("tests/it.rs", test),
    ]);
    for (input, golden) in
        [("a.in", "a_expected.txt"), ("b.in", "b.out"), ("name_expected.in", "name_expected.out")]
    {
        sample.write(format!("cases/{input}"), "x");
        sample.write(format!("cases/{golden}"), "X");
    }
    let mut inputs =
        column(&sample.json("coverage")["fixtures"], "input").as_array().unwrap().clone();
    inputs.sort_by_key(ToString::to_string);
    assert_eq!(inputs, ["cases/a.in", "cases/b.in", "cases/name_expected.in"]);
}
