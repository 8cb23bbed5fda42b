//! Telling product code from test code, by following each crate's modules.

use std::collections::HashSet;

use camino::{Utf8Path, Utf8PathBuf};
use cargo_metadata::Metadata;

use super::project::Project;
use super::sources::{Source, Sources};
use crate::model::span::{Pos, Span};
use crate::support::paths::normalize;

pub const TEST_FOLDERS: [&str; 3] = ["tests", "benches", "examples"];

/// All paths are relative to the root.
pub struct SourceRoles {
    /// The files that a library or a program reaches without `cfg(test)`.
    files: HashSet<Utf8PathBuf>,
    /// The files that are reached only otherwise.
    test_files: HashSet<Utf8PathBuf>,
    /// Those of them that build scripts reach.
    build_files: HashSet<Utf8PathBuf>,
    /// The folders of the packages that count.
    packages: HashSet<Utf8PathBuf>,
    target_folder: Utf8PathBuf,
    pub include_tests: bool,
}

/// What a Rust file is part of.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Role {
    Product,
    Tests,
    BuildScript,
    /// A package that is not measured, such as a path dependency from outside the workspace.
    OtherPackage,
}

/// A file that is part of a crate.
#[derive(Clone, PartialEq, Eq, Hash)]
struct Reached {
    path: Utf8PathBuf,
    /// Where its `mod` declarations look.
    folder: Utf8PathBuf,
    role: Role,
}

impl Reached {
    /// The first file of a crate whose role does not matter.
    fn root(path: impl AsRef<Utf8Path>) -> Self {
        let path = path.as_ref();
        Self { path: path.to_owned(), folder: path.with_file_name(""), role: Role::Tests }
    }
}

impl SourceRoles {
    /// Reads the sources of every member on the way.
    pub fn scan(
        project: &Project,
        metadata: &Metadata,
        sources: &mut Sources,
        include_tests: bool,
    ) -> Self {
        let folder = |manifest: &Utf8Path| project.relative(&manifest.with_file_name(""));
        let mut level = Vec::new();
        for package in &metadata.packages {
            for target in &package.targets {
                let path = project.relative(&target.src_path);
                let role = if target.is_custom_build() {
                    Role::BuildScript
                } else if target.is_test() || target.is_bench() || target.is_example() {
                    Role::Tests
                } else {
                    Role::Product
                };
                // What lies in these folders needs no reading to be told apart.
                if !(role == Role::Tests && in_test_folder(&path, &folder(&package.manifest_path)))
                {
                    level.push(Reached { folder: path.with_file_name(""), path, role });
                }
            }
        }
        let seen = follow_modules(project, level, sources);
        let paths = |role| -> HashSet<_> {
            seen.iter()
                .filter(|file| file.role == role && sources.get(&file.path).is_some())
                .map(|file| file.path.clone())
                .collect()
        };
        let files = paths(Role::Product);
        let build_files = &paths(Role::BuildScript) - &files;
        Self {
            test_files: &(&paths(Role::Tests) - &files) | &build_files,
            build_files,
            files,
            packages: metadata
                .packages
                .iter()
                .map(|package| folder(&package.manifest_path))
                .collect(),
            target_folder: project.relative(&metadata.target_directory),
            include_tests,
        }
    }

    /// Counts only the packages with these manifests.
    pub fn restrict<'a>(
        &mut self,
        project: &Project,
        manifests: impl Iterator<Item = &'a Utf8PathBuf>,
    ) {
        self.packages =
            manifests.map(|manifest| project.relative(&manifest.with_file_name(""))).collect();
    }

    /// The path that reports give a file that the compiler names, if the file counts.
    pub fn path_of(&self, project: &Project, file: &Utf8Path) -> Option<Utf8PathBuf> {
        let (named, real) = (project.relative(file), project.relative(&project.inside(file)?));
        let path = if named.is_absolute() { real } else { named };
        if path.starts_with(&self.target_folder) || project.config.excludes(&path) {
            return None;
        }
        let package = package_of(project, &path)?;
        let is_product = self.files.contains(&path);
        let shared = is_product && package == "" && !project.root.join("src").is_dir();
        let is_test =
            !is_product && (self.test_files.contains(&path) || in_test_folder(&path, package));
        ((self.packages.contains(package) || shared) && (self.include_tests || !is_test))
            .then_some(path)
    }

    /// Of the file at `path`, which is relative to the root and need not exist.
    pub fn role_of(&self, project: &Project, path: &Utf8Path) -> Role {
        if self.build_files.contains(path) {
            Role::BuildScript
        } else if self.test_files.contains(path) {
            Role::Tests
        } else if package_of(project, path).is_some_and(|package| !self.packages.contains(package))
        {
            Role::OtherPackage
        } else {
            Role::Product
        }
    }

    /// Whether the package in `folder`, which is relative to the root, is one of those that count.
    pub fn counts_package(&self, folder: &Utf8Path) -> bool {
        self.packages.contains(folder)
    }

    /// Whether the code at `pos`, in a file that counts, counts too.
    pub fn counts(&self, source: Option<&Source>, pos: Pos) -> bool {
        self.include_tests
            || !source
                .and_then(|source| source.syntax.as_ref())
                .is_some_and(|syntax| syntax.is_test_code(pos))
    }
}

