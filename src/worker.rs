//! Serving one suite to `cargo goldcov suggest`. Nothing here reads or writes a golden.

use std::io;
use std::path::Path;
use std::process::ExitCode;

use crate::output::Content;
use crate::protocol::{SuiteKind, Tag, WORKER_INPUT_VAR, encode, read_frame, write_frame};
use crate::{Output, Suite, secrets, settings};

pub fn serve(suite: Suite) -> ExitCode {
    let work = move || -> io::Result<()> {
        let path = settings::package()
            .join(std::env::var_os(WORKER_INPUT_VAR).unwrap_or("(input)".into()));
        let mut requests = io::BufReader::new(io::stdin());
        write_frame(&mut io::stdout().lock(), Tag::Hello, &encode(())?)?;
        loop {
            let (request, input) = read_frame(&mut requests)?;
            let (tag, content) = answer(&suite, request, &input, &path);
            write_frame(&mut io::stdout().lock(), tag, &secrets::hide(&content))?;
        }
    };
    // On a thread, to have as little stack as a test has.
    match std::thread::spawn(work).join() {
        Ok(Err(error)) if error.kind() == io::ErrorKind::UnexpectedEof => ExitCode::SUCCESS,
        _ => ExitCode::FAILURE,
    }
}

/// `path` is the file that `input` stands for.
fn answer(suite: &Suite, request: Tag, input: &[u8], path: &Path) -> (Tag, Vec<u8>) {
    // A case file may give its own secrets their values.
    if suite.kind() != SuiteKind::Commands && secrets::is_in(input) {
        return (Tag::Refused, b"it holds a declared secret".into());
    }
    if request == Tag::Pin {
        return match suite.evaluate(input, path).result {
            Ok(pinned) => (Tag::Ran, pinned.bytes),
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
        Ok(Output(Content::Text(_) | Content::Bytes(_))) => (Tag::Ran, Vec::new()),
        Ok(Output(Content::Error(_))) => (Tag::Erred, Vec::new()),
        Ok(Output(Content::Broken(reason))) => (Tag::Refused, reason.into()),
        Err(panic) => (Tag::Panicked, panic.into()),
    }
}
