//! Cargo's rustc wrapper in a workspace that has proc macros. For each crate that is compiled, it keeps the profiles
//! that they leave, so that a later run need not compile it again. `src/collect/llvm/macro_profiles.rs` reads them.

mod wrapper_names;

use std::env;
use std::ffi::OsString;
use std::fs;
use std::io;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};

use wrapper_names::{BUILD_PROFILE_VAR, OWN_STORE, TESTS_STORE};

// `macro_profiles.rs` sets these two when it compiles this, since a test may clear the environment.
const NEXT_WRAPPER: Option<&str> = option_env!("GOLDCOV_NEXT_WRAPPER");
const BUILD_FOLDER: Option<&str> = option_env!("GOLDCOV_BUILD_FOLDER");

/// One run of rustc.
struct Unit {
    build: &'static Path,
    /// The folder and stem of its outputs, from `build` on.
    path: PathBuf,
    store: &'static str,
    /// Where cargo's environment has profiles written. Under a test that runs cargo, that is the test's folder.
    profiles: PathBuf,
    /// What sets the names of its own profiles apart there.
    prefix: String,
    pattern: String,
}

pub fn main() -> ExitCode {
    run_rustc().unwrap_or_else(|error| {
        eprintln!("error: in goldcov's wrapper of rustc: {error}");
        ExitCode::FAILURE
    })
}

fn run_rustc() -> io::Result<ExitCode> {
    let arguments: Vec<_> = env::args_os().skip(1).collect();
    let mut rustc = Command::new(NEXT_WRAPPER.unwrap_or_default());
    let unit = Unit::of(&with_files_read(&arguments));
    if let Some(unit) = &unit {
        rustc.env("LLVM_PROFILE_FILE", unit.profiles.join(unit.prefix.clone() + &unit.pattern));
    }
    let status = rustc.args(arguments).status()?;
    if let Some(unit) = &unit {
        unit.keep_profiles()?;
    }
    let code = status.code().ok_or_else(|| io::Error::other(format!("it ended with {status}")))?;
    Ok(ExitCode::from(u8::try_from(code).unwrap_or(u8::MAX)))
}

/// Cargo passes a long command line as `@FILE`, with an argument on each line.
fn with_files_read(arguments: &[OsString]) -> Vec<String> {
    let mut words = Vec::new();
    for argument in arguments {
        let argument = argument.to_string_lossy();
        match argument.strip_prefix('@').map(fs::read_to_string) {
            Some(Ok(text)) => words.extend(text.lines().map(str::to_owned)),
            _ => words.push(argument.into_owned()),
        }
    }
    words
}

impl Unit {
    /// `None` if rustc is only asked something, or writes to another build.
    fn of(words: &[String]) -> Option<Self> {
        let value_of = |flag: &str| words.iter().skip_while(|word| *word != flag).nth(1);
        let build = Path::new(BUILD_FOLDER?);
        let folder = Path::new(value_of("--out-dir")?).strip_prefix(build).ok()?;
        let suffix = words.iter().find_map(|word| word.strip_prefix("extra-filename="));
        let stem = value_of("--crate-name")?.clone() + suffix.unwrap_or_default();
        let profile = PathBuf::from(env::var_os("LLVM_PROFILE_FILE")?);
        let is_own = env::var_os(BUILD_PROFILE_VAR).is_some_and(|own| own == profile);
        Some(Self {
            build,
            path: folder.join(stem),
            store: if is_own { OWN_STORE } else { TESTS_STORE },
            profiles: profile.parent()?.to_owned(),
            prefix: format!("rustc-{}-", std::process::id()),
            pattern: profile.file_name()?.to_str()?.to_owned(),
        })
    }

    fn keep_profiles(&self) -> io::Result<()> {
        let place_in = |store| self.build.join(store).join(&self.path);
        for earlier in [OWN_STORE, TESTS_STORE].map(place_in) {
            if earlier.exists() {
                fs::remove_dir_all(earlier)?;
            }
        }
        for entry in self.profiles.read_dir().into_iter().flatten() {
            let entry = entry?;
            if let Some(name) = entry.file_name().to_string_lossy().strip_prefix(&self.prefix) {
                fs::create_dir_all(place_in(self.store))?;
                fs::copy(entry.path(), place_in(self.store).join(name))?;
            }
        }
        Ok(())
    }
}
