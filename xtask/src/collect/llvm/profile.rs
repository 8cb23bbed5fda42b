//! The layout of a raw profile (`InstrProfData.inc` in LLVM), as far as counters need it.
//!
//! `llvm_profparser` inflates and hashes every function name of every profile. A test's coverage
//! needs none of them, so the versions known here are read directly, and only others through it.

use std::ffi::OsStr;
use std::ops::Range;
use std::panic::catch_unwind;
use std::path::{Path, PathBuf};

use llvm_profparser::instrumentation_profile::parse_bytes;

const MAGIC: u64 = 0xff6c_7072_6f66_7281;

/// What differs between the versions of the format.
struct Format {
    version: u64,
    header_words: usize,
    /// The word of the header that has the distance from the records to the counters in memory.
    counters_delta_word: usize,
    record_bytes: usize,
    /// The byte of a record at which its number of counters is.
    counter_count_at: usize,
}

/// Those of LLVM 19 to 22, and of LLVM 23.
const FORMATS: [Format; 2] = [
    Format {
        version: 10,
        header_words: 16,
        counters_delta_word: 10,
        record_bytes: 64,
        counter_count_at: 48,
    },
    Format {
        version: 11,
        header_words: 19,
        counters_delta_word: 13,
        record_bytes: 72,
        counter_count_at: 56,
    },
];

// The words of the header that all versions have in the same place.
const BUILD_IDS_BYTES: usize = 2;
const RECORD_COUNT: usize = 3;
const PADDING_BYTES: usize = 4;
const COUNTER_COUNT: usize = 5;

/// Where a profile keeps each function's counters.
pub struct Profile {
    pub records: Vec<Record>,
    pub counters: Counters,
}

/// How to get at all the counters of a profile, as one run of little-endian words.
#[derive(Clone, PartialEq, Debug)]
pub enum Counters {
    /// They are these bytes of the file.
    At(Range<usize>),
    /// By [`parse_with_library`].
    Parsed,
}

/// One function.
pub struct Record {
    /// The hashes of its name and of its structure.
    pub key: (u64, u64),
    /// Its bytes within those of all counters.
    pub counters: Range<usize>,
}

#[derive(Debug, PartialEq)]
pub enum Unreadable {
    /// No binary of this build wrote it.
    Foreign,
    /// Of a format that neither this reader nor the library knows.
    UnknownFormat,
    Damaged,
}

impl Profile {
    pub fn parse(bytes: &[u8]) -> Result<Self, Unreadable> {
        if let Some(format) = Format::of(bytes) {
            return format.parse(bytes).ok_or(Unreadable::Damaged);
        }
        let magic = bytes.get(..16).map_or(0, |start| word(start, 0));
        if [magic, magic.swap_bytes()].iter().all(|magic| magic >> 16 != MAGIC >> 16) {
            return Err(Unreadable::Damaged);
        }
        let (records, _) = parse_with_library(bytes).ok_or(Unreadable::UnknownFormat)?;
        Ok(Self { records, counters: Counters::Parsed })
    }

    /// Given a profile's first bytes, those that are the same in every profile of one binary and
    /// tell it from others: its build id, and its first records. `None` for an unknown version.
    pub fn fingerprint(start: &[u8]) -> Option<&[u8]> {
        let format = Format::of(start)?;
        let rest = start.get(format.header_words * 8..)?;
        let records = word(start, RECORD_COUNT * 8).saturating_mul(format.record_bytes as u64);
        let length = records.saturating_add(word(start, BUILD_IDS_BYTES * 8));
        Some(&rest[..length.min(rest.len() as u64) as usize])
    }
}

impl Format {
    fn of(bytes: &[u8]) -> Option<&'static Self> {
        let start = bytes.get(..16)?;
        FORMATS.iter().find(|format| word(start, 0) == MAGIC && word(start, 8) == format.version)
    }

    fn parse(&self, bytes: &[u8]) -> Option<Profile> {
        let header = bytes.get(..self.header_words * 8)?;
        let after = |start: usize, field: usize, size: usize| {
            start.checked_add(usize::try_from(word(header, field * 8)).ok()?.checked_mul(size)?)
        };
        let records_start = after(header.len(), BUILD_IDS_BYTES, 1)?;
        let records_end = after(records_start, RECORD_COUNT, self.record_bytes)?;
        let counters_start = after(records_end, PADDING_BYTES, 1)?;
        let counters = counters_start..after(counters_start, COUNTER_COUNT, 8)?;
        bytes.get(counters.clone())?;

        let delta = word(header, self.counters_delta_word * 8);
        let mut records = Vec::new();
        for (index, record) in
            bytes.get(records_start..records_end)?.chunks_exact(self.record_bytes).enumerate()
        {
            // The pointer is relative to the record, and the delta to the first record.
            let start = word(record, 16)
                .wrapping_sub(delta)
                .wrapping_add((index * self.record_bytes) as u64) as usize;
            let end = start.checked_add(word(record, self.counter_count_at) as u32 as usize * 8)?;
            if end > counters.len() {
                return None;
            }
            records.push(Record { key: (word(record, 0), word(record, 8)), counters: start..end });
        }
        Some(Profile { records, counters: Counters::At(counters) })
    }
}

