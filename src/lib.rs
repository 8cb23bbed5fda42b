//! Golden tests that are safe by default, and that `cargo-goldcov` maps to coverage.
//!
//! A golden is a file that holds the expected output, and nothing else. In any test:
//!
//! ```
//! let greeting = format!("Hello, {}!\n", "world");
//! goldcov::assert_golden!("testdata/docs/greeting.golden", greeting);
//! ```
//!
//! For one test per input file, give a test target `harness = false` and [`run`] some [`Suite`]s:
//!
//! ```
//! fn main() -> std::process::ExitCode {
//!     goldcov::run([goldcov::Suite::text("shout", "testdata/docs/*.txt", |input: &str| input.to_uppercase())])
//! }
//! ```
//!
//! A new or changed output fails its test, and is left beside the golden for `cargo goldcov review`.
//! `UPDATE_GOLDEN=1` writes the goldens instead. [`Mask`]s hide what varies between runs, and
//! [`Rules`] state what no update may change.

mod cargo;
mod checks;
mod claims;
#[cfg(feature = "commands")]
mod command;
mod compare;
mod diff;
mod early_exit;
mod files;
mod fixtures;
mod inline;
mod json;
mod line_ends;
mod mask;
mod output;
mod panics;
mod pending;
mod platform;
mod process;
mod programs;
mod protocol;
mod provenance;
mod rules;
mod runner;
mod secrets;
mod settings;
mod suite;
mod worker;

pub use mask::Mask;
pub use output::Output;
pub use rules::Rules;
pub use runner::run;
pub use suite::Suite;

/// Compares a value with the golden file at a path, which is relative to the package.
///
/// The value is text (`AsRef<str>`), bytes (`AsRef<[u8]>`), an [`Output`], or anything else that is
/// `Serialize`, which is compared as JSON with sorted keys. A third argument gives [`Rules`].
///
/// ```
/// use std::collections::HashMap;
/// use goldcov::{Mask, Rules, assert_golden};
///
/// let order = HashMap::from([("total", 10), ("id", std::process::id())]);
/// let rules = Rules::new().mask(Mask::json(".id")).require_json(".total", 10);
/// assert_golden!("testdata/docs/order.golden", order, rules);
/// ```
///
/// # Panics
///
/// If the output differs from the golden or breaks a rule, as `assert_eq!` would.
#[macro_export]
macro_rules! assert_golden {
    ($path:expr, $actual:expr $(,)?) => {
        $crate::assert_golden!($path, $actual, $crate::Rules::new())
    };
    ($path:expr, $actual:expr, $rules:expr $(,)?) => {{
        #[allow(unused_imports)]
        use $crate::internal::inline::{ViaBytes as _, ViaJson as _, ViaOutput as _, ViaText as _};
        $crate::internal::inline::assert(
            &::std::path::Path::new(env!("CARGO_MANIFEST_DIR")).join(&$path),
            (&&&&$crate::internal::inline::Actual(&$actual)).goldcov_output(),
            &$rules,
        )
    }};
}

/// What the macro and `cargo-goldcov` share with the harness. Not a stable API.
#[doc(hidden)]
pub mod internal {
    pub use crate::cargo::dep_info::DepInfo;
    pub use crate::diff::{excerpt, nearest, render as diff, tokens, visible};
    pub use crate::files::{
        read_if_present, remove_if_present, shell_word, write_atomically, write_from,
    };
    pub use crate::fixtures::InputGlob;
    pub use crate::line_ends::to_lf;
    pub use crate::mask::unmatched_masks;
    pub use crate::pending::Pending;
    pub use crate::platform::link_folder;
    pub use crate::process::{
        Captured, Finished, Limits, ProcessGroup, capture, describe_status, memory_limiter,
    };
    pub use crate::provenance::{CheckedSources, Provenance};

    pub mod secrets {
        pub use crate::secrets::{REDACTED, any_declared, declare, find, hide, hide_text, is_in};
    }

    pub mod inline {
        pub use crate::inline::*;
    }

    pub mod protocol {
        pub use crate::protocol::*;
    }
}
