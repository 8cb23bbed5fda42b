//! Where source code asserts a snapshot. An inline one opens no file, so only its place shows that it ran.

use std::sync::LazyLock;

use regex::Regex;

use crate::model::span::{Pos, Text};

/// The macros of insta, expect-test and snapbox.
const MACROS: &str = r"\bassert_\w*snapshot!|\bexpect(_file)?!\s*\[|\bstr!\s*\[";

static CALL: LazyLock<Regex> = LazyLock::new(|| Regex::new(MACROS).expect("valid"));

/// A `macro_rules!` up to the brace that closes it, if it is formatted as usual.
static DEFINITION: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"(?s)macro_rules!\s*(\w+)\s*\{(.*?)\n {0,4}\}").expect("valid"));

/// The start of each call of such a macro, or of one of this file's own macros that has one. In order.
pub fn snapshot_calls(text: &Text) -> Vec<Pos> {
    let source = text.as_str();
    if !CALL.is_match(source) {
        return Vec::new();
    }
    let mut pattern = MACROS.to_owned();
    for definition in
        DEFINITION.captures_iter(source).filter(|definition| CALL.is_match(&definition[2]))
    {
        pattern += &format!(r"|\b{}!", &definition[1]);
    }
    let calls = Regex::new(&pattern).expect("it has only words added");
    let is_code = |pos: &Pos| !text.line(pos.line).trim_start().starts_with("//");
    calls.find_iter(source).map(|call| text.pos(call.start())).filter(is_code).collect()
}
