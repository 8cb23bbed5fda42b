//! The code of proc macros, which runs in the compiler. A switch cannot be turned on there.

use std::collections::HashSet;

use camino::Utf8PathBuf;
use cargo_metadata::{Metadata, Target};

use crate::model::run::{Regions, Run, TestId};
use crate::workspace::project::Project;
use crate::workspace::roles;

/// The regions of the workspace's proc macros.
pub fn of_proc_macros(project: &Project, metadata: &Metadata, run: &Run) -> Regions {
    let targets = metadata.packages.iter().flat_map(|package| &package.targets);
    let macros = targets.filter(|target| target.is_proc_macro());
    let roots: Vec<_> = macros.map(|target| project.relative(&target.src_path)).collect();
    let macro_files: HashSet<Utf8PathBuf> = roles::modules_of(project, &roots);
    let of_macros = run.files.iter().filter(|file| macro_files.contains(&file.path));
    of_macros.flat_map(|file| file.regions.clone()).collect()
}

/// The regions that have run, but only in the compiler: during the build, or in one that a test started.
pub fn regions(metadata: &Metadata, run: &Run, of_macros: &Regions) -> Regions {
    // Only these link a proc macro's code, and can call it as any other.
    let with_macros = metadata
        .packages
        .iter()
        .filter(|package| package.targets.iter().any(Target::is_proc_macro));
    let unit_tests: HashSet<_> =
        with_macros.map(|package| format!("{}/lib", package.name)).collect();
    if unit_tests.is_empty() {
        return Regions::new();
    }
    let compile_time = TestId::compile_time();
    let mut at_run_time = Regions::new();
    for test in run.tests.iter().filter(|test| test.id != compile_time) {
        if unit_tests.contains(&test.id.binary) {
            at_run_time |= &test.regions;
        } else {
            at_run_time |= &test.regions - of_macros;
        }
    }
    run.covered() - at_run_time
}
