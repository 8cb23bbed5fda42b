//! Which mutants to make, and where the copy gets a switch or a count.

mod in_compiler;
mod skips;

use std::collections::{BTreeSet, HashMap};
use std::ops::RangeInclusive;
use std::sync::LazyLock;

use anyhow::{Result, bail};
use camino::{Utf8Path, Utf8PathBuf};
use cargo_metadata::Metadata;
use rayon::prelude::*;
use regex::Regex;

use crate::model::run::{MeasuredFile, RegionId, Regions, Run, Shard};
use crate::model::span::{Span, Text};
use crate::support::units::{count, name_some};
use crate::syntax::mutations::{Body, Entry, Loop, Mutation, Mutations};
use crate::syntax::{Syntax, is_generated};
use crate::workspace::project::Project;
use crate::workspace::sources::{self, source_digest};
use skips::Skips;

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
    /// More mutants, in code that only the compiler runs. They cannot be tried, and so are not built.
    pub in_compiler: Vec<PlannedMutant>,
    pub of_proc_macros: Regions,
    /// How many a comment dismisses.
    pub dismissed: u64,
    /// How many the project keeps from cargo-mutants.
    pub skipped: u64,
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
    Entry(Entry),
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

/// A function, or a closure outside any function, as coverage knows it.
struct Owner {
    name: String,
    span: Span,
    entry: Entry,
}

impl Plan {
    pub fn new(
        project: &Project,
        metadata: &Metadata,
        run: &Run,
        focus: Focus,
        shard: Option<Shard>,
    ) -> Result<Self> {
        let parsed: Vec<_> =
            run.files.par_iter().map(|file| parse(project, file)).collect::<Result<_>>()?;
        let skips = Skips::read(project, metadata)?;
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
            plan.add_file(run, measured, file, found, &skips)?;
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
        plan.of_proc_macros = in_compiler::of_proc_macros(project, metadata, run);
        let of_compiler = in_compiler::regions(metadata, run, &plan.of_proc_macros);
        plan.in_compiler = plan
            .mutants
            .extract_if(.., |mutant| of_compiler.contains(mutant.entry_region))
            .collect();
        plan.notes.extend(plan.note_on_compiler());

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

    /// What to say of [`Self::in_compiler`], if there are any. It is among the notes too.
    pub fn note_on_compiler(&self) -> Option<String> {
        let files: BTreeSet<_> =
            self.in_compiler.iter().map(|mutant| self.file_of(mutant).path.to_string()).collect();
        (!files.is_empty()).then(|| {
            format!(
                "{} cannot be tried, in code that only the compiler runs, as a proc macro: {}. Only a unit test that calls that code can catch them.",
                count(self.in_compiler.len() as u64, "mutant"),
                name_some(&Vec::from_iter(files))
            )
        })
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
        skips: &Skips,
    ) -> Result<()> {
        let Mutations { mutations, loops, bodies, mut conditional, opt_outs } = found;
        // The compiler gives no region to code that a `cfg` has turned off.
        conditional.retain(|span| run.regions_in(measured, *span).is_empty());
        let owner_of = |span: Span| {
            let is_off = conditional.iter().any(|off| off.contains(span.start));
            let body = bodies.iter().rfind(|body| body.span.contains(span.start))?;
            if is_off || file.syntax.is_test_code(span.start) {
                return None;
            }
            Owner::of(body, &file.syntax, run, measured)
        };
        for counted in loops {
            if let Some(owner) = owner_of(counted.whole) {
                self.add_site(&owner, SiteKind::Loop(counted));
            }
        }
        let skips = skips.in_file(&file.path, &file.text, &opt_outs)?;
        let mut entries = HashMap::new();
        for mutation in mutations {
            let Some(owner) = owner_of(mutation.span) else { continue };
            if measured.excluded.range(mutation.lines.clone()).next().is_some() {
                continue;
            }
            if skips.has(&mutation) {
                self.skipped += 1;
                continue;
            }
            if is_dismissed(&file.text, &mutation) {
                self.dismissed += 1;
                continue;
            }
            let entry = *entries
                .entry(owner.span)
                .or_insert_with(|| self.add_site(&owner, SiteKind::Entry(owner.entry)));
            let site = self.add_site(&owner, SiteKind::Mutant(mutation));
            let entry_region = run.regions_in(measured, owner.span).start;
            self.mutants.push(PlannedMutant { site, entry, entry_region, function: owner.name });
        }
        self.files.push(file);
        Ok(())
    }

    /// To the file that is about to be added.
    fn add_site(&mut self, owner: &Owner, kind: SiteKind) -> SiteId {
        self.sites.push(Site { file: self.files.len(), function: owner.span, kind });
        self.sites.len() - 1
    }
}

impl Owner {
    /// `None` if the run has no counts for it.
    fn of(body: &Body, syntax: &Syntax, run: &Run, measured: &MeasuredFile) -> Option<Self> {
        let Body { span, entry, .. } = *body;
        if let Some(name) = &body.closure_of {
            let has_data = !run.regions_in(measured, span).is_empty();
            return has_data.then(|| Self { name: name.clone(), span, entry });
        }
        let function = &syntax.functions[syntax.function_at(span.start)?];
        let has_data = run.has_data(measured, function.span, function.body);
        has_data.then(|| Self { name: function.title(), span: function.span, entry })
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
