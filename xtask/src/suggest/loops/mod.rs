//! Running trial inputs through a test's own loop over files.
//!
//! The fixtures that a loop treats alike have one *host*, whose place the trial inputs take.

mod answer;
mod calibrate;
mod driver;
mod find;
mod host;
mod process;
mod rehearsal;
mod timed_pipe;

pub use answer::GoldenUse;
pub use calibrate::{Verdict, calibrate};
pub use driver::compile_driver;
pub use find::{FoundLoops, Loop, MAX_HOSTS, find};
pub use host::Host;
pub use process::LoopProcess;
pub use rehearsal::{NewFixture, rehearse};
