//! Holding an output to its golden, and what happens when they differ.

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet};
use std::io::Write;
use std::panic::Location;
use std::path::{Component, Path, PathBuf};
use std::sync::LazyLock;

use crate::files::{
    failed, read_if_present, remove_if_present, shell_word, shown, write_atomically, write_from,
};
use crate::json::FLOAT_PLACEHOLDERS;
use crate::line_ends::{same_but_for_line_ends, to_lf, was_converted_by_git};
use crate::mask::Masker;
use crate::pending::Pending;
use crate::protocol::{self, Comparison, Event, Fixture, MaskUse, Verdict};
use crate::secrets::{self, Secret};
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

    /// The files and folders that the output was made from, other than the code.
    fn inputs(&self) -> Vec<PathBuf> {
        match self.user {
            User::Fixture { input, command: true, .. } => {
                vec![input.to_owned(), input.with_extension("in")]
            }
            User::Fixture { input, .. } => vec![input.to_owned()],
            User::Function(_) => Vec::new(),
        }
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
    pub masks: Vec<MaskUse>,
    pub hidden: BTreeMap<String, u64>,
    /// Whether a validator ran that may have run the project's code.
    pub validated: bool,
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
    /// Whether the golden at `path` holds this output.
    pub fn matches(&self, path: &Path) -> bool {
        match (&self.result, read_if_present(path)) {
            (Ok(pinned), Ok(Some(golden))) => pinned.matches(&golden, path),
            _ => false,
        }
    }
    /// `golden` with the placeholders that an update would write for its secrets.
    fn without_secrets<'a>(&self, golden: &'a [u8]) -> Cow<'a, [u8]> {
        if !secrets::is_in(golden) {
            return golden.into();
        }
        let mut bytes = golden.to_vec();
        Masker::new(&[], &self.secrets).hide_secrets(&mut bytes);
        secrets::hide(&bytes).into_owned().into()
    }
}

impl Pinned {
    /// Whether this is the content of the golden at `path`, which is `golden` on this machine.
    fn matches(&self, golden: &[u8], path: &Path) -> bool {
        if self.bytes == golden {
            return true;
        }
        let golden = self.as_this_system_writes(golden);
        *self.bytes == *golden
            || self.form != Form::Bytes
                && same_but_for_line_ends(&self.bytes, &golden)
                && was_converted_by_git(path)
    }

    /// Windows has no executable bit to compare.
    fn as_this_system_writes<'a>(&self, golden: &'a [u8]) -> Cow<'a, [u8]> {
        if cfg!(unix) || self.form != Form::Transcript {
            return golden.into();
        }
        String::from_utf8_lossy(golden)
            .replace("\n--- executable ", "\n--- file ")
            .into_bytes()
            .into()
    }
}

/// The error is the test's failure message, free of secrets.
pub fn check(subject: &Subject, judged: &Judged) -> Result<(), String> {
    // A suite's function may use the macro, and a search must leave no trace.
    if std::env::var_os(protocol::WORKER_VAR).is_some() {
        return Ok(());
    }
    let verdict = Mode::from_env()
        .and_then(|mode| settle(subject, judged, mode))
        .unwrap_or_else(|message| Verdict::Failed(secrets::hide_text(&message).into_owned()));
    let pinned = judged.result.as_ref().ok();
    protocol::emit(|| {
        Event::Compared(Comparison {
            test: subject.test(),
            process: std::process::id(),
            golden: subject.golden.to_owned(),
            fixture: subject.fixture(),
            verdict: verdict.clone(),
            masked: pinned.map_or(0, |pinned| pinned.masked),
            masks: pinned.map(|pinned| pinned.masks.clone()).unwrap_or_default(),
            hidden: pinned.map(|pinned| pinned.hidden.clone()).unwrap_or_default(),
            validated: pinned.is_some_and(|pinned| pinned.validated),
            has_secrets: !judged.secrets.is_empty(),
        })
    })?;
    match verdict {
        Verdict::Failed(message) => Err(message),
        _ => Ok(()),
    }
}

/// Writes a line to stderr. Not with `eprintln!`, which libtest would capture and drop.
pub fn say(message: &str) {
    // A closed stderr is no failure.
    let _ = std::io::stderr()
        .write_all(format!("goldcov: {}\n", secrets::hide_text(message)).as_bytes());
}

