//! What a test binary was built from, by content. An output is outdated once any of that changes.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use crate::cargo::crate_name;
use crate::cargo::dep_info::{DepInfo, Output, watched_by_build_script};
use crate::cargo::workspace::{Kind, Package, Workspace};
use crate::files::{GOLDEN_SUFFIX, digest, relative_to, write_atomically};
use crate::protocol::{FileContent, Provenance, encode, read_message};

/// What decides how cargo builds. One of these that appears is a change too.
const BUILD_SETTINGS: [&str; 6] = [
    "Cargo.toml",
    "Cargo.lock",
    ".cargo/config.toml",
    ".cargo/config",
    "rust-toolchain.toml",
    "rust-toolchain",
];

/// A member of the workspace that a test depends on.
struct Member<'a> {
    package: &'a Package,
    /// Whether cargo is sure to have brought it up to date for this test.
    always_built: bool,
}

#[derive(Default)]
struct Collector {
    /// For each file, when the compiler last read it.
    files: BTreeMap<PathBuf, Option<SystemTime>>,
    /// The files that cargo would have compiled again, had they changed before the build.
    up_to_date: BTreeSet<PathBuf>,
}

impl Provenance {
    /// Of `binary`, which is a test of the package in the folder `package`.
    pub fn of(binary: &Path, package: &Path) -> Self {
        let workspace = Workspace::of(package);
        let root = workspace.as_ref().map_or(package, |workspace| &workspace.root);
        let mut collector = Collector::default();
        for name in BUILD_SETTINGS {
            collector.files.insert(root.join(name), None);
            collector.files.insert(package.join(name), None);
        }
        let own_package = workspace
            .as_ref()
            .and_then(|workspace| Some((workspace, workspace.package_in(package)?)));
        match (own_package, DepInfo::read(&binary.with_extension("d"))) {
            (Some((workspace, package)), Some(own)) => {
                collector.add_crate(root, &own, true);
                collector.add_dependencies(workspace, package, binary);
            }
            // A doctest has no dependency file, so any file could be its source.
            (Some((workspace, package)), None) => {
                for member in members(workspace, package) {
                    collector.add_path(member.package.folder());
                }
            }
            (None, _) => collector.add_path(package),
        }
        let files =
            collector.files.keys().map(|path| (relative_to(path, root), collector.content(path)));
        Self { root: root.to_owned(), files: files.collect() }
    }

    /// Writes it to the file `record`.
    pub fn save(&self, record: &Path) -> std::io::Result<()> {
        write_atomically(record, &encode(self)?)
    }

    pub(crate) fn read(record: &Path) -> Option<Self> {
        read_message(record)
    }
}

impl FileContent {
    /// A folder's content is the names of its files.
    pub(crate) fn of(path: &Path) -> Self {
        if path.is_dir() {
            let names: Vec<_> = input_files(path).map(|file| relative_to(&file, path)).collect();
            return Self::Digest(digest(format!("{names:?}").as_bytes()));
        }
        std::fs::read(path).map_or(Self::Missing, |bytes| Self::Digest(digest(&bytes)))
    }
}

impl Collector {
    fn add_dependencies(&mut self, workspace: &Workspace, own: &Package, binary: &Path) {
        let root = &workspace.root;
        let mut crates = DepInfo::all_beside(binary);
        crates.retain(|info| info.output != Output::Metadata);
        crates.sort_by_key(|info| std::cmp::Reverse(info.written));
        let main_file = |info: &DepInfo| info.sources.first().map(|source| root.join(source));

        for Member { package, always_built } in members(workspace, own) {
            self.add_path(&package.manifest_path);
            let runs_binaries = package.name == own.name && own.has_integration_test(binary);
            for target in &package.targets {
                let output = match target.kind() {
                    Kind::Library => Output::Library,
                    Kind::Binary if runs_binaries => Output::Executable,
                    Kind::BuildScript => {
                        self.add_build_script_inputs(package, binary);
                        Output::Executable
                    }
                    _ => continue,
                };
                // It may have been built with several sets of features. The last is probably ours.
                let name = target.crate_name();
                let builds = crates.iter().filter(|info| {
                    info.output == output
                        && crate_name(&info.path) == Some(&name)
                        && main_file(info).as_ref() == Some(&target.src_path)
                });
                let is_sure = always_built && target.required_features.is_empty();
                for (index, info) in builds.enumerate() {
                    self.add_crate(root, info, is_sure && index == 0);
                }
            }
        }

        // Path dependencies and patches from outside the workspace.
        let targets = workspace.packages.iter().flat_map(|package| &package.targets);
        let of_members: BTreeSet<_> = targets.map(|target| &target.src_path).collect();
        for info in crates.iter().filter(|info| info.output == Output::Library) {
            if main_file(info).is_some_and(|file| !of_members.contains(&file) && is_editable(&file))
            {
                self.add_crate(root, info, false);
            }
        }
    }

