//! Keeping the tests that run in a copy of the project away from the user's own files.
//!
//! Where the kernel can, it refuses their writes. Where it cannot, the repository is watched, and its first change
//! ends the command.

#[cfg(all(target_os = "linux", any(target_arch = "x86_64", target_arch = "aarch64")))]
mod attributes;
#[cfg_attr(
    not(all(target_os = "linux", any(target_arch = "x86_64", target_arch = "aarch64"))),
    path = "no_confinement.rs"
)]
mod confinement;
mod tripwire;
mod writable;

use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::Arc;

use anyhow::Result;
use goldcov::tool::Spawner;

use confinement::Confinement;
use tripwire::Tripwire;

/// Unix reads the first of these, and Windows the other two.
const TEMPORARY_FOLDER_VARS: [&str; 3] = ["TMPDIR", "TMP", "TEMP"];

/// Where tests may write, and what they must leave alone.
pub struct Bounds {
    /// The user's files.
    pub protected: Vec<PathBuf>,
    /// Folders among those that goldcov or cargo write to while tests run.
    pub unwatched: Vec<PathBuf>,
    /// goldcov's own folders, and those that the configuration opens.
    pub writable: Vec<PathBuf>,
    /// Where tests make their temporary files.
    pub temporary: PathBuf,
}

pub struct Guard {
    confinement: Option<Arc<Confinement>>,
    /// `None` where the kernel refuses every change.
    tripwire: Option<Tripwire>,
    temporary: PathBuf,
}

impl Guard {
    pub fn new(bounds: Bounds) -> Self {
        forbid_core_dumps();
        let confinement = Confinement::start(writable::paths(&bounds));
        let is_complete = confinement.as_ref().is_some_and(Confinement::covers_attributes);
        let tripwire = if is_complete { None } else { Some(Tripwire::set(&bounds)) };
        Self { confinement: confinement.map(Arc::new), tripwire, temporary: bounds.temporary }
    }

    /// Whether the kernel refuses writes outside the bounds.
    pub fn is_confining(&self) -> bool {
        self.confinement.is_some()
    }

    /// What starts the processes that the kernel is to confine. `None` where it cannot.
    pub fn spawner(&self) -> Option<Spawner> {
        let confinement = Arc::clone(self.confinement.as_ref()?);
        Some(Arc::new(move |command| confinement.spawn(command)))
    }

    /// The id under which a confined process finds this process's open files in `/proc`.
    pub fn id_in_proc(&self) -> Option<u32> {
        self.confinement.as_ref().map(|confinement| confinement.thread_id())
    }

    pub fn temporary_folder(&self) -> &Path {
        &self.temporary
    }

    /// Fails once a file of the user's has changed. Where looking is slow, it does not look each time.
    pub fn check(&self) -> Result<()> {
        self.tripwire.as_ref().map_or(Ok(()), Tripwire::check_if_due)
    }

    /// As [`check`](Self::check), and it always looks.
    pub fn check_now(&self) -> Result<()> {
        self.tripwire.as_ref().map_or(Ok(()), Tripwire::check)
    }
}

pub fn set_temporary_folder(command: &mut Command, folder: &Path) {
    command.envs(TEMPORARY_FOLDER_VARS.map(|variable| (variable, folder)));
}

/// Mutants and trial inputs crash by the hundred. Every later child inherits this.
fn forbid_core_dumps() {
    #[cfg(unix)]
    {
        use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
        let none = Rlimit { current: Some(0), ..getrlimit(Resource::Core) };
        setrlimit(Resource::Core, none).expect("a process may lower its own limit");
    }
}
