//! What the tool asks of this process.
//!
//! `GOLDCOV_DRIVER` names a scratch folder. Its file `plan` is pairs of a key and a real, absolute path,
//! each ended by a zero byte.

use std::cell::Cell;
use std::collections::{HashMap, HashSet};
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

#[derive(Default)]
pub struct Plan {
    pub scratch: PathBuf,
    /// What the test may write as it likes, besides that.
    pub free: Vec<PathBuf>,
    pub hosts: Vec<Host>,
    /// The inputs and goldens of all the fixtures that the test can see.
    pub fixture_files: HashSet<PathBuf>,
    /// For a folder, another that has the entries that the test is to see in it.
    pub listings: HashMap<PathBuf, PathBuf>,
}

/// A fixture whose place trial inputs take.
pub struct Host {
    pub input: PathBuf,
    pub goldens: Vec<PathBuf>,
    /// Its input, or the folder that it has to itself.
    pub entry: PathBuf,
}

/// Calls `work`, during which files are as they really are. `None` if it is already under way on this
/// thread, or if this process is not the test, but a program around it or below it.
pub fn with_plan<T>(work: impl FnOnce(&'static Plan) -> T) -> Option<T> {
    static PLAN: OnceLock<Option<Plan>> = OnceLock::new();
    thread_local!(static IS_WORKING: Cell<bool> = const { Cell::new(false) });
    if IS_WORKING.replace(true) {
        return None;
    }
    let result = PLAN.get_or_init(Plan::read).as_ref().map(work);
    IS_WORKING.set(false);
    result
}

impl Plan {
    fn read() -> Option<Self> {
        let scratch = PathBuf::from(std::env::var_os("GOLDCOV_DRIVER")?);
        let bytes = std::fs::read(scratch.join("plan")).ok()?;
        let mut plan = Self { scratch, ..Self::default() };
        let mut words = bytes.split(|&byte| byte == 0);
        while let (Some(key), Some(path)) = (words.next(), words.next()) {
            let path = PathBuf::from(OsStr::from_bytes(path));
            match key {
                b"binary" if path != std::env::current_exe().ok()? => return None,
                b"host" => {
                    plan.hosts.push(Host { entry: path.clone(), input: path, goldens: Vec::new() })
                }
                b"free" => plan.free.push(path),
                b"entry" => plan.hosts.last_mut()?.entry = path,
                b"golden" => plan.hosts.last_mut()?.goldens.push(path),
                b"fixture" => drop(plan.fixture_files.insert(path)),
                b"listing" => {
                    let entries = plan.scratch.join(format!("listing-{}", plan.listings.len()));
                    plan.listings.insert(path, entries);
                }
                _ => {}
            }
        }
        Some(plan)
    }

    /// Where the test's own version of `path` is kept. `None` where it may write as it likes.
    pub fn in_overlay(&self, path: &Path) -> Option<PathBuf> {
        let is_free = path.starts_with(&self.scratch)
            || self.free.iter().any(|free| free == path)
            || path.starts_with("/proc")
            || path.starts_with("/dev") && !path.starts_with("/dev/shm");
        if is_free {
            return None;
        }
        Some(self.scratch.join("overlay").join(path.strip_prefix("/").ok()?))
    }

    /// Tells the tool something by adding a line to one of the scratch folder's files.
    pub fn log(&self, file: &str, line: &Path) {
        use std::io::Write;
        let file = std::fs::File::options().create(true).append(true).open(self.scratch.join(file));
        let line = [line.as_os_str().as_bytes(), b"\n"].concat();
        let _ = file.and_then(|mut file| file.write_all(&line));
    }
}

impl Host {
    pub fn has(&self, path: &Path) -> bool {
        self.input == path || self.goldens.iter().any(|golden| golden == path)
    }

    /// Whether `path` may be a golden of it. insta names those by all the inputs that it sees.
    pub fn may_have_golden(&self, path: &Path) -> bool {
        self.goldens.iter().any(|golden| golden.extension() == path.extension())
    }
}
