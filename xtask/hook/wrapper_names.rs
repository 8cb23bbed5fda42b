//! The names that `rustc_wrapper.rs` and the tool share.

/// Has the value of `LLVM_PROFILE_FILE` in goldcov's own builds. In a test's, that names the test's folder.
pub const BUILD_PROFILE_VAR: &str = "GOLDCOV_BUILD_PROFILE";
/// The store for goldcov's own builds.
pub const OWN_STORE: &str = "macro-profiles";
/// The store for the builds that tests start.
pub const TESTS_STORE: &str = "macro-profiles-of-tests";
