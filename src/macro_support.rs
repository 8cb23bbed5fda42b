//! What `assert_golden!` expands to. It is not a stable API.

#![allow(missing_docs)]

use std::path::Path;

use serde::Serialize;

use crate::compare::{Subject, UNNAMED, User, check, say};
use crate::mask::{looks_mistyped, unmatched_masks};
use crate::protocol;
use crate::{Output, Rules};

#[track_caller]
pub fn assert(golden: &Path, rules: &Rules, output: Output) {
    let thread = std::thread::current();
    let subject = Subject {
        golden,
        user: User::Function(thread.name().unwrap_or(UNNAMED)),
        declared_at: std::panic::Location::caller(),
        may_be_pending: true,
    };
    let judged = rules.judge(&[], output);
    // Other tests may share these rules, and only the tool sees them all. So without it, a mask that
    // matches nothing here is worth a warning only if it looks like a mistake.
    if let (Ok(pinned), false) = (&judged.result, protocol::tool_is_listening()) {
        for warning in unmatched_masks(pinned.masks.iter().filter(|mask| looks_mistyped(mask))) {
            say(&warning);
        }
    }
    if let Err(message) = check(&subject, &judged) {
        panic!("{message}");
    }
}

/// Method lookup takes the first of the traits below that applies, by their number of references.
pub struct Actual<'a, T: ?Sized>(pub &'a T);

pub trait ViaOutput {
    fn goldcov_output(&self) -> Output;
}

impl ViaOutput for &&&Actual<'_, Output> {
    fn goldcov_output(&self) -> Output {
        self.0.clone()
    }
}

pub trait ViaText {
    fn goldcov_output(&self) -> Output;
}

impl<T: AsRef<str> + ?Sized> ViaText for &&Actual<'_, T> {
    fn goldcov_output(&self) -> Output {
        self.0.as_ref().into()
    }
}

pub trait ViaBytes {
    fn goldcov_output(&self) -> Output;
}

impl<T: AsRef<[u8]> + ?Sized> ViaBytes for &Actual<'_, T> {
    fn goldcov_output(&self) -> Output {
        self.0.as_ref().into()
    }
}

pub trait ViaJson {
    fn goldcov_output(&self) -> Output;
}

impl<T: Serialize + ?Sized> ViaJson for Actual<'_, T> {
    fn goldcov_output(&self) -> Output {
        Output::json(self.0)
    }
}
