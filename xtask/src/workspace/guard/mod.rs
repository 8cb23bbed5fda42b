//! Keeping the tests and builds that run in a copy of the project away from the user's own files.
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
pub const TEMPORARY_FOLDER_VARS: [&str; 3] = ["TMPDIR", "TMP", "TEMP"];

/// Where tests and builds may write, and what they must leave alone.
pub struct Bounds {
    /// The user's files.
    pub protected: Vec<PathBuf>,
    /// Folders among those that goldcov or cargo write to while tests run.
    pub unwatched: Vec<PathBuf>,
    /// goldcov's own folders, and those that the configuration opens.
    pub writable: Vec<PathBuf>,
    /// Where cargo, rustup and build scripts keep what they download. Only builds may write there.
    pub caches: Vec<PathBuf>,
}

pub struct Guard {
    /// Each is `None` where the kernel cannot confine.
    tests: Option<Arc<Confinement>>,
    builds: Option<Arc<Confinement>>,
    /// `None` where the kernel refuses every change.
    tripwire: Option<Tripwire>,
    protected: Vec<PathBuf>,
    unwatched: Vec<PathBuf>,
}

impl Guard {
    pub fn new(bounds: Bounds) -> Self {
        forbid_core_dumps();
        let mut writable = writable::for_tests(&bounds);
        let tests = Confinement::start(writable.clone()).map(Arc::new);
        writable.extend(writable::caches(&bounds));
        let builds = Confinement::start(writable).map(Arc::new);
        let is_complete = |each: &Option<Arc<Confinement>>| {
            each.as_ref().is_some_and(|each| each.covers_attributes())
        };
        let needs_tripwire = !is_complete(&tests) || !is_complete(&builds);
        let tripwire = needs_tripwire.then(|| Tripwire::set(&bounds));
        Self { tests, builds, tripwire, protected: bounds.protected, unwatched: bounds.unwatched }
    }

    /// Whether it is one of the user's own files, of which the copy has another.
    pub fn protects(&self, path: &Path) -> bool {
        let is_below = |folders: &[PathBuf]| folders.iter().any(|folder| path.starts_with(folder));
        is_below(&self.protected) && !is_below(&self.unwatched)
    }

    /// Whether the kernel refuses writes outside the bounds.
    pub fn is_confining(&self) -> bool {
        self.tests.is_some()
    }

    /// What starts the tests that the kernel is to confine. `None` where it cannot.
    pub fn spawner_of_tests(&self) -> Option<Spawner> {
        self.tests.clone().map(spawner)
    }

    pub fn spawner_of_builds(&self) -> Option<Spawner> {
        self.builds.clone().map(spawner)
    }

    /// The id under which a confined test finds this process's open files in `/proc`.
    pub fn id_in_proc(&self) -> Option<u32> {
        self.tests.as_ref().map(|confinement| confinement.thread_id())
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

fn spawner(confinement: Arc<Confinement>) -> Spawner {
    Arc::new(move |command| confinement.spawn(command))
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
