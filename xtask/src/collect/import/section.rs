//! The records of one LCOV section.

use std::ops::Range;

use rustc_hash::FxHashMap;

use crate::model::span::Span;

const MAX_LINE_NUMBER: u64 = 1_000_000_000;

/// Numbers and counts.
pub type Lines = Vec<(u32, u64)>;

/// It is used again for each section, so that a record costs no allocation.
#[derive(Default)]
pub struct Section {
    pub lines: Lines,
    /// The names of the next two, end to end.
    names: Vec<u8>,
    declared: Vec<(Range<usize>, Span)>,
    called: Vec<(Range<usize>, u64)>,
    /// `FNL` records by index.
    leaders: FxHashMap<u64, Span>,
    /// What its `LF` record claims.
    lines_found: u64,
}

impl Section {
    /// `None` if the record is malformed.
    pub fn record(&mut self, tag: &[u8], value: &[u8]) -> Option<()> {
        let mut keep = |name| append(&mut self.names, name);
        match tag {
            b"DA" => {
                let (line, rest) = split(value, b',')?;
                let (line, count) = (
                    line_number(line)?,
                    count(split(rest, b',').map_or(rest, |(count, _checksum)| count))?,
                );
                // Some tools put what belongs to no line on line 0.
                if line > 0 {
                    self.lines.push((line, count));
                }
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
    pub fn functions(&mut self) -> impl Iterator<Item = (&[u8], Span, u64)> {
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

/// Returns where in `names` it now is.
pub fn append(names: &mut Vec<u8>, name: &[u8]) -> Range<usize> {
    names.extend_from_slice(name);
    names.len() - name.len()..names.len()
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
