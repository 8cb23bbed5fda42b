//! `goldcov.toml`.

use std::collections::HashSet;
use std::io::ErrorKind;
use std::time::Duration;

use anyhow::{Context, Result, anyhow, bail};
use camino::Utf8Path;
use globset::{Glob, GlobBuilder, GlobSet};
use goldcov::tool::nearest;
use serde::de::Error;
use serde::{Deserialize, Deserializer};

pub const FILE_NAME: &str = "goldcov.toml";
const MAX_BYTES: u64 = 1 << 20;

#[derive(Deserialize, Clone)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct Config {
    /// Source files that do not count.
    #[serde(deserialize_with = "path_globs")]
    pub exclude: Globs,
    /// Tests that compare against a golden by some means that goldcov cannot see.
    #[serde(deserialize_with = "name_globs")]
    pub golden_tests: Globs,
    /// Tests that must not run beside any other.
    #[serde(deserialize_with = "name_globs")]
    pub serial_tests: Globs,
    /// Whether inputs and goldens are looked for among the files that tests read.
    pub find_fixtures: bool,
    /// Files that tests read, but that are neither inputs nor goldens.
    #[serde(deserialize_with = "path_globs")]
    pub data_files: Globs,
    /// Files that are goldens, whatever else shows.
    #[serde(deserialize_with = "path_globs")]
    golden_files: Globs,
    /// A shell command that makes the project's tests write their goldens.
    pub update_command: Option<String>,
    /// Folders outside the repository to which tests may write when they run in a copy of it.
    pub writable: Vec<String>,
    /// For each test.
    #[serde(deserialize_with = "goldcov::tool::deserialize_duration")]
    pub timeout: Duration,
    /// A golden larger than this is flagged.
    pub max_golden_bytes: u64,
    /// A test with more goldens than this is flagged.
    pub max_goldens_per_test: usize,
    /// The file as it was read.
    #[serde(skip)]
    pub text: String,
}

/// The globs of one key.
#[derive(Clone, Default)]
pub struct Globs {
    each: Vec<Glob>,
    set: GlobSet,
}

impl Globs {
    fn new(each: Vec<Glob>) -> Result<Self, globset::Error> {
        let mut set = GlobSet::builder();
        for glob in &each {
            set.add(glob.clone());
        }
        Ok(Self { set: set.build()?, each })
    }

    pub fn is_empty(&self) -> bool {
        self.each.is_empty()
    }

    pub fn is_match(&self, name: impl AsRef<std::path::Path>) -> bool {
        self.set.is_match(name)
    }

    /// A note for each glob that matches none of `names`. `key` is what the file calls the globs.
    pub fn unmatched(&self, key: &str, names: &[String]) -> Vec<String> {
        let matched: HashSet<usize> =
            names.iter().flat_map(|name| self.set.matches(name)).collect();
        let mut notes = Vec::new();
        for (_, glob) in self.each.iter().enumerate().filter(|(index, _)| !matched.contains(index))
        {
            let mut note = format!("`{glob}` in `{key}` of {FILE_NAME} matches nothing.");
            if let Some(name) = nearest(glob.glob(), names.iter().map(String::as_str)) {
                note += &format!(" The nearest name is `{name}`.");
            }
            notes.push(note);
        }
        notes
    }
}

impl Default for Config {
    fn default() -> Self {
        Self {
            exclude: Globs::default(),
            golden_tests: Globs::default(),
            serial_tests: Globs::default(),
            find_fixtures: true,
            data_files: Globs::default(),
            golden_files: Glob::new("*.{golden,snap,expect}")
                .and_then(|glob| Globs::new(vec![glob]))
                .expect("valid"),
            update_command: None,
            writable: Vec::new(),
            timeout: Duration::from_secs(300),
            max_golden_bytes: 20 << 10,
            max_goldens_per_test: 3,
            text: String::new(),
        }
    }
}

impl Config {
    /// Reads the root's configuration, which need not exist.
    pub fn load(root: &Utf8Path) -> Result<Self> {
        let path = root.join(FILE_NAME);
        if path.symlink_metadata().is_err_and(|error| error.kind() == ErrorKind::NotFound) {
            return Ok(Self::default());
        }
        let metadata = path.metadata().with_context(|| format!("cannot read {path}"))?;
        if metadata.len() > MAX_BYTES {
            bail!("{path} is larger than the limit of 1 MiB");
        }
        let text = std::fs::read_to_string(&path).with_context(|| format!("cannot read {path}"))?;
        let config: Self = toml::from_str(&text)
            .map_err(|error| anyhow!("{path}: {}", error.to_string().trim_end()))?;
        Ok(Self { text, ..config })
    }

    /// Whether its name shows it to be a golden. insta keeps a binary snapshot's content in `x.snap.png`.
    pub fn is_golden_file(&self, path: &Utf8Path) -> bool {
        self.golden_files.is_match(path)
            || path.extension() != Some("new")
                && path.file_stem().is_some_and(|stem| stem.ends_with(".snap"))
    }

    /// Whether a glob names `path` or a folder above it.
    pub fn excludes(&self, path: &Utf8Path) -> bool {
        path.ancestors().any(|part| self.exclude.is_match(part))
    }
}

fn path_globs<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Globs, D::Error> {
    globs(deserializer, |text| {
        GlobBuilder::new(text.trim_start_matches("./").trim_end_matches('/'))
            .literal_separator(true)
            .build()
    })
}

fn name_globs<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Globs, D::Error> {
    globs(deserializer, Glob::new)
}

fn globs<'de, D: Deserializer<'de>>(
    deserializer: D,
    parse: fn(&str) -> Result<Glob, globset::Error>,
) -> Result<Globs, D::Error> {
    let texts = Vec::<String>::deserialize(deserializer)?;
    let each: Result<Vec<_>, _> = texts.iter().map(|text| parse(text)).collect();
    each.and_then(Globs::new).map_err(D::Error::custom)
}
