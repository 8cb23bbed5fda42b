//! The harness beside other harnesses.

use crate::real::{folder, write};
use crate::searching::add_suites;
use crate::timing::{cargo, header, output, pair, seconds};

/// The same 10,000 passing fixtures under `cargo test`, in three harnesses.
pub fn harness() {
    let root = folder("harnesses");
    let insta = r#"#[test] fn all() { insta::glob!("../in", "*.txt", |path| insta::assert_snapshot!(std::fs::read_to_string(path).unwrap().to_uppercase())); }"#;
    let datatest = r#"fn one(path: &std::path::Path, input: String) -> datatest_stable::Result<()> {
    assert_eq!(input.to_uppercase(), std::fs::read_to_string(path.with_extension("txt.golden"))?);
    Ok(())
}
datatest_stable::harness! { { test = one, root = "in", pattern = r"\.txt$" } }"#;
    let manifest = "[package]\nname = \"harnesses\"\nedition = \"2024\"\n[dev-dependencies]\ninsta = { version = \"1\", features = [\"glob\"] }\ndatatest-stable = \"0.3\"\n[[test]]\nname = \"datatest\"\nharness = false\n";
    [
        ("Cargo.toml", manifest),
        ("src/lib.rs", ""),
        ("tests/insta.rs", insta),
        ("tests/datatest.rs", datatest),
    ]
    .iter()
    .for_each(|(path, text)| write(root.join(path), text));
    (0..10_000).for_each(|n| {
        write(
            root.join(format!("in/{n:05}.txt")),
            format!("line {n} of a small input\n").repeat(10),
        )
    });
    add_suites(&root, r#"Suite::text("s", "in/*.txt", str::to_uppercase)"#);
    output(cargo(&root, "test --test golden").env("UPDATE_GOLDEN", "1"));
    // Written here, since insta takes minutes to write so many.
    for name in (0..10_000).map(|n| format!("{n:05}.txt")) {
        let golden = std::fs::read_to_string(root.join(format!("in/{name}.golden"))).unwrap();
        write(
            root.join(format!("tests/snapshots/insta__all@{name}.snap")),
            format!("---\nsource: tests/insta.rs\n---\n{golden}"),
        );
    }
    let time = |test: &str| seconds(&mut cargo(&root, &format!("test --test {test}")));
    header();
    pair("10,000 fixtures, beside datatest-stable", || time("golden"), || time("datatest"));
    output(&mut cargo(&root, "test --test insta --no-run"));
    let (ours, theirs) = (time("golden"), time("insta"));
    println!(
        "| the same, beside insta's `glob!` (one pair, as it is so slow) | {ours:.3} s | {theirs:.3} s | {:.2} |",
        ours / theirs
    );
}
