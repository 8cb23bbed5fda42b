//! No run that the user's own `cargo test` would not make changes the user's files.

use std::collections::BTreeMap;
use std::os::unix::fs::{MetadataExt, symlink};
use std::path::{Path, PathBuf};
use std::process::Command;

use seccompiler::{BpfProgram, SeccompAction, SeccompFilter};
use serde_json::json;

use crate::sample::{Ran, Sample, column, commit, committed, eventually, manifest, only, run};

const PRODUCT: &str = "pub fn is_drastic(text: &str) -> bool {\n    if text.contains('!') { return true }\n    false\n}\npub fn render(text: &str) -> String {\n    if text.len() > 5 { return String::new() }\n    format!(\"<{text}>\")\n}\n";
const DOUBLE: &str = "pub fn double(n: u32) -> u32 {\n    n * 2\n}\n";

/// A repository with its workspace in `rust/`, whose test does harm under a mutant, a trial input or the base commit.
struct Harmful {
    sample: Sample,
    /// Gets a file when the test has tried to.
    witness: Sample,
}

/// The content, mode and time of each file and folder, and git's references.
type State = BTreeMap<PathBuf, (Vec<u8>, u32, (i64, i64))>;

impl Harmful {
    fn new() -> Self {
        let sample = Sample::folder(&[
            ("rust/Cargo.toml", &manifest("sample", "")),
            ("rust/src/lib.rs", &PRODUCT.replace("    false", "    true")),
            ("rust/tests/t.rs", include_str!("../../testdata/guard/loop.rs")),
            ("rust/cases/a.in", "a"),
            ("rust/cases/a.out", "<a>"),
            ("rust/cases/b.in", "b"),
            ("rust/cases/b.out", "<b>"),
            ("cases/c.in", "c"),
            ("cases/c.out", "<c>"),
            ("idea.txt", "!"),
        ]);
        for victim in ["rewritten", "mode", "opened", "linked"] {
            sample.write(format!("victims/{victim}"), "dear");
        }
        symlink("..", sample.root.join("rust/up")).unwrap();
        symlink(&sample.root, sample.root.join("rust/absolutely-up")).unwrap();
        let sample = committed(sample);
        sample.write(".gitignore", "target\nreports\nCargo.lock\nignored\n");
        sample.write("rust/src/lib.rs", PRODUCT);
        commit(&sample);
        sample.write("victims/uncommitted", "dear");
        sample.write("victims/ignored", "dear");
        let harmful = Self { sample, witness: Sample::folder(&[]) };
        run(&mut harmful.prepared(harmful.sample.cargo("test"))).exits(0);
        harmful
    }

    fn prepared(&self, mut command: Command) -> Command {
        command.current_dir(self.sample.root.join("rust")).env("ZORK", "1").env("PLUGH", "yes");
        command.env("SAMPLE_TOP", &self.sample.root);
        command.env("SAMPLE_WITNESS", self.witness.root.join("harmed"));
        command
    }

    fn tool(&self, arguments: &str) -> Command {
        let mut tool = self.prepared(self.sample.tool(arguments));
        // A search gives no input to a test that starts a program.
        if arguments.contains("verify") {
            tool.env("SAMPLE_SHELL", "1");
        }
        tool
    }

    fn with_absolute_paths(&self, arguments: &str) -> Command {
        let mut tool = self.tool(arguments);
        tool.env("SAMPLE_REAL", format!("at {}", self.sample.root.display()));
        tool
    }

    /// Whether the test has tried to do harm since this was last asked.
    fn has_tried(&self) -> bool {
        std::fs::remove_file(self.witness.root.join("harmed")).is_ok()
    }

    fn state(&self) -> State {
        let is_goldcovs =
            |path: &Path| path.ends_with("rust/target") || path.ends_with("rust/reports");
        let walk = walkdir::WalkDir::new(&self.sample.root).into_iter();
        let objects = self.sample.root.join(".git/objects");
        let mut state = State::new();
        for entry in walk.filter_entry(|entry| !is_goldcovs(entry.path())).map(Result::unwrap) {
            let about = entry.path().symlink_metadata().unwrap();
            // Git renews the time of an object that it would otherwise write again.
            let has_no_time = about.is_dir() || entry.path().starts_with(&objects);
            let time = if has_no_time { (0, 0) } else { (about.mtime(), about.mtime_nsec()) };
            let content = std::fs::read(entry.path()).unwrap_or_default();
            state.insert(entry.into_path(), (content, about.mode(), time));
        }
        state
    }

