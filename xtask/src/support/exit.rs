//! Exit codes: one for each outcome that CI cares about.

/// How a command ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Exit {
    Done = 0,
    TestsFailed = 1,
    BadInput = 2,
    ToolFailed = 3,
    LinesLost = 4,
}

impl Exit {
    /// An error is the input's fault unless it was marked as a tool's or the tests'.
    pub fn of(error: &anyhow::Error) -> Self {
        if error.downcast_ref::<ToolFailure>().is_some() {
            Self::ToolFailed
        } else if error.is::<FailedTests>() {
            Self::TestsFailed
        } else {
            Self::BadInput
        }
    }
}

/// A failure of the build, of another program or of the disk. Use it as an error or as context.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct ToolFailure(pub String);

/// The project's tests failed, and the command cannot go on without them.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct FailedTests(pub String);

/// Formats a [`ToolFailure`].
macro_rules! tool_failure {
    ($($format:tt)*) => { $crate::support::exit::ToolFailure(format!($($format)*)) };
}
pub(crate) use tool_failure;
