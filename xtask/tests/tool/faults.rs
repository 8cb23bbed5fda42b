//! Kills, full disks, rival runs and oversized input. Each leaves whole reports and a next run that is right.

use std::process::Stdio;

use crate::sample::{Sample, TOOL, assert_ends, committed, eventually, run};

const HALF: &str = "pub fn ran() {}\npub fn idle() {}\n";

/// Where the file `stall-<stage>` exists, notes its process and a child's there, and waits.
fn stall(stage: &str, root: &std::path::Path) -> String {
    format!(
        r#"let mark = std::path::Path::new({root:?}).join("stall-{stage}");
        if mark.exists() {{
            let child = std::process::Command::new("sleep").arg("600").spawn().unwrap();
            std::fs::write(&mark, format!("{{}} {{}}\n", std::process::id(), child.id())).unwrap();
            loop {{ std::thread::park() }}
        }}"#
    )
}

#[track_caller]
fn assert_next_run_is_right(sample: &Sample) {
    sample.run("coverage").exits(0);
    assert_eq!(sample.lines("src/lib.rs"), [(1, 1), (2, 0)].into());
    assert!(!sample.exists("target/goldcov/scratch") && !sample.exists("reports/.goldcov-staging"));
}

#[test]
fn a_kill_or_ctrl_c_at_any_stage_leaves_no_process_and_the_old_reports() {
    let sample = Sample::package(&[("src/lib.rs", HALF), ("touched", "")]);
    let marks = Sample::folder(&[("tmp/.keep", "")]);
    let copies = || {
        let names = std::fs::read_dir(marks.root.join("tmp"))
            .unwrap()
            .map(|entry| entry.unwrap().file_name());
        names.filter(|name| name.to_string_lossy().starts_with("goldcov-copy")).count()
    };
    sample.write(
        "build.rs",
        format!(
            "fn main() {{ println!(\"cargo::rerun-if-changed=touched\"); {} }}",
            stall("build", &marks.root)
        ),
    );
    sample.write(
        "tests/it.rs",
        format!("#[test] fn t() {{ sample::ran(); {} }}", stall("base", &marks.root)),
    );
    let sample = committed(sample);
    sample.replace("tests/it.rs", "stall-base", "stall-test");
    assert_next_run_is_right(&sample);
    let with_base = "coverage --base main";
    for (command, stage, signal) in [
        (with_base, "build", "-KILL"),
        (with_base, "build", "-INT"),
        (with_base, "test", "-KILL"),
        (with_base, "test", "-INT"),
        (with_base, "base", "-KILL"),
        ("test", "test", "-KILL"),
    ] {
        let (mark, before) = (format!("stall-{stage}"), sample.all_text("reports"));
        marks.write(&mark, "");
        sample.write("touched", "");
        let mut tool = sample
            .interruptible(command)
            .env("TMPDIR", marks.root.join("tmp"))
            .stderr(Stdio::null())
            .spawn()
            .unwrap();
        eventually(stage, || marks.read(&mark).ends_with('\n'));
        assert_eq!(copies(), usize::from(stage == "base"));
        run(sample.command("kill").args([signal, &tool.id().to_string()])).exits(0);
        assert_ends(&tool.id().to_string());
        assert!(!tool.wait().unwrap().success());
        marks.read(&mark).split_whitespace().for_each(assert_ends);
        assert!(sample.all_text("reports") == before);
        eventually("the copy to go", || copies() == 0);
        marks.remove(&mark);
        assert_next_run_is_right(&sample);
    }
    sample.run(with_base).exits(0);
}

/// The tool behind a shell's `ulimit`.
pub fn limited(sample: &Sample, limit: &str, arguments: &str) -> crate::sample::Ran {
    run(sample.command("sh").args(["-c", &format!("{limit}; exec \"$0\" {arguments}"), TOOL]))
}

#[test]
fn a_full_disk_or_a_kill_while_writing_leaves_the_old_reports() {
    let lcov = |lines: u32| {
        format!(
            "SF:a.c\n{}end_of_record\n",
            (1..=lines).map(|line| format!("DA:{line},1\n")).collect::<String>()
        )
    };
    let sample = Sample::folder(&[("small.info", &lcov(1)), ("large.info", &lcov(50_000))]);
    sample.run("coverage --from small.info").exits(0);
    let before = sample.all_text("reports");
    // Past the limit of size, a write fails as on a full disk if the signal is ignored, and kills if not.
    limited(&sample, "trap '' XFSZ; ulimit -f 200", "coverage --from large.info")
        .exits(3)
        .says("cannot write the reports to");
    assert!(sample.all_text("reports") == before);
    limited(&sample, "ulimit -c 0; ulimit -f 200", "coverage --from large.info").exits(-1);
    assert_eq!(sample.lines("a.c").len(), 1);
    sample.run("coverage --from large.info").exits(0);
    assert!(sample.lines("a.c").len() == 50_000 && !sample.exists("reports/.goldcov-staging"));
}

