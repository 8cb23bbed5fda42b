//! GitHub's workflow commands, which mark lines in a pull request's diff.

use camino::Utf8Path;

use super::delta::Section;
use super::gaps::GapDetails;
use crate::model::report::{Delta, Report};

/// GitHub shows no more of one level for a step.
const SHOWN: usize = 10;

/// `in_request` gives a measured line's number in the request's own commit, where it has one.
pub fn annotations(
    report: &Report,
    delta: &Delta,
    in_request: impl Fn(&Utf8Path, u32) -> Option<u32>,
) -> String {
    let command =
        |level: &str, title: &str, file: &Utf8Path, first: u32, last: u32, message: &str| {
            let first = in_request(file, first)?;
            let last = in_request(file, last).unwrap_or(first).max(first);
            let property = |text: &str| escape(text).replace(':', "%3A").replace(',', "%2C");
            Some(format!(
                "::{level} file={},line={first},endLine={last},title={title}::{}\n",
                property(report.prefix.join(file).as_str()),
                escape(message)
            ))
        };
    let misses = delta.misses.iter().filter_map(|miss| {
        let gap = delta.gaps.iter().find(|gap| {
            gap.file == miss.file && gap.line <= miss.end_line && miss.line <= gap.end_line
        });
        let mut message = "No test runs this.".to_owned();
        if let Some(gap) = gap {
            for (label, line) in
                (GapDetails { code: None, ..GapDetails::of(report, gap) }).labelled()
            {
                message += &format!("\n{label}: {}", line.plain());
            }
        }
        command("warning", "Untested", &miss.file, miss.line, miss.end_line, &message)
    });
    let lost = delta
        .lost
        .chunk_by(|a, b| a.file == b.file && a.tests == b.tests && b.line.abs_diff(a.line) == 1)
        .filter_map(|same| {
            let tests = if same[0].tests.is_empty() {
                String::new()
            } else {
                format!(" It was run by {}.", same[0].tests.join(", "))
            };
            command(
                "notice",
                Section::Lost.title(),
                &same[0].file,
                same[0].line,
                same[same.len() - 1].line,
                &format!("No test runs this any more.{tests}"),
            )
        });
    misses.take(SHOWN).chain(lost.take(SHOWN)).collect()
}

fn escape(text: &str) -> String {
    text.replace('%', "%25").replace('\r', "%0D").replace('\n', "%0A")
}
