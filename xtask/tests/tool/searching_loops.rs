//! `suggest` and `try` through a project's own loop, in a project that knows nothing of goldcov.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::time::SystemTime;

use serde_json::{Value, json};

use crate::sample::{Sample, column, only, run};
use crate::searching::inputs;

const LIBRARY: &str = r#"pub fn f(text: &str) -> String {
    if text.contains("boom") { panic!("planted") }
    if text.contains("bold") { return "<b>".to_owned() }
    if text.len() < 12 { text.to_uppercase() } else { "LONG".to_owned() }
}
"#;

const PRELUDE: &str = r#"#![allow(unused)]
use std::{fs, path::{Path, PathBuf}};
fn read(path: impl AsRef<Path>) -> String { fs::read_to_string(path).unwrap() }
fn entries(folder: &str, extension: &str) -> impl Iterator<Item = PathBuf> {
    let all = fs::read_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join(folder)).unwrap().map(|entry| entry.unwrap().path());
    all.filter(move |path| path.extension().unwrap_or_default() == extension)
}
"#;

const BESIDE: [(&str, &str); 6] = [
    ("cases/one-word.txt", "word"),
    ("cases/one-word.expect", "WORD"),
    ("cases/two.txt", "a b"),
    ("cases/two.expect", "A B"),
    ("cases/long.txt", "rather a lot of words"),
    ("cases/long.expect", "LONG"),
];

/// A package of this name, whose one test has this body. It may use insta and expect-test.
fn project(name: &str, library: &str, body: &str, files: &[(&str, &str)]) -> Sample {
    let test = format!("{PRELUDE}use {name}::*;\n#[test] fn each() {{ {body} }}\n");
    crate::insta::with_peers(
        name,
        &[&[("src/lib.rs", library), ("tests/it.rs", &test)], files].concat(),
    )
}

/// Every file and folder but the reports, with when it was changed.
fn tree(sample: &Sample) -> BTreeMap<PathBuf, Option<SystemTime>> {
    let entries = walkdir::WalkDir::new(&sample.root).min_depth(1).into_iter();
    let own = entries.filter_entry(|entry| entry.file_name() != "reports").map(Result::unwrap);
    own.map(|entry| (entry.path().to_owned(), entry.metadata().unwrap().modified().ok())).collect()
}

/// Searches, and checks that this writes nothing to the project.
#[track_caller]
fn search(sample: &Sample, flags: &str) -> Value {
    sample.cargo_test().exits(0);
    let before = tree(sample);
    let search = sample.json(&format!("suggest --seed 1 --runs 1500 {flags}"));
    assert_eq!(tree(sample), before);
    search
}

#[track_caller]
fn assert_accepting_covers_the_bold_branch(sample: &Sample) {
    sample.run("accept --suggestions").exits(0).never_says("Left to do");
    sample.cargo_test().exits(0);
    assert_eq!(sample.json("coverage")["partial"], false);

    assert!(sample.json("gaps")["gaps"].as_array().unwrap().iter().all(|gap| gap["line"] != 3));
}

impl Sample {
    fn cargo_test(&self) -> crate::sample::Ran {
        run(self.cargo("test --test it").env("INSTA_UPDATE", "no"))
    }
}

const EXPECTING: &str = r#"for path in entries("cases", "txt") {
    expect_test::expect_file![path.with_extension("expect")].assert_eq(&f(&read(&path)));
}"#;

#[test]
fn what_goldcov_compiles_for_itself_is_linked_by_the_projects_linker() {
    // With a target folder of its own, where nothing has been compiled yet.
    let sample = Sample::package(&BESIDE);
    let body = r#"for path in entries("cases", "txt") {
        assert_eq!(f(&read(&path)), read(path.with_extension("expect")));
    }"#;
    sample.write("src/lib.rs", format!("{PRELUDE}{LIBRARY}#[test] fn each() {{ {body} }}\n"));
    let linker = sample.script("linker", "echo \"$@\" >> \"$0.log\"\nexec cc \"$@\"");
    sample.write(".cargo/config.toml", format!("[target.'cfg(all())']\nlinker = '{linker}'\n"));
    sample.run("suggest --seed 1 --runs 10").exits(0);
    assert!(sample.read("linker.log").contains("libgoldcov_driver.so"));
}