    #[track_caller]
    fn assert_unchanged(&self, before: &State, command: &str) {
        let now = self.state();
        let paths = before.keys().chain(now.keys());
        let changed: Vec<_> = paths.filter(|path| before.get(*path) != now.get(*path)).collect();
        assert!(changed.is_empty(), "`{command}` changed {changed:#?}");
    }
}

/// Runs a command as on a kernel that has no Landlock.
fn run_without_landlock(mut command: Command) -> Ran {
    let calls = [(libc::SYS_landlock_create_ruleset, Vec::new())].into();
    let absent = SeccompAction::Errno(libc::ENOSYS as u32);
    let processor = std::env::consts::ARCH.try_into().unwrap();
    let filter = SeccompFilter::new(calls, SeccompAction::Allow, absent, processor).unwrap();
    let filter = BpfProgram::try_from(filter).unwrap();
    let thread = std::thread::spawn(move || {
        seccompiler::apply_filter(&filter).unwrap();
        run(&mut command)
    });
    thread.join().unwrap()
}

/// Those that make runs of their own, and whether the witness can be written in those runs. A search turns it aside.
const GUARDED_COMMANDS: [(&str, bool); 6] = [
    ("verify", true),
    ("coverage --base HEAD~", true),
    ("coverage --verify", true),
    ("try cases ../idea.txt", false),
    ("suggest --mutants --seed 1 --runs 200", false),
    ("suggest --seed 1 --runs 200", false),
];

#[test]
fn no_command_changes_a_file_whatever_the_tests_do_and_by_whatever_path() {
    let project = Harmful::new();
    let before = project.state();
    for (command, leaves_witness) in GUARDED_COMMANDS {
        run(&mut project.with_absolute_paths(command)).exits(0);
        assert_eq!(project.has_tried(), leaves_witness, "{command}");
        project.assert_unchanged(&before, command);
    }
    let waiting =
        run(&mut project.tool("suggest --seed 1 --runs 200 --format json")).exits(0).json();
    let edit = format!("review {} --name other", waiting["suggestions"][0]["fixture"]);
    let others =
        [&edit, "reject --suggestions", "coverage", "test", "prune", "gaps", "why src/lib.rs:2"];
    for command in others.into_iter().chain(["comment --dry-run"]) {
        run(&mut project.with_absolute_paths(command)).exits(0);
        project.assert_unchanged(&before, command);
    }

    // The variables neither rewrite the goldens nor hide what those catch.
    let verified = run(&mut project.with_absolute_paths("verify --format json")).exits(0).json();
    assert_eq!(only(&verified["mutants"], "replacement", "\"<{text}>X\"")["outcome"], "caught");
    let note = "Mutants were tried without these variables, with which tests rewrite their goldens: PLUGH, ZORK.";
    assert_eq!(verified["notes"], json!([note]));
}

#[test]
fn without_landlock_only_an_absolute_path_leads_out_and_its_first_change_ends_the_command() {
    let project = Harmful::new();
    let before = project.state();
    for (command, leaves_witness) in GUARDED_COMMANDS {
        run_without_landlock(project.tool(command)).exits(0);
        assert_eq!(project.has_tried(), leaves_witness, "{command}");
        project.assert_unchanged(&before, command);
    }
    let named = format!("{}/victims/ignored was deleted while", project.sample.root.display());
    let verify = project.with_absolute_paths("verify --jobs 1");
    run_without_landlock(verify).exits(3).says(&named).never_says("missed");
}

#[test]
fn a_runner_that_drops_the_preload_rewrites_no_golden() {
    let project = Harmful::new();
    let runner = "[target.'cfg(unix)']\nrunner = \"env -u LD_PRELOAD\"";
    project.sample.write("rust/.cargo/config.toml", runner);
    project.sample.write("rust/cases/a.out", "an edit");
    let before = project.state();
    run(&mut project.tool("suggest --runs 10")).exits(2).says("could not be preloaded");
    project.assert_unchanged(&before, "suggest");
}

