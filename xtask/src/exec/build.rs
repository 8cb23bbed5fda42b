//! Building the tests, in goldcov's own target folder.

use std::ffi::OsString;
use std::io::{BufRead, BufReader, Read};
use std::process::{Command, Stdio};

use anyhow::{Context, Result, bail};
use camino::Utf8PathBuf;
use cargo_metadata::diagnostic::{Diagnostic, DiagnosticLevel};
use cargo_metadata::{Artifact, BuildScript, Message, Metadata};
use goldcov::tool::protocol::TARGET_DIR_VAR;

use super::binary::{TestBinary, uses_libtest};
use super::examples;
use super::launch::{LAUNCH_PREFIX, Launch, RUNNER_VAR, as_runner, runner_variable};
use super::selection::{Doctests, Selection};
use crate::support::exit::{ToolFailure, tool_failure};
use crate::support::terminal::spawn_cargo;
use crate::workspace::project::Project;
use crate::workspace::target_folder::clean_other_checkouts;
use crate::workspace::work_folder::WorkFolder;

pub struct Build {
    /// In the order in which cargo would run them.
    pub binaries: Vec<TestBinary>,
    /// The workspace's other programs and dynamic libraries, which tests may start or load.
    pub others: Vec<Utf8PathBuf>,
    /// The workspace's proc macros.
    pub proc_macros: Vec<Utf8PathBuf>,
    /// All that its crates and their dependencies were compiled to, in this run or an earlier one.
    pub files: Vec<Utf8PathBuf>,
    /// Each of those crates, the tests included.
    pub artifacts: Vec<Artifact>,
    /// The runs of their build scripts, in this build or an earlier one.
    pub scripts: Vec<BuildScript>,
}

/// All that a build needs to know.
pub struct Builder<'a> {
    pub project: &'a Project,
    pub metadata: &'a Metadata,
    pub cargo_config: &'a cargo_config2::Config,
    pub work: &'a WorkFolder,
    pub selection: &'a Selection,
    pub errors: Errors,
}

/// What becomes of the compiler's errors.
#[derive(Clone, Copy, PartialEq)]
pub enum Errors {
    /// The user sees them, with all else that cargo says.
    Shown,
    /// The build is silent, and fails with [`CompileErrors`].
    Returned,
}

#[derive(Debug, thiserror::Error)]
#[error("the build failed")]
pub struct CompileErrors {
    pub diagnostics: Vec<Diagnostic>,
    /// What the user would have seen.
    pub printed: String,
}

/// What one `cargo test` made, and how it would have started each test binary.
#[derive(Default)]
struct Built {
    artifacts: Vec<Artifact>,
    scripts: Vec<BuildScript>,
    launches: Vec<Launch>,
}

