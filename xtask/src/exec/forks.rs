//! The fork servers of one test binary: one for each test that runs at a time.

use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering};

use anyhow::Result;

use super::binary::TestBinary;
use super::executor::{Executor, Start, TestResult};
use super::fork_server::ForkServer;
use crate::model::run::TestId;

#[derive(Default)]
pub struct Forks {
    idle: Mutex<Vec<ForkServer>>,
    has_failed: AtomicBool,
}

/// What a test's process leaves of its coverage.
#[derive(Clone, Copy, PartialEq)]
pub enum Leaves {
    Profile,
    Counters,
}

impl Forks {
    /// `None` where the test has to be started in the usual way.
    pub fn run(
        &self,
        executor: &Executor,
        binary: &TestBinary,
        test: &TestId,
        how: &Start,
        leaves: Leaves,
    ) -> Option<TestResult> {
        if test.name.is_none() || binary.runner.is_some() || self.has_failed.load(Ordering::Relaxed)
        {
            return None;
        }
        let run = || {
            let idle = self.idle.lock().unwrap().pop();
            let mut server = idle.map_or_else(|| start(executor, binary), Ok)?;
            let result = executor.run_by(binary, test, how, |command, scratch, limits| {
                server.run(
                    command,
                    if leaves == Leaves::Counters { Some(scratch) } else { None },
                    limits,
                )
            })?;
            if server.is_running() {
                self.idle.lock().unwrap().push(server);
            }
            anyhow::Ok(result)
        };
        run().inspect_err(|_| self.has_failed.store(true, Ordering::Relaxed)).ok()
    }
}

fn start(executor: &Executor, binary: &TestBinary) -> Result<ForkServer> {
    let scratch = executor.work.temporary()?;
    Ok(ForkServer::start(
        executor.project,
        &mut executor.idle_command(binary, scratch.path())?,
        executor.options.timeout,
    )?)
}
