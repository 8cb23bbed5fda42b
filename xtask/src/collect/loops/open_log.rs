//! Reading the log of `hook/open_hook.rs`.
//!
//! A record is native 64-bit words: the process, the thread, flags, the path's length in bytes and a number
//! of counters; then the path, padded to whole words; then the index and new value of each of those counters.

use std::collections::HashSet;
use std::fs::File;
use std::io::{self, BufRead, BufReader, Read};

use camino::{Utf8Path, Utf8PathBuf};

use crate::model::run::Regions;

/// The variable that names the log, and its name in a test's scratch folder. If it is empty, nothing is logged.
pub const LOG_FILE: (&str, &str) = ("GOLDCOV_OPEN_LOG", "opens");

const WAS_WRITTEN: u64 = 1;
const OTHER_THREADS: u64 = 2;

/// One opening of a file for reading.
pub struct Opened {
    /// Relative to the root.
    pub path: Utf8PathBuf,
    /// What ran between the one before and this.
    pub ran_before: Regions,
}

/// The files of the project that a test read, in order.
#[derive(Default)]
pub struct Opens {
    pub files: Vec<Opened>,
    /// What ran after the last.
    pub ran_after: Regions,
    /// Whether anything else may have been running while one was opened, so that the regions mean nothing.
    pub is_concurrent: bool,
}

impl Opens {
    /// What ran between the opening at `index` and the next.
    pub fn ran_since(&self, index: usize) -> &Regions {
        self.files.get(index + 1).map_or(&self.ran_after, |next| &next.ran_before)
    }
}

struct Record {
    /// The process and the thread.
    opener: (u64, u64),
    flags: u64,
    path: Vec<u8>,
    counters: Vec<[u64; 2]>,
}

/// `last` has the test's counters as they were at its end, and `regions` gives what ran between two states
/// of them. `keep` gives the path under which a file counts, if it does.
pub fn read_opens(
    log: File,
    last: &[u8],
    regions: impl Fn(&[u8], &[u8]) -> Regions,
    keep: impl Fn(&Utf8Path) -> Option<Utf8PathBuf>,
) -> io::Result<Opens> {
    let (mut log, mut opens) = (BufReader::new(log), Opens::default());
    let (mut before, mut now) = (vec![0; last.len()], vec![0; last.len()]);
    let (mut first_opener, mut written) = (None, HashSet::new());
    while !log.fill_buf()?.is_empty() {
        let record = Record::read(&mut log)?;
        opens.is_concurrent |= record.flags & OTHER_THREADS != 0
            || *first_opener.get_or_insert(record.opener) != record.opener;
        for [index, value] in record.counters {
            // Those of another program may not fit, and are not used.
            if let Some(counter) = now.chunks_exact_mut(8).nth(index as usize) {
                counter.copy_from_slice(&value.to_le_bytes());
            }
        }
        let Some(path) = str::from_utf8(&record.path).ok().and_then(|path| keep(path.into()))
        else {
            continue;
        };
        if record.flags & WAS_WRITTEN != 0 {
            written.insert(path);
        } else if !written.contains(&path) {
            opens.files.push(Opened { path, ran_before: regions(&before, &now) });
            before.copy_from_slice(&now);
        }
    }
    opens.ran_after = regions(&before, last);
    Ok(opens)
}

impl Record {
    fn read(log: &mut impl Read) -> io::Result<Self> {
        let [process, thread, flags, path_bytes, changed] = words(log)?;
        let mut path = Vec::new();
        log.take(path_bytes.saturating_add(7) / 8 * 8).read_to_end(&mut path)?;
        path.truncate(path_bytes as usize);
        let counters = (0..changed).map(|_| words(log)).collect::<io::Result<_>>()?;
        Ok(Self { opener: (process, thread), flags, path, counters })
    }
}

fn words<const N: usize>(log: &mut impl Read) -> io::Result<[u64; N]> {
    let mut bytes = [[0; 8]; N];
    log.read_exact(bytes.as_flattened_mut())?;
    Ok(bytes.map(u64::from_ne_bytes))
}
