//! Serving one suite to `cargo goldcov suggest`. Nothing here reads or writes a golden.

use std::io;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use crate::output::Content;
use crate::protocol::{
    PinnedOutput, SuiteKind, Tag, WORKER_INPUT_VAR, encode, read_frame, write_frame,
};
use crate::{Output, Suite, secrets, settings};

pub fn serve(suite: Suite) -> ExitCode {
    let work = move || -> io::Result<()> {
        let path = input_path(&suite);
        let mut requests = io::BufReader::new(io::stdin());
        write_frame(&mut io::stdout().lock(), Tag::Hello, &encode(())?)?;
        loop {
            let (request, input) = read_frame(&mut requests)?;
            let (tag, content) = answer(&suite, request, &input, &path);
            let content = if tag == Tag::Ran { content.into() } else { secrets::hide(&content) };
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

/// `path` is the file that `input` stands for.
fn answer(suite: &Suite, request: Tag, input: &[u8], path: &Path) -> (Tag, Vec<u8>) {
    // A case file may give its own secrets their values.
    if suite.kind() != SuiteKind::Commands && secrets::is_in(input) {
        return (Tag::Refused, b"it holds a declared secret".into());
    }
    if request == Tag::Pin {
        return match pin(suite, input, path) {
            Ok(outputs) => (Tag::Ran, outputs),
            Err(message) => (Tag::Refused, message.into()),
        };
    }
    #[cfg(feature = "commands")]
    if suite.kind() == SuiteKind::Commands {
        let finished = match crate::command::probe(input, path) {
            Ok(finished) => finished,
            Err(message) => return (Tag::Refused, message.into()),
        };
        let stderr = String::from_utf8_lossy(&finished.stderr.bytes);
        return match finished.status.map(|status| {
            (status.code(), stderr.find("panicked at "), crate::process::describe_status(status))
        }) {
            Some((Some(0), ..)) => (Tag::Ran, Vec::new()),
            Some((Some(101), Some(panic), _)) => (Tag::Panicked, stderr[panic..].into()),
            Some((Some(_), _, code)) => (Tag::Erred, code.into()),
            Some((None, _, signal)) => (Tag::Crashed, format!("{signal}\n{stderr}").into()),
            None => (Tag::Refused, b"it passes a limit of time or output".into()),
        };
    }
    match suite.call(input, path) {
        Ok(Output(Content::Text(_) | Content::Bytes(_) | Content::Named(_))) => {
            (Tag::Ran, Vec::new())
        }
        Ok(Output(Content::Error(_))) => (Tag::Erred, Vec::new()),
        Ok(Output(Content::Broken(reason))) => (Tag::Refused, reason.into()),
        Err(panic) => (Tag::Panicked, panic.into()),
    }
}
