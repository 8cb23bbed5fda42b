//! `why`

use anyhow::{Context as _, Result, bail};
use serde::Serialize;

use super::Context;
use super::place::{Place, split_line};
use crate::exit::Exit;
use crate::paths::current_dir;
use crate::render::Doc;
use crate::render::summary::changed_notice;
use crate::run::{Run, Test};
use crate::sources::changed;
use crate::{cli, saved};
use crate::{render, why};

/// The other formats list them all.
const SHOWN_TESTS: usize = 40;

#[derive(Serialize)]
struct WithChanges<'a, T> {
    #[serde(flatten)]
    answer: &'a T,
    changed: &'a [&'a camino::Utf8Path],
}

pub fn run(context: &Context, args: &cli::Why) -> Result<Exit> {
    let (path, file) = saved::open(&context.reports()?)?;
    let run = saved::read_run(file).with_context(|| format!("cannot read {path}"))?;
    let changed = changed(
        &context.project,
        run.files.iter().map(|file| (file.path.as_path(), file.digest.as_ref())).collect(),
    );
    let mut doc = Doc::default();
    doc.lines(changed_notice(&changed));

    if let Some(test) = find_test(context, &run, &args.subject)? {
        let answer = why::test(&run, test);
        render::why::test(&mut doc, &answer);
        context.print(&WithChanges { answer: &answer, changed: &changed }, || doc)?;
    } else {
        let place = Place::find(
            &context.project,
            &args.subject,
            &run.files.iter().map(|file| file.path.as_path()).collect::<Vec<_>>(),
        )?;
        let answer = why::line(
            &run,
            run.file(&place.path).expect("a place with a line is a file"),
            *place.lines.expect("checked by find_test").start(),
        );
        render::why::line(
            &mut doc,
            &answer,
            if context.global.format == cli::Format::Table { SHOWN_TESTS } else { usize::MAX },
        );
        context.print(&WithChanges { answer: &answer, changed: &changed }, || doc)?;
    }
    Ok(Exit::Done)
}

/// The test with this name, input or golden, or the only one with this in its name. `None` for a line.
fn find_test<'a>(context: &Context, run: &'a Run, subject: &str) -> Result<Option<&'a Test>> {
    if let Some(test) = run.tests.iter().find(|test| test.name == subject) {
        return Ok(Some(test));
    }
    if split_line(subject).1.is_some() {
        return Ok(None);
    }
    let path = context.project.relative(&current_dir()?.join(subject));
    let owns = |test: &&Test| {
        test.fixture
            .iter()
            .map(|fixture| &fixture.input)
            .chain(&test.goldens)
            .any(|file| file.path == path || file.path == subject)
    };
    let mut found: Vec<_> = run.tests.iter().filter(owns).collect();
    if found.is_empty() {
        found = run
            .tests
            .iter()
            .filter(|test| {
                test.name.strip_suffix(subject).is_some_and(|rest| rest.ends_with([':', '/']))
            })
            .collect();
    }
    if found.is_empty() {
        found = run.tests.iter().filter(|test| test.name.contains(subject)).collect();
    }
    match found.as_slice() {
        [only] => Ok(Some(only)),
        [] => bail!(
            "the run has no test `{subject}`. Give a test's name, PATH:LINE, a golden, or the input file of a goldcov suite"
        ),
        several => {
            let names: String =
                several.iter().take(10).map(|test| format!("\n  {}", test.name)).collect();
            bail!("`{subject}` could be any of {} tests, such as:{names}", several.len())
        }
    }
}
