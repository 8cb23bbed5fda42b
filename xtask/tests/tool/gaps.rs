//! Gaps of every kind, from one measured sample.

use serde_json::{Value, json};

use crate::sample::{Sample, column, only};

const CONSTRUCTS: &str = include_str!("../../testdata/gaps/constructs.rs");

fn measured(source: &str) -> (Sample, Value) {
    let sample = Sample::package(&[
        ("src/lib.rs", source),
        ("goldcov.toml", "golden-tests = [\"golden::*\"]"),
    ]);
    let report = sample.json("coverage");
    (sample, report)
}

/// Compares the kind, guard, outcome and values of a function's gaps, in the order of their lines.
#[track_caller]
fn check(gaps: &Value, function: &str, expected: Value) {
    let mut own: Vec<_> =
        gaps.as_array().unwrap().iter().filter(|gap| gap["function"] == function).collect();
    own.sort_by_key(|gap| gap["line"].as_u64());
    let actual: Value = own
        .iter()
        .map(|gap| json!([gap["kind"], gap["guard"], gap["needs"], gap["values"]]))
        .collect();
    assert_eq!(actual, expected, "{function}");
}

#[test]
fn each_construct_has_its_guard_outcome_and_values() {
    let (sample, report) = measured(CONSTRUCTS);
    let gaps = &report["gaps"];
    check(gaps, "early_return", json!([["branch", "n <= LIMIT", false, ["4096", "4097"]]]));
    check(gaps, "missing_else", json!([["branch", "items.len() > 1", false, ["1", "2"]]]));
    check(gaps, "ranges", json!([["match-arm", "_", "match", ["99", "100"]]]));
    check(gaps, "alternatives", json!([["pattern", "Shape::Circle(size)", "match", []]]));
    check(gaps, "question", json!([["?", "text.parse()", "failure", []]]));
    check(gaps, "always_fails", json!([["rest", "text.parse()", "success", []]]));
    check(
        gaps,
        "chain",
        json!([
            ["branch", "a == 7", true, ["7", "8"]],
            ["condition", "text.is_ascii()", false, []]
        ]),
    );
    check(
        gaps,
        "let_else",
        json!([["branch", "let Some(first) = text.chars().next()", false, []]]),
    );
    check(
        gaps,
        "loops",
        json!([
            ["loop-body", "items", "item", []],
            ["loop-body", "sum > b'z'", true, ["b'z'", "b'{'"]]
        ]),
    );
    check(gaps, "closure", json!([["closure", "text.parse()", "failure", []]]));
    check(gaps, "wide", json!([["branch", "c == '語'", true, ["'語'"]]]));
    // Where the gap needs a mismatch, the constant alone would not enter it.
    check(
        gaps,
        "mismatches",
        json!([
            ["branch", "byte != b'\\n'", true, ["b'\\n'", "b'a'"]],
            ["branch", "!word.starts_with('a')", true, ["'a'", "'b'"]],
            ["branch", "word == \"ab\"", false, ["\"ab\"", "\"a\""]]
        ]),
    );
    check(gaps, "$name", json!([["branch", "n > 100", true, ["100", "101"]]]));
    check(gaps, "only_unit_tested", json!([["branch", "n < -5", true, ["-6", "-5"]]]));
    check(
        gaps,
        "bands",
        json!([
            ["match-arm", "20..=29", "match", ["19", "20", "29", "30"]],
            ["match-arm", "_", "match", ["9", "10"]]
        ]),
    );
    check(gaps, "exits", json!([["branch", "n < 300", false, ["299", "300"]]]));
    let solved = [
        ("n + 10 > 800", ["790", "791"]),
        ("n & 0x80 != 0", ["127", "128"]),
        ("n as f64 / 2.0 >= 999.5", ["1998.9", "1999.0"]),
    ];
    check(
        gaps,
        "arithmetic",
        solved.iter().map(|(guard, values)| json!(["branch", guard, true, values])).collect(),
    );
    let arms = [
        json!(["match-arm", "n > 3", true, ["3", "4"]]),
        json!(["match-arm", "(\"none\" | \"nil\", _)", "match", ["\"none\"", "\"nil\""]]),
    ];
    check(
        gaps,
        "words",
        json!([arms[0], arms[1], ["match-arm", "(\"\", None)", "match", ["\"\""]]]),
    );
    let of = |function: &str| only(gaps, "function", function);
    assert_eq!(of("wide")["source"], "\"あり\"");
    assert!(sample.lines("src/lib.rs")[&(of("question")["line"].as_u64().unwrap() as u32)] > 0);

    // The fixture of the neighbouring range comes before a smaller one.
    assert_eq!(of("ranges")["candidates"], json!(["golden::two_digits", "golden::one_digit"]));
    // An uncalled function takes the candidates of the gap that would call it, and adds to its gain.
    assert_eq!(
        (&of("round")["candidates"], &of("round")["behind"]["line"]),
        (&json!(["golden::two_digits"]), &of("early_return")["line"])
    );
    assert_eq!(gaps[0]["function"], "early_return");
    assert_eq!(
        gaps[0]["gain"].as_u64(),
        ["early_return", "scale", "round"].iter().map(|name| of(name)["regions"].as_u64()).sum()
    );
    assert_eq!(
        (&of("Stack::len")["candidates"], &of("Stack::len")["reach"]),
        (&json!([]), &json!("call"))
    );
    assert_eq!(
        (&of("only_unit_tested")["candidates"], &of("only_unit_tested")["tests"]),
        (&json!([]), &json!(["unit"]))
    );
    // Only a unit test reaches these guards. A fixture could come to one, but the other needs an option.
    let reach_behind = |guard| only(gaps, "guard", guard)["reach"].clone();
    assert_eq!([reach_behind("n == 77"), reach_behind("n == 88")], ["input", "call"]);
    for (function, reach) in [
        ("setting", "call"),
        ("question", "input"),
        ("<Stack as Debug>::fmt", "dull"),
        ("<Stack as Display>::fmt", "dull"),
    ] {
        assert_eq!(of(function)["reach"], reach, "{function}");
    }

    assert_eq!(only(gaps, "guard", "Fault::TooLong")["behind"]["line"], of("fault")["line"]);
    assert_eq!(only(gaps, "guard", "Fault::Legacy")["reach"], "call");

    assert_eq!(
        ["Stack::top", "is_odd", "Stack::abs"].map(|name| of(name)["behind"].is_object()),
        [true, true, false]
    );

    let in_gaps: u64 =
        column(gaps, "regions").as_array().unwrap().iter().filter_map(Value::as_u64).sum();
    assert_eq!(
        report["totals"]["regions"]["covered"].as_u64().unwrap() + in_gaps,
        report["totals"]["regions"]["total"]
    );
    goldcov::assert_golden!(
        "testdata/gaps/gaps.golden",
        sample.run("gaps --golden").exits(0).stdout
    );
    assert_eq!(
        column(&sample.json("gaps src/lib.rs:10")["gaps"], "function"),
        json!(["early_return"])
    );

    // Line coverage alone still finds the branches that have lines of their own.
    sample.write("lines.info", sample.read("reports/lcov.info"));
    let imported = sample.json("coverage --from lines.info");
    assert_eq!(imported["totals"]["lines"]["covered"], report["totals"]["lines"]["covered"]);
    check(
        &imported["gaps"],
        "early_return",
        json!([["branch", "n <= LIMIT", false, ["4096", "4097"]]]),
    );
    check(&imported["gaps"], "ranges", json!([["match-arm", "_", "match", ["99", "100"]]]));
}

