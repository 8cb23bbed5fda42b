//! One build that holds every mutant that compiles.

use std::collections::BTreeMap;

use anyhow::{Result, bail};
use camino::Utf8PathBuf;

use super::bisect::{Bisection, Sites};
use super::blame::Blame;
use super::build_time;
use super::plan::Plan;
use super::splice::{PROBE, Spliced, splice};
use crate::collect::llvm::tools::Tools;
use crate::exec::build::{Build, Builder, CompileErrors};
use crate::support::digest::digest;
use crate::support::exit::tool_failure;
use crate::support::subprocess::stdout;
use crate::support::ui;
use crate::workspace::copy::ProjectCopy;
use crate::workspace::project::Project;

const PROBE_SOURCE: &str = include_str!("../../hook/probe.rs");

/// How cargo says so.
const SCRIPT_FAILED: &str = "failed to run custom build command";

/// After this many builds, the mutants that are still in doubt are left untried.
const MAX_BUILDS: usize = 60;

pub struct MutatedBuild {
    pub build: Build,
    /// What cargo needs in its environment to go on with this build.
    pub env: Vec<(String, String)>,
    pub built: Sites,
    pub unbuilt: Sites,
    /// Those that a build script or a macro has reached.
    pub run_by_build: Sites,
}

/// Builds `wanted`, less the sites that do not compile.
pub fn build(
    builder: &Builder,
    tools: &Tools,
    plan: &Plan,
    wanted: Sites,
    copy: &ProjectCopy,
) -> Result<MutatedBuild> {
    let env = flags(builder.project, builder, tools)?;
    let logging = build_time::variables(plan, builder.work);
    let mut bisection = Bisection::new(wanted);
    for round in 1.. {
        if round >= MAX_BUILDS {
            bisection.give_up();
        }
        let files = put_into(copy, plan, &bisection.next_build())?;
        let result = builder.build(&[env.as_slice(), &logging].concat());
        copy.adopt_build()?;
        let errors = match result {
            Ok(mut build) => {
                bisection.succeeded();
                if bisection.is_done() {
                    for binary in &mut build.binaries {
                        binary
                            .launch
                            .env
                            .retain(|name, _| logging.iter().all(|(own, _)| name != &**own));
                    }
                    return Ok(MutatedBuild {
                        run_by_build: build_time::reached(plan, &files, builder.work)?,
                        build,
                        env,
                        built: bisection.built,
                        unbuilt: bisection.unbuilt,
                    });
                }
                continue;
            }
            Err(error) => error.downcast::<CompileErrors>()?,
        };
        // No switch is on during a build, so only the compiler can fail for a mutant, and not a build script.
        if bisection.adds_nothing()
            || errors.diagnostics.is_empty() && errors.printed.contains(SCRIPT_FAILED)
        {
            ui::say(&errors.printed);
            bail!(tool_failure!(
                "the project does not build in {}, its copy, for the reason above. {}",
                copy.project.root,
                copy.advice_on_failures()
            ));
        }
        let blame = Blame { plan, files: &files, root: &copy.project.root };
        bisection.failed(&blame.guilty(&errors.diagnostics), &blame.suspects(&errors.diagnostics));
    }
    unreachable!("the last round returns")
}

/// Makes the copy have these sites, and returns its text of each of the plan's files.
fn put_into(copy: &ProjectCopy, plan: &Plan, sites: &Sites) -> Result<Vec<Spliced>> {
    let mut by_file = BTreeMap::<usize, Vec<_>>::new();
    for &id in sites {
        by_file.entry(plan.sites[id].file).or_default().push((id, &plan.sites[id].kind));
    }
    let mut files = Vec::new();
    let mut texts = BTreeMap::new();
    for (index, file) in plan.files.iter().enumerate() {
        let spliced = splice(&file.text, by_file.remove(&index).unwrap_or_default());
        texts.insert(file.path.as_path(), spliced.text.clone());
        files.push(spliced);
    }
    copy.edit(texts)?;
    Ok(files)
}

/// The user's own flags for rustc and rustdoc, and those that give every crate the probe.
fn flags(project: &Project, builder: &Builder, tools: &Tools) -> Result<Vec<(String, String)>> {
    let (target, config) = (builder.target()?, builder.cargo_config);
    let probe = compile_probe(project, builder, tools, target.triple())?;
    let own = [
        format!("--extern={PROBE}={probe}"),
        format!("-Ldependency={}", probe.with_file_name("")),
        "--cap-lints=allow".to_owned(),
        "-Cdebuginfo=0".to_owned(),
    ];
    let mut env = Vec::new();
    for (variable, flags) in [
        ("CARGO_ENCODED_RUSTFLAGS", config.rustflags(&target)?),
        ("CARGO_ENCODED_RUSTDOCFLAGS", config.rustdocflags(&target)?),
    ] {
        let mut flags = flags.unwrap_or_default();
        flags.flags.extend(own.clone());
        env.push((variable.to_owned(), flags.encode()?));
    }
    Ok(env)
}

/// Its folder is named by all that it is made from, so that cargo rebuilds when that changes.
fn compile_probe(
    project: &Project,
    builder: &Builder,
    tools: &Tools,
    target: &str,
) -> Result<Utf8PathBuf> {
    let compiler = stdout(tools.rustc(project).arg("-vV"))?;
    let folder = builder
        .work
        .path
        .join(format!("probe-{}", digest([PROBE_SOURCE, &compiler, target].concat().as_bytes())));
    let library = folder.join(format!("lib{PROBE}.rlib"));
    if !library.exists() {
        let source = format!("{PROBE}.rs");
        let mut rustc = tools.rustc_for_hook(project, &[(&source, PROBE_SOURCE)], &library)?;
        stdout(rustc.args(["--crate-type=rlib", "-Copt-level=2", "--target", target]))?;
    }
    Ok(library)
}
