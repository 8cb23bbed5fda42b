//! What a run's tests depended on besides the code: files, and variables of the environment.

use std::collections::BTreeSet;

use camino::{Utf8Path, Utf8PathBuf};

/// Paths are those of files in the repository, from the root. They start with `..` where they are outside it.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Reads {
    /// The files that the tests opened. A test's own fixture and goldens need not be among them.
    pub opened: BTreeSet<Utf8PathBuf>,
    /// The files that the compiler read: modules, and what they embed.
    pub compiled: BTreeSet<Utf8PathBuf>,
    /// The compiled files with which a crate starts.
    pub crate_roots: BTreeSet<Utf8PathBuf>,
    /// The compiled Rust files of libraries and programs that lie outside the root, or link to a file there.
    pub outside: BTreeSet<Utf8PathBuf>,
    /// The files and folders that build scripts name as their inputs.
    pub build_inputs: BTreeSet<Utf8PathBuf>,
    /// The compiled files that were saved again while the tests ran. A saved run does not have these.
    pub edited_since: BTreeSet<Utf8PathBuf>,
    /// Why the tests may depend on more files than these, as a clause that follows "since".
    pub unwatched: Option<String>,
    /// The names of the variables that the build and the tests asked for. `None` if any variable may have
    /// mattered, and for a saved run.
    pub variables: Option<BTreeSet<String>>,
}

/// What a run depended on that its commit does not hold.
#[derive(Clone, Debug, PartialEq)]
pub struct Conditions {
    /// The names of the variables that matter. `None` if all do.
    pub variables: Option<BTreeSet<String>>,
    /// The ignored files whose content matters. `None` if that of all does.
    pub files: Option<BTreeSet<Utf8PathBuf>>,
    /// Of those variables' values, of those files, and of the list of all ignored files.
    pub digest: String,
    /// The digest of `Cargo.lock`, if git ignores it.
    pub lock_file: Option<String>,
}

impl Reads {
    /// Whether the build made something of this file.
    pub fn went_into_build(&self, path: &Utf8Path) -> bool {
        self.compiled.contains(path)
            || path.ancestors().any(|part| self.build_inputs.contains(part))
    }

    /// Those of two runs together.
    pub fn join(mut self, other: Self) -> Self {
        self.opened.extend(other.opened);
        self.compiled.extend(other.compiled);
        self.crate_roots.extend(other.crate_roots);
        self.outside.extend(other.outside);
        self.build_inputs.extend(other.build_inputs);
        self.unwatched = self.unwatched.into_iter().chain(other.unwatched).min();
        self.variables = self.variables.zip(other.variables).map(|(ours, theirs)| &ours | &theirs);
        self
    }
}
