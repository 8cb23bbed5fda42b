//! `suggest` and `try`

use std::io::{BufRead, BufReader};
use std::process::Stdio;

use serde_json::{Value, json};

use crate::sample::{Sample, assert_ends, column, committed, eventually, only, run};

/// A package whose suite `s` calls `f` on `in/*.txt`, with its goldens written.
pub fn sample(name: &str, library: &str, rules: &str, input: &str) -> Sample {
    let sample = Sample::with_harness(
        name,
        &format!(r#"Suite::text("s", "in/*.txt", {name}::f){rules}"#),
        &[("src/lib.rs", library), ("in/seed.txt", input)],
    );
    sample.test("1", "").exits(0);
    sample
}

pub fn inputs(search: &Value, list: &str) -> Vec<String> {
    let mut inputs: Vec<_> = search[list]
        .as_array()
        .unwrap()
        .iter()
        .map(|each| each["input"].as_str().unwrap().to_owned())
        .collect();
    inputs.sort();
    inputs
}

#[test]
fn the_boundary_value_closes_the_gap_once_a_person_accepts_it() {
    let sample = Sample::example("sizes");
    // Another test has a copy too, in the same target folder.
    sample.replace("Cargo.toml", "0.0.0", "0.0.1");
    let fixtures = sample.all_text("testdata");
    let search = sample.json("suggest --seed 1 --runs 500");
    let suggestion = only(&search["suggestions"], "fixture", "testdata/sizes/human_bytes_gib.txt");
    assert_eq!(
        (&suggestion["input"], &suggestion["gaps"][0]["guard"], &suggestion["regions"]),
        (&json!("a 1073741824\n"), &json!("n < 1 << 30"), &json!(2))
    );
    assert_eq!(sample.all_text("testdata"), fixtures);
    assert_eq!(sample.json("coverage")["gaps"].as_array().unwrap().len(), 1);

    goldcov::assert_golden!("testdata/search/review.golden", sample.run("review").exits(0).stdout);
    sample.run("accept --all").exits(0).says("1 suggestion left waiting");
    sample.run("accept testdata").exits(2);
    assert_eq!(sample.all_text("testdata"), fixtures);
    sample.run("accept --suggestions").exits(0).says("Accepted 1 golden");
    assert_eq!(sample.read("testdata/sizes/human_bytes_gib.txt.golden"), suggestion["output"]);
    assert_eq!(sample.json("coverage")["gaps"], json!([]));
    sample.run("review").exits(0).says("Nothing to review");
}

const NESTED: &str = r#"pub fn f(text: &str) -> String {
    println!("noise on stdout");
    let mut words = text.split_whitespace();
    if words.next() == Some("set") {
        if words.next() == Some("depth") {
            if words.next().and_then(|n| n.parse::<u32>().ok()).is_some_and(|n| n > 4000) {
                return "deep".to_owned();
            }
        }
    }
    if text.contains('%') { "percent".to_owned() } else { unit_tested(text) }
}
fn unit_tested(text: &str) -> String {
    if text.ends_with('!') { "loud" } else { "calm" }.to_owned()
}
#[test] fn loud() { unit_tested("!"); }
"#;

#[test]
fn nested_guards_fall_one_by_one_and_a_seed_fixes_the_result() {
    let sample = sample("nested", NESTED, "", "get a b");
    let search = sample.json("suggest --seed 7 --runs 6000 --jobs 1");
    assert!(
        inputs(&search, "suggestions").iter().any(|input| input.starts_with("set depth ")),
        "{search:#}"
    );
    assert_eq!(
        search["suggestions"],
        sample.json("suggest --seed 7 --runs 6000 --jobs 3")["suggestions"]
    );
    assert_eq!(
        sample.json("suggest --seed 7 --runs 6000 --max 1")["suggestions"],
        json!([search["suggestions"][0]])
    );

    assert_eq!(
        inputs(&sample.json("suggest src/lib.rs:11 --seed 1 --runs 2000"), "suggestions"),
        ["%"]
    );
    sample.run("suggest src/lib.rs:14").exits(2).says("there is no gap at src/lib.rs:14");
    assert_eq!(
        inputs(&sample.json("suggest src/lib.rs:14 --golden --seed 1 --runs 2000"), "suggestions"),
        ["!"]
    );
    // Each of those replaced only what was there for its own gap, and none overwrites a file.
    let pending = sample.json("review")["groups"].take();
    assert_eq!(pending.as_array().unwrap().len(), 3);
    let taken = pending[0]["goldens"][0].as_str().unwrap().trim_end_matches(".golden");
    sample.write(taken, "mine");
    sample.run("accept --suggestions").exits(2).says("Accepted 2 goldens");
    assert_eq!(sample.read(taken), "mine");
}

