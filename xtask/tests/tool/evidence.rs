//! What goldcov did not see is never shown as fine.

use serde_json::{Value, json};

use crate::sample::{Sample, column, commit, committed, manifest, only};

const REASSURANCE: &str = "No golden changed";
const SHOUT: &str = "pub fn shout(text: &str) -> String {\n    text.trim().to_uppercase()\n}\n";
const LOOP: &str = r#"#[test]
fn cases() {
    let input = std::fs::read_to_string("cases/a.in").unwrap();
    assert_eq!(sample::shout(&input), std::fs::read_to_string("cases/a.out").unwrap());
}
"#;

/// The delta, and the comment as far as it is not folded.
#[track_caller]
fn compare(sample: &Sample, arguments: &str) -> (Value, String) {
    let delta = sample.json(&format!("coverage --base main {arguments}"))["delta"].take();
    (delta, unfolded_comment(sample))
}

fn unfolded_comment(sample: &Sample) -> String {
    let comment =
        sample.all_text("reports/comment.md") + &sample.all_text("rust/reports/comment.md");
    comment.split("<details>").next().unwrap().to_owned()
}

fn verdict(comment: &str) -> &str {
    comment.lines().next().unwrap()
}

#[cfg(target_os = "linux")]
#[test]
fn a_changed_file_that_tests_read_or_embed_is_listed_and_nothing_is_called_a_refactoring() {
    let tests = r#"mod helper;
macro_rules! embedded { ($name:literal) => { include_str!(concat!("data/", $name)) } }
#[test] fn reads() { std::fs::read("tests/data/z.txt").unwrap(); }
#[test] fn reads_through_c() {
    unsafe extern "C" { fn fopen(path: *const std::ffi::c_char, mode: *const std::ffi::c_char) -> *mut u8; }
    assert!(!unsafe { fopen(c"doc/c.txt".as_ptr(), c"r".as_ptr()) }.is_null());
}
#[test] fn reads_rust() { std::fs::read("samples/z.rs").unwrap(); }
#[test] fn reads_above() { std::fs::read("../shared/z.txt").unwrap(); }
#[test] fn embeds() { drop((embedded!("e.txt"), embedded!("e.rs"))); }
#[test] fn starts_the_program() {
    assert!(std::process::Command::new(env!("CARGO_BIN_EXE_sample")).env_clear().status().unwrap().success());
}
"#;
    let library = format!("/// ```\n/// std::fs::read(\"doc/d.txt\").unwrap();\n/// ```\n{SHOUT}");
    let data = [
        "../shared/z.txt",
        "doc/c.txt",
        "doc/d.txt",
        "doc/child.txt",
        "samples/z.rs",
        "tests/data/e.rs",
        "tests/data/e.txt",
        "tests/data/z.txt",
    ];
    let mut sample = Sample::folder(&[
        ("rust/Cargo.toml", &manifest("sample", "")),
        ("rust/src/lib.rs", &library),
        ("rust/src/main.rs", "fn main() { std::fs::read(\"doc/child.txt\").unwrap(); }"),
        ("rust/tests/it.rs", &format!("{tests}{LOOP}")),
        ("rust/tests/helper/mod.rs", ""),
        ("rust/cases/a.in", "a"),
        ("rust/cases/a.out", "A"),
        ("rust/README.md", "Old."),
        ("other/x.snap", "old"),
    ]);
    data.iter().for_each(|path| sample.write(format!("rust/{path}"), "// old"));
    sample = committed(sample);
    sample.root.push("rust");

    // None of these is read by a test.
    sample.replace("src/lib.rs", "trim()", "trim_end()");
    sample.write("README.md", "New.");
    sample.write("tests/helper/mod.rs", "// new");
    sample.write("../other/x.snap", "new");
    let (_, comment) = compare(&sample, "");
    assert!(comment.contains("That is right for a refactoring"), "{comment}");
    assert_eq!(verdict(&comment), "**1 of 1 changed line covered.**");

    data.iter().for_each(|path| sample.write(path, "// new"));
    let (delta, comment) = compare(&sample, "");
    let mut expected = data;
    expected.sort();
    assert_eq!(column(&delta["read_by_tests"], "file"), json!(expected));
    assert_eq!(
        verdict(&comment),
        "**1 of 1 changed line covered, 8 changed files that tests read.**"
    );
    assert!(comment.contains("`../shared/z.txt` was edited") && !comment.contains(REASSURANCE));

    // A saved run has the same evidence. One that an earlier release saved has none.
    let (saved, _) = compare(&sample, "--from reports/coverage.json --out target/again");
    assert_eq!(saved["read_by_tests"], delta["read_by_tests"]);
    sample.git("checkout -- ../shared doc samples tests/data");
    let mut old: Value = serde_json::from_str(&sample.read("reports/coverage.json")).unwrap();
    old["run"].as_object_mut().unwrap().remove("reads");
    sample.write("target/old.json", old.to_string());
    let (_, comment) = compare(&sample, "--from target/old.json");
    assert!(
        comment.contains("does not say what its tests read") && !comment.contains(REASSURANCE),
        "{comment}"
    );
}

