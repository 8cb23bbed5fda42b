//! The records of one LCOV section, and the sum of all sections for one source file.

use std::ops::Range;

use rustc_hash::FxHashMap;

use crate::model::run::{Function, sum_functions};
use crate::model::span::Span;

const MAX_LINE_NUMBER: u64 = 1_000_000_000;

/// Numbers and counts.
type Lines = Vec<(u32, u64)>;

/// It is used again for each section, so that a record costs no allocation.
#[derive(Default)]
pub struct Section {
    lines: Lines,
    /// The names of the next two, end to end.
    names: Vec<u8>,
    declared: Vec<(Range<usize>, Span)>,
    called: Vec<(Range<usize>, u64)>,
    /// `FNL` records by index.
    leaders: FxHashMap<u64, Span>,
    /// What its `LF` record claims.
    lines_found: u64,
}

/// Its size follows the number of distinct lines and functions, not the number of sections.
#[derive(Default)]
pub struct Totals {
    /// Sorted, and no line twice.
    lines: Lines,
    /// Those of later sections that have yet to be sorted in.
    unsorted: Lines,
    /// By name, each place with its calls.
    functions: FxHashMap<Box<[u8]>, Vec<(Span, u64)>>,
}

impl Section {
    /// `None` if the record is malformed.
    pub fn record(&mut self, tag: &[u8], value: &[u8]) -> Option<()> {
        let mut keep = |name: &[u8]| {
            self.names.extend_from_slice(name);
            self.names.len() - name.len()..self.names.len()
        };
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
                let with_end = rest
                    .first()
                    .filter(|first| first.is_ascii_digit())
                    .and_then(|_| split(rest, b','));
                let (end, name) = with_end
                    .and_then(|(end, name)| Some((line_number(end)?, name)))
                    .unwrap_or((0, rest));
                self.declared.push((keep(name), Span::lines(line_number(start)?, end)));
            }
            b"FNDA" => {
                let (calls, name) = split(value, b',')?;
                self.called.push((keep(name), count(calls)?));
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
                let name = keep(name);
                self.declared.push((name.clone(), *self.leaders.get(&count(index)?)?));
                self.called.push((name, count(calls)?));
            }
            b"LF" => self.lines_found = count(value)?,
            _ => {}
        }
        Some(())
    }

    pub fn has_totals_only(&self) -> bool {
        self.lines.is_empty() && self.lines_found > 0
    }

    pub fn clear(&mut self) {
        self.lines.clear();
        self.names.clear();
        self.declared.clear();
        self.called.clear();
        self.leaders.clear();
        self.lines_found = 0;
    }

    /// Each declared function with its calls. Where several share a name, their counts come in
    /// the same order, and any further counts are the last one's.
    fn functions(&mut self) -> impl Iterator<Item = (&[u8], Span, u64)> {
        let name = |range: &Range<usize>| &self.names[range.clone()];
        if !self
            .declared
            .iter()
            .map(|(range, _)| name(range))
            .eq(self.called.iter().map(|(range, _)| name(range)))
        {
            self.declared.sort_by_key(|(range, _)| name(range));
            self.called.sort_by_key(|(range, _)| name(range));
            self.called.retain(|(range, _)| {
                self.declared.binary_search_by_key(&name(range), |(range, _)| name(range)).is_ok()
            });
        }
        let (declared, mut called) = (&self.declared, self.called.iter().peekable());
        declared.iter().enumerate().map(move |(index, (range, span))| {
            let is_last = declared.get(index + 1).is_none_or(|(next, _)| name(next) != name(range));
            let counts =
                std::iter::from_fn(|| called.next_if(|(other, _)| name(other) == name(range)))
                    .take(if is_last { usize::MAX } else { 1 });
            (name(range), *span, counts.fold(0, |sum, (_, calls)| calls.saturating_add(sum)))
        })
    }
}

impl Totals {
    pub fn add(&mut self, section: &mut Section) {
        if self
            .lines
            .iter()
            .map(|(number, _)| number)
            .eq(section.lines.iter().map(|(number, _)| number))
        {
            self.lines
                .iter_mut()
                .zip(&section.lines)
                .for_each(|((_, sum), (_, count))| *sum = sum.saturating_add(*count));
        } else {
            self.unsorted.extend_from_slice(&section.lines);
            if self.unsorted.len() >= self.lines.len() {
                self.sort_in();
            }
        }
        self.functions.reserve(if self.functions.is_empty() { section.declared.len() } else { 0 });
        for (name, span, calls) in section.functions() {
            let Some(places) = self.functions.get_mut(name) else {
                self.functions.insert(name.into(), vec![(span, calls)]);
                continue;
            };
            match places.binary_search_by_key(&span, |(own, _)| *own) {
                Ok(index) => places[index].1 = places[index].1.saturating_add(calls),
                Err(index) => places.insert(index, (span, calls)),
            }
        }
    }

    fn sort_in(&mut self) {
        self.lines.extend(std::mem::take(&mut self.unsorted));
        self.lines.sort_by_key(|(number, _)| *number);
        self.lines.dedup_by(|next, kept| {
            let same = next.0 == kept.0;
            kept.1 = kept.1.saturating_add(if same { next.1 } else { 0 });
            same
        });
    }

    pub fn finish(mut self) -> (Lines, Vec<Function>) {
        self.sort_in();
        let mut named: Vec<_> = self
            .functions
            .iter()
            .flat_map(|(name, places)| places.iter().map(move |&(span, calls)| (span, name, calls)))
            .collect();
        // A closure's symbol starts with `_RNC`, and the function on its line should name them both.
        named.sort_unstable_by_key(|&(span, name, _)| (span, name.starts_with(b"_RNC"), name));
        let mut functions: Vec<Function> = Vec::new();
        let mut after_symbol = false;
        for (span, name, calls) in named {
            // Rust's symbols at one place are instantiations of one function, and are listed as the first.
            let is_symbol = name.starts_with(b"_R");
            match functions.last_mut().filter(|last| is_symbol && after_symbol && last.span == span)
            {
                Some(last) if name.starts_with(b"_RNC") && !last.name.contains("{closure") => {}
                Some(last) => last.calls = last.calls.saturating_add(calls),
                None => {
                    let name = String::from_utf8_lossy(name);
                    functions.push(Function {
                        name: rustc_demangle::try_demangle(&name)
                            .map_or_else(|_| name.to_string(), |symbol| format!("{symbol:#}")),
                        span,
                        calls,
                    });
                }
            }
            after_symbol = is_symbol;
        }
        let mut functions = sum_functions(functions);
        // Where no end is given, a function runs up to the next one.
        let mut end = self.lines.last().map_or(0, |(number, _)| *number);
        for same_line in functions.chunk_by_mut(|a, b| a.span.start == b.span.start).rev() {
            let start = same_line[0].span.start.line;
            same_line
                .iter_mut()
                .filter(|function| function.span.end.line == 0)
                .for_each(|function| function.span = Span::lines(start, end.max(start)));
            end = start.saturating_sub(1);
        }
        (self.lines, functions)
    }
}

pub fn split(bytes: &[u8], separator: u8) -> Option<(&[u8], &[u8])> {
    let at = bytes.iter().position(|&byte| byte == separator)?;
    Some((bytes[..at].trim_ascii_end(), bytes[at + 1..].trim_ascii_start()))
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
        str::from_utf8(bytes)
            .ok()?
            .parse::<f64>()
            .ok()
            .filter(|count| count.is_finite())
            .map(|count| count.ceil() as u64)
    })
}