#[test]
fn each_way_of_breaking_is_found_shrunk_and_survived() {
    let library = r#"fn down(n: u64) -> u64 { if n == u64::MAX { 0 } else { 1 + down(std::hint::black_box(n + 1)) } }
pub fn f(text: &str) -> String {
    if text.contains("boom") { panic!("planted") }
    if text.contains("spin") { loop { std::thread::sleep(std::time::Duration::from_millis(5)) } }
    if text.contains("deep") { down(0); }
    if text.contains("huge") { std::hint::black_box(Vec::<u8>::with_capacity(3 << 30)); }
    if text.contains("quit") { std::process::abort() }
    if text.contains("fine") { "fine" } else { "plain" }.to_owned()
}"#;
    let sample = sample("breaking", library, "", "word");
    let search = sample.json("suggest --seed 1 --runs 100");
    assert_eq!(
        column(&search["findings"], "kind"),
        json!(["panic", "stack-overflow", "out-of-memory", "abort", "hang"])
    );
    assert_eq!(
        column(&search["findings"], "input"),
        json!(["boom", "deep", "huge", "quit", "spin"])
    );
    assert_eq!(inputs(&search, "suggestions"), ["fine"]);
    let file = search["findings"][0]["file"].as_str().unwrap();
    sample.run(&format!("try s {file}")).exits(0).says("panicked at src/lib.rs:3").says("planted");
    sample.run("accept --suggestions").exits(0).says("Accepted 1 golden");
    sample.test("0", "").exits(0);
}

#[test]
fn what_varies_or_breaks_a_rule_is_dropped_and_what_stays_open_is_said() {
    let library = r#"pub fn f(text: &str) -> String {
    if text.contains("pid") { return format!("no {}", std::process::id()) }
    if text.contains("bad") { return "<".to_owned() }
    if text.len() > text.len() + 1 { return "never".to_owned() }
    "ok".to_owned()
}"#;
    let sample = sample("dropping", library, r#".require("o")"#, "word");
    let search = sample.json("suggest --seed 1 --runs 1000");
    assert_eq!(search["suggestions"], json!([]));
    assert_eq!(
        only(&search["dropped"], "input", "pid")["reason"],
        "its output varies from run to run"
    );
    assert_eq!(
        only(&search["dropped"], "input", "bad")["reason"],
        "the output lacks the required text \"o\""
    );
    assert!(
        search["open"]
            .as_array()
            .unwrap()
            .iter()
            .any(|open| open["gap"]["line"] == 4 && open["runs_at_guard"].as_u64() > Some(100))
    );
    sample
        .run("suggest --seed 1 --runs 200")
        .exits(0)
        .says("3 gaps still open")
        .says("came as far as its condition");
}

#[test]
fn try_says_what_an_input_would_add_and_writes_nothing() {
    let sample = sample("trying", NESTED, "", "get");
    sample.write("idea", "50%");
    let from_stdin = run(sample
        .tool("try s - --format json")
        .stdin(std::fs::File::open(sample.root.join("idea")).unwrap()))
    .exits(0)
    .json();
    assert_eq!(
        (&from_stdin["output"], &from_stdin["regions"], &from_stdin["gaps"][0]["line"]),
        (&json!("percent"), &json!(2), &json!(11))
    );
    goldcov::assert_golden!("testdata/search/try.golden", sample.run("try s idea").exits(0).stdout);
    sample
        .run("try s idea -- no_such_test")
        .exits(0)
        .says("compared only with the tests that the arguments select")
        .never_says("no test runs");
    sample
        .run("try other idea")
        .exits(2)
        .says("there is no suite, loop or fixture `other`, only s");
    assert!(
        !sample.exists("reports")
            && std::fs::read_dir(sample.root.join("in")).unwrap().count() == 2
    );
    Sample::package(&[("src/lib.rs", "")]).run("suggest").exits(2).says("goldcov::Suite::text(");
}

