//! What a test produced.

use std::borrow::Cow;
use std::collections::HashSet;
use std::fmt::Display;

use serde::Serialize;

use crate::json::Json;
use crate::layout::is_output_name;

/// What a suite's function returns: text, bytes, JSON, or a `Result` of those.
///
/// Text and bytes are compared exactly, line ends included. An `Err` is pinned as `error: ` and its
/// message.
///
/// ```
/// use goldcov::{Output, Suite};
///
/// let suite = Suite::text("numbers", "testdata/numbers/*.txt", |input: &str| {
///     let numbers: Result<Vec<i64>, _> = input.split_whitespace().map(str::parse).collect();
///     numbers.map(|numbers| Output::json(&numbers))
/// });
/// ```
#[derive(Clone, Debug)]
pub struct Output(pub(crate) Content);

#[derive(Clone, Debug)]
pub(crate) enum Content {
    Text(String),
    Bytes(Vec<u8>),
    /// The message of an `Err`.
    Error(String),
    Named(Vec<(String, Output)>),
    /// No output could be made, for this reason.
    Broken(String),
}

impl Output {
    /// A value as indented JSON with sorted keys. JSON has no NaN or infinity, so those are written
    /// as `"<NaN>"`, `"<inf>"` and `"<-inf>"`.
    pub fn json(value: &(impl Serialize + ?Sized)) -> Self {
        Self(match Json::of(value) {
            Ok(json) => Content::Text(json.to_text()),
            Err(error) => Content::Broken(format!("the output cannot be written as JSON: {error}")),
        })
    }

    /// Several outputs of one input of a suite, each with a golden of its own: for `a.txt` and the name
    /// `ast`, that is `a.txt.ast.golden`. A name has letters, digits, `_` and `-`. The suite's rules
    /// apply to each.
    ///
    /// ```
    /// use goldcov::{Output, Suite};
    ///
    /// let suite = Suite::text("case", "testdata/case/*.txt", |input: &str| {
    ///     Output::named([("upper", input.to_uppercase()), ("lower", input.to_lowercase())])
    /// });
    /// ```
    pub fn named(
        outputs: impl IntoIterator<Item = (impl Into<String>, impl Into<Output>)>,
    ) -> Self {
        let (mut named, mut seen) = (Vec::new(), HashSet::new());
        for (name, output) in outputs {
            let name = name.into();
            // Some file systems do not tell `a` from `A`.
            if !is_output_name(&name) || !seen.insert(name.to_lowercase()) {
                return Self(Content::Broken(format!(
                    "{name:?} cannot name an output: each needs its own name of letters, digits, `_` and `-`"
                )));
            }
            named.push((name, output.into()));
        }
        if named.is_empty() {
            return Self(Content::Broken("there is no output to compare".to_owned()));
        }
        Self(Content::Named(named))
    }

    /// Each output with its name, if it has one.
    pub(crate) fn parts(self) -> Vec<(Option<String>, Self)> {
        match self.0 {
            Content::Named(named) => {
                named.into_iter().map(|(name, each)| (Some(name), each)).collect()
            }
            _ => vec![(None, self)],
        }
    }
}

impl From<String> for Output {
    fn from(text: String) -> Self {
        Self(Content::Text(text))
    }
}

impl From<&str> for Output {
    fn from(text: &str) -> Self {
        text.to_owned().into()
    }
}

impl From<Cow<'_, str>> for Output {
    fn from(text: Cow<str>) -> Self {
        text.into_owned().into()
    }
}

impl From<Vec<u8>> for Output {
    fn from(bytes: Vec<u8>) -> Self {
        Self(Content::Bytes(bytes))
    }
}

impl From<&[u8]> for Output {
    fn from(bytes: &[u8]) -> Self {
        bytes.to_vec().into()
    }
}

impl<T: Into<Output>, E: Display> From<Result<T, E>> for Output {
    fn from(result: Result<T, E>) -> Self {
        // With `#`, anyhow and eyre include the causes.
        result.map_or_else(|error| Self(Content::Error(format!("error: {error:#}\n"))), Into::into)
    }
}
