//! What must hold of an output whatever its golden says.

use std::process::Command;
use std::sync::Arc;
use std::time::Duration;

use crate::json::{Json, JsonPath};
use crate::process::{Limits, ProcessGroup};
use crate::protocol::Checks;
use crate::{programs, settings};

const PROGRAM_LIMITS: Limits =
    Limits { time: Duration::from_secs(60), output_bytes: 4 << 10, stop_on_overflow: false };

/// It takes the input and the output.
pub type Validator = Arc<dyn Fn(&[u8], &[u8]) -> Result<(), String> + Send + Sync>;

#[derive(Clone)]
pub enum Check {
    Contains(String),
    JsonValue(JsonPath, Json),
    Function(Validator),
    Program(Vec<String>),
}

impl Check {
    /// Whether it reads the output as a consumer would. A consumer is never given an `Err`.
    pub fn is_validator(&self) -> bool {
        matches!(self, Self::Function(_) | Self::Program(_))
    }

    pub fn sort(&self) -> Checks {
        match self {
            Self::Contains(_) | Self::JsonValue(..) => Checks::Requirements,
            Self::Function(_) => Checks::Functions,
            Self::Program(_) => Checks::Programs,
        }
    }

    /// Whether it may run the project's own code, which then ran without being pinned.
    pub fn may_run_project_code(&self) -> bool {
        match self {
            Self::Function(_) => true,
            Self::Program(_) => programs::package_has_binaries(),
            Self::Contains(_) | Self::JsonValue(..) => false,
        }
    }

    /// `raw` is the output as it was produced, and `masked` as it is pinned.
    pub fn run(&self, input: &[u8], raw: &[u8], masked: &[u8]) -> Result<(), String> {
        match self {
            Self::Contains(text) => {
                let has = |output| {
                    let output = String::from_utf8_lossy(output);
                    output.contains(text) || output.replace("\r\n", "\n").contains(text)
                };
                if has(raw) || has(masked) {
                    Ok(())
                } else {
                    Err(format!("the output lacks the required text {text:?}"))
                }
            }
            Self::JsonValue(path, expected) => {
                let mut values = Json::parse(&String::from_utf8_lossy(raw)).map_err(|error| {
                    format!("`{}` is required, but the output is not JSON: {error}", path.text)
                })?;
                let mut found = Vec::new();
                values
                    .iter_mut()
                    .for_each(|json| path.visit(json, &mut |value| found.push(value.clone())));
                match found.iter().find(|value| !value.equals(expected)) {
                    Some(other) => Err(format!(
                        "`{}` is required to be {}, but it is {}",
                        path.text,
                        expected.compact(),
                        other.compact()
                    )),
                    None if found.is_empty() => Err(format!(
                        "`{}` is required to be {}, but the output has no such value",
                        path.text,
                        expected.compact()
                    )),
                    None => Ok(()),
                }
            }
            Self::Function(validate) => crate::panics::catch(|| validate(input, raw))
                .and_then(|verdict| verdict)
                .map_err(|error| format!("a validator rejects the output: {error}")),
            Self::Program(words) => {
                let (name, arguments) =
                    words.split_first().ok_or("a validator names no program")?;
                let program = programs::find(name, settings::package())
                    .map_err(|error| format!("cannot run the validator `{name}`: {error}"))?;
                let mut command = Command::new(program);
                command
                    .args(arguments)
                    .current_dir(settings::package())
                    .env("PATH", programs::search_path()?);
                let finished = ProcessGroup::default()
                    .run(&mut command, raw, PROGRAM_LIMITS)
                    .map_err(|error| format!("cannot run the validator `{name}`: {error}"))?;
                let said = String::from_utf8_lossy(
                    &[finished.stderr.whole_lines(), finished.stdout.whole_lines()].concat(),
                )
                .into_owned();
                match finished.status {
                    Some(status) if status.success() => Ok(()),
                    Some(status) => Err(format!(
                        "the validator `{name}` rejects the output ({status}):\n{}",
                        said.trim_end()
                    )),
                    None => Err(format!("the validator `{name}` did not finish in a minute")),
                }
            }
        }
    }
}