#[test]
fn commands_are_searched_only_by_consent_and_only_through_their_input() {
    let main = r#"fn main() {
    let (stdin, file) = (std::io::read_to_string(std::io::stdin()).unwrap(), std::fs::read_to_string("a.ini").unwrap());
    if std::env::args().any(|word| word == "--wipe") { println!("wiped") }
    if stdin.contains("stop") { std::process::exit(2) }
    if file.contains("loud") { println!("HI") }
}"#;
    let files = [
        ("src/main.rs", main),
        ("cases/a.toml", "run = ['consent', '-q']\nstdin = 'go'\nrequire = ['']"),
        ("cases/a.in/a.ini", "quiet"),
    ];
    let sample =
        Sample::with_harness("consent", r#"Suite::commands("cli", "cases/*.toml")"#, &files);
    sample.test("1", "").exits(0);
    sample.run("suggest").exits(2).says("Add `.searchable(true)`");
    sample.replace("tests/golden.rs", ".toml\")", ".toml\").searchable(true)");
    let cases: Vec<toml::Table> =
        inputs(&sample.json("suggest --seed 1 --runs 100"), "suggestions")
            .iter()
            .map(|case| case.parse().unwrap())
            .collect();
    let expected = [
        json!({ "run": ["consent", "-q"], "stdin": "stop", "status": 2, "files": { "a.ini": "quiet" } }),
        json!({ "run": ["consent", "-q"], "stdin": "go", "files": { "a.ini": "loud" } }),
    ];
    assert!(
        cases.len() == 2 && cases.iter().all(|case| expected.contains(&json!(case))),
        "{cases:?}"
    );
    sample.run("accept --suggestions").exits(0);
    assert_eq!(sample.json("coverage")["tests"]["golden"], 3);
}

#[test]
fn ctrl_c_keeps_what_was_found_and_leaves_no_process() {
    let library = r#"pub fn f(text: &str) -> String {
    if std::env::var_os("GOLDCOV_WORKER").is_some() {
        std::fs::write(format!("OUTSIDE/pids/{}", std::process::id()), "").unwrap();
    }
    if text.len() > text.len() + 1 { return "never".to_owned() }
    if text.contains("easy") { std::fs::write("OUTSIDE/found", "").unwrap(); "found" } else { "no" }.to_owned()
}"#;
    let outside = Sample::folder(&[("pids/.keep", "")]);
    let library = library.replace("OUTSIDE", outside.root.to_str().unwrap());
    let sample = sample("interrupt", &library, "", "word");
    let mut child = sample
        .interruptible("suggest src/lib.rs --time 10m --format json")
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();
    let mut progress = BufReader::new(child.stderr.take().unwrap()).lines().map(Result::unwrap);
    assert!(progress.any(|line| line.contains("runs a second")));
    eventually("the easy gap", || outside.exists("found"));
    run(sample.command("kill").args(["-INT", &child.id().to_string()])).exits(0);
    let output = child.wait_with_output().unwrap();
    let search: Value = serde_json::from_slice(&output.stdout).unwrap();
    assert!(
        output.status.success()
            && search["interrupted"] == true
            && inputs(&search, "suggestions").contains(&"easy".to_owned())
    );
    let pids = std::fs::read_dir(outside.root.join("pids"))
        .unwrap()
        .map(|entry| entry.unwrap().file_name().into_string().unwrap());
    pids.filter(|pid| pid != ".keep").for_each(|pid| assert_ends(&pid));
}

#[test]
fn a_result_is_preferred_to_an_error_that_enters_the_same_code() {
    // The first try, a `%` put into the seed, fails to parse. The last branch keeps the search going.
    let library = r#"pub fn f(text: &str) -> Result<String, std::num::ParseIntError> {
    let scale = if text.contains('%') { 1 } else { 100 };
    if text.len() > 1 << 30 { return Ok(String::new()); }
    text.replace("%%", "").parse::<u64>().map(|n| n.wrapping_mul(scale).to_string())
}"#;
    let search = sample("preferring", library, "", "5").json("suggest --seed 1 --runs 4000");
    let [found] = &inputs(&search, "suggestions")[..] else { panic!("{search}") };
    assert!(found.contains("%%") && found.replace("%%", "").parse::<u64>().is_ok(), "{found:?}");
}

#[test]
fn with_a_base_only_changed_code_is_aimed_at() {
    let library = |new: &str| {
        format!(
            "pub fn f(text: &str) -> &'static str {{\n    if text == \"old\" {{ return \"1\" }}\n{new}    \"0\"\n}}\n"
        )
    };
    let sample = committed(sample("changed", &library(""), "", "word"));
    let aimed = || inputs(&sample.json("suggest --base main --seed 1 --runs 300"), "suggestions");
    assert!(aimed().is_empty());
    sample.write("src/lib.rs", library("    if text == \"new\" { return \"2\" }\n"));
    assert_eq!(aimed(), ["new"]);
    sample.run("suggest --base nowhere").exits(2).says("git knows no commit `nowhere`");
}

#[test]
fn an_error_goes_beside_the_errors_and_waits_as_long_as_the_code_is_the_same() {
    let library = r#"pub fn f(text: &str) -> String {
    if text.is_empty() { return "failed: empty".to_owned() }
    if text.starts_with("a long way in") && text.ends_with('?') { return "failed: unsure".to_owned() }
    "fine".to_owned()
}"#;
    let files =
        [("src/lib.rs", library), ("in/pass/a.txt", "a long way in"), ("in/fail/a.txt", "")];
    let sample =
        Sample::with_harness("placing", r#"Suite::text("s", "in/*/*.txt", placing::f)"#, &files);
    sample.test("1", "").exits(0);
    let search = sample.json("suggest --seed 1 --runs 500");
    assert_eq!(column(&search["suggestions"], "fixture"), json!(["in/fail/long_failed.txt"]));

    sample.replace("src/lib.rs", "unsure", "doubt");
    sample.run("review").exits(0).says("since src/lib.rs has changed");
    sample.write("src/lib.rs", library);
    sample.run("accept --suggestions").exits(0).says("Accepted 1 golden");
}

