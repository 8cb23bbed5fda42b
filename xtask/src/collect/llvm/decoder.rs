//! From the counters in a profile to the regions that ran.

use std::cmp::Reverse;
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
use super::profile::{Counters, Profile, Unreadable, parse_with_library, word};
use crate::model::run::{Hits, RegionId};
use crate::model::span::Span;

/// Counters that stand still are passed over this many bytes at a time.
const BLOCK: usize = 1024;

/// Among hits, stands for all the regions of test code that assert a snapshot.
pub const SNAPSHOT: RegionId = RegionId::MAX;

/// Turns profiles into hits.
pub struct Decoder {
    /// `None` for a function with no region that counts.
    formulas: Vec<Option<Formula>>,
    objects: Vec<Object>,
    /// By a profile's name, length and fingerprint.
    layouts: Mutex<FxHashMap<LayoutKey, Option<Arc<CounterLayout>>>>,
}

pub struct OpenProfile {
    content: Content,
    layout: Arc<CounterLayout>,
}

enum Content {
    Profile(File),
    /// The byte and the value of each counter that is not zero, and the bytes of all.
    Counters(Vec<(usize, u64)>, usize),
}

type LayoutKey = (OsString, u64, Vec<u8>);

/// Where one binary's profiles keep the counters that matter.
pub struct CounterLayout {
    binary: Utf8PathBuf,
    counters: Counters,
    /// The bytes of each function's counters, and the index of its formula. In order.
    functions: Vec<(Range<usize>, usize)>,
}

impl OpenProfile {
    /// The one that wrote it.
    pub fn binary(&self) -> &Utf8Path {
        &self.layout.binary
    }

    /// Whether [`read`](Self::read) gives the counters in the order that the process has them in.
    pub fn has_counters_as_in_memory(&self) -> bool {
        self.layout.counters != Counters::Parsed
    }

    /// Fills `counters` with what the file holds now.
    pub fn read(&mut self, counters: &mut Vec<u8>) -> io::Result<()> {
        match (&mut self.content, &self.layout.counters) {
            (Content::Counters(values, length), _) => {
                counters.clear();
                counters.resize(*length, 0);
                for &(at, value) in &*values {
                    counters[at..at + 8].copy_from_slice(&value.to_le_bytes());
                }
            }
            (Content::Profile(file), Counters::At(bytes)) => {
                counters.resize(bytes.len(), 0);
                file.seek(SeekFrom::Start(bytes.start as u64))?;
                file.read_exact(counters)?;
            }
            (Content::Profile(file), Counters::Parsed) => {
                let mut bytes = Vec::new();
                file.rewind()?;
                file.read_to_end(&mut bytes)?;
                (_, *counters) = parse_with_library(&bytes).ok_or(io::ErrorKind::InvalidData)?;
            }
        }
        Ok(())
    }
}

impl Decoder {
    /// Keeps only what gives the counts of the regions that have an id.
    pub fn new(mappings: Mappings, id_of: impl Fn(&str, Span) -> Option<RegionId> + Sync) -> Self {
        let formulas = mappings
            .functions
            .into_par_iter()
            .map(|function| Formula::new(function, &id_of))
            .collect();
        Self { formulas, objects: mappings.objects, layouts: Mutex::default() }
    }

    pub fn is_instrumented(&self, binary: &Utf8Path) -> bool {
        self.objects.iter().any(|object| object.path == binary && !object.names.is_empty())
    }

    /// Only the first profile of each binary is read whole, since most of one is the same every time.
    pub fn open(&self, path: &Path) -> io::Result<Result<OpenProfile, Unreadable>> {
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
                let layout = match Profile::parse(&bytes) {
                    Ok(profile) => self.layout(&profile),
                    Err(reason) => return Ok(Err(reason)),
                };
                self.layouts.lock().unwrap().insert(key, layout.clone());
                layout
            }
        };
        Ok(layout
            .map(|layout| OpenProfile { content: Content::Profile(file), layout })
            .ok_or(Unreadable::Foreign))
    }

    /// All that ran, by the profile at `path`. `None` if that cannot be read with these binaries.
    pub fn hits_in_file(&self, path: &Path) -> io::Result<Option<Hits>> {
        let Ok(mut profile) = self.open(path)? else { return Ok(None) };
        let mut counters = Vec::new();
        profile.read(&mut counters)?;
        let mut hits = Hits::new();
        self.hits(&profile, None, &counters, &mut hits);
        Ok(Some(hits))
    }

    /// That of the profiles of `binary`, if one has been opened and has its counters as in memory.
    pub fn layout_of(&self, binary: &Utf8Path) -> Option<Arc<CounterLayout>> {
        let layouts = self.layouts.lock().unwrap();
        layouts
            .values()
            .flatten()
            .find(|layout| layout.binary == binary && layout.counters != Counters::Parsed)
            .cloned()
    }

    /// The file has two words for each counter that is not zero, its index and its value, and then the number of all
    /// counters. `None` if it is damaged.
    pub fn open_counters(&self, binary: &Utf8Path, path: &Path) -> io::Result<Option<OpenProfile>> {
        let bytes = std::fs::read(path)?;
        let Some(layout) = self.layout_of(binary) else { return Ok(None) };
        let Counters::At(all) = &layout.counters else { return Ok(None) };
        let (length, pairs) = (all.len(), bytes.chunks_exact(16));
        if pairs.remainder() != (length as u64 / 8).to_le_bytes() {
            return Ok(None);
        }
        let values: Vec<_> =
            pairs.map(|pair| ((word(pair, 0) as usize).saturating_mul(8), word(pair, 8))).collect();
        if values.iter().any(|&(at, _)| at >= length) {
            return Ok(None);
        }
        Ok(Some(OpenProfile { content: Content::Counters(values, length), layout }))
    }

    /// `None` if no known binary wrote the profile.
    fn layout(&self, profile: &Profile) -> Option<Arc<CounterLayout>> {
        let keys: Vec<_> = profile.records.iter().map(|record| record.key).collect();
        let fitting = self.objects.iter().filter_map(|object| Some((object.fit(&keys)?, object)));
        // Of those that explain as much of it, the others have more code besides.
        let (_, object) =
            fitting.min_by_key(|(mapped, object)| (Reverse(*mapped), object.names.len()))?;
        let mut functions = Vec::new();
        for record in &profile.records {
            if let Some(&index) = object.functions.get(&record.key)
                && self.formulas[index].is_some()
            {
                functions.push((record.counters.clone(), index));
            }
        }
        functions.sort_unstable_by_key(|(bytes, _)| bytes.start);
        functions.dedup();
        Some(Arc::new(CounterLayout {
            binary: object.path.clone(),
            counters: profile.counters.clone(),
            functions,
        }))
    }

    /// Adds what ran between two states of a profile's counters. With no `before`, all that ran.
    pub fn hits(
        &self,
        profile: &OpenProfile,
        before: Option<&[u8]>,
        after: &[u8],
        hits: &mut Hits,
    ) {
        let mut values = Vec::new();
        let mut rest = profile.layout.functions.as_slice();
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
            let counter = |index: usize| {
                if index * 8 >= new.len() {
                    return 0;
                }
                word(new, index * 8)
                    .wrapping_sub(old.map_or(0, |old| word(old, index * 8)))
                    .cast_signed()
            };
            let formula = self.formulas[*formula].as_ref().expect("layouts hold no others");
            formula.evaluate(counter, &mut values, hits);
        }
    }
}

