//! `verify`, and `coverage --verify`.

use std::time::Duration;

use serde_json::{Value, json};

use crate::real_edit;
use crate::sample::{Sample, column, committed, manifest, only, run};

fn mutants(sample: &Sample, arguments: &str) -> Vec<Value> {
    serde_json::from_value(sample.json(&format!("verify {arguments}"))["mutants"].take()).unwrap()
}

#[track_caller]
fn find<'a>(mutants: &'a [Value], line: u32, replacement: &str) -> &'a Value {
    let found: Vec<_> = mutants
        .iter()
        .filter(|each| each["line"] == line && each["replacement"] == replacement)
        .collect();
    assert_eq!(found.len(), 1, "`{replacement}` on line {line} in {mutants:#?}");
    found[0]
}

fn outcomes(mutants: &[Value]) -> Vec<&str> {
    mutants.iter().map(|mutant| mutant["outcome"].as_str().unwrap()).collect()
}

const DOUBLE: &str = "pub fn double(n: u32) -> u32 {\n    n * 2\n}\n";

#[test]
fn making_each_edit_and_running_cargo_test_gives_the_same_outcome() {
    let source = include_str!("../../testdata/mutants/awkward.rs");
    let sample = Sample::package(&[("src/lib.rs", &source.replace('\n', "\r\n"))]);
    let mut all = mutants(&sample, "--lib");
    let unbuilt: Vec<_> = all
        .iter()
        .filter(|each| each["outcome"] == "unbuilt")
        .map(|each| &each["original"])
        .collect();
    assert_eq!(unbuilt, ["-", "text = moved.to_uppercase();"]);

    // A seeded sample, with each kind of mutant in each outcome that it has.
    fastrand::Rng::with_seed(1).shuffle(&mut all);
    all.sort_by_key(|mutant| (mutant["kind"].to_string(), mutant["outcome"].to_string()));
    all.dedup_by_key(|mutant| (mutant["kind"].clone(), mutant["outcome"].clone()));
    assert!(all.len() > 20, "{}", all.len());
    let cargo_test = || {
        let mut cargo = sample.cargo("test --lib");
        cargo.env("RUSTFLAGS", "--cap-lints=allow");
        cargo
    };
    for mutant in &all {
        // Only a test that hangs needs the limit, and a slow machine must not turn a pass into one.
        let may_hang = mutant["outcome"] == "caught" || mutant["outcome"] == "timeout";
        let patience = Duration::from_secs(if may_hang { 3 } else { 120 });
        assert_eq!(
            real_edit::observed(&sample.root, mutant, cargo_test, patience),
            real_edit::expected(mutant),
            "{mutant:#}"
        );
    }
}

#[test]
fn a_test_that_asserts_nothing_catches_only_what_panics() {
    let code = "pub fn count(limit: u32) -> u32 {\n    let mut n = 0;\n    while n < limit {\n        n += 1;\n    }\n    n\n}\n";
    let sample = Sample::package(&[
        ("src/lib.rs", code),
        ("tests/t.rs", "#[test] fn runs() { sample::count(3); }"),
    ]);
    let all = mutants(&sample, "");
    let caught: Vec<_> = all
        .iter()
        .filter(|each| each["outcome"] == "caught")
        .map(|each| &each["original"])
        .collect();
    assert_eq!(caught, ["+="]);
    let hang = find(&all, 4, "");
    assert_eq!(hang["outcome"], "timeout");
    assert_eq!((&hang["by"], &hang["golden"]), (&json!("runs"), &json!(false)));
    assert_eq!(find(&all, 3, "<=")["differed"], true);
    assert_eq!(find(&all, 1, "{ 0 }")["differed"], Value::Null);
    sample
        .run("verify src/lib.rs:3")
        .exits(0)
        .says("needs")
        .says("an assertion")
        .says("+ while n <= limit {")
        .never_says("lib.rs:2");
}

