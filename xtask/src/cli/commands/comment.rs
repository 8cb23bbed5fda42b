//! `comment`

use std::collections::{BTreeMap, BTreeSet};
use std::io::Write;

use anyhow::{Context as _, Result, bail};
use camino::{Utf8Path, Utf8PathBuf};

use crate::analysis::delta::{LineOrigin, Versions, follow};
use crate::cli::args;
use crate::cli::context::Context;
use crate::cli::stdout::print;
use crate::collect::coverage_json;
use crate::forge::{Api, Denied, IfFirst, Job, Marker, Posted, post};
use crate::model::report::{Delta, Report};
use crate::output;
use crate::output::comment::{FILE_NAME, MAX_BYTES, comment};
use crate::support::exit::{Exit, tool_failure};
use crate::support::ui;
use crate::workspace::{git, sources};

pub fn run(context: &Context, args: &args::Comment) -> Result<Exit> {
    if args.id.len() > 100 {
        bail!("--id may be at most 100 bytes long");
    }
    let job = Job::from_env()?;
    let text = match &job {
        // A fork wrote these files, so its Markdown is not used, and its JSON only as data.
        Some(job) if job.follows.is_some() => comment(&load_report(context)?, job.blobs.as_deref()),
        _ => notice_of_edits(context) + &read_comment(&context.reports().path.join(FILE_NAME))?,
    };
    let head = job
        .as_ref()
        .and_then(|job| job.head.clone())
        .or_else(|| git::commit(&context.project.root, "HEAD"));
    let marker = Marker::new(&args.id, head, job.as_ref().and_then(|job| job.run));
    if args.dry_run {
        print(&marker.after(&text))?;
        return Ok(Exit::Done);
    }
    let job = job.context(
        "this is neither a GitHub nor a GitLab job. --dry-run shows what would be posted",
    )?;
    if job.has_step_summary() {
        write_summary(&text)?;
        match load_report(context) {
            Ok(report) => annotate(context, &job, &report)?,
            Err(error) => ui::warn(format_args!("no lines are annotated: {error:#}")),
        }
    }
    post_to_request(context, args, &job, &marker, &text)?;
    Ok(Exit::Done)
}

fn post_to_request(
    context: &Context,
    args: &args::Comment,
    job: &Job,
    marker: &Marker,
    text: &str,
) -> Result<()> {
    if job.request.is_none() && job.follows.is_none() {
        ui::status("Skipped", "the comment: this job is not for a pull or merge request");
        return Ok(());
    }
    let api = Api::new(job, args.timeout)?;
    let Some(request) = find_request(&api, job)? else {
        ui::status("Skipped", "the comment: no open pull request is at that commit any more");
        return Ok(());
    };
    let is_needless = args.if_needed && !load_report(context)?.needs_attention();
    let if_first = if is_needless { IfFirst::Withhold } else { IfFirst::Post };
    let send = || {
        let author = match &args.author {
            Some(author) => author.clone(),
            None => api.own_name()?,
        };
        post(&api, request, &author, marker, text, if_first, |older, newer| {
            git::is_ancestor(&context.project.root, older, newer)
        })
    };
    match send() {
        Ok(posted) => announce(posted, request),
        Err(error) if error.is::<Denied>() && job.has_step_summary() => ui::warn(format_args!(
            "the token is read-only, as on a fork's pull request, so the report is only in the step summary and annotations ({error})"
        )),
        Err(error) => return Err(error.context(tool_failure!("cannot post the comment"))),
    }
    Ok(())
}

fn find_request(api: &Api, job: &Job) -> Result<Option<u64>> {
    let Some(branch) = &job.follows else { return Ok(job.request) };
    api.find_request(&branch.repository, &branch.name, job.head.as_deref().unwrap_or_default())
        .context(tool_failure!("cannot find the pull request"))
}

fn announce(posted: Posted, request: u64) {
    let comment = format!("the comment on request {request}");
    match posted {
        Posted::Created => ui::status("Posted", format_args!("a comment on request {request}")),
        Posted::Edited => ui::status("Updated", comment),
        Posted::Unchanged => ui::status("Kept", format_args!("{comment}, which is up to date")),
        Posted::Withheld => ui::status("Skipped", "the comment: there is nothing to act on"),
        Posted::Superseded(commit) => {
            ui::status("Kept", format_args!("{comment}, which is of the newer commit {commit:.12}"))
        }
    }
}

fn load_report(context: &Context) -> Result<Report> {
    coverage_json::load(&context.reports().path, coverage_json::read_report)
}

/// What goes before a comment that is of other source than there is now, as after a run whose build failed.
fn notice_of_edits(context: &Context) -> String {
    let Ok(report) = load_report(context) else { return String::new() };
    // A job that only posts need not have the source.
    let present = report.files.iter().filter(|row| context.project.root.join(&row.file).exists());
    let files = present.map(|row| (row.file.as_path(), row.digest.as_ref())).collect();
    let changed = sources::changed(&context.project, files);
    let Some(notice) = output::notices::changed_notice(&changed) else { return String::new() };
    let mut doc = output::Doc::default();
    doc.line(notice);
    doc.to_markdown(None) + "\n"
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
    let Some(delta) = &report.delta else { return Ok(()) };
    let mut texts = Vec::new();
    for (path, old) in files_in_request(&context.project.root, job, report, delta)? {
        texts.push((
            path,
            String::from_utf8_lossy(&old).into_owned(),
            sources::read(&context.project, path),
        ));
    }
    let versions: Vec<_> = texts
        .iter()
        .map(|(path, old, new)| Versions { path, old: Some(old), new: new.as_deref() })
        .collect();
    let histories = follow(&versions);
    let in_request = |file: &Utf8Path, line: u32| {
        let Some(history) = histories.files.get(file) else { return Some(line) };
        match history.origin(line)? {
            LineOrigin::Same(path, line) if path == file => Some(line),
            _ => None,
        }
    };
    print(&output::annotations::annotations(report, delta, in_request))
}

/// The files to annotate, as the request's own commit has them. None if that commit is what was measured.
fn files_in_request<'a>(
    root: &Utf8Path,
    job: &Job,
    report: &Report,
    delta: &'a Delta,
) -> Result<BTreeMap<&'a Utf8PathBuf, Vec<u8>>> {
    if let Some(head) = &job.head
        && report.commit.as_ref() != Some(head)
        && let Ok(tree) = git::Tree::of(root, head)
    {
        let files = delta
            .misses
            .iter()
            .map(|miss| &miss.file)
            .chain(delta.lost.iter().map(|lost| &lost.file));
        return tree.read(root, BTreeSet::from_iter(files));
    }
    Ok(BTreeMap::new())
}
