//! Finding the functions of the golden tests that have no input file to point at.

use std::collections::HashMap;

use camino::{Utf8Path, Utf8PathBuf};
use rayon::prelude::*;

use super::results::MeasuredTest;
use crate::exec::binary::TestBinary;
use crate::model::run::Test;
use crate::model::span::Place;
use crate::syntax::{TestFunction, test_functions};
use crate::workspace::project::Project;

/// `tests` are those of `binary`.
pub fn add_places(project: &Project, binary: &TestBinary, tests: &mut [MeasuredTest]) {
    let needs_place = |test: &Test| test.golden && test.fixture.is_none();
    if !tests.iter().any(|measured| needs_place(&measured.test)) {
        return;
    }
    let read = |file: std::path::PathBuf| {
        Some((project.shown(&file), test_functions(&std::fs::read_to_string(&file).ok()?)))
    };
    let files: Vec<(Utf8PathBuf, _)> =
        binary.source_files(&project.root).into_par_iter().filter_map(read).collect();
    let mut by_name = HashMap::<_, Vec<_>>::new();
    for (file, functions) in files.iter().filter(|(file, _)| file.is_relative()) {
        for function in functions {
            by_name
                .entry(function.path.last().map_or("", String::as_str))
                .or_default()
                .push((file.as_path(), function));
        }
    }
    for MeasuredTest { test, .. } in tests.iter_mut().filter(|measured| needs_place(&measured.test))
    {
        let parts: Vec<_> = test.id.short_label().split("::").collect();
        // A macro such as rstest's puts each case in a module with the function's name.
        test.place = (1..=parts.len())
            .rev()
            .find_map(|end| place(&parts[..end], by_name.get(parts[end - 1])?));
    }
}

/// The one of some functions of the same name that has this whole path.
fn place(path: &[&str], namesakes: &[(&Utf8Path, &TestFunction)]) -> Option<Place> {
    let mut found = Vec::new();
    for (file, function) in namesakes {
        let Some(outer) = path.len().checked_sub(function.path.len()) else { continue };
        if function.path == path[outer..] {
            let module = file.with_extension("");
            let module = if module.ends_with("mod") { file.with_file_name("") } else { module };
            let shared =
                module.iter().rev().zip(path[..outer].iter().rev()).take_while(|(a, b)| a == *b);
            let is_root = outer == 0 && matches!(file.file_stem(), Some("lib" | "main"));
            found.push((
                shared.count() + usize::from(is_root),
                Place { file: file.into(), line: function.line },
            ));
        }
    }
    found.sort();
    match &found[..] {
        [.., (second, _), (best, _)] if second == best => None,
        _ => found.pop().map(|(_, place)| place),
    }
}
