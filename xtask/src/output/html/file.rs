//! The data of each source file's page.

use std::collections::HashMap;

use anyhow::Result;
use camino::Utf8Path;
use rayon::prelude::*;
use serde::Serialize;
use serde_json::{Value, json};

use super::{Writer, missed_mutant, shown};
use crate::model::report::{Delta, Gap, MutantOutcome, Reach};
use crate::model::run::{MeasuredFile, RegionId};
use crate::model::span::{Pos, Text};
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
    inputs: std::collections::BTreeMap<usize, Value>,
    /// Those that were missed.
    mutants: Vec<Value>,
    /// Each line that the delta has something to say about, or that has a missed mutant. The last mark wins.
    marks: Vec<(u32, &'static str)>,
}

impl Writer<'_> {
    pub(super) fn files(&self) -> Result<()> {
        let report = self.site.report;
        let mut gaps = HashMap::<&Utf8Path, Vec<&Gap>>::new();
        for gap in &report.gaps {
            gaps.entry(&gap.file).or_default().push(gap);
        }
        let marks = report.delta.as_ref().map(marks_by_file).unwrap_or_default();
        self.site.run.files.par_iter().enumerate().try_for_each(|(index, file)| {
            let (name, path) = (format!("file-{index}"), file.path.as_path());
            let gaps = gaps.get(path).cloned().unwrap_or_default();
            match self.source(file) {
                Ok(text) => self.data(
                    &name,
                    &self.page(file, text, gaps, marks.get(path).cloned().unwrap_or_default()),
                ),
                Err(note) => {
                    let mut missed: Vec<_> =
                        gaps.iter().map(|gap| (gap.line, gap.end_line)).collect();
                    missed.sort_unstable();
                    self.data(&name, &json!({ "note": note, "missed": missed }))
                }
            }
        })
    }

    /// The text of `file`, or why it is not shown.
    fn source(&self, file: &MeasuredFile) -> Result<&Text, &'static str> {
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

    fn page<'a>(
        &self,
        file: &MeasuredFile,
        text: &'a Text,
        mut gaps: Vec<&Gap>,
        mut marks: Vec<(u32, &'static str)>,
    ) -> Page<'a> {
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
        let mut inputs = std::collections::BTreeMap::new();
        for index in
            gaps.iter().flat_map(|gap| &gap.candidates).filter_map(|name| self.test_index(name))
        {
            if let Some(fixture) = &run.tests[index].fixture {
                inputs.entry(index).or_insert_with(|| shown(self.input(fixture, PREVIEW_BYTES)));
            }
        }
        let missed = self
            .site
            .report
            .verify
            .iter()
            .flat_map(|verification| verification.with(MutantOutcome::Missed));
        let missed: Vec<_> = missed.filter(|mutant| mutant.file == file.path).collect();
        marks.extend(missed.iter().map(|mutant| (mutant.line, "mutant")));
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
        let is_same = |other: &Gap| {
            (&other.file, other.line, other.column) == (&gap.file, gap.line, gap.column)
        };
        let suggestion =
            self.site.suggestions.iter().find(|suggestion| suggestion.gaps.iter().any(is_same));
        let place = shell_word(&format!("{}:{}", gap.file, gap.line));
        let command = match suggestion {
            Some(suggestion) => format!("review {}", shell_word(suggestion.fixture.as_str())),
            None if !gap.inputs.is_empty() && gap.reach == Reach::Input => {
                format!("suggest {place}")
            }
            None => format!("gaps {place}"),
        };
        value["command"] = format!("{} {command}", invocation()).into();
        let text = |content: &crate::model::report::Content| shown(Ok(content.0.clone()));
        value["suggestion"] = suggestion
            .map(|found| json!({ "input": text(&found.input), "output": text(&found.output) }))
            .into();
        value
    }
}

fn marks_by_file(delta: &Delta) -> HashMap<&Utf8Path, Vec<(u32, &'static str)>> {
    let mut marks = HashMap::<&Utf8Path, Vec<_>>::new();
    for file in &delta.files {
        let lines = file.changed.iter().flat_map(|&(first, last)| first..=last);
        marks.entry(&file.file).or_default().extend(lines.map(|line| (line, "new")));
    }
    for (lines, mark) in
        [(&delta.lost, "lost"), (&delta.gained, "gained"), (&delta.no_longer_golden, "unpinned")]
    {
        for each in lines {
            marks.entry(&each.file).or_default().push((each.line, mark));
        }
    }
    marks
}
