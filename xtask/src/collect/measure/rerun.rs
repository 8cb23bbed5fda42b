//! Running single tests of a finished run once more.

use anyhow::Result;
use goldcov::tool::ProcessGroup;

use super::binary_runner::BinaryRunner;
use super::profile_reader::{DecodedBuild, ProfileReader};
use super::results::MeasuredTest;
use crate::collect::llvm::tools::Tools;
use crate::exec::executor::{Executor, Purpose};
use crate::model::run::{Outcome, Run, Test};

pub struct Rerunner<'a> {
    executor: Executor<'a>,
    reader: ProfileReader<'a>,
    group: ProcessGroup,
}

impl<'a> Rerunner<'a> {
    pub fn new(executor: Executor<'a>, decoded: &'a DecodedBuild, tools: &'a Tools) -> Self {
        Self {
            executor,
            reader: ProfileReader::new(decoded, &tools.llvm),
            group: ProcessGroup::default(),
        }
    }

    /// The files and regions by which a result is numbered.
    pub fn code(&self) -> &'a Run {
        &self.reader.decoded.table.run
    }

    /// The test as it went this time. `None` if this build does not have its binary.
    pub fn run(&mut self, test: &Test) -> Result<Option<MeasuredTest>> {
        let binaries = &self.reader.decoded.instrumented.build.binaries;
        let Some(binary) = binaries.iter().find(|binary| binary.label() == test.id.binary) else {
            return Ok(None);
        };
        let runner = BinaryRunner::new(&self.executor, &self.reader, binary, 1)?;
        let whole = runner.run_alone(
            test.process(),
            Purpose::Repeat,
            self.executor.options.timeout,
            &mut self.group,
        )?;
        let is_wanted =
            |part: &MeasuredTest| part.test.id == test.id || part.test.outcome != Outcome::Passed;
        Ok(whole.split().into_iter().find(is_wanted))
    }
}
