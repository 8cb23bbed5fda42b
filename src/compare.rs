//! Holding an output to its golden.

use std::path::Path;

use crate::files::{
    failed, read_if_present, remove_if_present, shown, with_suffix, write_atomically,
};
use crate::protocol::{self, Comparison, Event, Fixture};
use crate::settings::Mode;
use crate::{Output, diff};

pub struct Subject<'a> {
    pub test: &'a str,
    pub golden: &'a Path,
    pub input: Option<&'a Path>,
    pub suite: Option<&'a str>,
}

pub fn check(subject: &Subject, output: &Output) -> Result<(), String> {
    let mode = Mode::from_env()?;
    let path = subject.golden;
    protocol::emit(|| {
        let fixture = subject.suite.zip(subject.input).map(|(suite, input)| Fixture {
            suite: suite.to_owned(),
            input: input.to_owned(),
            command: false,
            holds_secret: false,
        });
        Event::Compared(Comparison {
            test: subject.test.to_owned(),
            golden: path.to_owned(),
            fixture,
            pinned: true,
            masked: 0,
        })
    })?;
    let pending = with_suffix(path, ".new");
    let golden = read_if_present(path).map_err(failed("read", path))?;
    let expected =
        golden.as_deref().map(|golden| String::from_utf8_lossy(golden).replace("\r\n", "\n"));
    let actual = output.text.replace("\r\n", "\n");
    if expected.as_ref() == Some(&actual) {
        return remove_if_present(&pending).map_err(failed("delete", &pending));
    }
    match mode {
        Mode::Update => {
            write_atomically(path, output.text.as_bytes()).map_err(failed("write", path))?;
            return remove_if_present(&pending).map_err(failed("delete", &pending));
        }
        Mode::Local => {
            write_atomically(&pending, output.text.as_bytes()).map_err(failed("write", &pending))?
        }
        Mode::Ci => {}
    }
    let diff = diff::render(&expected.unwrap_or_default(), &actual);
    Err(format!(
        "the output differs from {}\n\n{diff}\nTo update it: UPDATE_GOLDEN=1 cargo test",
        shown(path)
    ))
}
