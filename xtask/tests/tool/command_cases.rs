//! `Suite::commands`, with real processes.

use serde_json::json;

use crate::sample::{Sample, only, run};

const CASES: &str = r#"Suite::commands("cli", "cases/*.toml")"#;

fn sample(name: &str, cases: &[(&str, &str)]) -> Sample {
    let sample = Sample::with_harness(name, CASES, &[("src/lib.rs", "")]);
    cases.iter().for_each(|(name, text)| sample.write(format!("cases/{name}.toml"), text));
    sample
}

fn shell(script: &str, rest: &str) -> String {
    format!("run = ['sh', '-c', '''{script} ''']\n{rest}\n")
}

#[test]
fn the_golden_holds_all_that_happened_whatever_the_output_looks_like() {
    let script = r#"cat; printf -- '--- stderr\n| x\n\n\\ no newline at the end'; printf 'in "%s": \033[1m\\\n' "$PWD" >&2
        mkdir -p out/empty; printf '\377\r\n' > out/raw; : > out/nothing; cat given/a.txt > changed.txt; rm gone.txt; ln -s out link; exit 3"#;
    let case = shell(
        script,
        "status = 3\nstdin = '''\none\ntwo\n'''\nfiles = { 'changed.txt' = 'old', 'gone.txt' = '', 'same.txt' = 'x' }",
    );
    let sample = sample("transcript", &[("a", &case)]);
    sample.write("cases/a.in/given/a.txt", "from the folder\n");
    sample.test("1", "").exits(0);
    goldcov::assert_golden!(
        "testdata/harness/transcript.golden",
        sample.read("cases/a.toml.golden")
    );

    sample.write("cases/a.toml", format!("\u{feff}\r\n{}", case.replace('\n', "\r\n")));

    sample.test("0", "").exits(0);
    sample.replace("cases/a.toml", "exit 3", "seq 500 >> out/nothing; touch zz-junk.tmp; exit 3");
    sample.test("0", "").exits(101).says("unexpected: file zz-junk.tmp");
}

#[test]
fn the_executable_bit_is_part_of_a_written_file() {
    let sample = sample("modes_of_files", &[("a", &shell("echo x > run.sh; chmod +x run.sh", ""))]);
    sample.test("1", "").exits(0);
    assert_eq!(sample.read("cases/a.toml.golden"), "status: 0\n--- executable run.sh\n| x\n");
    sample.replace("cases/a.toml", "+x", "-x");
    sample.test("0", "").exits(101).says("missing: executable run.sh").says("UPDATE_GOLDEN=1");
}

#[test]
fn a_binary_of_the_package_is_always_the_one_of_this_build() {
    let sample =
        sample("mytool", &[("direct", "run = ['mytool']"), ("piped", &shell("mytool | cat", ""))]);
    sample.write("src/main.rs", "fn main() { println!(\"ours\") }");
    sample.replace("Cargo.toml", "[dev-dependencies]", "[features]\ncli = []\n[[bin]]\nname = \"mytool\"\nrequired-features = [\"cli\"]\n[dev-dependencies]");
    sample.script("bin/mytool", "echo ours");
    let path = format!("{}/bin:{}", sample.root.display(), std::env::var("PATH").unwrap());
    let with_rival = |mut command: std::process::Command| run(command.env("PATH", &path));
    sample.test("1", "--features cli").exits(0);

    // The old build is still there.
    let reason = "a feature that it requires is off. Pass `--features cli`";
    with_rival(sample.cargo("test --test golden"))
        .exits(101)
        .says("0 passed; 2 failed")
        .says(reason);
    with_rival(sample.tool("coverage --features cli")).exits(0);
    with_rival(sample.tool("coverage")).exits(1).says(reason);

    sample.script("bin/mytool", "echo theirs");
    with_rival(sample.cargo("test --test golden --features cli")).exits(0).says("2 passed");
}

