//! The HTML report: one page, and data files that it loads as it needs them.
//!
//! A page on `file://` may not fetch, so each data file is a script that calls `goldcov(name, data)`.
//! The page puts all of the data into text nodes. Its shapes are in `web/src/types.d.ts`.

mod file;
mod lists;
mod pending;
mod test_pages;

use anyhow::Result;
use camino::Utf8Path;
use rayon::prelude::*;
use serde::Serialize;
use serde_json::{Value, json};

use super::delta::{self, Section};
use super::doc::{Labelled, Line, Style};
use super::gaps::{self, COPY_LABEL, GapDetails, REACHED_BY_LABEL};
use super::verdict::verdict;
use super::{golden_edits, left_out, mutants, notices};
use crate::model::report::{EditGroup, FileRow, Gap, Mutant, MutantOutcome, Report, Tally};
use crate::model::run::{Regions, Run};
use crate::support::redact;
use crate::support::ui::invocation;
use crate::support::units::Percent;
use crate::workspace::sources::Sources;
pub use pending::Pending;

pub const INDEX: &str = "html/index.html";
const TOP_GAPS: usize = 5;

macro_rules! asset {
    ($($name:literal),*) => { concat!($(include_str!(concat!("../../../web/src/", $name))),*) };
}

const ASSETS: [(&str, &str); 3] = [
    (INDEX, asset!("index.html")),
    ("html/app.css", asset!("app.css")),
    (
        "html/app.js",
        asset!(
            "dom.js",
            "address.js",
            "help.js",
            "table.js",
            "treemap.js",
            "code.js",
            "gaps.js",
            "overview.js",
            "panel.js",
            "source.js",
            "fixture.js",
            "delta.js",
            "mutants.js",
            "suggestions.js",
            "main.js"
        ),
    ),
];

/// A file's bytes, or why it cannot be shown.
pub type FileContent = Result<Vec<u8>, &'static str>;

/// Takes a path below the reports folder, and its content.
type WriteFile<'a> = &'a (dyn Fn(&str, &[u8]) -> Result<()> + Sync);

/// What the report shows.
pub struct Site<'a> {
    pub title: &'a str,
    pub run: &'a Run,
    pub report: &'a Report,
    pub sources: &'a Sources,
    pub pending: &'a Pending<'a>,
    /// Reads a fixture or golden of at most so many bytes.
    pub read: &'a (dyn Fn(&Utf8Path, u64) -> FileContent + Sync),
    pub write: WriteFile<'a>,
}

/// The site, with what several of its parts need.
struct Writer<'a> {
    site: &'a Site<'a>,
    golden: Regions,
    run_once: Regions,
}

impl Site<'_> {
    pub fn write(&self) -> Result<()> {
        ASSETS.iter().try_for_each(|(name, content)| (self.write)(name, content.as_bytes()))?;
        let writer =
            Writer { site: self, golden: self.run.golden(), run_once: self.run.run_once() };
        let parts: [&(dyn Fn() -> Result<()> + Sync); 7] = [
            &|| self.pending.write(self.write),
            &|| writer.summary(),
            &|| writer.lists(),
            &|| writer.files(),
            &|| writer.tests(),
            &|| writer.delta(),
            &|| writer.mutants(),
        ];
        parts.par_iter().try_for_each(|part| part())
    }
}

fn write_data(write: WriteFile, name: &str, data: &impl Serialize) -> Result<()> {
    let mut script = format!("goldcov({name:?},").into_bytes();
    redact::write_json(&mut script, data)?;
    script.extend(b");\n");
    write(&format!("html/data/{name}.js"), &script)
}

