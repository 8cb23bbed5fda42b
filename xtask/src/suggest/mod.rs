//! Searching for inputs that enter gaps or catch mutants, through the project's suites and its own loops.

mod code;
mod edits;
mod errors;
mod findings;
mod gap_goal;
mod launcher;
mod loops;
mod mutants;
mod propose;
mod recheck;
mod run;
mod search;
mod seeds;
mod session;
mod subject;
mod survey;
mod trial;
mod try_input;

pub use code::Code;
pub use gap_goal::Gaps;
pub use launcher::Launcher;
pub use mutants::Mutants;
pub use recheck::{Edit, recheck};
pub use run::{Subjects, Undrivable};
pub use search::Budget;
pub use session::{Progress, Session};
pub use subject::Input;
pub use try_input::try_input;