#[test]
fn source_saved_on_windows_has_the_same_gaps() {
    let source = CONSTRUCTS.replace("\r\n", "\n");
    assert_eq!(
        measured(&format!("\u{feff}{}", source.replace('\n', "\r\n"))).1["gaps"],
        measured(&source).1["gaps"]
    );
}

#[test]
fn the_smallest_fixture_that_reaches_the_guard_is_first() {
    let library = "pub fn f(text: &str) -> String {\n    if text.is_empty() {\n        return String::new();\n    }\n    if text.starts_with('#') { \"comment\" } else { \"text\" }.to_owned()\n}\n";
    let files = [
        ("src/lib.rs", library),
        ("in/a-long.txt", &"x".repeat(500)),
        ("in/b-short.txt", "x"),
        ("in/c-empty.txt", ""),
    ];
    let sample =
        Sample::with_harness("smallest", r#"Suite::text("s", "in/*.txt", smallest::f)"#, &files);
    assert_eq!(
        column(&sample.update_and_measure()["gaps"], "candidates"),
        json!([["s::b-short.txt", "s::a-long.txt"]])
    );
}

#[test]
fn a_failed_write_and_code_for_constants_are_dull_but_a_failed_read_is_not() {
    let source = r#"use std::{fmt, io::{self, Read, Write}};
fn print_head(out: &mut Vec<u8>) -> io::Result<()> { out.write_all(b"h")?; Ok(()) }
pub fn copy(mut from: &[u8]) -> io::Result<()> {
    print_head(&mut Vec::new())?;
    from.read_exact(&mut [0])?;
    Ok(())
}
fn indent(_: &mut String) -> fmt::Result { Ok(()) }
pub fn show() -> fmt::Result { indent(&mut String::new())?; Ok(()) }
const fn double(n: u8) -> u8 { n * 2 }
const fn table(n: u8) -> u8 { double(n) }
const fn shared() -> u8 { 1 }
pub const TABLE: [u8; 2] = [table(1), shared()];
pub const fn unused() {}
pub fn pick(n: u8) -> u8 { if n > 9 { shared() } else { 0 } }
#[cfg(test)] mod golden { #[test] fn all() { super::copy(b"x").unwrap(); super::show().unwrap(); super::pick(1); } }
"#;
    let gaps = measured(source).1["gaps"].take();
    let reach = |line: u32| only(&gaps, "line", line)["reach"].clone();
    assert_eq!([2, 4, 9, 10, 11].map(reach), ["dull"; 5]);
    assert_eq!([5, 12, 14].map(reach), ["input", "input", "call"]);
}

#[test]
fn a_guard_that_asks_for_a_feature_or_an_option_needs_more_than_an_input() {
    let source = r#"pub struct Opt { pub limit: usize }
pub struct Lexer { pub opt: Opt, pub text: String }
impl Lexer {
    fn has_hex(&self) -> bool { cfg!(any()) && self.text.is_ascii() }
    fn is_long(&self) -> bool { self.text.len() > 9 }
    pub fn read(&self, c: char) -> u8 {
        if self.has_hex() { return 1 }
        if self.text.len() > self.opt.limit { return 2 }
        if self.is_long() { return 3 }
        if self.has_hex() || self.is_long() { return 4 }
        match c {
            'x' if self.has_hex() => 5,
            'y' if self.is_long() => 6,
            _ => u8::from(matches!(c, 'a'..='c' | 'p'..='r')),
        }
    }
}
#[cfg(test)] mod golden { use super::*; #[test] fn all() { Lexer { opt: Opt { limit: 9 }, text: String::new() }.read('a'); } }
"#;
    let gaps = measured(source).1["gaps"].take();
    let reach = |line: u32| only(&gaps, "line", line)["reach"].clone();
    assert_eq!([7, 8, 12].map(reach), ["call"; 3]);
    assert_eq!([9, 10, 13].map(reach), ["input"; 3]);
    // rustc counts `c` itself only on the way to an `if`, which must not hide each arm's guard.
    let guards = [12, 13, 14].map(|line| only(&gaps, "line", line)["guard"].clone());
    assert_eq!(guards, ["'x'", "'y'", "'p'..='r'"]);
}

#[test]
fn the_outcome_that_matches_never_had_is_one_gap() {
    let source = "pub fn always(c: Option<u8>) -> bool { matches!(c, Some(7)) }
pub fn absent(c: Option<u8>) -> bool { matches!(c, Some(n) if n > 1) }
pub fn small(c: Option<u8>) -> bool { matches!(c, Some(n) if n > 2) }
#[test] fn t() { always(Some(7)); absent(None); small(Some(0)); }";
    let gaps = &measured(source).1["gaps"];
    check(gaps, "always", json!([["branch", "matches!(c, Some(7))", false, ["7", "8"]]]));
    check(gaps, "absent", json!([["branch", "matches!(c, Some(n) if n > 1)", true, ["1", "2"]]]));
    check(gaps, "small", json!([["branch", "matches!(c, Some(n) if n > 2)", true, ["2", "3"]]]));
}

#[test]
fn what_a_derive_leaves_in_its_attribute_is_dull() {
    let files = [
        ("a.rs", "#[derive(Visit)]\nstruct A;\n"),
        ("in.info", "SF:a.rs\nDA:1,0\nend_of_record\n"),
    ];
    let report = Sample::folder(&files).json("coverage --from in.info");
    assert_eq!(column(&report["gaps"], "reach"), json!(["dull"]));
}

#[test]
fn the_idle_subject_of_a_match_stands_for_the_alternative_that_rustc_counts_it_with() {
    let source = "#[derive(Clone, Copy)] pub enum K { A, B, C }
pub fn peeks(peek: [Option<K>; 2]) -> u8 {
    match peek {
        [Some(K::A), Some(K::B)] | [Some(K::B), Some(K::C)] => 1,
        _ => 2,
    }
}
#[test] fn t() { peeks([Some(K::B), Some(K::C)]); peeks([None, None]); }";
    check(
        &measured(source).1["gaps"],
        "peeks",
        json!([["match-arm", "[Some(K::A), Some(K::B)]", "match", []]]),
    );
    let never = source.replace("peeks([Some(K::B), Some(K::C)]);", "");
    check(
        &measured(&never).1["gaps"],
        "peeks",
        json!([["match-arm", "[Some(K::A), Some(K::B)] | [Some(K::B), Some(K::C)]", "match", []]]),
    );
}
