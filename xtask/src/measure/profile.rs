//! The layout of a raw profile (`InstrProfData.inc` in LLVM), as far as counters need it.
//!
//! `llvm_profparser` inflates and hashes every function name of every profile. A test's coverage
//! needs none of them, and a search needs to know where the counters are.

use std::ops::Range;

const MAGIC: u64 = 0xff6c_7072_6f66_7281;
const VERSION: u64 = 10;
const HEADER_BYTES: usize = 16 * 8;
const RECORD_BYTES: usize = 64;

/// Where a profile keeps each function's counters.
pub struct Profile<'a> {
    records: &'a [u8],
    /// The bytes of the file that hold the counters.
    pub counters: Range<usize>,
    counters_delta: u64,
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
    /// Of a version, word size or byte order that this reader does not know.
    UnknownFormat,
    Damaged,
}

impl<'a> Profile<'a> {
    pub fn parse(bytes: &'a [u8]) -> Result<Self, Unreadable> {
        let header = bytes.get(..HEADER_BYTES).ok_or(Unreadable::Damaged)?;
        let field = |index: usize| word(header, index * 8);
        if field(0) != MAGIC || field(1) != VERSION {
            let is_profile =
                [field(0), field(0).swap_bytes()].iter().any(|magic| magic >> 16 == MAGIC >> 16);
            return Err(if is_profile { Unreadable::UnknownFormat } else { Unreadable::Damaged });
        }
        let layout = || {
            let after = |start: usize, count: usize, size: usize| {
                start.checked_add(usize::try_from(field(count)).ok()?.checked_mul(size)?)
            };
            let records_start = after(HEADER_BYTES, 2, 1)?;
            let records_end = after(records_start, 3, RECORD_BYTES)?;
            let counters_start = after(records_end, 4, 1)?;
            let counters = counters_start..after(counters_start, 5, 8)?;
            bytes.get(counters.clone())?;
            Some(Self {
                records: bytes.get(records_start..records_end)?,
                counters,
                counters_delta: field(10),
            })
        };
        let profile = layout().ok_or(Unreadable::Damaged)?;
        let in_bounds =
            profile.records().all(|record| record.counters.end <= profile.counters.len());
        if in_bounds { Ok(profile) } else { Err(Unreadable::Damaged) }
    }

    /// Given a profile's first bytes, those that are the same in every profile of one binary and
    /// tell it from others: its build id, and its first records.
    pub fn fingerprint(start: &[u8]) -> Option<&[u8]> {
        let header = start
            .get(..HEADER_BYTES)
            .filter(|header| word(header, 0) == MAGIC && word(header, 8) == VERSION)?;
        let length =
            word(header, 24).saturating_mul(RECORD_BYTES as u64).saturating_add(word(header, 16));
        Some(&start[HEADER_BYTES..][..length.min((start.len() - HEADER_BYTES) as u64) as usize])
    }

    pub fn records(&self) -> impl Iterator<Item = Record> {
        self.records.chunks_exact(RECORD_BYTES).enumerate().map(|(index, record)| {
            // The pointer is relative to the record, and the delta to the first record.
            let start = word(record, 16)
                .wrapping_sub(self.counters_delta)
                .wrapping_add((index * RECORD_BYTES) as u64) as usize;
            let count = word(record, 48) as u32 as usize;
            Record {
                key: (word(record, 0), word(record, 8)),
                counters: start..start.saturating_add(count * 8),
            }
        })
    }
}

/// The little-endian word at `offset`.
pub fn word(bytes: &[u8], offset: usize) -> u64 {
    u64::from_le_bytes(bytes[offset..offset + 8].try_into().expect("eight bytes"))
}
