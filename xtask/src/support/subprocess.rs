//! Starting cargo, and short commands that are run for their output.

use std::env;
use std::process::{Command, Stdio};

use anyhow::{Context, Result, bail};
use camino::{Utf8Path, Utf8PathBuf};

use super::exit::tool_failure;

/// The cargo that started us, with an environment like that of the user's shell.
pub fn cargo(folder: &Utf8Path) -> Command {
    let mut command = Command::new(env::var_os("CARGO").unwrap_or("cargo".into()));
    command.current_dir(folder).stdin(Stdio::null());
    // `cargo run` describes this tool's own package in these. Build scripts that watch them would
    // rebuild whenever the tool is started another way.
    let inherited = [
        "CARGO_PKG_",
        "CARGO_MANIFEST_",
        "CARGO_BIN_",
        "OUT_DIR",
        "__CARGO_LLVM_COV_",
        "GOLDCOV_",
        "INSTA_SNAPSHOT_REFERENCES_FILE",
        "NEXTEST",
    ];
    for (name, _) in env::vars_os() {
        if name.to_str().is_some_and(|name| inherited.iter().any(|prefix| name.starts_with(prefix)))
        {
            command.env_remove(name);
        }
    }
    // Within another coverage run, step out of its instrumentation.
    if env::var_os("__CARGO_LLVM_COV_RUSTC_WRAPPER").is_some() {
        match env::var_os("__CARGO_LLVM_COV_RUSTC_WRAPPER_PRE_EXISTING") {
            Some(wrapper) => command.env("RUSTC_WRAPPER", wrapper),
            None => command.env_remove("RUSTC_WRAPPER"),
        };
    }
    command
}

/// Runs a short command for its output. A failure quotes what it said.
pub fn stdout_bytes(command: &mut Command) -> Result<Vec<u8>> {
    let program = Utf8PathBuf::from(command.get_program().to_string_lossy().into_owned());
    let first = command.get_args().next().unwrap_or_default().to_string_lossy().into_owned();
    let name = format!("{} {first}", program.file_name().unwrap_or_default());
    let output = command.output().with_context(|| tool_failure!("cannot run `{name}`"))?;
    if !output.status.success() {
        bail!(tool_failure!("`{name}` failed: {}", String::from_utf8_lossy(&output.stderr).trim()));
    }
    Ok(output.stdout)
}

/// As [`stdout_bytes`], for text.
pub fn stdout(command: &mut Command) -> Result<String> {
    Ok(String::from_utf8_lossy(&stdout_bytes(command)?).into_owned())
}
