//! Catching a panic before it is printed, so that secrets can be taken out of its message.

use std::backtrace::{Backtrace, BacktraceStatus};
use std::borrow::Cow;
use std::cell::RefCell;
use std::panic::{self, AssertUnwindSafe};
use std::sync::Once;

use crate::secrets;

thread_local! {
    /// `Some` while this thread is inside [`catch`].
    static MESSAGE: RefCell<Option<String>> = const { RefCell::new(None) };
}

/// From now on, no panic of this process prints a declared secret.
pub fn hide_secrets() {
    static HOOK: Once = Once::new();
    // The hook cannot be changed during a panic.
    if std::thread::panicking() {
        return;
    }
    HOOK.call_once(|| {
        let usual = panic::take_hook();
        panic::set_hook(Box::new(move |info| {
            if MESSAGE.try_with(|message| message.borrow().is_none()).unwrap_or(true) {
                // Outside `catch`: in a `#[test]`, or on a thread that the code under test started.
                return match secrets::hide_text(&info.to_string()) {
                    Cow::Borrowed(_) => usual(info),
                    Cow::Owned(hidden) => eprintln!("a thread {hidden}"),
                };
            }
            let trace = Some(Backtrace::capture())
                .filter(|trace| trace.status() == BacktraceStatus::Captured);
            MESSAGE.set(Some(trace.map_or(info.to_string(), |trace| format!("{info}\n{trace}"))));
        }));
    });
}

/// Runs `work`. A panic gives `panicked at PLACE:`, its message, and a backtrace if those are on.
pub fn catch<T>(work: impl FnOnce() -> T) -> Result<T, String> {
    hide_secrets();
    let outer = MESSAGE.replace(Some("panicked".to_owned()));
    let result = panic::catch_unwind(AssertUnwindSafe(work));
    let message = MESSAGE.replace(outer);
    result.map_err(|_| message.unwrap_or_default())
}