#[cfg(target_os = "linux")]
#[test]
fn a_case_that_writes_too_much_is_refused_within_a_small_memory() {
    let sample = sample("bulky", &[("a", &shell("head -c 200M /dev/zero > big", ""))]);
    let runner = sample.script("run", "ulimit -v 2000000; exec \"$@\"");
    sample
        .test("0", &format!("--config 'target.\"cfg(unix)\".runner={runner:?}'"))
        .exits(101)
        .says("wrote more to its folder than the limit of 64 MiB");
}

#[test]
fn try_gives_a_case_its_folder() {
    let sample = sample("trial_case", &[("a", "run = ['true']")]);
    sample.test("1", "").exits(0);
    sample.write("idea.toml", "run = ['cat', 'given']");
    sample.write("idea.in/given", "from the folder\n");
    assert_eq!(
        sample.json("try cli idea.toml")["output"],
        "status: 0\n--- stdout\n| from the folder\n"
    );
}

#[test]
fn the_environment_is_small_and_known() {
    let sample = sample(
        "environment",
        &[(
            "a",
            &shell(
                "echo $GIVEN $PASSED [$LEAKED] $HOME $TMPDIR $TZ",
                "env = { GIVEN = 'a' }\ninherit = ['PASSED', 'UNSET']",
            ),
        )],
    );
    run(sample.cargo("test --test golden").envs([
        ("UPDATE_GOLDEN", "1"),
        ("PASSED", "b"),
        ("LEAKED", "c"),
    ]))
    .exits(0);
    assert_eq!(
        sample.read("cases/a.toml.golden"),
        "status: 0\n--- stdout\n| a b [] <temp>/home <temp>/tmp UTC\n"
    );
}

#[test]
fn a_case_that_errs_writes_no_golden() {
    let cases = [
        ("missing", "run = ['no-such-tool']".to_owned(), "cannot run `no-such-tool`"),
        ("status", shell("exit 1", ""), "ended with status 1"),
        ("key", shell("true", "requier = []"), "cases/key.toml:2:1: unknown field `requier`"),
        (
            "mask",
            shell("true", "mask = ['colour']"),
            "cases/mask.toml:2:9: unknown variant `colour`",
        ),
        ("regex", shell("true", "mask = [{ regex = '(' }]"), "cases/regex.toml:2:9: bad regex"),
        (
            "path",
            shell("true", "require-json = { '.a[' = 1 }"),
            "cases/path.toml:2:18: bad JSON path",
        ),
        ("escape", shell("true", "files = { '../x' = '' }"), "`../x` is not a path inside"),
        ("secret", shell("true", "secrets = ['TOKN']"), "names TOKN, which is in neither"),
        (
            "require",
            shell("echo total: 9.99", "require = ['total: 10.00']"),
            "lacks the required text",
        ),
        ("validate", shell("echo x", "validate = [['grep', 'y']]"), "the validator `grep` rejects"),
        ("flood", "run = ['yes']".to_owned(), "printed more than the limit"),
        (
            "unwritten",
            shell("echo 5", "expect-fail = 'rounds up'"),
            "write the output that a fix will give",
        ),
    ];
    let sample = sample(
        "errors",
        &cases.iter().map(|(name, text, _)| (*name, text.as_str())).collect::<Vec<_>>(),
    );
    let ran = sample.test("1", "").exits(101).says("0 passed; 12 failed");
    cases.iter().fold(ran, |ran, (_, _, message)| ran.says(message));
    assert_eq!(std::fs::read_dir(sample.root.join("cases")).unwrap().count(), cases.len());
}

#[test]
fn a_timeout_ends_the_whole_process_group() {
    let sample = sample("timeouts", &[]);
    sample.write(
        "cases/a.toml",
        shell(
            &format!("sleep 600 & echo $! > {}/pid; wait", sample.root.display()),
            "timeout = '1s'",
        ),
    );
    sample.test("1", "").exits(101).says("timed out after 1s");
    crate::sample::assert_ends(sample.read("pid").trim());
}

