//! `init`

use anyhow::{Context as _, Result};
use goldcov::internal::{remove_if_present, write_atomically};

use super::Context;
use crate::exit::{Exit, tool_failure};
use crate::init::{Action, Plan, Source, add_basics, add_suite, add_workflows};
use crate::project::stdout;
use crate::render::{Doc, Line};
use crate::{cli, git, ui};

pub fn run(context: &Context, args: &cli::Init) -> Result<Exit> {
    let (project, metadata) = (&context.project, context.metadata()?);
    let repository = git::top(&project.root);
    let source = args.source.as_deref().map(Source::parse).transpose()?;
    let mut plan = Plan::default();
    add_basics(&mut plan, project)?;
    if let Some(source) = source.as_ref().filter(|_| args.suite) {
        let is_meant = |package: &&cargo_metadata::Package| match &args.package {
            Some(name) => package.name == *name,
            None => {
                metadata.packages.len() == 1
                    || Some(package.manifest_path.as_path()) == project.manifest()
            }
        };
        let names = || {
            metadata
                .packages
                .iter()
                .map(|package| package.name.as_str())
                .collect::<Vec<_>>()
                .join(", ")
        };
        let package = metadata.packages.iter().find(is_meant).with_context(|| {
            format!("say with --package which of these gets the suite: {}", names())
        })?;
        add_suite(&mut plan, package, repository, source)?;
    }
    if let Some((forge, source)) = args.workflows.zip(source.as_ref()) {
        add_workflows(&mut plan, forge, args.partitions, &project.root, repository, source)?;
        if matches!(source, Source::Folder(folder) if !folder.starts_with(repository)) {
            ui::warn(
                "the workflows install goldcov from a folder outside the repository, which CI must have too",
            );
        }
    }
    if let Err(error) = apply(context, &plan) {
        for step in plan.steps.iter().filter(|step| step.new.is_some()) {
            // This is already the way out of a failure, whose message matters more.
            let _ = step.old.as_ref().map_or_else(
                || remove_if_present(step.path.as_ref()),
                |old| write_atomically(step.path.as_ref(), old.as_bytes()),
            );
        }
        return Err(error.context("nothing was changed"));
    }

    plan.steps.iter_mut().for_each(|step| step.path = project.relative(&step.path));
    context.print(&plan.steps, || {
        let mut doc = Doc::default();
        doc.lines(plan.steps.iter().map(|step| {
            let verb = match step.action {
                Action::Created => "Created ",
                Action::Extended => "Extended",
                Action::Kept => "Kept    ",
            };
            Line::from(format!("{verb} ")).name(&step.path).text(format!(": {}", step.about))
        }));
        if adds_dependency(&plan) {
            doc.line("Cargo.lock has the harness's dependencies now, and any newer versions that they need.");
        }
        let next = Line::new().strong("Next:");
        doc.line(if args.suite {
            next.text(" call your code in tests/golden.rs, then write its goldens with ")
                .code("UPDATE_GOLDEN=1 cargo test --test golden")
        } else {
            next.text(" ").code("cargo goldcov coverage --setup")
        });
        doc
    })?;
    Ok(Exit::Done)
}

fn apply(context: &Context, plan: &Plan) -> Result<()> {
    for (path, text) in plan.steps.iter().filter_map(|step| Some((&step.path, step.new.as_ref()?)))
    {
        write_atomically(path.as_ref(), text.as_bytes())
            .with_context(|| tool_failure!("cannot write {path}"))?;
    }
    // A source that cannot be fetched, or a clash of versions, would stop every build of the project.
    if adds_dependency(plan) {
        ui::status("Resolving", "the project's dependencies, with the harness");
        stdout(context.project.cargo().args(["update", "--workspace"]))?;
    }
    Ok(())
}

fn adds_dependency(plan: &Plan) -> bool {
    plan.steps.iter().any(|step| step.path.ends_with("Cargo.toml") && step.new.is_some())
}
