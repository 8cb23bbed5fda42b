//! A set of fixtures that are tested the same way.

use std::collections::BTreeMap;
use std::panic::Location;
use std::path::Path;
use std::sync::Mutex;

use crate::compare::Judged;
use crate::files::shown;
use crate::fixtures::InputGlob;
use crate::layout::GoldenRule;
use crate::output::Content;
use crate::protocol::{MaskUse, SuiteKind};
use crate::rules::{as_text, rule_methods};
use crate::{Output, Rules, panics, settings};

/// One test for each file that a glob matches. Pass suites to [`run`](crate::run).
///
/// The glob is relative to the package. The test of `testdata/render/a/b.txt` in the suite
/// `render`, with the glob `testdata/render/**/*.txt`, is named `render::a/b.txt`, and its golden
/// is `b.txt.golden` beside it, unless [`golden`](Self::golden) says otherwise.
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
    golden: Option<String>,
    pub(crate) source: Source,
    pub(crate) takes_path: bool,
    pub(crate) rules: Rules,
    /// The reasons, by fixture.
    pub(crate) expected_failures: BTreeMap<String, String>,
    pub(crate) searchable: bool,
    pub(crate) declared_at: &'static Location<'static>,
    /// What the JSON masks have found in the fixtures so far.
    pub(crate) mask_uses: Mutex<Vec<MaskUse>>,
}

type Function<Input> = Box<dyn Fn(&Input, &Path) -> Output + Send + Sync>;

/// Each output of an input, with its name if it has one.
pub(crate) type JudgedOutputs = Vec<(Option<String>, Judged)>;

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
        Self::new(name, glob, Source::Text(Box::new(move |input, _| function(input).into())))
    }

    /// As [`text`](Self::text), for a function that also needs the input's absolute path, as to read
    /// options beside it. It must not read the input from there, since `suggest` tries inputs that are
    /// in no file.
    #[track_caller]
    pub fn text_with_path<O: Into<Output>>(
        name: &str,
        glob: &str,
        function: impl Fn(&str, &Path) -> O + Send + Sync + 'static,
    ) -> Self {
        let source = Source::Text(Box::new(move |input, path| function(input, path).into()));
        Self { takes_path: true, ..Self::new(name, glob, source) }
    }

    /// As [`text`](Self::text), for inputs that need not be UTF-8.
    #[track_caller]
    pub fn bytes<O: Into<Output>>(
        name: &str,
        glob: &str,
        function: impl Fn(&[u8]) -> O + Send + Sync + 'static,
    ) -> Self {
        Self::new(name, glob, Source::Bytes(Box::new(move |input, _| function(input).into())))
    }

    /// As [`text_with_path`](Self::text_with_path), for inputs that need not be UTF-8.
    #[track_caller]
    pub fn bytes_with_path<O: Into<Output>>(
        name: &str,
        glob: &str,
        function: impl Fn(&[u8], &Path) -> O + Send + Sync + 'static,
    ) -> Self {
        let source = Source::Bytes(Box::new(move |input, path| function(input, path).into()));
        Self { takes_path: true, ..Self::new(name, glob, source) }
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
            golden: None,
            source,
            takes_path: false,
            rules: Rules::new(),
            expected_failures: BTreeMap::new(),
            searchable: true,
            declared_at: Location::caller(),
            mask_uses: Mutex::default(),
        }
    }

    /// Says where the goldens are, by a path that is relative to the package. For the input
    /// `cases/a/in.nix` of the glob `cases/**/*.nix`, `{dir}` is `a`, `{name}` is `in.nix` and `{stem}`
    /// is `in`. `{output}` is the name of an [`Output::named`], which otherwise goes before the extension.
    ///
    /// ```
    /// use goldcov::Suite;
    ///
    /// let suite = Suite::text("format", "cases/*/in.nix", |input: &str| input.trim().to_owned())
    ///     .golden("cases/{dir}/out.nix");
    /// ```
    pub fn golden(self, template: &str) -> Self {
        Self { golden: Some(template.to_owned()), ..self }
    }

    rule_methods!();

    /// As [`validate`](Self::validate), for a validator that takes the input and then the output.
    pub fn validate_with_input<T, E: std::fmt::Display>(
        self,
        validator: impl Fn(&str, &str) -> Result<T, E> + Send + Sync + 'static,
    ) -> Self {
        self.validate_bytes_with_input(move |input, output| {
            validator(as_text(input)?, as_text(output)?).map_err(|error| format!("{error:#}"))
        })
    }

    /// As [`validate_with_input`](Self::validate_with_input), where either is not text.
    pub fn validate_bytes_with_input<T, E: std::fmt::Display>(
        mut self,
        validator: impl Fn(&[u8], &[u8]) -> Result<T, E> + Send + Sync + 'static,
    ) -> Self {
        self.rules.add_validator(validator);
        self
    }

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

    pub(crate) fn inputs(&self) -> Result<InputGlob, String> {
        let mut glob = InputGlob::new(settings::package(), &self.glob)?;
        if let Some(template) = &self.golden {
            glob.goldens = GoldenRule::new(settings::package(), template)?;
        }
        Ok(glob)
    }

    /// The outputs for `input`, taken to be the content of `path`.
    pub(crate) fn evaluate(&self, input: &[u8], path: &Path) -> JudgedOutputs {
        #[cfg(feature = "commands")]
        if let Source::Commands = self.source {
            return vec![(None, crate::command::evaluate(&self.rules, input, path))];
        }
        match self.call(input, path) {
            Ok(output) => {
                let parts = output.parts().into_iter();
                parts.map(|(name, output)| (name, self.rules.judge(input, output))).collect()
            }
            Err(panic) => self.broken(panic),
        }
    }

    /// What stands for the outputs where none could be made.
    pub(crate) fn broken(&self, reason: String) -> JudgedOutputs {
        vec![(None, self.rules.judge(&[], Output(Content::Broken(reason))))]
    }

    /// What the suite's function returns, or the message of its panic.
    pub(crate) fn call(&self, input: &[u8], path: &Path) -> Result<Output, String> {
        match (&self.source, std::str::from_utf8(input)) {
            (Source::Bytes(function), _) => panics::catch(|| function(input, path)),
            (Source::Text(function), Ok(text)) => panics::catch(|| function(text, path)),
            _ => Ok(Output(Content::Broken(format!(
                "{} is not UTF-8. Use `Suite::bytes` for such inputs",
                shown(path)
            )))),
        }
    }
}
