//! One file for each command.

mod comment;
mod coverage;
mod gaps;
mod init;
mod review;
mod suggest;
mod test;
mod try_input;
mod verify;
mod why;

use anyhow::Result;
use clap::CommandFactory;

use super::args::{Cli, Command};
use super::context::Context;
use super::stdout::print;
use super::write_reports;
use crate::support::exit::Exit;

pub fn dispatch(cli: Cli) -> Result<Exit> {
    let must_install = cli.global.setup || matches!(cli.command, Command::Setup);
    let context = Context::new(cli.global)?;
    if must_install {
        context.install_tools()?;
    }
    let decides = match &cli.command {
        Command::Accept(_) | Command::Reject(_) => true,
        Command::Review(args) => review::is_edit(args) || review::is_interactive(&context),
        _ => false,
    };
    let exit = run(&context, cli.command);
    // Also after an error, which may have come when some were decided.
    if decides {
        write_reports::update_pending(&context.project, &context.reports());
    }
    exit
}

fn run(context: &Context, command: Command) -> Result<Exit> {
    match command {
        Command::Coverage(args) => coverage::run(context, &args),
        Command::Gaps(args) => gaps::run(context, &args),
        Command::Why(args) => why::run(context, &args),
        Command::Verify(args) => verify::run(context, &args),
        Command::Suggest(args) => suggest::run(context, &args),
        Command::Try(args) => try_input::run(context, &args),
        Command::Test(args) => test::test(context, &args),
        Command::Review(args) => review::review(context, &args),
        Command::Accept(args) => review::accept(context, &args),
        Command::Reject(args) => review::reject(context, &args),
        Command::Prune(args) => test::prune(context, &args),
        Command::Comment(args) => comment::run(context, &args),
        Command::Init(args) => init::run(context, &args),
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Cli::command(), "cargo-goldcov", &mut script);
            print(&String::from_utf8_lossy(&script))?;
            Ok(Exit::Done)
        }
        Command::Setup => Ok(Exit::Done),
    }
}
