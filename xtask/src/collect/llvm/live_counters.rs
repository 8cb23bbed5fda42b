//! Reading the counters of a running process, which in continuous mode are its profile.

use std::path::{Path, PathBuf};

use anyhow::Result;
use camino::Utf8Path;

use super::decoder::{Decoder, OpenProfile, SNAPSHOT};
use super::profile::profiles_in;
use crate::model::run::{Hits, sum_hits};

/// The profiles in one folder: a worker's own, and those of the programs that it starts.
pub struct LiveCounters<'a> {
    decoder: &'a Decoder,
    folder: PathBuf,
    watched: Vec<Watched>,
}

struct Watched {
    path: PathBuf,
    profile: OpenProfile,
    /// The counters at the last look, and room for the next.
    seen: Vec<u8>,
    fresh: Vec<u8>,
}

impl<'a> LiveCounters<'a> {
    /// The value of `LLVM_PROFILE_FILE` for the processes to watch.
    pub fn pattern(folder: &Path) -> PathBuf {
        folder.join("%m%c.profraw")
    }

    pub fn new(decoder: &'a Decoder, folder: &Path) -> Self {
        Self { decoder, folder: folder.to_owned(), watched: Vec::new() }
    }

    /// Starts to watch the profiles that have appeared. All that is in them counts as new.
    pub fn discover(&mut self) -> Result<()> {
        for path in profiles_in(&self.folder)? {
            if self.watched.iter().all(|watched| watched.path != path)
                && let Ok(profile) = self.decoder.open(&path)?
            {
                self.watched.push(Watched { path, profile, seen: Vec::new(), fresh: Vec::new() });
            }
        }
        Ok(())
    }

    /// Whether the last look found that a process of `binary` had counted anything. If it has run and
    /// they are all zero, it keeps its counters to itself until it exits.
    pub fn has_counts_of(&self, binary: &Utf8Path) -> bool {
        self.watched.iter().any(|watched| {
            watched.profile.binary() == binary && watched.seen.iter().any(|byte| *byte != 0)
        })
    }

    /// What has run since the last call, with each region once and in order.
    pub fn take(&mut self) -> Result<Hits> {
        let mut hits = Hits::new();
        for watched in &mut self.watched {
            watched.profile.read(&mut watched.fresh)?;
            watched.seen.resize(watched.fresh.len(), 0);
            self.decoder.hits(&watched.profile, Some(&watched.seen), &watched.fresh, &mut hits);
            std::mem::swap(&mut watched.seen, &mut watched.fresh);
        }
        hits.retain(|(id, _)| *id != SNAPSHOT);
        Ok(sum_hits(hits))
    }
}
