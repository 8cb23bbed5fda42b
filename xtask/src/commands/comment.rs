//! `comment`

use std::io::Write;

use anyhow::{Context as _, Result, bail};
use camino::{Utf8Path, Utf8PathBuf};

use super::{Context, print};
use crate::delta::{Origin, Versions, follow};
use crate::exit::{Exit, tool_failure};
use crate::forge::{Api, Denied, Forge, Job, Marker, Posted, post};
use crate::render::comment::{FILE_NAME, MAX_BYTES, comment};
use crate::report::Report;
use crate::{cli, git, render, saved, ui};

pub fn run(context: &Context, args: &cli::Comment) -> Result<Exit> {
    if args.id.len() > 100 {
        bail!("--id may be at most 100 bytes long");
    }
    let (folder, root, job) = (context.reports()?, &context.project.root, Job::from_env()?);
    let report = || {
        saved::open(&folder).and_then(|(path, file)| {
            saved::read_report(file).with_context(|| format!("cannot read {path}"))
        })
    };
    let text = match &job {
        // A fork wrote these files, so its Markdown is not used, and its JSON only as data.
        Some(job) if job.follows.is_some() => comment(&report()?, job.blobs.as_deref()),
        _ => read_comment(&folder.join(FILE_NAME))?,
    };
    let marker = Marker::new(
        &args.id,
        job.as_ref().and_then(|job| job.head.clone()).or_else(|| git::commit(root, "HEAD")),
        job.as_ref().and_then(|job| job.run),
    );
    if args.dry_run {
        return print(&marker.after(&text)).map(|()| Exit::Done);
    }
    let job = job.context(
        "this is neither a GitHub nor a GitLab job. --dry-run shows what would be posted",
    )?;
    if job.forge == Forge::GitHub && job.follows.is_none() {
        write_summary(&text)?;
        match report() {
            Ok(report) => annotate(context, &job, &report)?,
            Err(error) => ui::warn(format_args!("no lines are annotated: {error:#}")),
        }
    }
    if job.request.is_none() && job.follows.is_none() {
        ui::status("Skipped", "the comment: this job is not for a pull or merge request");
        return Ok(Exit::Done);
    }

    let api = Api::new(&job, args.timeout)?;
    let found = job.follows.as_ref().map(|branch| {
        api.find_request(&branch.repository, &branch.name, job.head.as_deref().unwrap_or_default())
    });
    let Some(request) =
        found.unwrap_or(Ok(job.request)).context(tool_failure!("cannot find the pull request"))?
    else {
        ui::status("Skipped", "the comment: no open pull request is at that commit any more");
        return Ok(Exit::Done);
    };
    let author = args.author.clone().map_or_else(|| api.own_name(), Ok);
    match author.and_then(|author| {
        post(&api, request, &author, &marker, &text, |older, newer| {
            git::is_ancestor(root, older, newer)
        })
    }) {
        Ok(Posted::Created) => ui::status("Posted", format_args!("a comment on request {request}")),
        Ok(Posted::Edited) => {
            ui::status("Updated", format_args!("the comment on request {request}"))
        }
        Ok(Posted::Unchanged) => ui::status(
            "Kept",
            format_args!("the comment on request {request}, which is up to date"),
        ),
        Ok(Posted::Superseded(commit)) => ui::status(
            "Kept",
            format_args!(
                "the comment on request {request}, which is of the newer commit {commit:.12}"
            ),
        ),
        Err(error)
            if error.is::<Denied>() && job.forge == Forge::GitHub && job.follows.is_none() =>
        {
            ui::warn(format_args!(
                "the token is read-only, as on a fork's pull request, so the report is only in the step summary and annotations ({error})"
            ));
        }
        Err(error) => return Err(error.context(tool_failure!("cannot post the comment"))),
    }
    Ok(Exit::Done)
}

fn read_comment(path: &Utf8Path) -> Result<String> {
    let size = path
        .metadata()
        .with_context(|| format!("cannot read {path}. Run `{} coverage` first", ui::invocation()))?
        .len();
    if size > MAX_BYTES as u64 {
        bail!("{path} is longer than the {MAX_BYTES} bytes that a comment may have");
    }
    std::fs::read_to_string(path).with_context(|| format!("cannot read {path}"))
}

fn write_summary(text: &str) -> Result<()> {
    let Some(path) = std::env::var_os("GITHUB_STEP_SUMMARY").filter(|path| !path.is_empty()) else {
        return Ok(());
    };
    let written = std::fs::File::options()
        .create(true)
        .append(true)
        .open(path)
        .and_then(|mut summary| writeln!(summary, "{text}"));
    written.context(tool_failure!("cannot write the step summary"))
}

/// GitHub puts annotations on the request's own commit, while the job measured its merge.
fn annotate(context: &Context, job: &Job, report: &Report) -> Result<()> {
    let (Some(delta), root) = (&report.delta, &context.project.root) else { return Ok(()) };
    let files: std::collections::BTreeSet<&Utf8PathBuf> = delta
        .misses
        .iter()
        .map(|miss| &miss.file)
        .chain(delta.lost.iter().map(|lost| &lost.file))
        .collect();
    let own = job
        .head
        .as_ref()
        .filter(|head| report.commit.as_ref() != Some(head))
        .and_then(|head| git::Tree::of(root, head).ok());
    let own = own.map(|tree| tree.read(root, files)).transpose()?.unwrap_or_default();
    let texts: Vec<_> = own
        .iter()
        .map(|(path, old)| {
            (path, String::from_utf8_lossy(old), crate::sources::read(&context.project, path))
        })
        .collect();
    let histories = follow(
        &texts
            .iter()
            .map(|(path, old, new)| Versions { path, old: Some(old), new: new.as_deref() })
            .collect::<Vec<_>>(),
    );
    let in_request = |file: &Utf8Path, line: u32| match histories
        .files
        .get(file)
        .map(|history| history.origin(line))
    {
        None => Some(line),
        Some(Some(Origin::Same(path, line))) if path == file => Some(line),
        Some(_) => None,
    };
    print(&render::annotations::annotations(report, delta, in_request))
}
