//! Holding an output to its golden, and what happens when they differ.

use std::borrow::Cow;
use std::io::Write;
use std::panic::Location;
use std::path::{Component, Path, PathBuf};
use std::sync::LazyLock;

use crate::files::{
    failed, read_if_present, remove_if_present, shell_word, shown, write_atomically,
};
use crate::mask::{Masker, Secret};
use crate::pending::Pending;
use crate::protocol::{self, Comparison, Event, Fixture};
use crate::settings::{self, Mode};
use crate::{claims, diff};

/// Stands for the test's name on a thread that has none.
pub const UNNAMED: &str = "(unnamed)";

/// One use of a golden.
pub struct Subject<'a> {
    pub golden: &'a Path,
    pub user: User<'a>,
    /// Of the assertion or the suite.
    pub declared_at: &'a Location<'a>,
    /// False where the golden is known to have no pending output.
    pub may_be_pending: bool,
}

/// The test that uses a golden.
pub enum User<'a> {
    /// A `#[test]` of this name.
    Function(&'a str),
    Fixture {
        suite: &'a str,
        name: &'a str,
        input: &'a Path,
        command: bool,
        holds_secret: bool,
    },
}

impl Subject<'_> {
    pub fn test(&self) -> String {
        match self.user {
            User::Function(name) => name.to_owned(),
            User::Fixture { suite, name, .. } => format!("{suite}::{name}"),
        }
    }

    /// The file that holds the assertion or the suite.
    pub fn source(&self) -> PathBuf {
        settings::root().join(self.declared_at.file())
    }

    /// The files and folders that the output was made from.
    fn inputs(&self) -> Vec<PathBuf> {
        let mut inputs = Vec::new();
        if let User::Fixture { input, command, .. } = self.user {
            inputs.push(input.to_owned());
            inputs.extend(command.then(|| input.with_extension("in")));
        }
        inputs.push(self.source());
        inputs
    }

    fn fixture(&self) -> Option<Fixture> {
        let User::Fixture { suite, input, command, holds_secret, .. } = self.user else {
            return None;
        };
        Some(Fixture { suite: suite.to_owned(), input: input.to_owned(), command, holds_secret })
    }

    /// Where a failed output is kept in CI.
    fn artifact(&self) -> PathBuf {
        let below = self.golden.strip_prefix(settings::root()).unwrap_or(self.golden);
        let parts = below.components().filter(|part| matches!(part, Component::Normal(_)));
        settings::failed_folder().join(parts.collect::<PathBuf>())
    }
}

/// An output that has been through its rules.
pub struct Judged {
    /// An error here fails the test in every mode.
    pub result: Result<Pinned, String>,
    pub secrets: Vec<Secret>,
    /// Why the output is known to be wrong.
    pub expected_failure: Option<String>,
}

/// What the golden should hold.
pub struct Pinned {
    pub bytes: Vec<u8>,
    pub form: Form,
    pub masked: usize,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Form {
    Text,
    Bytes,
    /// Text in sections, each under a line that starts with `---`.
    #[cfg_attr(not(feature = "commands"), allow(dead_code))]
    Transcript,
}

impl Judged {
    pub fn hide_secrets(&self, mut bytes: Vec<u8>) -> Vec<u8> {
        Masker::new(&[], &self.secrets).hide_secrets(&mut bytes);
        bytes
    }

    pub fn safe_message(&self, message: &str) -> String {
        String::from_utf8_lossy(&self.hide_secrets(message.into())).into_owned()
    }
}

impl Pinned {
    /// Text is written as it came and compared with one CR less before each LF, on both sides.
    pub fn matches(&self, golden: &[u8]) -> bool {
        self.bytes == golden || self.comparable(&self.bytes) == self.comparable(golden)
    }

    fn comparable<'a>(&self, bytes: &'a [u8]) -> Cow<'a, [u8]> {
        match self.form {
            Form::Bytes => bytes.into(),
            _ => (0..bytes.len())
                .filter(|&at| !bytes[at..].starts_with(b"\r\n"))
                .map(|at| bytes[at])
                .collect(),
        }
    }
}

/// The error is the test's failure message, free of secrets.
pub fn check(subject: &Subject, judged: Judged) -> Result<(), String> {
    // A suite's function may use the macro, and a search must leave no trace.
    if std::env::var_os(protocol::WORKER_VAR).is_some() {
        return Ok(());
    }
    let outcome = Mode::from_env().and_then(|mode| settle(subject, &judged, mode));
    protocol::emit(|| {
        Event::Compared(Comparison {
            test: subject.test(),
            process: std::process::id(),
            golden: subject.golden.to_owned(),
            fixture: subject.fixture(),
            pinned: judged.expected_failure.is_none() && outcome.is_ok(),
            updated: outcome == Ok(true),
            masked: judged.result.as_ref().map_or(0, |pinned| pinned.masked),
        })
    })?;
    outcome.map(drop).map_err(|message| judged.safe_message(&message))
}

