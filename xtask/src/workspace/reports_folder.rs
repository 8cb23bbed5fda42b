//! The reports folder. goldcov replaces only what it wrote there, and all of it or none.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::{self, File};
use std::io::{self, BufWriter, Write};

use anyhow::{Context, Result, bail};
use camino::{Utf8Path, Utf8PathBuf};
use goldcov::tool::{stays_inside, write_atomically};
use rayon::prelude::*;
use xxhash_rust::xxh3::Xxh3;

use super::work_folder::{empty, lock};
use crate::support::exit::tool_failure;
use crate::support::paths::RealPath;

/// All that goldcov writes into the folder, as patterns for git.
pub const OWN_NAMES: [&str; 9] = [
    "coverage.json",
    "lcov.info",
    "cobertura.xml",
    "comment.md",
    "html/",
    "suggestions/",
    "findings/",
    ".goldcov-*",
    ".gitignore",
];
/// Lists the digest and the path of each file that goldcov wrote.
const MANIFEST: &str = ".goldcov-files";
const LOCK: &str = ".goldcov-lock";
const STAGING: &str = ".goldcov-staging";

/// The digests that a file may have. There are two while it is being replaced.
type Manifest = BTreeMap<String, BTreeSet<String>>;

pub struct ReportsFolder {
    pub path: Utf8PathBuf,
    is_default: bool,
    /// The real paths of this run's inputs.
    inputs: Vec<Utf8PathBuf>,
}

/// New reports, which readers do not see until [`commit`](Self::commit).
pub struct Staging<'a> {
    folder: &'a ReportsFolder,
    written: std::sync::Mutex<BTreeMap<String, String>>,
    _lock: File,
}

impl ReportsFolder {
    /// The folder that the user chose or, with none, the usual one below `root`.
    pub fn new(chosen: Option<Utf8PathBuf>, root: &Utf8Path) -> Self {
        Self {
            is_default: chosen.is_none(),
            path: chosen.unwrap_or(root.join("reports")),
            inputs: Vec::new(),
        }
    }

    /// Never replaces or deletes these, though it may have written them.
    pub fn keeping<'a>(self, inputs: impl IntoIterator<Item = &'a Utf8PathBuf>) -> Self {
        Self { inputs: inputs.into_iter().filter_map(|input| input.real().ok()).collect(), ..self }
    }

    /// Makes the folder if there is none, and keeps other runs from writing to it until the file is dropped.
    ///
    /// One that the user did not ask for keeps its reports from git, and so from cargo, which
    /// would otherwise run a build script again after each report and rebuild its package.
    pub fn lock(&self) -> io::Result<File> {
        if self.is_default && !self.path.exists() {
            let rules: String = OWN_NAMES.iter().map(|name| format!("/{name}\n")).collect();
            write_atomically(self.path.join(".gitignore").as_ref(), rules.as_bytes())?;
        }
        fs::create_dir_all(&self.path)?;
        lock(&self.path.join(LOCK))
    }

    /// Fails if writing any of `names` would destroy something.
    pub fn check<'a>(&self, names: impl IntoIterator<Item = &'a str>) -> Result<()> {
        if self.path.exists() && !self.path.is_dir() {
            bail!("{} is not a folder. Choose another with --out", self.path);
        }
        let manifest = self.manifest();
        let names: Vec<_> = names.into_iter().collect();
        let obstacle = names.into_par_iter().find_map_first(|name| {
            let path = self.path.join(name);
            if !self.inputs.is_empty() && path.real().is_ok_and(|real| self.inputs.contains(&real)) {
                Some(format!("{path} is an input of this run, and the report would replace it. Write elsewhere with --out"))
            } else if path.symlink_metadata().is_ok() && !self.is_ours(name, &manifest) {
                Some(format!("{path} was not written by goldcov, or has been edited since. Move it, or write elsewhere with --out"))
            } else {
                None
            }
        });
        obstacle.map_or(Ok(()), |message| bail!(message))
    }

    pub fn stage(&self) -> Result<Staging<'_>> {
        let stage = || {
            let staging =
                Staging { folder: self, written: Default::default(), _lock: self.lock()? };
            empty(&self.path.join(STAGING))?;
            Ok::<_, io::Error>(staging)
        };
        stage().with_context(|| self.failure())
    }

    fn failure(&self) -> crate::support::exit::ToolFailure {
        tool_failure!("cannot write the reports to {} (--out chooses another folder)", self.path)
    }

    fn manifest(&self) -> Manifest {
        let mut manifest = Manifest::new();
        let text = fs::read_to_string(self.path.join(MANIFEST)).unwrap_or_default();
        for (digest, name) in text
            .lines()
            .filter_map(|line| line.split_once(' '))
            .filter(|(_, name)| stays_inside(name))
        {
            manifest.entry(name.to_owned()).or_default().insert(digest.to_owned());
        }
        manifest
    }

    fn is_ours(&self, name: &str, manifest: &Manifest) -> bool {
        let path = self.path.join(name);
        let digest = || {
            let mut hasher = Hashing { out: io::sink(), hasher: Xxh3::new() };
            io::copy(&mut File::open(&path).ok()?, &mut hasher).ok().map(|_| hasher.digest())
        };
        !path.is_symlink()
            && manifest
                .get(name)
                .is_some_and(|digests| digest().is_some_and(|digest| digests.contains(&digest)))
    }

    fn save<'a>(&self, entries: impl Iterator<Item = (&'a String, &'a String)>) -> io::Result<()> {
        let text: String = entries.map(|(name, digest)| format!("{digest} {name}\n")).collect();
        write_atomically(self.path.join(MANIFEST).as_std_path(), text.as_bytes())
    }
}

