//! The instrumented build.

use std::ffi::OsString;
use std::io::{BufRead, BufReader};
use std::process::{Command, Stdio};

use anyhow::{Context, Result, bail};
use camino::Utf8PathBuf;
use cargo_metadata::{Artifact, Message, Metadata, Package, Target};
use goldcov::internal::ProcessGroup;
use goldcov::internal::protocol::TARGET_DIR_VAR;

use super::Options;
use super::instrument::instrumentation;
use super::launch::{LAUNCH_PREFIX, Launch, RUNNER_VAR, TestBinary, as_runner};
use super::tools::Tools;
use crate::exit::tool_failure;
use crate::project::Project;
use crate::subprocess::stdout;
use crate::target_folder::{clean_other_checkouts, layout_flags};
use crate::terminal::spawn_cargo;
use crate::work_folder::{WorkFolder, empty};

pub struct Build {
    /// In the order in which cargo would run them.
    pub binaries: Vec<TestBinary>,
    /// The workspace's other programs and dynamic libraries, which tests may start or load.
    pub others: Vec<Utf8PathBuf>,
    /// The workspace's proc macros, and the folder of the profiles that they left in the compiler.
    pub proc_macros: Vec<Utf8PathBuf>,
    pub profiles: Utf8PathBuf,
    /// Where a program with an empty environment writes its profile, if not in its current folder.
    pub stray_profiles: Option<Utf8PathBuf>,
}

/// What one `cargo test` made, and how it would have started each test binary.
struct Built {
    artifacts: Vec<Artifact>,
    launches: Vec<Launch>,
}

pub fn build(
    project: &Project,
    metadata: &Metadata,
    tools: &Tools,
    work: &WorkFolder,
    options: &Options,
) -> Result<Build> {
    let targets = tools.cargo_config.build_target_for_config(options.target.as_deref())?;
    let [target] = targets.as_slice() else {
        bail!("cargo is configured for several targets. Choose one with --target")
    };
    let instrumentation = instrumentation(project, tools, work, target.triple())?;
    let cargo = |action| cargo_in_build_folder(project, tools, work, action);

    let layout = layout_flags(&options.cargo_args);
    clean_other_checkouts(
        metadata,
        &work.build().join("goldcov-checkouts.json"),
        &layout,
        cargo("clean"),
    )?;
    // A proc macro runs only while its users are compiled, so those are compiled on every run.
    let expanding = users_of_proc_macros(metadata);
    if !expanding.is_empty() {
        stdout(cargo("clean").args(&layout).args(expanding))?;
    }

    let runner_variable =
        format!("CARGO_TARGET_{}_RUNNER", target.triple().to_uppercase().replace(['-', '.'], "_"));
    let profiles = work.scratch().join("build");
    empty(&profiles)?;
    let cargo_test = || {
        let mut cargo = cargo("test");
        cargo
            .envs(instrumentation.env.clone())
            .env("LLVM_PROFILE_FILE", profiles.join("%m.profraw"));
        cargo
    };
    let mut launcher = cargo_test();
    launcher.args(&options.cargo_args).env(RUNNER_VAR, "1").envs(as_runner(&runner_variable)?);
    let Built { mut artifacts, launches } = run_cargo(launcher, metadata)?;

    let runner = tools.cargo_config.runner(target)?;
    let mut binaries = Vec::new();
    for mut launch in launches {
        let artifact = take_artifact(&mut artifacts, &launch)?;
        launch.env.remove(&OsString::from(&runner_variable));
        launch.env.extend(
            std::env::var_os(&runner_variable).map(|own| (runner_variable.clone().into(), own)),
        );
        redirect_nested_cargo(&mut launch, work);
        name_binaries(&mut launch, &artifact, &artifacts);
        let path = artifact.executable.clone().expect("it was launched");
        let package = metadata[&artifact.package_id].name.to_string();
        binaries.push(TestBinary { artifact, path, package, launch, runner: runner.clone() });
    }
    if options.default_targets && may_run_examples(project, metadata, &binaries) {
        let mut builder = cargo_test();
        builder.arg("--no-run").args(options.cargo_args.iter().filter(|flag| *flag != "--tests"));
        let built = run_cargo(builder, metadata)?.artifacts.into_iter();
        artifacts.extend(
            built.filter(|artifact| artifact.target.is_example() && !artifact.profile.test),
        );
    }
    artifacts.retain(|artifact| !artifact.target.is_custom_build());
    let (proc_macros, others) =
        artifacts.into_iter().partition(|artifact| artifact.target.is_proc_macro());
    let [proc_macros, others] = [proc_macros, others].map(programs_and_libraries);
    Ok(Build {
        binaries,
        others,
        proc_macros,
        profiles,
        stray_profiles: instrumentation.stray_profiles,
    })
}

