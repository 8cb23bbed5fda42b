//! What cargo knows about a test binary: its workspace, its features and the files that it was built from.

pub mod build_folders;
pub mod dep_info;
pub mod workspace;

use std::path::Path;

use serde::Deserialize;

/// The crate's name in the name of one of cargo's outputs, such as `golden-0123456789abcdef.d`. Cargo
/// leaves the hash out for a shared library and, in some layouts, for programs and build scripts.
pub fn crate_name(output: &Path) -> Option<&str> {
    let stem = output.file_stem()?.to_str()?;
    let is_hash = |text: &str| text.len() == 16 && text.chars().all(|c| c.is_ascii_hexdigit());
    match stem.rsplit_once('-') {
        Some((name, hash)) if is_hash(hash) => Some(name),
        _ => Some(stem),
    }
}

/// The folder such as `target/debug` that a test binary was built below.
pub fn profile_folder(binary: &Path) -> Option<&Path> {
    let is_profile = |folder: &&Path| {
        let has_lock =
            [".cargo-build-lock", ".cargo-lock"].iter().any(|name| folder.join(name).is_file());
        folder.join(".fingerprint").is_dir() || has_lock && folder.join("build").is_dir()
    };
    binary.ancestors().find(is_profile)
}

/// The features of its package that a test binary was built with.
///
/// Cargo tells a running test nothing of them, so they are read from its record of the build.
pub fn features(binary: &Path, package: &str) -> Option<Vec<String>> {
    #[derive(Deserialize)]
    struct Fingerprint {
        /// A JSON array, as text.
        features: String,
    }
    let (_, hash) = binary.file_stem()?.to_str()?.rsplit_once('-')?;
    // Cargo's usual layout, and the one in which each unit has a folder of its own.
    let folders = [
        profile_folder(binary)?.join(format!(".fingerprint/{package}-{hash}")),
        binary.parent()?.with_file_name("fingerprint"),
    ];
    let files = folders.iter().flat_map(|folder| folder.read_dir()).flatten().flatten();
    let record = files
        .map(|entry| entry.path())
        .find(|path| path.extension().is_some_and(|extension| extension == "json"))?;
    let fingerprint: Fingerprint = serde_json::from_slice(&std::fs::read(record).ok()?).ok()?;
    serde_json::from_str(&fingerprint.features).ok()
}