#[test]
fn an_input_that_fails_a_validator_is_one_finding_even_if_it_runs_no_new_code() {
    // The last branch keeps the search going.
    let library = r#"pub fn f(text: &str) -> String {
    if text.len() > 1 << 30 { return String::new() }
    text.replace("  ", " ")
}"#;
    let stable = r#".validate(|out: &str| if unstable::f(out) == out { Ok(()) } else { Err(format!("{out:?} changes again")) })"#;
    let sample = sample("unstable", library, stable, "one two");
    let search = sample.json("suggest --seed 1 --runs 2000");
    let finding = only(&search["findings"], "kind", "validator");
    assert_eq!(finding["input"], "   ");
    sample
        .run(&format!("try s {}", finding["file"].as_str().unwrap()))
        .says("failed validator: a validator rejects the output");
}

#[test]
fn a_stack_overflow_is_blamed_on_the_recursion_and_listed_once() {
    let library = r#"fn peek(text: &str) -> Option<char> { text.chars().next() }
fn list(text: &str) -> usize { if peek(text) == peek(text) { 1 + value(text) } else { 0 } }
fn value(text: &str) -> usize {
    match peek(text) {
        Some('[') => 1 + list(text),
        Some('(') => 1 + value(text),
        _ => 0,
    }
}
pub fn f(text: &str) -> String { value(text).to_string() }"#;
    let search = sample("recursing", library, "", "word").json("suggest --seed 1 --runs 300");
    let message = only(&search["findings"], "kind", "stack-overflow")["message"].as_str().unwrap();
    assert!(message.contains("value (src/lib.rs:3)") && !message.contains("peek"), "{message}");
}

#[test]
fn an_error_inside_an_output_is_repaired_by_what_it_asks_for() {
    let library = r#"pub fn f(text: &str) -> String {
    let (mut words, mut tree) = (text.split_whitespace(), String::from("tree\n"));
    if words.next() == Some("if") {
        tree += "conditional\n";
        for wanted in ["then", "else", "end"] {
            let is_there = words.clone().any(|word| word == wanted);
            tree += &format!("error: expected {wanted}\n").repeat(usize::from(!is_there));
        }
    }
    tree
}"#;
    let search = sample("repairing", library, "", "a b").json("suggest --seed 1 --runs 20000");
    assert_eq!(column(&search["suggestions"], "output"), json!(["tree\nconditional\n"]));
}

#[test]
fn the_input_that_catches_a_missed_mutant_is_found_and_the_rest_are_accounted_for() {
    let sample = Sample::example("sizes");
    sample.replace("Cargo.toml", "0.0.0", "0.0.2");
    sample.run("suggest --mutants").exits(2).says("verify` first");
    let missed = |verified: &Value| {
        let all = verified["mutants"].as_array().unwrap().iter();
        all.filter(|mutant| mutant["outcome"] == "missed").count()
    };
    let before = missed(&sample.json("verify"));
    let search = sample.json("suggest --mutants --seed 1 --runs 20000");
    let hunted = search["mutants"].as_array().unwrap();
    let boundary = hunted
        .iter()
        .find(|each| each["mutant"]["line"] == 5 && each["mutant"]["replacement"] == "<=")
        .unwrap();
    assert_eq!(
        only(&search["suggestions"], "fixture", boundary["by"].clone())["input"],
        "a 1024\n"
    );
    assert_eq!(hunted.len(), before);

    let name = boundary["by"].as_str().unwrap();
    sample.write("idea", "a 7\n");
    sample.run(&format!("review {name} --input idea")).exits(0).says("gains nothing");
    sample.run(&format!("reject {name}")).exits(0);
    let search = sample.json("suggest --mutants --seed 1 --runs 20000");
    let open =
        search["mutants"].as_array().unwrap().iter().filter(|each| each["outcome"] == "open");
    let open: Vec<_> = open.map(|each| each["runs"].as_u64().unwrap()).collect();
    sample.run("accept --suggestions").exits(0);
    sample.run("suggest --mutants --seed 1 --runs 100").exits(0).says("The fixtures now catch");
    assert_eq!(missed(&sample.json("verify")), open.len());
    assert!(open.len() < before && open.iter().all(|runs| *runs > 100), "{open:?}");
}
