//! Failing a fixture whose code ends the process.
//!
//! After `process::exit(0)`, cargo would take the whole test binary to have passed. Only unsafe code
//! can hook the exit, but with glibc and on macOS it runs the destructors of the calling thread.
//! `cargo goldcov` also notices an exit elsewhere, by the missing summary of the tests.

use std::cell::RefCell;

use crate::compare::say;

struct RunningTest(RefCell<Option<String>>);

thread_local! {
    static RUNNING: RunningTest = const { RunningTest(RefCell::new(None)) };
}

impl Drop for RunningTest {
    fn drop(&mut self) {
        if let Some(test) = self.0.take() {
            say(&format!("{test} FAILED: it ended the process before its output was compared"));
            // An exit cannot be turned into another.
            std::process::abort();
        }
    }
}

/// Runs `work`, which must not panic. If it ends the process, the process fails.
pub fn guard<T>(test: String, work: impl FnOnce() -> T) -> T {
    let outer = RUNNING.with(|running| running.0.replace(Some(test)));
    let result = work();
    RUNNING.with(|running| running.0.replace(outer));
    result
}