#[test]
fn past_the_limit_of_folders_the_named_ones_come_first_and_the_rest_are_counted() {
    let library = r#"pub fn g(folder: &str, text: &str) -> String {
    if folder == "last" {
        if text.contains("bold") {
            return "<b>".to_owned();
        }
    }
    text.to_uppercase()
}"#;
    let body = r#"for folder in entries("cases", "") { for path in entries(folder.to_str().unwrap(), "txt") {
        let output = g(folder.file_name().unwrap().to_str().unwrap(), &read(&path));
        expect_test::expect_file![path.with_extension("expect")].assert_eq(&output);
    }}"#;
    let sample = project("many_folders", library, body, &[]);
    let crowded = (0..64).flat_map(|n| [format!("cases/f{n}/a"), format!("cases/f{n}/b")]);
    for stem in crowded.chain(["cases/last/only".to_owned()]) {
        sample.write(format!("{stem}.txt"), "word");
        sample.write(format!("{stem}.expect"), "WORD");
    }
    sample.write("idea", "bold");
    sample.run("suggest --seed 1 --runs 10").exits(0).says("left out 1 fixture,");
    // Each job has two pipes to each folder.
    let limited = "ulimit -Sn 256; exec \"$0\" suggest --seed 1 --runs 400 --jobs 3";
    run(sample.command("sh").args(["-c", limited, crate::sample::TOOL])).exits(0);
    sample.run("try cases/last/only.txt idea").exits(0).says("<b>");
    let search = sample.json("suggest src/lib.rs:4 --seed 1 --runs 1500");
    assert_eq!(column(&search["suggestions"], "fixture"), json!(["cases/last/bold.txt"]));
}

#[test]
fn a_loop_with_expect_test_is_searched_and_tried_as_it_is() {
    let sample = project("expecting", LIBRARY, EXPECTING, &BESIDE);
    let search = search(&sample, "");
    let suggestion = only(&search["suggestions"], "input", "bold");
    assert_eq!(
        [&suggestion["fixture"], &suggestion["golden"], &suggestion["output"]],
        ["cases/bold.txt", "cases/bold.expect", "<b>"]
    );
    let finding = only(&search["findings"], "input", "boom");
    let again = format!(
        "try {} {}",
        finding["in_place_of"].as_str().unwrap(),
        finding["file"].as_str().unwrap()
    );
    sample.run(&again).exits(0).says("panic: panicked at src/lib.rs:2").says("planted");
    sample.write("idea", "so bold");
    sample.run("try each idea").exits(0).says("<b>").says("Gaps that it enters");
    assert_eq!(
        search["suggestions"],
        sample.json("suggest --seed 1 --runs 1500 --jobs 1")["suggestions"]
    );
    assert_accepting_covers_the_bold_branch(&sample);
}

#[test]
fn instas_snapshots_are_those_that_insta_writes_under_the_new_name() {
    let body = r#"insta::glob!("../cases", "**/*.txt", |path| {
        let output = f(&read(path));
        insta::with_settings!({snapshot_path => "../cases/snapshots"}, {
            insta::assert_snapshot!(format!("{output} of {}", path.file_name().unwrap().to_str().unwrap()));
        });
    });"#;
    let files = [
        ("cases/x/a.txt", "word"),
        ("cases/x/b.txt", "a b"),
        ("cases/y/a.txt", "rather a lot of words"),
    ];
    let sample = project("globbing", LIBRARY, body, &files);
    let update = || run(sample.cargo("test --test it").env("INSTA_UPDATE", "always")).exits(0);
    update();
    let search = search(&sample, "");
    let suggestion = only(&search["suggestions"], "input", "bold");
    assert_accepting_covers_the_bold_branch(&sample);
    let golden = suggestion["golden"].as_str().unwrap();
    assert!(sample.read(golden).ends_with("<b> of bold.txt\n"));
    sample.remove(golden);
    update();
    assert_eq!(sample.read(golden), suggestion["output"]);
}

