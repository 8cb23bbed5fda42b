//! Keeping a target folder true to the checkout that uses it.

use std::collections::{BTreeMap, BTreeSet};
use std::process::Command;

use anyhow::{Context, Result};
use camino::{Utf8Path, Utf8PathBuf};
use cargo_metadata::Metadata;
use goldcov::internal::write_atomically;

use crate::exit::tool_failure;
use crate::subprocess::stdout;

/// Makes `folder` as cargo makes a target folder. From 1.97 on, cargo will not clean one without the tag.
pub fn create(folder: &Utf8Path) -> std::io::Result<()> {
    std::fs::create_dir_all(folder)?;
    std::fs::write(folder.join("CACHEDIR.TAG"), "Signature: 8a477f597d28d172789f06886806bc55\n")
}

/// Those of cargo's arguments that choose the subfolder of a target folder.
pub fn layout_flags(cargo_args: &[String]) -> Vec<&str> {
    let chooses = |flag: &&str| {
        ["--release", "--profile=", "--target="].iter().any(|start| flag.starts_with(start))
    };
    cargo_args.iter().map(String::as_str).filter(chooses).collect()
}

/// Cleans the packages that another checkout was the last to build, with the `cargo clean` given.
///
/// Cargo gives a package the same files in every checkout, and goes by their times alone. So where
/// two checkouts share a target folder, it would run one's tests for the other. The file `record`
/// keeps the checkout of each package.
pub fn clean_other_checkouts(
    metadata: &Metadata,
    record: &Utf8Path,
    layout: &[&str],
    mut clean: Command,
) -> Result<()> {
    let root = &metadata.workspace_root;
    let mut local = BTreeSet::new();
    for package in &metadata.packages {
        local.insert(package.name.as_str());
        let is_inside = |dependency: &&cargo_metadata::Dependency| {
            dependency.path.as_ref().is_some_and(|path| path.starts_with(root))
        };
        local.extend(
            package
                .dependencies
                .iter()
                .filter(is_inside)
                .map(|dependency| dependency.name.as_str()),
        );
    }

    let saved = std::fs::read(record).unwrap_or_default();
    let mut roots: BTreeMap<String, Utf8PathBuf> =
        serde_json::from_slice(&saved).unwrap_or_default();
    let mut foreign = Vec::new();
    for name in local {
        let earlier = roots.insert(format!("{name} {}", layout.join(" ")), root.clone());
        if earlier.is_some_and(|earlier| earlier != *root) {
            foreign.push(format!("--package={name}"));
        }
    }
    if !foreign.is_empty() {
        stdout(clean.args(layout).args(foreign))?;
    }
    let updated = serde_json::to_vec(&roots)?;
    if updated != saved {
        write_atomically(record.as_ref(), &updated)
            .with_context(|| tool_failure!("cannot write {record}"))?;
    }
    Ok(())
}
