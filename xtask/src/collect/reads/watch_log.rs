//! The log of `hook/watch_hook.rs`.
//!
//! It starts with a table of 64-bit words that the hook maps into each process. The first is not 0 if a record was lost.
//! Then come the records, in any order and some of them repeated: a letter, a text and a zero byte.

use std::collections::BTreeSet;
use std::fs;
use std::io;

use camino::{Utf8Path, Utf8PathBuf};
use goldcov::tool::remove_if_present;

const TABLE_BYTES: usize = 8 * 8192;

const OPENED: u8 = b'F';
const VARIABLE: u8 = b'V';
const ALL_VARIABLES: u8 = b'A';
const SPAWNED: u8 = b'S';
const WATCHED: u8 = b'W';

/// The programs of a build write to it for as long as it exists.
pub struct WatchLog(Utf8PathBuf);

/// What the programs did meanwhile.
#[derive(Default)]
pub struct Watched {
    /// Real paths.
    pub opened: BTreeSet<Utf8PathBuf>,
    pub variables: BTreeSet<String>,
    /// Whether a program listed its environment, or asked for a name that is not UTF-8.
    pub all_variables: bool,
    pub is_incomplete: bool,
    /// The programs that they started, as they named them.
    spawned: BTreeSet<Utf8PathBuf>,
    /// The programs in which the hook sees all that std does, as they were named when they were started.
    watched: BTreeSet<Utf8PathBuf>,
}

impl WatchLog {
    pub fn start(path: &Utf8Path) -> io::Result<Self> {
        // A process that an earlier run left may still have the old one mapped.
        remove_if_present(path.as_ref())?;
        fs::write(path, vec![0; TABLE_BYTES])?;
        Ok(Self(path.to_owned()))
    }

    pub fn finish(self) -> io::Result<Watched> {
        let bytes = fs::read(&self.0)?;
        let (table, records) =
            bytes.split_at_checked(TABLE_BYTES).ok_or(io::ErrorKind::UnexpectedEof)?;
        let mut watched = Watched { is_incomplete: table[..8] != [0; 8], ..Watched::default() };
        for (&kind, bytes) in records.split(|&byte| byte == 0).filter_map(<[u8]>::split_first) {
            let text = String::from_utf8_lossy(bytes).into_owned();
            match kind {
                OPENED => watched.opened.extend([text.into()]),
                VARIABLE if text.as_bytes() == bytes => watched.variables.extend([text]),
                VARIABLE | ALL_VARIABLES => watched.all_variables = true,
                SPAWNED => watched.spawned.extend([text.into()]),
                WATCHED => watched.watched.extend([text.into()]),
                _ => watched.is_incomplete = true,
            }
        }
        Ok(watched)
    }
}

impl Drop for WatchLog {
    fn drop(&mut self) {
        // The next run replaces it otherwise.
        let _ = fs::remove_file(&self.0);
    }
}

impl Watched {
    /// `program` is a path, or a name that was looked up in `PATH`.
    pub fn has_watched(&self, program: &Utf8Path) -> bool {
        let is_found_as = |path: &Utf8PathBuf| path.file_name() == Some(program.as_str());
        self.watched.contains(program) || self.watched.iter().any(is_found_as)
    }

    /// The programs that were started and have no hook.
    pub fn foreign_programs(&self) -> impl Iterator<Item = &Utf8PathBuf> {
        self.spawned.iter().filter(|program| !self.has_watched(program))
    }
}
