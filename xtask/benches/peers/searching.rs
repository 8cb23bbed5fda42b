//! How much of a test suite `suggest` wins back from a tenth of its inputs.

use std::fs;
use std::path::{Path, PathBuf};

use serde_json::Value;

use crate::real::{self, write};
use crate::timing::{median, output, tool};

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

pub fn rnix() {
    let copy = real::RNIX.unpack("rnix-suites");
    let tests = fs::read_to_string(copy.join("src/tests.rs")).unwrap();
    write(
        copy.join("src/tests.rs"),
        format!("#![allow(unused)]\n{}", &tests[..tests.find("fn dir_tests").unwrap()]),
    );
    write(copy.join("goldcov.toml"), "");
    add_suites(&copy, RNIX_SUITES);
    let inputs = files(&copy.join("test_data"), "nix");
    // Unit tests include two of the inputs.
    let kept = copy.join("included");
    inputs.iter().for_each(|input| {
        write(kept.join(input.strip_prefix(&copy).unwrap()), fs::read(input).unwrap())
    });
    write(
        copy.join("src/tests.rs"),
        fs::read_to_string(copy.join("src/tests.rs"))
            .unwrap()
            .replace("../test_data", "../included/test_data"),
    );

    golden_regions(&copy, "");
    let found: Value =
        serde_json::from_str(&output(&mut tool(&copy, "suggest --seed 1 --max 200 --format json")))
            .unwrap();
    println!(
        "With all {} inputs, it suggests: {}\n",
        inputs.len(),
        Value::from_iter(
            found["suggestions"]
                .as_array()
                .unwrap()
                .iter()
                .map(|each| &each["input"])
                .filter(|input| input.to_string().len() < 40)
                .cloned()
        )
    );
    win_back("rnix", &copy, "test_data", "nix", "");
}

pub fn markdown() {
    let copy = real::PULLDOWN.unpack("pulldown-suite");
    let spec = fs::read_to_string(copy.join("tests/suite/spec.rs")).unwrap();
    for (number, rest) in spec.split("let original = r##\"").skip(1).enumerate() {
        write(copy.join(format!("inputs/{number:03}.md")), rest.split("\"##;").next().unwrap());
    }
    write(copy.join("goldcov.toml"), "");
    add_suites(&copy, MARKDOWN_SUITE);
    win_back("pulldown-cmark", &copy, "inputs", "md", "--test golden");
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
    win_back("invoices (JSON)", &copy, "inputs", "json", "");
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

fn files(folder: &Path, extension: &str) -> Vec<PathBuf> {
    let all = walkdir::WalkDir::new(folder)
        .sort_by_file_name()
        .into_iter()
        .map(|entry| entry.unwrap().into_path());
    all.filter(|path| path.extension().is_some_and(|own| own == extension)).collect()
}

fn golden_regions(copy: &Path, flags: &str) -> f64 {
    let report: Value = serde_json::from_str(&output(
        tool(copy, &format!("coverage --format json {flags}")).env("UPDATE_GOLDEN", "1"),
    ))
    .unwrap();
    report["totals"]["regions"]["golden"].as_f64().unwrap()
}

/// Each seed's suggestions are accepted and measured as fixtures, then taken out again.
fn win_back(name: &str, copy: &Path, folder: &str, extension: &str, flags: &str) {
    let inputs = files(&copy.join(folder), extension);
    let all = golden_regions(copy, flags);
    let kept: Vec<_> = inputs.iter().step_by(10).collect();
    let reset = || {
        for input in
            files(&copy.join(folder), extension).iter().filter(|input| !kept.contains(input))
        {
            [input.clone(), input.with_added_extension("golden")]
                .iter()
                .for_each(|file| fs::remove_file(file).unwrap());
        }
    };
    reset();
    let few = golden_regions(copy, flags);
    let trial = |seed| {
        let search: Value = serde_json::from_str(&output(&mut tool(
            copy,
            &format!("suggest --golden --max 200 --time 30s --seed {seed} --format json {flags}"),
        )))
        .unwrap();
        let sizes: Vec<_> = search["suggestions"]
            .as_array()
            .unwrap()
            .iter()
            .map(|each| each["input"].as_str().unwrap().len() as f64)
            .collect();
        output(&mut tool(copy, "accept --suggestions"));
        let share = 100.0 * (golden_regions(copy, flags) - few) / (all - few);
        reset();
        [
            share,
            sizes.len() as f64,
            median(sizes),
            search["runs"].as_f64().unwrap() / search["seconds"].as_f64().unwrap(),
            search["findings"].as_array().unwrap().len() as f64,
        ]
    };
    let trials: Vec<_> = (1..=5).map(trial).collect();
    let [share, suggestions, size, rate, findings] =
        [0, 1, 2, 3, 4].map(|column| median(trials.iter().map(|trial| trial[column]).collect()));
    let shares: Vec<_> = trials.iter().map(|trial| format!("{:.0}", trial[0])).collect();
    println!(
        "| project | inputs kept | golden regions: kept, all | won back | by seed | suggestions | median size | runs a second | findings |\n|---|--:|--:|--:|---|--:|--:|--:|--:|"
    );
    println!(
        "| {name} | {} of {} | {few}, {all} | {share:.1}% | {} | {suggestions} | {size} B | {rate:.0} | {findings} |",
        kept.len(),
        inputs.len(),
        shares.join(", ")
    );
}
