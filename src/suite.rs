//! A set of fixtures that are tested the same way.

use std::collections::BTreeMap;
use std::panic::Location;
use std::path::Path;
use std::sync::Mutex;

use crate::compare::{Judged, Subject, User, check};
use crate::files::{failed, golden_of, read, shown};
use crate::output::Content;
use crate::protocol::{MaskUse, SuiteKind};
use crate::rules::rule_methods;
use crate::{Output, Rules, early_exit, panics};

/// One test for each file that a glob matches. Pass suites to [`run`](crate::run).
///
/// The glob is relative to the package. The test of `testdata/render/a/b.txt` in the suite
/// `render`, with the glob `testdata/render/**/*.txt`, is named `render::a/b.txt`, and its golden
/// is `b.txt.golden` beside it.
///
/// ```
/// use goldcov::Suite;
///
/// let shout = Suite::text("shout", "testdata/docs/*.txt", |input: &str| input.to_uppercase())
///     .require("HELLO");
/// assert_eq!(goldcov::run([shout]), std::process::ExitCode::SUCCESS);
/// ```
#[must_use]
pub struct Suite {
    pub(crate) name: String,
    pub(crate) glob: String,
    pub(crate) source: Source,
    pub(crate) rules: Rules,
    /// The reasons, by fixture.
    pub(crate) expected_failures: BTreeMap<String, String>,
    pub(crate) searchable: bool,
    pub(crate) declared_at: &'static Location<'static>,
    /// What the JSON masks have found in the fixtures so far.
    pub(crate) mask_uses: Mutex<Vec<MaskUse>>,
}

type Function<Input> = Box<dyn Fn(&Input) -> Output + Send + Sync>;

/// What makes a fixture's output.
pub(crate) enum Source {
    Text(Function<str>),
    Bytes(Function<[u8]>),
    #[cfg(feature = "commands")]
    Commands,
}

impl Suite {
    /// Gives each input to `function` as it is on disk. See [`Output`] for what that may return.
    #[track_caller]
    pub fn text<O: Into<Output>>(
        name: &str,
        glob: &str,
        function: impl Fn(&str) -> O + Send + Sync + 'static,
    ) -> Self {
        Self::new(name, glob, Source::Text(Box::new(move |input| function(input).into())))
    }

    /// As [`text`](Self::text), for inputs that need not be UTF-8.
    #[track_caller]
    pub fn bytes<O: Into<Output>>(
        name: &str,
        glob: &str,
        function: impl Fn(&[u8]) -> O + Send + Sync + 'static,
    ) -> Self {
        Self::new(name, glob, Source::Bytes(Box::new(move |input| function(input).into())))
    }

    /// Each input is a command case, which runs a program in a fresh folder:
    ///
    /// ```toml
    /// run = ["mytool", "--flag"]   # a binary of the package, or a program on PATH
    /// stdin = "text"
    /// files = { "config.ini" = "verbose = true" }
    /// ```
    ///
    /// Its golden holds the status, stdout, stderr and the files that it wrote.
    #[cfg(feature = "commands")]
    #[track_caller]
    pub fn commands(name: &str, glob: &str) -> Self {
        Self { searchable: false, ..Self::new(name, glob, Source::Commands) }
    }

    #[track_caller]
    fn new(name: &str, glob: &str, source: Source) -> Self {
        Self {
            name: name.to_owned(),
            glob: glob.to_owned(),
            source,
            rules: Rules::new(),
            expected_failures: BTreeMap::new(),
            searchable: true,
            declared_at: Location::caller(),
            mask_uses: Mutex::default(),
        }
    }

    rule_methods!();

    /// Marks a known bug: the golden of `fixture` (named as in its test, such as `a/b.txt`) holds
    /// the output that a fix will give. No update touches it, and it fails once the output matches.
    pub fn expect_fail(mut self, fixture: &str, reason: &str) -> Self {
        self.expected_failures.insert(fixture.to_owned(), reason.to_owned());
        self
    }

    /// Says whether `cargo goldcov suggest` may run this suite on inputs of its own making. By
    /// default it may call a function, and may not run commands. It varies only a case's `stdin`
    /// and input files, so allow it unless the program would act on those, as a shell would.
    pub fn searchable(self, searchable: bool) -> Self {
        Self { searchable, ..self }
    }

    fn rules(&mut self) -> &mut Rules {
        &mut self.rules
    }

    pub(crate) fn kind(&self) -> SuiteKind {
        match self.source {
            Source::Text(_) => SuiteKind::Text,
            Source::Bytes(_) => SuiteKind::Bytes,
            #[cfg(feature = "commands")]
            Source::Commands => SuiteKind::Commands,
        }
    }

    /// The test of the fixture `name`, whose file is `path`.
    pub(crate) fn test(&self, name: &str, path: &Path, may_be_pending: bool) -> Result<(), String> {
        let input = read(path).map_err(failed("read", path));
        let mut judged = match &input {
            Ok(input) => {
                let evaluate = || panics::catch(|| self.evaluate(input, path));
                early_exit::guard([&self.name, "::", name].concat(), evaluate)
                    .unwrap_or_else(|panic| self.rules.judge(Output(Content::Broken(panic)), None))
            }
            Err(error) => self.rules.judge(Output(Content::Broken(error.clone())), None),
        };
        judged.expected_failure =
            judged.expected_failure.or_else(|| self.expected_failures.get(name).cloned());
        let command = self.kind() == SuiteKind::Commands;
        let holds_secret = input.is_ok_and(|input| {
            command && !judged.secrets.is_empty()
                || judged.secrets.iter().any(|secret| secret.pattern.is_match(&input))
        });
        let subject = Subject {
            golden: &golden_of(path),
            user: User::Fixture { suite: &self.name, name, input: path, command, holds_secret },
            declared_at: self.declared_at,
            may_be_pending,
        };
        if let Ok(pinned) = &judged.result {
            self.mask_uses.lock().unwrap().extend_from_slice(&pinned.masks);
        }
        check(&subject, &judged)
    }

    /// The output for `input`, taken to be the content of `path`.
    pub(crate) fn evaluate(&self, input: &[u8], path: &Path) -> Judged {
        #[cfg(feature = "commands")]
        if let Source::Commands = self.source {
            return crate::command::evaluate(&self.rules, input, path);
        }
        self.rules.judge(
            self.call(input, path).unwrap_or_else(|panic| Output(Content::Broken(panic))),
            None,
        )
    }

    /// What the suite's function returns, or the message of its panic.
    pub(crate) fn call(&self, input: &[u8], path: &Path) -> Result<Output, String> {
        match (&self.source, std::str::from_utf8(input)) {
            (Source::Bytes(function), _) => panics::catch(|| function(input)),
            (Source::Text(function), Ok(text)) => panics::catch(|| function(text)),
            _ => Ok(Output(Content::Broken(format!(
                "{} is not UTF-8. Use `Suite::bytes` for such inputs",
                shown(path)
            )))),
        }
    }
}
