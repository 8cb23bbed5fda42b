//! Running single tests of a finished run once more.

use anyhow::Result;
use goldcov::internal::ProcessGroup;

use super::Instruments;
use super::execute::{Executor, Purpose};
use super::reader::Reader;
use super::runner::Runner;
use super::tools::Tools;
use crate::run::{Run, Test};

pub struct Rerunner<'a> {
    executor: Executor<'a>,
    instruments: &'a Instruments,
    reader: Reader<'a>,
    group: ProcessGroup,
}

impl<'a> Rerunner<'a> {
    pub fn new(executor: Executor<'a>, instruments: &'a Instruments, tools: &'a Tools) -> Self {
        let reader = Reader::new(&instruments.decoder, &instruments.table, &tools.llvm);
        Self { executor, instruments, reader, group: ProcessGroup::default() }
    }

    /// The files and regions by which a result is numbered.
    pub fn code(&self) -> &'a Run {
        &self.instruments.table.run
    }

    /// The test as it went this time, and its output. `None` if this build does not have its binary.
    pub fn run(&mut self, test: &Test) -> Result<Option<(Test, String)>> {
        let build = &self.instruments.build;
        let Some(binary) = build.binaries.iter().find(|binary| binary.label() == test.binary)
        else {
            return Ok(None);
        };
        let runner = Runner::new(&self.executor, &self.reader, build, binary)?;
        let measured = runner.run_alone(
            test.name_in_binary(),
            Purpose::Repeat,
            self.executor.options.timeout,
            &mut self.group,
        )?;
        Ok(Some((measured.test, measured.output)))
    }
}