#[test]
fn a_golden_test_is_named_before_another_and_a_mask_that_hides_a_mutant_is_named() {
    let code = "pub fn show(n: &str) -> String {\n    let n: u32 = n.trim().parse().unwrap();\n    let day = n + 10;\n    let size = n * 3;\n    format!(\"day {day}, size {size}\")\n}\n#[test] fn a_unit() { assert!(show(\"2\").ends_with('6')); }\n";
    let suite = r#"Suite::text("days", "in/*.txt", masked_mutant::show).mask(Mask::regex("day", r"day (\d+)"))"#;
    let sample =
        Sample::with_harness("masked_mutant", suite, &[("src/lib.rs", code), ("in/a.txt", "2")]);
    sample.test("1", "").exits(0);
    let all = mutants(&sample, "");
    let size = find(&all, 4, "4");
    assert_eq!((&size["by"], &size["golden"]), (&json!("days::a.txt"), &json!(true)));
    assert_eq!(find(&all, 3, "11")["mask"], json!({ "name": "day", "varies": false }));
    sample.run("verify lib.rs:3").exits(0).says("the mask day hid that");
}

#[test]
fn the_project_is_left_alone_whatever_the_environment_and_the_mutants_do() {
    let code = "pub fn scratch(is_real: bool) -> &'static str {\n    if is_real { \"in/b.txt\" } else { \"scratch.txt\" }\n}\npub fn same(text: &str) -> String {\n    format!(\"{text}\")\n}\npub fn unchecked(n: u32) -> u32 {\n    n + 1\n}\n";
    let test = r#"#[test] fn cleans_up() {
        let _ = std::fs::remove_file(left_alone::scratch(false));
        left_alone::unchecked(1);
        goldcov::assert_golden!("in/b.golden", left_alone::same(&std::fs::read_to_string("in/b.txt").unwrap()));
    }"#;
    let files =
        [("src/lib.rs", code), ("tests/t.rs", test), ("in/b.txt", "b"), ("in/b.golden", "b")];
    let sample = committed(Sample::with_harness("left_alone", "", &files));
    let mut verify = sample.tool("verify --format json");
    let all = run(verify.env("UPDATE_GOLDEN", "1").env("INSTA_UPDATE", "always")).exits(0).json()["mutants"].take();
    let all = all.as_array().unwrap();
    assert_eq!(sample.git("status --porcelain --ignored"), "!! Cargo.lock");
    assert_eq!(find(all, 5, "\"{text}X\"")["outcome"], "caught");
    // This one deletes the test's input, which must not make later ones look caught.
    assert_eq!(find(all, 2, "true")["outcome"], "caught");
    assert_eq!(find(all, 8, "2")["outcome"], "missed");
}

#[test]
fn a_secret_constant_is_no_value_to_try_even_from_a_saved_run() {
    let code = "mod keys;\npub fn f(text: &str) -> bool {\n    if text == keys::KEY { return true }\n    false\n}\n#[test] fn unit() { f(\"\"); }\n";
    let keys = "pub const KEY: &str = \"hunter2-key\";\npub fn unused() {}\n";
    // The suite reaches no mutant, so it does not run in the copy and declare its secret there.
    let suite =
        r#"Suite::text("s", "in/*.txt", |text: &str| text.to_owned()).secret("hunter2-key")"#;
    let sample = Sample::with_harness(
        "keyed",
        suite,
        &[("src/lib.rs", code), ("src/keys.rs", keys), ("in/a.txt", "a")],
    );
    sample.update_and_measure();
    for command in ["verify", "coverage --from reports/coverage.json --verify --out target/again"] {
        let ran = sample.run(&format!("{command} --format json")).exits(0);
        ran.says("\"missed\"").never_says("hunter2");
    }
}

#[test]
fn a_flaky_test_catches_nothing() {
    let counter = Sample::folder(&[("runs", "")]);
    // It passes under coverage and once in the copy. Then it fails three runs of four.
    let test = format!(
        r#"#[test] fn flaky() {{
            sample::double(2);
            let runs = std::fs::read_to_string({0:?}).unwrap();
            std::fs::write({0:?}, runs.clone() + "x").unwrap();
            assert!(runs.len() < 2 || runs.len() % 4 == 1);
        }}"#,
        counter.root.join("runs")
    );
    let sample = Sample::package(&[("src/lib.rs", DOUBLE), ("tests/t.rs", &test)]);
    let verified = sample.json("verify --tests");
    assert_eq!(column(&verified["mutants"], "outcome"), json!(["untried", "untried", "untried"]));
    assert_eq!(verified["notes"], json!(["These tests are flaky, so they catch nothing: flaky."]));
}

