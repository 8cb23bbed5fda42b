//! insta's snapshots that have lost their tests.
//!
//! That no test asked for one proves little: its test may be ignored, filtered out or behind a feature.
//! So an orphan is one whose name no test could make. That name is `MODULE__TEST-NUMBER@SUFFIX.snap`, of
//! which only the test is always there, and in which `glob!` puts the input's path as the suffix.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::path::{Path, PathBuf};

use cargo_metadata::Metadata;

use super::header::Header;
use crate::model::span::Text;
use crate::review::orphans::Unused;
use crate::syntax::snapshot_calls;
use crate::workspace::project::Project;

/// What insta puts between the parts of a module's path, and of an input's.
const SEPARATOR: &str = "__";

/// A snapshot that no test of this run asked for.
struct Candidate {
    path: PathBuf,
    header: Header,
}

/// What the project and the run say about the names of snapshots.
struct Evidence<'a> {
    root: &'a Path,
    /// Of all the project's files.
    file_names: HashSet<&'a str>,
    /// The suffixes of the used snapshots, by the path that comes before them.
    used_suffixes: HashMap<&'a str, Vec<&'a str>>,
    /// The text of each Rust file that may name a snapshot.
    code: Vec<String>,
    /// Those files in which the name of a snapshot may be computed.
    computing: HashSet<&'a Path>,
    /// Whether one of them defines a macro.
    a_macro_computes: bool,
}

/// `used` are the snapshots that the tests of a run asked for, free of symbolic links.
pub fn find(project: &Project, metadata: &Metadata, used: &BTreeSet<PathBuf>) -> Unused {
    let files = project.files();
    let candidates = candidates(project, metadata, &files, used);
    let mut unused = Unused::default();
    if candidates.is_empty() {
        return unused;
    }
    let evidence = Evidence::gather(project.root.as_ref(), &files, used, &candidates);
    for candidate in candidates {
        // A test that a build script writes, or that lies outside the project, has not been read.
        let is_read = evidence.source_of(&candidate).is_some_and(|source| {
            project.shown(&source).is_relative() && !source.starts_with(&metadata.target_directory)
        });
        if evidence.has_lost_its_input(&candidate)
            || is_read && evidence.has_lost_its_test(&candidate)
        {
            unused.orphans.push(candidate.path);
        } else {
            unused.doubtful.push(candidate.path);
        }
    }
    unused
}

/// The unused snapshots of the workspace's members, where their tests keep such files.
fn candidates(
    project: &Project,
    metadata: &Metadata,
    files: &[PathBuf],
    used: &BTreeSet<PathBuf>,
) -> Vec<Candidate> {
    let used_folders: HashSet<_> = used.iter().filter_map(|path| path.parent()).collect();
    let is_of_member = |path: &Path| {
        let mut manifests = path.ancestors().map(|folder| folder.join("Cargo.toml"));
        let nearest = manifests.find(|manifest| manifest.is_file()).unwrap_or_default();
        metadata.packages.iter().any(|package| package.manifest_path == nearest)
    };
    let candidate = |path: &PathBuf| {
        let header = Header::read(path)?;
        let folder = path.parent()?;
        let usual_folder = project.root.as_std_path().join(header.usual_folder()?);
        let is_in_place = used_folders.contains(folder) || usual_folder == folder;
        (is_in_place && is_of_member(path)).then(|| Candidate { path: path.clone(), header })
    };
    let snapshots = files.iter().filter(|path| path.extension() == Some("snap".as_ref()));
    snapshots.filter(|path| !used.contains(*path)).filter_map(candidate).collect()
}

