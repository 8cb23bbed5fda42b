//! A name and a folder for a suggested fixture.

use std::collections::HashSet;
use std::fs::File;
use std::io::Read;

use camino::{Utf8Path, Utf8PathBuf};
use goldcov::tool::InputGlob;
use goldcov::tool::protocol::{PinnedOutput, SuiteInfo};

use super::seeds::Input;
use super::workers::SearchSuites;
use crate::analysis::gaps::GapWithRegions;
use crate::model::report::GapKind;

const WORD_BYTES: usize = 32;
/// Words that say nothing about what a piece of code does.
const FILLER: [&str; 14] = [
    "self", "return", "let", "mut", "some", "ok", "err", "format", "to", "owned", "string", "the",
    "if", "unwrap",
];

/// The function, and a few words of the pattern or of the code that it enters.
pub fn slug(found: &GapWithRegions) -> String {
    let gap = &found.gap;
    let function =
        gap.function.as_deref().and_then(|name| name.rsplit("::").next()).unwrap_or("code");
    let words = |text: &str| -> Vec<String> {
        let words = text.split(|c: char| !c.is_ascii_alphanumeric()).map(str::to_lowercase);
        words
            .filter(|word| {
                word.len() > 2
                    && word.chars().all(char::is_alphabetic)
                    && !FILLER.contains(&word.as_str())
            })
            .take(3)
            .collect()
    };
    let telling = match gap.kind {
        GapKind::Function => Vec::new(),
        GapKind::QuestionMark => {
            [words(gap.guard.as_deref().unwrap_or_default()), vec!["fails".to_owned()]].concat()
        }
        _ if found.is_empty => words(gap.guard.as_deref().unwrap_or_default()),
        _ => words(&gap.source),
    };
    let function: String =
        function.chars().filter(|c| c.is_ascii_alphanumeric() || *c == '_').take(40).collect();
    std::iter::once(function)
        .chain(telling)
        .collect::<Vec<_>>()
        .join("_")
        .chars()
        .take(60)
        .collect()
}

/// Where a new fixture goes, relative to the root.
pub struct Placement {
    pub input: Utf8PathBuf,
    /// One for each output.
    pub goldens: Vec<Utf8PathBuf>,
}

/// Free paths, of which the suite's glob matches the input's.
pub fn place(
    suites: &SearchSuites,
    info: &SuiteInfo,
    input: &Input,
    outputs: &[PinnedOutput],
    slug: &str,
    taken: &mut HashSet<Utf8PathBuf>,
) -> Option<Placement> {
    let (glob, project) = (InputGlob::of(info).ok()?, suites.executor.project);
    let parent = neighbour(&glob, &input.seed.name, outputs.first()?);
    let extension = parent.extension().map(|extension| format!(".{extension}")).unwrap_or_default();
    for slug in (1..1000)
        .map(|number| if number == 1 { slug.to_owned() } else { format!("{slug}_{number}") })
    {
        let by_pattern =
            Utf8Path::new(&info.pattern).file_name()?.replacen('*', &slug, 1).replace('*', "");
        let names = [
            parent.with_file_name(format!("{slug}{extension}")),
            parent.with_file_name(by_pattern),
            parent.parent()?.with_file_name(&slug).join(parent.file_name()?),
        ];
        // A rule such as `{dir}/out.nix` has room for only one input in each folder.
        let fits = |name: &String| {
            name.contains(&slug)
                && !name.contains('*')
                && glob.matches(name)
                && glob.goldens.path(name, None) != glob.goldens.path(parent.as_str(), None)
        };
        let name = names.iter().map(|name| name.as_str().replace('\\', "/")).find(fits)?;
        let golden = |output: &PinnedOutput| {
            project.shown(&glob.goldens.path(&name, output.name.as_deref()))
        };
        let placement = Placement {
            input: project.shown(&info.folder.join(&name)),
            goldens: outputs.iter().map(golden).collect(),
        };
        let files = || placement.goldens.iter().chain([&placement.input]);
        if !files().all(|path| path.is_relative()) {
            return None;
        }
        if files().all(|path| !project.root.join(path).exists() && !taken.contains(path)) {
            taken.extend(files().cloned());
            return Some(placement);
        }
    }
    None
}

/// The fixture to put it beside: the one that it descends from, unless only other goldens start with
/// the same word as its output. So an error goes to `fail/` rather than `pass/`.
fn neighbour(glob: &InputGlob, origin: &Utf8Path, output: &PinnedOutput) -> Utf8PathBuf {
    let first_word = |text: &[u8]| -> Vec<u8> {
        text.iter().copied().take(WORD_BYTES).take_while(u8::is_ascii_alphabetic).collect()
    };
    let is_alike = |name: &Utf8PathBuf| {
        let mut start = Vec::new();
        let golden = File::open(glob.goldens.path(name.as_str(), output.name.as_deref()));
        name.extension() == origin.extension()
            && golden.and_then(|file| file.take(WORD_BYTES as u64).read_to_end(&mut start)).is_ok()
            && first_word(&start) == first_word(&output.bytes)
    };
    let others = std::iter::once_with(|| glob.list()).flatten().flat_map(|listing| listing.names);
    let mut all = std::iter::once(origin.to_owned()).chain(others.map(Utf8PathBuf::from));
    all.find(is_alike).unwrap_or_else(|| origin.to_owned())
}
