//! The mutants that a project has told cargo-mutants to leave out. Some are there because they do harm.

use std::collections::HashSet;

use anyhow::{Context, Result};
use camino::{Utf8Path, Utf8PathBuf};
use cargo_metadata::Metadata;
use globset::{GlobBuilder, GlobSet};
use regex::{Regex, RegexSet};
use serde::Deserialize;

use crate::model::span::{Pos, Span, Text};
use crate::syntax::mutations::opt_outs::{NamedFunction, OptOuts};
use crate::syntax::mutations::{Form, Mutation, MutationKind, Mutations};
use crate::workspace::project::Project;
use crate::workspace::{roles, sources};

const SETTINGS_FILE: &str = ".cargo/mutants.toml";

/// The keys of that file that choose mutants.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Settings {
    examine_globs: Vec<String>,
    exclude_globs: Vec<String>,
    examine_re: Vec<String>,
    exclude_re: Vec<String>,
    skip_calls: Vec<String>,
}

pub struct Skips {
    /// If there are none, every file is examined.
    examined_files: GlobSet,
    excluded_files: GlobSet,
    /// If there are none, every name is examined.
    examined_names: RegexSet,
    excluded_names: Vec<Regex>,
    calls: HashSet<String>,
    /// The files that are modules of skipped code.
    modules: HashSet<Utf8PathBuf>,
}

/// The same, for one file.
pub struct FileSkips<'a> {
    all: &'a Skips,
    path: &'a Utf8Path,
    text: &'a Text,
    functions: &'a [NamedFunction],
    is_whole_file: bool,
    spans: Vec<Span>,
    /// Each with the code that it holds for.
    patterns: Vec<(Span, Regex)>,
}

impl Skips {
    pub fn read(project: &Project, metadata: &Metadata) -> Result<Self> {
        let read = || {
            let bytes = goldcov::tool::read_if_present(project.root.join(SETTINGS_FILE).as_ref())?;
            let settings: Settings = toml::from_slice(&bytes.unwrap_or_default())?;
            let excluded_names = settings.exclude_re.iter().map(|pattern| Regex::new(pattern));
            anyhow::Ok(Self {
                examined_files: glob_set(&settings.examine_globs)?,
                excluded_files: glob_set(&settings.exclude_globs)?,
                examined_names: RegexSet::new(&settings.examine_re)?,
                excluded_names: excluded_names.collect::<Result<_, _>>()?,
                calls: settings.skip_calls.into_iter().collect(),
                modules: skipped_modules(project, metadata),
            })
        };
        read()
            .with_context(|| format!("cannot read {SETTINGS_FILE}, which says what not to mutate"))
    }

    pub fn in_file<'a>(
        &'a self,
        path: &'a Utf8Path,
        text: &'a Text,
        opt_outs: &'a OptOuts,
    ) -> Result<FileSkips<'a>> {
        let everywhere = Span::lines(1, u32::MAX);
        let mut patterns: Vec<_> =
            self.excluded_names.iter().map(|pattern| (everywhere, pattern.clone())).collect();
        for (span, pattern) in &opt_outs.patterns {
            let pattern = Regex::new(pattern).with_context(|| {
                format!("cannot read the `mutants::exclude_re` at {path}:{}", span.start.line)
            })?;
            patterns.push((*span, pattern));
        }
        let calls = opt_outs.calls.iter().filter(|(_, name)| self.calls.contains(name));
        let is_examined = self.examined_files.is_empty() || self.examined_files.is_match(path);
        Ok(FileSkips {
            all: self,
            path,
            text,
            functions: &opt_outs.functions,
            is_whole_file: !is_examined
                || self.excluded_files.is_match(path)
                || self.modules.contains(path),
            spans: calls.map(|(span, _)| *span).chain(opt_outs.skipped.iter().copied()).collect(),
            patterns,
        })
    }
}

