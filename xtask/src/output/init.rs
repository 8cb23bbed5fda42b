//! What `init` did, in words.

use super::{Doc, Line};
use crate::init::{Action, Plan};

pub fn steps(plan: &Plan) -> Doc {
    let mut doc = Doc::default();
    doc.lines(plan.steps.iter().map(|step| {
        let verb = match step.action {
            Action::Created => "Created ",
            Action::Extended => "Extended",
            Action::Kept => "Kept    ",
        };
        Line::from(format!("{verb} ")).name(&step.path).text(format!(": {}", step.about))
    }));
    if plan.adds_dependency() {
        doc.line(
            "Cargo.lock has the harness's dependencies now, and any newer versions that they need.",
        );
    }
    let next = Line::new().strong("Next:");
    doc.line(match &plan.suite {
        Some(suite) => next
            .text(" call your code in ")
            .name(&suite.file)
            .text(", then write its goldens with ")
            .code(format!("UPDATE_GOLDEN=1 cargo test {}", suite.arguments)),
        None => next.text(" ").code("cargo goldcov coverage --setup"),
    });
    doc
}
