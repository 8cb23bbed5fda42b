//! Reading the profiles of what a test has built itself, as trybuild builds a proc macro.
//!
//! A test's cargo writes below goldcov's build folder, and instruments the workspace's crates too. But with other
//! flags or features their functions get other symbols, so only the file that wrote a profile can explain it.

use std::collections::HashSet;
use std::fs::Metadata;
use std::io;
use std::path::Path;
use std::sync::Mutex;
use std::time::SystemTime;

use camino::{Utf8Path, Utf8PathBuf};

use crate::collect::llvm::decoder::Decoder;
use crate::collect::llvm::instrument::InstrumentedBuild;
use crate::collect::llvm::mapping::Mappings;
use crate::collect::region_table::RegionTable;
use crate::model::run::Hits;

pub struct NestedBuilds<'a> {
    build: &'a InstrumentedBuild,
    table: &'a RegionTable,
    found: Mutex<Found>,
}

#[derive(Default)]
struct Found {
    /// The files that have been looked at, usable or not.
    seen: HashSet<Binary>,
    decoders: Vec<Decoder>,
}

/// A program or a dynamic library. Newer ones sort last.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
struct Binary {
    modified: SystemTime,
    path: Utf8PathBuf,
}

impl<'a> NestedBuilds<'a> {
    pub fn new(build: &'a InstrumentedBuild, table: &'a RegionTable) -> Self {
        Self { build, table, found: Mutex::default() }
    }

    /// What `profile` shows of the table's regions. `None` if nothing in the build folder wrote it.
    pub fn hits(&self, profile: &Path) -> io::Result<Option<Hits>> {
        let mut found = self.found.lock().unwrap();
        for decoder in &found.decoders {
            if let Some(hits) = decoder.hits_in_file(profile)? {
                return Ok(Some(hits));
            }
        }
        // The newest first, since the test has probably just built it.
        for binary in binaries_below(&self.build.folder).into_iter().rev() {
            if found.seen.insert(binary.clone())
                && let Some(decoder) = self.decoder_of(&binary)
            {
                let hits = decoder.hits_in_file(profile)?;
                found.decoders.push(decoder);
                if hits.is_some() {
                    return Ok(hits);
                }
            }
        }
        Ok(None)
    }

    /// `None` if it has no mapping, or if a source has changed since it was built, so that its regions have moved.
    fn decoder_of(&self, binary: &Binary) -> Option<Decoder> {
        let mappings = Mappings::read(&[&binary.path], &self.build.source_names).ok()?;
        let files: HashSet<&str> = mappings.spans().flatten().map(|(file, _)| &**file).collect();
        let is_newer = |file: &&str| {
            let modified = Path::new(file).metadata().and_then(|about| about.modified());
            modified.is_ok_and(|modified| modified > binary.modified)
        };
        if files.is_empty() || files.iter().any(is_newer) {
            return None;
        }
        Some(Decoder::new(mappings, |file, span| self.table.id(file, span)))
    }
}

/// In order.
fn binaries_below(folder: &Utf8Path) -> Vec<Binary> {
    let mut binaries = Vec::new();
    for entry in ignore::WalkBuilder::new(folder).standard_filters(false).build().flatten() {
        if let Some(path) = Utf8Path::from_path(entry.path())
            && let Ok(about) = entry.metadata()
            && is_binary(path, &about)
            && let Ok(modified) = about.modified()
        {
            binaries.push(Binary { modified, path: path.to_owned() });
        }
    }
    binaries.sort();
    binaries
}

fn is_binary(path: &Utf8Path, about: &Metadata) -> bool {
    use std::env::consts::{DLL_EXTENSION, EXE_EXTENSION};
    about.is_file()
        && [DLL_EXTENSION, EXE_EXTENSION].contains(&path.extension().unwrap_or_default())
}
