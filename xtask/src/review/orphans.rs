//! Goldens that have lost their tests.
//!
//! That no test used a golden proves little: its test may be ignored, filtered out or behind a
//! feature. So an orphan is a `.golden` file among goldcov's own that nothing in the project names.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::path::{Path, PathBuf};

use goldcov::tool::protocol::Event;
use goldcov::tool::{GOLDEN_SUFFIX, InputGlob, golden_of};

use crate::workspace::project::Project;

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
}

/// What the project's files say about goldens. Each file is read once, however many candidates there are.
#[derive(Default)]
struct Mentions {
    /// Those of the candidates' file names that stand in some file.
    named: HashSet<String>,
    /// Those that stand in code as a string, without their `.golden`.
    stems: HashSet<String>,
    /// The packages with Rust code that builds the name of a golden.
    computing_packages: HashSet<PathBuf>,
    /// The texts of all code that does.
    computing_code: Vec<String>,
}

/// `events` are those of a test run. Nothing in `reports` counts as naming a golden.
pub fn find(project: &Project, events: &[Event], reports: &Path) -> Unused {
    let candidates = candidates(project, events);
    if candidates.is_empty() {
        return Unused::default();
    }
    let mentions = Mentions::find(project, reports, &candidates);
    let mut folders = HashMap::new();
    let mut unused = Unused::default();
    for Candidate { path, of_suite } in candidates {
        let name = file_name(&path);
        if mentions.named.contains(&name) {
            continue;
        }
        let folder = file_name(path.parent().unwrap_or(&path));
        let folder_is_named = *folders.entry(folder).or_insert_with_key(|folder| {
            mentions.computing_code.iter().any(|code| code.contains(folder))
        });
        // Another tool, or a helper, may add the extension to a name of the test's choosing.
        let may_be_computed = mentions.stems.contains(&name)
            || path.ancestors().any(|package| mentions.computing_packages.contains(package));
        if folder_is_named || may_be_computed && !of_suite {
            unused.doubtful.push(path)
        } else {
            unused.orphans.push(path)
        }
    }
    unused
}

impl Mentions {
    fn find(project: &Project, reports: &Path, candidates: &[Candidate]) -> Self {
        let names: HashSet<_> =
            candidates.iter().map(|candidate| file_name(&candidate.path)).collect();
        let longest = names.iter().map(String::len).max().unwrap_or(0);
        let mut mentions = Self::default();
        for path in project.files().iter().filter(|path| !path.starts_with(reports)) {
            let extension = path.extension().and_then(|extension| extension.to_str());
            let is_output = matches!(extension, Some("golden" | "new" | "origin" | "snap"));
            if is_output
                || path.metadata().is_ok_and(|metadata| metadata.len() > MAX_SEARCHED_BYTES)
            {
                continue;
            }
            let Ok(text) = std::fs::read_to_string(path) else { continue };
            mentions.named.extend(
                golden_names(&text, longest)
                    .filter(|name| names.contains(*name))
                    .map(str::to_owned),
            );
            if matches!(extension, None | Some("md" | "toml" | "lock" | "txt" | "json")) {
                continue;
            }
            let strings = text.split('"').filter(|piece| piece.len() < longest);
            mentions.stems.extend(
                strings
                    .map(|stem| stem.to_owned() + GOLDEN_SUFFIX)
                    .filter(|name| names.contains(name)),
            );
            if computes_a_path(&text) {
                if extension == Some("rs") {
                    let package =
                        path.ancestors().find(|folder| folder.join("Cargo.toml").is_file());
                    mentions.computing_packages.extend(package.map(Path::to_owned));
                }
                mentions.computing_code.push(text);
            }
        }
        mentions
    }
}

/// The unused `.golden` files with no input beside them, where this run's tests keep theirs.
fn candidates(project: &Project, events: &[Event]) -> Vec<Candidate> {
    let real = |path: &Path| dunce::canonicalize(path).ok();
    let (mut used, mut inline_folders, mut suites) = (BTreeSet::new(), BTreeSet::new(), Vec::new());
    // The folders in which a template says whose a golden is.
    let mut ruled = Vec::new();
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
            Event::Suite(suite) if suite.goldens.template.is_some() => {
                ruled.extend(real(&suite.goldens.folder))
            }
            Event::Suite(suite) => {
                // With no inputs at all, they are more likely yet to be fetched or generated than gone.
                let glob = real(&suite.folder)
                    .and_then(|folder| InputGlob::new(&folder, &suite.pattern).ok());
                suites.extend(
                    glob.filter(|glob| glob.list().is_ok_and(|listing| !listing.names.is_empty())),
                );
            }
            Event::Secret(_) => {}
        }
    }
    let candidate = |path: PathBuf| {
        let input = path.with_extension("");
        // `a.txt.ast.golden` is that of a named output of `a.txt`.
        let inputs = [input.clone(), input.with_extension("")];
        if golden_of(&input) != path
            || used.contains(&path)
            || ruled.iter().any(|folder| path.starts_with(folder))
            || input.symlink_metadata().is_ok()
            || inputs[1].is_file() && suites.iter().any(|glob| glob.matches_path(&inputs[1]))
        {
            return None;
        }
        let beside_inline = inline_folders.contains(path.parent()?);
        let in_suite = |glob: &InputGlob| inputs.iter().any(|input| glob.matches_path(input));
        (beside_inline || suites.iter().any(in_suite))
            .then_some(Candidate { path, of_suite: !beside_inline })
    };
    project.files().into_iter().filter_map(candidate).collect()
}

fn file_name(path: &Path) -> String {
    path.file_name().unwrap_or_default().to_string_lossy().into_owned()
}

/// Each piece of `text` that ends with `.golden`, has at most `longest` bytes, and is not the end of a longer word.
fn golden_names(text: &str, longest: usize) -> impl Iterator<Item = &str> {
    let starts_word = |at: &usize| {
        text.is_char_boundary(*at)
            && !text[..*at].ends_with(|c: char| c.is_alphanumeric() || "_-".contains(c))
    };
    text.match_indices(GOLDEN_SUFFIX).flat_map(move |(at, suffix)| {
        let end = at + suffix.len();
        (end.saturating_sub(longest)..=at).filter(starts_word).map(move |start| &text[start..end])
    })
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
