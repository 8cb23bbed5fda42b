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
mod fixture_test;
mod fixtures;
mod json;
mod layout;
mod line_ends;
#[doc(hidden)]
pub mod macro_support;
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
#[cfg(feature = "tool")]
#[doc(hidden)]
pub mod tool;
mod worker;

pub use mask::Mask;
pub use output::Output;
pub use rules::Rules;
pub use runner::run;
pub use suite::Suite;

/// Compares a value with the golden file at a path, which is relative to the package.
///
/// The value is text (`AsRef<str>`), bytes (`AsRef<[u8]>`), an [`Output`], or anything else that is
/// `Serialize`, which is compared as JSON with sorted keys. A third argument gives [`Rules`]. It is
/// evaluated before the value, so that its secrets are hidden if computing the value panics.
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
        use $crate::macro_support::{ViaBytes as _, ViaJson as _, ViaOutput as _, ViaText as _};
        $crate::macro_support::assert(
            &::std::path::Path::new(env!("CARGO_MANIFEST_DIR")).join(&$path),
            &$rules,
            (&&&&$crate::macro_support::Actual(&$actual)).goldcov_output(),
        )
    }};
}
