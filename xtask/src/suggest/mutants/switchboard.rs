//! Running inputs in the build that has the mutants, with any of them on.
//!
//! The processes share a file with one byte for each switch. `hook/probe.rs` is the other side.

use std::io::{Read, Seek, Write};
use std::time::Duration;

use anyhow::Result;
use goldcov::tool::protocol::SWITCHES_VAR;
use tempfile::NamedTempFile;

use super::Mutants;
use crate::model::run::Regions;
use crate::suggest::run::{Subjects, WorkerPool};
use crate::suggest::subject::Input;
use crate::suggest::trial::{Trial, TrialOutcome};

const ON: u8 = 1;
const REACHED: u8 = 2;
const DIFFERED: u8 = 4;

/// Sets of mutants are indices into [`Mutants::missed`].
pub struct Switchboard<'a> {
    mutants: &'a Mutants<'a>,
    pub pool: WorkerPool<'a>,
    file: NamedTempFile,
    switches: Vec<u8>,
}

/// What the switches saw of one run.
pub struct Seen {
    pub reached: Regions,
    pub differed: Regions,
}

/// An input, with what the original code makes of it.
pub struct Baseline<'a> {
    input: &'a Input,
    status: Option<i64>,
    pub outcome: TrialOutcome,
    timeout: Duration,
}

#[derive(Default)]
pub struct Culprits {
    /// Each of these changes the outcome by itself.
    pub alone: Regions,
    /// These only do so together.
    pub together: Regions,
    /// Those of `alone` that make it hang.
    pub hanging: Regions,
}

impl<'a> Switchboard<'a> {
    pub fn new(subjects: &'a Subjects, mutants: &'a Mutants, warm_up: &'a [Input]) -> Result<Self> {
        let file = NamedTempFile::new_in(mutants.launcher.executor.work.scratch())?;
        file.as_file().set_len(mutants.switches as u64)?;
        let launcher = mutants.launcher.with_variable(SWITCHES_VAR, file.path());
        let pool = WorkerPool::of_build(subjects, launcher, warm_up);
        Ok(Self { mutants, pool, file, switches: vec![0; mutants.switches] })
    }

    pub fn probe(
        &mut self,
        input: &Input,
        on: &Regions,
        timeout: Duration,
    ) -> Result<(TrialOutcome, Seen)> {
        let trial = self.run(input, on, |pool| pool.probe(input, timeout))?;
        self.file.rewind()?;
        self.file.read_exact(&mut self.switches)?;
        let with = |bit: u8| {
            let numbered = (0..).zip(self.mutants.missed);
            numbered
                .filter(|(_, missed)| self.switches[missed.switch] & bit != 0)
                .map(|(index, _)| index)
                .collect()
        };
        Ok((trial.outcome, Seen { reached: with(REACHED), differed: with(DIFFERED) }))
    }

    /// `None` if the input is not sound.
    pub fn baseline<'i>(
        &mut self,
        input: &'i Input,
        status: Option<i64>,
        timeout: Duration,
    ) -> Result<Option<Baseline<'i>>> {
        let outcome =
            self.run(input, &Regions::new(), |pool| pool.pin(input, status, timeout))?.outcome;
        Ok(if outcome.is_sound() {
            Some(Baseline { input, status, outcome, timeout })
        } else {
            None
        })
    }

    /// Which of `suspects` would make the input's test fail. They are tried all at once, and then by halves.
    pub fn culprits(&mut self, baseline: &Baseline, suspects: &Regions) -> Result<Culprits> {
        let mut culprits = Culprits::default();
        self.bisect(baseline, &Vec::from_iter(suspects), &mut culprits)?;
        Ok(culprits)
    }

    /// Says whether `suspects` change the outcome.
    fn bisect(
        &mut self,
        baseline: &Baseline,
        suspects: &[u32],
        culprits: &mut Culprits,
    ) -> Result<bool> {
        let Baseline { input, status, timeout, .. } = *baseline;
        if suspects.is_empty() {
            return Ok(false);
        }
        let on = suspects.iter().collect();
        let outcome = self.run(input, &on, |pool| pool.pin(input, status, timeout))?.outcome;
        if outcome == baseline.outcome {
            return Ok(false);
        }
        if suspects.len() == 1 {
            if outcome.is_slow() {
                culprits.hanging |= &on;
            }
            culprits.alone |= on;
            return Ok(true);
        }
        let (first, second) = suspects.split_at(suspects.len() / 2);
        if !(self.bisect(baseline, first, culprits)? | self.bisect(baseline, second, culprits)?) {
            culprits.together |= on;
        }
        Ok(true)
    }

    fn run(
        &mut self,
        input: &Input,
        on: &Regions,
        work: impl FnOnce(&mut WorkerPool) -> Result<Trial>,
    ) -> Result<Trial> {
        if !self.pool.is_prepared(input.seed.subject) {
            self.set(&Regions::new())?;
            self.pool.prepare(input.seed.subject)?;
        }
        self.set(on)?;
        work(&mut self.pool)
    }

    fn set(&mut self, on: &Regions) -> Result<()> {
        self.switches.fill(0);
        for index in on {
            self.switches[self.mutants.missed[index as usize].switch] = ON;
        }
        self.file.rewind()?;
        Ok(self.file.write_all(&self.switches)?)
    }
}
