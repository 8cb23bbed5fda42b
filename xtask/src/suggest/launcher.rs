//! Starting a test binary that will be given trial inputs.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::Path;
use std::process::Command;
use std::sync::Mutex;

use anyhow::{Context, Result};
use camino::Utf8PathBuf;
use goldcov::tool::ProcessGroup;

use crate::collect::llvm::decoder::Decoder;
use crate::collect::llvm::live_counters::LiveCounters;
use crate::collect::loops::LOG_FILE;
use crate::exec::binary::TestBinary;
use crate::exec::executor::Executor;
use crate::support::memory::MemoryLimit;
use crate::workspace::guard::set_temporary_folder;

/// A function that the runtime of every sanitizer exports.
const SANITIZER_SYMBOL: &[u8] = b"\0__sanitizer_set_report_path\0";

#[derive(Clone)]
pub struct Launcher<'a> {
    pub executor: Executor<'a>,
    pub binaries: &'a [TestBinary],
    /// `None` for a build with no counters.
    pub decoder: Option<&'a Decoder>,
    pub memory: MemoryLimit,
    /// The library that drives loops, if there are any.
    pub driver: Option<Utf8PathBuf>,
    pub env: Vec<(&'static str, OsString)>,
}

impl<'a> Launcher<'a> {
    pub fn binary(&self, label: &str) -> Result<&'a TestBinary> {
        let found = self.binaries.iter().find(|binary| binary.label() == label);
        found.with_context(|| format!("the build has no {label}"))
    }

    /// With its counters and its temporary files in `scratch`, so that they go with that however it ends.
    pub fn command(&self, binary: &TestBinary, scratch: &Path) -> Command {
        let mut command = self.executor.command(binary, &self.allocation_limiter(binary), scratch);
        set_temporary_folder(&mut command, scratch);
        command
            .env("LLVM_PROFILE_FILE", LiveCounters::pattern(scratch))
            .env("RUST_BACKTRACE", "0")
            .envs(self.env.iter().cloned())
            .env_remove(LOG_FILE.0)
            .env_remove("INSTA_SNAPSHOT_REFERENCES_FILE");
        command
    }

    /// The group in which such a command is started.
    pub fn process_group(&self) -> ProcessGroup {
        let mut group = self.executor.project.process_group();
        self.memory.apply_to(&mut group, Default::default());
        group
    }

    /// The words to put before a command, so that an allocation past the limit fails at once, and before it is used.
    /// Only Linux can do that, and not for a sanitizer, which reserves terabytes.
    fn allocation_limiter(&self, binary: &TestBinary) -> Vec<String> {
        if !cfg!(target_os = "linux") || is_sanitized(binary) {
            return Vec::new();
        }
        let script = format!("ulimit -d {}; exec \"$@\"", self.memory.bytes / 1024);
        vec!["/bin/sh".to_owned(), "-c".to_owned(), script, "sh".to_owned()]
    }

    pub fn counters(&self, scratch: &Path) -> Option<LiveCounters<'a>> {
        Some(LiveCounters::new(self.decoder?, scratch))
    }

    pub fn with_variable(&self, name: &'static str, value: impl Into<OsString>) -> Self {
        let mut launcher = self.clone();
        launcher.env.push((name, value.into()));
        launcher
    }
}

fn is_sanitized(binary: &TestBinary) -> bool {
    static KNOWN: Mutex<BTreeMap<Utf8PathBuf, bool>> = Mutex::new(BTreeMap::new());
    let has_runtime = || {
        let code = std::fs::read(&binary.path).unwrap_or_default();
        memchr::memmem::find(&code, SANITIZER_SYMBOL).is_some()
    };
    *KNOWN.lock().unwrap().entry(binary.path.clone()).or_insert_with(has_runtime)
}