/// The records of a profile in any format that `llvm_profparser` knows, and their counters end to end.
pub fn parse_with_library(bytes: &[u8]) -> Option<(Vec<Record>, Vec<u8>)> {
    // It panics on what it does not expect, and a new rustc must not end the run.
    let profile = catch_unwind(|| parse_bytes(bytes)).ok()?.ok()?;
    let (mut records, mut counters) = (Vec::new(), Vec::new());
    for function in profile.records() {
        let start = counters.len();
        counters.extend(function.counts().iter().flat_map(|count| count.to_le_bytes()));
        if let Some(key) = function.name_hash.zip(function.hash) {
            records.push(Record { key, counters: start..counters.len() });
        }
    }
    Some((records, counters))
}

/// What processes have left of their coverage.
#[derive(Default)]
pub struct CoverageFiles {
    pub profiles: Vec<PathBuf>,
    /// Bare counters, from `hook/fork_hook.rs`.
    pub counters: Vec<PathBuf>,
}

impl CoverageFiles {
    pub fn in_folder(folder: &Path) -> std::io::Result<Self> {
        let mut files = Self::default();
        for entry in folder.read_dir()? {
            let path = entry?.path();
            match path.extension().and_then(OsStr::to_str) {
                Some("profraw") => files.profiles.push(path),
                Some("counters") => files.counters.push(path),
                _ => {}
            }
        }
        Ok(files)
    }
}

/// The raw profiles in a folder.
pub fn profiles_in(folder: &Path) -> std::io::Result<Vec<PathBuf>> {
    Ok(CoverageFiles::in_folder(folder)?.profiles)
}

/// The little-endian word at `offset`.
pub fn word(bytes: &[u8], offset: usize) -> u64 {
    u64::from_le_bytes(bytes[offset..offset + 8].try_into().expect("eight bytes"))
}

#[cfg(test)]
pub(super) mod tests {
    use proptest::collection::vec;
    use proptest::prelude::*;

    use super::*;

    pub type Functions = Vec<((u64, u64), Vec<u64>)>;

    /// A profile as LLVM's runtime writes it, with a build id and with `padding` before the counters.
    pub fn write(version: u64, functions: &Functions, padding: usize) -> Vec<u8> {
        let words =
            |words: &[u64]| words.iter().flat_map(|word| word.to_le_bytes()).collect::<Vec<_>>();
        let since = |first: u64, count: usize| vec![0; if version >= first { count } else { 0 }];
        let counters: Vec<_> = functions.iter().flat_map(|(_, counts)| counts.clone()).collect();
        let names: Vec<_> = (0..functions.len()).map(|index| format!("f{index}")).collect();
        let names = names.join("\x01");
        let mut names = [&[names.len() as u8, 0], names.as_bytes()].concat();
        let delta = 0x4000u64.wrapping_neg();

        let sizes = vec![
            MAGIC,
            version,
            16,
            functions.len() as u64,
            padding as u64,
            counters.len() as u64,
            0,
            0,
            0,
        ];
        let header =
            [sizes, since(11, 3), vec![names.len() as u64, delta, 0, 0], since(10, 2), vec![2]];
        let (mut records, mut offset) = (Vec::new(), 0);
        for ((name, structure), counts) in functions {
            let pointer = delta.wrapping_add(offset).wrapping_sub(records.len() as u64);
            records.extend(words(
                &[
                    vec![*name, *structure, pointer],
                    since(11, 1),
                    vec![0, 0, 0, counts.len() as u64, 0],
                ]
                .concat(),
            ));
            offset += 8 * counts.len() as u64;
        }
        names.resize(names.len().next_multiple_of(8), 0);
        [
            words(&header.concat()),
            words(&[8, 0xb111d]),
            records,
            vec![0; padding],
            words(&counters),
            names,
        ]
        .concat()
    }

    fn counts(records: &[Record], counters: &[u8]) -> Functions {
        let of = |record: &Record| {
            record.counters.clone().step_by(8).map(|at| word(counters, at)).collect()
        };
        records.iter().map(|record| (record.key, of(record))).collect()
    }

    fn functions() -> impl Strategy<Value = Functions> {
        vec((any::<(u64, u64)>(), vec(any::<u64>(), 1..5)), 1..9)
    }

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn known_versions_read_as_the_library_reads_them(version in 10..=11u64, functions in functions(), padding in 0..3usize) {
            let bytes = write(version, &functions, padding * 8);
            let Ok(Profile { records, counters: Counters::At(range) }) = Profile::parse(&bytes) else { panic!("not read directly") };
            let (their_records, their_counters) = parse_with_library(&bytes).unwrap();
            prop_assert_eq!(counts(&their_records, &their_counters), functions.clone());
            prop_assert_eq!(counts(&records, &bytes[range.clone()]), functions);
            prop_assert_eq!(Profile::parse(&bytes[..range.end - 1]).err(), Some(Unreadable::Damaged));
        }

        #[test]
        fn another_version_is_read_through_the_library(version in prop::sample::select(vec![9, 12u64]), functions in functions()) {
            let bytes = write(version, &functions, 0);
            let profile = Profile::parse(&bytes).unwrap();
            prop_assert_eq!(profile.counters, Counters::Parsed);
            prop_assert_eq!(counts(&profile.records, &parse_with_library(&bytes).unwrap().1), functions);
        }
    }
}
