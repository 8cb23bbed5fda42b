//! Outputs that wait for review.
//!
//! `x.golden.new` holds the output alone. A hidden companion beside it says what the output was
//! made from, so that an outdated one is never accepted, and marks it as goldcov's.

use std::hash::{BuildHasher, RandomState};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;
use std::time::Duration;

use crate::files::{
    GOLDEN_SUFFIX, digest, relative_to, remove_if_present, with_suffix, write_atomically,
    write_from,
};
use crate::protocol::{Companion, Provenance, encode};
use crate::settings;

/// How long a record of a test binary's sources is kept. A pending output is outdated without it.
const RECORD_LIFE: Duration = Duration::from_secs(30 * 24 * 3600);

/// A pending output.
pub struct Pending {
    /// The golden that it would replace or create.
    pub golden: PathBuf,
}

impl Pending {
    /// The golden whose pending output a file is the hidden companion of, going by its name.
    pub(crate) fn golden_marked_by(path: &Path) -> Option<PathBuf> {
        let name = path.file_name()?.to_str()?.strip_prefix('.')?.strip_suffix(".new.origin")?;
        Some(path.with_file_name(name))
    }

    /// The file that holds the output. Whatever the golden is called, one rule of git's ignores it.
    pub fn output(&self) -> PathBuf {
        let has_suffix = self.golden.to_string_lossy().ends_with(GOLDEN_SUFFIX);
        with_suffix(&self.golden, &format!("{}.new", if has_suffix { "" } else { GOLDEN_SUFFIX }))
    }

    pub(crate) fn companion_path(&self) -> PathBuf {
        let name = self.golden.file_name().unwrap_or_default().to_string_lossy();
        self.golden.with_file_name(format!(".{name}.new.origin"))
    }

    pub(crate) fn write(
        golden: &Path,
        current: Option<&[u8]>,
        holds_secret: bool,
        output: &[u8],
        inputs: &[PathBuf],
    ) -> io::Result<PathBuf> {
        let Record { root, path: record } = own_record()?;
        let pending = Self { golden: golden.to_owned() };
        let companion = Companion {
            golden_path: relative_to(golden, root),
            golden: current.map(digest),
            holds_secret,
            output: digest(output),
            inputs: inputs
                .iter()
                .map(|input| (relative_to(input, root), fingerprint(input)))
                .collect(),
            sources: relative_to(record, root),
        };
        let staging = settings::work_folder();
        write_from(&staging, &pending.companion_path(), &encode(companion)?)?;
        write_from(&staging, &pending.output(), output)?;
        note_if_outside(root, golden.parent().unwrap_or(golden))?;
        Ok(pending.output())
    }

    /// Deletes the pending output of `golden`, if it has one.
    pub fn discard(golden: &Path) -> io::Result<()> {
        let pending = Self { golden: golden.to_owned() };
        if pending.companion_path().exists() {
            remove_if_present(&pending.output())?;
            remove_if_present(&pending.companion_path())?;
        }
        Ok(())
    }
}

/// Where this test binary's [`Provenance`] is saved.
struct Record {
    root: PathBuf,
    path: PathBuf,
}

/// It is made on the first failure, and once for all processes of a run that has an id.
fn own_record() -> io::Result<&'static Record> {
    static RECORD: OnceLock<Result<Record, String>> = OnceLock::new();
    let save = || -> io::Result<Record> {
        let (binary, folder) = (std::env::current_exe()?, settings::work_folder().join("sources"));
        let run = settings::run_id().unwrap_or_else(|| RandomState::new().hash_one(0).to_string());
        let path =
            folder.join(format!("{:016x}.json", digest(format!("{run} {binary:?}").as_bytes())));
        if let Some(sources) = Provenance::read(&path) {
            return Ok(Record { root: sources.root, path });
        }
        let sources = Provenance::of(&binary, settings::package());
        sources.save(&path)?;
        for record in folder.read_dir()?.flatten() {
            let age =
                record.metadata().ok().and_then(|about| about.modified().ok()?.elapsed().ok());
            if age > Some(RECORD_LIFE) {
                remove_if_present(&record.path())?;
            }
        }
        Ok(Record { root: sources.root, path })
    };
    let record = RECORD.get_or_init(|| save().map_err(|error| error.to_string()));
    record.as_ref().map_err(|error| io::Error::other(error.as_str()))
}

/// `review` searches only the workspace, so it is told of a folder that a link or `..` leads out to.
fn note_if_outside(root: &Path, folder: &Path) -> io::Result<()> {
    if folder.canonicalize()?.starts_with(root.canonicalize()?) {
        return Ok(());
    }
    let name = relative_to(folder, root).to_string_lossy().into_owned();
    let note = outside_notes(root).join(format!("{:016x}", digest(name.as_bytes())));
    write_atomically(&note, &encode(name)?)
}

/// The folder with a file for each such folder.
pub fn outside_notes(root: &Path) -> PathBuf {
    // Workspaces may share a target folder.
    let real = root.canonicalize().unwrap_or_else(|_| root.to_owned());
    settings::work_folder_of(root)
        .join(format!("outside/{:016x}", digest(real.as_os_str().as_encoded_bytes())))
}

/// Of a file, or of the names and contents of all files in a folder.
pub fn fingerprint(path: &Path) -> Option<u64> {
    let mut parts = Vec::new();
    for entry in walkdir::WalkDir::new(path).follow_links(true).sort_by_file_name() {
        let entry = entry.ok()?;
        parts.extend(entry.file_name().as_encoded_bytes());
        if entry.file_type().is_file() {
            parts.extend(digest(&std::fs::read(entry.path()).ok()?).to_le_bytes());
        }
    }
    Some(digest(&parts))
}
