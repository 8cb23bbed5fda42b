//! One module for each command. They read, call the analyses, and print.

mod base;
mod comment;
mod coverage;
mod dialogue;
mod gaps;
mod init;
mod lab;
mod place;
mod reports;
mod review;
mod suggest;
mod test;
mod try_input;
mod why;

use std::cell::OnceCell;
use std::io::{ErrorKind, Write};

use anyhow::{Context as _, Result};
use camino::Utf8PathBuf;
use cargo_metadata::Metadata;
use clap::CommandFactory;
use serde::Serialize;

use crate::cli::{Cli, Command, Format, Global, Running, Selection};
use crate::exit::{Exit, tool_failure};
use crate::measure::{Options, Tools};
use crate::out_folder::OutFolder;
use crate::paths::current_dir;
use crate::project::Project;
use crate::redact;
use crate::render::Doc;
use crate::work_folder::WorkFolder;

/// What every command starts from.
pub struct Context {
    global: Global,
    project: Project,
    /// These two cost a few processes each, and not every command needs them.
    metadata: OnceCell<Metadata>,
    tools: OnceCell<Tools>,
}

pub fn dispatch(cli: Cli) -> Result<Exit> {
    let context = Context {
        project: Project::find(cli.global.manifest_path.as_deref())?,
        global: cli.global,
        metadata: OnceCell::new(),
        tools: OnceCell::new(),
    };
    if context.global.setup || matches!(cli.command, Command::Setup) {
        let tools = Tools::find(&context.project, true)?;
        context.tools.get_or_init(|| tools);
    }
    match cli.command {
        Command::Coverage(args) => coverage::run(&context, &args),
        Command::Gaps(args) => gaps::run(&context, &args),
        Command::Why(args) => why::run(&context, &args),
        Command::Suggest(args) => suggest::run(&context, &args),
        Command::Try(args) => try_input::run(&context, &args),
        Command::Test(args) => test::test(&context, &args),
        Command::Review(args) => review::review(&context, &args),
        Command::Accept(args) => review::accept(&context, &args),
        Command::Reject(args) => review::reject(&context, &args),
        Command::Prune(args) => test::prune(&context, &args),
        Command::Comment(args) => comment::run(&context, &args),
        Command::Init(args) => init::run(&context, &args),
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Cli::command(), "cargo-goldcov", &mut script);
            print(&String::from_utf8_lossy(&script)).map(|()| Exit::Done)
        }
        Command::Setup => Ok(Exit::Done),
    }
}

fn get_or_try<T>(cell: &OnceCell<T>, make: impl FnOnce() -> Result<T>) -> Result<&T> {
    cell.get().map_or_else(|| make().map(|value| cell.get_or_init(|| value)), Ok)
}

impl Context {
    fn metadata(&self) -> Result<&Metadata> {
        get_or_try(&self.metadata, || self.project.metadata())
    }

    fn tools(&self) -> Result<&Tools> {
        get_or_try(&self.tools, || Tools::find(&self.project, false))
    }

    fn work_folder(&self) -> Result<WorkFolder> {
        WorkFolder::claim(&self.metadata()?.target_directory, "goldcov")
    }

    fn reports(&self) -> Result<Utf8PathBuf> {
        Ok(match &self.global.out {
            Some(out) => current_dir()?.join(out),
            None => self.project.root.join("reports"),
        })
    }

    fn out_folder(&self) -> Result<OutFolder> {
        Ok(OutFolder::new(self.reports()?, self.global.out.is_none()))
    }

    fn options(&self, running: &Running, selection: &Selection) -> Options {
        Options {
            cargo_args: selection.cargo_args(false),
            some_packages: selection.is_of_some_packages(),
            default_targets: selection.cargo_args(true) != selection.cargo_args(false),
            target: selection.target.clone(),
            test_args: selection.test_args.clone(),
            include_tests: false,
            timeout: running.timeout.unwrap_or(self.project.config.timeout),
            is_whole: selection.is_whole(),
            jobs: running.jobs.or(selection.test_threads()),
            partition: None,
            read_only: false,
            run_id: format!("{:016x}", fastrand::u64(..)),
        }
    }

    /// Prints a result in the format that was asked for.
    fn print(&self, json: &impl Serialize, doc: impl FnOnce() -> Doc) -> Result<()> {
        match self.global.format {
            Format::Json => write_stdout(&(redact::pretty_json(json)? + "\n")),
            Format::Markdown => print(&doc().to_markdown(None)),
            Format::Table => print(&doc().to_terminal(terminal_width())),
        }
    }
}

fn terminal_width() -> Option<usize> {
    let columns = std::env::var("COLUMNS").ok().and_then(|columns| columns.parse().ok());
    console::Term::stdout().size_checked().map(|(_, width)| width.into()).or(columns)
}

/// Prints text for people.
fn print(text: &str) -> Result<()> {
    write_stdout(&redact::text(text))
}

/// Keeps colours only where they are wanted. A reader may stop early, as `head` does.
fn write_stdout(text: &str) -> Result<()> {
    let mut stdout = anstream::stdout().lock();
    match stdout.write_all(text.as_bytes()).and_then(|()| stdout.flush()) {
        Err(error) if error.kind() == ErrorKind::BrokenPipe => Ok(()),
        other => other.context(tool_failure!("cannot write to stdout")),
    }
}
