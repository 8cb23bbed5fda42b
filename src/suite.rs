//! A set of fixtures that go through one function.

/// A set of fixtures that go through one function.
pub struct Suite {
    pub(crate) name: String,
    pub(crate) glob: String,
    pub(crate) function: Box<dyn Fn(&str) -> crate::Output + Send + Sync>,
}

impl Suite {
    /// One test for each file that `glob` matches, relative to the package.
    pub fn text<O: Into<crate::Output>>(
        name: &str,
        glob: &str,
        function: impl Fn(&str) -> O + Send + Sync + 'static,
    ) -> Self {
        Self {
            name: name.to_owned(),
            glob: glob.to_owned(),
            function: Box::new(move |input| function(input).into()),
        }
    }
}
