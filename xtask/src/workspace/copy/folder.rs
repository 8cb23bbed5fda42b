//! The temporary folder that holds a copy.

use std::fs::{DirBuilder, File};
use std::io;
use std::path::{Component, Path, PathBuf};
use std::process::Child;

use anyhow::{Context, Result};

use super::entry::remove;
use crate::support::digest::digest;
use crate::support::exit::tool_failure;
use crate::support::ui;
use crate::workspace::work_folder::WorkFolder;

/// It lies outside the repository, so that no walk up from it comes to the user's files. Only its owner can enter it,
/// and it is deleted however goldcov ends.
pub struct CopyFolder {
    pub path: PathBuf,
    janitor: Option<Child>,
}

/// Where the copy has each of the user's paths: below a folder that stands for the root of the file system.
#[derive(Clone)]
pub struct Mirror(pub PathBuf);

impl CopyFolder {
    /// The same `top` and `work` get the same path each time, so that cargo can keep what it built.
    pub fn new(top: &Path, work: &WorkFolder) -> Result<Self> {
        let candidates = [std::env::temp_dir(), "/tmp".into(), "/var/tmp".into()];
        let mut real = candidates.iter().flat_map(dunce::canonicalize);
        let parent = real.find(|folder| !folder.starts_with(top)).with_context(|| {
            tool_failure!("there is no temporary folder outside {}. Set TMPDIR", top.display())
        })?;
        let name = digest(format!("{} {}", top.display(), work.path).as_bytes());
        let path = parent.join(format!("goldcov-copy-{name}"));
        Self::create(path.clone(), work.lock_file())
            .with_context(|| tool_failure!("cannot make the folder {}", path.display()))
    }

    fn create(path: PathBuf, lock: &File) -> io::Result<Self> {
        remove(&path)?;
        #[allow(unused_mut)]
        let mut builder = DirBuilder::new();
        #[cfg(unix)]
        std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
        builder.create(&path)?;
        let folder = Self { janitor: start_janitor(&path, lock)?, path };
        std::fs::create_dir(folder.temporary())?;
        Ok(folder)
    }

    pub fn mirror(&self) -> Mirror {
        Mirror(self.path.join("root"))
    }

    /// For the tests' own temporary files.
    pub fn temporary(&self) -> PathBuf {
        self.path.join("tmp")
    }
}

impl Drop for CopyFolder {
    fn drop(&mut self) {
        if let Err(error) = remove(&self.path) {
            ui::warn(format_args!("cannot delete the copy in {}: {error}", self.path.display()));
        }
        if let Some(mut janitor) = self.janitor.take() {
            // It has nothing left to do. An error means that it has gone.
            let _ = janitor.kill().and_then(|()| janitor.wait());
        }
    }
}

impl Mirror {
    /// `real` is absolute.
    pub fn place_of(&self, real: &Path) -> PathBuf {
        let names = real.components().filter(|part| matches!(part, Component::Normal(_)));
        self.0.components().chain(names).collect()
    }
}

/// A shell that deletes the folder once this process has died. It holds `lock` until then, so the next run waits.
#[cfg(unix)]
fn start_janitor(folder: &Path, lock: &File) -> io::Result<Option<Child>> {
    use std::os::unix::process::CommandExt;
    use std::process::{Command, Stdio};
    // The second try is for what a dying test wrote during the first.
    let script =
        r#"trap '' INT TERM HUP; read _; rm -rf "$0" || { chmod -R u+rwx "$0"; rm -rf "$0"; }"#;
    let mut shell = Command::new("/bin/sh");
    shell.args(["-c", script]).arg(folder).current_dir("/").process_group(0);
    shell.stdin(Stdio::piped()).stdout(lock.try_clone()?).stderr(Stdio::null());
    shell.spawn().map(Some)
}

/// Here the next run deletes what a killed one left.
#[cfg(not(unix))]
fn start_janitor(_folder: &Path, _lock: &File) -> io::Result<Option<Child>> {
    Ok(None)
}
