//! A pending output is accepted only while all that it was made from has the same content.

use std::time::{Duration, SystemTime};

use crate::sample::{Sample, committed, manifest};

const FIXTURE: [(&str, &str); 2] = [("in/a.txt", ""), ("in/a.txt.golden", "good")];

/// Puts a bug into `path`, runs the tests, and undoes the bug without changing the file's time.
#[track_caller]
fn assert_undone_bug_is_refused(sample: &Sample, path: &str) {
    let good = sample.read(path);
    sample.replace(path, "good", "evil");
    sample.test("0", "--test golden").exits(101).says("+ evil");
    sample.run("review").exits(0).says("1 pending golden");
    let time = sample.root.join(path).metadata().unwrap().modified().unwrap();
    sample.write(path, &good);
    sample.set_modified(path, time);
    sample.run("review").exits(0).says(&format!("since {path} has changed"));
    sample.run("accept --all").exits(2).says("Not accepted");
    assert_eq!(sample.read("in/a.txt.golden"), "good");
    sample.write(path, good);
}

#[test]
fn an_undone_bug_is_refused_wherever_its_source_is() {
    let library = r#"pub fn f(_: &str) -> &'static str {
        let texts = ["good", include_str!("../text.txt"), helper::TEXT, include_str!(concat!(env!("OUT_DIR"), "/made"))];
        texts.into_iter().min().unwrap()
    }"#;
    let build = r#"fn main() {
        println!("cargo::rerun-if-changed=grammar");
        std::fs::copy("grammar", std::env::var("OUT_DIR").unwrap() + "/made").unwrap();
    }"#;
    let files = [
        ("code/root.rs", library),
        ("text.txt", "good"),
        ("build.rs", build),
        ("grammar", "good"),
        ("helper/Cargo.toml", &manifest("helper", "")),
        ("helper/src/lib.rs", "pub const TEXT: &str = \"good\";"),
        ("other/Cargo.toml", &manifest("other", "")),
        ("other/src/lib.rs", ""),
    ];
    let sample = Sample::with_harness(
        "undone",
        r#"Suite::text("s", "in/*.txt", undone::f)"#,
        &[&files[..], &FIXTURE].concat(),
    );
    let more = "[workspace]\nmembers = [\"other\"]\n[lib]\npath = \"code/root.rs\"\n[dependencies]\nhelper = { path = \"helper\" }\n[dev-dependencies]";
    sample.replace("Cargo.toml", "[dev-dependencies]", more);
    for path in ["code/root.rs", "text.txt", "helper/src/lib.rs", "grammar"] {
        assert_undone_bug_is_refused(&sample, path);
    }

    // Neither a file that the output was not made from, nor a new time on one that it was.
    sample.write("text.txt", "fine");
    sample.test("0", "--workspace").exits(101);
    sample.write("other/src/lib.rs", "// An edit.");
    sample.write("tests/other.rs", "");
    sample.set_modified("code/root.rs", SystemTime::now() + Duration::from_secs(5));
    sample.run("accept --all").exits(0).says("Accepted 1 golden");
}

