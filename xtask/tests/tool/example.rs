//! `examples/sizes`, and what the README says of it.

use serde_json::json;

use crate::sample::{Sample, only, repository, run};

#[test]
fn the_readme_shows_the_real_report_and_following_it_closes_the_gap() {
    let sample = Sample::example("sizes");
    // As `cargo xtask` starts it.
    let printed = run(sample.tool("coverage").env("CARGO_MANIFEST_DIR", "xtask")).exits(0).stdout;
    let readme =
        std::fs::read_to_string(repository().join("README.md")).unwrap().replace("\r\n", "\n");
    assert!(readme.contains(&printed), "the README should show:\n{printed}");

    let gaps = sample.json("gaps")["gaps"].take();
    assert_eq!(gaps.as_array().unwrap().len(), 1);
    let expected = json!({
        "file": "src/lib.rs", "line": 12, "end_line": 12, "function": "human_bytes", "kind": "branch", "guard": "n < 1 << 30",
        "needs": false, "values": ["1073741823", "1073741824"], "candidates": ["sizes::mib.txt"], "reach": "input",
    });
    expected
        .as_object()
        .unwrap()
        .iter()
        .for_each(|(key, value)| assert_eq!(gaps[0][key], *value, "{key}"));
    assert_eq!(sample.json("why src/lib.rs:10")["tests"], json!(["sizes::mib.txt"]));
    goldcov::assert_golden!(
        "testdata/example/why-test.golden",
        sample.run("why testdata/sizes/mib.txt").exits(0).stdout
    );
    goldcov::assert_golden!(
        "testdata/example/why-line.golden",
        sample.run("why lib.rs:7").exits(0).stdout
    );

    sample.write(
        "testdata/sizes/gib.txt",
        sample.read("testdata/sizes/mib.txt").replace("5242880", "1073741824"),
    );
    sample.run("coverage").exits(1).says("sizes::gib.txt failed");
    assert!(sample.read("testdata/sizes/gib.txt.golden.new").contains("1.0GiB"));
    let report = sample.update_and_measure();
    assert_eq!(report["gaps"], json!([]));
    assert_eq!(report["totals"]["regions"]["golden"], report["totals"]["regions"]["total"]);
}

#[test]
fn the_readme_shows_a_real_unpinned_boundary_and_an_input_on_it_catches_the_mutant() {
    let sample = Sample::example("sizes");
    let printed = sample.run("verify src/lib.rs:5").exits(0).stdout;
    let readme =
        std::fs::read_to_string(repository().join("README.md")).unwrap().replace("\r\n", "\n");
    assert!(readme.contains(&printed), "the README should show:\n{printed}");

    let boundary =
        || only(&sample.json("verify src/lib.rs:5")["mutants"], "replacement", "<=").clone();
    let expected = json!({
        "file": "src/lib.rs", "line": 5, "column": 10, "function": "human_bytes", "original": "<", "outcome": "missed",
        "by": null, "golden": false, "differed": false, "values": ["1023", "1024"],
    });
    let missed = boundary();
    for (key, value) in expected.as_object().unwrap() {
        assert_eq!(missed[key], *value, "{key}");
    }
    sample.write("testdata/sizes/edge.txt", "edge 1024\n");
    sample.test("1", "").exits(0);
    assert_eq!(boundary()["by"], "sizes::edge.txt");
}

#[test]
fn the_validator_catches_what_the_golden_passes() {
    let sample = Sample::example("validator");
    sample
        .test("1", "")
        .exits(101)
        .says("a reader will never see `counts`")
        .says("1 passed; 1 failed");
    sample.replace("tests/golden.rs", ".validate(every_word_is_rendered)", "");
    sample.test("0", "").exits(0).says("2 passed");
}
