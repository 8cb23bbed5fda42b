//! The data of each source file's page.

use std::collections::{BTreeMap, HashMap};

use anyhow::Result;
use camino::Utf8Path;
use rayon::prelude::*;
use serde::Serialize;
use serde_json::{Value, json};

use super::{Writer, missed_mutant, shown, words};
use crate::model::report::{Gap, Mutant, MutantOutcome, Reach, Report};
use crate::model::run::{MeasuredFile, RegionId};
use crate::model::span::{Pos, Text};
use crate::output::delta::Section;
use crate::output::gaps::GapDetails;
use crate::support::ui::{invocation, shell_word};

/// A browser is slow to lay out more.
const MAX_SHOWN_BYTES: usize = 2 << 20;
/// Of a candidate's input, beside its gap.
const PREVIEW_BYTES: u64 = 1000;

/// 0 for uncovered, 1 for covered and 2 for golden.
type State = u8;

#[derive(Serialize)]
struct Page<'a> {
    source: &'a str,
    /// Start and end in UTF-16 units of the source, count and state.
    regions: Vec<(usize, usize, u64, State)>,
    /// Number, count, state, and the indices of the regions that decide those.
    lines: Vec<(u32, u64, State, Vec<RegionId>)>,
    gaps: Vec<Value>,
    /// By test.
    inputs: BTreeMap<&'a str, Value>,
    /// Those that were missed.
    mutants: Vec<Value>,
    /// The last of a line wins.
    marks: Vec<Mark>,
}

/// A line that the delta has something to say about, or that has a missed mutant: its number, its label, and the
/// sentence that explains it.
type Mark = (u32, &'static str, Option<Value>);

/// What the report says about one file.
#[derive(Default)]
struct Remarks<'a> {
    gaps: Vec<&'a Gap>,
    missed: Vec<&'a Mutant>,
    marks: Vec<Mark>,
}

impl<'a> Writer<'a> {
    pub(super) fn files(&self) -> Result<()> {
        let (files, mut by_file) = (&self.site.run.files, remarks_by_file(self.site.report));
        let remarks: Vec<_> = files
            .iter()
            .map(|file| by_file.remove(file.path.as_path()).unwrap_or_default())
            .collect();
        files.par_iter().zip(remarks).enumerate().try_for_each(|(index, (file, remarks))| {
            let name = format!("file-{index}");
            match self.source(file) {
                Ok(text) => self.data(&name, &self.page(file, text, remarks)),
                Err(note) => {
                    let mut missed: Vec<_> =
                        remarks.gaps.iter().map(|gap| (gap.line, gap.end_line)).collect();
                    missed.sort_unstable();
                    self.data(&name, &json!({ "note": note, "missed": missed }))
                }
            }
        })
    }

    /// The text of `file`, or why it is not shown.
    fn source(&self, file: &MeasuredFile) -> Result<&'a Text, &'static str> {
        let sources = self.site.sources;
        match sources.of(file) {
            Some(source) if source.text.as_str().len() <= MAX_SHOWN_BYTES => Ok(&source.text),
            Some(_) => Err("The source is larger than 2 MiB, so it is not shown."),
            None if sources.has_changed(file) => {
                Err("The source has changed since the run, so it is not shown.")
            }
            None if self.site.run.secret_files.contains(&file.path) => {
                Err("The source holds a declared secret, so it is not shown.")
            }
            None => {
                Err("The source is missing, outside the root, or not text, so it is not shown.")
            }
        }
    }

    fn page(&self, file: &MeasuredFile, text: &'a Text, remarks: Remarks) -> Page<'a> {
        let Remarks { mut gaps, missed, marks } = remarks;
        let (run, source) = (self.site.run, text.as_str());
        let state = |count: u64, golden: bool| State::from(count > 0) + State::from(golden);
        // After each wide character: its end, and how many more bytes than UTF-16 units came before.
        let wide =
            source.char_indices().filter(|(_, c)| !c.is_ascii()).scan(0, |excess, (at, c)| {
                *excess += c.len_utf8() - c.len_utf16();
                Some((at + c.len_utf8(), *excess))
            });
        let wide: Vec<_> = if source.is_ascii() { Vec::new() } else { wide.collect() };
        let units = |pos: Pos| {
            let offset = text.offset(pos);
            offset
                - wide[..wide.partition_point(|(end, _)| *end <= offset)]
                    .last()
                    .map_or(0, |(_, excess)| *excess)
        };
        let regions = file.regions.clone().zip(run.regions_of(file)).map(|(id, region)| {
            (
                units(region.span.start),
                units(region.span.end),
                region.count,
                state(region.count, self.golden.contains(id)),
            )
        });
        let lines = run.lines(file).into_iter().map(|line| {
            (
                line.number,
                line.count,
                state(line.count, line.is_in(&self.golden)),
                line.regions().map(|id| id - file.regions.start).collect(),
            )
        });

        gaps.sort_by_key(|gap| (gap.line, gap.column));
        let mut inputs = BTreeMap::new();
        for test in gaps.iter().flat_map(|gap| &gap.candidates).filter_map(|name| run.test(name)) {
            if let Some(fixture) = &test.fixture {
                inputs
                    .entry(test.label.as_str())
                    .or_insert_with(|| shown(self.input(fixture, PREVIEW_BYTES)));
            }
        }
        Page {
            source,
            mutants: missed.into_iter().map(missed_mutant).collect(),
            regions: regions.collect(),
            lines: lines.collect(),
            gaps: gaps.into_iter().map(|gap| self.full_gap(gap)).collect(),
            inputs,
            marks,
        }
    }

    /// A gap, as it is shown beside its code.
    fn full_gap(&self, gap: &Gap) -> Value {
        let mut value =
            self.gap(gap, GapDetails { code: None, ..GapDetails::of(self.site.report, gap) });
        let command =
            if !gap.inputs.is_empty() && gap.reach == Reach::Input { "suggest" } else { "gaps" };
        let place = shell_word(&format!("{}:{}", gap.file, gap.line));
        value["command"] = format!("{} {command} {place}", invocation()).into();
        value
    }
}

fn remarks_by_file(report: &Report) -> HashMap<&Utf8Path, Remarks<'_>> {
    let mut by_file = HashMap::<&Utf8Path, Remarks>::new();
    for gap in &report.gaps {
        by_file.entry(&gap.file).or_default().gaps.push(gap);
    }
    if let Some(delta) = &report.delta {
        for file in &delta.files {
            let lines = file.changed.iter().flat_map(|&(first, last)| first..=last);
            by_file
                .entry(&file.file)
                .or_default()
                .marks
                .extend(lines.map(|line| (line, "new", None)));
        }
        for (lines, section, label) in [
            (&delta.lost, Section::Lost, "lost"),
            (&delta.gained, Section::Gained, "gained"),
            (&delta.no_longer_golden, Section::NoLongerGolden, "no golden"),
        ] {
            for each in lines {
                let mark = (each.line, label, Some(words(&section.sentence(each, delta))));
                by_file.entry(&each.file).or_default().marks.push(mark);
            }
        }
    }
    for mutant in
        report.verify.iter().flat_map(|verification| verification.with(MutantOutcome::Missed))
    {
        let remarks = by_file.entry(&mutant.file).or_default();
        remarks.missed.push(mutant);
        remarks.marks.push((mutant.line, "mutant", None));
    }
    by_file
}
