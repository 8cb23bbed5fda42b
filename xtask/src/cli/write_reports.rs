//! Writing every report of a run.

use std::io::Write;

use anyhow::Result;
use camino::Utf8Path;
use rayon::prelude::*;

use crate::collect::coverage_json;
use crate::model::report::Report;
use crate::model::run::Run;
use crate::output::{self, html};
use crate::review::{pending, suggestions};
use crate::support::ui;
use crate::workspace::project::Project;
use crate::workspace::reports_folder::ReportsFolder;
use crate::workspace::sources::Sources;

const LCOV: &str = "lcov.info";
const COBERTURA: &str = "cobertura.xml";
/// The files that are written whatever the project.
pub const NAMES: [&str; 5] =
    [coverage_json::FILE_NAME, LCOV, COBERTURA, output::comment::FILE_NAME, html::INDEX];

pub fn write(
    project: &Project,
    out: &ReportsFolder,
    run: &Run,
    report: &Report,
    sources: &Sources,
    comment: &str,
) -> Result<()> {
    // GitLab finds the files by taking the project's folder off the front of this.
    let source =
        if std::env::var_os("CI_PROJECT_DIR").is_some() { project.root.as_str() } else { "." };
    let waiting = if suggestions::load(project, &out.path).is_empty() {
        Vec::new()
    } else {
        pending::find(project, &out.path)?.waiting
    };
    let staging = out.stage()?;
    let read = |path: &Utf8Path, limit: u64| {
        let real =
            project.inside(path).ok_or("It is missing or outside the root, so it is not shown.")?;
        if real.metadata().is_ok_and(|about| about.len() > limit) {
            return Err("It is too large to show here.");
        }
        std::fs::read(real).map_err(|_| "It cannot be read.")
    };
    let site = html::Site {
        title: project.root.file_name().unwrap_or("goldcov"),
        run,
        report,
        sources,
        suggestions: &waiting
            .iter()
            .filter(|waiting| waiting.outdated_by.is_none())
            .filter_map(pending::PendingItem::suggestion)
            .collect::<Vec<_>>(),
        read: &read,
        write: &|name, content| staging.write(name, |out| out.write_all(content)),
    };
    let parts: [&(dyn Fn() -> Result<()> + Sync); 5] = [
        &|| site.write(),
        &|| staging.write(coverage_json::FILE_NAME, |out| coverage_json::write(out, report, run)),
        &|| staging.write(LCOV, |out| output::lcov::write(out, run)),
        &|| staging.write(COBERTURA, |out| output::cobertura::write(out, run, report, source)),
        &|| staging.write(output::comment::FILE_NAME, |out| out.write_all(comment.as_bytes())),
    ];
    parts.par_iter().try_for_each(|part| part())?;
    staging.commit()?;
    ui::status(
        "Wrote",
        format_args!("{}, and the other reports", project.relative(&out.path.join(html::INDEX))),
    );
    Ok(())
}
