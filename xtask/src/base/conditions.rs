//! What a run depended on that its commit does not hold: variables, and the files that git ignores.
//!
//! Only names and one digest are kept, since a variable or an ignored file may hold a secret.

use std::collections::{BTreeMap, BTreeSet};
use std::env;
use std::fs::{self, Metadata};
use std::io::{self, Read};
use std::time::UNIX_EPOCH;

use anyhow::Result;
use camino::{Utf8Path, Utf8PathBuf};
use ignore::WalkBuilder;
use ring::digest::{Context as Hasher, SHA256};

use crate::model::run::{Conditions, Run};
use crate::support::paths::relative_to;
use crate::workspace::git;
use crate::workspace::project::Project;

/// Cargo's profiles can be set through variables with this prefix, and no record of a build names them.
const PROFILE_PREFIX: &str = "CARGO_PROFILE_";

const LOCK_FILE: &str = "Cargo.lock";

/// The ignored files of the repository as they are now, by their paths from the root.
pub struct Surroundings<'a> {
    project: &'a Project,
    ignored: BTreeMap<Utf8PathBuf, Metadata>,
    /// The digest of `Cargo.lock`, if git ignores it. The base is then built with the head's.
    lock_file: Option<String>,
}

impl<'a> Surroundings<'a> {
    /// `outputs` are the folders that goldcov and cargo write to.
    pub fn new(project: &'a Project, outputs: &[Utf8PathBuf]) -> Result<Self> {
        let top = git::top(&project.root);
        let outputs = outputs.to_vec();
        // A folder with that tag holds only what a tool can make again, as every target folder of cargo's does.
        let is_data = move |path: &std::path::Path| {
            !outputs.iter().any(|folder| path.starts_with(folder))
                && !path.join("CACHEDIR.TAG").exists()
        };
        let mut ignored = BTreeMap::new();
        for start in git::all_ignored(&project.root)?.iter().map(|path| top.join(path)) {
            if !is_data(start.as_ref()) {
                continue;
            }
            let is_data = is_data.clone();
            let mut walk = WalkBuilder::new(&start);
            walk.standard_filters(false).filter_entry(move |entry| {
                !entry.file_type().is_some_and(|kind| kind.is_dir()) || is_data(entry.path())
            });
            for entry in walk.build().flatten() {
                let path = Utf8PathBuf::from(&*entry.path().to_string_lossy());
                if let Some(about) = path.metadata().ok().filter(Metadata::is_file) {
                    ignored.insert(relative_to(&project.root, &path), about);
                }
            }
        }
        let lock_file = ignored
            .remove(Utf8Path::new(LOCK_FILE))
            .map(|_| content_of(&project.root.join(LOCK_FILE)));
        Ok(Self { project, ignored, lock_file })
    }

    /// Those of a run that was just measured.
    pub fn conditions_of(&self, run: &Run) -> Conditions {
        let reads = run.reads.as_ref();
        let variables = reads.and_then(|reads| reads.variables.clone());
        let files = reads.filter(|reads| reads.unwatched.is_none()).map(|reads| {
            let is_read =
                |path: &&Utf8PathBuf| reads.opened.contains(*path) || reads.went_into_build(path);
            self.ignored.keys().filter(is_read).cloned().collect()
        });
        let digest = self.digest(variables.as_ref(), files.as_ref());
        Conditions { variables, files, digest, lock_file: self.lock_file.clone() }
    }

    /// Whether a run with these conditions would give the same result now.
    pub fn meet(&self, conditions: &Conditions) -> bool {
        // A job that only merges shards has not had cargo make a lock file.
        let has_same_lock = self.lock_file.is_none() || self.lock_file == conditions.lock_file;
        has_same_lock
            && self.digest(conditions.variables.as_ref(), conditions.files.as_ref())
                == conditions.digest
    }

    fn digest(
        &self,
        variables: Option<&BTreeSet<String>>,
        files: Option<&BTreeSet<Utf8PathBuf>>,
    ) -> String {
        let mut hasher = Hasher::new(&SHA256);
        let mut add = |field: &[u8]| {
            hasher.update(&(field.len() as u64).to_le_bytes());
            hasher.update(field);
        };
        for (name, value) in BTreeMap::from_iter(env::vars_os()) {
            let text = name.to_string_lossy();
            if variables.is_none_or(|names| names.contains(&*text))
                || text.starts_with(PROFILE_PREFIX)
            {
                add(name.as_encoded_bytes());
                add(value.as_encoded_bytes());
            }
        }
        // A test that only lists a folder, or asks whether a file is there, opens nothing. So every name counts.
        for (path, about) in &self.ignored {
            add(path.as_str().as_bytes());
            add(self.state_of(path, about, files).as_bytes());
        }
        hasher.finish().as_ref().iter().map(|byte| format!("{byte:02x}")).collect()
    }

    /// `read` has the files that the run read, where that is known.
    fn state_of(
        &self,
        path: &Utf8Path,
        about: &Metadata,
        read: Option<&BTreeSet<Utf8PathBuf>>,
    ) -> String {
        if read.is_some_and(|read| read.contains(path)) {
            return content_of(&self.project.root.join(path));
        }
        // Reading all of them could take longer than measuring the base.
        let modified = about.modified().ok().and_then(|time| time.duration_since(UNIX_EPOCH).ok());
        match read {
            Some(_) => about.len().to_string(),
            None => format!("{} {modified:?}", about.len()),
        }
    }
}

/// A digest of the file, which may be too large to hold, or why it cannot be read.
fn content_of(path: &Utf8Path) -> String {
    let digest = || -> io::Result<u128> {
        let mut file = fs::File::open(path)?;
        let mut hasher = xxhash_rust::xxh3::Xxh3::new();
        let mut buffer = vec![0; 1 << 16];
        loop {
            match file.read(&mut buffer)? {
                0 => return Ok(hasher.digest128()),
                length => hasher.update(&buffer[..length]),
            }
        }
    };
    digest().map_or_else(|error| error.to_string(), |digest| format!("{digest:x}"))
}
