//! A guarded, throw-away copy of the user's repository.
//!
//! Every run that the user's own `cargo test` would not make happens in one: with a mutant, with a trial input, with
//! updates on, or at another commit.

mod contents;
mod entry;
mod files;
mod folder;
mod git_folder;
mod plan;
mod surroundings;
mod times;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};
use std::time::SystemTime;

use anyhow::{Context, Result};
use camino::{Utf8Path, Utf8PathBuf};
use cargo_metadata::Metadata;
use goldcov::tool::{Provenance, write_atomically};

use super::guard::{Guard, TEMPORARY_FOLDER_VARS};
use super::project::Project;
use super::work_folder::WorkFolder;
use crate::support::exit::{ToolFailure, tool_failure};
use crate::support::ui;
use crate::support::units::name_some;
use entry::{Content, Entry};
use files::Files;
pub use files::{Differences, files_left_in};
use folder::{CopyFolder, Mirror};
pub use plan::Original;
use times::Times;

const LOCK_FILE: &str = "Cargo.lock";

/// The fields are in the order in which they must go: the work folder's lock last.
pub struct ProjectCopy {
    /// The project as it lies in the copy, with the guard for its tests.
    pub project: Project,
    pub metadata: Metadata,
    /// What a reader should know of how the copy differs.
    pub notes: Vec<String>,
    real_root: Utf8PathBuf,
    /// The user's lock file, as it was copied.
    real_lock_file: Option<Vec<u8>>,
    mirror: Mirror,
    files: Mutex<Files>,
    times: Mutex<Times>,
    folder: CopyFolder,
    /// For building the copy as it is.
    pub work: WorkFolder,
}

impl ProjectCopy {
    pub fn new(original: &Original, work: WorkFolder) -> Result<Self> {
        let folder = CopyFolder::new(original.top().as_ref(), &work)?;
        let mirror = folder.mirror();
        let mut contents = original.contents(&folder)?;
        let root = &original.project.root;

        let mut env = surroundings::environment(&contents, &mirror);
        env.extend(
            TEMPORARY_FOLDER_VARS.map(|name| (name.into(), Some(folder.temporary().into()))),
        );
        let bounds = original.bounds(&contents, &folder)?;
        let notes = Vec::from_iter(note_on_left_out(original.project, &contents.left_out));

        let failure = || tool_failure!("cannot copy the project to {}", folder.path.display());
        let mut times = Times::load(work.path.join("times.json"));
        give_times(&mut contents.entries, &mut times, original);
        times.save().with_context(failure)?;
        let placed =
            contents.entries.into_iter().map(|(real, entry)| (mirror.place_of(&real), entry));
        let files = Files::write(&mirror.0, placed.collect()).with_context(failure)?;

        let mut project = original.project.moved_to(mirror.place_of(root.as_ref()).try_into()?);
        project.env = env;
        original.start_compiler_cache();
        project.guard = Some(Arc::new(Guard::new(bounds)));
        let mut metadata = project.metadata()?;
        metadata.target_directory.clone_from(&original.metadata.target_directory);
        notes.iter().for_each(ui::warn);
        Ok(Self {
            project,
            metadata,
            notes,
            real_root: root.clone(),
            real_lock_file: std::fs::read(root.join(LOCK_FILE)).ok(),
            mirror,
            files: Mutex::new(files),
            times: Mutex::new(times),
            work: work.with_scratch_in(folder.path.join("scratch").try_into()?)?,
            folder,
        })
    }

    /// The work folder for building the copy with its edits.
    pub fn work_folder_for_edits(&self) -> Result<WorkFolder> {
        let scratch = self.folder.path.join("scratch-for-edits");
        WorkFolder::claim(&self.metadata.target_directory, "goldcov/verify")?
            .with_scratch_in(scratch.try_into()?)
    }

    /// Where the copy has a path of the user's. `None` if it lacks it.
    pub fn place_of(&self, real: &Path) -> Option<PathBuf> {
        let place = self.mirror.place_of(&dunce::canonicalize(real).ok()?);
        place.exists().then_some(place)
    }

    /// What a binary that was built here was built from, and the files that it has `read`, as the user has them.
    pub fn provenance(&self, binary: &Utf8Path, package: &Utf8Path, read: &[&Path]) -> Provenance {
        let files = self.files.lock().unwrap();
        // The user gets the lock file.
        let is_own = |place: &Path| {
            let content = files.entry(place).map(|entry| &entry.content);
            matches!(content, Some(Content::Bytes(_))) && !place.ends_with(LOCK_FILE)
        };
        Provenance::of(binary.as_ref(), package.as_ref())
            .with_files(read)
            .of_original(|place| self.original_of(place), is_own)
    }

    /// The user's path for one of the copy. Any other stays as it is.
    fn original_of(&self, place: &Path) -> PathBuf {
        let file_system_root = self.real_root.ancestors().last().expect("a path has itself");
        let below = place.strip_prefix(&self.mirror.0);
        below.map_or(place.to_owned(), |below| file_system_root.as_std_path().join(below))
    }