#[test]
fn a_test_that_cannot_be_run_with_a_mutant_leaves_it_untried() {
    let cleared = r#"#[test] fn cleared() {
        let mut program = std::process::Command::new(env!("CARGO_BIN_EXE_sample"));
        program.env_clear().env("LLVM_PROFILE_FILE", std::env::var("LLVM_PROFILE_FILE").unwrap_or_default());
        assert_eq!(program.output().unwrap().stdout, b"4");
    }"#;
    let main = "fn main() { print!(\"{}\", sample::double(2)) }";
    let sample =
        Sample::package(&[("src/lib.rs", DOUBLE), ("src/main.rs", main), ("tests/t.rs", cleared)]);
    assert_eq!(outcomes(&mutants(&sample, "src/lib.rs")), ["untried"; 3]);
    sample.run("verify").exits(0).says("cannot be turned on for these tests").says("cleared");

    sample.write("tests/t.rs", "#[test] fn here() { sample::double(2); assert!(cfg!(coverage)); }");
    assert_eq!(outcomes(&mutants(&sample, "src/lib.rs")), ["untried"; 3]);
    sample.run("verify").exits(0).says("fail in the copy").says("here");
}

#[test]
fn command_cases_and_doctests_catch_mutants() {
    let code = "/// ```\n/// assert_eq!(cased::documented(1), 2);\n/// ```\npub fn documented(n: u32) -> u32 {\n    n + 1\n}\n";
    let files = [
        ("src/lib.rs", code),
        ("src/main.rs", "fn main() {\n    println!(\"hello\");\n}\n"),
        ("cases/a.toml", "run = [\"cased\"]"),
    ];
    let sample = Sample::with_harness("cased", r#"Suite::commands("cli", "cases/*.toml")"#, &files);
    sample.test("1", "").exits(0);
    let all = mutants(&sample, "");
    assert_eq!(find(&all, 2, "\"helloX\"")["by"], "cli::a.toml");
    assert_eq!(find(&all, 5, "2")["by"], "(doctests)");
    assert_eq!(find(&mutants(&sample, "--tests"), 5, "2")["outcome"], "unreached");
}

#[test]
fn a_member_of_a_workspace_is_verified_with_what_lies_beside_the_workspace() {
    let test = "#[test] fn t() { assert_eq!(inner::double(beside::TWO), 4); }";
    let sample = Sample::folder(&[
        ("beside/Cargo.toml", &manifest("beside", "")),
        ("beside/src/lib.rs", "pub const TWO: u32 = 2;"),
        ("space/Cargo.toml", "[workspace]\nresolver = \"3\"\nmembers = [\"inner\"]"),
        (
            "space/inner/Cargo.toml",
            &manifest("inner", "[dependencies]\nbeside = { path = \"../../beside\" }"),
        ),
        ("space/inner/src/lib.rs", DOUBLE),
        ("space/inner/tests/t.rs", test),
    ]);
    assert_eq!(outcomes(&mutants(&sample, "--manifest-path space/Cargo.toml")), ["caught"; 3]);
}

#[cfg(unix)]
#[test]
fn paths_out_of_the_project_lead_to_the_same_files_and_paths_into_it_lead_into_the_copy() {
    let test = r#"#[test] fn t() {
        std::fs::write(format!("{}/{}", inner::FOLDER, inner::double(2)), "").unwrap();
        std::fs::write("target/out", include_str!("../../beside/a")).unwrap();
        assert_eq!(inner::double(2).to_string(), std::fs::read_to_string("linked").unwrap());
    }"#;
    let sample = Sample::folder(&[
        ("beside/a", "4"),
        ("space/inner/Cargo.toml", &manifest("inner", "")),
        (
            "space/inner/src/lib.rs",
            &format!("{DOUBLE}pub const FOLDER: &str = env!(\"CARGO_MANIFEST_DIR\");"),
        ),
        ("space/src/lib.rs", test),
    ]);
    let inner = sample.root.join("space/inner");
    sample.write(
        "space/Cargo.toml",
        manifest("outer", &format!("[workspace]\n[dependencies]\ninner = {{ path = {inner:?} }}")),
    );
    std::os::unix::fs::symlink("../beside/a", sample.root.join("space/linked")).unwrap();
    assert_eq!(outcomes(&mutants(&sample, "--manifest-path space/Cargo.toml")), ["caught"; 3]);
    assert!(!sample.exists("space/inner/6"));
}