/// Says whether the golden was written.
fn settle(subject: &Subject, judged: &Judged, mode: Mode) -> Result<bool, String> {
    let path = subject.golden;
    discard_earlier_output(subject, mode)?;
    let pinned = judged.result.as_ref().map_err(String::clone)?;
    let golden = read_if_present(path).map_err(failed("read", path))?;
    let matches = golden.as_ref().is_some_and(|golden| pinned.matches(golden));

    if let Some(reason) = &judged.expected_failure {
        return match (&golden, matches) {
            (None, _) => Err(format!(
                "this is an expected failure, so write the output that a fix will give to {} yourself. Today's output:\n{}",
                shown(path),
                diff::excerpt(&pinned.bytes)
            )),
            (_, true) => Err(format!(
                "the output now matches {}, so the bug ({reason}) is fixed: remove the expect-fail mark",
                shown(path)
            )),
            (Some(golden), false) if mode == Mode::Update => {
                claims::claim(subject, &pinned.comparable(golden)).map(|()| false)
            }
            (_, false) => Ok(false),
        };
    }
    if mode == Mode::Update || mode == Mode::Local && !matches {
        claims::claim(subject, &pinned.comparable(&pinned.bytes))?;
    }
    if matches {
        return Ok(false);
    }
    let safe_golden = golden.clone().map(|golden| judged.hide_secrets(golden));
    let saved = match mode {
        Mode::Update => {
            write_atomically(path, &pinned.bytes).map_err(failed("write", path))?;
            // Not `eprintln!`, which libtest would capture and drop. A closed stderr is no failure.
            let _ = std::io::stderr().write_all(
                format!(
                    "goldcov: {} {}\n",
                    if golden.is_some() { "updated" } else { "created" },
                    shown(path)
                )
                .as_bytes(),
            );
            return Ok(true);
        }
        Mode::Local => Pending::write(
            path,
            golden.as_deref(),
            golden != safe_golden,
            &pinned.bytes,
            &subject.inputs(),
        ),
        Mode::Ci => {
            write_atomically(&subject.artifact(), &pinned.bytes).map(|()| subject.artifact())
        }
    };
    let saved =
        saved.map_or_else(|error| format!("could not be saved: {error}"), |path| shown(&path));
    let package =
        std::env::var("CARGO_PKG_NAME").map(|name| format!(" -p {name}")).unwrap_or_default();
    let filter = match subject.user {
        User::Function(UNNAMED | "main") => String::new(),
        User::Function(test) => format!(" -- --include-ignored --exact {}", shell_word(test)),
        User::Fixture { .. } => format!(" -- --exact {}", shell_word(&subject.test())),
    };
    let review = if mode == Mode::Local { "\nTo review it: cargo goldcov review" } else { "" };
    Err(format!(
        "{}\n Full output: {saved}\nTo accept it: UPDATE_GOLDEN=1 cargo test{package}{filter}{review}",
        describe(path, safe_golden, pinned)
    ))
}

/// Whatever an earlier run left for review is outdated by this one.
fn discard_earlier_output(subject: &Subject, mode: Mode) -> Result<(), String> {
    static ANY_ARTIFACTS: LazyLock<bool> = LazyLock::new(|| settings::failed_folder().exists());
    match mode {
        Mode::Ci if *ANY_ARTIFACTS => {
            let artifact = subject.artifact();
            remove_if_present(&artifact).map_err(failed("delete", &artifact))
        }
        Mode::Local | Mode::Update if subject.may_be_pending => Pending::discard(subject.golden)
            .map_err(failed("delete the pending file of", subject.golden)),
        _ => Ok(()),
    }
}

fn describe(path: &Path, golden: Option<Vec<u8>>, pinned: &Pinned) -> String {
    let Some(golden) = golden else {
        return format!(
            "there is no golden {} yet. The output:\n\n{}",
            shown(path),
            diff::excerpt(&pinned.bytes)
        );
    };
    if pinned.matches(&golden) {
        return format!("{} holds a declared secret, which an update removes\n", shown(path));
    }
    let (old, new) = (pinned.comparable(&golden), pinned.comparable(&pinned.bytes));
    let mut message = format!("the output (+) differs from {} (-)\n", shown(path));
    // The diff is bounded, and a stray file must be named wherever it comes.
    if pinned.form == Form::Transcript {
        let sections = |text: &[u8]| {
            String::from_utf8_lossy(text)
                .lines()
                .filter_map(|line| line.strip_prefix("--- "))
                .map(str::to_owned)
                .collect::<std::collections::BTreeSet<_>>()
        };
        let (old, new) = (sections(&old), sections(&new));
        message.extend(
            new.difference(&old).take(10).map(|section| format!("  unexpected: {section}\n")),
        );
        message
            .extend(old.difference(&new).take(10).map(|section| format!("  missing: {section}\n")));
    }
    format!("{message}\n{}", diff::render(&old, &new))
}