const IN_FOLDERS: [(&str, &str); 7] = [
    ("cases/a/in.txt", "word"),
    ("cases/a/out.txt", "WORD"),
    ("cases/b/in.txt", "rather a lot of words"),
    ("cases/b/out.txt", "LONG"),
    ("cases/c/in.txt", "x"),
    ("cases/c/options", "rich"),
    ("cases/c/out.txt", "X"),
];

#[test]
fn a_loop_that_cannot_be_made_to_write_needs_the_projects_command_and_its_options_are_copied() {
    let body = r#"for case in entries("cases", "") {
        let is_rich = fs::read_to_string(case.join("options")).is_ok();
        let output = f(&read(case.join("in.txt")).replace("bo", if is_rich { "bo" } else { "" }));
        if Path::new("rewrite").exists() { fs::write(case.join("out.txt"), &output).unwrap() }
        assert_eq!(output, read(case.join("out.txt")));
    }"#;
    let sample = project("comparing", LIBRARY, body, &IN_FOLDERS);
    let found = search(&sample, "");
    let suggestion = only(&found["suggestions"], "fixture", "cases/bold/in.txt");
    assert_eq!(suggestion["options"], json!({ "cases/bold/options": "rich" }));
    assert_eq!(column(&found["findings"], "kind"), json!(["panic"]));
    sample.run("review").says("with an empty golden").says("<b>");
    sample.run("accept --suggestions").exits(0).says("Left to do: write cases/bold/out.txt");
    assert!(!sample.exists("cases/bold/out.txt"));

    std::fs::remove_dir_all(sample.root.join("cases/bold")).unwrap();
    sample.write(
        "goldcov.toml",
        "update-command = 'touch rewrite && cargo test --test it; rm rewrite'",
    );
    search(&sample, "");
    assert_accepting_covers_the_bold_branch(&sample);
}

#[test]
fn the_projects_command_changes_only_the_goldens_of_the_suggestion() {
    let body = r#"for input in entries("cases", "txt") {
        let output = f(&read(&input));
        for (extension, text) in [("expect", output.clone()), ("out", output.len().to_string())] {
            if Path::new("rewrite").exists() { fs::write(input.with_extension(extension), &text).unwrap() }
            assert_eq!(text, read(input.with_extension(extension)));
        }
    }"#;
    let lengths = [("cases/one-word.out", "4"), ("cases/two.out", "3"), ("cases/long.out", "4")];
    let sample = project("rewriting", LIBRARY, body, &[&BESIDE[..], &lengths].concat());
    let command = "touch rewrite && cargo test --test it; rm rewrite cases/long.out";
    sample.write("goldcov.toml", format!("update-command = '{command}'"));
    search(&sample, "");

    sample.write("cases/two.expect", "an uncommitted edit");
    let before = tree(&sample);
    sample
        .run("accept --suggestions")
        .exits(0)
        .never_says("Left to do")
        .says("were: cases/two.expect");
    assert_eq!(sample.read("cases/two.expect"), "an uncommitted edit");
    let mut changed = tree(&sample);
    changed.retain(|path, time| path.is_file() && before.get(path) != Some(time));
    let names: Vec<_> = changed.keys().map(|path| path.file_name().unwrap()).collect();
    assert_eq!(names, ["bold.expect", "bold.out", "bold.txt"]);
    sample.write("cases/two.expect", "A B");
    sample.cargo_test().exits(0);
    assert!(sample.exists("cases/long.out"));
}

#[test]
fn a_loops_own_update_variable_is_used_and_nothing_that_it_does_reaches_the_project() {
    let body = r#"let cases: Vec<_> = entries("cases", "").collect();
    for case in cases {
        let output = f(&read(case.join("in.txt")));
        if std::env::var("BLESS").is_ok() {
            let _ = fs::remove_dir_all("precious");
            fs::create_dir_all("log/deep").unwrap();
            fs::write("log/deep/last", &output).unwrap();
            let _ = fs::remove_file(case.join("out.txt"));
            fs::rename("log/deep/last", case.join("out.txt")).unwrap();
        }
        assert_eq!(output, read(case.join("out.txt")));
    }"#;
    let sample =
        project("blessing", LIBRARY, body, &[&IN_FOLDERS[..], &[("precious/file", "")]].concat());
    assert_eq!(only(&search(&sample, "")["suggestions"], "input", "bold")["output"], "<b>");
    assert_accepting_covers_the_bold_branch(&sample);
}

