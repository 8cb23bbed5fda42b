//! goldcov's own folder inside cargo's target folder.

use std::fs::{self, File, TryLockError};

use anyhow::{Context, Result};
use camino::{Utf8Path, Utf8PathBuf};

use super::target_folder;
use crate::support::exit::tool_failure;
use crate::support::ui;

/// A folder that one run at a time may use.
pub struct WorkFolder {
    pub path: Utf8PathBuf,
    scratch: Utf8PathBuf,
    /// Another, whose build has most of the dependencies that this one's needs.
    pub lender: Option<Box<WorkFolder>>,
    lock: File,
}

impl WorkFolder {
    /// Takes the folder `name` in the folder `target`. Waits for other runs, and clears what a killed one left.
    pub fn claim(target: &Utf8Path, name: &str) -> Result<Self> {
        let path = target.join(name);
        Self::lock_and_clear(target, path.clone()).with_context(|| {
            tool_failure!(
                "cannot write to {path}. Set CARGO_TARGET_DIR to a folder that can be written"
            )
        })
    }

    fn lock_and_clear(target: &Utf8Path, path: Utf8PathBuf) -> std::io::Result<Self> {
        if !target.exists() {
            target_folder::create(target)?;
        }
        fs::create_dir_all(&path)?;
        let lock = lock(&path.join("lock"))?;
        let mut scratch = path.join("scratch");
        // LLVM reads a `%` as a pattern.
        if path.as_str().contains('%') {
            scratch = tempfile::tempdir()?.keep().to_string_lossy().into_owned().into();
        }
        let folder = Self { path, scratch, lender: None, lock };
        empty(&folder.scratch())?;
        Ok(folder)
    }

    /// If `lender` has a build, this folder's will start as a copy of that.
    pub fn borrowing_from(mut self, lender: Self) -> Self {
        if lender.build().is_dir() {
            self.lender = Some(Box::new(lender));
        }
        self
    }

    /// Moves its scratch folder, which is still empty.
    pub fn with_scratch_in(mut self, folder: Utf8PathBuf) -> Result<Self> {
        fs::remove_dir(&self.scratch)
            .and_then(|()| empty(&folder))
            .with_context(|| tool_failure!("cannot make the folder {folder}"))?;
        self.scratch = folder;
        Ok(self)
    }

    /// The folder is taken for as long as any process has this open.
    pub fn lock_file(&self) -> &File {
        &self.lock
    }

    /// Cargo's target folder for instrumented builds.
    pub fn build(&self) -> Utf8PathBuf {
        self.path.join("build")
    }

    /// For profiles and other files that last no longer than the run.
    pub fn scratch(&self) -> Utf8PathBuf {
        self.scratch.clone()
    }

    /// A new folder in the scratch folder, which is deleted on drop.
    pub fn temporary(&self) -> Result<tempfile::TempDir> {
        tempfile::tempdir_in(self.scratch())
            .with_context(|| tool_failure!("cannot write to {}", self.scratch()))
    }
}

impl Drop for WorkFolder {
    fn drop(&mut self) {
        // The next run clears it otherwise.
        let _ = fs::remove_dir_all(self.scratch());
    }
}

/// Holds a lock on `path` until the file is dropped or the process dies.
pub fn lock(path: &Utf8Path) -> std::io::Result<File> {
    let file = File::options().create(true).append(true).open(path)?;
    match file.try_lock() {
        Err(TryLockError::WouldBlock) => {
            ui::status(
                "Blocking",
                format_args!("waiting for another goldcov run to release {path}"),
            );
            file.lock()?;
        }
        other => other?,
    }
    Ok(file)
}

/// Makes `path` an empty folder.
pub fn empty(path: &Utf8Path) -> std::io::Result<()> {
    if path.exists() {
        fs::remove_dir_all(path)?;
    }
    fs::create_dir_all(path)
}
