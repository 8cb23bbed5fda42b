//! Measuring a guarded copy of the project.

use anyhow::Result;
use camino::Utf8PathBuf;

use super::{MeasureOptions, Measurement, Measurer};
use crate::collect::llvm::tools::Tools;
use crate::support::exit::{Exit, tool_failure};
use crate::workspace::copy::ProjectCopy;

/// The copy that has this root did not build.
#[derive(Debug, thiserror::Error)]
#[error("the copy was {0}")]
pub struct BuildFailed(Utf8PathBuf);

impl<'a> Measurer<'a> {
    pub fn of_copy(copy: &'a ProjectCopy, tools: &'a Tools, options: &'a MeasureOptions) -> Self {
        Self { project: &copy.project, metadata: &copy.metadata, tools, work: &copy.work, options }
    }
}

/// Afterwards the copy has what the build wrote in it, and nothing that the tests did.
pub fn measure_copy(
    copy: &ProjectCopy,
    tools: &Tools,
    options: &MeasureOptions,
) -> Result<Measurement> {
    let measurer = Measurer::of_copy(copy, tools, options);
    let built = measurer.build();
    copy.adopt_build()?;
    let (instrumented, snapshot) = built.map_err(|error| match Exit::of(&error) {
        Exit::ToolFailed => {
            let said = tool_failure!("{error:#}. {}", copy.advice_on_failures());
            anyhow::Error::new(BuildFailed(copy.project.root.clone())).context(said)
        }
        _ => error,
    })?;
    let measurement = measurer.measure_built(instrumented, snapshot)?;
    copy.guard().check_now()?;
    copy.restore()?;
    Ok(measurement)
}