#[cfg(target_os = "linux")]
#[test]
fn what_another_program_may_have_read_is_said_to_be_unknown() {
    let test = r#"#[test] fn by_shell() {
    assert!(std::process::Command::new("sh").args(["-c", "test -s want.txt"]).status().unwrap().success());
}"#;
    let sample = committed(Sample::package(&[
        ("src/lib.rs", SHOUT),
        ("tests/it.rs", &format!("{LOOP}{test}")),
        ("cases/a.in", "a"),
        ("cases/a.out", "A"),
        ("want.txt", "old"),
    ]));
    sample.replace("src/lib.rs", "trim()", "trim_end()");
    // With no other file changed, no golden can have.
    assert!(compare(&sample, "").1.contains(REASSURANCE));
    sample.write("want.txt", "new");
    let (delta, comment) = compare(&sample, "");
    assert_eq!(column(&delta["maybe_read_by_tests"], "file"), json!(["want.txt"]));
    assert!(verdict(&comment).contains("1 changed file that tests may read"), "{comment}");
    assert!(comment.contains("such as sh") && !comment.contains(REASSURANCE), "{comment}");
}

#[cfg(unix)]
#[test]
fn code_outside_the_workspaces_folder_is_named() {
    const UNTESTED: &str = "pub fn untested(n: u8) -> u8 {\n    n + 1\n}\n";
    let more = "[workspace]\nmembers = [\"../common\"]\n[dependencies]\ncommon = { path = \"../common\" }\ndep = { path = \"../dep\" }";
    let elsewhere = Sample::folder(&[("far.rs", UNTESTED)]);
    let sample = Sample::folder(&[
        ("rust/Cargo.toml", &manifest("sample", more)),
        ("rust/src/lib.rs", "pub mod tall;\npub fn f() {}\n#[test] fn t() { f() }\n"),
        ("common/Cargo.toml", &manifest("common", "workspace = \"../rust\"")),
        ("common/src/lib.rs", "pub fn a() {}\n"),
        ("dep/Cargo.toml", &manifest("dep", "")),
        ("dep/src/lib.rs", "pub fn a() {}\n"),
        ("shared/tall.rs", UNTESTED),
        ("unrelated/src/lib.rs", ""),
    ]);
    std::os::unix::fs::symlink("../../shared/tall.rs", sample.root.join("rust/src/tall.rs"))
        .unwrap();
    let mut sample = committed(sample);
    sample.root.push("rust");
    sample.run("coverage").exits(0).says(
        "The totals leave out 3 lines in files that are outside the workspace's folder: src/tall.rs (2), ../common/src/lib.rs (1).",
    );

    for path in ["../common/src/lib.rs", "../dep/src/lib.rs", "../unrelated/src/lib.rs"] {
        sample.write(path, sample.read(path) + UNTESTED);
    }
    sample.replace("../shared/tall.rs", "n + 1", "n + 2");
    std::os::unix::fs::symlink(elsewhere.root.join("far.rs"), sample.root.join("src/far.rs"))
        .unwrap();
    sample.replace("src/lib.rs", "pub mod tall;", "pub mod tall; pub mod far;");
    let (delta, comment) = compare(&sample, "");
    assert_eq!(
        delta["not_measured"],
        json!(["../common/src/lib.rs", "../dep/src/lib.rs", "../shared/tall.rs", "src/far.rs"])
    );
    assert_eq!(
        column(&delta["unmeasured"], "reason"),
        json!(["outside", "outside", "outside", "outside"])
    );
    assert!(
        verdict(&comment).contains("changed lines not measured, 1 changed file not measured"),
        "{comment}"
    );
}