#[test]
fn a_loop_that_is_much_longer_and_still_ends_is_no_hang() {
    let code = "pub fn spin(quick: bool) {\n    for _ in 0..if quick { 10 } else { 70_000 } {}\n}\n#[test] fn t() { spin(true) }";
    assert_eq!(
        find(&mutants(&Sample::package(&[("src/lib.rs", code)]), ""), 2, "false")["outcome"],
        "missed"
    );
}

#[test]
fn time_shards_comments_and_failing_tests_decide_what_is_tried() {
    let sample = Sample::package(&[
        ("src/lib.rs", DOUBLE),
        ("tests/t.rs", "#[test] fn t() { assert_eq!(sample::double(0), 0); }"),
    ]);
    assert_eq!(outcomes(&mutants(&sample, "--time 0s")), ["untried"; 3]);
    sample.run("verify --time 0s").exits(0).says("The time ran out").says("3 not tried");
    let shards = ["1/2", "2/2"].map(|shard| {
        column(&mutants(&sample, &format!("--partition {shard}")).into(), "replacement")
    });
    assert_eq!(shards, [json!(["{ 0 }", "3"]), json!(["/"])]);

    sample.replace("src/lib.rs", "n * 2", "n * 2 // goldcov: equivalent `/`");
    let verified = sample.json("verify");
    assert_eq!(
        (column(&verified["mutants"], "replacement"), &verified["dismissed"]),
        (json!(["{ 0 }", "3"]), &json!(1))
    );
    sample.replace("src/lib.rs", "pub fn", "// goldcov: equivalent, as only 0 is passed\npub fn");
    sample.replace("src/lib.rs", "goldcov: equivalent `/`", "LCOV_EXCL_LINE");
    sample.run("verify").exits(0).says("There is no mutant").says("dismiss 1 more");

    sample.replace("tests/t.rs", "0), 0", "0), 1");
    sample.run("verify").exits(1).says("1 test did not pass");
    sample.run("coverage --verify").exits(1).says("No mutant was tried");
    sample.run("coverage --time 1s").exits(2).says("--verify");
}

#[test]
fn the_comment_has_one_missed_mutant_for_each_changed_line_and_seven_in_all() {
    let test = "#[test] fn t() { assert_eq!(sample::double(1), 2); assert!(sample::sum(1) > 0); }";
    let sample = committed(Sample::package(&[
        ("src/lib.rs", &format!("{DOUBLE}pub fn sum(n: i32) -> i32 {{\n    n\n}}\n")),
        ("tests/t.rs", test),
    ]));
    let steps: String = (1..=9).map(|step| format!("    let n = n * 9 + {step};\n")).collect();
    sample.replace("src/lib.rs", "    n\n", &format!("{steps}    n\n"));
    let report = sample.json("coverage --base HEAD --verify");
    let lines = column(&report["verify"]["mutants"], "line");
    assert!(
        lines.as_array().unwrap().iter().all(|line| (5..=13).contains(&line.as_u64().unwrap())),
        "{lines}"
    );
    assert_eq!(only(&report["files"], "file", "src/lib.rs")["lines"]["covered"], 15);

    let comment = sample.read("reports/comment.md");
    let mut shown: Vec<_> = comment
        .lines()
        .filter(|line| line.starts_with("- `src/lib.rs:"))
        .map(|line| line.split(' ').nth(1))
        .collect();
    shown.dedup();
    assert_eq!((shown.len(), comment.matches("```diff").count()), (7, 7), "{comment}");
    assert!(comment.lines().next().unwrap().contains("mutants missed"), "{comment}");
    assert_eq!(sample.run("comment --dry-run").exits(0).stdout.matches("```diff").count(), 7);

    let from_saved = sample
        .json("coverage --from reports/coverage.json --base HEAD --verify --out target/again");
    assert_eq!(
        column(&from_saved["verify"]["mutants"], "outcome"),
        column(&report["verify"]["mutants"], "outcome")
    );
    sample
        .run("coverage --from reports/lcov.info --verify --out target/again")
        .exits(2)
        .says("lcov.info does not say");
}

