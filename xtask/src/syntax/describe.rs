//! An outline as text, which the goldens in `testdata/` hold.

use std::fmt::Write;

use super::Syntax;
use super::scope::{Guard, ScopeKind};
use super::term::Constants;
use crate::model::span::Text;

/// The functions and scopes of `source`, one to a line.
pub fn describe(source: &str) -> String {
    let text = Text::new(source);
    let Some(syntax) = Syntax::parse(&text) else { return "not parsed\n".to_owned() };
    let constants: Constants = syntax.constants.iter().collect();
    let mut out = String::new();
    for scope in syntax.scopes.iter().filter(|scope| scope.span.start < scope.span.end) {
        let at = scope.span.start;
        let mut line = format!("{}:{} {:?}", at.line, at.column, scope.kind);
        if scope.kind == ScopeKind::Function {
            line.extend(
                syntax.function_at(at).map(|index| format!(" {}", syntax.functions[index].title())),
            );
        }
        if let Some(guard) = &scope.guard {
            line += &describe_guard(guard, &text, &constants);
        }
        let marks = [
            (scope.low_value, "low value"),
            (scope.only_panics, "panics"),
            (syntax.is_test_code(at), "test code"),
        ];
        for (_, mark) in marks.iter().filter(|(applies, _)| *applies) {
            line += &format!(" [{mark}]");
        }
        writeln!(out, "{line}").expect("writing to memory");
    }
    out
}

fn describe_guard(guard: &Guard, text: &Text, constants: &Constants) -> String {
    let mut words = format!(" needs {:?} of `{}`", guard.needs, text.quote(guard.span, 60));
    let values = guard.hints.iter().flat_map(|hint| hint.values(&[constants]));
    let literals: Vec<_> = values.filter_map(|value| value.literal()).collect();
    if !literals.is_empty() {
        words += &format!(", values {}", literals.join(" "));
    }
    if guard.on_setting {
        words += " [setting]";
    }
    words
}
