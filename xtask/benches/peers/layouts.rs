//! A generated workspace with many small test binaries, each of which uses the workspace's own proc macro.

use crate::real::{folder, write};
use crate::timing::{cargo, header, pair, seconds, tool};

const BINARIES: usize = 50;
const TESTS_IN_EACH: usize = 3;

const MANIFEST: &str = r#"[package]
name = "layouts"
edition = "2024"
[dependencies]
macros = { path = "macros" }
[workspace]
"#;
const MACRO_MANIFEST: &str =
    "[package]\nname = \"macros\"\nedition = \"2024\"\n[lib]\nproc-macro = true\n";
const MACRO: &str = "use proc_macro::TokenStream;
#[proc_macro]
pub fn same(input: TokenStream) -> TokenStream { input }
";

pub fn layouts() {
    let root = folder("layouts");
    write(root.join("Cargo.toml"), MANIFEST);
    write(root.join("macros/Cargo.toml"), MACRO_MANIFEST);
    write(root.join("macros/src/lib.rs"), MACRO);
    let write_library = || {
        let code = format!("pub fn add(n: u64) -> u64 {{ n + {} }}\n", fastrand::u32(1..));
        write(root.join("src/lib.rs"), code);
    };
    let write_tests = |binary: usize| {
        let test = |number| {
            let input = fastrand::u32(..);
            format!(
                "#[test] fn t{number}() {{ assert!(layouts::add(macros::same!({input})) > 0) }}\n"
            )
        };
        let code: String = (0..TESTS_IN_EACH).map(test).collect();
        write(root.join(format!("tests/t{binary}.rs")), code);
    };
    write_library();
    for binary in 0..BINARIES {
        write_tests(binary);
    }

    header();
    let edits: [(&str, &dyn Fn()); 3] =
        [("nothing", &|| {}), ("one test", &|| write_tests(0)), ("the library", &write_library)];
    for (what, edit) in edits {
        let after_edit = |mut command| {
            edit();
            seconds(&mut command)
        };
        pair(
            &format!("{what} edited"),
            || after_edit(tool(&root, "coverage --tests")),
            || after_edit(cargo(&root, "test --workspace --tests")),
        );
    }
}
