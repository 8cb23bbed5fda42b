//! What a test produced.

/// What a test produced.
pub struct Output {
    pub(crate) text: String,
}

impl From<String> for Output {
    fn from(text: String) -> Self {
        Self { text }
    }
}

impl From<&str> for Output {
    fn from(text: &str) -> Self {
        text.to_owned().into()
    }
}