/// `cargo test` builds the examples, so a test can count on finding them. That can take as long as the
/// rest of the build, so it is done only where a test's source names their folder.
fn may_run_examples(project: &Project, metadata: &Metadata, binaries: &[TestBinary]) -> bool {
    let names_folder = |source: &String| {
        ["examples\"", "\"examples", "/examples/{"].iter().any(|name| source.contains(name))
    };
    metadata.packages.iter().flat_map(|package| &package.targets).any(Target::is_example)
        && binaries.iter().any(|binary| binary.sources(&project.root).iter().any(names_folder))
}

fn cargo_in_build_folder(
    project: &Project,
    tools: &Tools,
    work: &WorkFolder,
    action: &str,
) -> Command {
    let mut cargo = project.cargo();
    cargo.args([action, "--target-dir", work.build().as_str()]);
    // Only where it is needed, since cargo warns of the key before 1.91. A JSON string is valid TOML.
    if tools.cargo_config.build.build_dir.is_some() {
        cargo.args(["--config", &format!("build.build-dir={}", serde_json::json!(work.build()))]);
    }
    cargo
}

fn run_cargo(mut cargo: Command, metadata: &Metadata) -> Result<Built> {
    cargo.arg("--message-format=json-render-diagnostics").stdout(Stdio::piped());
    let mut group = ProcessGroup::default();
    let mut child =
        spawn_cargo(&mut group, &mut cargo).context(tool_failure!("cannot run cargo"))?;

    let mut built = Built { artifacts: Vec::new(), launches: Vec::new() };
    let mut started = false;
    for line in BufReader::new(child.stdout.take().expect("piped")).split(b'\n') {
        let line = line?;
        if let Some(launch) = line.strip_prefix(LAUNCH_PREFIX.as_bytes()) {
            built.launches.push(serde_json::from_slice(launch)?);
            continue;
        }
        match serde_json::from_slice(&line) {
            Ok(Message::CompilerArtifact(artifact))
                if metadata.workspace_members.contains(&artifact.package_id) =>
            {
                built.artifacts.push(artifact)
            }
            Ok(Message::BuildFinished(_)) => started = true,
            _ => {}
        }
    }
    if child.wait()?.success() {
        Ok(built)
    } else if started {
        bail!(tool_failure!(
            "the build failed. Fix the errors above and run this again; the reports are unchanged"
        ))
    } else {
        bail!(tool_failure!(
            "cargo did not start the build, for the reason above; the reports are unchanged"
        ))
    }
}

fn take_artifact(artifacts: &mut Vec<Artifact>, launch: &Launch) -> Result<Artifact> {
    let is_launched = |artifact: &Artifact| {
        artifact.executable.as_ref().is_some_and(|path| {
            path.file_name().map(AsRef::as_ref) == launch.executable.file_name()
        })
    };
    let index = artifacts.iter().position(is_launched).with_context(|| {
        tool_failure!("{} is not a test of this workspace", launch.executable.display())
    })?;
    Ok(artifacts.swap_remove(index))
}

/// A test that runs cargo passes the instrumentation on to it. That cargo must use this build, and
/// neither take from the user's target folder nor leave instrumented files there.
fn redirect_nested_cargo(launch: &mut Launch, work: &WorkFolder) {
    let own = launch.env.insert("CARGO_TARGET_DIR".into(), work.build().into());
    launch.env.insert(TARGET_DIR_VAR.into(), own.unwrap_or("target".into()));
    launch.env.insert("CARGO_BUILD_BUILD_DIR".into(), work.build().into());
}

/// Sets `CARGO_BIN_EXE_*` as cargo does from 1.94 on, which spares the harness a look for them in each test.
fn name_binaries(launch: &mut Launch, test: &Artifact, artifacts: &[Artifact]) {
    if !test.target.is_test() && !test.target.is_bench() {
        return;
    }
    for artifact in artifacts {
        if artifact.package_id == test.package_id
            && artifact.target.is_bin()
            && !artifact.profile.test
            && let Some(path) = &artifact.executable
        {
            launch
                .env
                .entry(format!("CARGO_BIN_EXE_{}", artifact.target.name).into())
                .or_insert(path.into());
        }
    }
}

fn programs_and_libraries(artifacts: Vec<Artifact>) -> Vec<Utf8PathBuf> {
    let mut files = Vec::new();
    for artifact in artifacts {
        let is_library =
            |file: &Utf8PathBuf| file.extension() == Some(std::env::consts::DLL_EXTENSION);
        files.extend(artifact.filenames.into_iter().filter(is_library));
        files.extend(artifact.executable);
    }
    files
}

/// A `--package` for each member that is a proc macro or depends on one of the workspace.
fn users_of_proc_macros(metadata: &Metadata) -> Vec<String> {
    let is_macro = |package: &&Package| package.targets.iter().any(Target::is_proc_macro);
    let macros: Vec<_> =
        metadata.packages.iter().filter(is_macro).map(|package| package.name.as_str()).collect();
    let uses_one = |package: &&Package| {
        is_macro(package)
            || package.dependencies.iter().any(|dependency| {
                dependency.path.is_some() && macros.contains(&dependency.name.as_str())
            })
    };
    metadata
        .packages
        .iter()
        .filter(uses_one)
        .map(|package| format!("--package={}", package.name))
        .collect()
}
