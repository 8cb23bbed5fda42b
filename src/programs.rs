//! Finding the program that a command case or a validator names.
//!
//! A binary of the package always means the one of this build: never an old build of it, and never
//! another program of that name on PATH.

use std::collections::BTreeMap;
use std::env;
use std::ffi::OsString;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use crate::cargo::workspace::{Kind, Workspace};
use crate::{cargo, settings};

/// The package's binaries by name: each one's path, or why this build has none.
static BINARIES: LazyLock<BTreeMap<String, Result<PathBuf, String>>> = LazyLock::new(binaries);

/// A binary of the package, a path from `folder` or from the package, or else a name to find on PATH.
pub fn find(name: &str, folder: &Path) -> Result<PathBuf, String> {
    if name.contains('/') {
        let in_folder = folder.join(name);
        return Ok(if in_folder.exists() { in_folder } else { settings::package().join(name) });
    }
    BINARIES.get(name).cloned().unwrap_or_else(|| Ok(name.into()))
}

pub fn package_has_binaries() -> bool {
    !BINARIES.is_empty()
}

/// PATH with the package's binaries first, for the programs that a program starts.
pub fn search_path() -> Result<OsString, String> {
    static PATH: LazyLock<Result<OsString, String>> = LazyLock::new(|| {
        let inherited = env::var_os("PATH").unwrap_or_default();
        if BINARIES.is_empty() {
            return Ok(inherited);
        }
        let join = |own| env::join_paths([own].into_iter().chain(env::split_paths(&inherited)));
        binaries_folder()
            .and_then(|own| join(own).map_err(io::Error::other))
            .map_err(|error| format!("cannot put the package's binaries on PATH: {error}"))
    });
    PATH.clone()
}

fn binaries() -> BTreeMap<String, Result<PathBuf, String>> {
    let package = settings::package();
    let manifest = std::fs::read_to_string(package.join("Cargo.toml")).unwrap_or_default();
    // A test that runs another project's tests passes its own variables on to them.
    let is_own = |name: &&str| {
        let file = package.join("src/bin").join(name);
        manifest.contains(name) || file.exists() || file.with_extension("rs").exists()
    };
    let mut binaries = BTreeMap::new();
    for (variable, path) in env::vars_os() {
        if let Some(name) =
            variable.to_str().and_then(|name| name.strip_prefix("CARGO_BIN_EXE_")).filter(is_own)
        {
            binaries.insert(name.to_owned(), Ok(path.into()));
        }
    }
    // Cargo sets those variables only from 1.94 on, and also for a binary that it did not build.
    // Asking it takes longer than most cases do, so that is left to where the manifest gives cause.
    let may_have_some = manifest.contains("[[bin]]")
        || ["src/main.rs", "src/bin"].iter().any(|path| package.join(path).exists());
    if binaries.is_empty() && may_have_some || manifest.contains("required-features") {
        ask_cargo(&mut binaries);
    }
    binaries
}

/// Adds the binaries that are missing from `binaries`, and marks those that were not built.
fn ask_cargo(binaries: &mut BTreeMap<String, Result<PathBuf, String>>) {
    let Some(workspace) = Workspace::of(settings::package()) else { return };
    let Some(package) = workspace.package_in(settings::package()) else { return };
    let test = env::current_exe().unwrap_or_default();
    let enabled = cargo::features(&test, &package.name);
    for target in package.targets.iter().filter(|target| target.kind() == Kind::Binary) {
        let name = &target.name;
        // Whether a dependency's feature is on is not recorded with the test.
        let is_off = |feature: &&String| {
            !feature.contains('/')
                && enabled.as_ref().is_some_and(|enabled| !enabled.contains(feature))
        };
        let missing: Vec<_> = target.required_features.iter().filter(is_off).cloned().collect();
        let from_nextest = env::var_os(format!("NEXTEST_BIN_EXE_{}", name.replace('-', "_")));
        let binary = if !missing.is_empty() {
            Err(format!(
                "cargo did not build it, since a feature that it requires is off. Pass `--features {}`",
                missing.join(",")
            ))
        } else if let Some(known) =
            binaries.remove(name).or(from_nextest.map(|path| Ok(path.into())))
        {
            known
        } else if let Some(folder) =
            cargo::profile_folder(&test).filter(|_| package.has_integration_test(&test))
        {
            Ok(folder.join(format!("{name}{}", env::consts::EXE_SUFFIX)))
        } else {
            Err("cargo builds a package's binaries only for its integration tests. Move this test to tests/".to_owned())
        };
        binaries.insert(name.clone(), binary);
    }
}

/// A folder with the package's binaries alone. Cargo's own also has old ones, and other packages'.
#[cfg(unix)]
fn binaries_folder() -> io::Result<PathBuf> {
    use std::os::unix::fs::{PermissionsExt, symlink};

    use crate::files::{digest, shell_word, with_suffix};

    let key = digest(format!("{:?}", *BINARIES).as_bytes());
    let folder = settings::work_folder().join(format!("bin/{key:016x}"));
    if folder.exists() {
        return Ok(folder);
    }
    let draft = with_suffix(&folder, &format!("-{}", std::process::id()));
    std::fs::create_dir_all(&draft)?;
    for (name, binary) in BINARIES.iter() {
        let path = draft.join(name);
        crate::files::remove_if_present(&path)?;
        match binary {
            Ok(binary) => symlink(binary, path)?,
            Err(reason) => {
                let message = shell_word(&format!("cannot run `{name}`: {reason}"));
                std::fs::write(&path, format!("#!/bin/sh\necho {message} >&2\nexit 127\n"))?;
                std::fs::set_permissions(&path, PermissionsExt::from_mode(0o755))?;
            }
        }
    }
    // If this fails, another test has made the folder meanwhile.
    std::fs::rename(&draft, &folder).or_else(|_| std::fs::remove_dir_all(&draft))?;
    Ok(folder)
}

/// Links need a privilege here, so this is the folder that cargo builds the binaries in.
#[cfg(not(unix))]
fn binaries_folder() -> io::Result<PathBuf> {
    let built = BINARIES.values().flatten().next();
    Ok(built.and_then(|binary| binary.parent()).unwrap_or(&settings::work_folder()).to_owned())
}
