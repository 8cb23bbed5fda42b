//! How much of a test suite `suggest` wins back from a tenth of its inputs.

use std::fs;
use std::path::{Path, PathBuf};

use crate::real::{self, write};
use crate::timing::{output, tool};
use crate::win_back::{Project, header};

const RNIX_SUITES: &str = r#"
    Suite::text("parser", "test_data/parser/*/*.nix", |code: &str| {
        let parse = rnix::Root::parse(code.strip_suffix('\n').unwrap_or(code));
        let errors: String = parse.errors().iter().map(|error| format!("error: {error}\n")).collect();
        format!("{errors}{:#?}\n", parse.syntax())
    }),
    Suite::text("tokenizer", "test_data/tokenizer/*/*.nix", |code: &str| {
        let tokens = rnix::tokenize(code.strip_suffix('\n').unwrap_or(code));
        tokens.map(|(kind, text)| format!("{kind:?}, \"{text}\"\n")).collect::<String>()
    })"#;

const MARKDOWN_SUITE: &str = r#"Suite::text("spec", "inputs/*.md", |text: &str| {
    let mut html = String::new();
    pulldown_cmark::html::push_html(&mut html, pulldown_cmark::Parser::new(text));
    html
})"#;

fn is_rnix_error(path: &Path, text: &str) -> bool {
    path.extension().unwrap() != "nix"
        && (text.starts_with("error: ") || text.contains("TOKEN_ERROR"))
}

/// Through its own loops, and with those rewritten as suites.
pub fn rnix() {
    header();
    let own = rnix_with_free_inputs("rnix-loops");
    let in_loops = Project {
        name: "rnix, its own loops",
        root: &own,
        flags: "--tests",
        is_error: is_rnix_error,
    }
    .win_back();

    let copy = rnix_with_free_inputs("rnix-suites");
    let tests = fs::read_to_string(copy.join("src/tests.rs")).unwrap();
    write(
        copy.join("src/tests.rs"),
        format!("#![allow(unused)]\n{}", &tests[..tests.find("fn dir_tests").unwrap()]),
    );
    add_suites(&copy, RNIX_SUITES);
    write_goldens(&copy, "--tests");
    let in_suites =
        Project { name: "rnix, as suites", root: &copy, flags: "--tests", is_error: is_rnix_error }
            .win_back();
    println!("\nThe loops make {:.2} times the suites' runs.", in_loops / in_suites);
}

/// Unit tests include two of the inputs, and get copies of their own.
fn rnix_with_free_inputs(name: &str) -> PathBuf {
    let copy = real::RNIX.unpack(name);
    for entry in walkdir::WalkDir::new(copy.join("test_data")).into_iter().map(Result::unwrap) {
        if entry.file_type().is_file() {
            write(
                copy.join("included").join(entry.path().strip_prefix(&copy).unwrap()),
                fs::read(entry.path()).unwrap(),
            );
        }
    }
    let tests = fs::read_to_string(copy.join("src/tests.rs")).unwrap();
    write(copy.join("src/tests.rs"), tests.replace("../test_data", "../included/test_data"));
    copy
}

pub fn lua() {
    own_loops(&real::FULL_MOON, "--test pass_cases --test fail_cases");
}

pub fn graphql() {
    own_loops(&real::APOLLO, "--lib -- lexer_tests parser_tests");
}

fn own_loops(each: &real::Crate, flags: &str) {
    header();
    let is_error = |path: &Path, _: &str| path.iter().any(|part| part == "fail" || part == "err");
    Project { name: each.name, root: &each.unpack(each.name), flags, is_error }.win_back();
}

/// Lists the missed mutants of rnix's tokenizer and parser for which no input is found.
pub fn mutants() {
    let project = Project {
        name: "rnix",
        root: &real::RNIX.unpack("rnix-mutants"),
        flags: "--tests",
        is_error: is_rnix_error,
    };
    let missed = || {
        let verified = project.json("verify");
        let all = verified["mutants"].as_array().unwrap().iter();
        let in_scope = all.filter(|mutant| {
            mutant["file"] == "src/tokenizer.rs" || mutant["file"] == "src/parser.rs"
        });
        in_scope.filter(|mutant| mutant["outcome"] == "missed").cloned().collect::<Vec<_>>()
    };
    let before = missed();
    let search = project.json("suggest --mutants --max 200 --time 60s --seed 1");
    output(&mut tool(project.root, "accept --suggestions"));
    let left: Vec<_> = (missed().into_iter())
        .filter(|mutant| {
            before.iter().any(|old| {
                ["file", "line", "column", "replacement"].iter().all(|key| old[key] == mutant[key])
            })
        })
        .collect();
    println!(
        "With {} suggestions accepted, {} of {} missed mutants are caught. These are left:\n",
        search["suggestions"].as_array().unwrap().len(),
        before.len() - left.len(),
        before.len()
    );
    for mutant in left {
        println!(
            "- {}:{}: {} becomes {}",
            mutant["file"], mutant["line"], mutant["original"], mutant["replacement"]
        );
    }
}

pub fn markdown() {
    let copy = real::PULLDOWN.unpack("pulldown-suite");
    let spec = fs::read_to_string(copy.join("tests/suite/spec.rs")).unwrap();
    for (number, rest) in spec.split("let original = r##\"").skip(1).enumerate() {
        write(copy.join(format!("inputs/{number:03}.md")), rest.split("\"##;").next().unwrap());
    }
    write(copy.join("goldcov.toml"), "");
    add_suites(&copy, MARKDOWN_SUITE);
    write_goldens(&copy, "--test golden");
    header();
    Project { name: "pulldown-cmark", root: &copy, flags: "--test golden", is_error: |_, _| false }
        .win_back();
}

pub fn json() {
    let copy = real::folder("invoices");
    write(
        copy.join("Cargo.toml"),
        "[package]\nname = \"invoices\"\nedition = \"2024\"\n[dependencies]\nserde = { version = \"1\", features = [\"derive\"] }\nserde_json = \"1\"\n",
    );
    write(copy.join("src/lib.rs"), include_str!("../../testdata/invoices/lib.rs"));
    for (number, order) in include_str!("../../testdata/invoices/orders.jsonl").lines().enumerate()
    {
        write(copy.join(format!("inputs/{number:02}.json")), format!("{order}\n"));
    }
    add_suites(&copy, r#"Suite::text("orders", "inputs/*.json", invoices::invoice)"#);
    write_goldens(&copy, "--tests");
    header();
    let is_error = |_: &Path, text: &str| text.starts_with("error: ");
    Project { name: "invoices (JSON)", root: &copy, flags: "--tests", is_error }.win_back();
}

pub fn add_suites(copy: &Path, suites: &str) {
    let harness = Path::new(env!("CARGO_MANIFEST_DIR")).parent().unwrap();
    let manifest = fs::read_to_string(copy.join("Cargo.toml")).unwrap();
    write(
        copy.join("Cargo.toml"),
        format!(
            "{manifest}\n[dev-dependencies.goldcov]\npath = {harness:?}\n[[test]]\nname = \"golden\"\nharness = false\n"
        ),
    );
    write(
        copy.join("tests/golden.rs"),
        format!(
            "use goldcov::Suite;\nfn main() -> std::process::ExitCode {{ goldcov::run([{suites}]) }}\n"
        ),
    );
    // The crate's own may hold a dependency at a version too old for the harness.
    let _ = fs::remove_file(copy.join("Cargo.lock"));
}

fn write_goldens(copy: &Path, flags: &str) {
    output(tool(copy, &format!("coverage {flags}")).env("UPDATE_GOLDEN", "1"));
}
