//! Keeping a target folder true to the checkout that uses it.

use std::collections::{BTreeMap, BTreeSet};
use std::process::Command;

use anyhow::{Context, Result};
use camino::{Utf8Path, Utf8PathBuf};
use cargo_metadata::Metadata;
use goldcov::tool::write_atomically;

use crate::support::exit::tool_failure;
use crate::support::subprocess::stdout;

/// Makes `folder` as cargo makes a target folder. From 1.97 on, cargo will not clean one without the tag.
pub fn create(folder: &Utf8Path) -> std::io::Result<()> {
    std::fs::create_dir_all(folder)?;
    std::fs::write(folder.join("CACHEDIR.TAG"), "Signature: 8a477f597d28d172789f06886806bc55\n")
}

/// Gives the target folder `to` all that has been built in `from`, with the files' times, by which cargo goes.
///
/// Cargo rewrites its own small files in place, so those are copied. The compiler replaces its outputs, so a
/// link will do for a large file.
pub fn copy_build(from: &Utf8Path, to: &Utf8Path) -> std::io::Result<()> {
    const LARGE: u64 = 64 << 10;
    let mut walk = ignore::WalkBuilder::new(from);
    walk.standard_filters(false)
        .filter_entry(|entry| entry.depth() > 3 || entry.file_name() != "incremental");
    for entry in walk.build() {
        let entry = entry.map_err(std::io::Error::other)?;
        let (source, about) = (entry.path(), entry.path().symlink_metadata()?);
        let copy = to.as_std_path().join(source.strip_prefix(from).expect("it is below"));
        if about.is_dir() {
            std::fs::create_dir_all(copy)?;
        } else if about.is_symlink() {
            crate::support::paths::link(&source.read_link()?, &copy)?;
        } else if about.len() < LARGE || std::fs::hard_link(source, &copy).is_err() {
            std::fs::copy(source, &copy)?;
            std::fs::File::options()
                .read(true)
                .write(cfg!(windows))
                .open(copy)?
                .set_modified(about.modified()?)?;
        }
    }
    Ok(())
}

/// Cleans the packages that another checkout was the last to build, with the `cargo clean` given. `layout` chooses
/// the profile and platform.
///
/// Cargo gives a package the same files in every checkout, and goes by their times alone. So where
/// two checkouts share a target folder, it would run one's tests for the other. The file `record`
/// keeps the checkout of each package.
pub fn clean_other_checkouts(
    metadata: &Metadata,
    record: &Utf8Path,
    layout: &[String],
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
            foreign.push(name);
        }
    }
    if !foreign.is_empty() {
        stdout(clean.args(layout).args(foreign.iter().map(|name| format!("--package={name}"))))?;
    }
    let updated = serde_json::to_vec(&roots)?;
    if updated != saved {
        write_atomically(record.as_ref(), &updated)
            .with_context(|| tool_failure!("cannot write {record}"))?;
    }
    Ok(())
}
