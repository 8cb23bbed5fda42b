//! `gaps`

use anyhow::{Context as _, Result};
use camino::Utf8Path;
use serde::Serialize;

use super::Context;
use super::place::Place;
use crate::exit::Exit;
use crate::report::Gap;
use crate::{cli, render, saved, sources};

#[derive(Serialize)]
struct Listing<'a> {
    gaps: Vec<Listed<'a>>,
    partial: bool,
    changed: &'a [&'a Utf8Path],
}

#[derive(Serialize)]
struct Listed<'a> {
    #[serde(flatten)]
    gap: &'a Gap,
    covered: bool,
}

pub fn run(context: &Context, args: &cli::Gaps) -> Result<Exit> {
    let (path, file) = saved::open(&context.reports()?)?;
    let report = saved::read_report(file).with_context(|| format!("cannot read {path}"))?;
    let files: Vec<_> = report.files.iter().map(|row| row.file.as_path()).collect();
    let place =
        args.place.as_ref().map(|text| Place::find(&context.project, text, &files)).transpose()?;
    let is_wanted = |gap: &&Gap| place.as_ref().is_none_or(|place| place.holds(gap));
    let gaps: Vec<_> = report.gaps.iter().filter(is_wanted).collect();
    let unpinned =
        args.golden.then(|| report.unpinned.iter().filter(is_wanted).collect::<Vec<_>>());
    let changed = sources::changed(
        &context.project,
        report.files.iter().map(|row| (row.file.as_path(), row.digest.as_ref())).collect(),
    );

    let listed: Vec<_> = (gaps.iter().map(|gap| Listed { gap, covered: false }))
        .chain(unpinned.iter().flatten().map(|gap| Listed { gap, covered: true }))
        .collect();
    context.print(&Listing { gaps: listed, partial: report.partial, changed: &changed }, || {
        render::gaps::page(&report, &gaps, unpinned.as_deref(), &changed, place.is_some())
    })?;
    Ok(Exit::Done)
}
