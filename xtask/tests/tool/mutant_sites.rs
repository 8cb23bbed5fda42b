//! Which code gets mutants, and which a project can keep from them.

use std::collections::BTreeSet;

use serde_json::Value;

use crate::sample::{Sample, manifest};

/// One field of each mutant that `wanted` accepts, without repeats.
fn distinct<'a>(verified: &'a Value, field: &str, wanted: impl Fn(&Value) -> bool) -> Vec<&'a str> {
    let mutants = verified["mutants"].as_array().unwrap().iter().filter(|mutant| wanted(mutant));
    let values: BTreeSet<_> = mutants.map(|mutant| mutant[field].as_str().unwrap()).collect();
    values.into_iter().collect()
}

/// No test runs this code, so nothing is built for its mutants.
#[test]
fn what_a_project_keeps_from_cargo_mutants_is_not_mutated_and_is_counted() {
    let library = r#"
pub fn kept(n: u8) -> u8 { n + 1 }
#[mutants::skip]
pub fn marked(n: u8) -> u8 { n + 1 }
#[cfg_attr(any(), cfg_attr(test, inline, mutants::skip))]
pub fn conditional(n: u8) -> u8 { n + 1 }
pub struct Disk;
#[mutants::skip]
impl Disk { pub fn of_impl(n: u8) -> u8 { n + 1 } }
impl std::fmt::Display for Disk {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result { write!(f, "disk") }
}
pub fn by_name(path: &str) { if path.is_empty() { return } std::fs::remove_file("x").ok(); }
#[cfg_attr(any(), mutants::exclude_re(r"\+ with"))]
pub fn partly(n: u8) -> (u8, u8) {
    #[cfg_attr(any(), mutants::skip)]
    let skipped = n * 7;
    (skipped + n, wait(n / 9) % n)
}
use std::convert::identity as wait;
#[cfg_attr(any(), mutants::skip)]
pub mod outer;
pub mod unsafe_io;
pub mod unexamined;
"#;
    let settings = r#"
timeout_multiplier = 2.0
examine_globs = ["lib.rs", "src/outer/*.rs", "unsafe_io"]
exclude_globs = ["src/unsafe_*"]
exclude_re = ["impl std::fmt::Display for Disk", 'replace by_name with \(\)', "kept -> u8 with 1", "with 0$"]
skip_calls = ["wait"]
"#;
    let function = "pub fn f(n: u8) -> u8 { n + 1 }";
    let attribute = "#[proc_macro_attribute]
        pub fn skip(_: proc_macro::TokenStream, item: proc_macro::TokenStream) -> proc_macro::TokenStream { item }";
    let mutants = Sample::folder(&[
        ("Cargo.toml", &manifest("mutants", "[lib]\nproc-macro = true")),
        ("src/lib.rs", attribute),
    ]);
    let dependency = format!("[dependencies]\nmutants = {{ path = {:?} }}", mutants.root);
    let sample = Sample::folder(&[
        ("Cargo.toml", &manifest("sample", &dependency)),
        (".cargo/mutants.toml", settings),
        ("src/lib.rs", library),
        ("src/outer.rs", "pub mod inner;"),
        ("src/outer/inner.rs", function),
        ("src/unsafe_io/mod.rs", function),
        ("src/unexamined.rs", function),
    ]);
    let verified = sample.json("verify --lib");
    assert_eq!(distinct(&verified, "function", |_| true), ["kept", "partly"]);
    let edited_in = |name: &str| distinct(&verified, "original", |each| each["function"] == name);
    assert_eq!(edited_in("kept"), ["+", "1"]);
    assert_eq!(edited_in("partly"), ["%"]);
    assert_eq!(verified["skipped"], 30);
    sample.run("verify --lib").exits(0).says("cargo-mutants skip 30 more");

    sample.write(".cargo/mutants.toml", "exclude_re = ['(']");
    sample.run("verify --lib").exits(2).says("cannot read .cargo/mutants.toml");
}

#[test]
fn closures_in_statics_and_code_under_attributes_have_mutants_if_they_are_compiled() {
    let library = r#"use std::sync::LazyLock;
static LIMIT: LazyLock<u32> = LazyLock::new(|| "ab".len() as u32 + 10);
const STEPS: [fn(u32) -> u32; 1] = [|n| -> u32 { n * 11 }];
pub fn list(n: u32) -> Vec<u32> {
    #![allow(unused_mut)]
    let mut all: Vec<u32> = vec![*LIMIT, STEPS[0](n)];
    #[rustfmt::skip]
    all.push(20);
    #[allow(unused_parens)]
    for extra in 30..31 { all.push(extra); }
    #[cfg(all())]
    all.push(40);
    #[cfg(any())]
    all.push(50);
    #[cfg(any())]
    loop { all.push(51); }
    all.push(match n {
        #[cfg(any())]
        2 => 60,
        #[cfg(all())]
        2 => 70,
        _ => n,
    });
    all
}
#[test]
fn all() { assert_eq!(list(2), [12, 22, 20, 30, 40, 70]); }
"#;
    let sample = Sample::package(&[("src/lib.rs", library)]);
    let verified = sample.json("verify --lib");
    assert_eq!(distinct(&verified, "function", |_| true), ["LIMIT", "STEPS", "list"]);
    assert_eq!(distinct(&verified, "outcome", |_| true), ["caught"]);
    assert_eq!(
        distinct(&verified, "original", |mutant| mutant["kind"] == "number"),
        ["0", "10", "11", "20", "30", "31", "40", "70"]
    );
    // What is left of the statement is an edit that a person could make.
    assert_eq!(
        distinct(&verified, "original", |mutant| mutant["replacement"] == "();"),
        ["all.push(20);", "all.push(40);"]
    );
}

#[test]
fn mutants_that_only_the_compiler_would_run_are_named_and_not_built() {
    let code = r#"#[proc_macro]
pub fn two(_: proc_macro::TokenStream) -> proc_macro::TokenStream {
    (helper::one() + 1).to_string().parse().unwrap()
}
mod helper;
"#;
    let sample = Sample::folder(&[
        ("Cargo.toml", &manifest("sample", "[lib]\nproc-macro = true")),
        ("src/lib.rs", code),
        ("src/helper.rs", "pub fn one() -> u8 { 1 }\n"),
        ("tests/t.rs", "#[test] fn t() { assert_eq!(sample::two!(), 2) }"),
    ]);
    let said = "cannot be tried, in code that only the compiler runs";
    sample.run("verify --tests").exits(0).says(said).says("4 not tried").never_says("Building");

    // A unit test runs the code itself.
    sample.replace("src/helper.rs", "\n", "\n#[test] fn unit() { assert_eq!(one(), 1) }");
    let ran = sample.run("verify --tests").exits(0).says("2 caught").says("2 not tried");
    assert!(
        ran.stderr.find(said).unwrap() < ran.stderr.find("Building").unwrap(),
        "{}",
        ran.stderr
    );
}
