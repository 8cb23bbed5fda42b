//! The project's source files, each read and parsed once.

use std::collections::{BTreeMap, BTreeSet};

use camino::{Utf8Path, Utf8PathBuf};
use rayon::prelude::*;

use super::project::Project;
use crate::model::run::MeasuredFile;
use crate::model::span::Text;
use crate::support::digest::digest;
use crate::support::redact;
use crate::syntax::{Syntax, Word, marked_lines, words};

/// A larger file is counted, but neither parsed nor shown.
pub const MAX_SOURCE_BYTES: u64 = 32 << 20;

/// By path relative to the root.
#[derive(Default)]
pub struct Sources(BTreeMap<Utf8PathBuf, Source>);

pub struct Source {
    pub text: Text,
    pub digest: String,
    /// `None` for what is not Rust.
    pub syntax: Option<Syntax>,
    /// The lines that comments ask to have left out.
    pub excluded: BTreeSet<u32>,
}

impl Sources {
    /// Reads those of `paths` that are new here and are text files inside the root.
    pub fn load<'a>(&mut self, project: &Project, paths: impl IntoIterator<Item = &'a Utf8Path>) {
        let wanted: Vec<_> = paths.into_iter().filter(|path| !self.0.contains_key(*path)).collect();
        let load =
            |path: &Utf8Path| Some((path.to_owned(), Source::new(path, &read(project, path)?)));
        self.0.extend(wanted.into_par_iter().filter_map(load).collect::<Vec<_>>());
    }

    /// Stars out the secrets that have been declared by now, and returns the files that had any.
    pub fn hide_secrets(&mut self) -> Vec<Utf8PathBuf> {
        let mut paths = Vec::new();
        for (path, source) in &mut self.0 {
            if let Some(starred) = redact::source(source.text.as_str()) {
                source.text = Text::new(&starred);
                paths.push(path.clone());
            }
        }
        paths
    }

    pub fn get(&self, path: &Utf8Path) -> Option<&Source> {
        self.0.get(path)
    }

    /// The source of `file`, if it is still as it was measured.
    pub fn of(&self, file: &MeasuredFile) -> Option<&Source> {
        self.get(&file.path)
            .filter(|source| file.digest.as_ref().is_none_or(|digest| *digest == source.digest))
    }

    /// Its outline, if it is Rust and still as it was measured.
    pub fn syntax_of(&self, file: &MeasuredFile) -> Option<&Syntax> {
        self.of(file)?.syntax.as_ref()
    }

    /// The outlines of all the Rust files.
    pub fn outlines(&self) -> impl Iterator<Item = &Syntax> {
        self.0.values().filter_map(|source| source.syntax.as_ref())
    }

    /// Adds a file that is not read from the disk.
    pub fn insert(&mut self, path: &Utf8Path, text: &str) {
        self.0.insert(path.to_owned(), Source::new(path, text));
    }

    /// Whether `file` has a source that is no longer as it was measured.
    pub fn has_changed(&self, file: &MeasuredFile) -> bool {
        self.get(&file.path).is_some() && self.of(file).is_none()
    }

    pub fn iter(&self) -> impl Iterator<Item = (&Utf8PathBuf, &Source)> {
        self.0.iter()
    }
}

impl Source {
    /// The words that its product code may be looking for in an input.
    pub fn words(&self) -> Vec<Word> {
        let Some(syntax) = &self.syntax else { return Vec::new() };
        words(&self.text).into_iter().filter(|word| !syntax.is_test_code(word.at)).collect()
    }

    fn new(path: &Utf8Path, text: &str) -> Self {
        let is_rust = is_rust(path);
        let (digest, text) = (source_digest(text), Text::new(text));
        let syntax = if is_rust { Syntax::parse(&text) } else { None };
        Self { excluded: marked_lines(&text, is_rust), syntax, text, digest }
    }
}

/// Whether the file's name is one that Rust source has, `include!`d or not.
pub fn is_rust(path: &Utf8Path) -> bool {
    matches!(path.extension(), Some("rs" | "inc" | "in"))
}

/// Whether a line has more than brackets or a comment, in whatever language.
pub fn may_be_code(line: &str) -> bool {
    line.contains(char::is_alphanumeric) && !line.trim_start().starts_with("//")
}

/// The text of a source file inside the root.
pub fn read(project: &Project, path: &Utf8Path) -> Option<String> {
    let real = project
        .inside(path)
        .filter(|real| real.metadata().is_ok_and(|metadata| metadata.len() <= MAX_SOURCE_BYTES))?;
    std::fs::read_to_string(real).ok()
}

/// The same for a checkout with either line ending.
pub fn source_digest(text: &str) -> String {
    digest(text.replace("\r\n", "\n").as_bytes())
}

/// The files whose source is no longer what was measured.
pub fn changed<'a>(
    project: &Project,
    files: Vec<(&'a Utf8Path, Option<&String>)>,
) -> Vec<&'a Utf8Path> {
    let differs = |(path, digest): &(&Utf8Path, Option<&String>)| {
        digest.is_some_and(|digest| {
            read(project, path).is_none_or(|text| source_digest(&text) != *digest)
        })
    };
    files.into_par_iter().filter(differs).map(|(path, _)| path).collect()
}
