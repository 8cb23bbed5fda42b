//! The profiles of programs that a test started with an empty environment.
//!
//! Such a program does not know the test's folder for profiles, so all of them write to one place.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use anyhow::Result;

use crate::collect::llvm::instrument::InstrumentedBuild;
use crate::exec::binary::TestBinary;

pub struct Strays {
    folder: PathBuf,
    /// Those that were there before, and so are not ours.
    known: HashSet<PathBuf>,
}

impl Strays {
    pub fn watch(build: &InstrumentedBuild, binary: &TestBinary) -> Result<Self> {
        let Some(own) = &build.stray_profiles else {
            let mut strays = Self { folder: binary.launch.folder.clone(), known: HashSet::new() };
            strays.known = strays.list().collect();
            return Ok(strays);
        };
        let strays = Self { folder: own.into(), known: HashSet::new() };
        strays.discard()?;
        Ok(strays)
    }

    pub fn any(&self) -> bool {
        self.list().next().is_some()
    }

    /// Moves them among the profiles of the one test that has run since there were none.
    pub fn move_into(&self, folder: &Path) -> Result<()> {
        for path in self.list() {
            // The two may be on different file systems.
            std::fs::copy(&path, folder.join(path.file_name().expect("a listed file")))?;
            std::fs::remove_file(path)?;
        }
        Ok(())
    }

    pub fn discard(&self) -> Result<()> {
        Ok(self.list().try_for_each(std::fs::remove_file)?)
    }

    fn list(&self) -> impl Iterator<Item = PathBuf> {
        let is_profile = |entry: &std::fs::DirEntry| {
            entry
                .file_name()
                .to_str()
                .is_some_and(|name| name.starts_with("default_") && name.ends_with(".profraw"))
        };
        let entries = self.folder.read_dir().into_iter().flatten().flatten();
        entries
            .filter(is_profile)
            .map(|entry| entry.path())
            .filter(|path| !self.known.contains(path))
    }
}