    fn add_crate(&mut self, root: &Path, info: &DepInfo, is_up_to_date: bool) {
        for path in info.sources.iter().map(|source| root.join(source)) {
            if is_up_to_date {
                self.up_to_date.insert(path.clone());
            }
            let last_read = self.files.entry(path).or_default();
            *last_read = Some(info.written).max(*last_read);
        }
    }

    fn add_build_script_inputs(&mut self, package: &Package, binary: &Path) {
        let Some(watched) = watched_by_build_script(binary, &package.name) else {
            return self.add_path(package.folder());
        };
        for path in watched.iter().map(|path| package.folder().join(path)) {
            self.add_path(&path);
            // So that a file which appears there is noticed.
            self.files.entry(path).or_default();
        }
    }

    /// Adds a file, or the files of a folder.
    fn add_path(&mut self, path: &Path) {
        for file in input_files(path) {
            self.files.entry(file).or_default();
        }
    }

    /// No content is known of a file that was edited between the build and now. Times decide only
    /// that, as they do for cargo, which builds the file again on the next run.
    fn content(&self, path: &Path) -> FileContent {
        let content = FileContent::of(path);
        let modified = path.metadata().and_then(|about| about.modified()).ok();
        let edited = modified > self.files[path] && modified <= Some(SystemTime::now());
        if edited && self.up_to_date.contains(path) {
            FileContent::EditedAfterBuild
        } else {
            content
        }
    }
}

/// The file `path`, or the files of that folder less what tests and tools write there, in order.
fn input_files(path: &Path) -> impl Iterator<Item = PathBuf> {
    let is_input = |entry: &walkdir::DirEntry| {
        let name = entry.file_name().to_string_lossy();
        let is_output = name.starts_with('.')
            || name == "node_modules"
            || name == "target" && entry.depth() == 1
            || [GOLDEN_SUFFIX, ".new", ".log"].iter().any(|suffix| name.ends_with(suffix));
        let is_foreign = || {
            let marks = ["CACHEDIR.TAG", "Cargo.toml", ".goldcov-lock"];
            marks.iter().any(|mark| entry.path().join(mark).exists())
        };
        entry.depth() == 0 || !(is_output || entry.file_type().is_dir() && is_foreign())
    };
    let entries =
        walkdir::WalkDir::new(path).sort_by_file_name().into_iter().filter_entry(is_input);
    entries.flatten().map(walkdir::DirEntry::into_path).filter(|path| path.is_file())
}

/// `own`, and the members that its tests depend on.
fn members<'a>(workspace: &'a Workspace, own: &'a Package) -> Vec<Member<'a>> {
    let mut members = vec![Member { package: own, always_built: true }];
    let mut next = 0;
    while let Some(&Member { package, always_built }) = members.get(next) {
        for dependency in &package.dependencies {
            let Some(package) =
                dependency.path.as_ref().and_then(|path| workspace.package_in(path))
            else {
                continue;
            };
            let is_new = members.iter().all(|known| known.package.name != package.name);
            if is_new && (next == 0 || !dependency.is_for_tests()) {
                members.push(Member {
                    package,
                    always_built: always_built && !dependency.is_conditional(),
                });
            }
        }
        next += 1;
    }
    members
}

/// Whether a source file is the user's. Cargo marks what it downloads or vendors, and the lock file covers that.
fn is_editable(source: &Path) -> bool {
    let is_marked = |folder: &Path| {
        [".cargo-ok", ".cargo-checksum.json"].iter().any(|mark| folder.join(mark).exists())
    };
    !source.ancestors().skip(1).any(is_marked) && source.exists()
}
