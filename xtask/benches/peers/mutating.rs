//! `verify`: whether it is right, and its speed beside cargo-mutants.

#[path = "../../tests/tool/real_edit.rs"]
mod real_edit;

use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use serde_json::Value;

use crate::real::{self, Crate};
use crate::timing::{cargo, command, header, output, pair, seconds, tool};

const PEER_VERSION: &str = "27.1.0";

fn mutants(copy: &Path, arguments: &str) -> Vec<Value> {
    let mut json: Value = serde_json::from_str(&output(&mut tool(
        copy,
        &format!("verify --format json {arguments}"),
    )))
    .unwrap();
    serde_json::from_value(json["mutants"].take()).unwrap()
}

/// Half of each sample is of caught mutants, which would otherwise be nearly all of it.
pub fn agreement() {
    println!("| crate | mutants | sampled | of those, caught | differ |\n|---|--:|--:|--:|--:|");
    for (project, size) in [(real::RNIX, 80), (real::ARIADNE, 60), (real::SIMILAR, 60)] {
        let copy = project.committed();
        let mut all = mutants(&copy, project.flags);
        fastrand::Rng::with_seed(1).shuffle(&mut all);
        let (caught, others): (Vec<_>, Vec<_>) =
            all.iter().partition(|mutant| mutant["outcome"] == "caught");
        let sample = [&caught[..size / 2], &others[..size / 2]].concat();
        let cargo_test = || {
            // Some mutants allocate without end.
            let mut shell = command("sh", &copy, "-c");
            shell
                .args(["ulimit -d 4000000; exec \"$@\"", "sh", env!("CARGO"), "test"])
                .args(project.flags.split(' '));
            shell.env("CARGO_PROFILE_DEV_DEBUG", "false").env("RUST_BACKTRACE", "0");
            shell
        };
        let mut differing = 0;
        for mutant in &sample {
            let observed = real_edit::observed(&copy, mutant, cargo_test, Duration::from_secs(10));
            if observed != real_edit::expected(mutant) {
                eprintln!("`cargo test` {observed} with {mutant}");
                differing += 1;
            }
        }
        println!(
            "| {} | {} | {} | {} | {differing} |",
            project.name,
            all.len(),
            sample.len(),
            size / 2
        );
    }
}

/// One run of each side, with the dependencies built and the crate itself not.
pub fn speed() {
    let peer = install_peer();
    println!(
        "| file | goldcov | its mutants | cargo-mutants | its mutants | times as fast for each |\n|---|--:|--:|--:|--:|--:|"
    );
    for (project, file) in [
        (real::RNIX, "src/tokenizer.rs"),
        (real::SIMILAR, "src"),
        (real::SIMILAR, "src/algorithms/myers.rs"),
    ] {
        let copy = project.committed();
        let arguments = format!("{file} {}", project.flags);
        mutants(&copy, &format!("--time 0s {arguments}"));
        for target in ["target/goldcov/copy/build", "target/goldcov/verify/build"] {
            output(&mut cargo(&copy, &format!("clean -p {} --target-dir {target}", project.name)));
        }
        let started = Instant::now();
        let was_tried = |mutant: &&Value| {
            ["caught", "missed", "timeout"].iter().any(|each| mutant["outcome"] == *each)
        };
        let our_count = mutants(&copy, &arguments).iter().filter(was_tried).count();
        let ours = started.elapsed().as_secs_f64();

        let (theirs, their_count) = run_peer(&peer, &project, file);
        let ratio = (theirs / their_count as f64) / (ours / our_count as f64);
        println!(
            "| {}, `{file}` | {ours:.1} s | {our_count} | {theirs:.0} s | {their_count} | {ratio:.0} |",
            project.name
        );
    }
}

fn install_peer() -> PathBuf {
    let root = real::folder("cargo-mutants").join("target");
    let install = format!(
        "install cargo-mutants --locked --version {PEER_VERSION} --root {}",
        root.display()
    );
    output(&mut cargo(&root.with_file_name(""), &install));
    root.join("bin/cargo-mutants")
}

/// Its time, and how many mutants it tried. It has a folder of its own, since it copies all of `target`.
fn run_peer(peer: &Path, project: &Crate, file: &str) -> (f64, u64) {
    let copy = project.unpack(&format!("{}-peer", project.name));
    output(&mut cargo(&copy, &format!("test --no-run {}", project.flags)));
    output(&mut cargo(&copy, &format!("clean -p {}", project.name)));
    let file = if file.ends_with(".rs") { file.to_owned() } else { format!("{file}/**") };
    let flags: String =
        project.flags.split(' ').map(|flag| format!(" --cargo-arg={flag}")).collect();
    let arguments = format!(
        "mutants --file {file} --jobs 2 --timeout 3 --copy-target true --cap-lints false{flags}"
    );
    let started = Instant::now();
    // It fails when it misses a mutant.
    command(peer.to_str().unwrap(), &copy, &arguments).output().unwrap();
    let time = started.elapsed().as_secs_f64();
    let outcomes: Value =
        serde_json::from_slice(&std::fs::read(copy.join("mutants.out/outcomes.json")).unwrap())
            .unwrap();
    (time, outcomes["total_mutants"].as_u64().unwrap())
}

/// About twenty lines that most tests run are reworded since the base, which is cached. One more line is
/// edited before each run.
pub fn on_a_change() {
    header();
    let changes = [
        (real::RNIX, "src/tokenizer.rs", 289..=391, r"self\.", "(*self)."),
        (real::SIMILAR, "src/algorithms/myers.rs", 183..=251, r"\b[ky]\b", "${0}2"),
    ];
    for (project, file, lines, pattern, replacement) in changes {
        let (copy, pattern) = (project.committed(), regex::Regex::new(pattern).unwrap());
        let source = std::fs::read_to_string(copy.join(file)).unwrap();
        let reworded = (1..).zip(source.split_inclusive('\n')).map(|(number, line)| {
            if lines.contains(&number) {
                pattern.replace_all(line, replacement)
            } else {
                line.into()
            }
        });
        let reworded: String = reworded.collect();
        let time = |verify: &str| {
            // So that the edits do not add up.
            output(&mut command("git", &copy, "checkout -- src"));
            real::write(copy.join(file), &reworded);
            project.edit(&copy);
            seconds(&mut tool(&copy, &format!("coverage --base HEAD {verify} {}", project.flags)))
        };
        pair(
            &format!("{}: with `--verify`, beside without", project.name),
            || time("--verify"),
            || time(""),
        );
    }
}
