//! Which mutants to make, and where the copy gets a switch or a count.

use std::ops::RangeInclusive;
use std::sync::LazyLock;

use anyhow::{Result, bail};
use camino::{Utf8Path, Utf8PathBuf};
use rayon::prelude::*;
use regex::Regex;

use crate::model::run::{MeasuredFile, RegionId, Run, Shard};
use crate::model::span::{Span, Text};
use crate::support::units::name_some;
use crate::syntax::mutations::{Loop, Mutation, Mutations};
use crate::syntax::{FunctionItem, Syntax, is_generated};
use crate::workspace::project::Project;
use crate::workspace::sources::{self, source_digest};

/// An index into [`Plan::sites`], and the number of that site's switch.
pub type SiteId = usize;

/// Whether mutants are wanted on some lines of a file.
pub type Focus<'a> = &'a (dyn Fn(&Utf8Path, &RangeInclusive<u32>) -> bool + Sync);

#[derive(Default)]
pub struct Plan {
    pub files: Vec<PlannedFile>,
    pub sites: Vec<Site>,
    /// By file and place.
    pub mutants: Vec<PlannedMutant>,
    pub dismissed: u64,
    pub notes: Vec<String>,
}

pub struct PlannedFile {
    pub path: Utf8PathBuf,
    pub text: Text,
    pub syntax: Syntax,
}

/// A place where the copy differs from the project.
pub struct Site {
    /// An index into [`Plan::files`].
    pub file: usize,
    /// Of the function that it is in.
    pub function: Span,
    pub kind: SiteKind,
}

pub enum SiteKind {
    Mutant(Mutation),
    /// The start of a function with mutants. A test that is known to run the function must be seen here.
    Entry {
        body: Span,
    },
    /// A loop, whose turns are counted.
    Loop(Loop),
}

pub struct PlannedMutant {
    pub site: SiteId,
    /// The site at the start of its function.
    pub entry: SiteId,
    /// The first region of its function.
    pub entry_region: RegionId,
    pub function: String,
}

impl Plan {
    pub fn new(project: &Project, run: &Run, focus: Focus, shard: Option<Shard>) -> Result<Self> {
        let parsed: Vec<_> =
            run.files.par_iter().map(|file| parse(project, file)).collect::<Result<_>>()?;
        let mut plan = Self::default();
        let (mut unparsed, mut secret) = (Vec::new(), Vec::new());
        for (measured, parsed) in run.files.iter().zip(parsed) {
            let is_wanted = focus(&measured.path, &(1..=u32::MAX));
            let Some((file, mut found)) = parsed else {
                if is_wanted {
                    unparsed.push(measured.path.to_string());
                }
                continue;
            };
            if is_wanted && run.secret_files.contains(&measured.path) {
                secret.push(measured.path.to_string());
                found.mutations.clear();
            }
            found.mutations.retain(|mutation| focus(&file.path, &mutation.lines));
            plan.add_file(run, measured, file, found);
        }
        plan.mutants.sort_by_key(|mutant| {
            (plan.sites[mutant.site].file, mutation_at(&plan.sites, mutant).span.start)
        });
        if let Some(shard) = shard {
            let numbered = (0..).zip(std::mem::take(&mut plan.mutants));
            plan.mutants = numbered
                .filter(|(position, _)| shard.takes(*position))
                .map(|(_, mutant)| mutant)
                .collect();
        }

        let lacks_data = run
            .without_data
            .iter()
            .filter(|each| focus(&each.file, &(each.span.start.line..=each.span.end.line)));
        plan.note_left_out(
            &lacks_data.map(|function| function.name.clone()).collect::<Vec<_>>(),
            "rustc gave no coverage data for it, as when a feature is off",
        );
        plan.note_left_out(&unparsed, "it could not be parsed");
        plan.note_left_out(&secret, "it holds a declared secret");
        Ok(plan)
    }

    pub fn mutation(&self, mutant: &PlannedMutant) -> &Mutation {
        mutation_at(&self.sites, mutant)
    }

