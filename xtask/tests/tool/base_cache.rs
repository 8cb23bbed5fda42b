//! A cached run stands for the base only if it was measured as the base would be now.

use serde_json::{Value, json};

use crate::sample::{Ran, Sample, column, commit, committed, run};

const LIBRARY: &str = "pub fn quick() {}\npub fn slow() {}\n";
const QUICK: &str = "#[test] fn quick() { sample::quick() }\n";

/// Its second test runs line 2 if `condition` holds.
fn project(condition: &str) -> Sample {
    let sample = committed(Sample::package(&[("src/lib.rs", LIBRARY)]));
    sample.write(".gitignore", sample.read(".gitignore") + "data\n");
    set_condition(&sample, condition);
    sample
}

fn set_condition(sample: &Sample, condition: &str) {
    sample.write(
        "tests/it.rs",
        format!("{QUICK}#[test] fn slow() {{ if {condition} {{ sample::slow() }} }}\n"),
    );
    commit(sample);
}

fn cache(sample: &Sample, variables: &[(&str, &str)]) {
    run(sample.tool("coverage").envs(variables.iter().copied())).exits(0);
}

/// Compares a change that deletes that test.
fn delete_test(sample: &Sample, variables: &[(&str, &str)]) -> Ran {
    let tests = sample.read("tests/it.rs");
    sample.write("tests/it.rs", QUICK);
    let ran =
        run(sample.tool("coverage --base main --format json").envs(variables.iter().copied()));
    sample.write("tests/it.rs", tests);
    ran.exits(0)
}

fn lost(ran: Ran) -> Value {
    column(&ran.json()["delta"]["lost"], "line")
}

#[cfg(target_os = "linux")]
#[test]
fn only_the_variables_that_tests_read_must_be_the_same() {
    let sample = project("std::env::var(\"SLOW\").is_ok()");
    cache(&sample, &[("RUN_ID", "1")]);
    assert_eq!(lost(delete_test(&sample, &[("RUN_ID", "2")]).never_says("Measuring")), json!([]));

    let slow = [("SLOW", "a-secret-value"), ("RUN_ID", "3")];
    assert_eq!(lost(delete_test(&sample, &slow).says("had other variables")), json!([2]));
    assert_eq!(lost(delete_test(&sample, &slow[..1]).never_says("Measuring")), json!([2]));
    assert!(
        !(sample.all_text("target/goldcov/base-runs") + &sample.all_text("reports"))
            .contains("a-secret")
    );
    assert_eq!(lost(delete_test(&sample, &[])), json!([]));
}

#[cfg(unix)]
#[test]
fn a_variable_counts_however_it_is_read() {
    let sample = project("true");
    for condition in [
        "option_env!(\"SLOW\").is_some()",
        "std::env::vars().any(|(name, _)| name == \"SLOW\")",
        "std::env::vars_os().any(|(name, _)| name == \"SLOW\")",
        "std::process::Command::new(\"sh\").args([\"-c\", \"test $SLOW\"]).status().unwrap().success()",
    ] {
        set_condition(&sample, condition);
        cache(&sample, &[]);
        assert_eq!(lost(delete_test(&sample, &[("SLOW", "1")])), json!([2]), "{condition}");
    }
    // With all variables the same, nothing needs to be known of what the other program read.
    delete_test(&sample, &[("SLOW", "1")]).never_says("Measuring");
}

/// That makes std's functions private to the program, so no hook can stand in front of them.
#[test]
fn a_listing_of_the_variables_counts_under_link_time_optimisation() {
    let sample = project("std::env::vars().any(|(name, _)| name == \"SLOW\")");
    sample.write("Cargo.toml", sample.read("Cargo.toml") + "[profile.dev]\nlto = true\n");
    commit(&sample);
    cache(&sample, &[]);
    assert_eq!(lost(delete_test(&sample, &[("SLOW", "1")])), json!([2]));
}

#[test]
fn ignored_data_must_be_the_same() {
    let sample = project("std::fs::read_to_string(\"data/on\").is_ok_and(|text| text == \"1\")");
    cache(&sample, &[]);
    sample.write("data/on", "1");
    cache(&sample, &[]);
    assert_eq!(lost(delete_test(&sample, &[]).never_says("Measuring")), json!([2]));
    sample.write("data/on", "0");
    assert_eq!(lost(delete_test(&sample, &[]).says("Measuring")), json!([]));
    // That run was made in a copy, and knows what it read just as well.
    sample.write("data/on", "1");
    assert_eq!(lost(delete_test(&sample, &[]).says("Measuring")), json!([2]));
}

#[test]
fn an_edit_that_git_is_told_to_overlook_is_a_change() {
    let sample = project("true");
    for flag in ["assume-unchanged", "skip-worktree"] {
        commit(&sample);
        sample.git(&format!("update-index --{flag} tests/it.rs src/lib.rs"));
        sample.write("tests/it.rs", QUICK);
        sample.write("src/lib.rs", format!("{LIBRARY}pub fn added() {{}}\n"));
        assert_eq!(sample.json("coverage")["dirty"], true);
        let delta = sample.json("coverage --base main")["delta"].take();
        assert_eq!(column(&delta["lost"], "line"), json!([2]));
        assert_eq!(column(&delta["misses"], "line"), json!([3]));
        sample.git(&format!("update-index --no-{flag} tests/it.rs src/lib.rs"));
        sample.git("checkout -- .");
    }
}
