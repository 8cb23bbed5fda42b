//! The tests that end their process themselves, as one does that passes on the status of a script.
//!
//! After any `process::exit(0)`, `cargo test` passes. From a test's own code that is the test's verdict. From the
//! product's, it has cut the test short.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use crate::model::span::{Pos, Text};
use crate::syntax::{Syntax, exit_calls, test_functions, with_their_users};

/// Those of one test binary.
pub struct OwnExits {
    /// The test functions that call `exit`, themselves or through helpers.
    tests: Vec<String>,
    /// Those calls.
    places: Vec<(PathBuf, Pos)>,
}

impl OwnExits {
    /// `files` are the sources of the binary's crate. `has_product` says that those are a library's or a program's.
    pub fn of(files: &[PathBuf], has_product: bool) -> Self {
        let read = |file| std::fs::read_to_string(file).unwrap_or_default();
        let sources: Vec<_> = files.iter().map(read).collect();
        let mut callers = HashSet::new();
        let mut places = Vec::new();
        for (file, source) in files.iter().zip(&sources) {
            let text = Text::new(source);
            let calls = exit_calls(&text);
            if calls.is_empty() {
                continue;
            }
            let Some(syntax) = Syntax::parse(&text) else { continue };
            for at in calls.into_iter().filter(|at| !has_product || syntax.is_test_code(*at)) {
                places.push((file.clone(), at));
                let function = syntax.function_at(at).map(|index| &syntax.functions[index]);
                callers.extend(function.map(|function| function.name.clone()));
            }
        }
        let exiting = with_their_users(callers, &sources);
        let declared = sources.iter().flat_map(|source| test_functions(source));
        let names = declared.filter_map(|mut function| function.path.pop());
        Self { tests: names.filter(|name| exiting.contains(name)).collect(), places }
    }

    /// Whether the test of this name may. A macro may have put a case's name after that of its function.
    pub fn has(&self, test: &str) -> bool {
        test.split("::").any(|part| self.tests.iter().any(|own| own == part))
    }

    pub fn has_any(&self) -> bool {
        !self.tests.is_empty()
    }

    pub fn is_at(&self, file: &Path, at: Pos) -> bool {
        self.places.iter().any(|(own_file, own)| own_file == file && *own == at)
    }
}
