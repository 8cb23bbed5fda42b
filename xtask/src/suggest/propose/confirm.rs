//! Running a find twice more, in the form that it would be committed in.

use std::time::Duration;

use anyhow::Result;
use goldcov::tool::protocol::PinnedOutput;

use super::Goal;
use crate::model::run::Regions;
use crate::suggest::run::WorkerPool;
use crate::suggest::search::Find;
use crate::suggest::subject::Input;
use crate::suggest::survey::Survey;
use crate::suggest::trial::TrialOutcome;

const LEAST_TIME: Duration = Duration::from_secs(10);

/// An input that does the same in two processes.
#[derive(Clone)]
pub struct Confirmed {
    /// Its seed is the fixture that it goes beside.
    pub input: Input,
    /// Of its file.
    pub content: Vec<u8>,
    pub outputs: Vec<PinnedOutput>,
    pub gain: Regions,
}

pub struct Confirmer<'a> {
    pub survey: &'a Survey<'a>,
    pub goal: &'a dyn Goal,
}

impl Confirmer<'_> {
    /// Among its own kind, and ending as they do, unless that loses some of its gain. The error says why it
    /// cannot be a fixture.
    pub fn best_form(
        &self,
        pools: &mut [WorkerPool; 2],
        find: &Find,
    ) -> Result<Result<Confirmed, String>> {
        let moved = Input {
            seed: self.survey.neighbour(&find.input.seed, find.erred),
            bytes: find.input.bytes.clone(),
        };
        let mut forms = Vec::new();
        let is_elsewhere = moved.seed.subject != find.input.seed.subject;
        for input in
            [moved].into_iter().chain(if is_elsewhere { Some(find.input.clone()) } else { None })
        {
            if self.needs_newline(&input) {
                forms.push(input.with([&input.bytes[..], b"\n"].concat()));
            }
            forms.push(input);
        }
        let last = forms.pop().expect("there is one at least");
        for input in forms {
            if let Ok(steady) = self.confirm(pools, input, find.status, &find.gain)?
                && steady.gain == find.gain
                && (find.erred
                    || !self
                        .survey
                        .is_error(&steady.input, &TrialOutcome::Ran(steady.outputs.clone())))
            {
                return Ok(Ok(steady));
            }
        }
        Ok(match self.confirm(pools, last, find.status, &find.gain)? {
            Ok(steady) if steady.gain.is_empty() => Err(UNSTEADY_CODE.to_owned()),
            verdict => verdict,
        })
    }

    /// Runs it in each of two processes.
    pub fn confirm(
        &self,
        pools: &mut [WorkerPool; 2],
        input: Input,
        status: Option<i64>,
        expected: &Regions,
    ) -> Result<Result<Confirmed, String>> {
        let timeout = self.survey.timeout.max(LEAST_TIME);
        let first = pools[0].fresh().pin(&input, status, timeout)?;
        let TrialOutcome::Ran(outputs) = &first.outcome else {
            return Ok(Err(first.outcome.complaint().unwrap_or_default().to_owned()));
        };
        let second = pools[1].fresh().pin(&input, status, timeout)?;
        if first.outcome != second.outcome {
            return Ok(Err("its output varies from run to run".to_owned()));
        }
        let gain = self.goal.gain(&input, &first, expected)?;
        if gain != self.goal.gain(&input, &second, expected)? {
            return Ok(Err(UNSTEADY_CODE.to_owned()));
        }
        Ok(Ok(Confirmed { content: input.fixture(status), input, outputs: outputs.clone(), gain }))
    }

    /// Whether it lacks the newline that most of its subject's fixtures end with.
    fn needs_newline(&self, input: &Input) -> bool {
        let peers = || {
            self.survey
                .fixtures
                .iter()
                .map(|fixture| &fixture.input)
                .filter(|other| other.seed.subject == input.seed.subject)
        };
        input.seed.is_text
            && input.seed.case.is_none()
            && !input.bytes.ends_with(b"\n")
            && 2 * peers().filter(|other| other.bytes.ends_with(b"\n")).count() > peers().count()
    }
}

const UNSTEADY_CODE: &str = "the code that it runs varies from run to run";
