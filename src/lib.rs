//! Golden tests that are safe by default.

mod compare;
mod diff;
mod files;
mod fixtures;
mod output;
mod process;
mod protocol;
mod runner;
mod settings;
mod suite;

pub use output::Output;
pub use runner::run;
pub use suite::Suite;

/// Compares `actual` with the golden file at `path`, which is relative to the package.
#[macro_export]
macro_rules! assert_golden {
    ($path:expr, $actual:expr $(,)?) => {
        $crate::internal::assert(
            env!("CARGO_MANIFEST_DIR").as_ref(),
            ::std::convert::AsRef::as_ref(&$path),
            $crate::Output::from($actual),
        )
    };
}

/// What the macro and `cargo-goldcov` share with the harness. Not a stable API.
#[doc(hidden)]
pub mod internal {
    pub use crate::diff::{tokens, visible};
    pub use crate::files::{read_if_present, write_atomically};
    pub use crate::process::{Captured, Finished, Limits, ProcessGroup};

    pub mod protocol {
        pub use crate::protocol::*;
    }

    #[track_caller]
    pub fn assert(package: &std::path::Path, path: &std::path::Path, output: crate::Output) {
        let caller = std::panic::Location::caller();
        let test = format!(
            "{} ({}:{})",
            std::thread::current().name().unwrap_or("test"),
            caller.file(),
            caller.line()
        );
        let subject = crate::compare::Subject {
            test: &test,
            golden: &package.join(path),
            input: None,
            suite: None,
        };
        if let Err(message) = crate::compare::check(&subject, &output) {
            panic!("{message}");
        }
    }
}