#[test]
fn code_that_a_macro_leaves_with_no_counts_is_out_of_the_figures_and_named() {
    let library = r#"#[tracing::instrument]
pub async fn traced(n: u8) -> u8 {
    if n > 9 {
        return 0;
    }
    n + 1
}
#[async_trait::async_trait]
pub trait Step { async fn step(&self, n: u8) -> u8; }
#[async_trait::async_trait]
impl Step for u8 {
    async fn step(&self, n: u8) -> u8 {
        match Some(n).map(|n| n + 1) {
            Some(0) => 1,
            _ => 2,
        }
    }
}
pub trait Size { fn size(&self) -> u8; }
macro_rules! size { ($t:ty, |$this:ident| $body:expr) => { impl Size for $t { fn size(&self) -> u8 { let $this = self; $body } } } }
size!(u8, |this| {
    match this {
        #[cfg(all())]
        0 => 10,
        _ => this.pow(1),
    }
});
macro_rules! flags { ($($name:ident = $value:expr),*) => { $(pub const $name: u8 = $value;)* } }
flags!(A = 1 | 2, B = 4);
pub fn plain(n: u8) -> impl Future<Output = Vec<u8>> {
    #[cfg(any())]
    let n = vec![n.pow(3)];
    async move {
        vec![
            n.pow(2),
        ]
    }
}
pub fn impossible(never: std::convert::Infallible) -> u8 { match never {} }
#[cfg(any())]
pub fn off() {}
#[test] fn t() {
    fn poll(future: impl Future) {
        let _ = std::pin::pin!(future).poll(&mut std::task::Context::from_waker(std::task::Waker::noop()));
    }
    poll(traced(1)); poll(1.step(1)); poll(plain(1)); 1.size();
}
"#;
    let more = "[dependencies]\nasync-trait = \"0.1\"\ntracing = { version = \"0.1\", default-features = false, features = [\"attributes\"] }";
    let sample = committed(Sample::folder(&[
        ("Cargo.toml", &manifest("sample", more)),
        ("src/lib.rs", library),
    ]));
    let report = sample.json("coverage");
    let unmeasured = &report["unmeasured"];
    assert_eq!(
        column(unmeasured, "function"),
        json!(["traced", "<u8 as Step>::step", "size!", "impossible", "off"])
    );
    assert_eq!(
        column(unmeasured, "reason"),
        json!(["no-data", "no-data", "macro", "no-data", "not-compiled"])
    );
    assert_eq!(column(unmeasured, "lines"), json!([4, 4, 5, 1, 1]));
    assert!(sample.lines("src/lib.rs").keys().all(|line| *line >= 20));
    let sentences = [
        "leave out 5 lines inside calls of macros",
        "rewrites the body: traced",
        "That is 9 lines",
    ];
    for output in [
        sample.run("coverage").stdout,
        unfolded_comment(&sample),
        sample.read("reports/html/data/summary.js"),
    ] {
        let output = output.split_whitespace().collect::<Vec<_>>().join(" ");
        assert!(sentences.iter().all(|sentence| output.contains(sentence)), "{output}");
    }

    sample.replace("src/lib.rs", "0 => 10", "0 => 11");
    sample.replace("src/lib.rs", "n > 9", "n > 8");
    let (delta, comment) = compare(&sample, "");
    assert_eq!(column(&delta["unmeasured"], "reason"), json!(["no-data", "macro"]));
    assert_eq!(verdict(&comment), "**2 changed lines not measured.**");
    assert!(sentences.iter().all(|sentence| comment.contains(sentence)), "{comment}");
}

#[cfg(unix)]
#[test]
fn what_could_change_the_verdict_stands_in_it() {
    let tests = "#[test] fn t() { sample::shout(\"\"); }\n#[test] #[ignore] fn slow() { sample::added() }\n";
    let sample = committed(Sample::package(&[("src/lib.rs", SHOUT)]));
    sample.write("src/lib.rs", format!("{SHOUT}pub fn added() {{}}\n"));
    sample.write("tests/it.rs", tests);
    sample.run("coverage").exits(0).says("1 ignored test did not run.");
    assert!(
        verdict(&compare(&sample, "").1)
            .ends_with("gained coverage. 1 ignored test did not run.**")
    );
    let some = "Only the selected tests were run.";
    assert!(verdict(&compare(&sample, "-- --skip t").1).contains(some));
    assert!(!verdict(&compare(&sample, "-- --test-threads 1").1).contains(some));
    assert_eq!(sample.json("coverage -- --include-ignored")["tests"]["ignored"], 0);

    // This test passes, and leaves no profile.
    let own_main = "unsafe extern \"C\" { safe fn _exit(code: i32) -> !; }\nfn main() { sample::added(); _exit(0) }";
    sample.write("tests/it.rs", own_main);
    sample.write("Cargo.toml", manifest("sample", "[[test]]\nname = \"it\"\nharness = false"));
    let (_, comment) = compare(&sample, "");
    assert_eq!(
        verdict(&comment),
        "**1 of 1 changed line untested. Some code ran and is not counted.**"
    );
    assert!(comment.contains("ended without writing a profile"), "{comment}");

    // It may have been all that ran a line in the base.
    commit(&sample);
    sample.write("tests/it.rs", "fn main() {}");
    let (_, comment) = compare(&sample, "");
    assert_eq!(
        verdict(&comment),
        "**No measured line changed. Some code ran and is not counted.**"
    );
    assert!(comment.contains("In the base: sample/tests/it ended without"), "{comment}");
}

