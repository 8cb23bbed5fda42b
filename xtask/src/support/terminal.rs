//! Sharing the user's terminal with processes that run in groups of their own.

use std::io;
use std::process::{Child, Command};

use goldcov::tool::ProcessGroup;

/// Lets every process that this one starts write to the terminal and change its settings, as a test
/// can under `cargo test`. The system would stop one that does so from outside the foreground group.
pub fn allow_background_use() {
    // SAFETY: this sets a disposition and no handler, so no code of ours runs on the signal. The
    // standard library has no way to do it, and unlike a handler it is inherited across `exec`.
    #[cfg(unix)]
    #[allow(unsafe_code)]
    unsafe {
        libc::signal(libc::SIGTTOU, libc::SIG_IGN);
    }
}

/// Starts cargo in `group` or, if there is a terminal, in the foreground with this process. Cargo may
/// ask for a password there, and has no time limit that would end the wait. Ctrl-C reaches it directly.
pub fn spawn_cargo(group: &mut ProcessGroup, cargo: &mut Command) -> io::Result<Child> {
    if cfg!(unix) && std::fs::File::open("/dev/tty").is_ok() {
        group.spawn_outside(cargo)
    } else {
        group.spawn(cargo)
    }
}