#[test]
fn cargos_settings_and_a_new_file_in_a_watched_folder_outdate_an_output() {
    let files = [
        ("src/lib.rs", "pub const TEXT: &str = env!(\"TEXT\");"),
        (".cargo/config.toml", "[env]\nTEXT = \"good\""),
        ("build.rs", r#"fn main() { println!("cargo::rerun-if-changed=rules"); }"#),
        ("rules/one", ""),
    ];
    let suite = r#"Suite::text("s", "in/*.txt", |_: &str| settings::TEXT)"#;
    let sample = Sample::with_harness("settings", suite, &[&files[..], &FIXTURE].concat());
    assert_undone_bug_is_refused(&sample, ".cargo/config.toml");

    sample.write("in/a.txt.golden", "old");
    sample.test("0", "--test golden").exits(101);
    sample.write("rules/two", "");
    sample.run("accept --all").exits(2).says("since rules has changed");
    sample.remove("rules/two");
    sample.run("accept --all").exits(0);
}

#[test]
fn a_source_that_is_edited_between_the_build_and_the_test_outdates_the_output() {
    let function = r#"|_: &str| { std::fs::copy("fixed", "src/lib.rs").unwrap(); racing::TEXT }"#;
    let files = [
        ("src/lib.rs", "pub const TEXT: &str = \"evil\";"),
        ("fixed", "pub const TEXT: &str = \"good\";"),
    ];
    let sample = Sample::with_harness(
        "racing",
        &format!(r#"Suite::text("s", "in/*.txt", {function})"#),
        &[&files[..], &FIXTURE].concat(),
    );
    sample.test("0", "").exits(101).says("+ evil");
    sample.run("accept --all").exits(2);
}

#[test]
fn an_ignored_worktree_inside_the_project_is_left_alone() {
    let suite = r#"Suite::text("s", "in/*.txt", |_: &str| "new")"#;
    let sample = committed(Sample::with_harness(
        "nesting",
        suite,
        &[&[("src/lib.rs", "")][..], &FIXTURE].concat(),
    ));
    sample.write(".git/info/exclude", "/trees");
    sample.git("worktree add trees/topic");
    sample.write("trees/topic/Cargo.lock", sample.read("Cargo.lock"));
    sample.replace("trees/topic/Cargo.toml", "0.0.0", "0.0.1");
    sample.test("0", "--manifest-path trees/topic/Cargo.toml").exits(101);
    sample.test("0", "").exits(101);
    sample.write("trees/topic/src/lib.rs", "// An edit.");
    sample.run("accept --all").exits(0).says("Accepted 1 golden: in/a.txt.golden");
    sample.run("reject --all").exits(0).says("Nothing was changed");
    assert!(
        sample.exists("trees/topic/in/a.txt.golden.new")
            && sample.read("trees/topic/in/a.txt.golden") == "good"
    );
}

#[cfg(unix)]
#[test]
fn a_golden_behind_a_link_or_with_any_name_is_reviewed_and_kept_from_git() {
    let test = r#"#[test] fn t() { goldcov::assert_golden!("case/out.nix", "new") }"#;
    let sample = Sample::with_harness(
        "linked",
        r#"Suite::text("s", "testdata/*.txt", |_: &str| "new")"#,
        &[("src/lib.rs", test), ("case/out.nix", "old")],
    );
    let elsewhere = Sample::folder(&[("a.txt", ""), ("a.txt.golden", "old")]);
    std::os::unix::fs::symlink(&elsewhere.root, sample.root.join("testdata")).unwrap();
    let sample = committed(sample);
    sample.run("init").exits(0);
    crate::sample::commit(&sample);
    sample.test("0", "").exits(101);
    assert_eq!(sample.git("status --porcelain"), "");
    sample.run("review").exits(0).says("2 pending goldens").says("testdata/a.txt.golden");
    sample.run("accept case testdata/a.txt").exits(0);
    assert_eq!([sample.read("case/out.nix"), elsewhere.read("a.txt.golden")], ["new", "new"]);
}

#[cfg(unix)]
#[test]
fn a_kill_during_accept_leaves_each_golden_old_or_new_and_no_other_file() {
    let suite = r#"Suite::text("s", "in/*.txt", |_: &str| "new\n".repeat(1000))"#;
    let sample = Sample::with_harness("killed", suite, &[("src/lib.rs", "")]);
    for name in 0..20 {
        sample.write(format!("in/{name}.txt"), "");
        sample.write(format!("in/{name}.txt.golden"), "old");
    }
    sample.test("0", "").exits(101);
    // The limit kills whatever writes a golden's content anew, at the worst moment.
    crate::faults::limited(&sample, "ulimit -c 0; ulimit -f 1", "accept --all");
    for entry in sample.root.join("in").read_dir().unwrap() {
        let name = entry.unwrap().file_name().into_string().unwrap();
        assert!(!name.starts_with(".goldcov-tmp"), "{name}");
    }
    sample.run("accept --all").exits(0);
    sample.test("0", "").exits(0);
}
