//! The instrumented build, and how cargo would start each test binary.
//!
//! This tool is cargo's target runner for one `cargo test`. Cargo "runs" each binary through it,
//! and it prints the folder and environment that it was given instead. So the tests later get
//! exactly what cargo gives them, with no copy of cargo's rules here.

use std::ffi::OsString;
use std::io::{BufRead, BufReader};
use std::path::PathBuf;
use std::process::{Command, Stdio};

use anyhow::{Context, Result, bail};
use camino::Utf8PathBuf;
use cargo_metadata::{Artifact, Message, Metadata, Package, Target};
use goldcov::internal::ProcessGroup;
use serde::{Deserialize, Serialize};

use super::Options;
use super::tools::Tools;
use crate::exit::tool_failure;
use crate::project::{Project, stdout};
use crate::work_folder::{WorkFolder, empty};

/// Set when this tool is started as the runner.
pub const RUNNER_VAR: &str = "GOLDCOV_AS_RUNNER";
const LAUNCH_PREFIX: &str = "goldcov-launch ";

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

pub struct TestBinary {
    pub artifact: Artifact,
    pub path: Utf8PathBuf,
    pub package: String,
    launch: Launch,
    /// The user's own runner.
    runner: Option<cargo_config2::PathAndArgs>,
}

#[derive(Serialize, Deserialize)]
struct Launch {
    executable: PathBuf,
    folder: PathBuf,
    env: Vec<(OsString, OsString)>,
}

/// What this tool does as the runner.
pub fn report_launch() -> Result<()> {
    let folder = std::env::current_dir()?;
    let executable = folder.join(std::env::args_os().next_back().unwrap_or_default());
    let env = std::env::vars_os().filter(|(name, _)| name != RUNNER_VAR).collect();
    // Through the pipe and not a file, since an environment may hold secrets.
    println!("{LAUNCH_PREFIX}{}", serde_json::to_string(&Launch { executable, folder, env })?);
    Ok(())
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
    let env = instrumentation(project, work, continuous)?;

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

/// The variables that make this program the runner. `--config` cannot: it fails where the user's
/// own runner is written in another form. A variable is split at spaces, so it must have none.
fn as_runner(variable: &str) -> Result<Vec<(&str, OsString)>> {
    let (exe, mut variables) = (std::env::current_exe()?, Vec::new());
    let mut program = exe.to_string_lossy();
    if program.contains(char::is_whitespace) {
        let path = std::env::var_os("PATH").unwrap_or_default();
        variables.push((
            "PATH",
            std::env::join_paths(
                exe.parent().map(PathBuf::from).into_iter().chain(std::env::split_paths(&path)),
            )?,
        ));
        program = exe.file_name().unwrap_or_default().to_string_lossy();
    }
    // With these, a project's own xtask passes the call on to this library again.
    let arguments = std::env::args_os().skip(1).map_while(|word| {
        word.into_string()
            .ok()
            .filter(|word| !word.is_empty() && !word.contains(char::is_whitespace))
    });
    variables.push((
        variable,
        arguments.fold(program.into_owned(), |command, word| command + " " + &word).into(),
    ));
    Ok(variables)
}

/// The variables with which cargo-llvm-cov instruments the workspace's crates.
fn instrumentation(
    project: &Project,
    work: &WorkFolder,
    continuous: bool,
) -> Result<Vec<(String, String)>> {
    let mut show = project.cargo();
    show.args(["llvm-cov", "show-env", "--sh"])
        .args(continuous.then_some("--continuous-mode"))
        .env("CARGO_TARGET_DIR", work.build());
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

impl TestBinary {
    /// `package/target`, with the kind where a library and a program could share the name.
    pub fn label(&self) -> String {
        let target = &self.artifact.target;
        let kind = [
            (target.is_bin(), "bin/"),
            (target.is_test(), "tests/"),
            (target.is_example(), "examples/"),
            (target.is_bench(), "benches/"),
        ];
        match kind.into_iter().find(|(is, _)| *is) {
            Some((_, kind)) => format!("{}/{kind}{}", self.package, target.name),
            None => format!("{}/lib", self.package),
        }
    }

    /// The binary as cargo would start it, behind the words of `wrapper`, and with no arguments yet.
    pub fn command(&self, wrapper: &[String]) -> Command {
        let runner = self.runner.iter().flat_map(|runner| {
            std::iter::once(runner.path.as_os_str()).chain(runner.args.iter().map(AsRef::as_ref))
        });
        let mut words =
            wrapper.iter().map(AsRef::as_ref).chain(runner).chain([self.path.as_os_str()]);
        let mut command = Command::new(words.next().expect("the path is there"));
        command.args(words);
        command
            .current_dir(&self.launch.folder)
            .env_clear()
            .envs(self.launch.env.iter().map(|(name, value)| (name, value)));
        command
    }
}
