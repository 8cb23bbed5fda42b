//! What is hidden in an output, and what must hold of it.

use std::fmt::Display;
use std::sync::Arc;

use serde::Serialize;

use crate::checks::Check;
use crate::compare::{Form, Judged, Pinned};
use crate::json::{Json, JsonPath};
use crate::mask::Masker;
use crate::output::Content;
use crate::protocol::NO_VALIDATORS_VAR;
use crate::secrets::{self, Secret};
use crate::{Mask, Output, panics, settings};

/// Masks, secrets, requirements and validators for [`assert_golden!`](crate::assert_golden).
/// A [`Suite`](crate::Suite) has the same methods.
///
/// Requirements and validators are checked on every run, and no update overrides them.
///
/// ```
/// let rules = goldcov::Rules::new()
///     .secret("s3cr3t-token")
///     .require("total: 10.00")
///     .validate(|text: &str| if text.is_ascii() { Ok(()) } else { Err("the till prints only ASCII") });
/// goldcov::assert_golden!("testdata/docs/receipt.golden", "card s3cr3t-token\ntotal: 10.00\n", rules);
/// ```
#[derive(Clone, Default)]
#[must_use]
pub struct Rules {
    pub(crate) masks: Vec<Mask>,
    pub(crate) secrets: Vec<Secret>,
    pub(crate) checks: Vec<Check>,
    pub(crate) expected_failure: Option<String>,
    /// Mistakes in the above, which fail each test that uses them.
    errors: Vec<String>,
}

/// The builder methods that `Rules` and `Suite` share.
macro_rules! rule_methods {
    () => {
        /// Hides something that varies between runs. The project's root is always masked, as `<root>`.
        pub fn mask(mut self, mask: $crate::Mask) -> Self {
            self.rules().add_mask(mask);
            self
        }

        /// Keeps `value` out of every golden, pending file and message, as `<redacted>`.
        #[track_caller]
        pub fn secret(mut self, value: &str) -> Self {
            self.rules()
                .add_secret(&format!("{}: the secret", std::panic::Location::caller()), value);
            self
        }

        /// As [`secret`](Self::secret), for the value of an environment variable, if it has one.
        pub fn secret_env(mut self, name: &str) -> Self {
            self.rules().add_secret(name, &std::env::var(name).unwrap_or_default());
            self
        }

        /// The output must contain `text`. For a command, its stdout must.
        pub fn require(mut self, text: &str) -> Self {
            self.rules().checks.push($crate::checks::Check::Contains(text.to_owned()));
            self
        }

        /// The output must be JSON with `value` at `path`, which is written as for [`Mask::json`](crate::Mask::json).
        #[track_caller]
        pub fn require_json(mut self, path: &str, value: impl serde::Serialize) -> Self {
            self.rules().add_json_value(path, value);
            self
        }

        /// Has `validator` read the unmasked output, as its consumer would. An `Err` of the code
        /// under test is not shown to validators.
        pub fn validate<T, E: std::fmt::Display>(
            mut self,
            validator: impl Fn(&str) -> Result<T, E> + Send + Sync + 'static,
        ) -> Self {
            self.rules().add_validator(move |_, output| {
                validator($crate::rules::as_text(output)?).map_err(|error| format!("{error:#}"))
            });
            self
        }

        /// As [`validate`](Self::validate), for output that is not text.
        pub fn validate_bytes<T, E: std::fmt::Display>(
            mut self,
            validator: impl Fn(&[u8]) -> Result<T, E> + Send + Sync + 'static,
        ) -> Self {
            self.rules().add_validator(move |_, output| validator(output));
            self
        }

        /// Has a program read the output from its stdin. It must exit with 0 within a minute.
        pub fn validate_with(
            mut self,
            command: impl IntoIterator<Item = impl Into<String>>,
        ) -> Self {
            self.rules().checks.push($crate::checks::Check::Program(
                command.into_iter().map(Into::into).collect(),
            ));
            self
        }
    };
}
pub(crate) use rule_methods;

pub(crate) fn as_text(bytes: &[u8]) -> Result<&str, String> {
    std::str::from_utf8(bytes).map_err(|error| error.to_string())
}

