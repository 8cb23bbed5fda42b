//! A build that has only the mutants that an earlier run missed, for a search to turn on and off.

use std::collections::HashMap;

use anyhow::{Context, Result};
use camino::Utf8PathBuf;
use goldcov::tool::write_atomically;

use super::Verifier;
use super::describe::Describer;
use super::plan::Plan;
use crate::exec::binary::TestBinary;
use crate::exec::executor::Executor;
use crate::model::report::{Mutant, MutantOutcome, Verification};
use crate::model::run::Run;
use crate::support::digest::digest;
use crate::support::exit::tool_failure;
use crate::support::redact;
use crate::syntax::Term;

pub struct MissedBuild<'a> {
    /// Runs in the copy.
    pub executor: Executor<'a>,
    pub binaries: &'a [TestBinary],
    pub missed: &'a [MissedMutant],
    /// How many switches there may be.
    pub switches: usize,
}

pub struct MissedMutant {
    pub mutant: Mutant,
    pub switch: usize,
    /// Its boundary values, as they would stand in an input.
    pub values: Vec<Vec<u8>>,
}

impl Verifier<'_> {
    /// Those of the last `verify`. `None` if there has been none.
    pub fn last_missed(&self) -> Option<Vec<Mutant>> {
        serde_json::from_slice(&std::fs::read(self.missed_file()).ok()?).ok()
    }

    pub(super) fn save_missed(&self, verification: &Verification) -> Result<()> {
        let (file, missed) =
            (self.missed_file(), Vec::from_iter(verification.with(MutantOutcome::Missed)));
        write_atomically(file.as_ref(), redact::pretty_json(&missed)?.as_bytes())
            .with_context(|| tool_failure!("cannot write {file}"))
    }

    /// Several checkouts may share a target folder.
    fn missed_file(&self) -> Utf8PathBuf {
        let name =
            format!("goldcov/verify/missed-{}.json", digest(self.project.root.as_str().as_bytes()));
        self.metadata.target_directory.join(name)
    }

    /// Builds those of `mutants` that are still in the code as they were, and lends that build to `work`.
    pub fn with_missed<T>(
        &self,
        run: &Run,
        mutants: &[Mutant],
        work: impl FnOnce(&MissedBuild) -> Result<T>,
    ) -> Result<T> {
        let plan = Plan::new(
            self.project,
            run,
            &|file, _| mutants.iter().any(|mutant| mutant.file == file),
            None,
        )?;
        let mut by_edit = HashMap::new();
        for mutant in mutants {
            let Mutant { file, line, column, original, replacement, .. } = mutant;
            by_edit.insert((file, *line, *column, original.as_str(), replacement), mutant);
        }
        let (describer, mut missed) = (Describer::new(&plan, run), Vec::new());
        for planned in &plan.mutants {
            let (file, mutation) = (plan.file_of(planned), plan.mutation(planned));
            let (start, original) = (mutation.span.start, file.text.slice(mutation.span));
            let edit = (&file.path, start.line, start.column, original, &mutation.replacement);
            if let Some(&mutant) = by_edit.get(&edit) {
                let values = describer.values(planned).iter().filter_map(Term::bytes).collect();
                missed.push(MissedMutant { mutant: mutant.clone(), switch: planned.site, values });
            }
        }
        let wanted = missed.iter().map(|missed| missed.switch).collect();
        self.in_copy(&plan, wanted, missed.len(), |builder, built, _| {
            missed.retain(|missed| built.built.contains(&missed.switch));
            let executor = Executor {
                project: builder.project,
                work: builder.work,
                options: self.options,
                scratch_variables: &[],
            };
            work(&MissedBuild {
                executor,
                binaries: &built.build.binaries,
                missed: &missed,
                switches: plan.sites.len().max(1),
            })
        })
    }
}
