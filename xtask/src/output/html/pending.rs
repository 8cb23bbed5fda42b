//! The suggestions that wait for review, and the last search's findings.
//!
//! These data files depend on no others, so they can be replaced in a report that stands.

use anyhow::Result;
use serde_json::{Value, json};

use super::{WriteFile, details, shown, words, write_data};
use crate::analysis::revision::insta_body;
use crate::model::report::{Finding, Gap, LeftToDo, Suggestion};
use crate::output::{Detail, search, suggestion};
use crate::support::redact;
use crate::support::ui::{invocation, shell_word};
use crate::support::units::HumanBytes;

/// Of each input and output.
const MAX_SHOWN_BYTES: usize = 2000;

pub struct Pending<'a> {
    pub suggestions: Vec<&'a Suggestion>,
    /// How many more there are, which were found before an edit of the code.
    pub outdated: usize,
    pub findings: Vec<Finding>,
}

impl Pending<'_> {
    pub fn write(&self, write: WriteFile) -> Result<()> {
        let counts =
            json!({ "suggestions": self.suggestions.len(), "findings": self.findings.len() });
        write_data(write, "pending", &counts)?;
        let mut suggestions = self.suggestions.clone();
        suggestions.sort_by_key(|each| std::cmp::Reverse((each.mutants.len(), each.regions)));
        let page = json!({
            "caution": suggestion::CAUTION,
            "outdated": self.outdated,
            "suggestions": suggestions.into_iter().map(suggestion_card).collect::<Vec<_>>(),
            "findings": self.findings.iter().map(finding_card).collect::<Vec<_>>(),
        });
        write_data(write, "suggestions", &page)
    }
}

/// What a gap is known by in a suggestion.
pub fn gap_key(gap: &Gap) -> String {
    format!("{}:{}:{}", gap.file, gap.line, gap.column)
}

fn suggestion_card(found: &Suggestion) -> Value {
    let outputs = found.goldens().map(|(golden, output)| {
        let title = match found.left_to_do {
            Some(LeftToDo::Goldens) => suggestion::COMPLAINT,
            _ => golden.as_str(),
        };
        (title, start_of(insta_body(&output.0)))
    });
    let gaps = found.gaps.iter().zip(&found.regions_by_gap);
    json!({
        "path": found.fixture,
        "head": words(&suggestion::head(found)),
        "details": details(suggestion::details(found, Detail::All)),
        "input": start_of(&found.input.0),
        "outputs": outputs.collect::<Vec<_>>(),
        "gaps": gaps.map(|(gap, regions)| (gap_key(gap), regions, gap.regions)).collect::<Vec<_>>(),
        "command": format!("{} accept {}", invocation(), shell_word(found.fixture.as_str())),
    })
}

fn finding_card(finding: &Finding) -> Value {
    json!({ "head": words(&search::finding_title(finding)), "details": details(search::finding_details(finding)) })
}

/// As [`shown`], with `cut` for what is left out.
fn start_of(bytes: &[u8]) -> Value {
    // Before the cut, which could leave half of a secret.
    let bytes = redact::bytes(bytes);
    match str::from_utf8(&bytes) {
        Ok(text) if text.len() > MAX_SHOWN_BYTES => {
            let mut content = shown(Ok(text[..text.floor_char_boundary(MAX_SHOWN_BYTES)].into()));
            content["cut"] =
                format!("This is the start of {}.", HumanBytes(text.len() as u64)).into();
            content
        }
        _ => shown(Ok(bytes.to_vec())),
    }
}