#[test]
fn a_secret_is_written_and_shown_nowhere() {
    let case = |mask: &str| {
        shell(
            r#"printf '%.6s\033[0m-token\n' "$TOKEN" | tee "$TOKEN"; echo "$TOKEN" >&2"#,
            &format!("env = {{ TOKEN = 's3cr3t-token' }}\nsecrets = ['TOKEN']\n{mask}"),
        )
    };
    let sample = sample(
        "secrets",
        &[
            ("plain", &case("")),
            ("color", &case("mask = ['color']")),
            ("fails", &case("require = ['x']")),
        ],
    );
    sample.write(
        "cases/plain.toml.golden",
        "status: 0\n--- stdout\n| s3cr3t-token, from before it was declared\n| <redacted> <redacted> <redacted> <redacted>\n",
    );
    let ci = run(sample.cargo("test --test golden").env("CI", "1"))
        .exits(101)
        .never_says("s3cr3t")
        .stdout;
    assert!(
        !sample
            .read(ci.split("Full output: ").nth(1).unwrap().lines().next().unwrap())
            .contains("s3cr3t")
    );
    sample.test("0", "").exits(101).never_says("s3cr3t");
    sample.run("review").exits(0).says("<redacted>").never_says("s3cr3t");
    sample.run("accept --all").exits(0);
    sample.remove("cases/fails.toml");
    assert_eq!(only(&sample.json("coverage")["fixtures"], "name", "cli::plain.toml")["masked"], 4);
    assert!(
        !(sample.all_text("reports")
            + &sample.read("cases/plain.toml.golden")
            + &sample.read("cases/color.toml.golden"))
            .contains("s3cr3t")
    );
}

#[test]
fn masks_in_a_case_still_check_what_they_can() {
    let (a, b) = ("6f1c2a3e-8d4b-4c5a-9e7f-0a1b2c3d4e5f", "0d9e8f7a-1b2c-4d3e-8f4a-5b6c7d8e9f0a");
    let json = "mask = [{ json = '.pid' }, { json = '.x', round = 1 }, { json = '.tags', unordered = true }, { regex = 't(\\d+)', name = 'n' }]\nrequire-json = { '.x' = 0.25 }";
    let sample = sample(
        "masks",
        &[
            ("time", &shell("date -u +%FT%TZ; date; date -R; date +%s", "mask = ['timestamps']")),
            ("ids", &shell(&format!("echo {a} {b} {a}"), "mask = ['uuids']")),
            (
                "json",
                &shell(r#"echo "{\"pid\": $$, \"x\": 0.25, \"tags\": [\"t$$\", \"a\"]}""#, json),
            ),
        ],
    );
    sample.test("1", "").exits(0);
    assert_eq!(sample.read("cases/time.toml.golden").matches("| <timestamp>\n").count(), 4);
    sample.test("0", "").exits(0);
    sample.replace("cases/time.toml", "date -u +%FT%TZ", "echo 1970-01-01T00:00:00Z");
    sample.replace("cases/ids.toml", &format!("{b} {a}"), &format!("{b} {b}"));
    sample.test("0", "").exits(101).says("1 passed; 2 failed");
}

#[test]
fn coverage_gives_a_case_the_code_of_its_binary() {
    let main = "fn main() {\n    if std::env::args().any(|word| word == \"--loud\") {\n        println!(\"HI\");\n    } else {\n        println!(\"hi\");\n    }\n}\n";
    let sample = sample(
        "greeter",
        &[
            ("quiet", "run = ['greeter']"),
            ("bug", "run = ['greeter', '--loud']\nexpect-fail = 'no mark'"),
        ],
    );
    sample.write("src/main.rs", main);
    sample.write("cases/bug.toml.golden", "status: 0\n--- stdout\n| HI!\n");
    // An expected failure runs its code, but pins nothing.
    assert_eq!(
        sample.update_and_measure()["totals"]["lines"],
        json!({ "total": 7, "covered": 7, "golden": 6 })
    );
    assert_eq!(sample.json("why src/main.rs:5")["tests"], json!(["cli::quiet.toml"]));
    assert_eq!(sample.read("cases/quiet.toml.golden"), "status: 0\n--- stdout\n| hi\n");
}