#[test]
fn a_full_disk_leaves_a_golden_as_it_was() {
    let suite = r#"Suite::text("s", "in/*.txt", |_: &str| "x".repeat(1 << 20))"#;
    let sample = Sample::with_harness(
        "disk",
        suite,
        &[("src/lib.rs", ""), ("in/a.txt", ""), ("in/a.txt.golden", "old")],
    );
    let runner = sample.script("run", "trap '' XFSZ; ulimit -f 200; exec \"$@\"");
    sample
        .test("1", &format!("--config 'target.\"cfg(unix)\".runner={runner:?}'"))
        .exits(101)
        .says("cannot write in/a.txt.golden");
    assert!(
        sample.read("in/a.txt.golden") == "old"
            && std::fs::read_dir(sample.root.join("in")).unwrap().count() == 2
    );
}

#[cfg(target_os = "linux")]
#[test]
fn a_folder_that_cannot_be_written_is_named() {
    // Not even root can write there.
    let sample =
        Sample::package(&[("src/lib.rs", HALF), ("in.info", "SF:a\nDA:1,1\nend_of_record\n")]);
    sample
        .run("coverage --from in.info --out /proc/goldcov")
        .exits(3)
        .says("cannot write the reports to /proc/goldcov")
        .says("--out");
    run(sample.tool("coverage").env("CARGO_TARGET_DIR", "/proc/goldcov"))
        .exits(3)
        .says("cannot write to /proc/goldcov");
}

#[test]
fn two_runs_at_once_take_turns() {
    let test = "#[test] fn t() { sample::ran(); std::fs::create_dir(\"busy\").unwrap(); std::thread::sleep(std::time::Duration::from_millis(500)); std::fs::remove_dir(\"busy\").unwrap() }";
    let sample = Sample::package(&[("src/lib.rs", HALF), ("tests/it.rs", test)]);
    let ran = std::thread::scope(|scope| {
        [0, 1]
            .map(|_| scope.spawn(|| sample.run("coverage").exits(0)))
            .map(|thread| thread.join().unwrap())
    });
    assert_eq!(ran[0].stdout, ran[1].stdout);
    assert_next_run_is_right(&sample);
}

#[test]
fn a_flood_of_output_is_cut() {
    let test = "#[test] fn t() { use std::io::Write; loop { std::io::stdout().write_all(&[b'x'; 1 << 16]).unwrap() } }";
    let ran = Sample::package(&[("src/lib.rs", HALF), ("tests/it.rs", test)])
        .run("coverage --timeout 1s")
        .exits(1)
        .says("t timed out");
    assert!(ran.stderr.len() < 40_000);
}

#[test]
fn a_truncated_profile_makes_the_report_partial() {
    let sample = Sample::package(&[
        ("src/lib.rs", HALF),
        ("tests/it.rs", "#[test] fn t() { sample::ran() }"),
    ]);
    sample.script("run", "\"$@\"; for f in \"${LLVM_PROFILE_FILE%/*}\"/*.profraw; do [ ! -f \"$f\" ] || { head -c 200 \"$f\" > cut; mv cut \"$f\"; }; done");
    sample.write(".cargo/config.toml", "[target.'cfg(unix)']\nrunner = \"./run\"");
    sample
        .run("coverage")
        .exits(1)
        .says("Partial report")
        .says("t left a truncated or damaged profile");
    sample.remove(".cargo/config.toml");
    assert_next_run_is_right(&sample);
}

#[cfg(target_os = "linux")]
#[test]
fn input_past_a_limit_is_refused_within_a_small_memory() {
    let sample = Sample::folder(&[("in.info", "SF:deep.rs\nDA:1,0\nend_of_record\n")]);
    let capped =
        |arguments| limited(&sample, "export RAYON_NUM_THREADS=2; ulimit -d 400000", arguments);
    let nested = |open: &str, close: &str, depth| {
        format!("fn f() {{ {}1{} }}", open.repeat(depth), close.repeat(depth))
    };
    for source in [
        nested("(", ")", 200_000),
        nested("!", "", 200_000),
        nested("1+", "", 200_000),
        nested("if a {} else ", "", 50_000),
    ] {
        sample.write("deep.rs", source);
        capped("coverage --from in.info").exits(0).says("1 gap, which has no Rust source");
    }
    for source in [
        nested("(", ")", 400),
        nested("{", "}", 400),
        nested("!", "", 4500),
        nested("1+", "", 2000),
    ] {
        sample.write("deep.rs", source);
        capped("coverage --from in.info").exits(0).says("in f: whole function");
    }

    sample.write("huge.json", "{");
    std::fs::File::options()
        .append(true)
        .open(sample.root.join("huge.json"))
        .unwrap()
        .set_len(5 << 30)
        .unwrap();
    capped("coverage --from huge.json").exits(2).says("larger than the limit of 4 GiB");
    capped("coverage --from /dev/zero").exits(2).says("longer than the limit of 1 MiB");
    sample.write("deep.json", "{\"run\":".repeat(100_000));
    capped("coverage --from deep.json").exits(2).says("cannot read deep.json");
    for text in [format!("exclude = {}", "[".repeat(100_000)), "#".repeat(2 << 20)] {
        sample.write("goldcov.toml", text);
        capped("gaps").exits(2).says("goldcov.toml");
    }
}
