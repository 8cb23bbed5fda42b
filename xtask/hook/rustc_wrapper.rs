//! Cargo's rustc wrapper in a workspace that has proc macros. For each crate that is compiled, it keeps the profiles
//! that they leave, so that a later run need not compile it again. `src/collect/llvm/macro_profiles.rs` reads them.

use std::env;
use std::ffi::OsString;
use std::fs;
use std::io;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};

// `macro_profiles.rs` sets these three when it compiles this, since a test may clear the environment.
const NEXT_WRAPPER: Option<&str> = option_env!("GOLDCOV_NEXT_WRAPPER");
const BUILD_FOLDER: Option<&str> = option_env!("GOLDCOV_BUILD_FOLDER");
const STORE: Option<&str> = option_env!("GOLDCOV_STORE");

const PROFILE_VARIABLE: &str = "LLVM_PROFILE_FILE";

/// One run of rustc.
struct Unit {
    /// Where its profiles are kept: the folder and stem of its outputs, in the store.
    kept: PathBuf,
    /// Where cargo's environment has profiles written. Under a test that runs cargo, that is the test's folder.
    written: PathBuf,
    /// What sets the names of its profiles apart there.
    prefix: String,
    pattern: String,
}

pub fn main() -> io::Result<ExitCode> {
    let arguments: Vec<_> = env::args_os().skip(1).collect();
    let mut rustc = Command::new(NEXT_WRAPPER.unwrap_or_default());
    let unit = Unit::of(&with_files_read(&arguments)?);
    if let Some(unit) = &unit {
        rustc.env(PROFILE_VARIABLE, unit.written.join(unit.prefix.clone() + &unit.pattern));
    }
    let status = rustc.args(arguments).status()?;
    if let Some(unit) = &unit {
        unit.keep_profiles()?;
    }
    let code =
        status.code().ok_or_else(|| io::Error::other(format!("rustc ended with {status}")))?;
    Ok(ExitCode::from(u8::try_from(code).unwrap_or(u8::MAX)))
}

/// Cargo passes a long command line as `@FILE`, with an argument on each line.
fn with_files_read(arguments: &[OsString]) -> io::Result<Vec<String>> {
    let mut words = Vec::new();
    for argument in arguments {
        let argument = argument.to_string_lossy();
        match argument.strip_prefix('@') {
            Some(file) => words.extend(fs::read_to_string(file)?.lines().map(str::to_owned)),
            None => words.push(argument.into_owned()),
        }
    }
    Ok(words)
}

impl Unit {
    /// `None` if rustc is only asked something, or writes to another build.
    fn of(words: &[String]) -> Option<Self> {
        let value_of = |flag: &str| words.iter().skip_while(|word| *word != flag).nth(1);
        let folder = Path::new(value_of("--out-dir")?).strip_prefix(BUILD_FOLDER?).ok()?;
        let suffix = words.iter().find_map(|word| word.strip_prefix("extra-filename="));
        let stem = value_of("--crate-name")?.clone() + suffix.unwrap_or_default();
        let profile = PathBuf::from(env::var_os(PROFILE_VARIABLE)?);
        Some(Self {
            kept: Path::new(STORE?).join(folder).join(stem),
            written: profile.parent()?.to_owned(),
            prefix: format!("rustc-{}-", std::process::id()),
            pattern: profile.file_name()?.to_str()?.to_owned(),
        })
    }

    fn keep_profiles(&self) -> io::Result<()> {
        if self.kept.exists() {
            fs::remove_dir_all(&self.kept)?;
        }
        for entry in self.written.read_dir().into_iter().flatten() {
            let entry = entry?;
            if let Some(name) = entry.file_name().to_string_lossy().strip_prefix(&self.prefix) {
                fs::create_dir_all(&self.kept)?;
                fs::copy(entry.path(), self.kept.join(name))?;
            }
        }
        Ok(())
    }
}
