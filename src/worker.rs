//! Serving one suite to `cargo goldcov suggest`. Nothing here reads or writes a golden.

use std::io;
use std::process::ExitCode;

use crate::compare::Judged;
use crate::output::Content;
use crate::protocol::{Message, Tag, VERSION, read_frame, write_frame};
use crate::{Output, Suite, settings};

pub fn serve(suite: Suite) -> ExitCode {
    let work = move || -> io::Result<()> {
        let mut requests = io::BufReader::new(io::stdin());
        write_frame(
            &mut io::stdout().lock(),
            Tag::Hello,
            &serde_json::to_vec(&Message { protocol: VERSION, body: () })?,
        )?;
        loop {
            let (request, input) = read_frame(&mut requests)?;
            let (tag, content) = answer(&suite, request, &input);
            write_frame(&mut io::stdout().lock(), tag, &content)?;
        }
    };
    // On a thread, to have as little stack as a test has.
    match std::thread::spawn(work).join() {
        Ok(Err(error)) if error.kind() == io::ErrorKind::UnexpectedEof => ExitCode::SUCCESS,
        _ => ExitCode::FAILURE,
    }
}

fn answer(suite: &Suite, request: Tag, input: &[u8]) -> (Tag, Vec<u8>) {
    let path = settings::package().join("(input)");
    let safe = |message: &str| {
        Judged {
            result: Err(String::new()),
            secrets: suite.rules.secrets.clone(),
            expected_failure: None,
        }
        .safe_message(message)
        .into_bytes()
    };
    if suite.rules.secrets.iter().any(|secret| secret.pattern.is_match(input)) {
        return (Tag::Refused, b"it holds a declared secret".into());
    }
    if request == Tag::Pin {
        let judged = suite.evaluate(input, &path);
        return match &judged.result {
            Ok(pinned) => (Tag::Ran, pinned.bytes.clone()),
            Err(message) => (Tag::Refused, judged.safe_message(message).into()),
        };
    }
    #[cfg(feature = "commands")]
    if suite.kind() == crate::protocol::SuiteKind::Commands {
        let finished = match crate::command::probe(input, &path) {
            Ok(finished) => finished,
            Err(message) => return (Tag::Refused, safe(&message)),
        };
        let stderr = String::from_utf8_lossy(&finished.stderr.bytes);
        return match finished.status.map(|status| {
            (status.code(), stderr.find("panicked at "), crate::process::describe_status(status))
        }) {
            Some((Some(0), ..)) => (Tag::Ran, Vec::new()),
            Some((Some(101), Some(panic), _)) => (Tag::Panicked, safe(&stderr[panic..])),
            Some((Some(_), _, code)) => (Tag::Erred, code.into()),
            Some((None, _, signal)) => (Tag::Crashed, safe(&format!("{signal}\n{stderr}"))),
            None => (Tag::Refused, b"it passes a limit of time or output".into()),
        };
    }
    match suite.call(input, &path) {
        Ok(Output(Content::Text(_) | Content::Bytes(_))) => (Tag::Ran, Vec::new()),
        Ok(Output(Content::Error(_))) => (Tag::Erred, Vec::new()),
        Ok(Output(Content::Broken(reason))) => (Tag::Refused, safe(&reason)),
        Err(panic) => (Tag::Panicked, safe(&panic)),
    }
}
