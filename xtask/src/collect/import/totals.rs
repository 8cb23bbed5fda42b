//! The sum of all LCOV sections for one source file.

use std::ops::Range;

use super::section::{Lines, Section, append};
use crate::model::run::{Function, sum_functions};
use crate::model::span::Span;

/// A section with the same records as those so far only adds to their counts. Others are appended, and summed whenever
/// their number has doubled. So its size follows the number of distinct lines and functions, not that of sections.
#[derive(Default)]
pub struct Totals {
    lines: Lines,
    symbols: Vec<Symbol>,
    /// Those of the symbols, end to end. An allocation for each would cost more than the rest of the reading.
    names: Vec<u8>,
    /// The number of lines and symbols at which they are next summed.
    limit: usize,
}

/// A function as LCOV names it.
struct Symbol {
    name: Range<usize>,
    span: Span,
    calls: u64,
}

impl Totals {
    pub fn add(&mut self, section: &mut Section) {
        self.add_lines(&section.lines);
        self.add_symbols(section);
        let is_first = self.limit == 0;
        if is_first {
            self.limit = 2 * self.records();
        } else if self.records() > self.limit {
            self.sum();
            self.drop_unused_names();
            self.limit = 2 * self.records();
        }
    }

    fn add_lines(&mut self, lines: &Lines) {
        if !self.lines.iter().map(|(number, _)| number).eq(lines.iter().map(|(number, _)| number)) {
            return self.lines.extend_from_slice(lines);
        }
        for ((_, sum), (_, count)) in self.lines.iter_mut().zip(lines) {
            *sum = sum.saturating_add(*count);
        }
    }

    fn add_symbols(&mut self, section: &mut Section) {
        let functions: Vec<_> = section.functions().collect();
        let own = self.symbols.iter().map(|symbol| (&self.names[symbol.name.clone()], symbol.span));
        if own.eq(functions.iter().map(|&(name, span, _)| (name, span))) {
            for (symbol, (_, _, calls)) in self.symbols.iter_mut().zip(functions) {
                symbol.calls = symbol.calls.saturating_add(calls);
            }
            return;
        }
        self.names.reserve(functions.iter().map(|(name, ..)| name.len()).sum());
        self.symbols.extend(functions.into_iter().map(|(name, span, calls)| Symbol {
            name: append(&mut self.names, name),
            span,
            calls,
        }));
    }

    fn records(&self) -> usize {
        self.lines.len() + self.symbols.len()
    }

    /// Sorts the lines and the symbols, and adds up those that are the same.
    fn sum(&mut self) {
        self.lines.sort_by_key(|(number, _)| *number);
        self.lines.dedup_by(|(number, count), (kept, sum)| {
            if number == kept {
                *sum = sum.saturating_add(*count);
            }
            number == kept
        });
        // The function on a closure's line should name them both.
        let key = |symbol: &Symbol| {
            let name = &self.names[symbol.name.clone()];
            (symbol.span, is_closure(name), name)
        };
        self.symbols.sort_by_key(key);
        self.symbols.dedup_by(|next, kept| {
            let same = key(next) == key(kept);
            if same {
                kept.calls = kept.calls.saturating_add(next.calls);
            }
            same
        });
    }

    fn drop_unused_names(&mut self) {
        let all = std::mem::take(&mut self.names);
        for symbol in &mut self.symbols {
            symbol.name = append(&mut self.names, &all[symbol.name.clone()]);
        }
    }

    pub fn finish(mut self) -> (Lines, Vec<Function>) {
        self.sum();
        let mut functions = sum_functions(self.functions());
        // Where no end is given, a function runs up to the next one.
        let mut end = self.lines.last().map_or(0, |(number, _)| *number);
        for same_line in functions.chunk_by_mut(|a, b| a.span.start == b.span.start).rev() {
            let start = same_line[0].span.start.line;
            for function in same_line.iter_mut().filter(|function| function.span.end.line == 0) {
                function.span = Span::lines(start, end.max(start));
            }
            end = start.saturating_sub(1);
        }
        (self.lines, functions)
    }

    /// Rust's symbols at one place are instantiations of one function, and are listed as the first.
    fn functions(&self) -> Vec<Function> {
        let mut functions: Vec<Function> = Vec::new();
        let mut last_is_rust = false;
        for &Symbol { ref name, span, calls } in &self.symbols {
            let name = &self.names[name.clone()];
            let is_rust = name.starts_with(b"_R");
            match functions.last_mut() {
                Some(last) if is_rust && last_is_rust && last.span == span => {
                    if !is_closure(name) || last.name.contains("{closure") {
                        last.calls = last.calls.saturating_add(calls);
                    }
                }
                _ => functions.push(Function { name: demangle(name), span, calls }),
            }
            last_is_rust = is_rust;
        }
        functions
    }
}

fn is_closure(symbol: &[u8]) -> bool {
    symbol.starts_with(b"_RNC")
}

fn demangle(symbol: &[u8]) -> String {
    let symbol = String::from_utf8_lossy(symbol);
    match rustc_demangle::try_demangle(&symbol) {
        Ok(name) => format!("{name:#}"),
        Err(_) => symbol.into_owned(),
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeMap;

    use super::{Section, Totals};

    #[test]
    fn sections_with_any_records_add_up_and_their_number_costs_no_memory() {
        let mut random = fastrand::Rng::with_seed(7);
        let (mut totals, mut section) = (Totals::default(), Section::default());
        let mut sums = BTreeMap::<u32, u64>::new();
        let mut numbers: Vec<u32> = Vec::new();
        for _ in 0..2000 {
            if random.bool() {
                numbers = (1..=30).filter(|_| random.bool()).collect();
                random.shuffle(&mut numbers);
            }
            for number in &numbers {
                let count = random.u64(..5);
                *sums.entry(*number).or_default() += count;
                section.record(b"DA", format!("{number},{count}").as_bytes()).unwrap();
                section.record(b"FN", format!("{number},f{number}").as_bytes()).unwrap();
                section.record(b"FNDA", format!("{count},f{number}").as_bytes()).unwrap();
            }
            totals.add(&mut section);
            section.clear();
            assert!(totals.records() <= 4 * 30 && totals.names.len() <= 4 * 30 * "f30".len());
        }
        let (lines, functions) = totals.finish();
        let calls = functions.into_iter().map(|function| (function.name, function.calls));
        assert!(calls.eq(sums.iter().map(|(number, sum)| (format!("f{number}"), *sum))));
        assert_eq!(lines, Vec::from_iter(sums));
    }
}
