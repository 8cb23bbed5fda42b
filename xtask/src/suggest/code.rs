//! The project's code, as it was measured.

use camino::Utf8Path;

use crate::model::run::Run;
use crate::model::span::Pos;
use crate::workspace::sources::Sources;

#[derive(Clone, Copy)]
pub struct Code<'a> {
    pub run: &'a Run,
    pub sources: &'a Sources,
}

impl Code<'_> {
    /// Whether a place such as `src/lib.rs:3:5` is in the project's tests, and not in its product or a
    /// dependency. rustc names only the workspace's own files by relative paths.
    pub fn is_in_tests(&self, place: &str) -> bool {
        let [column, line, file] = place.rsplitn(3, ':').collect::<Vec<_>>()[..] else {
            return false;
        };
        let (file, Ok(line), Ok(column)) = (Utf8Path::new(file), line.parse(), column.parse())
        else {
            return false;
        };
        match self.run.file(file) {
            Some(measured) => self
                .sources
                .syntax_of(measured)
                .is_some_and(|syntax| syntax.is_test_code(Pos { line, column })),
            None => file.is_relative() && !file.starts_with("library"),
        }
    }
}
