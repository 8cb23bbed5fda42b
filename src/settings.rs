//! What the environment asks of this run.

use std::env;

/// What to do about an output that differs from its golden.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Mode {
    /// Fail, and leave the output beside the golden for review.
    Local,
    /// Fail, and write nothing in the source tree.
    Ci,
    /// Replace the golden.
    Update,
}

impl Mode {
    pub fn from_env() -> Result<Self, String> {
        let read = |name| env::var_os(name).unwrap_or_default().to_string_lossy().into_owned();
        Self::parse(&read("UPDATE_GOLDEN"), &read("CI"))
    }

    fn parse(update: &str, ci: &str) -> Result<Self, String> {
        let ci = !matches!(ci.to_ascii_lowercase().as_str(), "" | "0" | "false");
        match (update, ci) {
            ("" | "0", false) => Ok(Self::Local),
            ("" | "0", true) => Ok(Self::Ci),
            ("1", false) | ("force", _) => Ok(Self::Update),
            ("1", true) => Err(
                "UPDATE_GOLDEN=1 is refused because CI is set: nobody would review the result. \
                                In a job that a person starts by hand, use UPDATE_GOLDEN=force."
                    .to_owned(),
            ),
            (other, _) => Err(format!(
                "UPDATE_GOLDEN={other} is not understood. The values are 0 (check), 1 (update) and force (update under CI too)."
            )),
        }
    }
}
