//! Tests that start as forks of their binary.
#![cfg(all(target_os = "linux", target_env = "gnu"))]

use serde_json::json;

use crate::sample::Sample;

const LIBRARY: &str = "
pub fn constructed() {}
pub fn once() {}
pub fn in_child() {}
pub fn nth(n: u8) -> u8 {
    n + 1
}
";

/// Twelve tests that pass only if their process is like a new one. `more` has further tests.
fn package(more: &str) -> Sample {
    let mut tests = r#"
        use std::sync::atomic::{AtomicU32, Ordering::SeqCst};
        static CONSTRUCTED_BY: AtomicU32 = AtomicU32::new(0);
        extern "C" fn construct() { CONSTRUCTED_BY.store(std::process::id(), SeqCst); sample::constructed(); }
        #[used] #[unsafe(link_section = ".init_array")] static CONSTRUCT: extern "C" fn() = construct;
        static ONCE: std::sync::Once = std::sync::Once::new();
        fn check(name: &str) {
            ONCE.call_once(sample::once);
            assert_eq!(CONSTRUCTED_BY.load(SeqCst), std::process::id());
            assert!(std::env::var_os("GOLDCOV_FORK_SERVER").is_none());
            assert_eq!(std::io::read_to_string(std::io::stdin()).unwrap(), "");
            let parent = std::fs::read_link(format!("/proc/{}/exe", std::os::unix::process::parent_id())).unwrap();
            if parent == std::env::current_exe().unwrap() {
                assert_eq!(std::env::args().last().unwrap(), name);
                sample::nth(0);
            }
        }
    "#
    .to_owned();
    for number in 10..22 {
        tests += &format!("#[test] fn t{number}() {{ check(\"t{number}\"); }}\n");
    }
    let sample = Sample::package(&[("src/lib.rs", LIBRARY)]);
    sample.write("tests/it.rs", tests + more);
    sample
}

fn tests_of(sample: &Sample, line: u32) -> serde_json::Value {
    sample.json(&format!("why src/lib.rs:{line}"))["tests"].take()
}

#[test]
fn each_fork_runs_the_constructors_and_its_own_set_up_and_is_counted_once() {
    let sample = package(
        r#"#[test] fn z_parent() {
            if std::env::var_os("IS_CHILD").is_some() { return sample::in_child(); }
            let own = std::env::current_exe().unwrap();
            assert!(std::process::Command::new(own).arg("z_parent").env("IS_CHILD", "1").status().unwrap().success());
        }"#,
    );
    sample.run("coverage --tests").exits(0);
    let lcov = sample.read("reports/lcov.info");
    for counted in ["DA:2,14\n", "DA:3,12\n", "DA:4,1\n", "DA:6,12\n"] {
        assert!(lcov.contains(counted), "{counted} is not in {lcov}");
    }
    assert_eq!(tests_of(&sample, 3).as_array().unwrap().len(), 12);
    assert_eq!(tests_of(&sample, 4), json!(["z_parent"]));
}

#[test]
fn a_fork_that_fails_crashes_hangs_or_floods_spoils_no_other() {
    let sample = package(
        r#"#[test] fn t12_fails() { panic!("said so") }
        #[test] fn t14_crashes() { std::process::abort() }
        #[test] fn t16_hangs() { loop { std::thread::park() } }
        #[test] fn t18_floods() { std::io::Write::write_all(&mut std::io::stderr(), &vec![b'x'; 1 << 22]).unwrap() }
        #[test] fn t19_leaves_a_child() { std::process::Command::new("sleep").arg("60").spawn().unwrap(); }"#,
    );
    let ran = sample.run("coverage --tests --timeout 3s").exits(1);
    ran.says("said so")
        .says("3 tests did not pass")
        .says("t14_crashes crashed")
        .says("t16_hangs timed out");
    assert_eq!(tests_of(&sample, 6).as_array().unwrap().len(), 12);
}
