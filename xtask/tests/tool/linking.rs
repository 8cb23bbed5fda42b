//! Coverage of code that is not simply linked into a test binary that cargo built with its usual flags.

use serde_json::{Value, json};

use crate::sample::{Sample, manifest, run};

fn tests_of(sample: &Sample, place: &str) -> Value {
    sample.json(&format!("why {place}"))["tests"].take()
}

/// Enough tests for their binary to be forked. Each gives its number to `call`.
fn four_tests(call: &str) -> String {
    (0..4).map(|number| format!("#[test] fn t{number}() {{ {call}({number}); }}\n")).collect()
}

/// Only the number 2 runs line 3.
const PICK: &str = "fn pick(n: u8) -> u8 {\n    if n == 2 {\n        return 7;\n    }\n    n\n}\n";

#[test]
#[cfg(target_os = "linux")]
fn a_dynamic_library_counts_whether_it_is_linked_or_loaded() {
    let loads = r#"
        use std::ffi::{c_char, c_int};
        unsafe extern "C" {
            fn dlopen(path: *const c_char, flags: c_int) -> usize;
            fn dlsym(library: usize, name: *const c_char) -> Option<extern "C" fn(u8) -> u8>;
        }
        fn load(n: u8) { unsafe { dlsym(dlopen(c"libloaded.so".as_ptr(), 2), c"pick".as_ptr()).unwrap()(n); } }
    "#;
    let members =
        "[dependencies]\nlinked = { path = 'linked' }\nloaded = { path = 'loaded' }\n[workspace]";
    let sample = Sample::folder(&[
        ("Cargo.toml", &manifest("sample", members)),
        (".cargo/config.toml", "build.rustflags = ['-Cprefer-dynamic']"),
        ("src/lib.rs", ""),
        ("linked/Cargo.toml", &manifest("linked", "[lib]\ncrate-type = ['dylib']")),
        ("linked/src/lib.rs", &format!("pub {PICK}")),
        ("loaded/Cargo.toml", &manifest("loaded", "[lib]\ncrate-type = ['cdylib']")),
        ("loaded/src/lib.rs", &format!("#[unsafe(no_mangle)] pub extern \"C\" {PICK}")),
        ("tests/links.rs", &four_tests("linked::pick")),
        ("tests/loads.rs", &(four_tests("load").replace("fn t", "fn l") + loads)),
    ]);
    sample.run("coverage").exits(0).says("100.0% of 12 lines").never_says("not counted");
    for (member, test) in [("linked", "t2"), ("loaded", "l2")] {
        assert_eq!(sample.lines(&format!("{member}/src/lib.rs"))[&2], 4);
        assert_eq!(tests_of(&sample, &format!("{member}/src/lib.rs:3")), json!([test]));
    }
}

#[test]
fn a_macro_that_a_test_builds_anew_counts_with_that_test_on_every_run() {
    let library = format!(
        "{PICK}#[proc_macro] pub fn at(input: proc_macro::TokenStream) -> proc_macro::TokenStream {{\n\
         pick(input.to_string().parse().unwrap()); input }}"
    );
    // As trybuild does it: another workspace, below the target folder, that depends on this one.
    let test = r#"#[test] fn builds() {
        let folder = std::path::Path::new(env!("CARGO_TARGET_TMPDIR")).join("ui");
        std::fs::create_dir_all(folder.join("src")).unwrap();
        std::fs::write(folder.join("src/lib.rs"), "pub const A: u8 = sample::at!(2);").unwrap();
        let manifest = format!("[package]\nname = 'ui'\nedition = '2021'\n[dependencies]\nsample = {{ path = {:?} }}\n[workspace]", env!("CARGO_MANIFEST_DIR"));
        std::fs::write(folder.join("Cargo.toml"), manifest).unwrap();
        let mut cargo = std::process::Command::new(env!("CARGO"));
        assert!(cargo.arg("check").current_dir(&folder).env("CARGO_TARGET_DIR", folder.join("target")).env_remove("CARGO_BUILD_BUILD_DIR").status().unwrap().success());
    }"#;
    let sample = Sample::folder(&[
        ("Cargo.toml", &manifest("sample", "[lib]\nproc-macro = true\ntest = false")),
        ("src/lib.rs", &library),
        ("tests/it.rs", test),
    ]);
    for _ in 0..2 {
        sample.run("coverage").exits(0).never_says("not counted");
        assert_eq!(sample.lines("src/lib.rs")[&3], 1);
        assert_eq!(tests_of(&sample, "src/lib.rs:3"), json!(["builds"]));
    }
}

