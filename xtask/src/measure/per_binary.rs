//! The fallback for a toolchain whose formats goldcov cannot read: whole binaries, and LLVM's tools.

use anyhow::Result;
use goldcov::internal::ProcessGroup;

use super::build::Build;
use super::decoder::add;
use super::execute::{self, Executor, Purpose};
use super::strays::Strays;
use super::table::Table;
use super::{Results, Tools, listing, llvm};
use crate::run::Test;

/// Runs each binary whole, and has LLVM's tools read its profiles.
pub fn run(
    executor: &Executor,
    tools: &Tools,
    build: &Build,
    note: String,
    table: impl FnOnce(&[llvm::Export]) -> Table,
) -> Result<(Table, Results)> {
    let (mut tests, mut exports, mut comparisons) = (Vec::new(), Vec::new(), Vec::new());
    for (position, binary) in (0..).zip(&build.binaries) {
        if executor.options.partition.is_some_and(|share| !share.takes(position)) {
            continue;
        }
        let mut group = ProcessGroup::default();
        let count =
            listing::list(binary, executor, &mut group)?.map_or(1, |names| names.len().max(1));
        let (strays, timeout) =
            (Strays::watch(build, binary)?, executor.options.timeout.saturating_mul(count as u32));
        let execution = executor.run(binary, None, Purpose::Result, timeout, &mut group)?;
        strays.move_into(execution.folder.path())?;
        let objects: Vec<_> =
            std::iter::once(&binary.path).chain(&build.others).map(AsRef::as_ref).collect();
        exports.push(llvm::export(
            &tools.llvm,
            &objects,
            &execute::profiles(execution.folder.path())?,
            execution.folder.path(),
        )?);
        // Only in a binary of suites without validators is all the code known to be pinned.
        let golden = execution.test.golden
            && !execution.was_validated()
            && (count == 1 || !listing::has_harness(binary)?);
        comparisons.extend(execution.comparisons);
        tests.push((Test { golden, ..execution.test }, execution.output));
    }
    let table = table(&exports);
    let mut counts = vec![0; table.run.regions.len()];
    for ((test, _), export) in tests.iter_mut().zip(&exports) {
        let hits = export.hits(&table);
        add(&mut counts, &hits);
        test.regions = hits.iter().map(|(id, _)| *id).collect();
    }
    let macros = (!build.proc_macros.is_empty())
        .then(|| "What proc macros run at compile time is not counted.".to_owned());
    Ok((
        table,
        Results { counts, tests, comparisons, notes: [note].into_iter().chain(macros).collect() },
    ))
}