impl<'a> Evidence<'a> {
    fn gather(
        root: &'a Path,
        files: &'a [PathBuf],
        used: &'a BTreeSet<PathBuf>,
        candidates: &[Candidate],
    ) -> Self {
        let mut evidence = Self {
            root,
            file_names: files.iter().filter_map(|path| path.file_name()?.to_str()).collect(),
            used_suffixes: HashMap::new(),
            code: Vec::new(),
            computing: HashSet::new(),
            a_macro_computes: false,
        };
        for (family, suffix) in used.iter().filter_map(|path| split_suffix(path)) {
            evidence.used_suffixes.entry(family).or_default().push(suffix);
        }
        let sources: HashSet<_> =
            candidates.iter().filter_map(|each| evidence.source_of(each)).collect();
        for path in files.iter().filter(|path| path.extension() == Some("rs".as_ref())) {
            let Ok(code) = std::fs::read_to_string(path) else { continue };
            let calls = snapshot_calls(&Text::new(&code));
            if calls.is_empty() && !sources.contains(path) {
                continue;
            }
            if calls.iter().any(|call| call.computes_name) || pastes_names(&code) {
                evidence.computing.insert(path);
                // insta gives the caller of a macro as the source, and that may be any file.
                evidence.a_macro_computes |= code.contains("macro_rules!");
            }
            evidence.code.push(code);
        }
        evidence
    }

    fn source_of(&self, candidate: &Candidate) -> Option<PathBuf> {
        Some(self.root.join(candidate.header.source.as_ref()?))
    }

    /// Whether its test names snapshots after input files, and its own is gone.
    fn has_lost_its_input(&self, candidate: &Candidate) -> bool {
        let Some((family, suffix)) = split_suffix(&candidate.path) else { return false };
        let input = candidate.header.input_file.as_ref().map(|input| self.root.join(input));
        if self.names_a_file(suffix) || input.as_ref().is_some_and(|input| input.exists()) {
            return false;
        }
        let mut siblings = self.used_suffixes.get(family).into_iter().flatten().peekable();
        let test_has_inputs =
            siblings.peek().is_some() && siblings.all(|suffix| self.names_a_file(suffix));
        // With no inputs at all, they are more likely yet to be fetched or generated than gone.
        let folder = input.as_ref().and_then(|input| input.parent()?.read_dir().ok());
        test_has_inputs || folder.is_some_and(|mut entries| entries.next().is_some())
    }

    fn names_a_file(&self, suffix: &str) -> bool {
        tails(suffix).any(|name| self.file_names.contains(name))
    }

    /// Whether no code that asserts snapshots has its name, or could compute it.
    fn has_lost_its_test(&self, candidate: &Candidate) -> bool {
        let stem = candidate.path.file_stem().unwrap_or_default().to_string_lossy();
        let name = stem.split_once('@').map_or(&*stem, |(name, _)| name);
        let name = match name.rsplit_once('-') {
            Some((unnumbered, number)) if number.parse::<u32>().is_ok() => unnumbered,
            _ => name,
        };
        let last_part = tails(name).last().unwrap_or(name);
        let is_computed = self.a_macro_computes
            || self.source_of(candidate).is_some_and(|source| self.computing.contains(&*source));
        // A doctest's text is a comment, in which no calls are looked for.
        let is_of_doctest = name.starts_with("doctest_");
        !is_computed && !is_of_doctest && !self.code.iter().any(|code| has_name(code, last_part))
    }
}

/// The path of a snapshot up to its suffix, and that suffix.
fn split_suffix(path: &Path) -> Option<(&str, &str)> {
    let (_, suffix) = path.file_name()?.to_str()?.split_once('@')?;
    Some((path.to_str()?.strip_suffix(suffix)?, suffix.strip_suffix(".snap")?))
}

/// `name`, and what follows each separator in it.
fn tails(name: &str) -> impl Iterator<Item = &str> {
    let rests = name.match_indices(SEPARATOR).map(|(at, _)| &name[at + SEPARATOR.len()..]);
    [name].into_iter().chain(rests)
}

/// Whether `name` stands in `code`, other than as a piece of a word. insta drops a `test_` before it.
fn has_name(code: &str, name: &str) -> bool {
    code.match_indices(name).any(|(at, _)| {
        let after = &code[at + name.len()..];
        !code[..at].ends_with(char::is_alphanumeric)
            && !after.starts_with(|next: char| next.is_alphanumeric() || next == '_')
    })
}

/// Whether it makes names from pieces, as the `paste` macros do with `[<a b>]`.
fn pastes_names(code: &str) -> bool {
    code.contains("[<")
}
