//! Importing 100 MB of LCOV, beside the `lcov` crate.

use std::fs;

use crate::real::{self, folder, write};
use crate::timing::{cargo, command, header, output, pair, seconds, tool};

const BYTES: usize = 100_000_000;

/// The input is what `cargo llvm-cov` writes for a real crate, repeated under other paths.
/// goldcov's side is the whole command, with its gaps and every report.
pub fn lcov() {
    let copy = real::PULLDOWN.unpack(real::PULLDOWN.name);
    let original = output(&mut cargo(&copy, "llvm-cov --lcov"))
        .replace(&format!("SF:{}/", copy.display()), "SF:")
        + "\n";
    let root = folder("lcov");
    write(
        root.join("Cargo.toml"),
        "[package]\nname = \"peer\"\nedition = \"2024\"\n[dependencies]\nlcov = \"0.8\"\n",
    );
    write(
        root.join("src/main.rs"),
        "fn main() { println!(\"{}\", lcov::Report::from_file(\"in.info\").unwrap().sections.len()) }",
    );
    output(&mut cargo(&root, "build --release"));
    header();
    for (label, crates) in [
        ("every section a file of its own", usize::MAX),
        ("20 crates' files, each named many times", 20),
    ] {
        let copies = (0..BYTES.div_ceil(original.len())).map(|index| {
            original.trim_end().replace("SF:", &format!("SF:crate{}/", index % crates)) + "\n"
        });
        fs::write(root.join("in.info"), copies.collect::<String>()).unwrap();
        let peer = root.join("target/release/peer");
        pair(
            &format!("100 MB, {label}"),
            || seconds(&mut tool(&root, "coverage --from in.info")),
            || seconds(&mut command(peer.to_str().unwrap(), &root, "")),
        );
    }
}
