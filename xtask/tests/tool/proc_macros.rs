//! What a workspace's own proc macros run at compile time, over a history of builds.

use crate::sample::{Sample, manifest, run};

/// `macros::at!(N)` runs the Nth of five arms.
fn with_macro(files: &[(&str, &str)]) -> Sample {
    let arm = |number| format!("{number} => input,\n");
    let macros = format!(
        "#[proc_macro] pub fn at(input: proc_macro::TokenStream) -> proc_macro::TokenStream {{\n\
         match input.to_string().parse().unwrap() {{\n{}}} }}",
        ["1", "2", "3", "4", "_"].map(arm).concat()
    );
    let sample = Sample::package(files);
    sample.write("macros/src/lib.rs", macros);
    sample.write("macros/Cargo.toml", manifest("macros", "[lib]\nproc-macro = true\ntest = false"));
    let rest = "[features]\nmore = []\n[dependencies]\nmacros = { path = \"macros\" }\n[workspace]";
    sample.write("Cargo.toml", manifest("sample", rest));
    sample
}

/// How often each arm ran.
fn arms(sample: &Sample) -> Vec<u64> {
    let lines = sample.lines("macros/src/lib.rs");
    (3..=7).map(|line| lines[&line]).collect()
}

#[test]
fn a_crate_that_is_not_compiled_again_keeps_what_its_macros_ran() {
    let (library, test) =
        ("pub const A: u8 = macros::at!(1);", "#[test] fn t() { macros::at!(3); }");
    let program = "fn main() { macros::at!(2); #[cfg(feature = \"more\")] macros::at!(4); }";
    let sample = with_macro(&[
        ("src/lib.rs", library),
        ("src/bin/a-tool.rs", program),
        ("tests/it.rs", test),
    ]);
    // The library and the program are compiled twice: as they are, and as tests.
    sample.run("coverage").exits(0);
    assert_eq!(arms(&sample), [2, 2, 1, 0, 0]);
    sample.run("coverage").exits(0).never_says("Compiling");
    assert_eq!(arms(&sample), [2, 2, 1, 0, 0]);

    sample.run("coverage --features more").exits(0);
    assert_eq!(arms(&sample), [2, 2, 1, 2, 0]);
    sample.run("coverage").exits(0).never_says("Compiling");
    assert_eq!(arms(&sample), [2, 2, 1, 0, 0]);

    // The library is compiled in a build that fails.
    sample.write("src/lib.rs", library.replace('1', "5"));
    sample.write("tests/it.rs", test.replace("t()", "t("));
    sample.run("coverage").exits(3);
    sample.write("tests/it.rs", "#[test] fn t() {}");
    sample.run("coverage").exits(0).never_says("Compiling macros");
    assert_eq!(arms(&sample), [0, 2, 0, 0, 2]);
}

#[test]
fn a_build_with_other_flags_does_not_count_though_its_files_are_the_same() {
    let library = "#[cfg(other)] const _: u8 = macros::at!(1);\nconst _: u8 = macros::at!(2);";
    let sample = with_macro(&[("src/lib.rs", library)]);
    run(sample.tool("coverage").env("RUSTFLAGS", "--cfg other")).exits(0);
    assert_eq!(arms(&sample), [1, 1, 0, 0, 0]);
    sample.run("coverage").exits(0);
    assert_eq!(arms(&sample), [0, 1, 0, 0, 0]);
}

#[test]
fn what_they_run_in_a_build_that_a_test_starts_counts_on_every_run() {
    let library = r#"#[cfg(feature = "more")] pub const A: u8 = macros::at!(1);
        #[test] fn builds() {
            let mut cargo = std::process::Command::new(env!("CARGO"));
            assert!(cargo.args(["build", "--features=more"]).status().unwrap().success());
        }"#;
    let sample = with_macro(&[("src/lib.rs", library)]);
    for _ in 0..2 {
        sample.run("coverage").exits(0);
        assert_eq!(arms(&sample), [1, 0, 0, 0, 0]);
        assert_eq!(sample.json("why macros/src/lib.rs:3")["tests"][0], "builds");
    }
}

#[test]
fn their_use_in_a_dependency_that_is_no_member_counts() {
    let sample = with_macro(&[
        ("src/lib.rs", ""),
        ("other/src/lib.rs", "pub const A: u8 = macros::at!(1);"),
        (
            "other/Cargo.toml",
            &manifest("other", "[dependencies]\nmacros = { path = \"../macros\" }"),
        ),
    ]);
    let both = "other = { path = \"other\" }\n[workspace]\nexclude = [\"other\"]";
    sample.replace("Cargo.toml", "[workspace]", both);
    for _ in 0..2 {
        sample.run("coverage").exits(0);
        assert_eq!(arms(&sample), [1, 0, 0, 0, 0]);
    }
}

#[test]
fn a_chosen_package_counts_though_it_has_no_test() {
    let sample = with_macro(&[("src/lib.rs", "pub fn f() -> u8 { macros::at!(1) }")]);
    sample.write("third/Cargo.toml", manifest("third", ""));
    sample.write("third/src/lib.rs", "");
    sample.replace("Cargo.toml", "[workspace]", "[workspace]\nmembers = [\"third\"]");
    for flags in ["-p sample -p macros", "-p sample -p mac*", "--exclude third"] {
        sample.run(&format!("coverage --tests {flags}")).exits(0);
        assert_eq!(arms(&sample), [1, 0, 0, 0, 0], "{flags}");
    }
    sample.run("coverage -p sample").exits(0).never_says("macros/src");
}
