//! The answers of `why`, in words.

use super::{Doc, Line};
use crate::model::report::{LineAnswer, Stretch, TestAnswer};
use crate::support::ui::shell_word;
use crate::support::units::count;

pub fn line(doc: &mut Doc, answer: &LineAnswer, limit: usize) {
    let place = Line::new().place(&answer.file, answer.line, answer.line);
    let (tests, golden) = (answer.tests.len(), answer.golden.len());
    doc.heading(match answer.count {
        None => place.text(" has no code that is measured."),
        Some(0) => place
            .text(" never ran. ")
            .command(format_args!(
                "gaps {}",
                shell_word(&format!("{}:{}", answer.file, answer.line))
            ))
            .text(" says why."),
        Some(runs) if tests == 0 => {
            place.text(format!(" ran {}. LCOV does not say in which tests.", count(runs, "time")))
        }
        Some(runs) => place.text(format!(
            " ran {} in {}, {golden} of them golden",
            count(runs, "time"),
            count(tests as u64, "test")
        )),
    });
    let plain = answer
        .tests
        .iter()
        .filter(|name| answer.golden.binary_search(name).is_err())
        .map(|name| Line::new().name(name));
    let mut lines: Vec<_> = answer
        .golden
        .iter()
        .map(|name| Line::new().name(name).text(" (golden)"))
        .chain(plain)
        .take(limit)
        .collect();
    if tests > limit {
        lines.push(
            Line::from(format!("and {} more, which ", tests - limit))
                .code("--format json")
                .text(" lists"),
        );
    }
    doc.lines(lines);
}

pub fn test(doc: &mut Doc, answer: &TestAnswer) {
    let alone: u64 = answer.alone.iter().map(|stretch| stretch.regions).sum();
    let head = Line::new().name(&answer.test).text(format!(
        "{} runs {}",
        if answer.golden { " (golden)" } else { "" },
        count(answer.regions, "region")
    ));
    doc.heading(head.text(if alone == 0 {
        ", and other tests run each of them too.".to_owned()
    } else {
        format!(", {alone} of which no other test runs")
    }));
    doc.lines(answer.alone.iter().map(stretch));
}

pub fn stretch(stretch: &Stretch) -> Line {
    let line = Line::new().place(&stretch.file, stretch.line, stretch.end_line);
    line.in_function(stretch.function.as_deref())
        .text(format!(": {}", count(stretch.regions, "region")))
}
