//! What cargo and rustc recorded of a build's inputs.

use std::collections::{BTreeSet, HashMap};
use std::fs;
use std::path::{Path, PathBuf};

use camino::{Utf8Path, Utf8PathBuf};
use cargo_metadata::{Artifact, BuildScript, PackageId};
use goldcov::tool::DepInfo;
use ignore::WalkBuilder;

use crate::exec::build::Build;
use crate::support::paths::normalize;

/// All paths are absolute.
#[derive(Default)]
pub struct BuildRecords<'a> {
    /// Those of the packages that are on this disk, and not from a registry or from git.
    pub crates: Vec<CompiledCrate<'a>>,
    /// The files and folders that those packages' build scripts name as their inputs.
    pub script_inputs: Vec<Utf8PathBuf>,
    /// The names that `env!` and `option_env!` were given, and those that build scripts name as their inputs.
    pub variables: BTreeSet<String>,
    /// The crates of which no record was found.
    pub unknown: BTreeSet<String>,
    /// Whether one of those packages has a build script that does not name its inputs.
    pub has_silent_script: bool,
}

pub struct CompiledCrate<'a> {
    pub artifact: &'a Artifact,
    /// Its modules, and the files that they embed.
    pub sources: Vec<Utf8PathBuf>,
}

impl<'a> BuildRecords<'a> {
    /// `root` is the workspace's, where rustc's relative paths start.
    pub fn of(root: &Utf8Path, build: &'a Build) -> Self {
        let mut records = Self::default();
        let mut listings = HashMap::new();
        for artifact in &build.artifacts {
            let mut infos = Vec::from_iter(record_beside(artifact));
            if infos.is_empty()
                && is_local(&artifact.package_id)
                && let Some(folder) = artifact.filenames.first().and_then(|output| output.parent())
            {
                let listing = listings.entry(folder).or_insert_with(|| records_below(folder));
                infos.extend(listing.iter().filter_map(|path| read_if_of(artifact, path, root)));
            }
            records.add_crate(root, artifact, &infos);
        }
        for script in &build.scripts {
            records.add_script(script, build);
        }
        records
    }

    fn add_crate(&mut self, root: &Utf8Path, artifact: &'a Artifact, infos: &[DepInfo]) {
        for text in infos.iter().flat_map(|info| fs::read_to_string(&info.path)) {
            // The name is followed by `=` and a value if the variable was set.
            let entries = text.lines().filter_map(|line| line.strip_prefix("# env-dep:"));
            self.variables
                .extend(entries.filter_map(|entry| entry.split('=').next()).map(Into::into));
        }
        if !is_local(&artifact.package_id) {
            return;
        }
        if infos.is_empty() {
            self.unknown.insert(artifact.target.name.clone());
        }
        let sources = infos.iter().flat_map(|info| &info.sources);
        let sources = sources.filter_map(|source| Utf8Path::from_path(source));
        let sources = sources.map(|source| root.join(source)).collect();
        self.crates.push(CompiledCrate { artifact, sources });
    }

    fn add_script(&mut self, script: &BuildScript, build: &Build) {
        // What it printed, in either of the layouts of cargo's build folder.
        let places = ["output", "run/stdout"].map(|name| script.out_dir.with_file_name(name));
        let printed = places.iter().find_map(|place| fs::read(place).ok()).unwrap_or_default();
        let printed = String::from_utf8_lossy(&printed);
        let directives =
            printed.lines().filter_map(|line| line.strip_prefix("cargo:")?.split_once('='));
        let mut paths = Vec::new();
        let mut names_inputs = false;
        for (name, value) in directives {
            match name.trim_start_matches(':') {
                "rerun-if-changed" => paths.push(value),
                "rerun-if-env-changed" => self.variables.extend([value.to_owned()]),
                _ => continue,
            }
            names_inputs = true;
        }
        let own = build.artifacts.iter().find(|artifact| artifact.package_id == script.package_id);
        if let Some(artifact) = own.filter(|_| is_local(&script.package_id)) {
            self.has_silent_script |= !names_inputs;
            let package = artifact.manifest_path.with_file_name("");
            self.script_inputs.extend(paths.iter().map(|path| package.join(path)));
        }
    }
}

/// Both of the forms that cargo has given a package's id name the kind of its source.
fn is_local(package: &PackageId) -> bool {
    package.repr.contains("path+file:")
}

/// rustc writes `name-HASH.d` beside its output. Cargo moves a program or a shared library away from there, and
/// renames a build script.
fn record_beside(artifact: &Artifact) -> Option<DepInfo> {
    let read =
        |path: Utf8PathBuf| DepInfo::read(path.as_ref()).filter(|info| !info.sources.is_empty());
    artifact.filenames.iter().find_map(|output| {
        let stem = output.file_stem()?;
        let name = if artifact.target.is_custom_build() {
            let (_, hash) = output.parent()?.file_name()?.rsplit_once('-')?;
            &format!("{}-{hash}", crate_name(artifact))
        } else if artifact.executable.is_some() {
            stem
        } else {
            stem.strip_prefix("lib").unwrap_or(stem)
        };
        read(output.with_file_name(format!("{name}.d")))
    })
}

/// The `.d` files of a profile's folder, in either of its layouts.
fn records_below(folder: &Utf8Path) -> Vec<PathBuf> {
    let mut walk = WalkBuilder::new(folder);
    walk.standard_filters(false).max_depth(Some(5));
    walk.filter_entry(|entry| {
        entry.file_name() != "incremental" && entry.file_name() != ".fingerprint"
    });
    let paths = walk.build().flatten().map(ignore::DirEntry::into_path);
    paths.filter(|path| path.extension() == Some("d".as_ref())).collect()
}

/// It may be of an earlier build of the crate, with other features.
fn read_if_of(artifact: &Artifact, path: &Path, root: &Utf8Path) -> Option<DepInfo> {
    if path.file_stem()?.to_str()?.split('-').next()? != crate_name(artifact) {
        return None;
    }
    let info = DepInfo::read(path)?;
    let first = root.join(Utf8Path::from_path(info.sources.first()?)?);
    (normalize(&first) == normalize(&artifact.target.src_path)).then_some(info)
}

fn crate_name(artifact: &Artifact) -> String {
    artifact.target.name.replace('-', "_")
}
