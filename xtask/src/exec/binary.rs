//! A test binary, and how to start it.

use std::ffi::OsStr;
use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::process::Command;

use anyhow::{Context, Result};
use camino::{Utf8Path, Utf8PathBuf};
use cargo_metadata::{Artifact, Target};
use goldcov::tool::DepInfo;
use memchr::memmem;

use super::filterset::Subject;
use super::launch::Launch;
use super::own_exits::OwnExits;
use crate::model::run::TestId;

/// Text from libtest-mimic's command line, which goldcov's suites and datatest-stable also have.
const MIMIC_MARK: &[u8] = b"Run ignored and non-ignored tests";

pub struct TestBinary {
    pub artifact: Artifact,
    pub path: Utf8PathBuf,
    pub package: String,
    pub launch: Launch,
    /// Whether its target lacks `harness = false`.
    pub uses_libtest: bool,
    /// The target runner that the user has configured.
    pub runner: Option<cargo_config2::PathAndArgs>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum TargetKind {
    Lib,
    ProcMacro,
    Bin,
    Test,
    Example,
    Bench,
}

/// What runs a binary's tests.
#[derive(Clone, Copy, PartialEq)]
pub enum Harness {
    Libtest,
    /// libtest-mimic, which takes the same arguments.
    Mimic,
    /// A `main` of the user's own.
    Unknown,
}

impl TargetKind {
    fn of(target: &Target) -> Self {
        match target {
            _ if target.is_bin() => Self::Bin,
            _ if target.is_test() => Self::Test,
            _ if target.is_example() => Self::Example,
            _ if target.is_bench() => Self::Bench,
            _ if target.is_proc_macro() => Self::ProcMacro,
            _ => Self::Lib,
        }
    }

    /// As cargo and nextest write it.
    pub fn name(self) -> &'static str {
        match self {
            Self::Lib => "lib",
            Self::ProcMacro => "proc-macro",
            Self::Bin => "bin",
            Self::Test => "test",
            Self::Example => "example",
            Self::Bench => "bench",
        }
    }
}

/// Reads it from the manifest, since cargo's metadata does not say.
pub fn uses_libtest(artifact: &Artifact) -> Result<bool> {
    let (path, target) = (&artifact.manifest_path, &artifact.target);
    let manifest: toml::Table = toml::from_str(&std::fs::read_to_string(path)?)
        .with_context(|| format!("cannot read {path}"))?;
    let is_own = |entry: &&toml::Value| {
        entry.get("name").and_then(toml::Value::as_str) == Some(&target.name)
    };
    let entry = match TargetKind::of(target) {
        TargetKind::Lib | TargetKind::ProcMacro => manifest.get("lib"),
        kind => {
            manifest.get(kind.name()).and_then(|entries| entries.as_array()?.iter().find(is_own))
        }
    };
    Ok(entry.and_then(|entry| entry.get("harness")?.as_bool()).unwrap_or(true))
}

/// The absolute paths of the Rust files of the crate that was compiled to the test binary `path`.
pub fn source_files(path: &Utf8Path, root: &Utf8Path) -> Vec<PathBuf> {
    let Some(info) = DepInfo::read(path.with_extension("d").as_ref()) else { return Vec::new() };
    let code = info.sources.iter().filter(|file| file.extension() == Some("rs".as_ref()));
    code.map(|file| root.as_std_path().join(file)).collect()
}

impl TestBinary {
    pub fn kind(&self) -> TargetKind {
        TargetKind::of(&self.artifact.target)
    }

    /// `package/target`, with the kind where a library and a program could share the name.
    pub fn label(&self) -> String {
        let folder = match self.kind() {
            TargetKind::Lib | TargetKind::ProcMacro => return format!("{}/lib", self.package),
            TargetKind::Bin => "bin",
            TargetKind::Test => "tests",
            TargetKind::Example => "examples",
            TargetKind::Bench => "benches",
        };
        format!("{}/{folder}/{}", self.package, self.artifact.target.name)
    }

    /// The id that stands for all of its tests at once.
    pub fn id(&self) -> TestId {
        TestId::whole_binary(self.label())
    }

    pub fn harness(&self) -> Result<Harness> {
        if self.uses_libtest {
            Ok(Harness::Libtest)
        } else if memmem::find(&std::fs::read(&self.path)?, MIMIC_MARK).is_some() {
            Ok(Harness::Mimic)
        } else {
            Ok(Harness::Unknown)
        }
    }

    /// What a glob in `goldcov.toml` is matched against, for one of its tests.
    pub fn names_for_globs(&self, test: &TestId) -> Vec<String> {
        let target = &self.artifact.target.name;
        match &test.name {
            Some(name) => vec![name.clone(), format!("{target}::{name}")],
            None => vec![self.label(), format!("{target}::"), target.clone()],
        }
    }

    /// The absolute paths of the Rust files of its own crate.
    pub fn source_files(&self, root: &Utf8Path) -> Vec<PathBuf> {
        source_files(&self.path, root)
    }

    pub fn own_exits(&self, root: &Utf8Path) -> OwnExits {
        OwnExits::of(&self.source_files(root), self.kind() != TargetKind::Test)
    }

    /// One of its tests, as nextest's filters see it.
    pub fn for_nextest<'a>(&'a self, test: &'a str) -> Subject<'a> {
        let binary = &self.artifact.target.name;
        Subject { test, package: &self.package, binary, kind: self.kind().name() }
    }

    /// Their texts.
    pub fn sources(&self, root: &Utf8Path) -> Vec<String> {
        self.source_files(root).iter().flat_map(std::fs::read_to_string).collect()
    }

    /// `RUST_TEST_THREADS` as its tests get it, from the shell or from cargo's `[env]`.
    pub fn test_threads(&self) -> Option<NonZeroUsize> {
        self.launch.env.get(OsStr::new("RUST_TEST_THREADS"))?.to_str()?.parse().ok()
    }

    /// The binary as cargo would start it, behind the words of `wrapper`, and with no arguments yet.
    pub fn command(&self, wrapper: &[String]) -> Command {
        let mut words: Vec<&OsStr> = wrapper.iter().map(AsRef::as_ref).collect();
        if let Some(runner) = &self.runner {
            words.push(runner.path.as_os_str());
            words.extend(runner.args.iter().map(|argument| argument.as_os_str()));
        }
        words.push(self.path.as_os_str());
        let mut command = Command::new(words[0]);
        command
            .args(&words[1..])
            .current_dir(&self.launch.folder)
            .env_clear()
            .envs(&self.launch.env);
        command
    }
}
