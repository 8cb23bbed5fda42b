//! What it costs to cut a test's loop into fixtures.

use std::path::PathBuf;

use crate::generated::watch;
use crate::real::{self, folder, write};
use crate::timing::{header, median, pair, seconds, tool};

pub fn loops() {
    header();
    for project in [real::RNIX, real::FULL_MOON] {
        let copy = project.committed();
        let time = |find: bool| {
            write(copy.join("goldcov.toml"), format!("find-fixtures = {find}"));
            seconds(&mut tool(&copy, &format!("coverage {}", project.flags)))
        };
        pair(
            &format!("{}: `coverage`, beside `find-fixtures = false`", project.name),
            || time(true),
            || time(false),
        );
    }

    println!("\n| inputs | seconds | peak MiB |\n|--:|--:|--:|");
    for inputs in [1_000, 10_000] {
        let root = generated(inputs);
        watch(&root);
        let runs: Vec<_> = (0..3).map(|_| watch(&root)).collect();
        let of = |measure: usize| median(runs.iter().map(|run| run[measure]).collect());
        println!("| {inputs} | {:.2} | {:.1} |", of(0), of(2));
    }
}

/// A package with one test, which loops over so many inputs.
fn generated(inputs: usize) -> PathBuf {
    let root = folder(&format!("loop-{inputs}"));
    let arms: String = (0..500).map(|arm| format!("        {arm} => n + {arm},\n")).collect();
    let test = r#"#[test] fn each() {
        for entry in std::fs::read_dir("cases").unwrap() {
            let input = entry.unwrap().path();
            if input.extension().unwrap() == "in" {
                let output = f(std::fs::read_to_string(&input).unwrap().parse().unwrap());
                assert_eq!(output.to_string(), std::fs::read_to_string(input.with_extension("out")).unwrap());
            }
        }
    }"#;
    write(root.join("Cargo.toml"), "[package]\nname = \"looping\"\nedition = \"2024\"\n");
    write(
        root.join("src/lib.rs"),
        format!(
            "pub fn f(n: usize) -> usize {{\n    match n % 500 {{\n{arms}        _ => 0,\n    }}\n}}\n{test}\n"
        ),
    );
    for n in 0..inputs {
        write(root.join(format!("cases/{n}.in")), n.to_string());
        write(root.join(format!("cases/{n}.out")), (n + n % 500).to_string());
    }
    root
}
