//! What the environment asks of this run.

use std::env;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

/// What to do about an output that differs from its golden.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Mode {
    /// Fail, and leave the output beside the golden for review.
    Local,
    /// Fail, and write nothing in the source tree.
    Ci,
    /// Replace the golden.
    Update,
}

impl Mode {
    pub fn from_env() -> Result<Self, String> {
        let read = |name| env::var_os(name).unwrap_or_default().to_string_lossy().into_owned();
        Self::parse(&read("UPDATE_GOLDEN"), &read("CI"))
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
    root().join(env::var_os("CARGO_TARGET_DIR").unwrap_or("target".into())).join("goldcov")
}

/// Where CI keeps the outputs that differed, for upload.
pub fn failed_folder() -> PathBuf {
    work_folder().join("failed")
}

/// A binary of the package, a path from `folder` or from the package, or else a name to find on PATH.
pub fn program(name: &str, folder: &Path) -> PathBuf {
    if name.contains('/') {
        return Some(folder.join(name))
            .filter(|path| path.exists())
            .unwrap_or_else(|| package().join(name));
    }
    let variables =
        [format!("CARGO_BIN_EXE_{name}"), format!("NEXTEST_BIN_EXE_{}", name.replace('-', "_"))];
    variables.iter().find_map(env::var_os).unwrap_or(name.into()).into()
}
