//! `why`

use anyhow::{Context as _, Result, bail};
use serde::Serialize;

use super::Context;
use super::place::{Place, changed, changed_notice, split_line};
use crate::exit::Exit;
use crate::project::current_dir;
use crate::render::{Doc, Line, count};
use crate::run::{Run, Test};
use crate::ui::shell_word;
use crate::why::{self, LineAnswer, TestAnswer};
use crate::{cli, saved};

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
        describe_test(&mut doc, &answer);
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
        describe_line(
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
            "the run has no test `{subject}`. Give a test's name, a fixture's file, or PATH:LINE"
        ),
        several => {
            let names: String =
                several.iter().take(10).map(|test| format!("\n  {}", test.name)).collect();
            bail!("`{subject}` could be any of {} tests, such as:{names}", several.len())
        }
    }
}

fn describe_line(doc: &mut Doc, answer: &LineAnswer, limit: usize) {
    let place = Line::new().place(&answer.file, answer.line, answer.line);
    let (tests, golden) = (answer.tests.len(), answer.golden.len());
    doc.heading(match answer.count {
        None => place.text(" has no code that is measured."),
        Some(0) => place
            .text(" never ran. ")
            .command(format_args!(
                "gaps {}",
                shell_word(&format!("{}:{}", answer.file, answer.line))
            ))
            .text(" says why."),
        Some(runs) if tests == 0 => {
            place.text(format!(" ran {}. LCOV does not say in which tests.", count(runs, "time")))
        }
        Some(runs) => place.text(format!(
            " ran {} in {}, {golden} of them golden",
            count(runs, "time"),
            count(tests as u64, "test")
        )),
    });
    let plain = answer
        .tests
        .iter()
        .filter(|name| answer.golden.binary_search(name).is_err())
        .map(|name| Line::new().name(name));
    let mut lines: Vec<_> = answer
        .golden
        .iter()
        .map(|name| Line::new().name(name).text(" (golden)"))
        .chain(plain)
        .take(limit)
        .collect();
    lines.extend((tests > limit).then(|| {
        Line::from(format!("and {} more, which ", tests - limit))
            .code("--format json")
            .text(" lists")
    }));
    doc.lines(lines);
}

fn describe_test(doc: &mut Doc, answer: &TestAnswer) {
    let alone: u64 = answer.alone.iter().map(|stretch| stretch.regions).sum();
    let head = Line::new().name(&answer.test).text(format!(
        "{} runs {}",
        if answer.golden { " (golden)" } else { "" },
        count(answer.regions, "region")
    ));
    doc.heading(head.text(if alone == 0 {
        ", and other tests run each of them too.".to_owned()
    } else {
        format!(", {alone} of them alone")
    }));
    doc.lines(answer.alone.iter().map(stretch));
}

pub fn stretch(stretch: &why::Stretch) -> Line {
    let line = Line::new().place(&stretch.file, stretch.line, stretch.end_line);
    stretch
        .function
        .iter()
        .fold(line, |line, function| line.text(" in ").name(function))
        .text(format!(": {}", count(stretch.regions, "region")))
}
