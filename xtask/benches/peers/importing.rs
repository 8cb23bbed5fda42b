//! Importing 100 MB of LCOV, beside the `lcov` crate.

use std::fs;
use std::time::Instant;

use crate::real::{self, folder, write};
use crate::timing::{cargo, command, header, output, pair, seconds, tool};

const BYTES: usize = 100_000_000;

/// The input is what `cargo llvm-cov` writes for a real crate, repeated under other paths.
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
    for (label, crates) in [("distinct files", usize::MAX), ("240 files, each named 15 times", 20)]
    {
        let copies = (0..BYTES.div_ceil(original.len())).map(|index| {
            original.trim_end().replace("SF:", &format!("SF:crate{}/", index % crates)) + "\n"
        });
        fs::write(root.join("in.info"), copies.collect::<String>()).unwrap();
        let peer = root.join("target/release/peer");
        let peer = || seconds(&mut command(peer.to_str().unwrap(), &root, ""));
        // With a second input that does not exist, the command stops once it has imported the first.
        let import = || {
            let (started, stopped) = (
                Instant::now(),
                tool(&root, "coverage --from in.info --from none").output().unwrap(),
            );
            assert!(String::from_utf8_lossy(&stopped.stderr).contains("cannot read none"));
            started.elapsed().as_secs_f64()
        };
        pair(&format!("{label}: the import"), import, peer);
        pair(
            &format!("{label}: with its gaps and every report"),
            || seconds(&mut tool(&root, "coverage --from in.info")),
            peer,
        );
    }
}
