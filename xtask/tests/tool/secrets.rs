//! A declared secret is in nothing that any command shows or saves.

use base64::prelude::{BASE64_STANDARD, Engine};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use crate::sample::{Ran, Sample, committed, run};

/// The program prints its token in several forms, and panics with it on `boom`.
const MAIN: &str = r#"fn main() {
    let (token, input) = (std::env::var("TOKEN").unwrap(), std::io::read_to_string(std::io::stdin()).unwrap());
    if input.contains("boom") { panic!("bad token {token}") }
    println!("{token} {token:?} {}", std::env::var("BASIC").unwrap());
    std::fs::write("log", token).unwrap();
}"#;

/// `@1` is a secret that stands in the product's source, and `@2` one that only the environment has.
const LIBRARY: &str = r#"pub fn f(input: &str) -> String {
    if input == "a long text that comes before the secret, which is then cut where a guard is quoted: @1" { return "in".to_owned() }
    if input.starts_with("@1") { return "key".to_owned() }
    if input.contains("crash") { panic!("with {}", std::env::var("FROM_CI").unwrap()) }
    if input.contains("noisy") { println!("printed {}", std::env::var("FROM_CI").unwrap()); }
    if input.contains("fresh") { return format!("found {}", std::env::var("FROM_CI").unwrap()) }
    format!("{input} and @1\n")
}"#;

const SUITES: &str = r#"Suite::text("s", "in/*.txt", leaking::f)/*rules*/, Suite::commands("cli", "cases/*.toml").searchable(true)"#;

/// Every piece of five characters, so that half a secret is a leak too.
#[track_caller]
fn assert_free_of(secrets: &[String], place: &str, text: &str) {
    for secret in secrets {
        for piece in (5..=secret.len()).map(|end| &secret[end - 5..end]) {
            if let Some(at) = text.find(piece) {
                panic!(
                    "{place} shows {secret}: {}",
                    &text[text.floor_char_boundary(at.saturating_sub(300))..at + 5]
                );
            }
        }
    }
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, cases: 2, max_shrink_iters: 0, ..ProptestConfig::default() })]

    #[test]
    fn no_command_shows_or_saves_a_declared_secret(values in prop::array::uniform3("[G-Z]{3}[0-9][g-z]{3}[-_./+ ][G-Z]{4}[0-9][g-z]{4,12}"), user in "[a-z]{1,6}") {
        let [in_source, from_ci, in_case] = &values;
        let basic = BASE64_STANDARD.encode(format!("{user}:{in_case}"));
        let secrets = [&values[..], &[basic[10..].to_owned()]].concat();
        let case = |stdin: &str| format!("run = ['leaking']\nstdin = '{stdin}'\nenv = {{ TOKEN = '{in_case}', BASIC = '{basic}' }}\n#secrets");
        let library = LIBRARY.replace("@1", in_source);
        let files = [("src/lib.rs", &*library), ("src/main.rs", MAIN), ("cases/a.toml", &case("")), ("cases/gone.toml", &case("")), ("in/a.txt", "a"), ("in/noisy.txt", "noisy"), ("in/holds.txt", from_ci)];
        let sample = Sample::with_harness("leaking", SUITES, &files);

        // The goldens are written and committed before anything is declared.
        run(sample.cargo("test --tests").env("FROM_CI", from_ci).env("UPDATE_GOLDEN", "1")).exits(0);
        let sample = committed(sample);
        sample.replace("tests/golden.rs", "/*rules*/", &format!(".secret({in_source:?}).secret_env(\"FROM_CI\")"));
        sample.replace("cases/a.toml", "#secrets", "secrets = ['TOKEN']");
        ["cases/gone.toml", "cases/gone.toml.golden"].iter().for_each(|path| sample.remove(path));
        sample.write("boom.toml", case("boom").replace("#secrets", "secrets = ['TOKEN']"));
        sample.write("crash.txt", "crash");

        let check = |arguments: &str, ci: &str| -> Ran {
            let ran = run(sample.tool(arguments).env("FROM_CI", from_ci).env("CI", ci));
            assert!(ran.code < 2, "{arguments}: {}", ran.stderr);
            assert_free_of(&secrets, arguments, &format!("{}{}", ran.stdout, ran.stderr));
            assert_free_of(&secrets, &format!("a file, after `{arguments}`,"), &(sample.all_text("reports") + &sample.all_text("target/again")));
            ran
        };
        let reports = |ci: &str| {
check("coverage --base main --include-tests --all", ci).says("1 golden removed");
            for format in ["table", "json", "markdown"] {
                for command in ["gaps --golden", "why src/lib.rs:7", "why s::holds.txt", "review", "coverage --from reports/coverage.json --base main --out target/again"] {
                    check(&format!("{command} --format {format}"), ci);
                }
            }
            check("comment --dry-run", ci);
        };
        let failed = check("test", "true").exits(1).says("printed <redacted>");
        for saved in failed.stderr.split("Full output: ").skip(1) {
            assert_free_of(&secrets, "a failed output", &sample.read(saved.lines().next().unwrap()));
        }
        reports("");
        check("prune --dry-run", "");
        check("accept --all", "").says("Accepted 4 goldens");
        check("coverage --verify --all", "").says("holds a declared secret");
        check("verify --format json", "").says("holds a declared secret");
        check("try cli boom.toml", "").says("bad token <redacted>");
        check("try s crash.txt --format json", "").says("with <redacted>");
        check("suggest --seed 1 --runs 300", "").says("found <redacted");
        reports("");
        check("accept --suggestions", "").says("Accepted");
        ["in/holds.txt", "cases/a.toml"].iter().for_each(|path| sample.remove(path));
        assert_free_of(&secrets, "a golden", &(sample.all_text("in") + &sample.all_text("cases")));
    }
}

#[test]
fn a_panic_while_the_value_of_assert_golden_is_computed_shows_no_secret() {
    let library = r#"fn log_in() -> Result<String, String> {
    Err(format!("bad token {}", std::env::var("TOKEN").unwrap()))
}
#[test]
fn t() {
    goldcov::assert_golden!("a.golden", log_in().unwrap(), goldcov::Rules::new().secret_env("TOKEN"));
}"#;
    let sample = Sample::with_harness("unwrapping", "", &[("src/lib.rs", library)]);
    for mut command in [sample.cargo("test --lib"), sample.tool("test --lib")] {
        run(command.env("TOKEN", "hunter2-hunter2"))
            .says("bad token <redacted>")
            .says("1 failed")
            .never_says("hunter2");
    }
}