impl Rules {
    /// No rules: only the project's root is masked.
    pub fn new() -> Self {
        Self::default()
    }

    rule_methods!();

    /// Marks a known bug: the golden holds the output that a fix will give. No update touches it,
    /// and the test fails once the output matches.
    pub fn expect_fail(self, reason: &str) -> Self {
        Self { expected_failure: Some(reason.to_owned()), ..self }
    }

    fn rules(&mut self) -> &mut Self {
        self
    }

    pub(crate) fn add_mask(&mut self, mask: Mask) {
        self.errors.extend(mask.error().map(|error| format!("{}: {error}", mask.declared_at)));
        self.masks.push(mask);
    }

    pub(crate) fn add_secret(&mut self, name: &str, value: &str) {
        match secrets::declare_to_tool(value) {
            Ok(secret) => {
                panics::hide_secrets();
                self.secrets.push(secret);
            }
            Err(_) if value.is_empty() => {}
            Err(error) => self.errors.push(format!("{name} {error}")),
        }
    }

    #[track_caller]
    pub(crate) fn add_json_value(&mut self, path: &str, value: impl Serialize) {
        match JsonPath::parse(path).and_then(|path| Ok(Check::JsonValue(path, Json::of(&value)?))) {
            Ok(check) => self.checks.push(check),
            Err(error) => self.errors.push(format!("{}: {error}", std::panic::Location::caller())),
        }
    }

    pub(crate) fn add_validator<T, E: Display>(
        &mut self,
        validator: impl Fn(&[u8], &[u8]) -> Result<T, E> + Send + Sync + 'static,
    ) {
        self.checks.push(Check::Function(Arc::new(move |input, output| {
            validator(input, output).map(drop).map_err(|error| format!("{error:#}"))
        })));
    }

    pub(crate) fn masker(&self) -> Result<Masker<'_>, String> {
        if self.errors.is_empty() {
            Ok(Masker::in_project(&self.masks, &self.secrets))
        } else {
            Err(self.errors.join("\n"))
        }
    }

    /// Masks the output for `input`, and holds it to the checks.
    pub(crate) fn judge(&self, input: &[u8], output: Output) -> Judged {
        let pin = || {
            let mut masker = self.masker()?;
            let (raw, form, is_error) = match output.0 {
                Content::Text(text) => (text.into_bytes(), Form::Text, false),
                Content::Bytes(bytes) => (bytes, Form::Bytes, false),
                Content::Error(text) => (text.into_bytes(), Form::Text, true),
                Content::Named(_) => {
                    return Err(
                        "`Output::named` can only be what a suite's function returns".to_owned()
                    );
                }
                Content::Broken(reason) => return Err(reason),
            };
            let kept = (!self.checks.is_empty()).then(|| raw.clone());
            let bytes = if is_error { masker.text(raw) } else { masker.main_output(raw)? };
            kept.map_or(Ok(()), |raw| self.check(input, &raw, &bytes, is_error))?;
            let validated = !is_error && self.checks.iter().any(Check::may_run_project_code);
            Ok(Pinned {
                bytes,
                form,
                masked: masker.count,
                masks: masker.uses,
                hidden: masker.hidden,
                validated,
            })
        };
        let expected_failure = self.expected_failure.clone();
        Judged { result: pin(), secrets: self.secrets.clone(), expected_failure }
    }

    pub(crate) fn check(
        &self,
        input: &[u8],
        raw: &[u8],
        masked: &[u8],
        is_error: bool,
    ) -> Result<(), String> {
        let skips_validators = is_error || settings::is_on(NO_VALIDATORS_VAR);
        let broken: Vec<_> = self
            .checks
            .iter()
            .filter(|check| !(skips_validators && check.is_validator()))
            .filter_map(|check| check.run(input, raw, masked).err())
            .collect();
        if broken.is_empty() {
            Ok(())
        } else {
            Err(format!(
                "{}\nNo update overrides this. The output:\n{}",
                broken.join("\n"),
                crate::diff::excerpt(&secrets::hide(masked))
            ))
        }
    }
}
