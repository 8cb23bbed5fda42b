//! Suites that keep a project's own layout.

use serde_json::json;

use crate::sample::{Sample, only};

const LIBRARY: &str = r#"pub fn f(text: &str) -> String {
    if text.starts_with("quiet") {
        return "hush".to_owned();
    }
    text.to_uppercase()
}
"#;

#[test]
fn goldens_follow_a_template_through_review_and_suggest() {
    let suite = r#"Suite::text_with_path("s", "cases/*/*.nix", |input, path| {
            templated::f(input) + &std::fs::read_to_string(path.with_file_name("suffix")).unwrap_or_default()
        })
        .golden("cases/{dir}/out.nix")
        .validate_with_input(|input, output| if input == output { Err("it is the input") } else { Ok(()) })"#;
    let files = [
        ("src/lib.rs", LIBRARY),
        ("cases/a/in.nix", "a"),
        ("cases/b/in.nix", "b"),
        ("cases/b/suffix", "!"),
    ];
    let sample = Sample::with_harness("templated", suite, &files);
    sample.test("0", "").exits(101).says("there is no golden cases/a/out.nix yet");
    sample.run("accept --all").exits(0);
    assert_eq!([sample.read("cases/a/out.nix"), sample.read("cases/b/out.nix")], ["A", "B!"]);
    sample.test("0", "").exits(0).says("2 passed");
    assert_eq!(
        only(&sample.json("coverage")["fixtures"], "input", "cases/b/in.nix")["goldens"],
        json!(["cases/b/out.nix"])
    );

    if cfg!(target_os = "linux") {
        sample.run("suggest --seed 1 --runs 500").exits(0).says("cases/quiet_hush/in.nix");
        sample.run("accept cases/quiet_hush/in.nix").exits(0);
        assert_eq!(sample.read("cases/quiet_hush/out.nix"), "hush");
        assert_eq!(sample.json("coverage")["gaps"], json!([]));
    }

    sample.write("cases/a/in.nix", "A");
    sample.test("1", "").exits(101).says("a validator rejects the output: it is the input");
    sample.write("cases/a/second.nix", "");
    sample.test("1", "").exits(101).says("`a/in.nix` and `a/second.nix` would share the golden");
}

#[test]
fn each_named_output_has_a_golden_and_one_that_vanishes_fails() {
    let suite = r#"Suite::text("s", "in/*", |input| {
        let all = [("loud", named::f(input)), ("size", input.len().to_string())];
        Output::named(all.into_iter().take(if input == "short" { 1 } else { 2 }))
    })"#;
    let sample =
        Sample::with_harness("named", suite, &[("src/lib.rs", LIBRARY), ("in/a.txt", "abc")]);
    sample.test("0", "").exits(101);
    sample.run("accept --all").exits(0).says("Accepted 2 goldens");
    assert_eq!(
        [sample.read("in/a.txt.loud.golden"), sample.read("in/a.txt.size.golden")],
        ["ABC", "3"]
    );
    assert_eq!(sample.json("test -- nothing")["orphaned"], json!([]));

    if cfg!(target_os = "linux") {
        sample.run("suggest --seed 1 --runs 500").exits(0).says("@@ in/quiet_hush.txt.size.golden");
        sample.run("accept --suggestions").exits(0);
        sample.test("0", "").exits(0).says("2 passed");
    }

    sample.write("in/a.txt", "short");
    sample
        .test("1", "")
        .exits(101)
        .says("no longer an output `size`. If that is right, delete in/a.txt.size.golden");
    sample.remove("in/a.txt.size.golden");
    sample.test("0", "").exits(0);
}
