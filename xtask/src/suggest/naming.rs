//! A name and a folder for a suggested fixture.

use std::collections::HashSet;
use std::fs::File;
use std::io::Read;

use camino::{Utf8Path, Utf8PathBuf};
use goldcov::tool::protocol::SuiteInfo;
use goldcov::tool::{InputGlob, golden_of};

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

/// A free path that the suite's glob matches.
pub fn place(
    suites: &SearchSuites,
    info: &SuiteInfo,
    input: &Input,
    output: &[u8],
    slug: &str,
    taken: &mut HashSet<Utf8PathBuf>,
) -> Option<Utf8PathBuf> {
    let (glob, project) =
        (InputGlob::new(&info.folder, &info.pattern).ok()?, suites.executor.project);
    let parent = neighbour(info, &glob, &input.seed.name, output);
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
        let name = names.into_iter().find(|name| {
            name.as_str().contains(&slug)
                && !name.as_str().contains('*')
                && glob.matches(&name.as_str().replace('\\', "/"))
        })?;
        let path =
            Some(project.shown(&info.folder.join(name))).filter(|path| path.is_relative())?;
        let file = project.root.join(&path);
        if !file.exists() && !golden_of(&file).exists() && taken.insert(path.clone()) {
            return Some(path);
        }
    }
    None
}

/// The fixture to put it beside: the one that it descends from, unless only other goldens start with
/// the same word as its output. So an error goes to `fail/` rather than `pass/`.
fn neighbour(info: &SuiteInfo, glob: &InputGlob, origin: &Utf8Path, output: &[u8]) -> Utf8PathBuf {
    let first_word = |text: &[u8]| -> Vec<u8> {
        text.iter().copied().take(WORD_BYTES).take_while(u8::is_ascii_alphabetic).collect()
    };
    let is_alike = |name: &Utf8PathBuf| {
        let mut start = Vec::new();
        let golden = File::open(golden_of(info.folder.join(name)));
        name.extension() == origin.extension()
            && golden.and_then(|file| file.take(WORD_BYTES as u64).read_to_end(&mut start)).is_ok()
            && first_word(&start) == first_word(output)
    };
    let others = std::iter::once_with(|| glob.list()).flatten().flat_map(|listing| listing.names);
    let mut all = std::iter::once(origin.to_owned()).chain(others.map(Utf8PathBuf::from));
    all.find(is_alike).unwrap_or_else(|| origin.to_owned())
}