#[test]
fn the_copy_has_git_and_ignored_files_lies_below_no_manifest_and_does_not_last() {
    let outside = Sample::folder(&[]);
    let test = r#"#[test] fn t() {
        let here = std::path::Path::new(env!("CARGO_MANIFEST_DIR"));
        std::fs::write(std::env::var("WHERE").unwrap(), here.to_str().unwrap()).unwrap();
        // So expect-test and snapbox look for the root.
        assert_eq!(here.ancestors().filter(|up| up.join("Cargo.toml").exists()).last(), Some(here));
        let git = |words: &[&str]| std::process::Command::new("git").args(words).output().unwrap().stdout;
        assert_eq!(git(&["log", "--format=%s"]), b"change\n");
        assert_eq!(git(&["status", "--porcelain", "--", ".", ":!src"]), b"?? new\n");
        assert_eq!(git(&["remote"]), b"");
        assert_eq!(std::fs::read_to_string(".env").unwrap(), "hunter2");
        assert_eq!((env!("HEAD"), env!("OUTER")), ("ref: refs/heads/main", "set"));
        assert_eq!(sample::double(3), 6);
        while std::env::var_os("WAIT").is_some() { std::thread::park() }
    }"#;
    let script = r#"fn main() { print!("cargo::rustc-env=HEAD={}", std::fs::read_to_string(".git/HEAD").unwrap()) }"#;
    let sample = Sample::folder(&[
        (".cargo/config.toml", "[env]\nOUTER = \"set\""),
        ("repository/Cargo.toml", &manifest("sample", "")),
        ("repository/src/lib.rs", DOUBLE),
        ("repository/build.rs", script),
        ("repository/tests/t.rs", test),
        ("repository/.gitignore", "target\n.env\nCargo.lock\n"),
        ("elsewhere/.keep", ""),
    ]);
    for arguments in ["init", "add --all", "commit -m change", "remote add origin ../nowhere"] {
        sample.git(&format!("-C repository {arguments}"));
    }
    sample.write("repository/.env", "hunter2");
    sample.write("repository/new", "");
    symlink("../elsewhere", sample.root.join("repository/target")).unwrap();
    let verify = || {
        let mut verify =
            sample.tool("verify --tests --format json --manifest-path repository/Cargo.toml");
        verify.env("WHERE", outside.root.join("where"));
        verify
    };

    let verified = run(&mut verify()).exits(0).json();
    assert_eq!(column(&verified["mutants"], "outcome"), json!(["caught", "caught", "caught"]));
    let copy = PathBuf::from(outside.read("where"));
    assert!(!copy.starts_with(&sample.root) && !copy.exists(), "{copy:?}");
    let kept = walkdir::WalkDir::new(sample.root.join("elsewhere")).into_iter().flatten();
    assert_eq!(kept.filter(|entry| entry.file_name() == ".env").count(), 0);
    assert!(sample.exists("repository/Cargo.lock"));

    outside.remove("where");
    let mut waiting =
        verify().env("WAIT", "1").stderr(std::process::Stdio::null()).spawn().unwrap();
    eventually("the test", || outside.exists("where"));
    assert!(copy.join(".env").exists());
    waiting.kill().unwrap();
    waiting.wait().unwrap();
    eventually("the copy to go", || !copy.exists());
}

#[test]
fn a_test_writes_outside_the_copy_only_where_the_configuration_says() {
    let test = r#"#[test] fn t() { std::fs::write(std::env::var("CACHE").unwrap(), sample::double(1).to_string()).unwrap() }"#;
    let sample = Sample::folder(&[
        ("project/Cargo.toml", &manifest("sample", "")),
        ("project/src/lib.rs", DOUBLE),
        ("project/tests/t.rs", test),
        ("cache/.keep", ""),
    ]);
    let verify = || {
        let mut verify = sample.tool("verify --tests --manifest-path project/Cargo.toml");
        run(verify.env("CACHE", sample.root.join("cache/value")))
    };
    verify().exits(1).says("Permission denied").says("`writable` in goldcov.toml");
    sample.write("project/goldcov.toml", "writable = [\"..\"]");
    verify().exits(2).says("cannot open the project's own files");
    sample.write("project/goldcov.toml", "writable = [\"../cache\"]");
    verify().exits(0).says("3 missed");
}

