//! What waits for review, and what was decided, in words.

use super::{Doc, Line, edits, search};
use crate::goldens::pending::Waiting;
use crate::goldens::queue::{Decisions, Group};
use crate::units::count;

const EDITS_AT_A_GLANCE: usize = 8;

/// Every group of `chosen`. `insta` is the number of insta's pending snapshots.
pub fn listing(chosen: &[&Waiting], groups: &[Group], insta: u64, in_full: bool) -> Doc {
    let mut doc = Doc::default();
    let total = groups.iter().map(|group| group.members.len() as u64).sum();
    doc.line(match groups.len() as u64 {
        0 => "Nothing to review.".to_owned(),
        number => format!("{} in {}.", count(total, "pending golden"), count(number, "group")),
    });
    groups.iter().for_each(|group| show(&mut doc, group, in_full));
    doc.lines(caution(chosen));
    left_out(&mut doc, chosen, insta);
    if let Some(first) = groups.first() {
        let command = |verb| Line::new().command(format_args!("{verb} {}", first.edits.id));
        let next = Line::new().strong("Next:").text(" ").then(command("accept"));
        let next = next.text(" or ").code("reject").text(". ").then(command("review"));
        doc.line(next.text(" shows each diff of a group."));
    }
    doc
}

/// The group at `index`, with the keys that decide on it.
pub fn question(groups: &[Group], index: usize, in_full: bool) -> Doc {
    let (mut doc, group) = (Doc::default(), &groups[index]);
    doc.heading(format!("Group {} of {}", index + 1, groups.len()));
    show(&mut doc, group, in_full);
    doc.lines(caution(&group.members));
    let accept = match group.members.len() {
        1 => "accept  ".to_owned(),
        number => format!("accept all {number}  "),
    };
    let with_key =
        |line: Line, choice: &str| line.strong(format!("[{}]", &choice[..1])).text(&choice[1..]);
    doc.line(
        [&accept, "reject  ", "skip  ", "expand  ", "quit"].into_iter().fold(Line::new(), with_key),
    );
    doc
}

pub fn decisions(decisions: &Decisions) -> Doc {
    let mut doc = Doc::default();
    for (verb, paths) in [("Accepted", &decisions.accepted), ("Rejected", &decisions.rejected)]
        .into_iter()
        .filter(|(_, paths)| !paths.is_empty())
    {
        doc.line(
            Line::new()
                .strong(format!("{verb} {}:", count(paths.len() as u64, "golden")))
                .text(" ")
                .some_names(paths, 3),
        );
    }
    doc.lines(decisions.outdated.iter().zip(&decisions.outdated_by).map(|(path, changed)| {
        Line::new()
            .alarm("Not accepted:")
            .text(" ")
            .name(path)
            .text(", since ")
            .name(changed)
            .text(" has changed. Run the tests again.")
    }));
    if doc.blocks.is_empty() {
        doc.line("Nothing was changed.");
    }
    if decisions.suggestions_left > 0 {
        let left = Line::from(format!(
            "{} left waiting. To add their inputs: ",
            count(decisions.suggestions_left, "suggestion")
        ));
        doc.line(left.command("accept --suggestions"));
    }
    doc
}

/// What is pending, but cannot be accepted here.
pub fn left_out(doc: &mut Doc, chosen: &[&Waiting], insta: u64) {
    let outdated = chosen.iter().filter(|waiting| waiting.outdated_by.is_some());
    doc.lines(outdated.map(|waiting| outdated_line(waiting)));
    doc.lines((insta > 0).then(|| {
        Line::from(format!("insta has {}: ", count(insta, "pending snapshot")))
            .code("cargo insta review")
    }));
}

/// A group with the diff of one member or, `in_full`, of each.
fn show(doc: &mut Doc, group: &Group, in_full: bool) {
    let Group { edits: group, members } = group;
    if let Some(suggestion) = members[0].suggestion() {
        return search::suggestion(
            doc,
            Line::new().strong(&group.id).text(" suggestion "),
            suggestion,
            in_full,
        );
    }
    let head = Line::new().strong(&group.id).text(" ").then(edits::head(group));
    doc.entry(head, edits::details(group, if in_full { usize::MAX } else { EDITS_AT_A_GLANCE }));
    for waiting in members.iter().take(if in_full { usize::MAX } else { 1 }) {
        let title = if members.len() > 1 {
            format!("@@ {}\n", waiting.revision.path)
        } else {
            String::new()
        };
        doc.diff(title + &waiting.revision.diff());
    }
}

fn caution(shown: &[&Waiting]) -> Option<Line> {
    shown.iter().any(|waiting| waiting.suggestion().is_some()).then(|| search::CAUTION.into())
}

fn outdated_line(waiting: &Waiting) -> Line {
    let line =
        Line::new().alarm("Outdated:").text(" ").name(&waiting.revision.path).text(", since ");
    line.names(&waiting.outdated_by).text(if waiting.suggestion().is_some() {
        " has changed. Reject it, or search again."
    } else {
        " has changed. Run the tests again."
    })
}
