//! `verify`

use anyhow::{Result, bail};

use crate::cli::args;
use crate::cli::comparison::named_changes;
use crate::cli::context::Context;
use crate::cli::focus::Focus;
use crate::collect::measure::doctests::doctests_id;
use crate::exec::options::Writes;
use crate::output::{self, Detail};
use crate::support::exit::{Exit, FailedTests};
use crate::support::units::count;

pub fn run(context: &Context, args: &args::Verify) -> Result<Exit> {
    let base = named_changes(context, args.base.as_deref())?;
    let options = context.options(&args.running, &args.selection, Writes::Nothing);
    let copy = context.copy()?;
    let run = context.measure_copy(&copy, &options)?.run;
    let failed: Vec<_> = run.failed().map(|test| &test.id).collect();
    if !failed.is_empty() {
        let advice = if failed == [&doctests_id()] {
            ". Pass --tests to leave the doctests out"
        } else {
            ""
        };
        let number = count(failed.len() as u64, "test");
        bail!(FailedTests(format!(
            "{number} did not pass with no mutant, so none was tried{advice}. {}",
            copy.advice_on_failures()
        )));
    }
    let focus = Focus::new(&context.project, args.place.as_deref(), base.as_ref(), &run)?;
    let mut verification =
        context.verify(&copy, &run, &focus, &options.run, &args.trials, args.partition)?;
    if run.tests.is_empty() {
        verification.notes.push("No test ran.".to_owned());
    }
    if run.info.without_doctests {
        verification.notes.push("Doctests were not run.".to_owned());
    }
    let detail = if args.all { Detail::All } else { Detail::Brief };
    context.finish(Exit::Done, &verification, || output::mutants::page(&verification, detail))
}
