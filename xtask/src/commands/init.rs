//! `init`

use anyhow::{Context as _, Result};

use super::Context;
use crate::exit::Exit;
use crate::init::{Plan, Source, add_basics, add_suite, add_workflows};
use crate::{cli, git, render, ui};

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
        let is_only = metadata.packages.len() == 1;
        plan.suite = Some(add_suite(&mut plan, package, is_only, repository, source)?);
    }
    if let Some((forge, source)) = args.workflows.zip(source.as_ref()) {
        add_workflows(&mut plan, forge, args.partitions, &project.root, repository, source)?;
        if matches!(source, Source::Folder(folder) if !folder.starts_with(repository)) {
            ui::warn(
                "the workflows install goldcov from a folder outside the repository, which CI must have too",
            );
        }
    }
    plan.apply(project)?;
    plan.steps.iter_mut().for_each(|step| step.path = project.relative(&step.path));
    plan.suite.iter_mut().for_each(|suite| suite.file = project.relative(&suite.file));
    context.print(&plan.steps, || render::init::steps(&plan))?;
    Ok(Exit::Done)
}
