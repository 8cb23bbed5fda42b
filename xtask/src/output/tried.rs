//! What one input would add, in words.

use super::suggestion::{COMPLAINT, block};
use super::{Doc, Line, gaps, why};
use crate::model::report::{Tried, TryVerdict};
use crate::support::units::count;

const SHOWN: usize = 20;

pub fn tried(tried: &Tried) -> Doc {
    let mut doc = Doc::default();
    if let Some(fixture) = &tried.in_place_of {
        doc.line(Line::from("It took the place of ").name(fixture).text(" in the test's loop."));
    }
    if let Some(TryVerdict::Finding { kind, message }) = &tried.verdict {
        doc.line(Line::new().alarm(kind.name()).text(": ").name(message.replace('\n', " ")));
        return doc;
    }
    let selected = if tried.partial { "selected " } else { "" };
    doc.heading(format!(
        "It runs {}: {} that no {selected}test runs, and {} that no {selected}golden test runs.",
        count(tried.ran, "region"),
        tried.regions,
        tried.golden_regions
    ));
    if tried.partial {
        doc.line("It was compared only with the tests that the arguments select. Others may run this code.");
    }
    let gaps_heading =
        if tried.partial { "Gaps of those tests that it enters" } else { "Gaps that it enters" };
    doc.list(gaps_heading, tried.gaps.iter().map(gaps::title), SHOWN);
    doc.list(
        format!("Code that it would be the first {selected}golden test of"),
        tried.adds.iter().map(why::stretch),
        SHOWN,
    );
    if let Some(TryVerdict::Output(output)) = &tried.verdict {
        doc.heading("Its output, which is what the code does today and may be wrong");
        doc.diff(block(&output.0, usize::MAX));
    } else if let Some(TryVerdict::Outputs(outputs)) = &tried.verdict {
        doc.heading("Its outputs, which are what the code does today and may be wrong");
        for (name, output) in outputs {
            doc.diff(format!("@@ {name}\n{}", block(&output.0, usize::MAX)));
        }
    } else if let Some(TryVerdict::Complaint(complaint)) = &tried.verdict {
        doc.diff(format!("@@ {COMPLAINT}\n{}", block(&complaint.0, usize::MAX)));
    } else if let Some(TryVerdict::Refused(reason)) = &tried.verdict {
        doc.heading(Line::new().alarm("It cannot be a fixture"));
        doc.diff(block(reason.as_bytes(), usize::MAX));
    }
    doc
}
