//! What the environment asks of this run.

use std::env;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use crate::protocol;

/// What to do about an output that differs from its golden.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Mode {
    /// Fail, and leave the output beside the golden for review.
    Local,
    /// Fail, and write nothing in the source tree.
    Ci,
    /// Fail, and write or delete nothing at all.
    WriteNothing,
    /// Replace the golden.
    Update,
}

impl Mode {
    pub fn from_env() -> Result<Self, String> {
        let read = |name| env::var_os(name).unwrap_or_default().to_string_lossy().into_owned();
        match Self::parse(&read("UPDATE_GOLDEN"), &read("CI"))? {
            Self::Local | Self::Ci if is_on(protocol::NO_PENDING_VAR) => Ok(Self::WriteNothing),
            mode => Ok(mode),
        }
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

/// Whether one of the tool's switches is set.
pub fn is_on(variable: &str) -> bool {
    env::var_os(variable).is_some_and(|value| value == "1")
}

/// What the tool or nextest calls this run, in all of its test processes.
pub fn run_id() -> Option<String> {
    env::var(protocol::RUN_VAR).or_else(|_| env::var("NEXTEST_RUN_ID")).ok()
}

/// The user's home folder.
// Its answer on Windows was put right in Rust 1.85, and the deprecation lifted in 1.87.
#[allow(deprecated)]
pub fn home() -> Option<PathBuf> {
    env::home_dir()
}

/// The folder of the package under test, in which cargo and nextest start its tests.
pub fn package() -> &'static Path {
    static PACKAGE: LazyLock<PathBuf> = LazyLock::new(|| {
        env::var_os("CARGO_MANIFEST_DIR")
            .map_or_else(|| env::current_dir().unwrap_or_default(), PathBuf::from)
    });
    &PACKAGE
}

/// The root of the package's workspace, which is where cargo keeps the lock file.
pub fn root() -> &'static Path {
    static ROOT: LazyLock<&Path> = LazyLock::new(|| {
        package()
            .ancestors()
            .find(|folder| folder.join("Cargo.lock").is_file())
            .unwrap_or(package())
    });
    &ROOT
}

/// Where the harness keeps what does not belong in the source tree.
pub fn work_folder() -> PathBuf {
    work_folder_of(root())
}

/// The same, for the workspace at `root`.
pub fn work_folder_of(root: &Path) -> PathBuf {
    let target = [protocol::TARGET_DIR_VAR, "CARGO_TARGET_DIR"].iter().find_map(env::var_os);
    root.join(target.unwrap_or("target".into())).join("goldcov")
}

/// Where CI keeps the outputs that differed, for upload.
pub fn failed_folder() -> PathBuf {
    work_folder().join("failed")
}
