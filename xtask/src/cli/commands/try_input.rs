//! `try`

use std::time::Duration;

use anyhow::{Result, bail};
use camino::{Utf8Path, Utf8PathBuf};
use goldcov::tool::protocol::{SuiteKind, WORKER_INPUT_VAR};

use crate::cli::args;
use crate::cli::context::Context;
use crate::cli::search_setup::{exit_code, read_input, why_undrivable, with_subjects};
use crate::suggest::{Code, Input, Subjects};
use crate::support::exit::Exit;
use crate::support::paths::current_dir;
use crate::{output, suggest};

/// For `try`, unless `--timeout` is given.
const TRY_TIME: Duration = Duration::from_secs(10);

pub fn run(context: &Context, args: &args::Try) -> Result<Exit> {
    let (bytes, here) = (read_input(&args.file)?, current_dir()?);
    let (project, file) = (&context.project, here.join(&args.file));
    // What the first argument names, if it is a path.
    let paths = [project.relative(&here.join(&args.suite)), args.suite.as_str().into()];
    let own_path = project.relative(&file);
    let preferred = |code: Code| {
        let inputs =
            code.run.tests.iter().filter_map(|test| Some(&test.fixture.as_ref()?.input.path));
        let neighbours = inputs.filter(|input| input.parent() == own_path.parent());
        Ok(paths.iter().chain(neighbours).cloned().collect())
    };
    with_subjects(context, &args.workers, preferred, |mut subjects| {
        if args.file != "-" {
            let place = subjects.copy.place_of(file.as_ref()).unwrap_or(file.clone().into());
            subjects.launcher = subjects.launcher.with_variable(WORKER_INPUT_VAR, place);
        }
        let subject = find_subject(&subjects, &args.suite, &paths, &own_path)?;
        let takes_text =
            subjects.all[subject].suite().is_some_and(|info| info.kind != SuiteKind::Bytes);
        if takes_text && str::from_utf8(&bytes).is_err() {
            bail!("{} is not UTF-8, and the suite `{}` takes text", args.file, args.suite);
        }
        let timeout = args.workers.running.timeout.unwrap_or(TRY_TIME);
        let tried =
            suggest::try_input(&subjects, &Input::of_file(subject, &args.file, bytes), timeout)?;
        subjects.copy.finish()?;
        context.finish(exit_code(&subjects), &tried, || output::tried::tried(&tried))
    })
}

/// By its name, or by one of the `paths` of a fixture or its folder. `file` is the input's own path.
fn find_subject(
    subjects: &Subjects,
    name: &str,
    paths: &[Utf8PathBuf],
    file: &Utf8Path,
) -> Result<usize> {
    let by_path = || paths.iter().find_map(|path| subjects.at(path));
    if let Some(subject) = subjects.named(name, file).or_else(by_path) {
        return Ok(subject);
    }
    let mut names: Vec<_> = subjects.all.iter().map(|subject| subject.name.as_str()).collect();
    names.dedup();
    let undrivable: String =
        why_undrivable(subjects).iter().map(|reason| format!("\n{reason}")).collect();
    bail!("there is no suite, loop or fixture `{name}`, only {}{undrivable}", names.join(", "))
}
