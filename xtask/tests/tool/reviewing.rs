//! `review`, `accept`, `reject`, `test` and `prune`.

use serde_json::json;

use crate::sample::{Sample, column};

/// Turns an amount into an invoice. The suite is `bills`.
pub const INVOICE: &str = "pub fn invoice(input: &str) -> String {\n    format!(\"{{\\n  \\\"payable\\\": {input},\\n  \\\"currency\\\": \\\"EUR\\\"\\n}}\\n\")\n}\n";

/// 64 invoices, with their goldens.
pub fn invoices(name: &str) -> Sample {
    let sample = Sample::with_harness(
        name,
        &format!(r#"Suite::text("bills", "in/*.txt", {name}::invoice).require("EUR")"#),
        &[("src/lib.rs", INVOICE)],
    );
    (1..=64).for_each(|n| sample.write(format!("in/{n:02}.txt"), format!("{n}.00")));
    sample.test("1", "").exits(0);
    sample
}

/// Renames a field in all 64, and changes one number.
pub fn rename_with_a_bug(sample: &Sample) {
    sample.replace("src/lib.rs", "payable", "payableAmount");
    sample.replace(
        "src/lib.rs",
        "    format!",
        "    let input = if input == \"10.00\" { \"9.99\" } else { input };\n    format!",
    );
}

#[test]
fn one_rename_is_one_decision_and_the_changed_number_stands_apart() {
    let sample = invoices("renames");
    rename_with_a_bug(&sample);
    sample.run("test").exits(1).says("Pending: new outputs that wait for `cargo goldcov review`");
    goldcov::assert_golden!("testdata/harness/review.golden", sample.run("review").exits(0).stdout);
    let groups = sample.json("review")["groups"].take();
    assert_eq!(
        (groups.as_array().unwrap().len(), &groups[0]["goldens"]),
        (2, &json!(["in/10.txt.golden"]))
    );
    assert_eq!(
        groups[0]["edits"][0],
        json!({ "after": "payable", "old": "10.00", "new": "9.99", "number": true })
    );

    sample.run("reject in/01.txt").exits(0).says("Rejected 1 golden");
    sample
        .run(&format!("accept {}", groups[1]["id"].as_str().unwrap()))
        .exits(0)
        .says("Accepted 62 goldens");
    assert!(
        sample.read("in/10.txt.golden").contains("\"payable\": 10.00")
            && !sample.exists("in/01.txt.golden.new")
    );
    assert_eq!(column(&sample.json("review")["groups"], "id"), json!([groups[0]["id"]]));
    sample.test("0", "").exits(101).says("62 passed; 2 failed");
}

#[test]
fn an_outdated_pending_file_is_never_accepted() {
    let files = ["a", "b", "c", "d"]
        .map(|name| {
            [
                (format!("in/{name}.txt"), "total new"),
                (format!("in/{name}.txt.golden"), "total old"),
            ]
        })
        .concat();
    let suite = r#"Suite::text("s", "in/*.txt", |input: &str| std::env::var("BREAK").unwrap_or(input.to_owned())).require("total")"#;
    let sample = Sample::with_harness(
        "outdated",
        suite,
        &[("src/lib.rs", ""), ("other/x.golden.new", "another tool's")],
    );
    files.iter().for_each(|(path, text)| sample.write(path, text));
    sample.test("0", "").exits(101);
    crate::sample::run(sample.cargo("test --test golden a.txt").env("BREAK", "nothing"))
        .exits(101)
        .says("lacks the required text");
    sample.write("in/b.txt", "total edited");
    sample.write("in/c.txt.golden", "total pulled");
    sample.run("review").exits(0).says("Outdated: in/b.txt.golden, since in/b.txt has changed");
    sample.run("accept in/b.txt.golden.new").exits(2);
    sample.run("accept --all").exits(2).says("Accepted 1 golden: in/d.txt.golden");
    assert_eq!(
        ["a", "b", "c", "d"].map(|name| sample.read(&format!("in/{name}.txt.golden"))),
        ["total old", "total old", "total pulled", "total new"]
    );
    sample.test("0", "").exits(101);
    sample.write("src/lib.rs", "// A fix.");
    sample.run("accept --all").exits(2).never_says("Accepted");
    sample.run("reject --all").exits(0);
    assert!(
        sample.exists("other/x.golden.new")
            && !sample.exists("other/x.golden")
            && !sample.exists("in/b.txt.golden.new")
    );
}

#[test]
fn prune_deletes_only_what_no_test_can_own() {
    let tests = r#"use goldcov::assert_golden;
#[test] fn live() { assert_golden!("pins/live.golden", ""); }
#[test] #[ignore] fn slow() { assert_golden!("pins/slow.golden", ""); }
#[test] #[cfg(any())] fn gated() { assert_golden!("pins/gated.golden", ""); }"#;
    let kept = [
        "in/c1",
        "in/c1.golden",
        "in/c11",
        "in/c11.golden",
        "pins/live.golden",
        "pins/slow.golden",
        "pins/gated.golden",
        "pins/x.snap",
        "go/testdata/out.golden",
    ];
    let sample = Sample::with_harness(
        "pruning",
        r#"Suite::text("s", "in/*", |_: &str| "")"#,
        &[("src/lib.rs", ""), ("tests/it.rs", tests)],
    );
    kept.iter()
        .chain(&["in/gone.golden", "pins/ive.golden"])
        .for_each(|path| sample.write(path, ""));

    let filtered = sample.run("test --format json -- --exact s::c1").exits(0).json();
    assert_eq!(
        (&filtered["orphaned"], &filtered["doubtful"]),
        (&json!(["in/gone.golden"]), &json!([]))
    );
    sample
        .run("prune --dry-run")
        .exits(0)
        .says("Would delete 2 orphaned goldens")
        .never_says("out.golden");
    assert_eq!(sample.json("prune")["orphaned"], json!(["in/gone.golden", "pins/ive.golden"]));
    assert!(kept.iter().all(|path| sample.exists(path)) && !sample.exists("in/gone.golden"));

    sample.write("tests/more.rs", "#[test] #[ignore] fn each() { for n in 1..3 { goldcov::assert_golden!(format!(\"pins/{n}.golden\"), \"\"); } }");
    sample.write("pins/1.golden", "");
    sample.run("prune").exits(0).says("No golden is sure to be orphaned").says("but kept");
    assert!(sample.exists("pins/1.golden"));
}

#[test]
fn prune_deletes_nothing_while_a_suites_inputs_are_missing() {
    let files = [("src/lib.rs", "#[test] fn other() {}"), ("in/a.txt.golden", "")];
    let sample =
        Sample::with_harness("unfetched", r#"Suite::text("s", "in/*.txt", |_: &str| "")"#, &files);
    sample.run("prune").exits(1).says("Nothing was deleted");
    sample.run("prune -- other").exits(0);
    assert!(sample.exists("in/a.txt.golden"));
}

#[cfg(unix)]
#[test]
fn ten_thousand_orphans_among_as_many_fixtures_are_found_within_a_limit_of_work() {
    let sample = Sample::with_harness(
        "orphanage",
        r#"Suite::text("s", "in/*.txt", |_: &str| "")"#,
        &[("src/lib.rs", "")],
    );
    for number in 0..10_000 {
        for name in ["@.txt", "@.txt.golden", "gone@.txt.golden"] {
            sample.write(format!("in/{name}").replace('@', &number.to_string()), "");
        }
    }
    sample.run("test -- nothing").exits(0);
    // Holding each orphan to each file takes minutes of CPU time in this build, and the limit is no close call.
    let survey =
        crate::faults::limited(&sample, "ulimit -t 20", "prune --dry-run --format json -- nothing")
            .exits(0)
            .json();
    assert_eq!(survey["orphaned"].as_array().unwrap().len(), 10_000);
}

#[test]
fn test_flags_large_crowded_and_ignored_goldens() {
    let tests = "#[test] fn many() { for n in 0..4 { goldcov::assert_golden!(format!(\"{n}.golden\"), \"x\".repeat(n * 7000)); } }";
    let sample = Sample::with_harness(
        "flags",
        "",
        &[("src/lib.rs", ""), ("tests/it.rs", tests), (".gitignore", "1.*")],
    );
    sample.git("init");
    sample.test("1", "").exits(0);
    goldcov::assert_golden!("testdata/harness/flags.golden", sample.run("test").exits(0).stdout);
    let flagged = |survey: serde_json::Value| {
        json!([survey["oversized"], survey["crowded"], survey["ignored"]])
    };
    assert_eq!(
        flagged(sample.json("test")),
        json!([{ "3.golden": 21000 }, { "many": 4 }, ["1.golden"]])
    );
    sample.write("goldcov.toml", "max-golden-bytes = 21000\nmax-goldens-per-test = 4");
    assert_eq!(flagged(sample.json("test")), json!([{}, {}, ["1.golden"]]));
}

#[test]
fn a_command_that_only_looks_leaves_no_pending_file_and_updates_nothing() {
    let files = [("src/lib.rs", ""), ("in/a.txt", "new"), ("in/a.txt.golden", "old")];
    let sample = Sample::with_harness(
        "looking",
        r#"Suite::text("s", "in/*.txt", |input: &str| input.to_owned())"#,
        &files,
    );
    for command in ["prune", "try s in/a.txt"] {
        crate::sample::run(sample.tool(command).env("UPDATE_GOLDEN", "1")).exits(1);
        assert_eq!(sample.root.join("in").read_dir().unwrap().count(), 2, "{command}");
        assert_eq!(sample.read("in/a.txt.golden"), "old");
    }
}
