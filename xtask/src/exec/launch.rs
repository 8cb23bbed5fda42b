//! How cargo would start each test binary.
//!
//! This tool is cargo's target runner for one `cargo test`. Cargo "runs" each binary through it,
//! and it prints the folder and environment that it was given instead. So the tests later get
//! exactly what cargo gives them, with no copy of cargo's rules here.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::PathBuf;

use anyhow::Result;
use serde::{Deserialize, Serialize};

/// Set when this tool is started as the runner.
pub const RUNNER_VAR: &str = "GOLDCOV_AS_RUNNER";

pub const LAUNCH_PREFIX: &str = "goldcov-launch ";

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

/// The name of the variable that sets the runner for a platform.
pub fn runner_variable(target: &cargo_config2::TargetTriple) -> String {
    format!("CARGO_TARGET_{}_RUNNER", target.triple().to_uppercase().replace(['-', '.'], "_"))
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
    variables.push((
        variable,
        runner_arguments().fold(program.into_owned(), |command, word| command + " " + &word).into(),
    ));
    Ok(variables)
}

/// The first of this process's arguments. With them, a project's own xtask passes the runner's call on to
/// this library again.
pub fn runner_arguments() -> impl Iterator<Item = String> {
    let words = std::env::args_os().skip(1).map_while(|word| word.into_string().ok());
    words.take_while(|word| !word.is_empty() && !word.contains(char::is_whitespace))
}