    pub fn file_of(&self, mutant: &PlannedMutant) -> &PlannedFile {
        &self.files[self.sites[mutant.site].file]
    }

    fn note_left_out(&mut self, names: &[String], reason: &str) {
        if !names.is_empty() {
            self.notes
                .push(format!("Some code has no mutants, since {reason}: {}.", name_some(names)));
        }
    }

    fn add_file(
        &mut self,
        run: &Run,
        measured: &MeasuredFile,
        file: PlannedFile,
        found: Mutations,
    ) {
        let function_of = |span: Span| {
            let function = &file.syntax.functions[file.syntax.function_at(span.start)?];
            let counts = !file.syntax.is_test_code(span.start)
                && run.has_data(measured, function.span, function.body);
            if counts { Some(function) } else { None }
        };
        for counted in found.loops {
            if let Some(function) = function_of(counted.whole) {
                self.add_site(function, SiteKind::Loop(counted));
            }
        }
        let mut entries = std::collections::HashMap::new();
        for mutation in found.mutations {
            let Some(function) = function_of(mutation.span) else { continue };
            if measured.excluded.range(mutation.lines.clone()).next().is_some() {
                continue;
            }
            if is_dismissed(&file.text, &mutation) {
                self.dismissed += 1;
                continue;
            }
            let body = Span { start: function.body, end: function.span.end };
            let entry = *entries
                .entry(function.span)
                .or_insert_with(|| self.add_site(function, SiteKind::Entry { body }));
            let site = self.add_site(function, SiteKind::Mutant(mutation));
            let entry_region = run.regions_in(measured, function.span).start;
            self.mutants.push(PlannedMutant {
                site,
                entry,
                entry_region,
                function: function.title(),
            });
        }
        self.files.push(file);
    }

    /// To the file that is about to be added.
    fn add_site(&mut self, function: &FunctionItem, kind: SiteKind) -> SiteId {
        self.sites.push(Site { file: self.files.len(), function: function.span, kind });
        self.sites.len() - 1
    }
}

fn mutation_at<'a>(sites: &'a [Site], mutant: &PlannedMutant) -> &'a Mutation {
    match &sites[mutant.site].kind {
        SiteKind::Mutant(mutation) => mutation,
        _ => unreachable!("a mutant's site has its mutation"),
    }
}

/// From the disk, since the run's own copy has stars for its secrets. `None` if it is not Rust that can be parsed.
fn parse(project: &Project, file: &MeasuredFile) -> Result<Option<(PlannedFile, Mutations)>> {
    let Some(code) = sources::read(project, &file.path) else { return Ok(None) };
    if file.digest.as_ref().is_some_and(|digest| *digest != source_digest(&code)) {
        bail!(
            "{} has changed since the tests ran, so its mutants cannot be tried. Run them again",
            file.path
        );
    }
    let text = Text::new(&code);
    let (Some(syntax), Some(mut found)) = (Syntax::parse(&text), Mutations::of(&text)) else {
        return Ok(None);
    };
    if is_generated(&text) {
        found.mutations.clear();
    }
    Ok(Some((PlannedFile { path: file.path.clone(), text, syntax }, found)))
}

/// Whether a comment on its line, or alone on the line above, says that it changes nothing. One with
/// code in backticks is only about the mutants that have such a replacement or drop such code.
fn is_dismissed(text: &Text, mutation: &Mutation) -> bool {
    static COMMENT: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"//\s*goldcov:\s*equivalent\b((?:[\s,]*`[^`]+`)*)").expect("valid")
    });
    let line = *mutation.lines.start();
    let above = text.line(line - 1);
    let above = if above.trim_start().starts_with("//") { above } else { "" };
    let own = match mutation.replacement.as_str() {
        "" => text.slice(mutation.span).trim_matches([' ', '|']),
        replacement => replacement,
    };
    [text.line(line), above].into_iter().filter_map(|line| COMMENT.captures(line)).any(|comment| {
        comment[1].is_empty() || comment[1].split('`').skip(1).step_by(2).any(|named| named == own)
    })
}