#[cfg(unix)]
#[test]
fn ctrl_c_keeps_the_results_and_leaves_no_process() {
    use crate::sample::{assert_ends, eventually};

    let outside = Sample::folder(&[]);
    let test = format!(
        r#"#[test] fn t() {{
            if sample::double(4) == 12 {{
                std::fs::write({:?}, std::process::id().to_string()).unwrap();
                std::thread::sleep(std::time::Duration::from_secs(600));
            }}
            // So that the time limit is long.
            std::thread::sleep(std::time::Duration::from_millis(500));
            assert_eq!(sample::double(4), 8);
        }}"#,
        outside.root.join("pid")
    );
    let sample = Sample::package(&[("src/lib.rs", DOUBLE), ("tests/t.rs", &test)]);
    let mut tool = sample.interruptible("verify --jobs 1 --format json");
    let child = tool
        .stdout(std::process::Stdio::piped())
        .stderr(std::process::Stdio::null())
        .spawn()
        .unwrap();
    eventually("the last mutant", || outside.exists("pid") && !outside.read("pid").is_empty());
    run(sample.command("kill").args(["-INT", &child.id().to_string()])).exits(0);
    let output = child.wait_with_output().unwrap();
    let verified: Value = serde_json::from_slice(&output.stdout).unwrap();
    assert_eq!(column(&verified["mutants"], "outcome"), json!(["caught", "caught", "untried"]));
    assert!(output.status.success());
    assert_ends(&outside.read("pid"));
}

#[cfg(target_os = "linux")]
#[test]
fn a_mutant_that_takes_too_much_memory_is_ended_and_not_caught() {
    let code = "pub fn buffer(large: bool) -> Vec<u8> {\n    let size = if large { 1 << 30 } else { 8 };\n    vec![1; size]\n}\n";
    let sample = Sample::package(&[
        ("src/lib.rs", code),
        ("tests/t.rs", "#[test] fn t() { sample::buffer(false); }"),
    ]);
    assert_eq!(find(&mutants(&sample, "--memory 256"), 2, "true")["outcome"], "timeout");
}

#[cfg(all(target_os = "linux", target_arch = "x86_64"))]
#[test]
fn tests_under_a_sanitizer_are_verified_and_searched() {
    let code = "pub fn size(text: &str) -> usize {\n    if text.contains('!') { return 0 }\n    text.len()\n}\n";
    let test = r#"#[test] fn t() {
        for name in ["a", "b"] {
            let size = sample::size(&std::fs::read_to_string(format!("cases/{name}.in")).unwrap());
            assert_eq!(size.to_string(), std::fs::read_to_string(format!("cases/{name}.out")).unwrap());
        }
    }"#;
    let cases =
        [("cases/a.in", "a"), ("cases/a.out", "1"), ("cases/b.in", "bb"), ("cases/b.out", "2")];
    let sample =
        Sample::package(&[&cases[..], &[("src/lib.rs", code), ("tests/t.rs", test)]].concat());
    let sanitized = |arguments: &str| {
        let mut tool = sample.tool(&format!("{arguments} --tests --format json"));
        run(tool.env("RUSTC_BOOTSTRAP", "1").env("RUSTFLAGS", "-Zsanitizer=address"))
            .exits(0)
            .json()
    };
    assert_eq!(
        find(sanitized("verify")["mutants"].as_array().unwrap(), 2, "true")["outcome"],
        "caught"
    );
    assert_eq!(
        sanitized("suggest --seed 1 --runs 200")["suggestions"].as_array().unwrap().len(),
        1
    );
}