#[cfg(test)]
mod tests {
    use llvm_profparser::coverage::{Counter, CounterType, ExprKind};
    use proptest::collection::vec;
    use proptest::prelude::*;

    use super::super::mapping::MappedFunction;
    use super::super::profile::tests::{Functions, write};
    use super::*;
    use crate::model::run::sum_hits;

    /// Each function is an `if`, with counters for its entry and for its first branch. Its regions are
    /// the entry, that branch, the `else` (a difference), and the code after them (a sum).
    fn decoder(functions: usize) -> Decoder {
        let counter = |id| Counter { kind: CounterType::ProfileInstrumentation, id };
        let expression = |id| Counter { kind: CounterType::Expression(ExprKind::Add), id };
        let function = |index: u32| MappedFunction {
            spans: (0..4)
                .map(|region| ("a.rs".into(), Span::lines(4 * index + region, 9999)))
                .collect(),
            counters: vec![counter(0), counter(1), expression(1), expression(0)],
            // The first uses the second, so they cannot be evaluated in order.
            expressions: vec![
                (ExprKind::Add, counter(1), expression(1)),
                (ExprKind::Subtract, counter(0), counter(1)),
            ],
        };
        let object = Object {
            path: "test".into(),
            names: (0..functions as u64).collect(),
            functions: (0..functions).map(|index| ((index as u64, 7), index)).collect(),
        };
        let mappings = Mappings {
            functions: (0..functions as u32).map(function).collect(),
            objects: vec![object],
        };
        Decoder::new(mappings, |_, span| Some(span.start.line))
    }

    fn open(
        decoder: &Decoder,
        version: u64,
        functions: &Functions,
    ) -> Result<OpenProfile, Unreadable> {
        let file = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&file, write(version, functions, 0)).unwrap();
        decoder.open(file.path()).unwrap()
    }

    /// The hits between two profiles, each given as the two counters of every function.
    fn decode(version: u64, before: Option<&[[u64; 2]]>, after: &[[u64; 2]]) -> Hits {
        let decoder = decoder(after.len());
        let read = |counts: &[[u64; 2]]| {
            let functions = (0..).zip(counts).map(|(name, counts)| ((name, 7), counts.to_vec()));
            let (mut profile, mut counters) =
                (open(&decoder, version, &functions.collect()).unwrap(), Vec::new());
            profile.read(&mut counters).unwrap();
            (profile, counters)
        };
        let ((profile, after), mut hits) = (read(after), Hits::new());
        decoder.hits(&profile, before.map(|before| read(before).1).as_deref(), &after, &mut hits);
        sum_hits(hits)
    }

    #[test]
    fn a_branch_with_no_counter_gets_its_count_from_expressions() {
        // Version 12 is read through the library.
        for version in [10, 11, 12] {
            assert_eq!(decode(version, None, &[[0, 0], [5, 2]]), [(4, 5), (5, 2), (6, 3), (7, 5)]);
        }
    }

    #[test]
    fn a_count_below_zero_is_no_hit() {
        assert_eq!(decode(10, None, &[[1, 2]]), [(0, 1), (1, 2), (3, 1)]);
    }

    #[test]
    fn a_profile_with_an_unknown_function_is_foreign() {
        assert_eq!(
            open(&decoder(1), 10, &vec![((99, 7), vec![1, 1])]).err(),
            Some(Unreadable::Foreign)
        );
    }

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn no_change_is_missed_among_counters_that_stand_still(changed in vec(0..400usize, 0..6), start in 0..3u64) {
            let before = vec![[start; 2]; 400];
            let (mut after, mut expected) = (before.clone(), Hits::new());
            for index in changed {
                after[index][0] += 1;
                expected.extend([0, 2, 3].map(|region| (4 * index as u32 + region, 1)));
            }
            let before = if start == 0 { None } else { Some(&before[..]) };
            prop_assert_eq!(decode(10, before, &after), sum_hits(expected));
        }
    }
}
