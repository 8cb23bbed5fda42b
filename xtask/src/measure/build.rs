//! The instrumented build.

use std::io::{BufRead, BufReader};
use std::process::Stdio;

use anyhow::{Context, Result, bail};
use camino::Utf8PathBuf;
use cargo_metadata::{Artifact, Message, Metadata, Package, Target};
use goldcov::internal::ProcessGroup;

use super::Options;
use super::launch::{LAUNCH_PREFIX, Launch, RUNNER_VAR, TestBinary, as_runner};
use super::tools::Tools;
use crate::exit::tool_failure;
use crate::project::Project;
use crate::subprocess::stdout;
use crate::work_folder::{WorkFolder, empty};

pub struct Build {
    /// In the order in which cargo would run them.
    pub binaries: Vec<TestBinary>,
    /// The workspace's other programs and dynamic libraries, which tests may start or load.
    pub others: Vec<Utf8PathBuf>,
    /// The workspace's proc macros, and the folder of the profiles that they left in the compiler.
    pub proc_macros: Vec<Utf8PathBuf>,
    pub profiles: Utf8PathBuf,
    /// Whether a process's counters are in its profile while it runs.
    pub continuous: bool,
}

pub fn build(
    project: &Project,
    metadata: &Metadata,
    tools: &Tools,
    work: &WorkFolder,
    options: &Options,
) -> Result<Build> {
    let config = &tools.cargo_config;
    let targets = config.build_target_for_config(options.target.as_deref())?;
    let [target] = targets.as_slice() else {
        bail!("cargo is configured for several targets. Choose one with --target")
    };
    // Apple's linker does not align the counters as that mode needs.
    let continuous = !target.triple().contains("-apple-");
    let env = instrumentation(project, tools, work, continuous)?;

    let runner_variable =
        format!("CARGO_TARGET_{}_RUNNER", target.triple().to_uppercase().replace(['-', '.'], "_"));
    let profiles = work.scratch().join("build");
    empty(&profiles)?;
    let in_build_folder = |action: &str| {
        let mut cargo = project.cargo();
        // JSON strings and arrays are valid TOML.
        cargo.args([
            action,
            "--target-dir",
            work.build().as_str(),
            "--config",
            &format!("build.build-dir={}", serde_json::json!(work.build())),
        ]);
        cargo
    };
    // A proc macro runs only while its users are compiled, so those are compiled on every run.
    let expanding = users_of_proc_macros(metadata);
    if !expanding.is_empty() {
        let layout = options.cargo_args.iter().filter(|flag| {
            ["--release", "--profile=", "--target="].iter().any(|start| flag.starts_with(start))
        });
        stdout(in_build_folder("clean").args(layout).args(expanding))?;
    }
    let mut cargo = in_build_folder("test");
    cargo
        .arg("--message-format=json-render-diagnostics")
        .args(&options.cargo_args)
        .envs(env)
        .env("LLVM_PROFILE_FILE", profiles.join("%m.profraw"))
        .env(RUNNER_VAR, "1")
        .envs(as_runner(&runner_variable)?)
        .stdout(Stdio::piped());
    let mut group = ProcessGroup::default();
    let mut child = group.spawn(&mut cargo).context(tool_failure!("cannot run cargo"))?;

    let (mut artifacts, mut launches, mut compiled) = (Vec::new(), Vec::new(), None);
    for line in BufReader::new(child.stdout.take().expect("piped")).split(b'\n') {
        let line = line?;
        if let Some(launch) = line.strip_prefix(LAUNCH_PREFIX.as_bytes()) {
            launches.push(serde_json::from_slice::<Launch>(launch)?);
            continue;
        }
        match serde_json::from_slice(&line) {
            Ok(Message::CompilerArtifact(artifact))
                if metadata.workspace_members.contains(&artifact.package_id) =>
            {
                artifacts.push(artifact)
            }
            Ok(Message::BuildFinished(finished)) => compiled = Some(finished.success),
            _ => {}
        }
    }
    if !child.wait()?.success() {
        match compiled {
            Some(_) => bail!(tool_failure!(
                "the build failed. Fix the errors above and run this again; the reports are unchanged"
            )),
            None => bail!(tool_failure!(
                "cargo did not start the build, for the reason above; the reports are unchanged"
            )),
        }
    }

    let runner = config.runner(target)?;
    let mut binaries = Vec::new();
    for mut launch in launches {
        launch.env.retain(|(name, _)| *name != *runner_variable);
        launch.env.extend(
            std::env::var_os(&runner_variable).map(|own| (runner_variable.clone().into(), own)),
        );
        let same = |artifact: &Artifact| {
            artifact.executable.as_ref().is_some_and(|path| {
                path.file_name().map(AsRef::as_ref) == launch.executable.file_name()
            })
        };
        let index = artifacts.iter().position(same).with_context(|| {
            tool_failure!("{} is not a test of this workspace", launch.executable.display())
        })?;
        let artifact = artifacts.swap_remove(index);
        let (path, package) = (
            artifact.executable.clone().expect("matched above"),
            metadata[&artifact.package_id].name.to_string(),
        );
        binaries.push(TestBinary { artifact, path, package, launch, runner: runner.clone() });
    }
    artifacts.retain(|artifact| !artifact.target.is_custom_build());
    let (proc_macros, others) =
        artifacts.into_iter().partition(|artifact| artifact.target.is_proc_macro());
    let libraries = |artifact: Artifact| {
        artifact
            .filenames
            .into_iter()
            .filter(|file| file.extension() == Some(std::env::consts::DLL_EXTENSION))
            .chain(artifact.executable)
    };
    let [proc_macros, others] = [proc_macros, others]
        .map(|artifacts: Vec<_>| artifacts.into_iter().flat_map(libraries).collect());
    Ok(Build { binaries, others, proc_macros, profiles, continuous })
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

/// The variables with which cargo-llvm-cov instruments the workspace's crates.
fn instrumentation(
    project: &Project,
    tools: &Tools,
    work: &WorkFolder,
    continuous: bool,
) -> Result<Vec<(String, String)>> {
    let mut show = project.cargo();
    show.args(["llvm-cov", "show-env", "--sh"])
        .args(continuous.then_some("--continuous-mode"))
        .env("CARGO_TARGET_DIR", work.build())
        // Where it finds none itself, it fails or starts to install them, though it runs neither.
        .envs([("LLVM_COV", &tools.llvm.cov), ("LLVM_PROFDATA", &tools.llvm.profdata)]);
    let words = shlex::split(&stdout(&mut show)?)
        .context(tool_failure!("cannot read the output of `cargo llvm-cov show-env`"))?;
    let env: Vec<_> = words
        .iter()
        .filter_map(|word| word.split_once('='))
        .map(|(name, value)| (name.to_owned(), value.to_owned()))
        .collect();

    // Cargo does not see the flags that a rustc wrapper adds, so it would not rebuild for new ones.
    let flags: String = env
        .iter()
        .filter(|(name, _)| name.ends_with("RUSTFLAGS"))
        .map(|(_, value)| value.as_str())
        .collect();
    let stamp = work.build().join("goldcov-flags");
    if std::fs::read_to_string(&stamp).ok().as_ref() != Some(&flags) {
        empty(&work.build())
            .and_then(|()| std::fs::write(&stamp, flags))
            .with_context(|| tool_failure!("cannot write to {}", work.build()))?;
    }
    Ok(env)
}
