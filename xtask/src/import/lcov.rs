//! A streaming reader for LCOV, as `geninfo(1)` describes it and as real tools write it.
//!
//! Lines are counted from `DA` records alone. Totals and branch records are passed over.

use std::collections::BTreeMap;
use std::io::{BufRead, Read};

use anyhow::{Context, Result, anyhow, bail};
use camino::Utf8PathBuf;
use rustc_hash::FxHashMap;

use crate::run::{Function, Grain, Region, Run, sum_functions};
use crate::span::Span;

/// C++ function names are the longest things that real files hold.
const MAX_LINE_BYTES: u64 = 1 << 20;
const MAX_LINE_NUMBER: u64 = 1_000_000_000;

/// Reads a whole file. `place` gives the path to report a source file under, or `None` to drop it.
pub fn read(mut input: impl BufRead, place: impl Fn(&str) -> Option<Utf8PathBuf>) -> Result<Run> {
    let mut reader = Reader::default();
    let mut line = Vec::new();
    let mut number = 0u64;
    loop {
        line.clear();
        if (&mut input).take(MAX_LINE_BYTES + 1).read_until(b'\n', &mut line)? == 0 {
            break;
        }
        number += 1;
        if line.len() as u64 > MAX_LINE_BYTES {
            bail!("line {number} is longer than the limit of 1 MiB");
        }
        // Files that were joined with `cat` have a byte order mark in the middle.
        let record = line.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&line).trim_ascii();
        reader.record(record, number, &place).map_err(|error| {
            let cut = if line.ends_with(b"\n") || reader.section.is_none() {
                ""
            } else {
                "the file is cut off: "
            };
            anyhow!("line {number}: {cut}{error}")
        })?;
    }
    if let Some(section) = reader.section {
        bail!(
            "line {number}: the file is cut off: the section for {} from line {} has no `end_of_record`",
            section.name,
            section.first_line
        );
    }
    if !reader.any_section {
        bail!("it has no `SF` record, so it holds no coverage");
    }
    let mut run = Run { grain: Grain::Lines, ..Run::default() };
    for (path, mut file) in reader.files.into_iter().filter(|(_, file)| !file.lines.is_empty()) {
        file.compact();
        let mut functions = sum_functions(file.functions);
        // Where no end is given, a function runs up to the next one.
        let mut end = file.lines.last().map_or(0, |(number, _)| *number);
        for same_line in functions.chunk_by_mut(|a, b| a.span.start == b.span.start).rev() {
            let start = same_line[0].span.start.line;
            same_line
                .iter_mut()
                .filter(|function| function.span.end.line == 0)
                .for_each(|function| function.span = Span::lines(start, end.max(start)));
            end = start.saturating_sub(1);
        }
        run.push_file(
            path,
            None,
            file.lines
                .into_iter()
                .map(|(number, count)| Region { span: Span::lines(number, number), count }),
            functions,
        );
    }
    Ok(run)
}

#[derive(Default)]
struct Reader {
    files: BTreeMap<Utf8PathBuf, File>,
    section: Option<Section>,
    any_section: bool,
}

#[derive(Default)]
struct File {
    lines: Vec<(u32, u64)>,
    functions: Vec<Function>,
}

/// From an `SF` record to its `end_of_record`.
#[derive(Default)]
struct Section {
    name: String,
    path: Option<Utf8PathBuf>,
    first_line: u64,
    lines: Vec<(u32, u64)>,
    /// `FN` records by name. Where several share a name, their counts come in the same order.
    declared: FxHashMap<Vec<u8>, (Vec<Span>, Vec<u64>)>,
    /// `FNL` records by index.
    leaders: FxHashMap<u64, Span>,
    /// What its `LF` record claims.
    lines_found: u64,
}

impl Reader {
    fn record(
        &mut self,
        record: &[u8],
        number: u64,
        place: impl Fn(&str) -> Option<Utf8PathBuf>,
    ) -> Result<()> {
        if record.is_empty() || record[0] == b'#' {
            return Ok(());
        }
        if record.contains(&b'\r') {
            bail!("its lines end in CR alone. Save it with LF or CRLF");
        }
        if record == b"end_of_record" {
            return self.section.take().map_or(Ok(()), |section| self.close(section));
        }
        let shown =
            || crate::ui::printable(&String::from_utf8_lossy(&record[..record.len().min(60)]));
        let (tag, value) = split(record, b':')
            .filter(|(tag, _)| !tag.is_empty() && tag.iter().all(u8::is_ascii_uppercase))
            .with_context(|| format!("`{}` is not an LCOV record", shown()))?;
        match (tag, &mut self.section) {
            (b"SF" | b"KF", Some(open)) => bail!(
                "a new section starts, but the one for {} from line {} has no `end_of_record`",
                open.name,
                open.first_line
            ),
            (b"SF" | b"KF", None) => {
                let name = std::str::from_utf8(value)
                    .ok()
                    .filter(|name| !name.is_empty())
                    .context("the file name is empty or not UTF-8")?;
                self.section = Some(Section {
                    name: name.to_owned(),
                    path: place(name),
                    first_line: number,
                    ..Section::default()
                });
                self.any_section = true;
            }
            (_, Some(section)) => section.record(tag, value).with_context(|| {
                format!("`{}` is not a valid {} record", shown(), String::from_utf8_lossy(tag))
            })?,
            (b"TN" | b"VER", None) => {}
            (_, None) => {
                bail!("`{}` is outside any section; an `SF` record must come first", shown())
            }
        }
        Ok(())
    }

