//! `init`

use anyhow::{Context as _, Result};
use cargo_metadata::{Metadata, Package};

use crate::cli::args;
use crate::cli::context::Context;
use crate::init::{InstallSource, Plan, add_basics, add_suite, add_workflows};
use crate::output;
use crate::support::exit::Exit;
use crate::support::ui;
use crate::workspace::git;
use crate::workspace::project::Project;

pub fn run(context: &Context, args: &args::Init) -> Result<Exit> {
    let (project, metadata) = (&context.project, context.metadata()?);
    let repository = git::top(&project.root);
    let source = args.source.as_deref().map(InstallSource::parse).transpose()?;
    let mut plan = Plan::default();
    add_basics(&mut plan, project)?;
    if let (true, Some(source)) = (args.suite, &source) {
        let package = chosen_package(project, metadata, args)?;
        plan.suite = Some(add_suite(&mut plan, metadata, package, repository, source)?);
    }
    if let Some((forge, source)) = args.workflows.zip(source.as_ref()) {
        add_workflows(&mut plan, forge, args.partitions, &project.root, repository, source)?;
        if matches!(source, InstallSource::Folder(folder) if !folder.starts_with(repository)) {
            ui::warn(
                "the workflows install goldcov from a folder outside the repository, which CI must have too",
            );
        }
    }
    plan.apply(project)?;
    for step in &mut plan.steps {
        step.path = project.relative(&step.path);
    }
    if let Some(suite) = &mut plan.suite {
        suite.file = project.relative(&suite.file);
    }
    context.finish(Exit::Done, &plan.steps, || output::init::steps(&plan))
}

fn chosen_package<'a>(
    project: &Project,
    metadata: &'a Metadata,
    args: &args::Init,
) -> Result<&'a Package> {
    let is_meant = |package: &&Package| match &args.package {
        Some(name) => package.name == *name,
        None => {
            metadata.packages.len() == 1
                || Some(package.manifest_path.as_path()) == project.manifest()
        }
    };
    metadata.packages.iter().find(is_meant).with_context(|| {
        let names: Vec<_> = metadata.packages.iter().map(|package| package.name.as_str()).collect();
        format!("say with --package which of these gets the suite: {}", names.join(", "))
    })
}