impl Builder<'_> {
    /// The platform that is built for.
    pub fn target(&self) -> Result<cargo_config2::TargetTriple> {
        let targets =
            self.cargo_config.build_target_for_config(self.selection.target.as_deref())?;
        match <[_; 1]>::try_from(targets) {
            Ok([target]) => Ok(target),
            Err(_) => bail!("cargo is configured for several targets. Choose one with --target"),
        }
    }

    /// `env` is added to cargo's environment, and so to that of the tests.
    pub fn build(&self, env: &[(String, String)]) -> Result<Build> {
        let record = self.work.build().join("goldcov-checkouts.json");
        clean_other_checkouts(
            self.metadata,
            &record,
            &self.selection.layout_args(),
            self.cargo("clean"),
        )?;
        let (binaries, Built { mut artifacts, scripts, .. }) = self.build_tests(env)?;
        if self.tests_may_run_examples(&binaries) {
            artifacts.extend(self.build_examples(env)?);
        }
        let of_tests = binaries.iter().map(|binary| &binary.artifact);
        let all: Vec<_> = of_tests.chain(&artifacts).cloned().collect();
        let files = all.iter().flat_map(|artifact| artifact.filenames.clone()).collect();
        artifacts.retain(|artifact| {
            self.metadata.workspace_members.contains(&artifact.package_id)
                && !artifact.target.is_custom_build()
        });
        let (proc_macros, others) =
            artifacts.into_iter().partition(|artifact| artifact.target.is_proc_macro());
        Ok(Build {
            binaries,
            others: programs_and_libraries(others),
            proc_macros: programs_and_libraries(proc_macros),
            files,
            artifacts: all,
            scripts,
        })
    }

    /// The test binaries, and what else was built for them.
    fn build_tests(&self, env: &[(String, String)]) -> Result<(Vec<TestBinary>, Built)> {
        let target = self.target()?;
        let runner_variable = runner_variable(&target);
        let mut cargo = self.cargo("test");
        cargo.args(self.selection.to_build().cargo_args(Doctests::Skip)).envs(env.iter().cloned());
        cargo.env(RUNNER_VAR, "1").envs(as_runner(&runner_variable)?);
        let Built { mut artifacts, scripts, launches } = self.run_cargo(cargo)?;

        let runner = self.cargo_config.runner(&target)?;
        let mut binaries = Vec::new();
        for mut launch in launches {
            let artifact = take_artifact(&mut artifacts, &launch)?;
            let member = self.metadata.packages.iter().find(|each| each.id == artifact.package_id);
            let member = member.with_context(|| not_of_workspace(&launch))?;
            match std::env::var_os(&runner_variable) {
                Some(own) => launch.env.insert(runner_variable.clone().into(), own),
                None => launch.env.remove(&OsString::from(&runner_variable)),
            };
            redirect_nested_cargo(&mut launch, self.work);
            name_binaries(&mut launch, &artifact, &artifacts);
            let path = artifact.executable.clone().expect("it was launched");
            binaries.push(TestBinary {
                uses_libtest: uses_libtest(&artifact)?,
                artifact,
                path,
                package: member.name.to_string(),
                launch,
                runner: runner.clone(),
            });
        }
        Ok((binaries, Built { artifacts, scripts, ..Built::default() }))
    }

    fn tests_may_run_examples(&self, binaries: &[TestBinary]) -> bool {
        let names_folder = |source: &String| examples::names_their_folder(source);
        examples::are_part_of(self.selection, self.metadata)
            && binaries
                .iter()
                .any(|binary| binary.sources(&self.project.root).iter().any(names_folder))
    }

    pub fn build_examples(&self, env: &[(String, String)]) -> Result<Vec<Artifact>> {
        let mut cargo = self.cargo("test");
        cargo
            .arg("--no-run")
            .args(self.selection.cargo_args(Doctests::Run))
            .envs(env.iter().cloned());
        let mut artifacts = self.run_cargo(cargo)?.artifacts;
        artifacts.retain(|artifact| artifact.target.is_example() && !artifact.profile.test);
        Ok(artifacts)
    }

    /// `cargo test` for the selection's doctests, with this tool as their runner. `env` is that of the build.
    pub fn cargo_doctests(&self, env: &[(String, String)]) -> Result<Command> {
        let selection = Selection { doc: true, ..self.selection.clone() };
        let mut cargo = self.cargo("test");
        cargo
            .args(selection.cargo_args(Doctests::Run))
            .args(["--no-fail-fast", "--"])
            .args(&selection.test_args);
        cargo.envs(env.iter().cloned()).envs(as_runner(&runner_variable(&self.target()?))?);
        Ok(cargo)
    }

    /// Cargo, with goldcov's own target folder.
    pub fn cargo(&self, action: &str) -> Command {
        let (mut cargo, folder) = (self.project.cargo(), self.work.build());
        cargo.args([action, "--target-dir", folder.as_str()]);
        // Only where it is needed, since cargo warns of the key before 1.91. A JSON string is valid TOML.
        if self.cargo_config.build.build_dir.is_some() {
            cargo.args(["--config", &format!("build.build-dir={}", serde_json::json!(folder))]);
        }
        cargo
    }

    fn run_cargo(&self, mut cargo: Command) -> Result<Built> {
        let kept_stderr = match self.errors {
            Errors::Shown => {
                cargo.arg("--message-format=json-render-diagnostics");
                None
            }
            Errors::Returned => {
                let file = tempfile::NamedTempFile::new_in(self.work.scratch())?;
                cargo.arg("--message-format=json").stderr(file.reopen()?);
                Some(file)
            }
        };
        let mut group = self.project.group_for_builds();
        let mut child = spawn_cargo(&mut group, cargo.stdout(Stdio::piped()))
            .context(tool_failure!("cannot run cargo"))?;

        let mut built = Built::default();
        let (mut started, mut diagnostics) = (false, Vec::new());
        for line in BufReader::new(child.stdout.take().expect("piped")).split(b'\n') {
            let line = line?;
            if let Some(launch) = line.strip_prefix(LAUNCH_PREFIX.as_bytes()) {
                built.launches.push(serde_json::from_slice(launch)?);
                continue;
            }
            match serde_json::from_slice(&line) {
                Ok(Message::CompilerArtifact(artifact)) => built.artifacts.push(artifact),
                Ok(Message::CompilerMessage(said))
                    if said.message.level == DiagnosticLevel::Error =>
                {
                    diagnostics.push(said.message)
                }
                Ok(Message::BuildScriptExecuted(script)) => built.scripts.push(script),
                Ok(Message::BuildFinished(_)) => started = true,
                _ => {}
            }
        }
        if child.wait()?.success() {
            Ok(built)
        } else if let Some(mut stderr) = kept_stderr {
            let mut printed: String =
                diagnostics.iter().filter_map(|error| error.rendered.as_deref()).collect();
            stderr.read_to_string(&mut printed)?;
            Err(CompileErrors { diagnostics, printed }.into())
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
}

fn take_artifact(artifacts: &mut Vec<Artifact>, launch: &Launch) -> Result<Artifact> {
    let is_launched = |artifact: &Artifact| {
        artifact.executable.as_ref().is_some_and(|path| {
            path.file_name().map(AsRef::as_ref) == launch.executable.file_name()
        })
    };
    let index = artifacts.iter().position(is_launched).with_context(|| not_of_workspace(launch))?;
    Ok(artifacts.swap_remove(index))
}

fn not_of_workspace(launch: &Launch) -> ToolFailure {
    tool_failure!("{} is not a test of this workspace", launch.executable.display())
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
