//! Starting a test binary that will be given trial inputs.

use std::ffi::OsString;
use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result};
use camino::Utf8PathBuf;

use crate::collect::llvm::decoder::Decoder;
use crate::collect::llvm::live_counters::LiveCounters;
use crate::collect::loops::LOG_FILE;
use crate::exec::binary::TestBinary;
use crate::exec::executor::{Executor, memory_limiter};

#[derive(Clone)]
pub struct Launcher<'a> {
    pub executor: Executor<'a>,
    pub binaries: &'a [TestBinary],
    /// `None` for a build with no counters.
    pub decoder: Option<&'a Decoder>,
    pub memory_bytes: u64,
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
        let mut command =
            self.executor.command(binary, &memory_limiter(self.memory_bytes), scratch);
        command
            .env("LLVM_PROFILE_FILE", LiveCounters::pattern(scratch))
            .env("TMPDIR", scratch)
            .env("RUST_BACKTRACE", "0")
            .envs(self.env.iter().cloned())
            .env_remove(LOG_FILE.0)
            .env_remove("INSTA_SNAPSHOT_REFERENCES_FILE");
        command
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