    fn close(&mut self, section: Section) -> Result<()> {
        if section.lines.is_empty() && section.lines_found > 0 {
            bail!(
                "the section for {} has totals only, and no `DA` records. Export it again without --summary-only",
                section.name
            );
        }
        let Some(path) = section.path else { return Ok(()) };
        let file = self.files.entry(path).or_default();
        let repeated = !file.lines.is_empty();
        file.lines.extend(section.lines);
        for (name, (spans, counts)) in section.declared {
            let name = String::from_utf8_lossy(&name);
            let name = rustc_demangle::try_demangle(&name)
                .map_or_else(|_| name.to_string(), |symbol| format!("{symbol:#}"));
            // A name with one place may have several counts, which add up.
            let extra =
                counts.iter().skip(spans.len()).fold(0u64, |sum, count| sum.saturating_add(*count));
            let calls = |index: usize| {
                counts.get(index).unwrap_or(&0).saturating_add(if index == 0 { extra } else { 0 })
            };
            file.functions.extend(spans.iter().enumerate().map(|(index, &span)| Function {
                name: name.clone(),
                span,
                calls: calls(index),
            }));
        }
        // So memory follows the number of distinct lines, not the number of sections.
        if repeated && file.lines.len() * 4 > file.lines.capacity() * 3 {
            file.compact();
            file.lines.reserve(file.lines.len());
            file.functions = sum_functions(std::mem::take(&mut file.functions));
        }
        Ok(())
    }
}

impl Section {
    /// `None` if the record is malformed.
    fn record(&mut self, tag: &[u8], value: &[u8]) -> Option<()> {
        match tag {
            b"DA" => {
                let (line, rest) = split(value, b',')?;
                let (line, count) = (
                    line_number(line)?,
                    count(split(rest, b',').map_or(rest, |(count, _checksum)| count))?,
                );
                // Some tools put what belongs to no line on line 0.
                self.lines.extend((line > 0).then_some((line, count)));
            }
            b"FN" => {
                let (start, rest) = split(value, b',')?;
                let (end, name) = split(rest, b',')
                    .and_then(|(end, name)| Some((line_number(end)?, name)))
                    .unwrap_or((0, rest));
                self.declared
                    .entry(name.to_vec())
                    .or_default()
                    .0
                    .push(Span::lines(line_number(start)?, end));
            }
            b"FNDA" => {
                let (calls, name) = split(value, b',')?;
                self.declared.entry(name.to_vec()).or_default().1.push(count(calls)?);
            }
            b"FNL" => {
                let (index, rest) = split(value, b',')?;
                let (start, end) = split(rest, b',').unwrap_or((rest, b"0"));
                self.leaders
                    .insert(count(index)?, Span::lines(line_number(start)?, line_number(end)?));
            }
            b"FNA" => {
                let (index, rest) = split(value, b',')?;
                let (calls, name) = split(rest, b',')?;
                let (spans, counts) = self.declared.entry(name.to_vec()).or_default();
                spans.push(*self.leaders.get(&count(index)?)?);
                counts.push(count(calls)?);
            }
            b"LF" => self.lines_found = count(value)?,
            _ => {}
        }
        Some(())
    }
}

impl File {
    /// Sorts the lines and adds up the counts of each.
    fn compact(&mut self) {
        self.lines.sort_by_key(|(number, _)| *number);
        self.lines.dedup_by(|next, kept| {
            let same = next.0 == kept.0;
            if same {
                kept.1 = kept.1.saturating_add(next.1);
            }
            same
        });
    }
}

fn split(bytes: &[u8], separator: u8) -> Option<(&[u8], &[u8])> {
    let at = bytes.iter().position(|&byte| byte == separator)?;
    Some((bytes[..at].trim_ascii(), bytes[at + 1..].trim_ascii()))
}

fn line_number(bytes: &[u8]) -> Option<u32> {
    digits(bytes).filter(|&number| number <= MAX_LINE_NUMBER).map(|number| number as u32)
}

fn digits(bytes: &[u8]) -> Option<u64> {
    let digit = |number: u64, byte: &u8| {
        byte.is_ascii_digit()
            .then(|| number.saturating_mul(10).saturating_add(u64::from(byte - b'0')))
    };
    bytes.iter().try_fold(0, digit).filter(|_| !bytes.is_empty())
}

/// Perl writes large counts as floats, and racing gcov counters go below zero, which `lcov` reads as 0.
fn count(bytes: &[u8]) -> Option<u64> {
    digits(bytes).or_else(|| {
        std::str::from_utf8(bytes)
            .ok()?
            .parse::<f64>()
            .ok()
            .filter(|count| count.is_finite())
            .map(|count| count.ceil() as u64)
    })
}
