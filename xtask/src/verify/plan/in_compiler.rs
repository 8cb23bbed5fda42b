//! The code of proc macros, which runs in the compiler. A switch cannot be turned on there.

use std::collections::HashSet;

use camino::Utf8PathBuf;
use cargo_metadata::Metadata;

use crate::model::run::{Regions, Run, TestId};
use crate::workspace::project::Project;
use crate::workspace::roles;

/// The regions that have run, but only in the compiler: during the build, or in one that a test started.
pub fn regions(project: &Project, metadata: &Metadata, run: &Run) -> Regions {
    let mut macro_roots = Vec::new();
    // Only these link a proc macro's code, and can call it as any other.
    let mut unit_tests = HashSet::new();
    for package in &metadata.packages {
        for target in package.targets.iter().filter(|target| target.is_proc_macro()) {
            macro_roots.push(project.relative(&target.src_path));
            unit_tests.insert(format!("{}/lib", package.name));
        }
    }
    if macro_roots.is_empty() {
        return Regions::new();
    }
    let macro_files: HashSet<Utf8PathBuf> = roles::modules_of(project, &macro_roots);
    let of_macros = run.files.iter().filter(|file| macro_files.contains(&file.path));
    let of_macros: Regions = of_macros.flat_map(|file| file.regions.clone()).collect();

    let compile_time = TestId::compile_time();
    let mut at_run_time = Regions::new();
    for test in run.tests.iter().filter(|test| test.id != compile_time) {
        if unit_tests.contains(&test.id.binary) {
            at_run_time |= &test.regions;
        } else {
            at_run_time |= &test.regions - &of_macros;
        }
    }
    run.covered() - at_run_time
}