impl Writer<'_> {
    fn data(&self, name: &str, data: &impl Serialize) -> Result<()> {
        write_data(self.site.write, name, data)
    }

    fn summary(&self) -> Result<()> {
        let Site { report, title, .. } = self.site;
        let top: Vec<_> =
            report.worthwhile_gaps().take(TOP_GAPS).map(|gap| self.brief_gap(gap)).collect();
        let changes = if report.dirty { ", with changes" } else { "" };
        let verdict = report.delta.as_ref().map(|change| words(&verdict(report, change)));
        let unmeasured =
            left_out::pieces(report).into_iter().map(|line| self.without_dead_links(line));
        let file = |row: &FileRow| json!([row.file, tally(row.lines), row.regions.map(tally)]);
        self.data(
            "summary",
            &json!({
                "title": title,
                "commit": report.commit.as_ref().map(|commit| format!("{commit:.8}{changes}")),
                "headline": words(&notices::headline(report)),
                "alerts": all_words(notices::alerts(report)),
                "caveats": notices::caveats(report),
                "notes": notices::remarks(report),
                "unmeasured": all_words(unmeasured),
                "invocation": invocation(),
                "testFiles": test_pages::number_of_files(self.site.run),
                "lines": tally(report.totals.lines),
                "regions": report.totals.regions.map(tally),
                "attributed": report.tests.total > 0,
                "anyGolden": report.tests.golden > 0,
                "gapCount": report.gaps.len(),
                "topGaps": top,
                "verdict": verdict,
                "mutants": report.verify.as_ref().map(|verification| words(&mutants::headline(verification))),
                "files": report.files.iter().map(file).collect::<Vec<_>>(),
                "folders": lists::folders(report),
            }),
        )
    }

    fn delta(&self) -> Result<()> {
        let report = self.site.report;
        let Some(change) = &report.delta else { return Ok(()) };

        let group = |group: &EditGroup| {
            json!({
                "change": group.change,
                "head": words(&golden_edits::head(group)),
                "details": details(golden_edits::edits(group, usize::MAX)),
                "goldens": group.goldens,
                "diff": group.diff,
            })
        };
        let section = |section: Section| {
            (
                section.title(),
                all_words(
                    section.lines(change).into_iter().map(|line| self.without_dead_links(line)),
                ),
                all_words(section.remark(change)),
            )
        };
        let remarks = delta::withheld(change)
            .into_iter()
            .chain(delta::uncounted_in_base(change))
            .chain(delta::unchanged_goldens(report, change));
        self.data(
            "delta",
            &json!({
                "total": words(&delta::total(report, change)),
                "remarks": all_words(remarks),
                "files": lists::changed_files(change),
                "gaps": change.gaps.iter().map(|gap| self.brief_gap(gap)).collect::<Vec<_>>(),
                "sections": Section::ALL.map(section),
                "goldens": change.goldens.iter().map(group).collect::<Vec<_>>(),
            }),
        )
    }

    fn mutants(&self) -> Result<()> {
        let Some(verification) = &self.site.report.verify else { return Ok(()) };
        let missed: Vec<_> = verification.with(MutantOutcome::Missed).map(missed_mutant).collect();
        self.data(
            "mutants",
            &json!({ "about": notices::MUTANT_DEFINITION, "notes": verification.notes, "missed": missed }),
        )?;
        self.mutant_list(verification)
    }

    /// Only a file with coverage data has a page to link to.
    fn without_dead_links(&self, mut line: Line) -> Line {
        for (style, _) in &mut line.0 {
            if matches!(style, Style::Place(file, ..) if self.site.run.file(file).is_none()) {
                *style = Style::Name;
            }
        }
        line
    }

    /// A gap, as a list shows it.
    fn brief_gap(&self, gap: &Gap) -> Value {
        self.gap(gap, GapDetails::of(self.site.report, gap))
    }

    /// The page shows the candidates itself, as links.
    fn gap(&self, gap: &Gap, shown: GapDetails) -> Value {
        let label = if shown.copy.is_some() { COPY_LABEL } else { REACHED_BY_LABEL };
        let shown = GapDetails { copy: None, golden_tests: None, ..shown }.labelled();
        let tests = gap.candidates.iter().filter_map(|name| self.site.run.test(name));
        let candidates: Vec<_> = tests
            .map(|test| (&test.label, test.fixture.as_ref().map(|fixture| &fixture.input.path)))
            .collect();
        json!({
            "key": pending::gap_key(gap),
            "line": gap.line,
            "endLine": gap.end_line,
            "guardLine": gap.guard_line,
            "reach": gaps::class_phrase(gap.class(), 1),
            "head": words(&gaps::head(self.site.report, gap)),
            "details": details(shown),
            "candidatesLabel": label,
            "candidates": candidates,
        })
    }
}

fn missed_mutant(mutant: &Mutant) -> Value {
    json!({
        "line": mutant.line,
        "head": words(&mutants::title(mutant)),
        "details": details(mutants::details(mutant)),
        "diff": mutants::diff(mutant),
    })
}

/// The counts, and the shares as every other output writes them.
fn tally(tally: Tally) -> Value {
    json!([
        tally.total,
        tally.covered,
        tally.golden,
        Percent(tally.covered, tally.total).to_string(),
        Percent(tally.golden, tally.total).to_string()
    ])
}

fn words(line: &Line) -> Value {
    let piece = |(style, text): &(Style, String)| match style {
        Style::Plain | Style::Dim => json!(["plain", text]),
        Style::Strong => json!(["strong", text]),
        Style::Alarm => json!(["alarm", text]),
        Style::Name | Style::Code => json!(["code", text]),
        Style::Place(file, line, _) => json!(["place", text, file, line]),
    };
    line.0.iter().map(piece).collect()
}

fn all_words(lines: impl IntoIterator<Item = Line>) -> Value {
    lines.into_iter().map(|line| words(&line)).collect()
}

fn details(details: impl IntoIterator<Item = Labelled>) -> Value {
    details.into_iter().map(|(label, line)| json!([label, words(&line)])).collect()
}

/// `{ "text": … }`, or `{ "note": … }` for what cannot be shown.
fn shown(content: FileContent) -> Value {
    match content.and_then(|bytes| {
        String::from_utf8(bytes)
            .ok()
            .filter(|text| !text.contains('\0'))
            .ok_or("It is binary, so it is not shown.")
    }) {
        Ok(text) => json!({ "text": redact::text(&text) }),
        Err(note) => json!({ "note": note }),
    }
}
