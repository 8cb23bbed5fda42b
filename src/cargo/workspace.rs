//! The part of `cargo metadata` that the harness needs. The `cargo_metadata` crate would tie users'
//! lock files to a newer Rust.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use serde::Deserialize;

#[derive(Deserialize)]
pub struct Workspace {
    #[serde(rename = "workspace_root")]
    pub root: PathBuf,
    pub packages: Vec<Package>,
    target_directory: PathBuf,
    /// Older versions of cargo have none.
    build_directory: Option<PathBuf>,
}

#[derive(Deserialize)]
pub struct Package {
    pub name: String,
    pub manifest_path: PathBuf,
    pub targets: Vec<Target>,
    pub dependencies: Vec<Dependency>,
}

#[derive(Deserialize)]
pub struct Target {
    pub name: String,
    kind: Vec<String>,
    pub src_path: PathBuf,
    #[serde(default, rename = "required-features")]
    pub required_features: Vec<String>,
}

#[derive(Deserialize)]
pub struct Dependency {
    pub path: Option<PathBuf>,
    kind: Option<String>,
    optional: bool,
    /// The platforms that it is for.
    target: Option<String>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    Library,
    Binary,
    BuildScript,
    /// An integration test or a benchmark, for which cargo builds the package's binaries.
    Test,
    Example,
}

impl Workspace {
    /// The workspace of the package in this folder. `None` if cargo cannot say.
    pub fn of(package: &Path) -> Option<Self> {
        let output = Command::new(std::env::var_os("CARGO").unwrap_or("cargo".into()))
            .args(["metadata", "--no-deps", "--offline", "--format-version=1", "--manifest-path"])
            .arg(package.join("Cargo.toml"))
            .stdin(Stdio::null())
            .output();
        serde_json::from_slice(&output.ok()?.stdout).ok()
    }

    /// Where cargo keeps its intermediate files, unless its command line says otherwise.
    pub fn build_folder(&self) -> &Path {
        self.build_directory.as_ref().unwrap_or(&self.target_directory)
    }

    pub fn package_in(&self, folder: &Path) -> Option<&Package> {
        self.packages.iter().find(|package| package.folder() == folder)
    }
}

impl Package {
    pub fn folder(&self) -> &Path {
        self.manifest_path.parent().unwrap_or(&self.manifest_path)
    }

    /// Whether `binary` is one of its integration tests or benchmarks.
    pub fn has_integration_test(&self, binary: &Path) -> bool {
        let name = super::crate_name(binary);
        self.targets
            .iter()
            .any(|target| target.kind() == Kind::Test && Some(&*target.crate_name()) == name)
    }
}

impl Target {
    pub fn kind(&self) -> Kind {
        match self.kind.first().map(String::as_str) {
            Some("bin") => Kind::Binary,
            Some("custom-build") => Kind::BuildScript,
            Some("test" | "bench") => Kind::Test,
            Some("example") => Kind::Example,
            _ => Kind::Library,
        }
    }

    /// Whether it is a library that Rust code can depend on, and not only one for C.
    pub fn is_linkable(&self) -> bool {
        self.kind.iter().any(|kind| ["lib", "rlib", "dylib", "proc-macro"].contains(&kind.as_str()))
    }

    pub fn crate_name(&self) -> String {
        self.name.replace('-', "_")
    }
}

impl Dependency {
    pub fn is_for_tests(&self) -> bool {
        self.kind.as_deref() == Some("dev")
    }

    /// Whether cargo builds it for `package` with any features and on any platform.
    pub fn is_always_built(&self, package: &Package) -> bool {
        let has_build_script =
            package.targets.iter().any(|target| target.kind() == Kind::BuildScript);
        let is_used = self.kind.as_deref() != Some("build") || has_build_script;
        is_used && !self.optional && self.target.is_none()
    }
}
