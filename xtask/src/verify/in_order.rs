//! Running whole test binaries as `cargo test` would, for a mutant that one test may pass on to another.

use std::collections::{BTreeSet, HashMap};
use std::sync::Mutex;
use std::time::Duration;

use anyhow::Result;
use goldcov::tool::ProcessGroup;

use super::plan::SiteId;
use super::runner::{InOrder, Runner, Stop};
use crate::exec::binary::TestBinary;

pub struct WholeRuns<'a> {
    runner: &'a Runner<'a>,
    /// All that the build has, in the order in which cargo would run them.
    pub binaries: &'a [TestBinary],
    /// The labels of the binaries whose tests share a static, or other state of their process.
    pub stateful: BTreeSet<String>,
    /// By the binaries' labels, how long they take with no mutant. `None` if they fail.
    usual_times: Mutex<HashMap<Vec<String>, Option<Duration>>>,
}

/// How binaries ended with a mutant on.
pub enum Ending {
    Passed,
    /// Twice, with the label of a test that failed, or else of its binary.
    Failed(String),
    /// goldcov ended the binary of this label.
    TimedOut(String),
    /// The time ran out, or they failed only once, or also with no mutant.
    Unknown,
}

impl<'a> WholeRuns<'a> {
    pub fn new(runner: &'a Runner, binaries: &'a [TestBinary], stateful: BTreeSet<String>) -> Self {
        Self { runner, binaries, stateful, usual_times: Mutex::default() }
    }

    pub fn run(
        &self,
        binaries: &[&'a TestBinary],
        mutant: SiteId,
        stop: Stop,
        group: &mut ProcessGroup,
    ) -> Result<Ending> {
        let Some(usual) = self.usual_time(binaries, stop, group)? else {
            return Ok(Ending::Unknown);
        };
        let conditions = self.runner.mutant_on_for_all(mutant, usual, stop);
        if let InOrder::Passed(_) = self.runner.run_in_order(binaries, &conditions, group)? {
            return Ok(Ending::Passed);
        }
        Ok(match self.runner.run_in_order(binaries, &conditions, group)? {
            InOrder::Failed(binary, ran) if ran.was_ended => Ending::TimedOut(binary.label()),
            InOrder::Failed(binary, ran) => {
                let named = ran.failed_tests().first().map(|name| (*name).to_owned());
                Ending::Failed(named.unwrap_or_else(|| binary.label()))
            }
            InOrder::Passed(_) | InOrder::Stopped => Ending::Unknown,
        })
    }

    fn usual_time(
        &self,
        binaries: &[&'a TestBinary],
        stop: Stop,
        group: &mut ProcessGroup,
    ) -> Result<Option<Duration>> {
        let labels: Vec<_> = binaries.iter().map(|binary| binary.label()).collect();
        let mut known = self.usual_times.lock().unwrap();
        if let Some(time) = known.get(&labels) {
            return Ok(*time);
        }
        let time =
            match self.runner.run_in_order(binaries, &self.runner.no_mutant(Some(stop)), group)? {
                InOrder::Passed(time) => Some(time),
                InOrder::Failed(..) | InOrder::Stopped => None,
            };
        known.insert(labels, time);
        Ok(time)
    }
}