impl FileSkips<'_> {
    pub fn has(&self, mutation: &Mutation) -> bool {
        let at = mutation.span.start;
        if self.is_whole_file || self.spans.iter().any(|span| span.contains(at)) {
            return true;
        }
        let function = self.functions.iter().rfind(|function| function.span.contains(at));
        let names = self.names(mutation, function);
        let examined = &self.all.examined_names;
        if !examined.is_empty() && !names.iter().any(|name| examined.is_match(name)) {
            return true;
        }
        let mut patterns = self.patterns.iter().filter(|(span, _)| span.contains(at));
        patterns.any(|(_, pattern)| {
            let is_by_function = || {
                !is_known_to_cargo_mutants(mutation)
                    && function.is_some_and(|function| self.excludes_by_name(pattern, function))
            };
            names.iter().any(|name| pattern.is_match(name)) || is_by_function()
        })
    }

    /// What `cargo mutants --list` would call it.
    fn names(&self, mutation: &Mutation, function: Option<&NamedFunction>) -> Vec<String> {
        let original = self.text.on_one_line(mutation.span);
        let replacement = &mutation.replacement;
        let edit = match (&mutation.form, function) {
            (Form::Returned { value, .. }, Some(function)) => {
                let is_listed = function.values.contains(value);
                let values = function.values.iter().filter(|each| !is_listed || *each == value);
                let name = |value: &String| self.body_name(function, &function.path, value);
                return values.map(name).collect();
            }
            _ if !is_known_to_cargo_mutants(mutation) => "replace _ with _".to_owned(),
            (Form::Unmatched { pattern, .. }, _) => {
                format!("delete match arm {}", self.text.on_one_line(*pattern))
            }
            (Form::Connective { is_and: true, .. }, _) => "replace && with ||".to_owned(),
            (Form::Connective { is_and: false, .. }, _) => "replace || with &&".to_owned(),
            _ if replacement.is_empty() => format!("delete {original}"),
            _ => format!("replace {original} with {replacement}"),
        };
        let within = function.map(|function| format!(" in {}", function.path)).unwrap_or_default();
        vec![format!("{}{edit}{within}", self.place(mutation.span.start))]
    }

    /// Whether the pattern keeps the function's body from being replaced, and not that of any function.
    /// That may be the only mutant that cargo-mutants has there, so it is how a project skips the function.
    fn excludes_by_name(&self, pattern: &Regex, function: &NamedFunction) -> bool {
        function.values.iter().any(|value| {
            pattern.is_match(&self.body_name(function, &function.path, value))
                && !pattern.is_match(&self.body_name(function, "_", value))
        })
    }

    fn body_name(&self, function: &NamedFunction, path: &str, value: &str) -> String {
        let place = self.place(function.first_statement);
        format!("{place}replace {path}{} with {value}", function.return_type)
    }

    fn place(&self, at: Pos) -> String {
        format!("{}:{}:{}: ", self.path, at.line, at.column)
    }
}

/// Whether cargo-mutants makes mutants of its kind too, and so has a name for it.
fn is_known_to_cargo_mutants(mutation: &Mutation) -> bool {
    use MutationKind::*;
    matches!(mutation.kind, Body | Boundary | Negation | Logic | Arithmetic | Arm)
}

/// A glob with a `/` is for the whole path, and any other for the name of a file or folder.
fn glob_set(globs: &[String]) -> Result<GlobSet> {
    let mut set = GlobSet::builder();
    for glob in globs {
        let start = if glob.contains('/') { "" } else { "**/" };
        for end in ["", "/**"] {
            let whole = format!("{start}{}{end}", glob.trim_end_matches('/'));
            set.add(GlobBuilder::new(&whole).literal_separator(true).build()?);
        }
    }
    Ok(set.build()?)
}

/// The files that a `mod` in skipped code brings in, with their own modules.
fn skipped_modules(project: &Project, metadata: &Metadata) -> HashSet<Utf8PathBuf> {
    let skipped_in = |path: &Utf8Path| {
        let code = sources::read(project, path).filter(|code| code.contains("mutants"))?;
        Some(Mutations::of(&Text::new(&code))?.opt_outs.skipped)
    };
    let targets = metadata.packages.iter().flat_map(|package| &package.targets);
    let roots: Vec<_> = targets.map(|target| project.relative(&target.src_path)).collect();
    roles::modules_below(project, &roots, |path| skipped_in(path).unwrap_or_default())
}