#[test]
fn changed_lines_with_no_mutant_are_said_to_be_unchecked() {
    let library = "pub struct Id(pub u8);\npub fn id(a: u8, b: u8) -> Id {\n    let c = a;\n    let d = b;\n    Id(c.max(d))\n}\n#[test] fn t() { assert_eq!(id(3, 2).0, id(3, 1).0); }\n";
    let sample = committed(Sample::package(&[("src/lib.rs", library)]));
    sample.replace("src/lib.rs", "c = a", "c = u8::from(a)");
    let (delta, comment) = compare(&sample, "--verify");
    assert_eq!(delta["unchecked"], json!([{ "file": "src/lib.rs", "line": 3, "end_line": 3 }]));
    assert_eq!(
        verdict(&comment),
        "**1 of 1 changed line covered, 1 changed line not checked by a mutant.**"
    );

    sample.replace("src/lib.rs", "d = b", "d = b - 1");
    let (delta, comment) = compare(&sample, "--verify");
    assert_eq!(column(&delta["unchecked"], "end_line"), json!([3]));
    assert!(comment.contains("not checked by a mutant\n\n- `src/lib.rs:3`\n"), "{comment}");
}

#[cfg(target_os = "linux")]
#[test]
fn a_new_file_that_a_macro_has_not_listed_is_named() {
    let tests = r#"#[rstest::rstest]
fn case(#[files("cases/*.txt")] path: std::path::PathBuf) {
    sample::shout(&std::fs::read_to_string(path).unwrap());
}
"#;
    let more = "[dev-dependencies]\nrstest = { version = \"0.26\", default-features = false }";
    let sample = committed(Sample::folder(&[
        ("Cargo.toml", &manifest("sample", more)),
        ("src/lib.rs", SHOUT),
        ("tests/it.rs", tests),
        ("cases/a.txt", "a"),
        ("cases/README.md", ""),
    ]));
    sample.run("coverage").exits(0).never_says("cases/");
    sample.write("cases/b.txt", "b");
    sample.run("coverage").exits(0).says("No test was seen to read cases/b.txt");
    let (delta, comment) = compare(&sample, "");
    assert_eq!(delta["unread"], json!(["cases/b.txt"]));
    assert_eq!(verdict(&comment), "**1 new file that no test read.**");

    sample.write("tests/it.rs", tests);
    let report = sample.json("coverage --base main");
    assert_eq!(report["unread"], Value::Null);
    assert_eq!(only(&report["delta"]["read_by_tests"], "file", "cases/b.txt")["change"], "added");
}

#[test]
fn a_change_that_no_line_of_the_diff_shows_gets_no_all_clear() {
    const UNTESTED: &str = "pub fn untested() {}\n";
    let test = "#[test] fn t() { sample::shout(\"\"); }";
    let sample = committed(Sample::package(&[
        ("src/lib.rs", &format!("pub mod extra;\n{SHOUT}")),
        ("src/extra.rs", UNTESTED),
        ("tests/it.rs", test),
        ("examples/e.rs", "fn main() { sample::shout(\"\"); }"),
    ]));
    let verdict_and_undo = |arguments: &str| {
        let (_, comment) = compare(&sample, arguments);
        sample.git("checkout -- .");
        sample.git("clean --force");
        comment
    };

    sample.replace("examples/e.rs", "shout", "whisper");
    sample.run("coverage --base main").exits(3).says("whisper");
    sample.run("coverage --out target/saved").exits(0);
    let comment = verdict_and_undo("--from target/saved/coverage.json");
    assert!(verdict(&comment).ends_with("Examples were not built.**"), "{comment}");

    sample.write("goldcov.toml", "exclude = [\"src/extra.rs\"]");
    let comment = verdict_and_undo("");
    assert_eq!(verdict(&comment), "**1 file newly excluded in goldcov.toml.**");
    assert!(comment.contains("`src/extra.rs`"), "{comment}");

    sample.write(
        "tests/it.rs",
        format!("{test}\n#[test] #[cfg_attr(coverage, ignore)] fn f() {{ panic!() }}"),
    );
    assert!(verdict(&verdict_and_undo("")).ends_with("lost. 1 ignored test did not run.**"));
    sample.write("tests/it.rs", format!("#[ignore] {test}\n#[test] fn other() {{}}"));
    assert!(verdict_and_undo("").contains("which this change deletes or ignores"));

    // The test stands for an editor that saves while it runs.
    let saves = "std::fs::write(\"src/lib.rs\", include_str!(\"../src/lib.rs\").replace(\"upper\", \"lower\")).unwrap();";
    sample.replace("tests/it.rs", "{ sample", &format!("{{ {saves} sample"));
    let comment = verdict_and_undo("");
    assert!(verdict(&comment).starts_with("**1 changed file not measured."), "{comment}");
    assert!(comment.contains("`src/lib.rs` was edited after its tests were built"), "{comment}");

    // `.gitignore` has `target`.
    sample.replace("src/lib.rs", "pub mod extra;", "pub mod extra;\npub mod target;");
    sample.write("src/target/mod.rs", UNTESTED);
    let (delta, _) = compare(&sample, "");
    assert_eq!(only(&delta["unmeasured"], "file", "src/target/mod.rs")["reason"], "untracked");
}

