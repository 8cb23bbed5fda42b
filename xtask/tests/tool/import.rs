//! `coverage --from`

use serde_json::json;

use crate::sample::{Sample, column};

const CLEAN: &str = "TN:\nSF:src/a.c\nFN:1,f\nFNDA:2,f\nDA:1,2\nDA:2,0\nDA:7,5\nBRDA:2,0,0,-\nLF:3\nLH:2\nend_of_record\n";

fn imported(lcov: &str) -> Sample {
    let sample = Sample::folder(&[("in.info", lcov)]);
    sample.run("coverage --from in.info").exits(0);
    sample
}

#[test]
fn sections_of_one_file_add_up_and_saturate() {
    let sample = imported(&format!(
        "{CLEAN}SF:./src/a.c\nDA:7,0\nDA:1,18446744073709551615\nend_of_record\n"
    ));
    assert_eq!(sample.lines("src/a.c"), [(1, u64::MAX), (2, 0), (7, 5)].into());
    sample.write("other.info", "SF:src\\a.c\nDA:1,1\nDA:2,1\nend_of_record");
    let report = sample.json("coverage --from in.info --from other.info");
    assert_eq!(
        report["totals"],
        json!({ "lines": { "total": 3, "covered": 3, "golden": 0 }, "regions": null })
    );
    assert_eq!(sample.lines("src/a.c"), [(1, u64::MAX), (2, 1), (7, 5)].into());
}

#[test]
fn stated_totals_and_the_way_of_saving_change_nothing() {
    let expected = imported(CLEAN).read("reports/lcov.info");
    assert!(expected.contains("LF:3\nLH:2"));
    let variants = [
        CLEAN.replace("LF:3\nLH:2", "LF:90\nLH:90"),
        format!("\u{feff}{}", CLEAN.replace('\n', "\r\n")),
        CLEAN.replace('\n', " \n\n"),
        CLEAN
            .replace("DA:1,2", "DA:1,2,wkmngWxgHsw5Sa6U+F1n0A")
            .replace("DA:7,5", "DA:7,5e+00")
            .replace("DA:2,0", "DA:2,-1"),
        CLEAN.replace("FN:1,f\nFNDA:2,f", "FNL:0,1,7\nFNA:0,2,f"),
        CLEAN.replace("FN:1,f", "# a comment\nVER:3\nFN:1,7,f"),
    ];
    for variant in variants {
        assert_eq!(imported(&variant).read("reports/lcov.info"), expected, "{variant}");
    }
}

#[test]
fn functions_pair_with_their_counts_by_name_and_order() {
    let symbols = "FN:20,_RNvCs1_1a1g\nFN:20,_RNvCs2_1a1g\nFN:20,_RNCNvCs1_1a1g0B3_\nFNDA:1,_RNvCs1_1a1g\nFNDA:2,_RNvCs2_1a1g\nFNDA:9,_RNCNvCs1_1a1g0B3_";
    let sample = Sample::folder(&[(
        "in.info",
        &format!(
            "SF:a\nFN:9,run\nFN:1,run\nFN:5,stop\nFNDA:4,unknown\nFNDA:7,run\nFNDA:0,run\n{symbols}\nDA:1,1\nend_of_record\n"
        ),
    )]);
    let functions = sample.json("coverage --from in.info")["functions"].take();
    assert_eq!(
        (column(&functions, "name"), column(&functions, "calls")),
        (json!(["run", "stop", "run", "a::g"]), json!([0, 0, 7, 3]))
    );
}

#[test]
fn a_broken_file_is_refused_with_its_line_and_the_reports_stay() {
    let sample = imported(CLEAN);
    let before = sample.read("reports/coverage.json");
    let cases = [
        ("SF:a\nLF:7\nLH:4\nend_of_record\n", "line 4: the section for a has totals only"),
        ("SF:a\nDA:1,1\nDA:2", "line 3: the file is cut off: `DA:2` is not a valid DA record"),
        ("SF:a\nDA:1,1\n", "line 2: the file is cut off: the section for a from line 1"),
        ("SF:a\nDA:1,1\nSF:b\n", "line 3: a new section starts"),
        ("SF:a\nDA:x,1\nend_of_record\n", "line 2: `DA:x,1` is not a valid DA record"),
        ("DA:1,1\n", "line 1: `DA:1,1` is outside any section"),
        ("<?xml version=\"1.0\"?>\n", "is not an LCOV record"),
        ("\n", "no `SF` record"),
        ("TN:\rSF:a\r", "its lines end in CR alone"),
        (&"x".repeat(2 << 20), "line 1 is longer than the limit"),
        ("{\"version\": 99}", "Upgrade cargo-goldcov"),
        (&before[..before.len() / 2], "it is damaged"),
    ];
    for (text, message) in cases {
        sample.write("bad.info", text);
        sample
            .run("coverage --from in.info --from bad.info")
            .exits(2)
            .says("cannot read bad.info")
            .says(message);
    }
    assert_eq!(sample.read("reports/coverage.json"), before);
}

#[test]
fn source_outside_the_root_is_counted_but_never_read() {
    let outside = Sample::folder(&[("private.rs", "fn private_words() {}\n")]);
    let absolute = outside.root.join("private.rs");
    let relative = format!("../{}/private.rs", outside.root.file_name().unwrap().display());
    let sample = Sample::folder(&[
        ("src/own.rs", "fn own_words() {}\n"),
        ("goldcov.toml", "exclude = [\"gen/**\"]"),
    ]);
    #[cfg(unix)]
    std::os::unix::fs::symlink(&absolute, sample.root.join("link.rs")).unwrap();
    let own = sample.root.join("src/own.rs");
    let names =
        [absolute.to_str().unwrap(), &relative, "link.rs", own.to_str().unwrap(), "gen/a/b.rs"];
    sample
        .write("in.info", names.map(|name| format!("SF:{name}\nDA:1,0\nend_of_record\n")).concat());
    let files = column(&sample.json("coverage --from in.info")["files"], "file");
    assert_eq!((files.as_array().unwrap().len(), &files[3]), (4, &json!("src/own.rs")));
    let all = sample.all_text("reports");
    assert!(all.contains("own_words") && !all.contains("private_words"));
}

#[test]
fn a_saved_run_gives_the_report_that_it_came_with() {
    let sample =
        Sample::package(&[("src/lib.rs", include_str!("../../testdata/gaps/constructs.rs"))]);
    let report = sample.json("coverage");
    assert_eq!(sample.json("coverage --from reports/coverage.json --out again"), report);
    assert_eq!(sample.read("again/coverage.json"), sample.read("reports/coverage.json"));
}

#[test]
fn a_stray_last_line_is_passed_over_with_a_warning() {
    let section = "SF:a.c\nDA:1,1\nend_of_record\n";
    let sample = Sample::folder(&[
        ("last.info", &format!("{section}EOF\n\n")),
        ("inner.info", &format!("{section}EOF\n{section}")),
    ]);
    sample
        .run("coverage --from last.info")
        .exits(0)
        .says("warning: last.info")
        .says("line 4: `EOF`")
        .says("100.0% of 1 line");
    sample.run("coverage --from inner.info").exits(2).says("line 4: `EOF` is not an LCOV record");
}
