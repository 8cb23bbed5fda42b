//! Gaps without a compiler, for the fixtures in `testdata/`.
//!
//! Such a fixture is Rust with a mark at the start of each region: `✓` if one golden test ran it, and
//! `✗` if nothing did. A region ends at the next mark, or with its line.

use camino::Utf8Path;

use super::uncovered;
use crate::model::report::{Coverage, Report, Tally};
use crate::model::run::{Function, Outcome, Region, Run, Test, TestId};
use crate::model::span::Span;
use crate::workspace::sources::Sources;

pub fn gaps_of_marked_source(marked: &str) -> Report {
    let (mut source, mut regions) = (String::new(), Vec::<Region>::new());
    for (number, line) in (1..).zip(marked.lines()) {
        let (first, mut code) = (regions.len(), String::new());
        for c in line.chars() {
            if !['✓', '✗'].contains(&c) {
                code.push(c);
                if let Some(open) = regions[first..].last_mut() {
                    open.span.end.column = code.len() as u32 + 1;
                }
                continue;
            }
            let column = code.len() as u32 + 1;
            regions.push(Region {
                span: Span::new(number, column, number, column),
                count: (c == '✓').into(),
            });
        }
        source += &(code + "\n");
    }
    let (path, mut sources, mut run) =
        (Utf8Path::new("lib.rs"), Sources::default(), Run::default());
    sources.insert(path, &source);
    let items = sources.outlines().flat_map(|syntax| &syntax.functions);
    let functions =
        items.map(|item| Function { name: item.title(), span: item.span, calls: 1 }).collect();
    run.push_file(path.to_owned(), None, regions, functions);
    let test = Test::new(TestId::from_label("tests".to_owned(), "the_test"), Outcome::Passed);
    run.tests.push(Test { golden: true, regions: run.covered(), ..test });

    let gaps = uncovered(&run, &sources).into_iter().map(|found| found.gap).collect();
    Report {
        gaps,
        totals: Coverage { regions: Some(Tally::default()), ..Coverage::default() },
        ..Report::default()
    }
}
