//! How cargo would start each test binary.
//!
//! This tool is cargo's target runner for one `cargo test`. Cargo "runs" each binary through it,
//! and it prints the folder and environment that it was given instead. So the tests later get
//! exactly what cargo gives them, with no copy of cargo's rules here.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::process::Command;

use anyhow::Result;
use camino::{Utf8Path, Utf8PathBuf};
use cargo_metadata::Artifact;
use goldcov::internal::DepInfo;
use serde::{Deserialize, Serialize};

/// Set when this tool is started as the runner.
pub const RUNNER_VAR: &str = "GOLDCOV_AS_RUNNER";

pub const LAUNCH_PREFIX: &str = "goldcov-launch ";

pub struct TestBinary {
    pub artifact: Artifact,
    pub path: Utf8PathBuf,
    pub package: String,
    pub(super) launch: Launch,
    /// The user's own runner.
    pub(super) runner: Option<cargo_config2::PathAndArgs>,
}

#[derive(Serialize, Deserialize)]
pub struct Launch {
    pub executable: PathBuf,
    pub folder: PathBuf,
    #[serde(with = "pairs")]
    pub env: BTreeMap<OsString, OsString>,
}

/// A JSON object's keys must be text, and a variable's name need not be.
mod pairs {
    use serde::{Deserialize, Deserializer, Serializer};

    use super::{BTreeMap, OsString};

    type Env = BTreeMap<OsString, OsString>;

    pub fn serialize<S: Serializer>(env: &Env, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_seq(env)
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Env, D::Error> {
        Vec::deserialize(deserializer).map(Env::from_iter)
    }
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

/// The variables that make this program the runner. `--config` cannot: it fails where the user's
/// own runner is written in another form. A variable is split at spaces, so it must have none.
pub fn as_runner(variable: &str) -> Result<Vec<(&str, OsString)>> {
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

    /// What a glob in `goldcov.toml` is matched against, for a test or, with none, the whole binary.
    pub fn names_for_globs(&self, test: Option<&str>) -> Vec<String> {
        let target = &self.artifact.target.name;
        match test {
            Some(test) => vec![test.to_owned(), format!("{target}::{test}")],
            None => vec![self.label(), format!("{target}::"), target.clone()],
        }
    }

    /// The texts of the Rust files of its own crate.
    pub fn sources(&self, root: &Utf8Path) -> Vec<String> {
        let files = DepInfo::read(self.path.with_extension("d").as_ref())
            .map(|info| info.sources)
            .unwrap_or_default();
        let code =
            files.iter().filter(|file| file.extension().is_some_and(|extension| extension == "rs"));
        code.flat_map(|file| std::fs::read_to_string(root.as_std_path().join(file))).collect()
    }

    /// `RUST_TEST_THREADS` as its tests get it, from the shell or from cargo's `[env]`.
    pub fn test_threads(&self) -> Option<NonZeroUsize> {
        self.launch.env.get(OsStr::new("RUST_TEST_THREADS"))?.to_str()?.parse().ok()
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
        command.current_dir(&self.launch.folder).env_clear().envs(&self.launch.env);
        command
    }
}
