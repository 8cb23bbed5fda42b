//! `cobertura.xml`, from which GitLab colours a merge request's diff.

use std::io::{self, Write};

use quick_xml::escape::escape;

use super::lcov::write_count;
use crate::model::report::{Report, Tally};
use crate::model::run::Run;
use crate::support::ui::printable;

/// `source` is the folder that the paths start from.
pub fn write(out: &mut impl Write, run: &Run, report: &Report, source: &str) -> io::Result<()> {
    // XML cannot hold control characters, even escaped.
    let text = |raw: &str| {
        escape(if raw.contains(char::is_control) { printable(raw) } else { raw.to_owned() })
            .into_owned()
    };
    let rates = |lines: Tally| {
        format!(
            r#"line-rate="{:.4}" branch-rate="0" complexity="0""#,
            lines.covered as f64 / lines.total.max(1) as f64
        )
    };
    let all = report.totals.lines;
    writeln!(out, r#"<?xml version="1.0" encoding="UTF-8"?>"#)?;
    writeln!(
        out,
        r#"<coverage {} lines-covered="{}" lines-valid="{}" branches-covered="0" branches-valid="0" version="0" timestamp="0">"#,
        rates(all),
        all.covered,
        all.total
    )?;
    writeln!(
        out,
        r#"<sources><source>{}</source></sources><packages><package name="" {}><classes>"#,
        text(source),
        rates(all)
    )?;
    for (file, row) in run.files.iter().zip(&report.files) {
        writeln!(
            out,
            r#"<class name="{0}" filename="{0}" {1}><methods/><lines>"#,
            text(file.path.as_str()),
            rates(row.lines)
        )?;
        for line in run.lines(file) {
            write_count(out, ["<line number=\"", "\" hits=\"", "\"/>\n"], &line)?;
        }
        writeln!(out, "</lines></class>")?;
    }
    writeln!(out, "</classes></package></packages></coverage>")
}
