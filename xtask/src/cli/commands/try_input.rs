//! `try`

use std::io::Read;
use std::time::Duration;

use anyhow::{Context as _, Result, bail};
use goldcov::tool::protocol::SuiteKind;

use crate::cli::args;
use crate::cli::context::Context;
use crate::cli::search_setup::with_suites;
use crate::support::exit::Exit;
use crate::support::paths::current_dir;
use crate::{output, suggest};

const MAX_TRIED_BYTES: u64 = 64 << 20;

/// For `try`, unless `--timeout` is given.
const TRY_TIME: Duration = Duration::from_secs(10);

pub fn run(context: &Context, args: &args::Try) -> Result<Exit> {
    let mut input = Vec::new();
    let source: Result<Box<dyn Read>, _> = if args.file == "-" {
        Ok(Box::new(std::io::stdin()))
    } else {
        std::fs::File::open(&args.file).map(|file| Box::new(file) as _)
    };
    source
        .and_then(|source| source.take(MAX_TRIED_BYTES + 1).read_to_end(&mut input))
        .with_context(|| format!("cannot read {}", args.file))?;
    if input.len() as u64 > MAX_TRIED_BYTES {
        bail!("{} is larger than the limit of 64 MiB", args.file);
    }
    with_suites(context, &args.workers, |mut suites, run, sources| {
        if args.file != "-" {
            suites.input_file = Some(current_dir()?.join(&args.file));
        }
        let names = || suites.all.iter().map(|(suite, _)| suite.name.as_str());
        let suite = names().position(|name| name == args.suite).with_context(|| {
            format!(
                "there is no suite `{}`, only {}",
                args.suite,
                names().collect::<Vec<_>>().join(", ")
            )
        })?;
        if suites.all[suite].0.kind != SuiteKind::Bytes && str::from_utf8(&input).is_err() {
            bail!("{} is not UTF-8, and the suite `{}` takes text", args.file, args.suite);
        }
        let timeout = args.workers.running.timeout.unwrap_or(TRY_TIME);
        let tried = suggest::try_input(&suites, suite, &input, timeout, run, sources)?;
        context.print(&tried, || output::tried::tried(&tried))
    })
}