/// The files that are code of the crates that start with `roots`, and so are not merely embedded in them.
pub fn modules_of<'a>(
    project: &Project,
    roots: impl IntoIterator<Item = &'a Utf8PathBuf>,
) -> HashSet<Utf8PathBuf> {
    let roots = roots.into_iter().map(Reached::root).collect();
    let reached = follow_modules(project, roots, &mut Sources::default());
    reached.into_iter().map(|file| file.path).collect()
}

/// Those files of these crates that are brought in from within the spans that `marked` gives for a file,
/// and all that they bring in.
pub fn modules_below(
    project: &Project,
    roots: &[Utf8PathBuf],
    marked: impl Fn(&Utf8Path) -> Vec<Span>,
) -> HashSet<Utf8PathBuf> {
    let mut sources = Sources::default();
    let mut below = Vec::new();
    for file in follow_modules(project, roots.iter().map(Reached::root).collect(), &mut sources) {
        let spans = marked(&file.path);
        below.extend(children(&file, &sources, |at| spans.iter().any(|span| span.contains(at))));
    }
    follow_modules(project, below, &mut sources).into_iter().map(|file| file.path).collect()
}

/// The files of `level`, and all that they bring in.
fn follow_modules(
    project: &Project,
    mut level: Vec<Reached>,
    sources: &mut Sources,
) -> HashSet<Reached> {
    let mut seen = HashSet::new();
    while !level.is_empty() {
        level.retain(|file| seen.insert(file.clone()));
        sources.load(project, level.iter().map(|file| file.path.as_path()));
        level = level.iter().flat_map(|file| children(file, sources, |_| true)).collect();
    }
    seen
}

/// The folder of the nearest manifest. Vendored crates and a cargo home inside the root have their own.
fn package_of<'a>(project: &Project, path: &'a Utf8Path) -> Option<&'a Utf8Path> {
    path.ancestors().skip(1).find(|folder| project.root.join(folder).join("Cargo.toml").is_file())
}

fn in_test_folder(path: &Utf8Path, package: &Utf8Path) -> bool {
    TEST_FOLDERS.iter().any(|folder| path.starts_with(package.join(folder)))
}

/// The files that `file` may bring in, by the rules of the Reference's chapter on modules.
/// `is_wanted` is asked with the place of each declaration.
fn children(file: &Reached, sources: &Sources, is_wanted: impl Fn(Pos) -> bool) -> Vec<Reached> {
    let Some(syntax) = sources.get(&file.path).and_then(|source| source.syntax.as_ref()) else {
        return Vec::new();
    };
    let beside = file.path.with_file_name("");
    let mut children = Vec::new();
    let mut add = |at: Pos, path: Utf8PathBuf, folder: Option<Utf8PathBuf>| {
        if !is_wanted(at) {
            return;
        }
        let path = normalize(&path);
        children.push(Reached {
            folder: normalize(&folder.unwrap_or_else(|| path.with_file_name(""))),
            path,
            role: if syntax.is_test_code(at) { Role::Tests } else { file.role },
        });
    };
    for module in &syntax.modules {
        let folder =
            module.folders.iter().fold(file.folder.clone(), |folder, inline| folder.join(inline));
        for path in &module.paths {
            add(
                module.at,
                if module.folders.is_empty() { beside.join(path) } else { folder.join(path) },
                None,
            );
        }
        if module.paths.is_empty() {
            add(
                module.at,
                folder.join(format!("{}.rs", module.name)),
                Some(folder.join(&module.name)),
            );
            add(module.at, folder.join(&module.name).join("mod.rs"), None);
        }
    }
    for (at, path) in &syntax.includes {
        add(*at, beside.join(path), None);
    }
    children
}