#[test]
fn remapped_paths_are_measured_by_test() {
    let library = format!("pub {PICK}/// ```\n/// sample::shown();\n/// ```\npub fn shown() {{}}");
    let sample =
        Sample::package(&[("src/lib.rs", &library), ("tests/it.rs", &four_tests("sample::pick"))]);
    for (to, arguments) in [("/build", "coverage"), (".", "coverage --tests")] {
        let flag = format!("--remap-path-prefix={}={to}", sample.root.display());
        // So that llvm-cov is asked again whether it agrees.
        let _ = std::fs::remove_dir_all(sample.root.join("target"));
        run(sample.tool(arguments).env("CARGO_ENCODED_RUSTFLAGS", flag))
            .exits(0)
            .never_says("warning");
        assert_eq!(tests_of(&sample, "src/lib.rs:3"), json!(["t2"]));
        assert_eq!(sample.lines("src/lib.rs")[&10], u64::from(arguments == "coverage"));
    }

    // Cargo has this only on nightly so far.
    let manifest = sample.read("Cargo.toml");
    let trimmed =
        format!("cargo-features = ['trim-paths']\n{manifest}[profile.dev]\ntrim-paths = 'all'");
    sample.write("Cargo.toml", trimmed);
    run(sample.tool("coverage --tests").env("RUSTC_BOOTSTRAP", "1")).exits(0).never_says("warning");
    assert_eq!(sample.lines("src/lib.rs")[&3], 1);
}

/// A project whose test `each` loops over two fixtures, of which only `2.in` runs line 3.
#[cfg(target_os = "linux")]
pub fn project_with_a_loop() -> Sample {
    let each = r#"#[test] fn each() { for n in ["1", "2"] {
        let read = |extension| std::fs::read_to_string(format!("cases/{n}.{extension}")).unwrap();
        let output = sample::pick(read("in").parse().unwrap());
        assert_eq!(output.to_string(), read("out"));
    } }"#;
    Sample::package(&[
        ("src/lib.rs", &format!("pub {PICK}")),
        ("tests/it.rs", &(four_tests("sample::pick") + each)),
        ("cases/1.in", "1"),
        ("cases/1.out", "1"),
        ("cases/2.in", "2"),
        ("cases/2.out", "7"),
    ])
}

#[test]
#[cfg(all(target_os = "linux", target_env = "gnu"))]
fn the_hooks_work_in_a_static_program_with_either_linker() {
    let sample = project_with_a_loop();
    // Unlike lld, GNU ld does not go back to a library for what a later object needs.
    for linker in ["", "-Clink-arg=-fuse-ld=bfd"] {
        let flags = format!("-Ctarget-feature=+crt-static {linker}");
        run(sample.tool("coverage --test it").env("RUSTFLAGS", flags)).exits(0);
        assert_eq!(tests_of(&sample, "src/lib.rs:3"), json!(["each::cases/2.in", "t2"]));
    }
}

#[test]
#[cfg(all(target_os = "linux", target_env = "gnu"))]
fn the_open_hook_does_not_read_the_environment_while_a_test_may_change_it() {
    let sample = project_with_a_loop();
    let clears = "for (name, _) in std::env::vars_os() { unsafe { std::env::remove_var(name) } }";
    sample.replace("tests/it.rs", "fn each() {", &format!("fn each() {{ {clears}"));
    sample.run("coverage --test it -- each").exits(0);
    assert_eq!(tests_of(&sample, "src/lib.rs:3"), json!(["each::cases/2.in"]));
}