impl Staging<'_> {
    /// `name` is relative to the folder, with `/`.
    pub fn write(
        &self,
        name: &str,
        content: impl FnOnce(&mut BufWriter<Hashing<File>>) -> io::Result<()>,
    ) -> Result<()> {
        let path = self.folder.path.join(STAGING).join(name);
        let write = || {
            fs::create_dir_all(path.parent().expect("inside the staging folder"))?;
            let mut out = BufWriter::with_capacity(
                1 << 16,
                Hashing { out: File::create(&path)?, hasher: Xxh3::new() },
            );
            content(&mut out)?;
            Ok::<_, io::Error>(out.into_inner()?.digest())
        };
        let digest = write().with_context(|| self.folder.failure())?;
        self.written.lock().unwrap().insert(name.to_owned(), digest);
        Ok(())
    }

    /// Moves the new files into place, and deletes goldcov's earlier ones that have no successor.
    pub fn commit(self) -> Result<()> {
        let (folder, written) = (self.folder, self.written.lock().unwrap());
        let old = self.move_into_place(&written)?;
        let delete_old = || {
            for name in
                old.keys().filter(|name| !written.contains_key(*name) && folder.is_ours(name, &old))
            {
                let path = folder.path.join(name);
                if !path.real().is_ok_and(|real| folder.inputs.contains(&real)) {
                    fs::remove_file(&path)?;
                    // This fails, as it should, while the folder holds anything else.
                    let _ = path.parent().map(fs::remove_dir);
                }
            }
            folder.save(written.iter())
        };
        delete_old().with_context(|| folder.failure())
    }

    /// Moves the new files into place, and keeps all others.
    pub fn amend(self) -> Result<()> {
        self.move_into_place(&self.written.lock().unwrap()).map(drop)
    }

    /// Returns the manifest from before. The saved one has both generations, so both are known as ours even if this
    /// is killed halfway.
    fn move_into_place(&self, written: &BTreeMap<String, String>) -> Result<Manifest> {
        let folder = self.folder;
        folder.check(written.keys().map(String::as_str))?;
        let old = folder.manifest();
        let replace = || {
            let before = old
                .iter()
                .flat_map(|(name, digests)| digests.iter().map(move |digest| (name, digest)));
            folder.save(before.chain(written))?;
            // Deepest first, so that a page is replaced after the files that it loads.
            let (depth, mut names) =
                (|name: &str| name.matches('/').count(), Vec::from_iter(written.keys()));
            names.sort_by_key(|name| std::cmp::Reverse(depth(name)));
            for level in names.chunk_by(|a, b| depth(a) == depth(b)) {
                level.par_iter().try_for_each(|name| {
                    replace_file(&folder.path.join(STAGING).join(name), &folder.path.join(name))
                })?;
            }
            Ok::<_, io::Error>(())
        };
        replace().with_context(|| folder.failure())?;
        Ok(old)
    }
}

fn replace_file(new: &Utf8Path, old: &Utf8Path) -> io::Result<()> {
    // ext4 takes a rename over a file as a request to write the new one to the disk at once. An exchange is as atomic.
    #[cfg(target_os = "linux")]
    {
        use rustix::fs::{CWD, RenameFlags, renameat_with};
        if renameat_with(CWD, new.as_std_path(), CWD, old.as_std_path(), RenameFlags::EXCHANGE)
            .is_ok()
        {
            return fs::remove_file(new);
        }
    }
    fs::create_dir_all(old.parent().expect("inside the folder"))?;
    fs::rename(new, old)
}

impl Drop for Staging<'_> {
    fn drop(&mut self) {
        // The next run clears it otherwise.
        let _ = fs::remove_dir_all(self.folder.path.join(STAGING));
    }
}

/// Passes bytes on, and keeps their digest.
pub struct Hashing<W> {
    out: W,
    hasher: Xxh3,
}

impl<W> Hashing<W> {
    fn digest(&self) -> String {
        format!("{:016x}", self.hasher.digest())
    }
}

impl<W: Write> Write for Hashing<W> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let length = self.out.write(bytes)?;
        self.hasher.update(&bytes[..length]);
        Ok(length)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.out.flush()
    }
}
