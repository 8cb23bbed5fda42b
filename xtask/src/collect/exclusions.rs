//! Leaving out the lines that `LCOV_EXCL_LINE`, or `LCOV_EXCL_START` and `LCOV_EXCL_STOP`, mark.

use crate::model::run::{Regions, Run};
use crate::model::span::Span;
use crate::workspace::sources::{Source, Sources};

/// `run` less the marked lines, and less the regions and functions that have no other code.
pub fn without_marked_lines(mut run: Run, sources: &Sources) -> Run {
    let mut dropped = Regions::new();
    for index in 0..run.files.len() {
        let file = &run.files[index];
        let Some(source) = sources.of(file).filter(|source| !source.excluded.is_empty()) else {
            continue;
        };
        let regions = file.regions.clone().zip(run.regions_of(file));
        dropped
            .extend(regions.filter(|(_, region)| is_marked(source, region.span)).map(|(id, _)| id));
        let lines = run.lines(file).into_iter().map(|line| line.number);
        let marked: Vec<_> = lines.filter(|line| source.excluded.contains(line)).collect();
        run.files[index].excluded.extend(marked);
    }
    run.without_regions(&dropped)
}

/// Whether `span` has a marked line, and nothing but braces and comments on its others.
fn is_marked(source: &Source, span: Span) -> bool {
    if source.excluded.range(span.start.line..=span.end.line).next().is_none() {
        return false;
    }
    (span.start.line..).zip(source.text.slice(span).split('\n')).all(|(line, code)| {
        let rest = code.trim_start_matches(|c: char| c.is_whitespace() || "{};".contains(c));
        source.excluded.contains(&line) || rest.is_empty() || rest.starts_with("//")
    })
}