    /// Gives the files that are named, from the root on, these texts. All the others have their own again.
    pub fn edit(&self, texts: BTreeMap<&Utf8Path, String>) -> Result<()> {
        let mut files = self.files.lock().unwrap();
        let mut times = self.times.lock().unwrap();
        let mut edited = BTreeMap::new();
        for (path, text) in texts {
            // A dependency beside the repository is not in the copy, and stays as it is.
            if let Some(place) = self.place_of(self.real_root.join(path).as_ref()) {
                edited.insert(place, text.into_bytes());
            }
        }
        // What an earlier build had with another text must be built again with its own.
        for place in times.edited.paths() {
            if let Some(own) = files.entry(place).filter(|_| !edited.contains_key(place)) {
                edited.extend(own.read().map(|bytes| (place.to_owned(), bytes)));
            }
        }
        let mut entries = Vec::new();
        for (place, bytes) in edited {
            let mut entry =
                Entry { modified: SystemTime::now(), ..Entry::new(Content::Bytes(bytes)) };
            times.edited.stamp(&place, &mut entry);
            entries.push((place, entry));
        }
        times.save().and_then(|()| files.replace(entries)).with_context(|| self.failure())
    }

    /// Takes what a build has written, such as generated code, for part of the clean copy.
    pub fn adopt_build(&self) -> Result<()> {
        self.guard().check_now()?;
        let changed = self.files.lock().unwrap().adopt().with_context(|| self.failure())?;
        if changed.iter().any(|path| !path.ends_with(LOCK_FILE)) {
            let mut times = self.times.lock().unwrap();
            times.builds_write = true;
            times.save().with_context(|| self.failure())?;
        }
        Ok(())
    }

    /// Empties a folder in which tests keep files, such as `CARGO_TARGET_TMPDIR`, and restores it with the copy.
    pub fn keep_empty(&self, folder: &Path) -> Result<()> {
        self.files.lock().unwrap().keep_empty(folder).with_context(|| self.failure())
    }

    /// Makes [`restore`](Self::restore) remove what tests add to these folders of the build, such as `OUT_DIR`.
    pub fn keep_as_they_are(&self, folders: &[PathBuf]) {
        self.files.lock().unwrap().keep_as_they_are(folders);
    }

    /// Whether anything has been written since the copy was last clean, even a file that is gone again.
    pub fn is_disturbed(&self) -> bool {
        self.files.lock().unwrap().is_disturbed()
    }

    /// The files whose content is not that of the clean copy.
    pub fn differences(&self) -> Differences {
        self.files.lock().unwrap().differences()
    }

    /// Whether the clean copy has a file at `place`.
    pub fn has_file(&self, place: &Path) -> bool {
        self.files.lock().unwrap().entry(place).is_some_and(|entry| !entry.is_folder())
    }

    /// Makes the copy clean again. No test may be running.
    pub fn restore(&self) -> Result<()> {
        self.files.lock().unwrap().restore().with_context(|| self.failure())
    }

    /// Fails if a file of the user's has changed. Otherwise it gives the user the lock file that cargo has made or
    /// updated here, as `cargo test` would have, so that what was built in the copy is what they would build.
    pub fn finish(&self) -> Result<()> {
        self.guard().check_now()?;
        let real = self.real_root.join(LOCK_FILE);
        let built = self.project.root.join(LOCK_FILE);
        let built = self.files.lock().unwrap().entry(built.as_ref()).and_then(Entry::read);
        if let Some(built) = built
            && self.real_lock_file.as_ref() != Some(&built)
            && self.real_lock_file == std::fs::read(&real).ok()
        {
            write_atomically(real.as_ref(), &built)
                .with_context(|| tool_failure!("cannot write {real}"))?;
        }
        Ok(())
    }

    pub fn guard(&self) -> &Guard {
        self.project.guard.as_ref().expect("a copy has one")
    }

    /// What to tell the user whose build or tests fail here.
    pub fn advice_on_failures(&self) -> String {
        let mut advice = "If that works in your own tree: it ran in a copy of the repository, which has an empty \
            target folder and lacks most of what lies around the repository".to_owned();
        if self.guard().is_confining() {
            advice += ". Writes outside the copy are refused, unless `writable` in goldcov.toml names the folder";
        }
        advice
    }

    fn failure(&self) -> ToolFailure {
        tool_failure!("cannot bring the copy in {} up to date", self.project.root)
    }
}

fn give_times(entries: &mut contents::Entries, times: &mut Times, original: &Original) {
    times.copied.retain(|path| entries.contains_key(path));
    for (path, entry) in entries.iter_mut() {
        times.copied.stamp(path, entry);
    }
    if times.builds_write {
        let targets = original.metadata.packages.iter().flat_map(|package| &package.targets);
        for script in targets.filter(|target| target.is_custom_build()) {
            if let Some(entry) = entries.get_mut(script.src_path.as_std_path()) {
                entry.modified = SystemTime::now();
            }
        }
    }
}

fn note_on_left_out(project: &Project, left_out: &[PathBuf]) -> Option<String> {
    let names: Vec<_> = left_out.iter().map(|path| project.shown(path).into_string()).collect();
    (!names.is_empty()).then(|| {
        format!(
            "The tests ran without {}: of what git does not track, at most 2 GiB in 50,000 files is copied for them.",
            name_some(&names)
        )
    })
}
