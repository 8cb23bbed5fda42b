//! Serving one suite to `cargo goldcov suggest`. Nothing here reads or writes a golden.

use std::io;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use crate::output::Content;
use crate::process::{describe_status, exit_code};
use crate::protocol::{
    PinnedOutput, SuiteKind, Tag, WORKER_INPUT_VAR, encode, read_frame, write_frame,
};
use crate::{Output, Suite, secrets, settings};

/// An input, and those of its outputs that are not errors.
#[derive(Default)]
struct Probed {
    input: Vec<u8>,
    outputs: Vec<Vec<u8>>,
}

pub fn serve(suite: Suite) -> ExitCode {
    let work = move || -> io::Result<()> {
        let path = input_path(&suite);
        let mut requests = io::BufReader::new(io::stdin());
        write_frame(&mut io::stdout().lock(), Tag::Hello, &encode(())?)?;
        let mut last = Probed::default();
        loop {
            let (request, input) = read_frame(&mut requests)?;
            let (tag, content) = match request {
                Tag::Validate => validate(&suite, &last),
                // A case file may give its own secrets their values.
                _ if suite.kind() != SuiteKind::Commands && secrets::is_in(&input) => {
                    (Tag::Refused, b"it holds a declared secret".into())
                }
                Tag::Pin => match pin(&suite, &input, &path) {
                    Ok(outputs) => (Tag::Ran, outputs),
                    Err(message) => (Tag::Refused, message.into()),
                },
                _ => {
                    last = Probed { input, outputs: Vec::new() };
                    probe(&suite, &path, &mut last)
                }
            };
            let is_hidden = (request, tag) == (Tag::Pin, Tag::Ran);
            let content = if is_hidden { content.into() } else { secrets::hide(&content) };
            write_frame(&mut io::stdout().lock(), tag, &content)?;
        }
    };
    // On a thread, to have as little stack as a test has.
    match std::thread::spawn(work).join() {
        Ok(Err(error)) if error.kind() == io::ErrorKind::UnexpectedEof => ExitCode::SUCCESS,
        _ => ExitCode::FAILURE,
    }
}

/// The file that the inputs stand for. Unless the tool names one, a function that looks beside its input
/// gets the suite's first.
fn input_path(suite: &Suite) -> PathBuf {
    let first = || {
        let glob = suite.inputs().ok()?;
        Some(glob.folder.join(glob.list().ok()?.names.first()?))
    };
    let named = std::env::var_os(WORKER_INPUT_VAR).map(PathBuf::from);
    let path = if suite.takes_path { named.or_else(first) } else { named };
    settings::package().join(path.unwrap_or("(input)".into()))
}

fn pin(suite: &Suite, input: &[u8], path: &Path) -> Result<Vec<u8>, String> {
    let mut outputs = Vec::new();
    for (name, judged) in suite.evaluate(input, path) {
        outputs
            .push(PinnedOutput { name, bytes: secrets::hide(&judged.result?.bytes).into_owned() });
    }
    encode(outputs).map_err(|error| error.to_string())
}

fn validate(suite: &Suite, probed: &Probed) -> (Tag, Vec<u8>) {
    let validators = suite.rules.checks.iter().filter(|check| check.is_validator());
    for (number, validator) in validators.enumerate() {
        for output in &probed.outputs {
            if let Err(complaint) = validator.run(&probed.input, output, output) {
                return (Tag::Rejected, format!("{number}\n{complaint}").into());
            }
        }
    }
    (Tag::Ran, Vec::new())
}

/// Runs the input of `probed`, which stands for the file `path`, and adds its outputs.
fn probe(suite: &Suite, path: &Path, probed: &mut Probed) -> (Tag, Vec<u8>) {
    let input = &probed.input;
    #[cfg(feature = "commands")]
    if suite.kind() == SuiteKind::Commands {
        let finished = match crate::command::probe(input, path) {
            Ok(finished) => finished,
            Err(message) => return (Tag::Refused, message.into()),
        };
        let stderr = String::from_utf8_lossy(&finished.stderr.bytes);
        return match finished
            .status
            .map(|status| (exit_code(status), stderr.find("panicked at "), describe_status(status)))
        {
            Some((Some(0), ..)) => {
                let printed = [&finished.stdout.bytes[..], &finished.stderr.bytes].concat();
                probed.outputs.push(finished.stdout.bytes);
                (Tag::Ran, printed)
            }
            Some((Some(101), Some(panic), _)) => (Tag::Panicked, stderr[panic..].into()),
            Some((Some(_), _, code)) => (Tag::Erred, code.into_bytes()),
            Some((None, _, signal)) => (Tag::Crashed, format!("{signal}\n{stderr}").into()),
            None => (Tag::Refused, b"it passes a limit of time or output".into()),
        };
    }
    let parts = match suite.call(input, path) {
        Ok(Output(Content::Error(message))) => return (Tag::Erred, message.into()),
        Ok(output) => output.parts(),
        Err(panic) => return (Tag::Panicked, panic.into()),
    };
    let mut whole = Vec::new();
    for (_, Output(content)) in parts {
        match content {
            Content::Text(text) => probed.outputs.push(text.into()),
            Content::Bytes(bytes) => probed.outputs.push(bytes),
            Content::Error(message) => whole.extend(message.into_bytes()),
            Content::Broken(reason) => return (Tag::Refused, reason.into()),
            Content::Named(_) => {}
        }
    }
    whole.extend(probed.outputs.concat());
    (Tag::Ran, whole)
}