#[test]
#[cfg(all(target_os = "linux", target_env = "gnu"))]
fn a_program_that_a_test_takes_from_the_users_target_folder_is_named_as_maybe_stale() {
    let test = r#"#[test] fn t() { assert!(std::process::Command::new("target/debug/sample").status().unwrap().success()) }"#;
    let sample = Sample::package(&[("src/main.rs", "fn main() {}"), ("tests/it.rs", test)]);
    sample.test("0", "").exits(0);
    let uncounted = sample.json("coverage")["uncounted"].to_string();
    assert!(
        uncounted.contains("starts target/debug/sample, which goldcov does not build"),
        "{uncounted}"
    );
    sample.run("verify").exits(1).says("has an empty target folder");
}

#[test]
fn the_comment_of_an_earlier_run_says_that_the_source_has_changed() {
    let sample = committed(Sample::package(&[("src/lib.rs", SHOUT)]));
    let notice = "The source has changed since this run";
    compare(&sample, "");
    sample.run("comment --dry-run").exits(0).never_says(notice);
    sample.write("src/lib.rs", "broken");
    sample.run("coverage --base main").exits(3);
    sample.run("comment --dry-run").exits(0).says(notice);
}

#[test]
#[cfg(all(target_os = "linux", target_env = "gnu"))]
fn a_base_whose_tests_read_the_working_tree_does_not_show_that_nothing_was_lost() {
    let test = r#"#[test] fn t() {
        let own = std::env::current_exe().unwrap();
        let root = own.ancestors().find(|up| up.join("Cargo.toml").exists()).unwrap();
        for case in root.join("cases").read_dir().unwrap() {
            sample::shout(&std::fs::read_to_string(case.unwrap().path()).unwrap());
        }
    }"#;
    let files = [("src/lib.rs", SHOUT), ("tests/it.rs", test), ("cases/a", "a"), ("cases/b", "")];
    let sample = committed(Sample::package(&files));
    sample.remove("cases/b");
    let (_, comment) = compare(&sample, "");
    assert!(!comment.contains("no coverage was lost"), "{comment}");
    assert!(comment.contains("In the base: Tests read a from the working tree"), "{comment}");
}

#[test]
fn a_changed_golden_that_git_ignores_is_not_called_unchanged() {
    let test = r#"#[test] fn t() { assert_eq!(sample::word(), std::fs::read_to_string("a.golden").unwrap()) }"#;
    let library = "pub fn word() -> &'static str {\n    \"old\"\n}\n";
    let sample = committed(Sample::package(&[("src/lib.rs", library), ("tests/it.rs", test)]));
    sample.write(".git/info/exclude", "*.golden");
    sample.replace("src/lib.rs", "old", "new");
    sample.write("a.golden", "new");
    let (_, comment) = compare(&sample, "");
    assert!(
        comment.contains("1 of 1 changed line covered") && !comment.contains("No golden changed"),
        "{comment}"
    );
}

#[test]
fn a_tests_source_that_is_saved_during_the_run_is_named() {
    let test = r#"#[test] fn t() { if std::path::Path::new("saving").exists() { std::fs::write("tests/it.rs", "broken").unwrap() } }"#;
    let sample = committed(Sample::package(&[("src/lib.rs", SHOUT), ("tests/it.rs", test)]));
    sample.write("saving", "");
    let (_, comment) = compare(&sample, "");
    assert!(
        verdict(&comment).contains("1 changed file not measured")
            && comment.contains("tests/it.rs"),
        "{comment}"
    );
}
