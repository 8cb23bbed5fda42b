//! Projects that use insta or expect-test, as they are.

use serde_json::json;

use crate::sample::{Sample, column, committed, only, run};

/// `name` must be that of no other test's project.
pub fn with_peers(name: &str, files: &[(&str, &str)]) -> Sample {
    let sample = Sample::with_harness(name, "", files);
    let peers = "[dev-dependencies]\ninsta = { version = \"1\", default-features = false, features = [\"glob\"] }\nexpect-test = \"1\"";
    sample.write("Cargo.toml", crate::sample::manifest(name, peers));
    sample
}

#[test]
fn an_inline_snapshot_that_is_asserted_makes_its_test_golden() {
    let library = r#"pub fn f(n: u8) -> String { n.to_string() }
#[cfg(test)]
mod tests {
    use super::f;
    macro_rules! check {
        ($n:expr, @$expected:literal) => { insta::assert_snapshot!(f($n), @$expected) };
    }
    fn helper(n: u8) {
        insta::assert_snapshot!(f(n), @"2");
    }
    fn expecting(n: u8, expected: expect_test::Expect) {
        expected.assert_eq(&f(n));
    }
    #[test]
    fn direct() {
        let text = f(1);
        insta::assert_snapshot!(
            text,
            @"1"
        );
    }
    #[test]
    fn through_a_helper() {
        helper(2);
    }
    #[test]
    fn through_a_macro() {
        check!(3, @"3");
    }
    #[test]
    fn with_expect() {
        expecting(4, expect_test::expect!["4"]);
    }
    #[test]
    fn under_another_name() {
        use insta::assert_snapshot as pin;
        pin!(f(6), @"6");
    }
    #[test]
    fn only_speaks_of_it() {
        f(7); // TODO: assert_snapshot!(x)
        f(8); /* expect!["8"] */
        assert_ne!(f(9), "assert_snapshot!(x)");
    }
    #[test]
    fn asserts_nothing() {
        // insta::assert_snapshot!(f(5), @"5");
        if f(5).is_empty() {
            helper(2);
        }
    }
}
"#;
    let sample = with_peers("inline", &[("src/lib.rs", library)]);
    for flags in ["", "--include-tests"] {
        assert_eq!(
            column(&sample.json(&format!("coverage {flags}"))["fixtures"], "name"),
            json!([
                "tests::direct",
                "tests::through_a_helper",
                "tests::through_a_macro",
                "tests::under_another_name",
                "tests::with_expect"
            ])
        );
    }
}

