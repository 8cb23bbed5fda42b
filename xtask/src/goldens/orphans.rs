//! Goldens that have lost their tests.
//!
//! That no test used a golden proves little: its test may be ignored, filtered out or behind a
//! feature. So an orphan is a `.golden` file among goldcov's own that nothing in the project names.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use goldcov::internal::InputGlob;
use goldcov::internal::protocol::Event;

use crate::project::Project;

/// A larger file is data, not the source of a test.
const MAX_SEARCHED_BYTES: u64 = 4 << 20;

#[derive(Default)]
pub struct Unused {
    /// No test can own these.
    pub orphans: Vec<PathBuf>,
    /// A test that computes its golden's path might own these.
    pub doubtful: Vec<PathBuf>,
}

struct Candidate {
    path: PathBuf,
    /// Whether it would be a suite's, had its input not gone.
    of_suite: bool,
    doubtful: bool,
}

/// `events` are those of a test run. Nothing in `reports` counts as naming a golden.
pub fn find(project: &Project, events: &[Event], reports: &Path) -> Unused {
    let mut candidates = candidates(project, events);
    if candidates.is_empty() {
        return Unused::default();
    }
    let is_source = |entry: &walkdir::DirEntry| {
        let is_output = entry.path().extension().is_some_and(|extension| {
            ["golden", "new", "origin", "snap"].iter().any(|own| extension == *own)
        });
        !is_output
            && !entry.path().starts_with(reports)
            && entry.metadata().is_ok_and(|metadata| metadata.len() <= MAX_SEARCHED_BYTES)
    };
    for entry in project.files().filter(is_source) {
        let Ok(text) = std::fs::read_to_string(entry.path()) else { continue };
        let is_rust = entry.path().extension().is_some_and(|extension| extension == "rs");
        let package = entry.path().ancestors().find(|folder| folder.join("Cargo.toml").is_file());
        let is_code = entry.path().extension().is_some_and(|extension| {
            ["md", "toml", "lock", "txt", "json"].iter().all(|other| extension != *other)
        });
        let computes_paths = computes_a_path(&text);
        candidates.retain(|candidate| !names(&text, &file_name(&candidate.path)));
        for candidate in candidates.iter_mut().filter(|_| is_code) {
            let (name, folder) = (
                file_name(&candidate.path),
                file_name(candidate.path.parent().unwrap_or(&candidate.path)),
            );
            let in_reach = is_rust
                && package.is_some_and(|package| candidate.path.starts_with(package))
                && !candidate.of_suite
                || text.contains(&folder);
            // Another tool, or a helper, may add the extension to a name of the test's choosing.
            let by_stem = name
                .strip_suffix(".golden")
                .is_some_and(|stem| text.contains(&format!("\"{stem}\"")));
            candidate.doubtful |= computes_paths && in_reach || by_stem && !candidate.of_suite;
        }
    }
    let (doubtful, orphans): (Vec<_>, Vec<_>) =
        candidates.into_iter().partition(|candidate| candidate.doubtful);
    let paths = |candidates: Vec<Candidate>| {
        candidates.into_iter().map(|candidate| candidate.path).collect()
    };
    Unused { orphans: paths(orphans), doubtful: paths(doubtful) }
}

/// The unused `.golden` files with no input beside them, where this run's tests keep theirs.
fn candidates(project: &Project, events: &[Event]) -> Vec<Candidate> {
    let real = |path: &Path| dunce::canonicalize(path).ok();
    let (mut used, mut inline_folders, mut suites) = (BTreeSet::new(), BTreeSet::new(), Vec::new());
    for event in events {
        match event {
            Event::Compared(comparison) => {
                used.extend(real(&comparison.golden));
                inline_folders.extend(
                    comparison
                        .golden
                        .parent()
                        .filter(|_| comparison.fixture.is_none())
                        .and_then(real),
                );
            }
            Event::Suite(suite) => suites.extend(
                real(&suite.folder).and_then(|folder| InputGlob::new(&folder, &suite.pattern).ok()),
            ),
        }
    }
    let candidate = |path: PathBuf| {
        let input = path.with_extension("");
        if path.extension()? != "golden" || used.contains(&path) || input.symlink_metadata().is_ok()
        {
            return None;
        }
        let beside_inline = inline_folders.contains(path.parent()?);
        let in_suite = |glob: &InputGlob| {
            input.strip_prefix(&glob.folder).is_ok_and(|name| {
                glob.matches(&name.to_string_lossy().replace(std::path::MAIN_SEPARATOR, "/"))
            })
        };
        (beside_inline || suites.iter().any(in_suite)).then_some(Candidate {
            path,
            of_suite: !beside_inline,
            doubtful: false,
        })
    };
    project.files().map(walkdir::DirEntry::into_path).filter_map(candidate).collect()
}

fn file_name(path: &Path) -> String {
    path.file_name().unwrap_or_default().to_string_lossy().into_owned()
}

/// Whether `text` has `name`, and not as the end of a longer one.
fn names(text: &str, name: &str) -> bool {
    text.match_indices(name)
        .any(|(at, _)| !text[..at].ends_with(|c: char| c.is_alphanumeric() || "_-".contains(c)))
}

/// Whether the source builds the name of a golden, rather than spelling it out.
fn computes_a_path(source: &str) -> bool {
    let spelled_out = |call: &str| {
        call.trim_start_matches(['(', '[', '{'])
            .trim_start()
            .strip_prefix('"')
            .and_then(|rest| rest.split_once('"'))
            .is_some_and(|(_, rest)| rest.trim_start().starts_with(','))
    };
    [
        "}.golden",
        "\".golden\"",
        "\"golden\"",
        "'golden'",
        "'.golden'",
        "%s.golden",
        "*.golden",
        "assert_golden as ",
    ]
    .iter()
    .any(|mark| source.contains(mark))
        || !source.split("assert_golden!").skip(1).all(spelled_out)
}
