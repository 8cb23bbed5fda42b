//! Noticing tests that pass in processes of their own and fail in the one that `cargo test` gives them.
//!
//! That takes a second run of every test, so it is done only where the source shows state that a
//! process's tests would share.

use std::sync::LazyLock;

use regex::Regex;

use super::binary::TestBinary;
use super::nextest;
use crate::workspace::project::Project;
use crate::workspace::sources::Sources;

/// A static that can change, or a call that sets something for the whole process.
static SHARED_STATE: LazyLock<Regex> = LazyLock::new(|| {
    let statics = r"static +(mut +|(ref +)?[A-Z0-9_]+ *:[^=]*(Mutex|RwLock|Atomic|Cell|OnceLock))";
    let calls =
        r"set_var|remove_var|set_current_dir|set_hook|set_logger|set_global_default|[.:]init\(\)";
    Regex::new(&format!("{statics}|{calls}")).expect("valid")
});

pub struct SharedState<'a> {
    project: &'a Project,
    in_product: bool,
}

impl<'a> SharedState<'a> {
    pub fn of(project: &'a Project, sources: &Sources) -> Self {
        Self {
            project,
            in_product: sources
                .iter()
                .any(|(_, source)| SHARED_STATE.is_match(source.text.as_str())),
        }
    }

    /// A project that is set up for nextest may rely on a process for each test.
    pub fn may_affect(&self, binary: &TestBinary) -> bool {
        !self.project.root.join(nextest::CONFIG_PATH).exists()
            && (self.in_product
                || binary
                    .sources(&self.project.root)
                    .iter()
                    .any(|source| SHARED_STATE.is_match(source)))
    }
}