#[test]
fn a_delta_has_changed_inline_and_binary_snapshots_and_a_gap_names_the_test_to_copy() {
    let library = "pub fn f(n: u8) -> String {\n    if n > 9 {\n        return String::new();\n    }\n    format!(\"pay {n}\")\n}\n";
    let tests = r##"use inlined::f;
mod nested {
    #[test]
    fn first() {
        insta::assert_snapshot!(super::f(1), @r"
        pay 1
        ");
        insta::assert_snapshot!("same", @"same");
        expect_test::expect![[r#"pay 2"#]].assert_eq(&super::f(2));
        insta::assert_binary_snapshot!("image.png", [vec![0xff], super::f(3).into_bytes()].concat());
    }
}
"##;
    let sample = with_peers("inlined", &[("src/lib.rs", library), ("tests/it.rs", tests)]);
    run(sample.cargo("test").env("INSTA_UPDATE", "always")).exits(0);
    sample.run("coverage").exits(0).says("the test nested::first at tests/it.rs:4");

    let sample = committed(sample);
    for file in ["src/lib.rs", "tests/it.rs"] {
        sample.replace(file, "pay", "due");
    }
    run(sample.cargo("test").env("INSTA_UPDATE", "always")).exits(0);
    assert_eq!(
        column(&sample.json("coverage --base main")["delta"]["goldens"], "goldens"),
        json!([["tests/snapshots/it__nested__image.snap.png"], ["tests/it.rs:5", "tests/it.rs:9"]])
    );
}

const GLOB: &str = r#"#[test] fn each() {
    insta::glob!("inputs/*.txt", |path| {
        insta::assert_snapshot!(NAME::f(&std::fs::read_to_string(path).unwrap()));
    });
}"#;

fn looping(name: &str) -> Sample {
    let library = "pub fn f(input: &str) -> String {\n    if input == \"a\" {\n        return \"pay one\".into();\n    }\n    format!(\"pay {input}\")\n}\n";
    let files = [
        ("src/lib.rs", library),
        ("tests/it.rs", &GLOB.replace("NAME", name)),
        ("tests/inputs/a.txt", "a"),
        ("tests/inputs/b.txt", "b"),
    ];
    let sample = with_peers(name, &files);
    run(sample.cargo("test").env("INSTA_UPDATE", "always")).exits(0);
    sample
}

#[test]
#[cfg(all(target_os = "linux", target_env = "gnu"))]
fn each_file_of_a_glob_is_a_fixture() {
    let sample = looping("globbing");
    let report = sample.json("coverage");
    let fixture = only(&report["fixtures"], "input", "tests/inputs/a.txt");
    assert_eq!(fixture["goldens"], json!(["tests/snapshots/it__each@a.txt.snap"]));
    assert_eq!(sample.json("why src/lib.rs:3")["inputs"], json!(["tests/inputs/a.txt"]));
}

#[test]
fn pending_snapshots_are_one_decision_and_are_accepted_as_insta_writes_them() {
    let sample = looping("renaming");
    sample.write("src/lib.rs", sample.read("src/lib.rs").replace("pay", "due"));
    run(sample.cargo("test").env("INSTA_UPDATE", "new")).exits(101);
    sample.run("review").exits(0).says("2 pending goldens in 1 group").says("`pay` → `due`");
    sample.run("accept --all").exits(0);

    let snapshots =
        || ["a", "b"].map(|name| sample.read(&format!("tests/snapshots/it__each@{name}.txt.snap")));
    let accepted = snapshots();
    assert_eq!(sample.root.join("tests/snapshots").read_dir().unwrap().count(), 2);
    std::fs::remove_dir_all(sample.root.join("tests/snapshots")).unwrap();
    run(sample.cargo("test").env("INSTA_UPDATE", "always")).exits(0);
    assert_eq!(accepted, snapshots());
}

#[test]
fn a_pending_snapshot_is_not_accepted_after_its_code_has_changed() {
    let sample = looping("undoing");
    let good = sample.read("src/lib.rs");
    sample.replace("src/lib.rs", "pay one", "a bug");
    run(sample.cargo("test").env("INSTA_UPDATE", "new")).exits(101);
    sample.write("src/lib.rs", good);
    sample.run("accept --all").exits(2).says("since src/lib.rs has changed");
    sample.run("reject --all").exits(0);
    assert_eq!(sample.root.join("tests/snapshots").read_dir().unwrap().count(), 2);
}

#[test]
#[cfg(unix)]
fn a_pending_snapshot_is_not_accepted_after_its_input_its_data_or_its_snapshot_has_changed() {
    let sample = committed(looping("editing"));
    let snapshot = "tests/snapshots/it__each@a.txt.snap";
    sample.write("data/table.txt", "");
    sample.replace("src/lib.rs", "pay one", "due one");
    let leave_pending = || {
        sample.run("reject --all").exits(0);
        run(sample.cargo("test --test it").env("INSTA_UPDATE", "new")).exits(101);
    };
    for path in ["tests/inputs/a.txt", "data/table.txt", snapshot] {
        leave_pending();
        let before = sample.read(path);
        sample.write(path, format!("{before}edited"));
        sample.run("accept --all").exits(2).says(&format!("since {path} has changed"));
        assert!(sample.read(snapshot).contains("pay one"));
        sample.write(path, before);
    }
    leave_pending();
    sample.remove("tests/inputs/a.txt");
    sample.run("accept --all").exits(2).says("since tests/inputs/a.txt has changed");
    sample.write("tests/inputs/a.txt", "a");

    // The bug is undone while the test that has it is running.
    sample.run("reject --all").exits(0);
    sample.write("target/good.rs", sample.read("src/lib.rs").replace("due one", "pay one"));
    let runner = sample.script("target/runner", "cp target/good.rs src/lib.rs; exec \"$@\"");
    let config = format!("target.'cfg(all())'.runner='{runner}'");
    let mut tests = sample.cargo("test --test it");
    run(tests.args(["--config", &config]).env("INSTA_UPDATE", "new")).exits(101);
    sample.run("accept --all").exits(2).says("since src/lib.rs has changed");
    sample.replace("src/lib.rs", "pay one", "due one");

    // Neither a log, nor a report, nor another snapshot.
    leave_pending();
    sample.write("test.log", "");
    sample.write("reports/index.html", "");
    sample.replace("tests/snapshots/it__each@b.txt.snap", "pay", "due");
    sample.run("accept --all").exits(0).says("Accepted 1 golden");
}

#[test]
fn a_snapshot_that_waits_in_instas_pending_folder_is_accepted_into_the_project() {
    let sample = looping("relocating");
    let elsewhere = Sample::folder(&[]);
    let outside = elsewhere.root.to_str().unwrap();
    // The folder, and whether the tool is told of it as well as the tests.
    let cases = [("pending", true), ("target/pending", true), (outside, true), ("pending", false)];
    let mut word = "one".to_owned();
    for (folder, is_told) in cases {
        let longer = format!("{word}e");
        sample.replace("src/lib.rs", &word, &longer);
        word = longer;
        let mut tests = sample.cargo("test --test it");
        run(tests.env("INSTA_UPDATE", "new").env("INSTA_PENDING_DIR", folder)).exits(101);
        let mut accept = sample.tool("accept --all");
        run(accept.env("INSTA_PENDING_DIR", if is_told { folder } else { "" })).exits(0);
        let snapshot = sample.read("tests/snapshots/it__each@a.txt.snap");
        assert!(snapshot.ends_with(&format!("pay {word}\n")), "{folder}: {snapshot}");
        assert_eq!(sample.all_text(folder), "");
    }
}

#[test]
fn test_counts_snapshots_and_prune_deletes_only_those_that_no_test_could_own() {
    let sample = looping("pruning");
    let plain = r#"#[test] fn stays() { insta::assert_snapshot!("1") }
#[test] fn deleted() { insta::assert_binary_snapshot!(".png", vec![1]) }
/*gate*/ #[test] fn test_gated() { insta::assert_snapshot!("2") }"#;
    let computing =
        r#"/*gate*/ #[test] fn t() { insta::assert_snapshot!(format!("n{}", 1), "3") }"#;
    sample.write("tests/inputs/c.txt", "c");
    sample.write("tests/plain.rs", plain);
    sample.write("tests/computing.rs", computing);
    run(sample.cargo("test --tests").env("INSTA_UPDATE", "always")).exits(0);
    sample.remove("tests/inputs/b.txt");
    sample.replace("tests/plain.rs", plain.lines().nth(1).unwrap(), "");
    sample.replace("tests/plain.rs", "/*gate*/", "#[cfg(any())]");
    sample.replace("tests/computing.rs", "/*gate*/", "#[ignore]");

    let orphans =
        json!(["tests/snapshots/it__each@b.txt.snap", "tests/snapshots/plain__deleted.snap"]);
    let status = sample.json("test");
    assert_eq!(status["used"], 3);
    assert_eq!(status["orphaned"], orphans);
    assert_eq!(
        status["doubtful"],
        json!(["tests/snapshots/computing__n1.snap", "tests/snapshots/plain__gated.snap"])
    );
    assert_eq!(sample.json("prune --dry-run --lib")["orphaned"], orphans);
    sample.run("prune").exits(0).says("Deleted 2 orphaned goldens");
    assert_eq!(sample.root.join("tests/snapshots").read_dir().unwrap().count(), 5);
}

#[test]
fn a_pending_snapshot_is_outdated_by_a_dependency_beside_the_project() {
    let manifest = crate::sample::manifest("beside_snapshots", "");
    let beside = Sample::folder(&[
        ("Cargo.toml", &manifest),
        ("src/lib.rs", "pub const WORD: &str = \"evil\";"),
    ]);
    let test = "#[test] fn t() { insta::assert_snapshot!(beside_snapshots::WORD) }";
    let sample = with_peers("depending", &[("src/lib.rs", ""), ("tests/it.rs", test)]);
    let dependency = format!("[dev-dependencies]\nbeside_snapshots.path = {:?}", beside.root);
    sample.replace("Cargo.toml", "[dev-dependencies]", &dependency);
    run(sample.cargo("test --test it").env("INSTA_UPDATE", "new")).exits(101);
    sample.run("review").exits(0).says("1 pending golden");
    beside.replace("src/lib.rs", "evil", "good");
    sample.run("accept --all").exits(2).says("src/lib.rs has changed");
}
