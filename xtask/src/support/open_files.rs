//! The limit on how many files this process may have open.

/// Raises the soft limit, which is as low as 256 or 1,024 by default. If that fails, the call that passes it says so.
pub fn raise_limit() {
    #[cfg(unix)]
    {
        use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
        // macOS may refuse more than its `OPEN_MAX`. Children inherit the limit, and some close every number below it.
        const ENOUGH: u64 = if cfg!(target_os = "macos") { 10_240 } else { 65_536 };
        let limit = getrlimit(Resource::Nofile);
        let wanted = limit.maximum.unwrap_or(ENOUGH).min(ENOUGH);
        if limit.current.is_some_and(|current| current < wanted) {
            let _ = setrlimit(Resource::Nofile, Rlimit { current: Some(wanted), ..limit });
        }
    }
}
