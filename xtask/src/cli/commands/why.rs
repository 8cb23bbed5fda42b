//! `why`

use anyhow::{Result, bail};
use serde::Serialize;

use crate::analysis::why;
use crate::cli::args;
use crate::cli::context::Context;
use crate::cli::path_filter::{PathFilter, split_line};
use crate::collect::coverage_json;
use crate::model::run::{Run, Test};
use crate::output::notices::changed_notice;
use crate::output::{self, Doc};
use crate::support::exit::Exit;
use crate::support::paths::current_dir;
use crate::workspace::sources::changed;

/// The other formats list them all.
const SHOWN_TESTS: usize = 40;

#[derive(Serialize)]
struct WithChanges<'a, T> {
    #[serde(flatten)]
    answer: &'a T,
    changed: &'a [&'a camino::Utf8Path],
}

pub fn run(context: &Context, args: &args::Why) -> Result<Exit> {
    let run = coverage_json::load(&context.reports().path, coverage_json::read_run)?;
    let changed = changed(
        &context.project,
        run.files.iter().map(|file| (file.path.as_path(), file.digest.as_ref())).collect(),
    );
    let mut doc = Doc::default();
    doc.lines(changed_notice(&changed));

    if let Some(test) = find_test(context, &run, &args.subject)? {
        let answer = why::test(&run, test);
        output::why::test(&mut doc, &answer);
        context.finish(Exit::Done, &WithChanges { answer: &answer, changed: &changed }, || doc)
    } else {
        let place = PathFilter::find(
            &context.project,
            &args.subject,
            &run.files.iter().map(|file| file.path.as_path()).collect::<Vec<_>>(),
        )?;
        let answer = why::line(
            &run,
            run.file(&place.path).expect("a place with a line is a file"),
            *place.lines.expect("checked by find_test").start(),
        );
        output::why::line(
            &mut doc,
            &answer,
            if context.format == args::Format::Table { SHOWN_TESTS } else { usize::MAX },
        );
        context.finish(Exit::Done, &WithChanges { answer: &answer, changed: &changed }, || doc)
    }
}

/// The test with this name, input or golden, or the only one with this in its name. `None` for a line.
fn find_test<'a>(context: &Context, run: &'a Run, subject: &str) -> Result<Option<&'a Test>> {
    if let Some(test) = run.tests.iter().find(|test| test.label == subject) {
        return Ok(Some(test));
    }
    if split_line(subject).1.is_some() {
        return Ok(None);
    }
    let path = context.project.relative(&current_dir()?.join(subject));
    let owns = |test: &&Test| test.files().any(|file| file.path == path || file.path == subject);
    let mut found: Vec<_> = run.tests.iter().filter(owns).collect();
    if found.is_empty() {
        found = run
            .tests
            .iter()
            .filter(|test| {
                test.label.strip_suffix(subject).is_some_and(|rest| rest.ends_with([':', '/']))
            })
            .collect();
    }
    if found.is_empty() {
        found = run.tests.iter().filter(|test| test.label.contains(subject)).collect();
    }
    match found.as_slice() {
        [only] => Ok(Some(only)),
        [] => bail!(
            "the run has no test `{subject}`. Give a test's name, PATH:LINE, a golden, or the input file of a goldcov suite"
        ),
        several => {
            let names: String =
                several.iter().take(10).map(|test| format!("\n  {}", test.label)).collect();
            bail!("`{subject}` could be any of {} tests, such as:{names}", several.len())
        }
    }
}
