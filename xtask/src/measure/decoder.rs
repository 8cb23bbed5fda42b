//! From the counters in a profile to the regions that ran.

use std::ffi::OsString;
use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::ops::Range;
use std::path::Path;
use std::sync::{Arc, Mutex};

use camino::{Utf8Path, Utf8PathBuf};
use rayon::prelude::*;
use rustc_hash::FxHashMap;

use super::formula::Formula;
use super::mapping::{Mappings, Object};
use super::profile::{Counters, Profile, Record, Unreadable, parse_with_library, word};
use super::table::Table;
use crate::run::RegionId;

const BLOCK: usize = 1024;

/// How often each region ran. A region may appear more than once.
pub type Hits = Vec<(RegionId, u64)>;

/// Turns profiles into hits.
pub struct Decoder {
    /// `None` for a function with no region that counts.
    formulas: Vec<Option<Formula>>,
    objects: Vec<Object>,
    /// By a profile's name, length and fingerprint.
    layouts: Mutex<FxHashMap<LayoutKey, Option<Arc<Layout>>>>,
}

type Opened = (File, Arc<Layout>);

type LayoutKey = (OsString, u64, Vec<u8>);

/// Where one binary's profiles keep the counters that matter.
pub struct Layout {
    pub binary: Utf8PathBuf,
    counters: Counters,
    /// The bytes of each function's counters, and the index of its formula. In order.
    functions: Vec<(Range<usize>, usize)>,
}

impl Layout {
    /// Fills `counters` from a profile of this layout.
    pub fn read(&self, profile: &mut File, counters: &mut Vec<u8>) -> io::Result<()> {
        match &self.counters {
            Counters::At(bytes) => {
                counters.resize(bytes.len(), 0);
                profile.seek(SeekFrom::Start(bytes.start as u64))?;
                profile.read_exact(counters)
            }
            Counters::Parsed => {
                let mut bytes = Vec::new();
                profile.rewind()?;
                profile.read_to_end(&mut bytes)?;
                (_, *counters) = parse_with_library(&bytes).ok_or(io::ErrorKind::InvalidData)?;
                Ok(())
            }
        }
    }
}

impl Decoder {
    /// Keeps only what gives the counts of the table's regions.
    pub fn new(mappings: Mappings, table: &Table) -> Self {
        let formula = |function| Formula::new(function, table);
        let formulas = mappings.functions.into_par_iter().map(formula).collect();
        Self { formulas, objects: mappings.objects, layouts: Mutex::default() }
    }

    pub fn is_instrumented(&self, binary: &Utf8Path) -> bool {
        self.objects.iter().any(|object| object.path == binary && !object.names.is_empty())
    }

    /// Opens a profile. Its layout is `None` if no known binary wrote it. Only the first profile of
    /// each binary is read whole, since most of one is the same every time.
    pub fn open(&self, path: &Path) -> io::Result<Result<Option<Opened>, Unreadable>> {
        let (mut file, mut bytes) = (File::open(path)?, Vec::with_capacity(4096));
        file.by_ref().take(4096).read_to_end(&mut bytes)?;
        let key = (
            path.file_name().unwrap_or_default().to_owned(),
            file.metadata()?.len(),
            Profile::fingerprint(&bytes).unwrap_or_default().to_vec(),
        );
        let known = self.layouts.lock().unwrap().get(&key).cloned();
        let layout = match known {
            Some(layout) => layout,
            None => {
                file.read_to_end(&mut bytes)?;
                match Profile::parse(&bytes) {
                    Ok(profile) => self
                        .layouts
                        .lock()
                        .unwrap()
                        .entry(key)
                        .or_insert_with(|| self.layout(&profile))
                        .clone(),
                    Err(reason) => return Ok(Err(reason)),
                }
            }
        };
        Ok(Ok(layout.map(|layout| (file, layout))))
    }

    fn layout(&self, profile: &Profile) -> Option<Arc<Layout>> {
        let fitting = self.objects.iter().filter(|object| {
            profile.records.iter().all(|record| object.names.contains(&record.key.0))
        });
        let object = fitting.min_by_key(|object| object.names.len())?;
        let function = |record: &Record| {
            Some((
                record.counters.clone(),
                *object
                    .functions
                    .get(&record.key)
                    .filter(|&&index| self.formulas[index].is_some())?,
            ))
        };
        let mut functions: Vec<_> = profile.records.iter().filter_map(function).collect();
        functions.sort_unstable_by_key(|(bytes, _)| bytes.start);
        functions.dedup();
        Some(Arc::new(Layout {
            binary: object.path.clone(),
            counters: profile.counters.clone(),
            functions,
        }))
    }

    /// Adds what ran between two states of a profile's counters. With no `before`, all that ran.
    pub fn hits(&self, layout: &Layout, before: Option<&[u8]>, after: &[u8], hits: &mut Hits) {
        let mut values = Vec::new();
        let mut rest = layout.functions.as_slice();
        // Most of a large binary's counters stand still, so they are passed over a block at a time.
        let is_still = |bytes: Range<usize>| match before {
            Some(before) => before[bytes.clone()] == after[bytes],
            None => after[bytes].chunks(BLOCK).all(|chunk| *chunk == [0; BLOCK][..chunk.len()]),
        };
        let next_change = |from: usize| {
            let mut starts = (from..after.len()).step_by(BLOCK);
            starts.find(|&start| !is_still(start..after.len().min(start + BLOCK)))
        };
        while let Some(((bytes, formula), others)) = rest.split_first() {
            rest = others;
            if is_still(bytes.clone()) {
                let Some(change) = next_change(bytes.end) else { break };
                if change > bytes.end {
                    rest = &rest[rest.partition_point(|(bytes, _)| bytes.end <= change)..];
                }
                continue;
            }
            let (old, new) = (before.map(|before| &before[bytes.clone()]), &after[bytes.clone()]);
            let counter = |index: usize| match index * 8 < new.len() {
                true => word(new, index * 8)
                    .wrapping_sub(old.map_or(0, |old| word(old, index * 8)))
                    .cast_signed(),
                false => 0,
            };
            self.formulas[*formula].as_ref().expect("layouts hold no others").evaluate(
                counter,
                &mut values,
                hits,
            );
        }
    }
}

/// Adds `hits` to counts by region.
pub fn add(counts: &mut [u64], hits: &Hits) {
    hits.iter()
        .for_each(|&(id, count)| counts[id as usize] = counts[id as usize].saturating_add(count));
}
