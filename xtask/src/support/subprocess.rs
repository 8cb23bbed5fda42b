//! Starting cargo, and short commands that are run for their output.

use std::env;
use std::io::{self, Read};
use std::process::{Command, Output, Stdio};
use std::sync::mpsc::{Receiver, channel};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail};
use camino::{Utf8Path, Utf8PathBuf};
use goldcov::tool::spawn_in_turn;

use super::exit::tool_failure;

/// Far more than one takes, since rustup may install a toolchain first, and git may fetch what a clone lacks.
pub const SHORT_COMMAND_TIME: Duration = Duration::from_secs(10 * 60);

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
    let output = output(command).with_context(|| tool_failure!("cannot run `{name}`"))?;
    if !output.status.success() {
        bail!(tool_failure!("`{name}` failed: {}", String::from_utf8_lossy(&output.stderr).trim()));
    }
    Ok(output.stdout)
}

/// As [`stdout_bytes`], for text.
pub fn stdout(command: &mut Command) -> Result<String> {
    Ok(String::from_utf8_lossy(&stdout_bytes(command)?).into_owned())
}

/// As [`Command::output`], but it fails if the command has not ended in a short command's time.
pub fn output(command: &mut Command) -> io::Result<Output> {
    output_within(command, SHORT_COMMAND_TIME)
}

/// The command stays in this process's group, so that git can ask for a password.
fn output_within(command: &mut Command, time: Duration) -> io::Result<Output> {
    let started = Instant::now();
    let mut child =
        spawn_in_turn(|| command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn())?;
    let streams = [
        read_on_a_thread(child.stdout.take().expect("piped")),
        read_on_a_thread(child.stderr.take().expect("piped")),
    ];
    let streams = streams.map(|stream| stream.recv_timeout(time.saturating_sub(started.elapsed())));
    if let [Ok(stdout), Ok(stderr)] = streams {
        // Its streams close a moment before it can be waited for.
        let mut pause = Duration::from_micros(20);
        while started.elapsed() < time {
            if let Some(status) = child.try_wait()? {
                return Ok(Output { status, stdout: stdout?, stderr: stderr? });
            }
            std::thread::sleep(pause);
            pause = (pause * 2).min(Duration::from_millis(25));
        }
    }
    child.kill()?;
    child.wait()?;
    let message = format!("it did not end in {}", humantime::format_duration(time));
    Err(io::Error::new(io::ErrorKind::TimedOut, message))
}

fn read_on_a_thread(mut stream: impl Read + Send + 'static) -> Receiver<io::Result<Vec<u8>>> {
    let (sender, receiver) = channel();
    std::thread::spawn(move || {
        let mut bytes = Vec::new();
        sender.send(stream.read_to_end(&mut bytes).map(|_| bytes))
    });
    receiver
}

#[cfg(all(test, unix))]
mod tests {
    use super::*;

    #[test]
    fn a_command_that_does_not_end_is_ended_whether_or_not_it_closes_its_streams() {
        for script in ["exec sleep 600", "exec sleep 600 >&- 2>&-"] {
            let ended =
                output_within(Command::new("sh").args(["-c", script]), Duration::from_millis(100));
            assert_eq!(ended.unwrap_err().to_string(), "it did not end in 100ms");
        }
    }
}