fn settle(subject: &Subject, judged: &Judged, mode: Mode) -> Result<Verdict, String> {
    let path = subject.golden;
    discard_earlier_output(subject, mode)?;
    let pinned = judged.result.as_ref().map_err(String::clone)?;
    let golden = read_if_present(path).map_err(failed("read", path))?;
    let matches = golden.as_ref().is_some_and(|golden| pinned.matches(golden, path));

    if let Some(reason) = &judged.expected_failure {
        return match (&golden, matches) {
            (None, _) => Err(format!(
                "this is an expected failure, so write the output that a fix will give to {} yourself. Today's output:\n{}",
                shown(path),
                diff::excerpt(&secrets::hide(&pinned.bytes))
            )),
            (_, true) => Err(format!(
                "the output now matches {}, so the bug ({reason}) is fixed: remove the expect-fail mark",
                shown(path)
            )),
            (Some(golden), false) if mode == Mode::Update => {
                claims::claim(subject, golden).map(|()| Verdict::ExpectedFailure)
            }
            (_, false) => Ok(Verdict::ExpectedFailure),
        };
    }
    if mode == Mode::Update || mode == Mode::Local && !matches {
        claims::claim(subject, &pinned.bytes)?;
    }
    if matches {
        return Ok(Verdict::Matched);
    }
    let safe_golden = golden.as_deref().map(|golden| judged.without_secrets(golden));
    let holds_secret = matches!(safe_golden, Some(Cow::Owned(_))) || secrets::is_in(&pinned.bytes);
    let saved = match mode {
        Mode::Update => {
            write_from(&settings::work_folder(), path, &pinned.bytes)
                .map_err(failed("write", path))?;
            say(&format!(
                "{} {}",
                if golden.is_some() { "updated" } else { "created" },
                shown(path)
            ));
            return Ok(Verdict::Updated);
        }
        Mode::WriteNothing => return Err(describe(path, safe_golden.as_deref(), pinned)),
        Mode::Local => {
            Pending::write(path, golden.as_deref(), holds_secret, &pinned.bytes, &subject.inputs())
        }
        Mode::Ci => write_atomically(&subject.artifact(), &secrets::hide(&pinned.bytes))
            .map(|()| subject.artifact()),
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
        describe(path, safe_golden.as_deref(), pinned)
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

/// `golden` is free of secrets.
fn describe(path: &Path, golden: Option<&[u8]>, pinned: &Pinned) -> String {
    let (name, output) = (shown(path), secrets::hide(&pinned.bytes));
    let Some(golden) = golden else {
        return format!("there is no golden {name} yet. The output:\n\n{}", diff::excerpt(&output));
    };
    if *golden == *output {
        return format!("{name} holds a declared secret, which an update removes\n");
    }
    let mut golden = Cow::Borrowed(golden);
    let mut message = format!("the output (+) differs from {name} (-)\n");
    if pinned.form != Form::Bytes && same_but_for_line_ends(&golden, &output) {
        message += "  Only the line ends differ. If they depend on the platform, use the mask `line-ends`. \
            If git changes them, mark goldens and inputs `-text` in .gitattributes.\n";
    } else if pinned.form != Form::Bytes
        && golden.contains(&b'\r')
        && !output.contains(&b'\r')
        && was_converted_by_git(path)
    {
        golden = to_lf(&golden).into();
    }
    let (old, new) = (String::from_utf8_lossy(&golden), String::from_utf8_lossy(&output));
    if old.contains("null")
        && FLOAT_PLACEHOLDERS.iter().any(|float| new.contains(float) && !old.contains(float))
    {
        message += "  The output has a float that is not finite, and that is not `null`.\n";
    }
    if pinned.form == Form::Transcript {
        message += &changed_sections(&old, &new);
    }
    format!("{message}\n{}", diff::render(&golden, &output))
}

/// The diff is bounded, and a stray file must be named wherever it comes in a transcript.
fn changed_sections(old: &str, new: &str) -> String {
    let [old, new] = [old, new].map(|text| {
        text.lines().filter_map(|line| line.strip_prefix("--- ")).collect::<BTreeSet<_>>()
    });
    let unexpected =
        new.difference(&old).take(10).map(|section| format!("  unexpected: {section}\n"));
    let missing = old.difference(&new).take(10).map(|section| format!("  missing: {section}\n"));
    unexpected.chain(missing).collect()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::{Config, RngSeed};

    use super::*;
    use crate::{Mask, Rules};

    proptest! {
        #![proptest_config(Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, cases: 32, ..Config::default() })]

        #[test]
        fn an_update_makes_that_output_pass_and_no_other(
            old in prop::option::of("[a\r\n]{0,4}"),
            text in "([a-c é\r\n]|port 4321|\x1b\\[1m|<port-1>){0,12}",
        ) {
            let folder = tempfile::tempdir().unwrap();
            let golden = &folder.path().join("a.golden");
            if let Some(old) = old {
                std::fs::write(golden, old).unwrap();
            }
            let subject = Subject { golden, user: User::Function("test"), declared_at: std::panic::Location::caller(), may_be_pending: true };
            let rules = Rules::new().mask(Mask::color()).mask(Mask::ports());
            let compare = |text: &str, mode| settle(&subject, &rules.judge(&[], text.into()), mode);

            compare(&text, Mode::Update).unwrap();
            let written = std::fs::read(golden).unwrap();
            prop_assert_eq!(compare(&text, Mode::WriteNothing), Ok(Verdict::Matched));
            prop_assert_eq!(compare(&text, Mode::Update), Ok(Verdict::Matched));
            let other = format!("x{text}");
            prop_assert!(compare(&other, Mode::WriteNothing).is_err());
            prop_assert_eq!(std::fs::read(golden).unwrap(), written);
            prop_assert_eq!(folder.path().read_dir().unwrap().count(), 1);
        }
    }
}
