//! `gaps`

use anyhow::Result;
use camino::Utf8Path;
use serde::Serialize;

use crate::cli::args;
use crate::cli::context::Context;
use crate::cli::path_filter::PathFilter;
use crate::collect::coverage_json;
use crate::model::report::Gap;
use crate::output;
use crate::review::evidence;
use crate::support::exit::Exit;
use crate::workspace::sources::{self, Sources};

#[derive(Serialize)]
struct Listing<'a> {
    gaps: Vec<Listed<'a>>,
    /// By `--limit`.
    left_out: usize,
    partial: bool,
    changed: &'a [&'a Utf8Path],
}

#[derive(Serialize)]
struct Listed<'a> {
    #[serde(flatten)]
    gap: &'a Gap,
    covered: bool,
}

pub fn run(context: &Context, args: &args::Gaps) -> Result<Exit> {
    let mut report = coverage_json::load(&context.reports().path, coverage_json::read_report)?;
    let (evidence, mut searched) = (evidence::load(&context.reports().path), Sources::default());
    searched.load(&context.project, evidence.files());
    evidence.apply(&mut report.gaps, &searched);
    report.gaps.sort_by_key(Gap::class);
    let files: Vec<_> = report.files.iter().map(|row| row.file.as_path()).collect();
    let place = args
        .place
        .as_ref()
        .map(|text| PathFilter::find(&context.project, text, &files))
        .transpose()?;
    let is_wanted = |gap: &&Gap| place.as_ref().is_none_or(|place| place.holds(gap));
    let mut gaps: Vec<_> = report.gaps.iter().filter(is_wanted).collect();
    let mut unpinned = if args.golden {
        Some(report.unpinned.iter().filter(is_wanted).collect::<Vec<_>>())
    } else {
        None
    };
    let (mut room, mut left_out) = (args.limit.unwrap_or(usize::MAX), 0);
    for list in [&mut gaps].into_iter().chain(&mut unpinned) {
        left_out += list.len().saturating_sub(room);
        list.truncate(room);
        room -= list.len();
    }
    let changed = sources::changed(
        &context.project,
        report.files.iter().map(|row| (row.file.as_path(), row.digest.as_ref())).collect(),
    );

    let listed: Vec<_> = (gaps.iter().map(|gap| Listed { gap, covered: false }))
        .chain(unpinned.iter().flatten().map(|gap| Listed { gap, covered: true }))
        .collect();
    context.finish(
        Exit::Done,
        &Listing { gaps: listed, left_out, partial: report.partial, changed: &changed },
        || {
            output::gaps::page(
                &report,
                &gaps,
                unpinned.as_deref(),
                &changed,
                args.place.as_deref(),
                left_out,
            )
        },
    )
}
