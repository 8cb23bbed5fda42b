//! The functions of the suites in `tests/suites.rs`, whose fixtures lie beside the code that they test.

use crate::analysis::gaps::gaps_of_marked_source;
use crate::output::{self, Doc};
pub use crate::syntax::describe as outline;
pub use crate::syntax::mutations::describe as mutations;

/// What `gaps` prints for a source whose regions are marked.
pub fn gaps(marked_source: &str) -> String {
    let (report, mut doc) = (gaps_of_marked_source(marked_source), Doc::default());
    output::gaps::list(&mut doc, &report, &report.gaps.iter().collect::<Vec<_>>());
    anstream::adapter::strip_str(&doc.to_terminal(None)).to_string()
}
