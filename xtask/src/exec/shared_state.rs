//! Noticing tests that pass in processes of their own and fail in the one that `cargo test` gives them.
//!
//! That takes a second run of every test, so it is done only where a binary has state that its tests would share.

use std::collections::HashSet;

use camino::Utf8Path;
use cargo_metadata::Metadata;

use super::binary::TestBinary;
use super::build::Build;
use super::nextest;
use super::symbols::{StateSymbols, Static, StaticName};
use crate::workspace::project::Project;

/// libtest calls this too, so only the source can tell whether the project does.
const SETS_PANIC_HOOK: &str = "set_hook";
/// Its statics are made to be shared by tests.
const HARNESS: &str = "goldcov";

/// Every test binary has their statics.
const STANDARD_CRATES: [&str; 7] =
    ["std", "core", "alloc", "test", "std_detect", "panic_unwind", "proc_macro"];

pub struct SharedState<'a> {
    project: &'a Project,
    /// The text of each of the product's files.
    product: Vec<&'a str>,
    /// The workspace's libraries and its path dependencies.
    own_crates: HashSet<String>,
    /// Whether the statics of all other libraries count too.
    counts_dependencies: bool,
    /// The workspace's dynamic libraries, which any test may load.
    libraries: Vec<&'a Utf8Path>,
}

impl<'a> SharedState<'a> {
    pub fn of(
        project: &'a Project,
        metadata: &Metadata,
        build: &'a Build,
        product: Vec<&'a str>,
    ) -> Self {
        let mut own_crates = HashSet::new();
        for package in &metadata.packages {
            let libraries = package.targets.iter().filter(|target| {
                target.is_lib() || target.is_rlib() || target.is_dylib() || target.is_cdylib()
            });
            own_crates.extend(libraries.map(|target| crate_name(&target.name)));
            let by_path = (package.dependencies.iter())
                .filter(|dependency| dependency.path.is_some() && dependency.name != HARNESS);
            own_crates.extend(by_path.map(|dependency| crate_name(&dependency.name)));
        }
        // A binary does not say which libraries only the harness has brought.
        let mut dependencies = metadata.packages.iter().flat_map(|package| &package.dependencies);
        let counts_dependencies = dependencies.any(|dependency| dependency.name != HARNESS);
        let libraries = (build.others.iter().map(AsRef::as_ref))
            .filter(|path: &&Utf8Path| path.extension() == Some(std::env::consts::DLL_EXTENSION))
            .collect();
        Self { project, product, own_crates, counts_dependencies, libraries }
    }

    /// Leaves out the statics of published libraries. Nearly every binary has some as caches, so with them each would
    /// be run whole for every mutant.
    pub fn of_own_crates_only(self) -> Self {
        Self { counts_dependencies: false, ..self }
    }

    pub fn may_affect(&self, binary: &TestBinary) -> bool {
        // A project that is set up for nextest may rely on a process for each test.
        if self.project.root.join(nextest::CONFIG_PATH).exists() {
            return false;
        }
        let of_tests = binary.sources(&self.project.root);
        let of_product = self.product.iter().copied();
        let texts: Vec<_> = of_product.chain(of_tests.iter().map(String::as_str)).collect();
        if texts.iter().any(|text| text.contains(SETS_PANIC_HOOK)) {
            return true;
        }
        let mut files = self.libraries.iter().copied().chain([binary.path.as_path()]);
        files.any(|file| {
            StateSymbols::read(file).is_none_or(|symbols| {
                symbols.has_process_setter
                    || symbols.statics.iter().any(|each| self.is_shared(each, binary, &texts))
            })
        })
    }

    /// Whether it counts, and several tests of `binary` get the same one. `texts` are the project's sources.
    fn is_shared(&self, variable: &Static, binary: &TestBinary, texts: &[&str]) -> bool {
        // libtest gives each test a thread of its own.
        if variable.is_thread_local && binary.uses_libtest {
            return false;
        }
        match &variable.name {
            StaticName::Path(path) => {
                let of_tests = crate_name(&binary.artifact.target.name);
                crates_in(path).any(|name| {
                    name == of_tests
                        || self.own_crates.contains(name)
                        || self.counts_dependencies && !STANDARD_CRATES.contains(&name)
                })
            }
            // Such a symbol does not say which crate it is from.
            StaticName::Bare(name) => [format!("static {name}:"), format!("static mut {name}:")]
                .iter()
                .any(|declaration| texts.iter().any(|text| text.contains(declaration))),
        }
    }
}

fn crate_name(target: &str) -> String {
    target.replace('-', "_")
}

/// The first part of each path in a demangled name.
fn crates_in(name: &str) -> impl Iterator<Item = &str> {
    let paths = name.split(|c: char| !c.is_alphanumeric() && c != '_' && c != ':');
    paths.filter_map(|path| Some(path.split_once("::")?.0))
}