#[test]
fn a_loops_promise_is_a_finding_and_its_precondition_sorts_inputs_into_folders() {
    let library = r#"pub fn f(text: &str) -> Result<String, String> {
    if text.contains('(') { return Err("error: open".to_owned()) }
    if text.contains('}') { return Err("error: stray".to_owned()) }
    if text.len() > 1 << 30 { return Ok(String::new()) }
    Ok(text.replace("  ", " "))
}"#;
    let body = r#"for folder in ["cases/ok", "cases/err"] {
        let all: Vec<_> = entries(folder, "txt").map(|path| (read(&path), path)).collect();
        for (input, path) in all {
            let output = f(&input);
            assert!(output.is_ok() == folder.ends_with("ok"), "wrong folder");
            if let Ok(once) = &output { assert_eq!(f(once), output, "unstable") }
            expect_test::expect_file![path.with_extension("expect")].assert_eq(&output.unwrap_or_else(|error| error));
        }
    }"#;
    let files = [
        ("cases/ok/01_a.txt", "a b"),
        ("cases/ok/01_a.expect", "a b"),
        ("cases/ok/02_b.txt", "b"),
        ("cases/ok/02_b.expect", "b"),
        ("cases/err/07_open.txt", "("),
        ("cases/err/07_open.expect", "error: open"),
    ];
    let sample = project("promising", library, body, &files);
    let search = search(&sample, "");
    assert_eq!(column(&search["suggestions"], "fixture"), json!(["cases/err/08_error_stray.txt"]));
    let finding = only(&search["findings"], "kind", "assertion");
    assert!(finding["message"].as_str().unwrap().contains("unstable"), "{finding}");
    assert_eq!(finding["input"], "   ");
    assert!(search["preconditions"][0]["message"].as_str().unwrap().ends_with("wrong folder"));
    sample.run("accept --suggestions").exits(0);
    sample.cargo_test().exits(0);
}

