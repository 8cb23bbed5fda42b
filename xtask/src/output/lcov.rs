//! `lcov.info`: lines and functions.

use std::collections::HashSet;
use std::io::{self, Write};

use crate::model::run::{LineCoverage, Regions, Run, tally_lines};

pub fn write(out: &mut impl Write, run: &Run) -> io::Result<()> {
    let one_line = |text: &str| text.replace(['\n', '\r'], " ");
    for file in &run.files {
        writeln!(out, "SF:{}", one_line(file.path.as_str()))?;
        // Readers match `FNDA` to `FN` by name, so no two may share one.
        let mut taken = HashSet::new();
        let unique = |function: &crate::model::run::Function| match one_line(&function.name) {
            name if taken.insert(name.clone()) => name,
            name => format!("{name}@{}", function.span.start.line),
        };
        let functions: Vec<_> = file.functions.iter().map(unique).zip(&file.functions).collect();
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

/// A line's number and count between three texts. There may be millions, and `write!` takes several times as long.
pub fn write_count(out: &mut impl Write, texts: [&str; 3], line: &LineCoverage) -> io::Result<()> {
    let (mut number, mut count) = (itoa::Buffer::new(), itoa::Buffer::new());
    for part in [texts[0], number.format(line.number), texts[1], count.format(line.count), texts[2]]
    {
        out.write_all(part.as_bytes())?;
    }
    Ok(())
}
