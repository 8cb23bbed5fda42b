//! A build that has only the mutants that an earlier run missed, for a search to turn on and off.

use std::collections::HashMap;

use anyhow::{Context, Result};
use camino::Utf8PathBuf;
use cargo_metadata::Metadata;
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
use crate::workspace::project::Project;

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

/// The file that has the mutants that the last `verify` missed.
pub struct MissedRecord(Utf8PathBuf);

impl MissedRecord {
    /// Several checkouts may share a target folder.
    pub fn of(project: &Project, metadata: &Metadata) -> Self {
        let name =
            format!("goldcov/verify/missed-{}.json", digest(project.root.as_str().as_bytes()));
        Self(metadata.target_directory.join(name))
    }

    /// `None` if there has been no `verify`.
    pub fn load(&self) -> Option<Vec<Mutant>> {
        serde_json::from_slice(&std::fs::read(&self.0).ok()?).ok()
    }

    pub fn save(&self, verification: &Verification) -> Result<()> {
        let missed = Vec::from_iter(verification.with(MutantOutcome::Missed));
        write_atomically(self.0.as_ref(), redact::pretty_json(&missed)?.as_bytes())
            .with_context(|| tool_failure!("cannot write {}", self.0))
    }
}

impl Verifier<'_> {
    /// Builds those of `mutants` that are still in the code as they were, and lends that build to `work`.
    pub fn with_missed<T>(
        &self,
        run: &Run,
        mutants: &[Mutant],
        work: impl FnOnce(&MissedBuild) -> Result<T>,
    ) -> Result<T> {
        let plan = Plan::new(
            &self.copy.project,
            &self.copy.metadata,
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
        self.in_copy(&plan, wanted, missed.len(), |builder, built| {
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