#[test]
fn a_suggestion_says_if_no_test_would_read_it_and_is_dropped_if_another_test_would_fail() {
    let listed = EXPECTING.replace(r#"entries("cases", "txt")"#, r#"["two", "long", "one-word"].map(|name| Path::new(env!("CARGO_MANIFEST_DIR")).join(format!("cases/{name}.txt")))"#);
    let sample = project("listing", LIBRARY, &listed, &BESIDE);
    assert_eq!(column(&search(&sample, "")["suggestions"], "left_to_do"), json!(["test"]));
    sample.run("accept --suggestions").exits(0).says("Left to do: make a test read cases/bold.txt");
    assert_eq!(sample.read("cases/bold.expect"), "<b>");

    let other = r#"} #[test] fn plain() { for path in entries("cases", "txt") { assert!(!f(&read(path)).contains('<'), "markup") }"#;
    let search = search(&project("vetoing", LIBRARY, &format!("{EXPECTING}{other}"), &BESIDE), "");
    assert_eq!(search["suggestions"], json!([]));
    let reason = only(&search["dropped"], "input", "bold")["reason"].as_str().unwrap();
    assert!(reason.starts_with("plain fails with it") && reason.ends_with("markup"), "{reason}");
}

#[test]
fn a_loop_that_starts_a_program_is_not_driven_and_the_suite_to_add_is_shown() {
    let starting = r#"&{ let text = read(&path); std::process::Command::new("true").status().unwrap(); text }"#;
    let body = EXPECTING.replace("&read(&path)", starting);
    project("spawning", LIBRARY, &body, &BESIDE)
        .run("suggest")
        .exits(2)
        .says("it starts another program")
        .says(r#"goldcov::Suite::text("main", "cases/*.txt""#);
}

#[test]
fn a_loop_is_not_forked_while_another_thread_waits_for_the_end_of_a_pipe() {
    // As a thread does that has started a program, and reads its output.
    let body = r#"let (reader, writer) = std::io::pipe().unwrap();
        let other = std::thread::spawn(|| std::io::read_to_string(reader));
        let output = f(&read("cases/two.txt"));
        assert_eq!(output, read("cases/two.expect"));
        drop(writer);
        other.join().unwrap().unwrap();"#;
    project("threaded", LIBRARY, body, &BESIDE)
        .run("suggest --time 1s")
        .exits(2)
        .says("other threads run while it reads its fixtures");
}

#[test]
fn a_trial_that_hangs_is_ended_though_it_ignores_the_drivers_alarm() {
    let library = r#"unsafe extern "C" { fn signal(number: i32, handler: usize) -> usize; }
        pub fn f(text: &str) -> String {
            unsafe { signal(14, 1) };
            while text == "stuck" { std::thread::park() }
            if text.len() < 12 { text.to_uppercase() } else { "LONG".to_owned() }
        }"#;
    let sample = project("deaf", library, EXPECTING, &BESIDE);
    sample.write("idea", "stuck");
    sample.run("try cases/two.txt idea --timeout 2s").says("no answer in");
}

#[test]
fn a_missed_mutant_is_caught_through_a_loop() {
    let sample = project("hunting", LIBRARY, EXPECTING, &BESIDE);
    sample.json("verify src/lib.rs:4");
    let search = search(&sample, "--mutants");
    assert!(inputs(&search, "suggestions").iter().any(|input| input.len() == 12), "{search:#}");
    assert!(search["mutants"].as_array().unwrap().iter().all(|each| each["outcome"] == "caught"));
    sample.run("accept --suggestions").exits(0);
    sample.run("verify src/lib.rs:4").exits(0).says(": 0 missed");
}

#[test]
fn a_golden_that_is_written_past_std_stays_as_it_is() {
    let body = r#"unsafe extern "C" { fn creat(path: *const i8, mode: u32) -> i32; }
    for path in entries("cases", "txt") {
        let (output, golden) = (f(&read(&path)), path.with_extension("expect"));
        if std::env::var("BLESS").is_ok() {
            let file = unsafe { creat(std::ffi::CString::new(golden.to_str().unwrap()).unwrap().as_ptr().cast(), 0o644) };
            let mut file: fs::File = if file < 0 { panic!("{:?}", std::io::Error::last_os_error()) } else { unsafe { std::os::fd::FromRawFd::from_raw_fd(file) } };
            std::io::Write::write_all(&mut file, output.as_bytes()).unwrap();
        }
        assert_eq!(output, read(golden));
    }"#;
    let sample = project("bypassing", LIBRARY, body, &BESIDE);
    let before = sample.all_text("cases");
    let search = sample.json("suggest --seed 1 --runs 1500");
    assert_eq!(only(&search["suggestions"], "input", "bold")["left_to_do"], "goldens");
    assert_eq!(sample.all_text("cases"), before);
}

#[test]
fn a_loop_may_list_its_goldens_and_count_them() {
    let body = r#"let goldens: Vec<_> = entries("cases", "expect").collect();
    for golden in &goldens {
        expect_test::expect_file![golden].assert_eq(&f(&read(golden.with_extension("txt"))));
    }"#;
    let sample = project("by_golden", LIBRARY, body, &BESIDE);
    search(&sample, "");
    assert_accepting_covers_the_bold_branch(&sample);

    let sample = project(
        "counting",
        LIBRARY,
        &format!("{body} assert!(goldens.len() < 4, \"too many\");"),
        &BESIDE,
    );
    search(&sample, "");
    sample
        .run("accept --suggestions")
        .exits(0)
        .says("adapt a test to cases/bold.txt")
        .says("too many");
}

#[test]
fn a_suggestion_is_outdated_by_the_options_that_its_loop_reads() {
    let body = r#"for input in entries("cases", "txt") {
        let output = read("prefix") + &f(&read(&input));
        expect_test::expect_file![input.with_extension("expect")].assert_eq(&output);
    }"#;
    let sample = project("prefixed", LIBRARY, body, &[&BESIDE[..], &[("prefix", "")]].concat());
    assert_eq!(inputs(&search(&sample, ""), "suggestions"), ["bold"]);
    sample.write("prefix", "> ");
    sample.run("accept --suggestions").exits(2).says("since prefix has changed");
    sample.write("prefix", "");
    sample.run("accept --suggestions").exits(0);
}
