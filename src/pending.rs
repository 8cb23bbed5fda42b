//! Outputs that wait for review.
//!
//! `x.golden.new` holds the output alone. A hidden companion beside it says what the output was
//! made from, so that an outdated one is never accepted, and marks it as goldcov's.

use std::hash::{BuildHasher, RandomState};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::files::{
    digest, move_over, read_if_present, relative_to, remove_if_present, with_suffix,
    write_atomically, write_from,
};
use crate::protocol::{Message, VERSION};
use crate::provenance::{CheckedSources, Provenance};
use crate::settings;

/// How long a record of a test binary's sources is kept. A pending output is outdated without it.
const RECORD_LIFE: Duration = Duration::from_secs(30 * 24 * 3600);

/// A pending output.
pub struct Pending {
    /// The golden that it would replace or create.
    pub golden: PathBuf,
}

/// Paths are relative to the workspace's root where they lie below it.
#[derive(Serialize, Deserialize)]
struct Companion {
    golden_path: PathBuf,
    /// The digest of the golden that the output differed from.
    golden: Option<u64>,
    holds_secret: bool,
    output: u64,
    inputs: Vec<(PathBuf, Option<u64>)>,
    /// The file with the test binary's [`Provenance`], which all of its pending outputs share.
    sources: PathBuf,
}

impl Pending {
    /// The pending output that a file is the hidden companion of, if it is one.
    pub fn marked_by(path: &Path) -> Option<Self> {
        let pending = Self { golden: Self::golden_marked_by(path)? };
        pending.output().is_file().then_some(pending)
    }

    pub(crate) fn golden_marked_by(path: &Path) -> Option<PathBuf> {
        let name = path.file_name()?.to_str()?.strip_prefix('.')?.strip_suffix(".new.origin")?;
        Some(path.with_file_name(name))
    }

    /// The folders outside the workspace at `root` in which its tests have left outputs.
    pub fn outside_folders(root: &Path) -> Vec<PathBuf> {
        let notes = outside_notes(root).read_dir().into_iter().flatten().flatten();
        notes.flat_map(|note| std::fs::read_to_string(note.path())).map(PathBuf::from).collect()
    }

    /// The file that holds the output. Whatever the golden is called, one rule of git's ignores it.
    pub fn output(&self) -> PathBuf {
        let has_suffix = self.golden.extension().is_some_and(|extension| extension == "golden");
        with_suffix(&self.golden, if has_suffix { ".new" } else { ".golden.new" })
    }

    fn companion_path(&self) -> PathBuf {
        let name = self.golden.file_name().unwrap_or_default().to_string_lossy();
        self.golden.with_file_name(format!(".{name}.new.origin"))
    }

    /// `None` if it is damaged, or of another version of the harness.
    fn companion(&self) -> Option<Companion> {
        let message: Message<Companion> =
            serde_json::from_slice(&std::fs::read(self.companion_path()).ok()?).ok()?;
        (message.protocol == VERSION).then_some(message.body)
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
        let (staging, message) =
            (settings::work_folder(), Message { protocol: VERSION, body: companion });
        write_from(&staging, &pending.companion_path(), &serde_json::to_vec(&message)?)?;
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

    /// Makes the output the golden.
    pub fn accept(&self) -> io::Result<()> {
        move_over(&self.output(), &self.golden)?;
        Self::discard(&self.golden)
    }

    /// Whether a test of the workspace at `root` wrote it, and not one of a checkout inside that.
    pub fn belongs_to(&self, root: &Path) -> bool {
        let folder = |golden: &Path| golden.parent()?.canonicalize().ok();
        self.companion().is_none_or(|companion| {
            // A folder that was renamed has left its outputs outdated, but they are still ours to reject.
            let nested_root =
                self.golden.ancestors().nth(companion.golden_path.components().count());
            let is_nested =
                self.golden.ends_with(&companion.golden_path) && nested_root != Some(root);
            !is_nested || folder(&root.join(&companion.golden_path)) == folder(&self.golden)
        })
    }

    /// Whether the golden or the output holds a declared secret, so that no diff may be shown.
    pub fn holds_secret(&self) -> bool {
        self.companion().is_none_or(|companion| companion.holds_secret)
    }

    /// The file that has changed since the output was made, if any has.
    pub fn outdated_by(
        &self,
        root: &Path,
        checked: &mut CheckedSources,
    ) -> io::Result<Option<PathBuf>> {
        let Some(companion) = self.companion() else { return Ok(Some(self.companion_path())) };
        for (path, then) in
            [(self.golden.clone(), companion.golden), (self.output(), Some(companion.output))]
        {
            if read_if_present(&path)?.as_deref().map(digest) != then {
                return Ok(Some(path));
            }
        }
        for (input, then) in companion.inputs {
            if fingerprint(&root.join(&input)) != then {
                return Ok(Some(root.join(input)));
            }
        }
        Ok(checked.first_changed(&root.join(companion.sources), root))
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
    write_atomically(&note, name.as_bytes())
}

fn outside_notes(root: &Path) -> PathBuf {
    // Workspaces may share a target folder.
    let real = root.canonicalize().unwrap_or_else(|_| root.to_owned());
    settings::work_folder_of(root)
        .join(format!("outside/{:016x}", digest(real.as_os_str().as_encoded_bytes())))
}

/// Of a file, or of the names and contents of all files in a folder.
fn fingerprint(path: &Path) -> Option<u64> {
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
