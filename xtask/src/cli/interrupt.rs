//! Ctrl-C, for the commands that have results to keep.

use std::sync::atomic::{AtomicBool, Ordering};

use crate::support::ui;

/// From now on, the first Ctrl-C only sets the flag. The second ends this process, and so its children.
pub fn catch_ctrl_c() -> &'static AtomicBool {
    static INTERRUPTED: AtomicBool = AtomicBool::new(false);
    let stop = || {
        if INTERRUPTED.swap(true, Ordering::Relaxed) {
            std::process::exit(130);
        }
    };
    match ctrlc::try_set_handler(stop) {
        // A shell starts its background jobs with the signal ignored, and so it stays.
        Ok(()) | Err(ctrlc::Error::MultipleHandlers) => {}
        Err(error) => ui::warn(format_args!("Ctrl-C will not keep what was found: {error}")),
    }
    &INTERRUPTED
}