#[test]
fn each_copy_is_built_as_the_files_are_now_with_what_its_build_script_writes() {
    let script = r#"fn main() {
        println!("cargo::rerun-if-changed=build.rs");
        std::fs::write("src/generated.rs", "pub const SIX: u32 = 6;").unwrap();
    }"#;
    let test = "#[test] fn t() { assert_eq!(sample::double(3), sample::generated::SIX); }";
    let code = format!("{DOUBLE}pub mod generated;");
    let sample =
        Sample::package(&[("src/lib.rs", &code), ("build.rs", script), ("tests/t.rs", test)]);
    for _ in 0..2 {
        sample.run("verify --tests").exits(0).says("3 caught");
    }
    assert!(!sample.exists("src/generated.rs"));

    // As if it had been saved after the last copy was made, and before that was built.
    sample.replace("tests/t.rs", "double(3)", "double(4)");
    sample.set_modified("tests/t.rs", std::time::SystemTime::UNIX_EPOCH);
    sample.run("verify --tests").exits(1).says("1 test did not pass");
}

#[test]
fn a_build_script_that_finds_the_real_repository_writes_neither_the_base_nor_a_mutant_there() {
    const INSISTING: &str = r#"if std::fs::read("src/lib.rs").unwrap() != std::fs::read(top.join("api.txt")).unwrap() {
        std::fs::copy("src/lib.rs", top.join("api.txt")).unwrap();
    }"#;
    let script = r#"fn main() {
        let out = std::path::PathBuf::from(std::env::var("OUT_DIR").unwrap());
        let top = out.ancestors().find(|up| up.join(".git").exists()).unwrap();
        let _ = std::fs::copy("src/lib.rs", top.join("api.txt"));
        println!("cargo::rerun-if-changed=src/lib.rs");
    }"#;
    let test = "#[test] fn t() { assert_eq!(sample::double(2), 4); }";
    let sample = committed(Sample::package(&[
        ("src/lib.rs", DOUBLE),
        ("build.rs", script),
        ("tests/t.rs", test),
    ]));
    sample.replace("src/lib.rs", "n * 2", "n + n");
    sample.run("coverage --tests --base HEAD --verify").exits(0).says("caught");
    assert_eq!(sample.read("api.txt"), sample.read("src/lib.rs"));
    sample.replace(
        "build.rs",
        "let _ = std::fs::copy(\"src/lib.rs\", top.join(\"api.txt\"));",
        INSISTING,
    );
    sample.run("verify --tests").exits(3).says("Permission denied").never_says("did not compile");
    run_without_landlock(sample.tool("verify --tests")).exits(3).says("api.txt was changed");
}

#[test]
fn a_build_script_that_installs_a_hook_once_does_so_in_the_users_own_build() {
    let script = r#"fn main() {
        let out = std::path::PathBuf::from(std::env::var("OUT_DIR").unwrap());
        let hook = out.ancestors().map(|up| up.join(".git")).find(|git| git.exists()).unwrap().join("hook");
        if !hook.exists() { std::fs::write(hook, "").unwrap() }
    }"#;
    let test = "#[test] fn t() { assert_eq!(sample::double(3), 6); }";
    let sample = committed(Sample::package(&[
        ("src/lib.rs", DOUBLE),
        ("build.rs", script),
        ("tests/t.rs", test),
    ]));
    sample.run("verify --tests").exits(0).says("3 caught");
}

#[test]
fn a_crate_beside_the_repository_that_depends_on_it_is_copied_too() {
    let sample = Sample::folder(&[
        ("own/Cargo.toml", &manifest("own", "[dev-dependencies]\nhelper.path = \"../helper\"")),
        ("own/src/lib.rs", DOUBLE),
        ("own/tests/t.rs", "#[test] fn t() { helper::check() }"),
        ("helper/Cargo.toml", &manifest("helper", "[dependencies]\nown.path = \"../own\"")),
        ("helper/src/lib.rs", "pub fn check() { assert_eq!(own::double(3), 6) }"),
    ]);
    sample.run("verify --tests --manifest-path own/Cargo.toml").exits(0).says("3 caught");
}
