//! Whether a test may start one of the package's examples.
//!
//! `cargo test` builds them, so a test can count on finding them. That can take as long as the rest of the build, so
//! goldcov does it only where a test's source names their folder, and for a delta.

use std::sync::LazyLock;

use cargo_metadata::{Metadata, Target};
use regex::bytes::Regex;

use super::selection::Selection;
use crate::syntax::may_have_literal;

/// As a path's first part, or after one that may be a profile's folder.
static FOLDER: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(^|(^|[}.]|debug|release|\$\w+)[/\\])examples([/\\]|$)").expect("valid")
});

/// Whether `cargo test` may build an example with these flags, though it is not asked for by name.
pub fn are_part_of(selection: &Selection, metadata: &Metadata) -> bool {
    let mut targets = metadata.packages.iter().flat_map(|package| &package.targets);
    !selection.names_a_target() && targets.any(Target::is_example)
}

pub fn names_their_folder(source: &str) -> bool {
    source.contains("examples") && may_have_literal(source, &FOLDER)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_path_that_may_lead_into_the_target_folder_counts() {
        for source in [
            r#"folder.join("examples")"#,
            r#"Command::new("target/debug/examples/demo")"#,
            r#"format!("{}/examples/{name}", folder)"#,
            r#"exe.join("../examples")"#,
            r#"concat!(FOLDER, "/examples/demo")"#,
        ] {
            assert!(names_their_folder(source), "{source}");
        }
        for source in [
            r#"cmd.current_dir("tests/examples")"#,
            r##"let html = r#"<div id="examples">"#;"##,
            "/// examples/demo.rs has more.\nfn examples() {}",
        ] {
            assert!(!names_their_folder(source), "{source}");
        }
    }
}
