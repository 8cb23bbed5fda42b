//! A streaming reader for LCOV, as `geninfo(1)` describes it and as real tools write it.
//!
//! Lines are counted from `DA` records alone. Totals and branch records are passed over.

use std::collections::BTreeMap;
use std::io::{BufRead, Read};

use anyhow::{Context, Result, anyhow, bail};
use camino::Utf8PathBuf;
use rayon::prelude::*;

use super::section::{Section, split};
use super::totals::Totals;
use crate::model::run::{Granularity, Region, Run};
use crate::model::span::Span;

/// C++ function names are the longest things that real files hold.
const MAX_LINE_BYTES: usize = 1 << 20;

/// Reads a whole file. `place` gives the path to report a source file under, or `None` to drop it.
/// A last line that is no record is passed over, with a note in the run.
pub fn read(mut input: impl BufRead, place: impl Fn(&str) -> Option<Utf8PathBuf>) -> Result<Run> {
    let mut reader = Reader {
        place,
        files: BTreeMap::new(),
        open: None,
        section: Section::default(),
        any_section: false,
        number: 0,
        stray: None,
    };
    let mut last = Vec::new();
    loop {
        // Whole lines are read where they lie. Only one that the buffer cuts is copied.
        let (buffer, mut start) = (input.fill_buf()?, 0);
        for end in memchr::memchr_iter(b'\n', buffer) {
            reader.line(&buffer[start..=end])?;
            start = end + 1;
        }
        input.consume(start);
        last.clear();
        if (&mut input).take(MAX_LINE_BYTES as u64 + 1).read_until(b'\n', &mut last)? == 0 {
            break;
        }
        reader.line(&last)?;
    }
    if let Some(open) = reader.open {
        bail!(
            "line {}: the file is cut off: the section for {} from line {} has no `end_of_record`",
            reader.number,
            open.name,
            open.first_line
        );
    }
    if !reader.any_section {
        bail!("it has no `SF` record, so it holds no coverage");
    }
    let files: Vec<_> =
        reader.files.into_par_iter().map(|(path, totals)| (path, totals.finish())).collect();
    let mut run = Run { granularity: Granularity::Lines, ..Run::default() };
    run.notes.extend(
        reader.stray.map(|stray| format!("The last line of the LCOV was ignored ({stray}).")),
    );
    run.regions.reserve_exact(files.iter().map(|(_, (lines, _))| lines.len()).sum());
    for (path, (lines, functions)) in files.into_iter().filter(|(_, (lines, _))| !lines.is_empty())
    {
        run.push_file(
            path,
            None,
            lines
                .into_iter()
                .map(|(number, count)| Region { span: Span::lines(number, number), count }),
            functions,
        );
    }
    Ok(run)
}

struct Reader<Place> {
    place: Place,
    files: BTreeMap<Utf8PathBuf, Totals>,
    open: Option<Open>,
    /// The records of the open section.
    section: Section,
    any_section: bool,
    /// Of the current line.
    number: u64,
    /// What is wrong with a line after a section. That is an error only if more follows.
    stray: Option<String>,
}

/// An `SF` record whose `end_of_record` is yet to come.
struct Open {
    name: String,
    first_line: u64,
}

impl<Place: Fn(&str) -> Option<Utf8PathBuf>> Reader<Place> {
    fn line(&mut self, line: &[u8]) -> Result<()> {
        self.number += 1;
        if line.len() > MAX_LINE_BYTES {
            bail!("line {} is longer than the limit of 1 MiB", self.number);
        }
        if let Some(stray) = self.stray.as_ref().filter(|_| !line.trim_ascii().is_empty()) {
            bail!("{stray}");
        }
        // Files that were joined with `cat` have a byte order mark in the middle.
        self.record(line.strip_prefix("\u{feff}".as_bytes()).unwrap_or(line).trim_ascii()).map_err(
            |error| {
                let cut = if line.ends_with(b"\n") || self.open.is_none() {
                    ""
                } else {
                    "the file is cut off: "
                };
                anyhow!("line {}: {cut}{error}", self.number)
            },
        )
    }

    fn record(&mut self, record: &[u8]) -> Result<()> {
        if self.open.is_none() && record.contains(&b'\r') {
            bail!("its lines end in CR alone. Save it with LF or CRLF");
        }
        if record.is_empty() || record[0] == b'#' {
            return Ok(());
        }
        if record == b"end_of_record" {
            return self.open.take().map_or(Ok(()), |open| self.close(&open.name));
        }
        let shown = || {
            crate::support::ui::printable(&String::from_utf8_lossy(&record[..record.len().min(60)]))
        };
        let Some((tag, value)) = split(record, b':')
            .filter(|(tag, _)| !tag.is_empty() && tag.iter().all(u8::is_ascii_uppercase))
        else {
            let problem = format!("`{}` is not an LCOV record", shown());
            // The start of a section that was cut off is no stray line.
            let is_cut = [b"SF", b"KF", b"TN"].iter().any(|tag| tag.starts_with(record));
            if self.open.is_some() || !self.any_section || is_cut {
                bail!(problem);
            }
            self.stray = Some(format!("line {}: {problem}", self.number));
            return Ok(());
        };
        match (tag, &self.open) {
            (b"SF" | b"KF", Some(open)) => bail!(
                "a new section starts, but the one for {} from line {} has no `end_of_record`",
                open.name,
                open.first_line
            ),
            (b"SF" | b"KF", None) => {
                let name = str::from_utf8(value)
                    .ok()
                    .filter(|name| !name.is_empty())
                    .context("the file name is empty or not UTF-8")?;
                (self.open, self.any_section) =
                    (Some(Open { name: name.to_owned(), first_line: self.number }), true);
            }
            (_, Some(_)) if self.section.record(tag, value).is_none() => {
                bail!("`{}` is not a valid {} record", shown(), String::from_utf8_lossy(tag))
            }
            (_, Some(_)) | (b"TN" | b"VER", None) => {}
            (_, None) => {
                bail!("`{}` is outside any section; an `SF` record must come first", shown())
            }
        }
        Ok(())
    }

    fn close(&mut self, name: &str) -> Result<()> {
        if self.section.has_totals_only() {
            bail!(
                "the section for {name} has totals only, and no `DA` records. Export it again without --summary-only"
            );
        }
        if let Some(path) = (self.place)(name) {
            self.files.entry(path).or_default().add(&mut self.section);
        }
        self.section.clear();
        Ok(())
    }
}
