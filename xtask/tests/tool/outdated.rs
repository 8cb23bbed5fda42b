//! A pending output is accepted only while all that it was made from has the same content.

use std::time::{Duration, SystemTime};

use crate::sample::{Sample, committed, manifest, run};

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

/// In the name of its dependency file, cargo gives no hash to a shared library. In its new layout, it
/// gives none to a program or a build script either.
#[test]
fn an_undone_bug_is_refused_in_a_shared_library_a_program_and_a_build_script() {
    let golden = r#"#[test] fn t() {
        let program = std::process::Command::new(env!("CARGO_BIN_EXE_unhashed")).output().unwrap();
        let texts = [unhashed::TEXT, env!("FROM_SCRIPT"), str::from_utf8(&program.stdout).unwrap()];
        goldcov::assert_golden!("in/a.txt.golden", texts.into_iter().min().unwrap());
    }"#;
    let build = r#"fn main() {
        println!("cargo::rerun-if-changed=tests");
        println!("cargo::rustc-env=FROM_SCRIPT=good");
    }"#;
    let files = [
        ("src/lib.rs", "pub const TEXT: &str = \"good\";"),
        ("src/main.rs", "fn main() { print!(\"good\") }"),
        ("build.rs", build),
        ("tests/golden.rs", golden),
    ];
    let sample = Sample::with_harness("unhashed", "", &[&files[..], &FIXTURE].concat());
    let library = "[lib]\ncrate-type = ['cdylib', 'rlib']\n[dev-dependencies]";
    sample.replace("Cargo.toml", "[dev-dependencies]", library);
    // A folder of its own, since a build in the other layout would leave records that have hashes.
    let target = std::path::Path::new(env!("CARGO_TARGET_TMPDIR")).join("new-layout");
    let mut in_new_layout = sample.cargo("-Zbuild-dir-new-layout test --test golden");
    in_new_layout.env("RUSTC_BOOTSTRAP", "1").env("CARGO_TARGET_DIR", &target);

    assert_undone_bug_is_refused(&sample, "src/lib.rs");
    for path in ["src/lib.rs", "src/main.rs", "build.rs"] {
        sample.replace(path, "good", "evil");
        run(&mut in_new_layout).exits(101).says("+ evil");
        let tool = |arguments| run(sample.tool(arguments).env("CARGO_TARGET_DIR", &target));
        tool("review").says("1 pending golden");
        sample.replace(path, "evil", "good");
        tool("accept --all").exits(2).says(&format!("since {path} has changed"));
    }
}

#[cfg(unix)]
#[test]
fn an_output_is_refused_if_the_record_of_its_build_is_not_found() {
    // Each run loses one of cargo's records before it compares.
    let golden = r#"#[test] fn t() {
        let binary = std::env::current_exe().unwrap();
        let prefix = std::env::var("LOSE").unwrap();
        let files = binary.ancestors().find(|folder| folder.ends_with("debug")).unwrap();
        let mut find = std::process::Command::new("find");
        find.arg(files).args(["-name", &format!("{prefix}-*.d"), "-delete"]).status().unwrap();
        goldcov::assert_golden!("a.golden", untraced::TEXT);
    }"#;
    let files = [("src/lib.rs", "pub const TEXT: &str = \"new\";"), ("tests/losing.rs", golden)];
    let sample = Sample::with_harness("untraced", "", &files);
    for (lost, named) in [("untraced", "src/lib.rs"), ("losing", "losing-")] {
        run(sample.cargo("test --test losing").env("LOSE", lost)).exits(101);
        sample.run("accept --all").exits(2).says("no record was found of what").says(named);
    }
    assert!(!sample.exists("a.golden"));
}

#[test]
fn a_doctests_output_is_outdated_by_a_package_outside_the_workspace() {
    let build = r#"fn main() {
        println!("cargo::rerun-if-changed=text");
        println!("cargo::rustc-env=TEXT={}", std::fs::read_to_string("text").unwrap());
    }"#;
    let outside = Sample::folder(&[
        ("Cargo.toml", &manifest("outsider", "")),
        ("src/lib.rs", "pub const TEXT: &str = env!(\"TEXT\");"),
        ("build.rs", build),
        ("text", "evil"),
    ]);
    let library = "//! ```\n//! goldcov::assert_golden!(\"a.golden\", outsider::TEXT);\n//! ```\n";
    let sample = Sample::with_harness("documenting", "", &[("src/lib.rs", library)]);
    let dependency = format!("[dev-dependencies]\noutsider = {{ path = {:?} }}", outside.root);
    sample.replace("Cargo.toml", "[dev-dependencies]", &dependency);
    run(&mut sample.cargo("test --doc")).exits(101);
    outside.write("text", "good");
    sample.run("accept --all").exits(2).says("text has changed");
    outside.write("text", "evil");
    sample.run("accept --all").exits(0).says("Accepted 1 golden");
}
