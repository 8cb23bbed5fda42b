//! `lcov.info`: lines and functions.

use std::borrow::Cow;
use std::io::{self, Write};

use rustc_hash::FxHashSet;

use crate::model::run::{Function, LineCoverage, Regions, Run, tally_lines};

pub fn write(out: &mut impl Write, run: &Run) -> io::Result<()> {
    for file in &run.files {
        writeln!(out, "SF:{}", one_line(file.path.as_str()))?;
        let functions: Vec<_> = unique_names(&file.functions).zip(&file.functions).collect();
        for (name, function) in &functions {
            writeln!(out, "FN:{},{name}", function.span.start.line)?;
        }
        for (name, function) in &functions {
            writeln!(out, "FNDA:{},{name}", function.calls)?;
        }
        writeln!(
            out,
            "FNF:{}\nFNH:{}",
            functions.len(),
            functions.iter().filter(|(_, function)| function.calls > 0).count()
        )?;
        let lines = run.lines(file);
        for line in &lines {
            write_count(out, ["DA:", ",", "\n"], line)?;
        }
        let tally = tally_lines(&lines, &Regions::new());
        writeln!(out, "LF:{}\nLH:{}\nend_of_record", tally.total, tally.covered)?;
    }
    Ok(())
}

/// Readers match `FNDA` to `FN` by name, so no two may share one.
fn unique_names(functions: &[Function]) -> impl Iterator<Item = Cow<'_, str>> {
    let mut taken = FxHashSet::with_capacity_and_hasher(functions.len(), Default::default());
    functions.iter().map(move |function| {
        let name = one_line(&function.name);
        if taken.insert(name.clone()) {
            name
        } else {
            format!("{name}@{}", function.span.start.line).into()
        }
    })
}

fn one_line(text: &str) -> Cow<'_, str> {
    match memchr::memchr2(b'\n', b'\r', text.as_bytes()) {
        Some(_) => text.replace(['\n', '\r'], " ").into(),
        None => text.into(),
    }
}

/// A line's number and count between three texts. There may be millions, and `write!` takes several times as long.
pub fn write_count(out: &mut impl Write, texts: [&str; 3], line: &LineCoverage) -> io::Result<()> {
    let (mut number, mut count) = (itoa::Buffer::new(), itoa::Buffer::new());
    for part in [texts[0], number.format(line.number), texts[1], count.format(line.count), texts[2]]
    {
        out.write_all(part.as_bytes())?;
    }
    Ok(())
}
