//! Writing every report of a run.

use std::io::Write;

use anyhow::Result;
use camino::Utf8Path;
use rayon::prelude::*;

use crate::collect::coverage_json;
use crate::model::report::Report;
use crate::model::run::Run;
use crate::output::{self, html};
use crate::review::pending::{self, PendingItem};
use crate::review::{findings, suggestions};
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
    let waiting = waiting_suggestions(project, out)?;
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
        pending: &pending_page(project, out, &waiting),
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

/// Brings the suggestions and findings of the HTML report up to date, if there is one. The command's own work is
/// done by then, so a failure is only a warning.
pub fn update_pending(project: &Project, out: &ReportsFolder) {
    let update = || {
        let (waiting, staging) = (waiting_suggestions(project, out)?, out.stage()?);
        pending_page(project, out, &waiting)
            .write(&|name, content| staging.write(name, |out| out.write_all(content)))?;
        staging.amend()
    };
    if out.path.join(html::INDEX).is_file()
        && let Err(error) = update()
    {
        ui::warn(format_args!("the HTML report still shows the earlier suggestions: {error:#}"));
    }
}

fn waiting_suggestions(project: &Project, out: &ReportsFolder) -> Result<Vec<PendingItem>> {
    // Finding all that waits takes a walk of the project.
    if suggestions::load(project, &out.path).is_empty() {
        return Ok(Vec::new());
    }
    let mut waiting = pending::find(project, &out.path)?.waiting;
    waiting.retain(|item| item.suggestion().is_some());
    Ok(waiting)
}

fn pending_page<'a>(
    project: &Project,
    out: &ReportsFolder,
    waiting: &'a [PendingItem],
) -> html::Pending<'a> {
    let current = waiting.iter().filter(|item| item.outdated_by.is_none());
    let suggestions: Vec<_> = current.filter_map(PendingItem::suggestion).collect();
    html::Pending {
        outdated: waiting.len() - suggestions.len(),
        suggestions,
        findings: findings::load(project, &out.path),
    }
}
