//! What a test binary was built from, by content. An output is outdated once any of that changes.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use crate::cargo::build_folders::{BuildFolders, Watched};
use crate::cargo::crate_name;
use crate::cargo::dep_info::{DepInfo, Output};
use crate::cargo::workspace::{Kind, Package, Target, Workspace};
use crate::files::{GOLDEN_SUFFIX, digest, relative_to, through_links, write_atomically};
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

/// What rustdoc calls the binary of a doctest.
const DOCTEST_BINARY: &str = "rust_out";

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
    /// The roots of the crates that were built, and of whose build no record was found.
    untraced: BTreeSet<PathBuf>,
}

/// Cargo's records of the build that a test is from.
struct Records<'a> {
    /// Of the workspace.
    root: &'a Path,
    folders: BuildFolders,
    /// The newest first.
    crates: Vec<DepInfo>,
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
                let records = Records::new(root, BuildFolders::of_test(binary));
                collector.add_members(&records, workspace, package, Some(&own));
                collector.add_outsiders(&records, workspace);
            }
            (Some((workspace, package)), None) if crate_name(binary) == Some(DOCTEST_BINARY) => {
                // A doctest has no dependency file, so any file of the package could be its source.
                collector.add_path(package.folder());
                let records = Records::new(root, BuildFolders::of_doctest(workspace));
                collector.add_members(&records, workspace, package, None);
                collector.add_outsiders(&records, workspace);
            }
            _ => collector.add_untraced(binary),
        }
        let files =
            collector.files.keys().map(|path| (relative_to(path, root), collector.content(path)));
        Self { root: root.to_owned(), files: files.collect() }
    }

    /// Adds files that the test reads while it runs. A relative path starts at the root.
    #[cfg(feature = "tool")]
    pub fn with_files(mut self, paths: &[&Path]) -> Self {
        for path in paths {
            let content = || FileContent::of(&self.root.join(path));
            self.files.entry(path.to_path_buf()).or_insert_with(content);
        }
        self
    }

    /// The same for the original of the copy in which the binary was built. `original_of` gives a path's original, and
    /// `is_own` says whether the copy has a text of its own there, so that the original must be read.
    #[cfg(feature = "tool")]
    pub fn of_original(
        self,
        original_of: impl Fn(&Path) -> PathBuf,
        is_own: impl Fn(&Path) -> bool,
    ) -> Self {
        let root = original_of(&self.root);
        let mut files = BTreeMap::new();
        for (path, mut content) in self.files {
            let copied = self.root.join(path);
            let original = original_of(&copied);
            if is_own(&copied) && matches!(content, FileContent::Digest(_)) {
                content = FileContent::of(&original);
            }
            files.insert(relative_to(&original, &root), content);
        }
        Self { root, files }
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

impl<'a> Records<'a> {
    fn new(root: &'a Path, folders: BuildFolders) -> Self {
        let mut crates = folders.crates();
        crates.sort_by_key(|info| std::cmp::Reverse(info.written));
        Self { root, folders, crates }
    }

    /// The file that the compiler was given.
    fn crate_root(&self, info: &DepInfo) -> Option<PathBuf> {
        Some(self.root.join(info.sources.first()?))
    }

    fn is_of(&self, info: &DepInfo, target: &Target) -> bool {
        let is_its_root = |file: PathBuf| through_links(&file) == through_links(&target.src_path);
        crate_name(&info.path) == Some(&target.crate_name())
            && self.crate_root(info).is_some_and(is_its_root)
    }
}

impl Collector {
    /// Adds what cargo built of the workspace for a test of `own`. `test` is `None` for a doctest.
    fn add_members(
        &mut self,
        records: &Records,
        workspace: &Workspace,
        own: &Package,
        test: Option<&DepInfo>,
    ) {
        let runs_binaries = test.is_some_and(|test| own.has_integration_test(&test.path));
        for Member { package, always_built } in members(workspace, own) {
            self.add_path(&package.manifest_path);
            for target in &package.targets {
                let is_needed = match target.kind() {
                    // A library's unit tests are a build of their own.
                    Kind::Library => {
                        target.is_linkable()
                            && !test.is_some_and(|test| records.is_of(test, target))
                    }
                    Kind::Binary if runs_binaries && package.name == own.name => {
                        target.required_features.is_empty()
                    }
                    Kind::BuildScript => true,
                    _ => continue,
                };
                self.add_target(records, package, target, always_built && is_needed);
            }
        }
    }

    /// Adds the path dependencies and patches from outside the workspace.
    fn add_outsiders(&mut self, records: &Records, workspace: &Workspace) {
        let targets = workspace.packages.iter().flat_map(|package| &package.targets);
        let of_members: BTreeSet<_> = targets.map(|target| &target.src_path).collect();
        let mut folders = BTreeSet::new();
        for info in records.crates.iter().filter(|info| info.output == Output::Library) {
            let Some(file) = records.crate_root(info) else { continue };
            if !of_members.contains(&file) && is_editable(&file) {
                self.add_crate(records.root, info, false);
                let folder = file.ancestors().find(|folder| folder.join("Cargo.toml").is_file());
                folders.extend(folder.map(Path::to_owned));
            }
        }
        for folder in folders.iter().filter(|folder| workspace.package_in(folder).is_none()) {
            self.add_path(&folder.join("Cargo.toml"));
            let its_workspace = Workspace::of(folder);
            let Some(package) = its_workspace.as_ref().and_then(|its| its.package_in(folder))
            else {
                self.add_path(folder);
                continue;
            };
            for target in package.targets.iter().filter(|each| each.kind() == Kind::BuildScript) {
                self.add_target(records, package, target, false);
            }
        }
    }

    /// `was_built` says that cargo is sure to have brought it up to date for this test.
    fn add_target(
        &mut self,
        records: &Records,
        package: &Package,
        target: &Target,
        was_built: bool,
    ) {
        let output =
            if target.kind() == Kind::Library { Output::Library } else { Output::Executable };
        let is_build = |info: &&DepInfo| info.output == output && records.is_of(info, target);
        let builds: Vec<_> = records.crates.iter().filter(is_build).collect();
        // It may have been built with several sets of features. The last is probably ours.
        for (index, info) in builds.iter().enumerate() {
            self.add_crate(records.root, info, was_built && index == 0);
        }
        let mut is_traced = !builds.is_empty();
        if target.kind() == Kind::BuildScript {
            match records.folders.watched_by_build_script(&package.name) {
                Some(watched) => self.add_watched(package, &watched),
                None => is_traced = false,
            }
        }
        if was_built && !is_traced {
            self.add_untraced(&target.src_path);
        }
    }

    fn add_untraced(&mut self, path: &Path) {
        self.files.entry(path.to_owned()).or_default();
        self.untraced.insert(path.to_owned());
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

    fn add_watched(&mut self, package: &Package, watched: &Watched) {
        if watched.whole_package {
            self.add_path(package.folder());
        }
        for path in watched.paths.iter().map(|path| package.folder().join(path)) {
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
        if self.untraced.contains(path) {
            return FileContent::Untraced;
        }
        let content = FileContent::of(path);
        let modified = path.metadata().and_then(|about| about.modified()).ok();
        let is_newer = modified > self.files[path] && modified <= Some(SystemTime::now());
        let edited = is_newer || content == FileContent::Missing;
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
    while let Some(&Member { package: dependent, always_built }) = members.get(next) {
        for dependency in &dependent.dependencies {
            let Some(package) =
                dependency.path.as_ref().and_then(|path| workspace.package_in(path))
            else {
                continue;
            };
            let is_new = members.iter().all(|known| known.package.name != package.name);
            if is_new && (next == 0 || !dependency.is_for_tests()) {
                members.push(Member {
                    package,
                    always_built: always_built && dependency.is_always_built(dependent),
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
