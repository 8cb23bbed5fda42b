//! The fallback for a toolchain whose formats goldcov cannot read: whole binaries, and LLVM's tools.

use anyhow::Result;
use goldcov::tool::ProcessGroup;

use super::goldens::describe_test;
use super::results::{MeasuredTest, Results};
use super::stray_profiles::Strays;
use crate::collect::llvm::export::{self, Export, Llvm};
use crate::collect::llvm::instrument::InstrumentedBuild;
use crate::collect::llvm::profile::profiles_in;
use crate::collect::region_table::RegionTable;
use crate::exec::binary::{Harness, TestBinary};
use crate::exec::executor::{Executor, Purpose};
use crate::exec::listing::list_tests;
use crate::model::run::{Shard, add_hits, regions_hit};

/// Runs each binary whole, and has LLVM's tools read its profiles.
pub fn run(
    executor: &Executor,
    llvm: &Llvm,
    instrumented: &InstrumentedBuild,
    shard: Option<Shard>,
) -> Result<Vec<(MeasuredTest, Export)>> {
    let mut measured = Vec::new();
    for (position, binary) in (0..).zip(&instrumented.build.binaries) {
        if shard.is_none_or(|shard| shard.takes(position)) {
            measured.push(run_whole(executor, llvm, instrumented, binary)?);
        }
    }
    Ok(measured)
}

/// Gives each binary its regions, as `table` numbers them.
pub fn results(binaries: Vec<(MeasuredTest, Export)>, table: &RegionTable) -> Results {
    let mut results = Results { counts: table.zeros(), ..Results::default() };
    for (mut measured, exported) in binaries {
        let mut hits = exported.hits(|file, span| table.id(file, span));
        table.take_snapshots(&mut hits);
        add_hits(&mut results.counts, &hits);
        measured.test.regions = regions_hit(&hits);
        results.tests.push(measured);
    }
    results
}

fn run_whole(
    executor: &Executor,
    llvm: &Llvm,
    instrumented: &InstrumentedBuild,
    binary: &TestBinary,
) -> Result<(MeasuredTest, Export)> {
    let mut group = ProcessGroup::default();
    let tests = list_tests(executor, binary, &mut group)?.tests.len().max(1);
    let strays = Strays::watch(instrumented, binary)?;
    let timeout = executor.options.timeout.saturating_mul(tests as u32);
    let result = executor.run(binary, &binary.id(), Purpose::Result, timeout, &mut group)?;
    let scratch = result.scratch.path();
    strays.move_into(scratch)?;
    let objects: Vec<_> = std::iter::once(&binary.path)
        .chain(&instrumented.build.others)
        .map(AsRef::as_ref)
        .collect();
    let exported = export::export(
        llvm,
        &objects,
        &instrumented.source_names,
        &profiles_in(scratch)?,
        scratch,
    )?;

    let mut test = describe_test(executor.project, binary, &result);
    // Only in a binary of suites without validators is all the code known to be checked by goldens.
    test.golden &= !result.was_validated() && (tests == 1 || binary.harness()? != Harness::Libtest);
    Ok((
        MeasuredTest {
            output: result.output,
            comparisons: result.comparisons,
            ..MeasuredTest::new(test)
        },
        exported,
    ))
}
