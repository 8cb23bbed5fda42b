//! `gaps`

use anyhow::{Context as _, Result};
use serde_json::json;

use super::Context;
use super::place::{Place, changed, changed_notice};
use crate::exit::Exit;
use crate::render::{self, Doc, Line};
use crate::{cli, saved};

pub fn run(context: &Context, args: &cli::Gaps) -> Result<Exit> {
    let (path, file) = saved::open(&context.reports()?)?;
    let report = saved::read_report(file).with_context(|| format!("cannot read {path}"))?;
    let files: Vec<_> = report.files.iter().map(|row| row.file.as_path()).collect();
    let place =
        args.place.as_ref().map(|text| Place::find(&context.project, text, &files)).transpose()?;
    let [gaps, unpinned] = [&report.gaps[..], if args.golden { &report.unpinned } else { &[] }]
        .map(|gaps| {
            gaps.iter()
                .filter(|gap| place.as_ref().is_none_or(|place| place.holds(gap)))
                .collect::<Vec<_>>()
        });
    let changed = changed(
        &context.project,
        report.files.iter().map(|row| (row.file.as_path(), row.digest.as_ref())).collect(),
    );

    let listed = |gaps: &[&crate::report::Gap], covered: bool| -> Vec<_> {
        let with_state = |gap| {
            let mut value = json!(gap);
            value["covered"] = covered.into();
            value
        };
        gaps.iter().map(with_state).collect()
    };
    let all = if context.global.format == cli::Format::Json {
        [listed(&gaps, false), listed(&unpinned, true)].concat()
    } else {
        Vec::new()
    };
    context.print(
        &json!({ "gaps": all, "partial": report.partial, "changed": changed }),
        || {
            let mut doc = Doc::default();
            doc.lines(changed_notice(&changed));
            if report.partial {
                doc.line(
                    Line::new()
                        .alarm("Partial report:")
                        .text(" not every test ran and passed, so some of these may not be gaps."),
                );
            }
            if gaps.is_empty() {
                doc.line(if place.is_some() { "No gaps there." } else { "No gaps." });
            }
            render::gaps::list(&mut doc, &report, &gaps);
            if args.golden {
                render::gaps::unpinned(&mut doc, &report, &unpinned);
            }
            doc
        },
    )?;
    Ok(Exit::Done)
}
